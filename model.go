package wary

import (
	"math"

	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/input/task"
	"github.com/wary/wary/internal/model/ensemble"
)

// A model is what the learner gives the controller to plan on.
type model interface {
	dynamics() plan.Model
	// start fills in where the rollouts begin.
	start(in *plan.Input, now *moment)
	// novelty judges the present with an action. It is NaN if nothing can be new.
	novelty(now *moment, action []float64) float64
}

// A learnedModel is a fitted ensemble.
type learnedModel struct {
	ensemble *ensemble.Model
	probe    *ensemble.Probe
}

func (m *learnedModel) dynamics() plan.Model { return plan.Learned(m.ensemble) }

func (m *learnedModel) start(in *plan.Input, now *moment) {
	in.Past = now.window
	m.probe.Offset(now.window, now.unbroken, in.Offset)
}

func (m *learnedModel) novelty(now *moment, action []float64) float64 {
	copy(now.lastInput(), action)
	if novelty := m.probe.Novelty(now.window); novelty < math.MaxFloat32 {
		return novelty
	}
	return math.MaxFloat32
}

// A trueModel is a built-in task's own equations.
type trueModel struct {
	sim    *task.Sim
	inputs int
}

func (m trueModel) dynamics() plan.Model {
	return plan.Exact(m.sim.Task().Size, m.inputs, m.sim.Task().Step)
}

func (m trueModel) start(in *plan.Input, now *moment) {
	in.Past = ensemble.Window{State: m.sim.Full(), Input: now.window.Input}
}

func (trueModel) novelty(*moment, []float64) float64 { return math.NaN() }
