package plan

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/model/nn"
)

// A quadratic is the score near one plan, to second order in its knots, as in
// Gauss-Newton: the rollouts count as linear, and the reward keeps its curvature.
//
// The rollouts' slopes come from one batch. Candidate i has knot i nudged, and
// the last is the plan itself. That costs no more than a few samples, needs no
// derivative of the model, and sees the fence, the offset and any feedback.
type quadratic struct {
	scorer *scorer
	knots  *knots
	batch  *candidates
	plan   sequence

	gradient  []float64 // [knot]
	curvature []float32 // [knot][lane]

	reward, terminal *expander
	nudges, inverse  []float32 // [lane]; 0 past the knots
	slopes, weighted []float32 // [slot][lane]
	hessian          []float32 // [slot][slot]
}

// nudge is the change in a continuous action's code. Less would be lost in float32.
const nudge = 0.02

func newQuadratic(s *scorer, k *knots) *quadratic {
	n, o := len(k.list), s.objective
	lanes, slots := nn.Pad(n+1), o.Len()
	q := &quadratic{
		scorer: s, knots: k, batch: s.space.newCandidates(n + 1), plan: s.space.newSequence(), reward: newExpander(s, o.rewardExpression()),
		gradient: make([]float64, n), curvature: kernel.Make(n * lanes), nudges: kernel.Make(lanes), inverse: kernel.Make(lanes),
		slopes: kernel.Make(slots * lanes), weighted: kernel.Make(slots * lanes),
	}
	slots = len(q.reward.slots)
	if o.terminal != nil {
		q.terminal = newExpander(s, o.terminal)
		slots = max(slots, len(q.terminal.slots))
	}
	q.hessian, q.batch.trace = make([]float32, max(slots*slots, 1)), s.newTrace(q.batch)
	return q
}

// nominal returns the candidate that is not nudged.
func (q *quadratic) nominal() int { return len(q.gradient) }

// expandAt expands the score about some knots, and reports whether it could.
func (q *quadratic) expandAt(x []float64) bool {
	s := q.scorer
	for i := range x {
		by := float32(nudge)
		if q.knots.discrete(i) {
			by = pitch(q.knots.action(i))
		}
		switch low, high := q.knots.bounds(i); {
		case low == high:
			q.nudges[i], q.inverse[i] = 0, 0
		case x[i] > (low+high)/2:
			q.nudges[i], q.inverse[i] = -by, -1/by
		default:
			q.nudges[i], q.inverse[i] = by, 1/by
		}
	}
	q.knots.expand(q.plan, x)
	q.roll()
	here := s.outcomes.terms(q.nominal())
	if !finite(here.j) || s.late() {
		return false
	}

	clear(q.gradient)
	clear(q.curvature)
	for particle := range s.particles {
		weight := 1.0 // caution leans on the members that expect the least
		if member := particle / (s.particles / s.model.Members); here.deviation > 0 {
			weight -= s.weights.caution * (s.outcomes.byMember[member] - here.j) / here.deviation
		}
		q.addParticle(particle, weight)
	}
	return finite(q.size())
}

// roll rolls the plan out with its nudges.
func (q *quadratic) roll() {
	q.batch.setAll(q.plan)
	q.knots.nudge(q.batch, q.nudges)
	q.scorer.roll(q.batch)
}

// flat reports whether the score has no slope, and no nudge changed J.
func (q *quadratic) flat() bool {
	all := q.scorer.terms[:q.batch.count]
	return !slices.ContainsFunc(q.gradient, func(g float64) bool { return g != 0 }) &&
		!slices.ContainsFunc(all, func(t terms) bool { return t.j != all[0].j })
}

// size is roughly the range of the score over the allowed plans.
func (q *quadratic) size() (size float64) {
	for i, g := range q.gradient {
		size += math.Abs(g) + math.Abs(float64(q.curvature[i*len(q.inverse)+i]))/8
	}
	return size
}

