package plan

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/wary/wary/internal/base/kernel"
)

// A refiner follows the score's gradient to the nearest optimum, by sequential
// quadratic programming on a plan's knots: expand, solve, and search along the step.
type refiner struct {
	scorer    *scorer
	knots     *knots
	quadratic *quadratic
	qp        *qp
	rounder   *rounder // nil unless some action is discrete
	trials    *candidates

	x, step, calm []float64 // [knot]: where it is, its step, and one with a smaller first move
	trial         []float64
	lengths       []float64 // [knot]: the steps that each stands for
	sequence      sequence

	unit        float64 // the score that is 1 to the programme
	damping     float64
	cost        float64 // the programme's, at the step
	tolerance   float64 // a gain that noise would swamp
	limitRows   []limitRow
	imminent    float64 // the excess within the lead, as the programme expects it
	unavoidable float64 // the excess that no knot affects

	result   solution
	exact    bool    // it is the optimum of a programme that predicted its score
	overruns bool    // it is about to pass a limit, though the programme saw no need
	warm     float64 // the score of the plan that it started from
}

// A limitRow names the side of the programme that keeps one margin at one step.
// The next side keeps the limit itself.
type limitRow struct{ side, step, limit int }

// The trials are the shares of the step below, then the calm step, then the plan
// that the refiner started from.
var shares = [...]float64{0, 1, 0.8, 0.6, 0.45, 0.3, 0.2, 0.12, 0.07, 0.04, 0.02, 0.01, 1.3, 1.8}

const calmTrial, warmTrial = len(shares), len(shares) + 1

const leastDamping, firstDamping, exactDamping = 1e-6, 1e-4, 1e-2

// newRefiner readies the scorer for it too. It returns nil if the score has no
// gradient, or the problem is too large.
func newRefiner(s *scorer) *refiner {
	k := chooseKnots(s)
	if k == nil {
		return nil
	}
	s.smooth(max(len(k.list)+1, kernel.Lanes))
	n, limits := len(k.list), s.objective.limits()
	zeros := func() []float64 { return make([]float64, n) }
	r := &refiner{
		scorer: s, knots: k, quadratic: newQuadratic(s, k), qp: newQP(n, n+s.space.horizon*limits), trials: s.space.newCandidates(kernel.Lanes),
		x: zeros(), step: zeros(), calm: zeros(), trial: zeros(), lengths: zeros(), sequence: s.space.newSequence(), damping: leastDamping,
		limitRows: make([]limitRow, 0, s.space.horizon*limits), result: solution{sequence: s.space.newSequence()},
	}
	r.trials.trace = s.newTrace(r.trials)
	for i := range k.list {
		if k.discrete(i) && r.rounder == nil {
			r.rounder = newRounder(k, r.qp)
		}
	}
	return r
}

func (r *refiner) reset() {
	r.damping = leastDamping
	r.knots.reset()
}

// improve refines a plan, and reports whether to prefer the result to it. An exact
// result is always preferred: it can lose only by its coarseness far ahead, which
// will be gone by the time that those steps come.
func (r *refiner) improve(warm sequence) bool {
	s := r.scorer
	r.result.score, r.warm, r.exact = math.Inf(-1), math.Inf(-1), false
	r.knots.fit(r.x, warm)
	for i := 1; !s.late() && r.quadratic.expandAt(r.x) && r.formulate() && r.solve(); i++ {
		converged := r.search(warm)
		if i >= 2*s.settings.Iterations || !r.overruns && (converged || i >= s.settings.Iterations) {
			break
		}
	}
	return r.result.score > math.Inf(-1) && (r.exact || r.result.score >= r.warm-r.slack())
}

// slack is the loss of score that is not worth acting on.
func (r *refiner) slack() float64 { return 1.5*r.tolerance + 1e-6*math.Abs(r.result.score) }

