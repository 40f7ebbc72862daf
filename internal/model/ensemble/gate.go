package ensemble

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
)

// Admit returns nil if m may replace the current model, and otherwise says why
// not. The last fresh transitions of d are those that came since the current
// model was fitted.
//
// A plant at rest says nothing about its gains, so the newest rows are not
// enough: m must also do as well on the kept rows in which the actions moved most.
// It is excused from that only where the newest rows show that the plant has changed.
func (m *Model) Admit(workers *pool.Pool, current *Model, d *series.Data, fresh int) error {
	const (
		rows      = 256
		tolerance = 0.1 // in the logarithm of the RMS error: equally good fits differ by this much
		plain     = 10  // nats
	)
	d = m.Filled(d)
	all := allStarts(d, 0)
	cut, step := max(len(all)-fresh, 0), current.training.AtStep+fresh
	kept, newest := all[min(current.obsolete(len(all), step), cut):cut], all[max(m.obsolete(len(all), step), cut):]
	j := judge{workers: workers, candidate: m, current: current, data: d}
	several := []int{1, 3, 10, 5 + max(m.memory.longestDelay(), current.memory.longestDelay())}
	if j.loss(atMost(newest, rows), several, true) > tolerance {
		return errors.New("it predicts the newest rows worse")
	}
	if j.loss(current.mostMoved(d, kept, rows), several, false) <= tolerance {
		return nil
	}
	newest = newest[max(len(newest)-rows, 0):]
	gain := -j.loss(newest, []int{1}, false) // in one step, feedback favours neither
	if gain > tolerance && gain*float64(len(newest)*m.states) > plain && current.stirred(d, newest) {
		return nil
	}
	return errors.New("it predicts worse the earlier rows in which the actions moved, and the newest rows show no change in the plant")
}

type judge struct {
	workers            *pool.Pool
	candidate, current *Model
	data               *series.Data
}

// loss returns the logarithm of the candidate's RMS error over the current
// model's, averaged over the states and horizons. Unless it is strict it forgives
// a constant error, which comes of a load and which the planner's offset removes.
func (j judge) loss(starts []start, horizons []int, strict bool) float64 {
	units := j.current
	squares := func(judged *Model) []float64 {
		errors := make([]moments, len(horizons)*units.states)
		for i, f := range judged.forecast(j.workers, j.data, starts, slices.Max(horizons), 1) {
			for h, ahead := range horizons {
				for s := 0; s < units.states && ahead*units.states <= len(f.Mean); s++ {
					truth := j.data.State(int(starts[i].episode), int(starts[i].t)+ahead)[s]
					errors[h*units.states+s].add(units.Difference(s, f.Mean[(ahead-1)*units.states+s], truth) / units.norm.change[s])
				}
			}
		}
		squares := make([]float64, len(errors))
		for i, e := range errors {
			floor := errorFloor * float64(horizons[i/units.states])
			if squares[i] = e.variance() + floor*floor; strict {
				squares[i] += e.mean * e.mean
			}
		}
		return squares
	}
	var loss moments
	was := squares(j.current)
	for i, square := range squares(j.candidate) {
		loss.add(math.Log(square/was[i]) / 2)
	}
	if math.IsNaN(loss.mean) {
		return math.Inf(1)
	}
	return loss.mean
}

// mostMoved returns so many of the starts at which the actions moved furthest.
func (m *Model) mostMoved(d *series.Data, starts []start, count int) []start {
	type move struct {
		start
		size float64
	}
	var moves []move
	for _, at := range starts {
		w, size := at.window(d), 0.0
		for a := range m.problem.Actions {
			size += math.Abs(float64(m.input(w, int(at.t), a) - m.input(w, int(at.t)-1, a)))
		}
		if size > 0 {
			moves = append(moves, move{at, size})
		}
	}
	slices.SortStableFunc(moves, func(a, b move) int { return cmp.Compare(b.size, a.size) })
	var most []start
	for _, next := range moves[:min(count, len(moves))] {
		if next.size >= moves[0].size/20 { // the rest is a controller's jitter
			most = append(most, next.start)
		}
	}
	return most
}

// stirred reports whether some action moved enough, at the starts, to show its effect.
func (m *Model) stirred(d *series.Data, starts []start) bool {
	const enough = 0.1 // of its spread in the training data
	for a := range m.problem.Actions {
		var values moments
		for _, at := range starts {
			values.add(float64(m.delayed(at.window(d), int(at.t), a)))
		}
		if values.variance() > enough*enough {
			return true
		}
	}
	return false
}
