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
func (m *Model) Admit(current *Model, d *series.Data, fresh int) error {
	const (
		rows      = 256
		tolerance = 0.1 // in the logarithm of the RMS error: equally good fits differ by this much
		plain     = 10  // nats
	)
	d = m.Filled(d)
	all := allStarts(d, 0)
	cut := max(len(all)-fresh, 0)
	kept, newest := all[min(current.obsolete(len(all)-fresh, current.training.AtStep), cut):cut], all[cut:]
	j := judge{candidate: m, current: current, data: d}
	if j.loss(atMost(newest, rows), false) > tolerance {
		return errors.New("it predicts the newest rows worse")
	}
	if j.loss(current.mostMoved(d, kept, rows), false) <= tolerance {
		return nil
	}
	newest = newest[max(len(newest)-rows, 0):]
	if gain := -j.loss(newest, true); gain > tolerance && gain*float64(len(newest)*m.states) > plain && current.stirred(d, newest) {
		return nil
	}
	return errors.New("it predicts worse the earlier rows in which the actions moved, and the newest rows show no change in the plant")
}

type judge struct {
	candidate, current *Model
	data               *series.Data
}

// loss returns the logarithm of the candidate's RMS error over the current
// model's, averaged over the states and a few horizons. A test of movement looks
// one step ahead, where feedback favours neither, and forgives a constant error.
func (j judge) loss(starts []start, movement bool) float64 {
	dead := max(j.candidate.memory.longestDelay(), j.current.memory.longestDelay())
	horizons := []int{1, 3, 10, dead + 5}
	if movement {
		horizons = horizons[:1]
	}
	one, units := pool.New(1), j.current
	squares := func(judged *Model) []float64 {
		errors := make([]moments, len(horizons)*units.states)
		for i, f := range judged.forecast(one, j.data, starts, slices.Max(horizons), 1) {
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
			if squares[i] = e.variance() + floor*floor; !movement {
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
