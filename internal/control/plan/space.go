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
	runs          []run     // [candidate]: of the action that is being projected
	trace         *trace    // keeps their rollouts, unless it is nil
}

// line returns entry i of every sequence.
func (c *candidates) line(i int) []float32 { return c.u[i*c.stride:][:c.stride] }

func (c *candidates) set(candidate int, from sequence) {
	for i, v := range from {
		c.u[i*c.stride+candidate] = v
	}
}

// setAll makes every candidate the same.
func (c *candidates) setAll(from sequence) {
	for i, v := range from {
		kernel.Map(kernel.Copy, c.line(i), kernel.Arg{Offset: v})
	}
}

func (c *candidates) get(into sequence, candidate int) {
	for i := range into {
		into[i] = c.u[i*c.stride+candidate]
	}
}

// A space is the set of sequences that the problem allows at one decision. A
// discrete action's values are coded evenly from -1 to 1. A moving range is
// coded by its extremes over the horizon.
type space struct {
	problem       *problem.Problem
	actions       []problem.Action // the problem's, with a Range in place of a MovingRange
	horizon, hold int
	fixed         []bool // [action]: its range moves, and is only ever its previous value

	low, high []float64 // [step][action], in the user's units
	previous  []float64 // the action before the first, likewise
	held      []int     // for how many steps; nil for long enough
}

func newSpace(p *problem.Problem, horizon int) *space {
	sp := &space{problem: p, actions: slices.Clone(p.Actions), horizon: horizon, hold: min(p.Planner.Hold, horizon), fixed: make([]bool, len(p.Actions))}
	sp.low, sp.high = make([]float64, sp.size()), make([]float64, sp.size())
	for i := range sp.size() {
		if a := &sp.actions[i%len(sp.actions)]; a.MovingRange != nil {
			a.Range = make([]float64, 2)
		} else {
			sp.low[i], sp.high[i] = Bounds(a)
		}
	}
	return sp
}

func (sp *space) fix(actions []bool) {
	copy(sp.fixed, actions)
	for k, a := range sp.actions {
		if sp.fixed[k] {
			sp.actions[k] = problem.Action{Name: a.Name, Unit: a.Unit, Range: make([]float64, 2), MovingRange: make([]problem.Bound, 2)}
		}
	}
}

func (sp *space) size() int             { return sp.horizon * len(sp.actions) }
func (sp *space) newSequence() sequence { return make(sequence, sp.size()) }

func (sp *space) newCandidates(count int) *candidates {
	stride := nn.Pad(count)
	return &candidates{count: count, stride: stride, u: kernel.Make(sp.size() * stride), score: make([]float64, count), runs: make([]run, stride)}
}

// continuous reports whether every action may change by any amount at every step.
func (sp *space) continuous() bool {
	return sp.hold == 1 && !slices.ContainsFunc(sp.actions, func(a problem.Action) bool { return len(a.Values) > 0 })
}

// inherit copies a plan from another space, and repeats its last action as needed.
func (sp *space) inherit(old *space, into, from sequence) {
	n := len(sp.actions)
	for i := copy(into, from); i < len(into); i++ {
		into[i] = into[i-n]
	}
	for k := range sp.actions {
		a, was := &sp.actions[k], &old.actions[k]
		if a.MovingRange != nil {
			a.Range[0], a.Range[1] = Bounds(was)
		}
		for i := k; i < len(into) && !(slices.Equal(a.Range, was.Range) && slices.Equal(a.Values, was.Values)); i += n {
			into[i] = min(max(encode(a, decode(was, into[i])), -1), 1)
		}
	}
}

// begin moves to a decision, and recodes the last plan where a range has moved.
func (sp *space) begin(in *Input, last sequence) {
	sp.previous, sp.held = in.Previous, in.Held
	n, setpoints := len(sp.actions), len(sp.problem.Setpoints)
	for k := range sp.actions {
		a := &sp.actions[k]
		if a.MovingRange == nil {
			continue
		}
		scale, offset := affine(a)
		a.Range[0], a.Range[1] = math.Inf(1), math.Inf(-1)
		for i := k; i < sp.size(); i += n {
			if sp.low[i], sp.high[i] = sp.problem.ActionRange(k, in.Setpoint[i/n*setpoints:]); sp.fixed[k] {
				sp.low[i], sp.high[i] = in.Previous[k], in.Previous[k]
			}
			a.Range[0], a.Range[1] = min(a.Range[0], sp.low[i]), max(a.Range[1], sp.high[i])
		}
		for i := k; i < len(last); i += n {
			last[i] = min(max(encode(a, scale*float64(last[i])+offset), -1), 1)
		}
	}
}

