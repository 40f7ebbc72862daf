package plan

import (
	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/input/formula"
)

// A record keeps some values from each rollout of a batch,
// [step][value][particle][candidate].
type record struct {
	values, particles, stride int
	x                         []float32
}

func newRecord(steps, values, particles, stride int) record {
	return record{values, particles, stride, kernel.Make(steps * values * particles * stride)}
}

// line returns one value of one particle, for every candidate.
func (r *record) line(step, value, particle int) []float32 {
	return r.x[((step*r.values+value)*r.particles+particle)*r.stride:][:r.stride]
}

// A trace keeps the paths of a batch, for a search that needs more than scores.
// Its rollouts are in float32, whatever the setting.
type trace struct {
	states  record // after each step, less the state now
	actions record // as applied, in the user's units, less the action before the plan
	end     record // the y of the value beyond the horizon
}

func (s *scorer) newTrace(c *candidates) *trace {
	return &trace{
		states:  newRecord(s.space.horizon, len(s.objective.States), s.particles, c.stride),
		actions: newRecord(s.space.horizon, len(s.objective.Actions), s.particles, c.stride),
		end:     newRecord(1, min(s.size, largestState), s.particles, c.stride),
	}
}

// keep writes a tile's rows of one value, less an origin, to a record.
func (t *tile) keep(r *record, step, value int, v formula.Vec, origin float64) {
	v.Offset -= origin
	arg := v.Arg()
	for i := range t.members {
		if v.X != nil {
			arg.X = v.X[i*t.width:]
		}
		kernel.Map(kernel.Copy, r.line(step, value, t.particle+i)[t.from:][:t.width], arg)
	}
}

// keepPath writes a step's actions, and the states that follow, to the batch's trace.
func (t *tile) keepPath(step int) {
	o, tr := t.objective, t.batch.trace
	for s, now := range t.scorer.now()[:len(o.States)] {
		t.keep(&tr.states, step, s, t.vars[o.NextState()+s], now)
	}
	for i, previous := range t.scorer.in.Previous {
		t.keep(&tr.actions, step, i, t.vars[o.Action()+i], previous)
	}
}
