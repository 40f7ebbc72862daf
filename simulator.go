package wary

import (
	"math"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/problem"
)

// A Simulator is a model of your own.
type Simulator interface {
	// Step moves each row of states on by one step, in place, under the same row of
	// inputs: the actions, and then the disturbances. The rows are unrelated, and up
	// to a few dozen. Several goroutines call it at once, and it must not keep the slices.
	Step(states, inputs [][]float64)
}

// simulators are the user's, as a model.
type simulators struct{ model plan.Model }

// checkSimulators refuses what only a fitted model can do.
func checkSimulators(p *problem.Problem, o *Options) error {
	for i, s := range o.Simulators {
		if s == nil {
			return bad.Input("Options.Simulators[%d] is nil", i)
		}
	}
	switch {
	case len(o.Simulators) == 0:
	case o.Model != nil || o.TrueModel:
		return bad.Input("Options.Simulators takes the place of Options.Model and Options.TrueModel; give one of them")
	case p.Reward == "" && o.Reward == nil:
		return bad.Input("Options.Simulators learns no reward; give a formula, or Options.Reward")
	case p.Estimates():
		return bad.Input("Options.Simulators needs every state to be measured always; estimate the others yourself, and give them as readings")
	}
	return nil
}

func newSimulators(p *problem.Problem, members []Simulator, f *functions) *simulators {
	var scale []float64
	for _, s := range p.States {
		spread := 1.0
		if r := s.Range; r != nil && !s.Angle && !wild(r[1]-r[0]) {
			spread = (r[1] - r[0]) / 4
		}
		scale = append(scale, spread)
	}
	var steps []plan.Simulator
	for _, member := range members {
		steps = append(steps, func(states, inputs [][]float64) { f.callSimulator(member, states, inputs) })
	}
	return &simulators{plan.Simulated(scale, len(p.Actions)+len(p.Disturbances), steps...)}
}

func (s *simulators) dynamics() plan.Model             { return s.model }
func (*simulators) start(in *plan.Input, now *moment)  { in.Past = now.window }
func (*simulators) novelty(*moment, []float64) float64 { return math.NaN() }
