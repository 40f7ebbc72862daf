package plan

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/model/nn"
	"github.com/wary/wary/problem"
)

// A sequence is one coded plan, [step][action].
type sequence []float32

// Candidates are sequences side by side, [step][action][candidate].
type candidates struct {
	count, stride int
	u             []float32
	score         []float64 // from the scorer; -Inf if invalid or not reached in time
}

// line returns entry i of every sequence.
func (c *candidates) line(i int) []float32 { return c.u[i*c.stride:][:c.stride] }

func (c *candidates) set(candidate int, from sequence) {
	for i, v := range from {
		c.u[i*c.stride+candidate] = v
	}
}

func (c *candidates) get(into sequence, candidate int) {
	for i := range into {
		into[i] = c.u[i*c.stride+candidate]
	}
}

// A space is the set of sequences that the problem allows. A discrete action's
// values are coded evenly from -1 to 1.
type space struct {
	actions       []problem.Action
	horizon, hold int
	previous      []float64 // the action before the first, in the user's units
}

func newSpace(p *problem.Problem) *space {
	return &space{actions: p.Actions, horizon: p.Planner.Horizon, hold: min(p.Planner.Hold, p.Planner.Horizon)}
}

func (sp *space) size() int             { return sp.horizon * len(sp.actions) }
func (sp *space) newSequence() sequence { return make(sequence, sp.size()) }

func (sp *space) newCandidates(count int) *candidates {
	stride := nn.Pad(count)
	return &candidates{count, stride, kernel.Make(sp.size() * stride), make([]float64, count)}
}

// Bounds returns an action's least and greatest value.
func Bounds(a *problem.Action) (low, high float64) {
	if n := len(a.Values); n > 0 {
		return a.Values[0], a.Values[n-1]
	}
	return a.Range[0], a.Range[1]
}

// Allowed returns the action nearest to want that may follow previous. Where
// previous is out of bounds, the bounds win. A NaN previous frees the change.
func Allowed(a *problem.Action, want, previous float64) float64 {
	if len(a.Values) > 0 {
		return a.Values[allowedIndex(a, nearest(a.Values, want), previous)]
	}
	if a.MaxChange > 0 && !math.IsNaN(previous) {
		want = min(max(want, previous-a.MaxChange), previous+a.MaxChange)
		if math.Abs(want-previous) > a.MaxChange { // by rounding
			want = math.Nextafter(want, previous)
		}
	}
	return min(max(want, a.Range[0]), a.Range[1])
}

func nearest(values []float64, v float64) int {
	i, _ := slices.BinarySearch(values, v)
	if i == len(values) || i > 0 && v-values[i-1] <= values[i]-v {
		i--
	}
	return i
}

// allowedIndex moves index i towards previous until it is within reach.
func allowedIndex(a *problem.Action, i int, previous float64) int {
	if a.MaxChange == 0 || math.IsNaN(previous) {
		return i
	}
	for home := nearest(a.Values, previous); i != home && math.Abs(a.Values[i]-previous) > a.MaxChange*(1+1e-12); {
		i += min(max(home-i, -1), 1)
	}
	return i
}

func index(a *problem.Action, u float32) int {
	last := len(a.Values) - 1
	return min(max(int((u+1)/2*float32(last)+0.5), 0), last)
}

// affine returns the map from a continuous action's code to its value.
func affine(a *problem.Action) (scale, offset float64) {
	return a.Range[1]/2 - a.Range[0]/2, a.Range[1]/2 + a.Range[0]/2
}

func encode(a *problem.Action, v float64) float32 {
	if n := len(a.Values); n > 0 {
		return 2*float32(nearest(a.Values, v))/float32(max(n-1, 1)) - 1
	}
	if scale, offset := affine(a); scale > 0 {
		return float32((v - offset) / scale)
	}
	return 0
}

// decode writes a sequence in the user's units. It enforces every bound again
// in float64, since the code is only as exact as float32.
func (sp *space) decode(into []float64, u sequence, previous []float64) {
	for i, code := range u {
		a := &sp.actions[i%len(sp.actions)]
		var v float64
		if len(a.Values) > 0 {
			v = a.Values[index(a, code)]
		} else {
			share := (float64(code) + 1) / 2
			v = (1-share)*a.Range[0] + share*a.Range[1]
		}
		if i < len(previous) {
			into[i] = Allowed(a, v, previous[i])
		} else {
			into[i] = Allowed(a, v, into[i-len(previous)])
		}
	}
}

// rest writes the plan to start from when there is no last one: the middle of
// each action's range or, if it can only move slowly, where it is.
func (sp *space) rest(u sequence) {
	clear(u)
	for i := range u {
		if k := i % len(sp.actions); sp.actions[k].MaxChange > 0 {
			u[i] = min(max(encode(&sp.actions[k], sp.previous[k]), -1), 1)
		}
	}
}

// shift moves a plan on by a step, and repeats its last action. A held action
// becomes the mean of the steps that it now covers.
func (sp *space) shift(u sequence) {
	n := len(sp.actions)
	copy(u, u[n:])
	for t := 0; sp.hold > 1 && t < sp.horizon; t += sp.hold {
		steps := min(sp.hold, sp.horizon-t)
		for i := t * n; i < (t+1)*n; i++ {
			for k := 1; k < steps; k++ {
				u[i] += (u[i+k*n] - u[i]) / float32(k+1)
			}
		}
	}
}

// project moves every candidate into the space.
func (sp *space) project(c *candidates) {
	n := len(sp.actions)
	for i := range sp.size() {
		t, a, u := i/n, &sp.actions[i%n], c.line(i)
		switch {
		case t%sp.hold != 0:
			copy(u, c.line(i-n))
		case len(a.Values) > 0:
			sp.snap(c, i)
		default:
			if scale, _ := affine(a); a.MaxChange > 0 && scale > 0 {
				reach := float32(a.MaxChange / scale)
				before := kernel.Arg{Offset: encode(a, sp.previous[i%n])}
				if t > 0 {
					before = kernel.Of(c.line(i - n))
				}
				kernel.Map2(kernel.Min, u, kernel.Of(u), kernel.Arg{X: before.X, Scale: 1, Offset: before.Offset + reach})
				kernel.Map2(kernel.Max, u, kernel.Of(u), kernel.Arg{X: before.X, Scale: 1, Offset: before.Offset - reach})
			}
			kernel.Clamp(u, kernel.Of(u), -1, 1)
		}
	}
}

// snap moves entry i of every candidate to one of a discrete action's values.
func (sp *space) snap(c *candidates, i int) {
	n := len(sp.actions)
	a, u := &sp.actions[i%n], c.line(i)
	pitch := 2 / float32(max(len(a.Values)-1, 1))
	for k, code := range u {
		previous := sp.previous[i%n]
		if i >= n && a.MaxChange > 0 {
			previous = a.Values[index(a, c.line(i - n)[k])]
		}
		u[k] = pitch*float32(allowedIndex(a, index(a, code), previous)) - 1
	}
}
