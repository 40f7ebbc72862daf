package greybox

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/problem"
)

// largest bounds a state, so that the errors of a run that diverges can be squared.
const largest = 1e30

// A fit is a least-squares problem. It belongs to one goroutine.
type fit struct {
	*Task
	ctx  context.Context
	data *series.Data // as much of the task's as is affordable

	modelled []int     // the states that have an equation
	readings []int     // [state]: how many there are
	spread   []float64 // [state]: their standard deviation
	stride   []float64 // [state]: the size of a change

	initial    []unknown // [modelled]: its value at the start of an episode
	shared     []unknown // the parameters, and then the gains
	parameters int
	gains      []gain
	frozen     bool // only the initial values may move

	noise [][]float64 // [episode][row][state]: standard normal, added to the errors; may be nil

	observer
}

// A gain corrects one state by a share of another's error.
type gain struct{ to, from int }

// An unknown has bounds, and a normal prior.
type unknown struct{ center, spread, low, high float64 }

func (u unknown) clip(x float64) float64 { return min(max(x, u.low), u.high) }

// nudge returns the step of a finite difference at x: to the side of a sign, if there is room.
func (u unknown) nudge(x, sign float64) float64 {
	h := sign * 1e-5 * min(max(math.Abs(x), 1e-3*u.spread), u.spread)
	if x+h != u.clip(x+h) {
		return -h
	}
	return h
}

// somewhere maps [0, 1] onto the bounds: by ratios, if they span decades.
func (u unknown) somewhere(share float64) float64 {
	if u.low > 0 && u.high > 100*u.low {
		return u.low * math.Pow(u.high/u.low, share)
	}
	return u.low + share*(u.high-u.low)
}

// A point holds a value for every unknown.
type point struct {
	shared   []float64
	starts   [][]float64 // [episode][modelled]
	variance []float64   // [state]: of an error
}

func (p *point) clone() *point {
	q := &point{shared: slices.Clone(p.shared), variance: slices.Clone(p.variance)}
	for _, start := range p.starts {
		q.starts = append(q.starts, slices.Clone(start))
	}
	return q
}

func newFit(ctx context.Context, t *Task) *fit {
	f := &fit{Task: t, ctx: ctx, data: t.Data}
	for s, state := range t.Problem.States {
		if state.Known() || state.Residual {
			f.modelled = append(f.modelled, s)
		}
	}
	for _, k := range t.Problem.Fitted() {
		low, high := k.Range[0], k.Range[1]
		f.shared = append(f.shared, unknown{*k.Value, (high - low) / 2, low, high})
	}
	f.parameters = len(f.shared)
	f.measure()
	for _, s := range f.modelled {
		u := unknown{spread: 10 * f.spread[s], low: -largest, high: largest}
		if state := t.Problem.States[s]; state.Range != nil && !state.Angle {
			u.low, u.high = max(state.Range[0], -largest), min(state.Range[1], largest)
		}
		f.initial = append(f.initial, u)
	}
	f.addGains()

	work := 4e7 // operations in a pass
	if t.Previous != nil {
		work /= 4
	}
	rows := int(work) / f.lanes() / (t.System.Size() + f.lanes()*len(f.modelled)/4)
	f.data = t.Data.Thin(min(max(rows, 1000), 20_000))
	f.measure()
	return f.fork()
}

// measure finds the sizes of the states.
func (f *fit) measure() {
	f.readings, f.spread, f.stride = nil, nil, nil
	for s, state := range f.Problem.States {
		var values []float64
		var squares, steps float64
		for e := range f.data.Episodes {
			last := math.NaN()
			for t := range 1 + f.data.Steps(e) {
				if y := f.data.Reading(e, t)[s]; !math.IsNaN(y) {
					if change := f.difference(s, y, last); !math.IsNaN(change) {
						squares, steps = squares+change*change, steps+1
					}
					values, last = append(values, y), y
				}
			}
		}
		spread := LikelySpread(state)
		if len(values) > 1 {
			spread = cmp.Or(stat.StdDev(values, nil), spread)
		}
		f.readings, f.spread = append(f.readings, len(values)), append(f.spread, spread)
		f.stride = append(f.stride, cmp.Or(math.Sqrt(squares/max(steps, 1)), spread/10))
	}
}

// LikelySpread is that of a state whose readings do not tell.
func LikelySpread(s problem.State) float64 {
	if s.Range != nil && s.Range[1]-s.Range[0] < largest {
		return (s.Range[1] - s.Range[0]) / 4
	}
	return max(math.Abs(s.Guess()), 1)
}

// addGains lets each reading correct every modelled state or, where that would be
// too many unknowns, its own.
func (f *fit) addGains() {
	const most = 16
	read := slices.DeleteFunc(slices.Clone(f.modelled), func(s int) bool { return f.readings[s] == 0 })
	for _, to := range f.modelled {
		for _, from := range read {
			u := unknown{spread: 3 * f.stride[to] / f.stride[from], low: -largest, high: largest}
			if to == from {
				u.center, u.low = 1, 0 // below that, the observer would ring with the noise and so fit it
			} else if len(read)*len(f.modelled) > most {
				continue
			}
			f.gains, f.shared = append(f.gains, gain{to, from}), append(f.shared, u)
		}
	}
}

// uncorrected returns the fit with no gains.
func (f fit) uncorrected() *fit {
	f.gains, f.shared = nil, f.shared[:f.parameters]
	return f.fork()
}

// guess returns the modelled states in an episode's first row.
func (f *fit) guess(d *series.Data, e int) (start []float64) {
	for i, s := range f.modelled {
		start = append(start, f.initial[i].clip(d.State(e, 0)[s]))
	}
	return start
}

// pointAt returns the point with some parameters, and all else at its first guess.
func (f *fit) pointAt(parameters []float64) *point {
	p := &point{variance: make([]float64, f.data.States)}
	for i, u := range f.shared {
		if i < f.parameters {
			u.center = u.clip(parameters[i])
		}
		p.shared = append(p.shared, u.center)
	}
	for e := range f.data.Episodes {
		p.starts = append(p.starts, f.guess(f.data, e))
	}
	f.setVariance(p, f.squares(p))
	return p
}

func (f *fit) random(use int) *rand.Rand { return seed.Rand(f.Seed, use, 3) }
