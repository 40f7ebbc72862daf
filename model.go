package wary

import (
	"math"

	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/input/screen"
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
	markov   *ensemble.Markov
	strides  []float64 // [state]: the usual size of a change in the training rows

	mean, variance []float64 // of a member
	starts         []float64 // [member][state]
}

// newLearnedModel measures the strides on d. It keeps those of the model before
// if they are longer: a plant that has long been at rest can still move as it did.
func newLearnedModel(e *ensemble.Model, d *series.Data, before *learnedModel) *learnedModel {
	m := &learnedModel{e, e.NewProbe(), e.NewMarkov(), make([]float64, d.States), make([]float64, d.States), make([]float64, d.States), make([]float64, e.Members()*d.States)}
	every, rows := d.Len()/2000+1, 0.0
	for episode := range d.Episodes {
		for t := 0; t < d.Steps(episode); t, rows = t+every, rows+1 {
			for s, next := range d.State(episode, t+1) {
				m.strides[s] += math.Abs(e.Difference(s, next, d.State(episode, t)[s]))
			}
		}
	}
	for s := range m.strides {
		if m.strides[s] /= max(rows, 1); before != nil {
			m.strides[s] = max(m.strides[s], before.strides[s])
		}
	}
	return m
}

// predict appends what the members together expect of each state after the
// window's last row. It returns nothing if that is not a number. Until the model's
// errors have been measured, the deviations are infinite.
func (m *learnedModel) predict(w ensemble.Window, into []screen.Expectation) []screen.Expectation {
	now, members := w.State[len(w.State)-len(m.mean):], float64(m.ensemble.Members())
	into = into[:len(now)]
	clear(into)
	for member := range m.ensemble.Members() {
		m.probe.Next(member, w, m.mean, m.variance)
		for s := range into {
			change := m.ensemble.Difference(s, m.mean[s], now[s])
			into[s].Change += change / members
			into[s].Deviation += (m.variance[s] + change*change) / members
		}
	}
	for s, e := range into {
		if into[s].Deviation = math.Sqrt(max(e.Deviation-e.Change*e.Change, 0)); wild(into[s].Deviation) {
			return into[:0]
		}
		if m.ensemble.Training().Rows == 0 {
			into[s].Deviation = math.Inf(1)
		}
	}
	return into
}

func (m *learnedModel) dynamics() plan.Model { return plan.Learned(m.ensemble) }

func (m *learnedModel) start(in *plan.Input, now *moment) {
	in.Past = now.window
	if e := now.estimator; e.active {
		in.Starts = m.starts
		e.filter.Starts(in.Starts)
		copy(in.Offset, e.load)
		return
	}
	in.Starts = nil
	m.probe.Offset(now.window, now.unbroken, in.Offset)
}

func (m *learnedModel) novelty(now *moment, action []float64) float64 {
	copy(now.lastInput(), action)
	if novelty := m.probe.Novelty(now.window); novelty < math.MaxFloat32 {
		return novelty
	}
	return math.MaxFloat32
}

// noveltyBefore judges the row that led to the present.
func (m *learnedModel) noveltyBefore(now *moment) float64 {
	w := now.window
	return m.probe.Novelty(ensemble.Window{State: w.State[:len(w.State)-len(now.state)], Input: w.Input[:len(w.Input)-len(now.lastInput())]})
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
