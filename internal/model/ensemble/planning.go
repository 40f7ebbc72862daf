package ensemble

import (
	"math"

	"github.com/wary/wary/internal/base/kernel"
)

// Widening returns the factor by which calibration widens a state's band, so
// many steps ahead.
func (m *Model) Widening(ahead, state int) float64 { return m.widening(ahead, state) }

// Center returns a variable's mean in the training rows. It counts as Seen does.
func (m *Model) Center(variable int) float64 { return m.norm.center[variable] }

// Unfence lets a state pass one end of its range, from now until the next Start,
// by as much as it may stray from the data: the high end for a sign of 1, and the low for -1.
func (r *Rollout) Unfence(state int, sign float64) {
	if r.problem.States[state].Range == nil {
		return
	}
	room := reach * max(float32(r.Span(state)/r.norm.scale[state]), 1)
	if sign > 0 {
		r.high[state] += room
	} else {
		r.low[state] -= room
	}
}

// Push adds to a state in every row.
func (r *Rollout) Push(state int, by []float32) {
	z := r.line(r.z, state)
	kernel.Map2(kernel.Add, z, kernel.Of(z), kernel.Arg{X: by, Scale: float32(1 / r.norm.scale[state])})
}

// Confine holds a state within its training values, in every row.
func (r *Rollout) Confine(state int) {
	z := r.line(r.z, state)
	kernel.Clamp(z, kernel.Of(z), r.normalised(state, r.norm.low[state]), r.normalised(state, r.norm.high[state]))
}

// RewardSeen returns the least and the greatest reward in the model's sample of
// its training rows, and the standard error of the reward that it learned. The
// model must have that head.
func (m *Model) RewardSeen() (low, high, standardError float64) {
	const checked = 256
	d := m.Sample()
	r, every := m.NewRollout(1), d.Len()/checked+1
	var seen, miss moments
	for _, e := range d.Episodes {
		for t := range e.Reward {
			reward := m.runningReward(&e, t)
			if math.IsNaN(reward) {
				continue
			}
			if seen.add(reward); int(seen.n)%every != 0 {
				continue
			}
			w := Window{e.State, e.Input}
			r.begin(kernel.Lanes, int(miss.n)%len(m.members))
			r.load(0, w, t)
			r.loadInput(0, w, t)
			r.predict()
			learned := r.Reward()
			miss.add(learned.Scale*float64(learned.X[0]) + learned.Offset - reward)
		}
	}
	if seen.n == 0 {
		return math.Inf(-1), math.Inf(1), 0
	}
	return seen.low, seen.high, math.Sqrt(min(miss.variance(), seen.variance()) / seen.n)
}
