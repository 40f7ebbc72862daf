package bus

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/app/bus/driver"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/problem"
)

// Admit refuses settings with an action that its tag cannot hold. It passes over
// the tags whose type is not known yet, and may be called during [Bus.Run].
func (b *Bus) Admit(p *problem.Problem) error {
	types := *b.types.Load()
	for i, tag := range b.commands {
		a, t, s := &p.Actions[i], types[tag], b.signals[tag]
		if t.Name == "" {
			continue
		}
		for _, v := range slices.Concat(a.Values, reach(p, i)) {
			raw := s.raw(v)
			below, above := t.Around(raw)
			switch {
			case t == driver.Float64:
			case math.IsInf(v, 0):
				if t.Whole {
					return bad.Input("action.%s.range: a %s cannot hold an open end; give the setpoint that it names a range", a.Name, t.Name)
				}
			case raw < t.Min-1e-6 || raw > t.Max+1e-6:
				return bad.Input("action.%s: %g would be written as %.10g, and a %s holds %g to %g; change the scale, the type or the action's bounds",
					a.Name, v, raw, t.Name, t.Min, t.Max)
			case t.Whole && below != above && a.Values != nil:
				return bad.Input("action.%s: %g would be written as %.10g, and a %s holds whole numbers; change the scale", a.Name, v, raw, t.Name)
			}
		}
		if ends := reach(p, i); t.Whole && a.Values == nil {
			if room := min(ends[1]-ends[0], orInfinity(a.MaxChange)); room > 0 && room < math.Abs(s.scale)*(1-1e-9) {
				return bad.Input("action.%s: one count of its %s is %g, more than its range or max_change allows; use a finer scale", a.Name, t.Name, math.Abs(s.scale))
			}
		}
	}
	if b.heartbeat == none {
		return nil
	}
	if t := types[b.heartbeat]; t.Name != "" && t != driver.Bool && t.LargestCount() < math.Ldexp(beatCycle, len(b.commands))-1 {
		return bad.Input("bus.heartbeat: it needs 8 bits, and one more for each of the %d actions, which a %s lacks; use a wider type", len(b.commands), t.Name)
	}
	return nil
}

// reach returns the least and the most that an action can ever be.
func reach(p *problem.Problem, action int) []float64 {
	all := func(v float64) []float64 { return slices.Repeat([]float64{v}, len(p.Setpoints)) }
	low, _ := p.ActionRange(action, all(math.Inf(-1)))
	_, high := p.ActionRange(action, all(math.Inf(1)))
	return []float64{low, high}
}

func orInfinity(limit float64) float64 {
	if limit == 0 {
		return math.Inf(1)
	}
	return limit
}

// round returns the raw number for an action's value. It is the nearest that the
// tag can hold, unless that would pass a bound or max_change. Before, which may be
// NaN, is the value in force.
func round(a *problem.Action, s signal, t driver.Type, value, before float64) float64 {
	raw := s.raw(value)
	near, far := t.Around(raw)
	if far-raw < raw-near {
		near, far = far, near
	}
	// excess is how far a raw number is out of bounds, and how much too far it moves.
	excess := func(raw float64) []float64 {
		v, slack := s.value(raw), 1e-12*(math.Abs(value)+math.Abs(s.offset))
		var outside, beyond float64
		if a.Range != nil {
			outside = max(a.Range[0]-v, v-a.Range[1])
		}
		if move := math.Abs(v - before); a.MovingRange != nil && !math.IsNaN(move) { // whose ends may be anywhere beyond
			beyond = move - math.Abs(value-before)
		} else if !math.IsNaN(move) {
			beyond = move - orInfinity(a.MaxChange)
		}
		return []float64{max(outside-slack, 0), max(beyond-slack, 0)}
	}
	if slices.Compare(excess(far), excess(near)) < 0 {
		return far
	}
	return near
}

// The heartbeat's low byte counts from 1 to 255, and the bit for beatCycle << i is
// set while wary drives action i. One number says both, so the PLC can never pair
// a live count with a claim left over from before a crash.
const beatCycle = 256

func beatValue(t driver.Type, beats int, driving []bool) float64 {
	if t == driver.Bool {
		return float64(beats % 2)
	}
	v := float64(1 + beats%(beatCycle-1))
	for i, drives := range driving {
		v += math.Ldexp(beatCycle, i) * driver.Number(drives)
	}
	return v
}
