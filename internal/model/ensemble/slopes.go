package ensemble

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// windowSlopes holds the derivatives of the next state by each state of a window.
// They are the first member's, which is near enough for a gain.
type windowSlopes struct {
	*Model
	markov  *Markov
	x, a, b []float64
	moves   []float64 // [next state][state][lag]: by the state's change that ended lag-1 rows ago
}

func (m *Model) newWindowSlopes() *windowSlopes {
	k := m.NewMarkov()
	own, shared := k.Size()
	n := own + shared
	return &windowSlopes{
		Model: m, markov: k, x: make([]float64, n), a: make([]float64, n*n), b: make([]float64, n*m.inputs),
		moves: make([]float64, m.states*m.states*(m.History()+1)),
	}
}

// take finds the derivatives at the last row of w.
func (j *windowSlopes) take(w Window) {
	j.markov.Load(j.x, w)
	j.markov.Jacobian(0, j.x, w.Input[len(w.Input)-j.inputs:], j.a, j.b)
	clear(j.moves)
	for i, at := range j.remembered {
		f := j.list[at]
		if f.kind != change {
			continue
		}
		from, to, weight, keep := f.lag, f.lag, 1.0, 0.0
		if f.filter > 0 {
			keep = math.Exp(-1 / j.memory.Filters[f.filter-1])
			from, to, weight = 1, j.memory.span(), math.Sqrt(1-keep*keep)
		}
		for next := range j.states {
			slope, moves := weight*j.a[next*len(j.x)+j.states+i]/j.norm.change[f.variable], j.lags(next, f.variable)
			for lag := from; lag <= to; lag, slope = lag+1, slope*keep {
				moves[lag] += slope
			}
		}
	}
}

func (j *windowSlopes) lags(next, state int) []float64 {
	n := len(j.moves) / (j.states * j.states)
	return j.moves[(next*j.states+state)*n:][:n]
}

// of returns the derivative of a next state by a state so many rows ago. If that
// is the first row, all before it move with it.
func (j *windowSlopes) of(next, state, age int, first bool) (slope float64) {
	moves := j.lags(next, state)
	if age >= len(moves)-1 {
		return 0
	}
	if slope = -moves[age]; age == 0 {
		slope = j.a[next*len(j.x)+state]
	}
	if !first {
		slope += moves[age+1]
	}
	return slope
}

// kinship returns, [state][state], the correlation of the model's errors in a step,
// and whether two states are related: they move together, or one drives the other.
func (m *Model) kinship(slopes *windowSlopes) (noise []float64, tied []bool) {
	const (
		together = 0.5  // a correlation
		drives   = 0.1  // typical changes of one state, for a spread of the other
		shrunk   = 0.98 // so that no state's noise is quite determined by the others'
		points   = 8
	)
	n, d := m.states, m.Typical()
	noise, tied = make([]float64, n*n), make([]bool, n*n)
	starts := atMost(m.memory.starts(d), 2000)
	misses, values, errors := make([][]float64, n), make([][]float64, n), m.oneStepErrors(d, starts)
	for i, at := range starts {
		for s, v := range d.State(int(at.episode), int(at.t)) {
			misses[s], values[s] = append(misses[s], min(max(errors[i*n+s], -far), far)), append(values[s], v)
		}
	}
	pull := make([]float64, n*n)
	for _, at := range atMost(starts, points) {
		w := at.window(d)
		slopes.take(Window{w.State[:(int(at.t)+1)*n], w.Input[:(int(at.t)+1)*m.inputs]})
		for i := range pull {
			pull[i] += math.Abs(slopes.of(i/n, i%n, 0, true)) * m.norm.scale[i%n] / m.norm.change[i/n] / points
		}
	}
	// With few rows for each state, most of a correlation is chance.
	trust := shrunk * float64(len(starts)) / float64(len(starts)+2*n)
	for i := range noise {
		a, b := i/n, i%n
		// The errors in these are mostly those of readings and estimates.
		filtered := slices.ContainsFunc([]int{a, b}, func(s int) bool { return m.unmeasured(s) || m.exact(s) && m.sensorNoise(s) > 0 })
		if c := stat.Correlation(misses[a], misses[b], nil); a == b {
			noise[i] = 1
		} else if !filtered && !math.IsNaN(c) {
			noise[i] = trust * c
		}
		tied[i] = max(pull[i], pull[b*n+a]) > drives || math.Abs(noise[i]) > together || math.Abs(stat.Correlation(values[a], values[b], nil)) > together
	}
	return noise, tied
}
