package logs

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/wary/wary/internal/base/lsq"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/problem"
)

const mostLate = 3 // steps

// A lateness compares linear predictions of each next state. Its inputs are the
// states in the next row and the two before, and then the inputs from a step
// before to mostLate steps after.
type lateness struct {
	*lsq.System
	states, inputs int
}

func (l lateness) state(s, ahead int) int { return (ahead+1)*l.states + s }
func (l lateness) input(u, ahead int) int { return 3*l.states + (ahead+1)*l.inputs + u }
func (l lateness) constant() int          { return l.input(0, mostLate+1) }

// newLateness returns a system with no rows if the data is too wide or too short to judge.
func newLateness(d *series.Data) lateness {
	const widest, mostRows = 150, 5000
	l := lateness{states: d.States, inputs: d.Inputs}
	width := l.constant() + 1
	if width > widest || d.Len() < 5*width {
		l.System = lsq.New(1, 1)
		return l
	}
	l.System = lsq.New(width, d.States)
	var origin, unit []float64
	row := make([]float64, 0, width)
	fill := func(e, t int) {
		row = append(append(append(row[:0], d.State(e, t-1)...), d.State(e, t)...), d.State(e, t+1)...)
		row = append(row, d.Episodes[e].Input[(t-1)*d.Inputs:(t+mostLate+1)*d.Inputs]...)
	}
	for _, part := range []struct {
		of           func(series.Episode) []float64
		width, times int
	}{{func(e series.Episode) []float64 { return e.State }, d.States, 3}, {func(e series.Episode) []float64 { return e.Input }, d.Inputs, mostLate + 2}} {
		middle, size := make([]float64, part.width), make([]float64, part.width)
		for i := range middle {
			s := spreadOf(column(d, part.of, i, part.width))
			middle[i], size[i] = s.lo/2+s.hi/2, max(s.hi-s.lo, math.SmallestNonzeroFloat32)
		}
		origin, unit = append(origin, slices.Repeat(middle, part.times)...), append(unit, slices.Repeat(size, part.times)...)
	}
	for e := range d.Episodes {
		for t := 1; t+mostLate < d.Steps(e) && l.Rows() < mostRows; t++ {
			fill(e, t)
			for i := range row {
				row[i] = (row[i] - origin[i]) / unit[i]
			}
			l.Add(append(row, 1), row[l.state(0, 1):l.input(0, -1)])
		}
	}
	if l.Rows() < 4*width {
		l.System = lsq.New(1, 1)
	}
	return l
}

// misses returns each next state's RMS error when it is predicted from some inputs.
func (l lateness) misses(inputs []int) []float64 {
	const floor = 1e-4 // of a state's span
	some := l.Select(append(inputs, l.constant()))
	weights, misses := some.Solve(len(inputs)+1, 1e-9), make([]float64, l.states)
	for s := range misses {
		misses[s] = max(math.Sqrt(max(some.Squares(s, mat.Col(nil, s, weights)), 0)/float64(l.Rows())), floor)
	}
	return misses
}

// past lists the last two rows, without input u.
func (l lateness) past(u int) (inputs []int) {
	for ahead := -1; ahead <= 0; ahead++ {
		for s := range l.states {
			inputs = append(inputs, l.state(s, ahead))
		}
		for other := range l.inputs {
			if other != u {
				inputs = append(inputs, l.input(other, ahead))
			}
		}
	}
	return inputs
}

// answers returns the error in state s if input u, so far ahead, is a controller's
// answer in proportion to the next states, which needs no past to explain it.
func (l lateness) answers(u, ahead, s int) float64 {
	inputs := []int{l.input(u, ahead)}
	for other := range l.states {
		if other != s {
			inputs = append(inputs, l.state(other, 1))
		}
	}
	return l.misses(inputs)[s]
}

// lateInputs returns a warning for each input that explains a state far better
// from a later row than from its own. Ratio is the rows in a step.
func lateInputs(p *problem.Problem, d *series.Data, vars []variable, ratio float64) (warnings []string) {
	const farBetter = 2.5
	l := newLateness(d)
	for u := 0; u < d.Inputs && l.Rows() > 0; u++ {
		now := l.misses(append(l.past(u), l.input(u, -1), l.input(u, 0)))
		best, shift, which := farBetter, 0, 0
		for ahead := 1; ahead <= mostLate; ahead++ {
			for s, miss := range l.misses(append(l.past(u), l.input(u, ahead))) {
				if gain := now[s] / miss; gain > best && !p.States[s].Estimated() && l.answers(u, ahead, s) > farBetter*miss {
					best, shift, which = gain, ahead, s
				}
			}
		}
		if v := vars[d.States+u]; shift > 0 {
			rows := int(math.Round(float64(shift) * ratio))
			warnings = append(warnings, fmt.Sprintf("%s %s, moved up by %s, predicts %s with %.0f times less error; if the log holds it in the row of its effect, "+
				"and not as a controller's answer to that row, give it shift = %d", v.role, v.name, count(rows, "row"), p.States[which].Name, best, v.shift+rows))
		}
	}
	return warnings
}
