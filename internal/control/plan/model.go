package plan

import (
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/internal/model/ensemble"
)

// A Model is the dynamics that plans are scored on.
type Model struct {
	Members int
	History int       // rows that a step reads
	Scale   []float64 // a typical spread of each state; hidden ones follow the problem's
	Noisy   bool      // particles sample its noise
	Blocks  int       // the most particles that a Rollout carries side by side

	NewRollout func(bf16 bool) Rollout
	NewProbe   func() Probe
}

// A Rollout carries a block of rows through each of some members, as ensemble.Rollout does.
type Rollout interface {
	Start(members []int, rows int, past ensemble.Window, offset []float64)
	Step(input []formula.Vec, noise []float32)
	State(i int) formula.Vec
	Reward() formula.Vec
	Ending() []float32
}

// A Probe gives a member's mean and its derivatives, as ensemble.Probe does.
type Probe interface {
	Next(member int, w ensemble.Window, mean, variance []float64)
	Jacobian(member int, w ensemble.Window, jacobian []float64)
}

// Learned plans on an ensemble.
func Learned(m *ensemble.Model) Model {
	scale := make([]float64, len(m.Problem().States))
	for s := range scale {
		scale[s] = m.Scale(s)
	}
	return Model{
		Members: m.Members(), History: m.History(), Scale: scale, Noisy: m.Gaussian(), Blocks: m.Blocks(),
		NewRollout: func(bf16 bool) Rollout { return m.NewRollout(m.Blocks(), bf16) },
		NewProbe:   func() Probe { return m.NewProbe() },
	}
}
