package effect

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/wary/wary/internal/base/series"
)

// A signal has a value for each transition of a record, episode after episode.
type signal = []float64

// A record is a log as one signal for each variable, in standard deviations
// from its mean. Angles are unwrapped.
type record struct {
	states, actions, disturbances []signal

	changes []signal  // of each state, to the next row
	circle  []signal  // the sine and cosine of each angle
	mean    []float64 // [the states, then the inputs]
	scale   []float64 // the standard deviation of each; 0 for a constant
	age     []int     // [transition]: the rows before it in its episode
	rows    []int     // the transitions that regressions use
	reach   int       // the rows of the past that are worth reading
}

const (
	longestReach = 128
	unsettled    = 3 // rows at an episode's start whose past a PID controller would still remember
)

func newRecord(episodes []series.Episode, states, actions, inputs int, isAngle []bool) *record {
	r := &record{changes: make([]signal, states)}
	all := make([]signal, states+inputs)
	for _, e := range episodes {
		steps := len(e.Input) / inputs
		for t := range steps {
			if t >= min(unsettled, steps/4) {
				r.rows = append(r.rows, len(r.age))
			}
			r.age = append(r.age, t)
			for s := range states {
				x := e.State[t*states+s]
				change := e.State[(t+1)*states+s] - x
				if before := len(all[s]) - 1; isAngle[s] {
					change = math.Remainder(change, 2*math.Pi)
					if t > 0 {
						x = all[s][before] + r.changes[s][before]
					} else if before >= 0 {
						x = all[s][0] + math.Remainder(x-all[s][0], 2*math.Pi)
					}
				}
				all[s], r.changes[s] = append(all[s], x), append(r.changes[s], change)
			}
			for i, u := range e.Input[t*inputs:][:inputs] {
				all[states+i] = append(all[states+i], u)
			}
		}
	}
	for s, changes := range r.changes {
		r.despike(all[s], changes)
	}
	for i, x := range all {
		if i < states && isAngle[i] && floats.Max(x)-floats.Min(x) > 1 {
			sin, cos := make(signal, len(x)), make(signal, len(x))
			for t, angle := range x {
				sin[t], cos[t] = math.Sincos(angle)
			}
			r.circle = append(r.circle, sin, cos)
		}
		mean, scale := standardise(x)
		r.mean, r.scale = append(r.mean, mean), append(r.scale, scale)
		if i < states && r.scale[i] > 0 {
			floats.Scale(1/r.scale[i], r.changes[i])
		}
	}
	r.states, r.actions, r.disturbances = all[:states], all[states:states+actions], all[states+actions:]
	r.reach = min(max(len(r.age)/len(episodes)/3, 8), longestReach)
	return r
}

// despike mends a state's lone wild readings. A controller that ignored one would
// seem to have moved on its own, just before the state jumped back.
func (r *record) despike(x, changes signal) {
	var sizes []float64
	for t := 0; t < len(changes); t += 1 + len(changes)/1000 {
		sizes = append(sizes, math.Abs(changes[t]))
	}
	slices.Sort(sizes)
	wild := 2.5 * sizes[len(sizes)*95/100]
	for t := 1; t < len(x) && wild > 0; t++ {
		out, back := changes[t-1], changes[t]
		if r.age[t] > 0 && min(math.Abs(out), math.Abs(back)) > max(wild, 2*math.Abs(out+back)) {
			x[t], changes[t-1], changes[t] = x[t-1]+(out+back)/2, (out+back)/2, (out+back)/2
		}
	}
}

// standardise centres and scales x, and returns its mean and standard deviation.
func standardise(x signal) (mean, deviation float64) {
	mean, deviation = stat.PopMeanStdDev(x, nil)
	if !(deviation > 1e-12*math.Abs(mean)) || math.IsInf(deviation, 0) {
		clear(x)
		return mean, 0
	}
	floats.AddConst(-mean, x)
	floats.Scale(1/deviation, x)
	return mean, deviation
}

