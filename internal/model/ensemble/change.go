package ensemble

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/wary/wary/internal/base/lsq"
	"github.com/wary/wary/internal/base/series"
)

// A gainChange says that for the last so many rows each normalised action has done
// what gain times it, plus shift, did before. A few new rows cannot outweigh a
// long past in training, but they can settle those two numbers.
type gainChange struct {
	rows        int
	gain, shift []float64 // [action]
}

// obsolete returns how many of so many rows, at a step of the run, come from
// before the last change of gain.
func (m *Model) obsolete(rows, step int) int {
	if m.training.ChangedAt == 0 {
		return 0
	}
	return min(max(rows-(step-m.training.ChangedAt), 0), max(rows-1, 0))
}

// findGainChange looks among the last so many rows for errors that a change of
// gain explains, and that a change of load does not. It returns nil if there are none.
func (m *Model) findGainChange(d *series.Data, rows int) *gainChange {
	const (
		recent, fewest = 200, 12
		surprising     = 4   // RMS errors
		explained      = 0.8 // the least share of what a load leaves
		least          = 0.3 // change of a gain
	)
	e, later := len(d.Episodes)-1, 0
	for ; e >= 0 && d.Steps(e) < fewest; e-- {
		later += d.Steps(e)
	}
	if e < 0 || m.readsActions() { // the weights alone could not follow the change
		return nil
	}
	steps := d.Steps(e)
	last := &series.Data{States: d.States, Inputs: d.Inputs, Episodes: []series.Episode{d.Slice(e, max(steps-recent-m.History(), 0), steps)}}
	starts := allStarts(last, max(last.Steps(0)-min(recent, rows-later), 0))
	errors := m.surprises(last, starts)
	first := slices.IndexFunc(errors, func(e float64) bool { return math.Abs(e) > surprising })
	if first < 0 {
		return nil
	}
	onset := first / m.states
	if starts, errors = starts[onset:], errors[onset*m.states:]; len(starts) < fewest || floats.Dot(errors, errors) < 4*float64(len(errors)) {
		return nil
	}

	// What each action's shift, and then each one's gain, would add to the predictions.
	actions := len(m.problem.Actions)
	columns := make([][]float64, 2*actions)
	for i := range columns {
		a, altered := i%actions, last.Snapshot()
		altered.Episodes[0].Input = slices.Clone(altered.Episodes[0].Input)
		center, scale := m.norm.center[m.states+a], m.norm.scale[m.states+a]
		const step = 0.2
		for t := max(int(starts[0].t)-m.memory.delay(a), 0); t < altered.Steps(0); t++ {
			if v := &altered.Input(0, t)[a]; i < actions {
				*v += step * scale
			} else {
				*v += step * (*v - center)
			}
		}
		columns[i] = floats.SubTo(make([]float64, len(errors)), errors, m.surprises(altered, starts))
		floats.Scale(1/step, columns[i])
	}
	system, row := lsq.New(m.states+len(columns), 1), make([]float64, m.states+len(columns))
	for j := range errors {
		clear(row)
		row[j%m.states] = 1
		for i, column := range columns {
			row[m.states+i] = column[j]
		}
		system.Add(row, errors[j:j+1])
	}
	solve := func(inputs int) (weights []float64, squares float64) {
		weights = make([]float64, len(row))
		mat.Col(weights[:inputs], 0, system.Solve(inputs, 1))
		return weights, system.Squares(0, weights)
	}
	_, afterLoad := solve(m.states + actions)
	weights, afterGain := solve(len(row))
	change := &gainChange{rows: later + len(starts), shift: weights[m.states:][:actions], gain: weights[m.states+actions:]}
	if afterGain > (1-explained)*afterLoad || afterLoad < 4*float64(len(errors)) || floats.Norm(change.gain, math.Inf(1)) < least {
		return nil
	}
	floats.AddConst(1, change.gain)
	return change
}

// surprises returns the one-step errors in units of the training rows' RMS error.
func (m *Model) surprises(d *series.Data, starts []start) []float64 {
	errors := m.oneStepErrors(d, starts)
	for i := range errors {
		errors[i] /= float64(m.residual[i%m.states]) + errorFloor
	}
	return errors
}

// after returns a copy of the model that predicts the plant after a change.
func (m *Model) after(change *gainChange) *Model {
	changed := m.Subset(0, len(m.members))
	changed.training, changed.members = m.training, clones(m.members)
	for a, gain := range change.gain {
		changed.substitute(a, gain, change.shift[a])
	}
	return changed
}

// substitute makes the members take a normalised action for gain times it, plus shift.
func (m *Model) substitute(action int, gain, shift float64) {
	for i, f := range m.list {
		if f.variable == m.states+action && m.sees(i) {
			for _, net := range m.members {
				net.Substitute(i, float32(gain), float32(shift))
			}
		}
	}
}