func (q *quadratic) addParticle(particle int, weight float64) {
	s, o := q.scorer, q.scorer.objective
	for step := range s.space.horizon {
		q.load(particle, step)
		q.addFunction(q.reward, particle, step, weight)
		if o.Done(s.vars) {
			return
		}
	}
	if q.terminal != nil {
		moveOn(o, s.vars)
		q.addFunction(q.terminal, particle, s.space.horizon, weight)
	}
	q.addValue(particle)
}

// load sets the scorer's variables to those of one step of the nominal plan.
func (q *quadratic) load(particle, step int) {
	s := q.scorer
	s.objective.fillAtRest(s.vars, s.in, step, s.now(), s.in.Previous)
	for slot := range s.vars {
		if line := q.line(slot, particle, step); line != nil {
			s.vars[slot] += float64(line[q.nominal()])
		}
	}
	for i := range s.space.actions { // undo float32, so that a formula may compare values
		if values := s.space.actions[i].Values; len(values) > 0 {
			for _, slot := range [...]int{s.objective.Action() + i, s.objective.PrevAction() + i} {
				s.vars[slot] = values[nearest(values, s.vars[slot])]
			}
		}
	}
}

// line returns a slot's trace, or nil if no knot affects it.
func (q *quadratic) line(slot, particle, step int) []float32 {
	switch kind, i := q.scorer.objective.variable(slot); {
	case kind == stateAfter:
		return q.batch.trace.states.line(step, i, particle)
	case kind == actionNow:
		return q.batch.trace.actions.line(step, i, particle)
	case kind == stateBefore && step > 0:
		return q.batch.trace.states.line(step-1, i, particle)
	case kind == actionBefore && step > 0:
		return q.batch.trace.actions.line(step-1, i, particle)
	}
	return nil
}

// slope writes a traced value's derivative in each knot to line i of slopes.
func (q *quadratic) slope(i int, traced []float32) []float32 {
	slope := q.slopes[i*len(q.inverse):][:len(q.inverse)]
	if traced == nil {
		clear(slope)
	} else {
		kernel.Map2(kernel.Mul, slope, kernel.Arg{X: traced, Scale: 1, Offset: -traced[q.nominal()]}, kernel.Of(q.inverse))
	}
	return slope
}

// addFunction adds one particle's share of a function of the loaded step.
func (q *quadratic) addFunction(e *expander, particle, step int, weight float64) {
	share := 1 / float64(q.scorer.particles)
	e.expand(q.scorer.vars)
	e.bridge(q.scorer.vars)
	for i, slot := range e.slots {
		q.addGradient(weight*share*e.grad[i], q.slope(i, q.line(slot, particle, step)))
	}
	if slices.ContainsFunc(e.hess, func(v float64) bool { return v != 0 }) {
		for i, v := range e.hess {
			q.hessian[i] = float32(share * v)
		}
		q.addCurvature(len(e.slots))
	}
}

// addValue adds one particle's share of the value beyond the horizon.
func (q *quadratic) addValue(particle int) {
	v, end, share := q.scorer.value, &q.batch.trace.end, 1/float64(q.scorer.particles)
	for i := range v.count() {
		line := end.line(0, i, particle)
		if slope := q.slope(0, line); v.linear {
			q.addGradient(share, slope)
		} else {
			q.addGradient(-share*float64(line[q.nominal()]), slope)
			q.hessian[0] = float32(-share)
			q.addCurvature(1)
		}
	}
}

func (q *quadratic) addGradient(by float64, slope []float32) {
	for k := range q.gradient {
		q.gradient[k] += by * float64(slope[k])
	}
}

// addCurvature adds slopesᵀ · hessian · slopes, over so many slots.
func (q *quadratic) addCurvature(slots int) {
	lanes := len(q.inverse)
	kernel.MatMul(q.weighted, lanes, q.hessian, slots, 1, q.slopes, lanes, slots, slots, lanes)
	kernel.MatMulAdd(q.curvature, lanes, q.slopes, 1, lanes, q.weighted, lanes, len(q.gradient), slots, lanes)
}