// formulate writes the programme whose solution is the step. It fails where the score is flat.
func (r *refiner) formulate() bool {
	q, p, n := r.quadratic, r.qp, len(r.x)
	if r.unit = q.size() / float64(n); r.unit == 0 {
		return false
	}
	r.scorer.tie.broken = true
	p.clear()
	floats.ScaleTo(p.g, -1/r.unit, q.gradient)
	for i := range n {
		for j := range n {
			p.h[i*n+j] = -float64(q.curvature[max(i, j)*len(q.inverse)+min(i, j)]) / r.unit
		}
		r.addBounds(i)
		r.lengths[i] = float64(r.knots.list[i].to - r.knots.list[i].from)
	}
	floats.Scale(float64(n)/floats.Sum(r.lengths), r.lengths)
	if r.scorer.margins != nil {
		r.addLimits()
	}
	return makeDefinite(p.h, p.system, r.lengths, r.damping)
}

// addBounds keeps knot i within its range, max_change and min_steps.
func (r *refiner) addBounds(i int) {
	k, p, knot := r.knots, r.qp, r.knots.list[i]
	low, high := k.bounds(i)
	if a := k.action(i); k.discrete(i) {
		if run := k.space.firstRun(knot.action); a.MinSteps != nil && run.steps+knot.step < a.MinSteps[run.index] {
			low, high = r.x[i], r.x[i]
		}
	} else if reach, before := k.reach(i, r.x); knot.before < 0 {
		low, high = min(max(before-reach, low), high), max(min(before+reach, high), low)
	} else if reach < 2 {
		row := p.addRow(knot.before, i+1)
		row[0], row[len(row)-1] = -1, 1
		reach = max(reach, math.Abs(r.x[i]-before)) // where a range moves faster, it wins
		p.addSide(1, reach-(r.x[i]-before), hard)
		p.addSide(-1, reach+(r.x[i]-before), hard)
	}
	p.bound(i, low-r.x[i], high-r.x[i])
}

