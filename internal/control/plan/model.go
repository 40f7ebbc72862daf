package plan

import (
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/internal/model/nn"
)

// A Model is the dynamics that plans are scored on.
type Model struct {
	Members int
	Scale   []float64 // a typical spread of each state; hidden ones follow the problem's
	Noisy   bool      // particles sample its noise
	Blocks  int       // the most particles that a Rollout carries side by side

	NewRollout func(nn.Precision) Rollout
	NewMarkov  func() Markov

	fitted *ensemble.Model // nil for known equations
	reward learnedReward
	guide  Guide
}

// A learnedReward says how far to believe a model's own reward.
type learnedReward struct {
	low, high     float64 // what has been seen
	standardError float64
	atEnd         float64 // what an ending adds
}

// A Rollout carries a block of rows through each of some members, as ensemble.Rollout does.
type Rollout interface {
	Start(members []int, rows int, past ensemble.Window, offset []float64)
	Unfence(state int, sign float64)
	Step(input []formula.Vec, noise []float32)
	Scatter(input []formula.Vec, noise []float32)
	Push(state int, by []float32)
	Confine(state int)
	State(i int) formula.Vec
	Markov(i int) formula.Vec
	Reward() formula.Vec
	Ending() []float32
}

// A Markov is a model's state-space form, as ensemble.Markov is.
type Markov interface {
	Size() (own, shared int)
	Load(x []float64, w ensemble.Window)
	Step(member int, x, input, offset, next []float64)
	Jacobian(member int, x, input, a, b []float64)
}

// Learned plans on an ensemble.
func Learned(m *ensemble.Model) Model {
	model := Model{
		Members: m.Members(), Noisy: m.Gaussian(), Blocks: m.Blocks(), fitted: m,
		NewRollout: func(p nn.Precision) Rollout { return m.NewRollout(m.Blocks()).In(p) },
		NewMarkov:  func() Markov { return m.NewMarkov() },
	}
	for s := range m.Problem().States {
		model.Scale = append(model.Scale, m.Scale(s))
	}
	if r := &model.reward; m.Training().Reward {
		r.low, r.high, r.standardError = m.RewardSeen()
		r.atEnd = m.Training().EndReward
	}
	return model
}
