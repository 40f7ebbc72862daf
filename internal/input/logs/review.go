package logs

import (
	"fmt"
	"iter"
	"math"

	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/problem"
)

// review returns warnings about data from which a model would learn the wrong thing.
func review(p *problem.Problem, d *series.Data, training bool) (warnings []string) {
	warnf := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	checkRange := func(what role, name string, bounds []float64, s spread) {
		if len(bounds) != 2 {
			return
		}
		if slack := 0.01 * min(bounds[1]-bounds[0], s.hi-s.lo); s.lo < bounds[0]-slack || s.hi > bounds[1]+slack {
			warnf("%s %s runs from %.6g to %.6g in the log, outside its range [%g, %g]; check its column and unit", what, name, s.lo, s.hi, bounds[0], bounds[1])
		}
	}
	for i, s := range p.States {
		if s.Range != nil && !s.Angle {
			checkRange(state, s.Name, s.Range, spreadOf(column(d, func(e series.Episode) []float64 { return e.Measured() }, i, d.States)))
		}
	}
	for i, a := range p.Actions {
		s := spreadOf(column(d, func(e series.Episode) []float64 { return e.Input }, i, d.Inputs))
		checkRange(action, a.Name, a.Range, s)
		const tooLittle = "so the log says little about its effect; record it moving more"
		switch {
		case !training:
		case s.changes == 0:
			warnf("action %s never moves from %.6g, so the log cannot show its effect; record it moving", a.Name, s.lo)
		case s.changes <= 2:
			warnf("action %s barely moves: it changes %s, %s", a.Name, count(s.changes, "time"), tooLittle)
		case len(a.Range) == 2 && s.hi-s.lo < 0.05*(a.Range[1]-a.Range[0]), a.Range == nil && s.hi-s.lo < 0.01*math.Abs(s.lo):
			warnf("action %s barely moves: it stays within %.6g to %.6g, %s", a.Name, s.lo, s.hi, tooLittle)
		}
	}
	return warnings
}

// column yields variable i from a part of each episode that has rows of the given width.
func column(d *series.Data, part func(series.Episode) []float64, i, width int) iter.Seq[float64] {
	return func(yield func(float64) bool) {
		for _, e := range d.Episodes {
			for values, at := part(e), i; at < len(values); at += width {
				if !yield(values[at]) {
					return
				}
			}
		}
	}
}

// A spread sums up the values of a variable that are not missing.
type spread struct {
	n, changes int
	lo, hi     float64
	travel     float64 // the sum of the changes' sizes
	widest     float64 // the largest change
}

func spreadOf(values iter.Seq[float64]) (s spread) {
	last := 0.0
	for v := range values {
		if !isSet(v) {
			continue
		}
		if s.n++; s.n == 1 {
			s.lo, s.hi = v, v
		} else if change := math.Abs(v - last); change > 0 {
			s.changes, s.travel, s.widest = s.changes+1, s.travel+change, max(s.widest, change)
			s.lo, s.hi = min(s.lo, v), max(s.hi, v)
		}
		last = v
	}
	return s
}