// addLimits adds each limit at each step at which a plan could meet its margin.
// The first call of a decision prices them.
func (r *refiner) addLimits() {
	s, q, p, m := r.scorer, r.quadratic, r.qp, r.scorer.margins
	r.limitRows, r.unavoidable, r.imminent = r.limitRows[:0], 0, 0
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
					r.imminent += max(past, 0)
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
			r.limitRows = append(r.limitRows, limitRow{len(p.sides), step, limit})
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

// solve sets the step, and the calm step.
func (r *refiner) solve() bool {
	p := r.qp
	if !p.solve() {
		return false
	}
	r.tolerance = r.noiseCost()
	r.relent()
	if r.rounder != nil && !r.rounder.round(r.x) {
		return false
	}
	copy(r.step, p.x)
	r.cost = p.cost(r.step)
	for _, l := range r.limitRows {
		if side := &p.sides[l.side+1]; l.step < r.scorer.margins.lead {
			r.imminent += max(p.rows[side.row].at(r.step)-side.bound, 0)
		}
	}
	r.calmDown()
	return true
}

// relent prices slight overruns far ahead by the multipliers, as in Powell's merit
// function. At the full price, the model's curvature would forbid all but tiny steps.
func (r *refiner) relent() {
	m := r.scorer.margins
	if m == nil {
		return
	}
	least := 0.5 / float32(r.scorer.space.horizon)
	for i := range m.shares {
		m.shares[i] = least
	}
	for _, l := range r.limitRows {
		margin, limit := &r.qp.sides[l.side], &r.qp.sides[l.side+1]
		m.shares[l.step*m.excesses.values+l.limit] += float32(1.5 * (margin.multiplier + limit.multiplier) / margin.price)
	}
	m.lenient = true
}

// noiseCost returns a share of what one step's noise costs: by the reward's
// curvature, and by the price of the limit on which the plan rests.
func (r *refiner) noiseCost() float64 {
	s := r.scorer
	cost := 1e-9 * r.unit
	if s.model.fitted == nil || s.feedback != nil {
		return cost
	}
	var curved, pressed float64
	for step := range min(2, s.space.horizon) {
		curved = max(curved, -s.fan.reward(step).bias)
	}
	for _, l := range r.limitRows {
		if l.step < s.margins.lead {
			pressed = max(pressed, r.qp.sides[l.side].multiplier*r.unit*math.Sqrt(s.fan.limit(0, l.limit).aleatoric))
		}
	}
	share := unpricedMoves
	if s.objective.pricesMoves() {
		share = pricedMoves
	}
	return cost + share*curved + onALimit*pressed
}

// The shares of the noise's cost that stillness is worth. A reward that charges
// for moves has said most of what it is worth already.
const pricedMoves, unpricedMoves, onALimit = 0.03, 1.0, 1.0

// calmDown finds the step with the smallest first move that costs no more than
// the tolerance. A move that only noise called for becomes none at all, and a
// large one hardly changes.
func (r *refiner) calmDown() {
	p, held, least := r.qp, false, 0.0
	copy(r.calm, r.step)
	for i, knot := range r.knots.list {
		if knot.before < 0 && !r.knots.discrete(i) {
			_, before := r.knots.reach(i, r.x)
			low, high := p.bounds(i)
			still := min(max(before-r.x[i], low), high)
			p.bound(i, still, still)
			held, least = true, least+r.damping*r.lengths[i]*(still-r.step[i])*(still-r.step[i])/2*r.unit
		}
	}
	if !held || least > 1000*r.tolerance || !p.solve() { // the damping alone rules out much change
		return
	}
	// Going back a share b of the way to holding still loses linear·b + curved·b².
	floats.SubTo(r.trial, p.x, r.step)
	curved := p.curvature(r.trial) * r.unit
	linear := max((p.cost(p.x)-r.cost)*r.unit-curved, 0)
	back := 2 * r.tolerance / (linear + math.Sqrt(linear*linear+4*curved*r.tolerance))
	floats.AddScaled(r.calm, min(back, 1), r.trial)
}

// along sets the trial knots to a share of a step. A discrete action takes the
// whole step, for that share of the horizon.
func (r *refiner) along(step []float64, share float64) []float64 {
	for i, knot := range r.knots.list {
		switch r.trial[i] = r.x[i]; {
		case !r.knots.discrete(i):
			r.trial[i] += share * step[i]
		case float64(knot.step) < share*float64(r.scorer.space.horizon):
			r.trial[i] += step[i]
		}
	}
	return r.trial
}

// search scores points along the step, moves to the best, and reports whether
// there is nothing more to gain.
func (r *refiner) search(warm sequence) (converged bool) {
	s, c := r.scorer, r.trials
	for i, share := range shares {
		r.knots.expand(r.sequence, r.along(r.step, share))
		c.set(i, r.sequence)
	}
	r.knots.expand(r.sequence, r.along(r.calm, 1))
	c.set(calmTrial, r.sequence)
	c.set(warmTrial, warm)
	s.best.score = math.Inf(-1) // the prices have changed
	s.score(c)

	best := floats.MaxIdx(c.score[:calmTrial])
	if r.overruns = false; c.score[best] == math.Inf(-1) {
		return true
	}
	r.warm, r.result.score = c.score[warmTrial], c.score[best]
	here := s.terms[0]
	here.excess, here.intrusion = r.unavoidable, 0 // the programme has the rest in its cost
	whole, predicted := c.score[1]-c.score[0], here.score(s.weights)-r.cost*r.unit-c.score[0]
	converged = predicted <= r.slack() || math.Abs(whole-predicted) <= 0.2*predicted+r.slack()
	r.exact = converged && r.damping <= exactDamping
	switch {
	case converged || shares[best] >= 0.8:
		r.damping = max(r.damping/4, leastDamping)
	case shares[best] < 0.4:
		r.damping = min(max(r.damping*10, firstDamping), 30)
	}
	c.get(r.sequence, best)
	r.knots.fit(r.x, r.sequence)
	if c.score[calmTrial] >= c.score[best]-r.slack() {
		best = calmTrial
	}
	c.get(r.result.sequence, best)
	r.result.score, r.result.j = c.score[best], s.terms[best].j
	r.overruns = s.margins != nil && s.margins.imminent(best) > 1.1*r.imminent+leastMargin
	return converged
}
