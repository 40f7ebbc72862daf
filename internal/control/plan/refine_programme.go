package plan

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A limitRow names the side of the programme that keeps one margin at one step.
// The next side keeps the limit itself.
type limitRow struct {
	side, step, limit int
	multiplier        float64 // of both
}

// formulate writes the programme whose solution is the step. It fails where the score is flat.
func (r *refiner) formulate() bool {
	q, p, n := r.quadratic, r.qp, len(r.x)
	if r.unit = q.size() / float64(n); r.unit == 0 || q.flat() {
		return false
	}
	r.scorer.tie.broken, r.level = true, r.scorer.terms[q.nominal()].j
	p.clear()
	floats.ScaleTo(p.g, -1/r.unit, q.gradient)
	for i := range n {
		for j := range n {
			p.h[i*n+j] = -float64(q.curvature[max(i, j)*len(q.inverse)+min(i, j)]) / r.unit
		}
		r.bound(i)
		r.addReach(i)
		r.lengths[i] = float64(r.knots.list[i].to - r.knots.list[i].from)
	}
	floats.Scale(float64(n)/floats.Sum(r.lengths), r.lengths)
	if r.scorer.margins != nil {
		r.addLimits()
	}
	return makeDefinite(p.h, p.system, r.lengths, r.damping)
}

// bound keeps knot i within its range, and within what max_change and min_steps
// allow after the last action.
func (r *refiner) bound(i int) {
	k, knot := r.knots, r.knots.list[i]
	low, high := k.bounds(i)
	if a := k.action(i); k.discrete(i) {
		if run := k.space.firstRun(knot.action); a.MinSteps != nil && run.steps+knot.step < a.MinSteps[run.index] {
			low, high = r.x[i], r.x[i]
		}
	} else if reach, before := k.reach(i, r.x); knot.before < 0 {
		low, high = min(max(before-reach, low), high), max(min(before+reach, high), low)
	}
	r.qp.bound(i, low-r.x[i], high-r.x[i])
}

// addReach keeps a continuous knot within max_change of the knot before.
func (r *refiner) addReach(i int) {
	k, p, knot := r.knots, r.qp, r.knots.list[i]
	if k.discrete(i) || knot.before < 0 {
		return
	}
	if reach, before := k.reach(i, r.x); reach < 2 {
		row := p.addRow(knot.before, i+1)
		row[0], row[len(row)-1] = -1, 1
		reach = max(reach, math.Abs(r.x[i]-before)) // where a range moves faster, it wins
		p.addSide(1, reach-(r.x[i]-before), hard)
		p.addSide(-1, reach+(r.x[i]-before), hard)
	}
}

// addLimits adds each limit at each step at which a plan could meet its margin.
// The first call of a decision prices them.
func (r *refiner) addLimits() {
	s, q, p, m := r.scorer, r.quadratic, r.qp, r.scorer.margins
	r.limitRows, r.unavoidable, r.fated = r.limitRows[:0], 0, 0
	first, steepest := len(p.sides), 0.0
	for step, n := range r.knots.upTo {
		for limit := range s.objective.limits() {
			line := m.within.line(step, limit, 0)
			within, past := float64(line[q.nominal()]), float64(m.past.line(step, limit, 0)[q.nominal()])
			var size, most float64
			slope := q.slope(0, line)[:n]
			for i, v := range slope {
				low, high := p.bounds(i)
				size, most = size+math.Abs(float64(v)), most+max(low*float64(v), high*float64(v))
			}
			if !finite(size) || size == 0 {
				r.unavoidable += m.urgency(step)*max(past, 0) + max(within, 0)/steepness
				if step < m.lead {
					r.fated += max(past, 0)
				}
				continue
			}
			if steepest = max(steepest, size); within+most <= 0 {
				continue
			}
			row := p.addRow(0, n)
			for i, v := range slope {
				row[i] = float64(v)
			}
			r.limitRows = append(r.limitRows, limitRow{len(p.sides), step, limit, 0})
			p.addSide(1, -within, 1)
			p.addSide(1, -past, m.urgency(step)*steepness)
		}
	}
	// A limit's multiplier is about the most that the score can change, over the
	// most that the limit can. A margin costs a few times that.
	if s.weights.excess == 0 && steepest > 0 {
		s.weights.excess = steepness * 3 * q.size() / steepest
	}
	for i := range p.sides[first:] {
		side := &p.sides[first+i]
		side.price = min(side.price*s.weights.excess/steepness/r.unit, hard/10)
	}
}

// constrained reports whether a constraint, as against a state's limit, held the last step back.
func (r *refiner) constrained() bool {
	return slices.ContainsFunc(r.limitRows, func(l limitRow) bool { return l.limit >= len(r.scorer.objective.Limits) && l.multiplier > 0 })
}

// relent prices slight overruns far ahead by the multipliers, as in Powell's merit
// function. At the full price, the model's curvature would forbid all but tiny steps.
func (r *refiner) relent() {
	m := r.scorer.margins
	if m == nil || r.rounder != nil { // mending a discrete action costs more than its multipliers say
		return
	}
	least := 0.5 / float32(r.scorer.space.horizon)
	for i := range m.shares {
		m.shares[i] = least
	}
	for _, l := range r.limitRows {
		m.shares[l.step*m.excesses.values+l.limit] += float32(1.5 * l.multiplier / r.qp.sides[l.side].price)
	}
	m.lenient = true
}

// bend adds the limits' own curvature to the programme, which Gauss-Newton leaves
// out, and solves it again. A battery's losses are such a curvature. It takes
// each knot's step alone, and weighs what the slopes missed by the multipliers.
func (r *refiner) bend() bool {
	s, p, q := r.scorer, r.qp, r.quadratic
	for i, step := range r.step {
		q.nudges[i] = float32(step)
	}
	q.roll()
	missed := r.trial
	clear(missed)
	for _, l := range r.limitRows {
		line := s.margins.within.line(l.step, l.limit, 0)
		for i, slope := range p.rows[p.sides[l.side].row].a {
			missed[i] += l.multiplier * (float64(line[i]-line[q.nominal()]) - slope*r.step[i])
		}
	}
	for i, step := range r.step {
		if r.bound(i); math.Abs(step) > nudge && finite(missed[i]) {
			p.h[i*p.n+i] += 2 * math.Abs(missed[i]) / (step * step)
		}
	}
	return !s.late() && r.solve()
}
