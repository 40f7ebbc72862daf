package logs

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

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
			checkRange(state, s.Name, s.Range, spreadOf(column(d, func(e series.Episode) []float64 { return e.State }, i, d.States)))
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
		case followsLinearly(d, i, s) || followsAsRelay(d, i, s):
			warnf("action %s merely follows the state, as under a controller, so its effect cannot be told from the plant's own drift; record it with steps or noise added", a.Name)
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

// followsLinearly reports whether the last few states explain nearly all of
// action i that its own last value does not, as they do under P, PI or PID
// control. Rows in which it is saturated say nothing either way.
func followsLinearly(d *series.Data, i int, s spread) bool {
	const lags, mostRows, mostStates, unexplained = 3, 2000, 30, 0.02
	if d.States > mostStates {
		return false
	}
	// Rows are drawn at random, since a stride could fall in with a periodic test signal.
	width, oneIn, rng := 1+lags*d.States, d.Len()/mostRows+1, rand.New(rand.NewPCG(1, 1))
	var xs, ys []float64
	for e := range d.Episodes {
		for t := lags - 1; t < d.Steps(e); t++ {
			u := d.Input(e, t)[i]
			if rng.IntN(oneIn) != 0 || u == s.lo || u == s.hi {
				continue
			}
			xs, ys = append(xs, d.Input(e, t-1)[i]), append(ys, u)
			xs = append(xs, d.Episodes[e].State[(t+1-lags)*d.States:(t+1)*d.States]...)
		}
	}
	if len(ys) < 5*width {
		return false
	}
	x, y := mat.NewDense(len(ys), width, xs), mat.NewVecDense(len(ys), standardize(ys))
	for c := range width {
		x.SetCol(c, standardize(mat.Col(nil, c, x)))
	}
	alone := residual(x.Slice(0, len(ys), 0, 1), y)
	return alone > 1e-6 && residual(x, y) < unexplained*alone
}

func standardize(values []float64) []float64 {
	mean, sd := stat.MeanStdDev(values, nil)
	for i, v := range values {
		if values[i] = 0; sd > 0 {
			values[i] = (v - mean) / sd
		}
	}
	return values
}

// residual returns the mean squared error of the least-squares fit of y to
// standardized columns. A slight ridge copes with columns that repeat.
func residual(x mat.Matrix, y *mat.VecDense) float64 {
	var gram mat.SymDense
	gram.SymOuterK(1, x.T())
	for c := range gram.SymmetricDim() {
		gram.SetSym(c, c, gram.At(c, c)+1e-9*float64(y.Len()))
	}
	var chol mat.Cholesky
	var xy, weights, miss mat.VecDense
	xy.MulVec(x.T(), y)
	if !chol.Factorize(&gram) || chol.SolveVecTo(&weights, &xy) != nil {
		return math.NaN()
	}
	miss.MulVec(x, &weights)
	miss.SubVec(&miss, y)
	return mat.Dot(&miss, &miss) / float64(y.Len())
}

// followsAsRelay reports whether action i has two levels and leaves each just
// when one state crosses a threshold, as under a thermostat.
func followsAsRelay(d *series.Data, i int, s spread) bool {
	const fewestSwitches = 6
	if s.changes < fewestSwitches {
		return false
	}
	type interval struct{ lo, hi float64 }
	var seen [2][2][]interval // [level before][level after][state]
	for k := range 4 {
		seen[k/2][k%2] = slices.Repeat([]interval{{math.Inf(1), math.Inf(-1)}}, d.States)
	}
	levels := []float64{s.lo, s.hi}
	for e := range d.Episodes {
		for t := 1; t < d.Steps(e); t++ {
			before, after := slices.Index(levels, d.Input(e, t-1)[i]), slices.Index(levels, d.Input(e, t)[i])
			if before < 0 || after < 0 {
				return false
			}
			for j, v := range d.State(e, t) {
				in := &seen[before][after][j]
				in.lo, in.hi = min(in.lo, v), max(in.hi, v)
			}
		}
	}
	apart := func(a, b interval) bool { return a.lo <= a.hi && b.lo <= b.hi && (a.hi < b.lo || b.hi < a.lo) }
	for j := range d.States {
		if apart(seen[0][0][j], seen[0][1][j]) && apart(seen[1][1][j], seen[1][0][j]) {
			return true
		}
	}
	return false
}