// bounds returns the least and the greatest code of entry i.
func (sp *space) bounds(i int) (low, high float32) {
	if a := &sp.actions[i%len(sp.actions)]; a.MovingRange != nil {
		return encode(a, sp.low[i]), encode(a, sp.high[i])
	}
	return -1, 1
}

// reach returns the most that a continuous action's code may change in a step,
// or 0 if there is no such limit.
func (sp *space) reach(action int) float32 {
	a := &sp.actions[action]
	if scale, _ := affine(a); scale > 0 {
		return float32(a.MaxChange / scale)
	}
	return 0
}

// allowed is Allowed for entry i.
func (sp *space) allowed(i int, want, previous float64) float64 {
	return AllowedWithin(&sp.actions[i%len(sp.actions)], sp.low[i], sp.high[i], want, previous)
}

// firstRun returns a discrete action's run up to now.
func (sp *space) firstRun(action int) run {
	r := run{nearest(sp.actions[action].Values, sp.previous[action]), math.MaxInt / 2}
	if sp.held != nil {
		r.steps = min(sp.held[action], r.steps)
	}
	return r
}

func index(a *problem.Action, u float32) int {
	last := len(a.Values) - 1
	return min(max(int((u+1)/2*float32(last)+0.5), 0), last)
}

// pitch returns the distance between the codes of a discrete action's values.
func pitch(a *problem.Action) float32 { return 2 / float32(max(len(a.Values)-1, 1)) }

func codeOf(a *problem.Action, index int) float32 { return pitch(a)*float32(index) - 1 }

// affine returns the map from a continuous action's code to its value.
func affine(a *problem.Action) (scale, offset float64) {
	return a.Range[1]/2 - a.Range[0]/2, a.Range[1]/2 + a.Range[0]/2
}

func encode(a *problem.Action, v float64) float32 {
	if len(a.Values) > 0 {
		return codeOf(a, nearest(a.Values, v))
	}
	if scale, offset := affine(a); scale > 0 {
		return float32((v - offset) / scale)
	}
	return 0
}

func decode(a *problem.Action, code float32) float64 {
	if len(a.Values) > 0 {
		return a.Values[index(a, code)]
	}
	share := (float64(code) + 1) / 2
	return (1-share)*a.Range[0] + share*a.Range[1]
}

// decode writes a sequence in the user's units. The code is only as exact as
// float32, so it enforces every bound again, and keeps a still action exactly still.
func (sp *space) decode(into []float64, u sequence) {
	n := len(sp.actions)
	for i, code := range u {
		a, previous := &sp.actions[i%n], sp.previous[i%n]
		if i >= n {
			previous = into[i-n]
		}
		want := decode(a, code)
		if code == encode(a, previous) && math.Abs(float64(code)) < 1 {
			want = previous
		}
		into[i] = sp.allowed(i, want, previous)
	}
}

// rest writes the plan to start from when there is no last one: the middle of
// each action's range or, if it can only move slowly, where it is.
func (sp *space) rest(u sequence) {
	clear(u)
	for i := range u {
		if k := i % len(sp.actions); sp.actions[k].MaxChange > 0 || sp.actions[k].MinSteps != nil {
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
	for action := range sp.actions {
		if len(sp.actions[action].Values) > 0 {
			sp.snap(c, action)
			continue
		}
		before := kernel.Arg{Offset: encode(&sp.actions[action], sp.previous[action])}
		for t := range sp.horizon {
			i := t*len(sp.actions) + action
			u := c.line(i)
			if t%sp.hold != 0 {
				copy(u, before.X)
			}
			sp.clamp(u, i, before)
			before = kernel.Of(u)
		}
	}
}

// clamp holds codes for entry i within their bounds, and within reach of the ones before.
func (sp *space) clamp(u []float32, i int, before kernel.Arg) {
	if reach := sp.reach(i % len(sp.actions)); reach > 0 {
		kernel.Map2(kernel.Min, u, kernel.Of(u), kernel.Arg{X: before.X, Scale: 1, Offset: before.Offset + reach})
		kernel.Map2(kernel.Max, u, kernel.Of(u), kernel.Arg{X: before.X, Scale: 1, Offset: before.Offset - reach})
	}
	low, high := sp.bounds(i)
	kernel.Clamp(u, kernel.Of(u), low, high)
}

// snap moves a discrete action, in every candidate, to values that it may take.
func (sp *space) snap(c *candidates, action int) {
	a := &sp.actions[action]
	first, pitch := sp.firstRun(action), pitch(a)
	for k := range c.runs {
		c.runs[k] = first
	}
	for t := range sp.horizon {
		u := c.line(t*len(sp.actions) + action)
		for k, code := range u {
			if t%sp.hold == 0 {
				c.runs[k] = c.runs[k].next(a, index(a, code), sp.hold)
			}
			u[k] = pitch*float32(c.runs[k].index) - 1
		}
	}
}