// column returns a function's values at the rows that regressions use.
func (r *record) column(value func(t int) float64) []float64 {
	c := make([]float64, len(r.rows))
	for i, t := range r.rows {
		c[i] = value(t)
	}
	return c
}

// ones returns the column for a constant.
func (r *record) ones() [][]float64 { return [][]float64{slices.Repeat([]float64{1}, len(r.rows))} }

// lagged returns a column for each signal, so many rows back. An episode's
// first row stands in for those before it.
func (r *record) lagged(signals []signal, lag int) (columns [][]float64) {
	for _, x := range signals {
		columns = append(columns, r.column(func(t int) float64 { return x[t-min(lag, r.age[t])] }))
	}
	return columns
}

// smoothed returns a column for each signal: a slow low-pass filter of the rows before.
func (r *record) smoothed(signals []signal) (columns [][]float64) {
	filtered, constant := make(signal, len(r.age)), float64(r.reach)/2
	for _, x := range signals {
		for t, age := range r.age {
			if filtered[t] = x[t]; age > 0 {
				filtered[t] = filtered[t-1] + (x[t-1]-filtered[t-1])/constant
			}
		}
		columns = append(columns, r.column(func(t int) float64 { return filtered[t] }))
	}
	return columns
}

// A span is the lags from:to. A signal's sums over spans that widen with age
// describe a long past in a few columns.
type span struct{ from, to int }

// spans returns up to so many spans that cover lags 0:reach, or as much of that
// as doubling can. The newest are single rows.
func spans(count, reach int) []span {
	all := []span{{0, 1}}
	for from := 1; len(all) < count && from < reach; {
		growth := min(math.Pow(float64(reach)/float64(from), 1/float64(count-len(all))), 2)
		to := max(from+1, int(math.Round(growth*float64(from))))
		all, from = append(all, span{from, to}), to
	}
	return all
}

// past returns x's sum over each span. An episode's first row stands in for those before it.
func (r *record) past(x signal, spans []span) (columns [][]float64) {
	total := make([]float64, len(x)+1)
	floats.CumSum(total[1:], x)
	for _, s := range spans {
		columns = append(columns, r.column(func(t int) float64 {
			from, to := min(s.from, r.age[t]+1), min(s.to, r.age[t]+1)
			return total[t+1-from] - total[t+1-to] + float64(s.to-s.from-(to-from))*x[t-r.age[t]]
		}))
	}
	return columns
}

// liveliest returns d's episodes or, if they hold over so many transitions, the
// stretches in which the actions range furthest. A few setpoint changes may be
// all that a long log has to tell.
func liveliest(d *series.Data, actions, most int) []series.Episode {
	type stretch struct {
		series.Episode
		low, high []float64 // [action]
		score     float64
	}
	length := d.Len()
	if length > most {
		length = most / 8
	}
	var stretches []stretch
	widest := make([]float64, actions)
	for e := range d.Episodes {
		for from := 0; from < d.Steps(e); from += length {
			s := stretch{Episode: d.Slice(e, from, min(from+length, d.Steps(e)))}
			s.low, s.high = slices.Clone(s.Input[:actions]), slices.Clone(s.Input[:actions])
			for row := range slices.Chunk(s.Input, d.Inputs) {
				for a, u := range row[:actions] {
					s.low[a], s.high[a] = min(s.low[a], u), max(s.high[a], u)
					widest[a] = max(widest[a], s.high[a]-s.low[a])
				}
			}
			stretches = append(stretches, s)
		}
	}
	if d.Len() > most {
		for i := range stretches {
			for a, width := range widest {
				if s := &stretches[i]; width > 0 {
					s.score += (s.high[a] - s.low[a]) / width
				}
			}
		}
		slices.SortStableFunc(stretches, func(a, b stretch) int { return cmp.Compare(b.score, a.score) })
	}
	var kept []series.Episode
	for _, s := range stretches {
		if most -= len(s.Input) / d.Inputs; most < 0 {
			break
		}
		kept = append(kept, s.Episode)
	}
	return kept
}
