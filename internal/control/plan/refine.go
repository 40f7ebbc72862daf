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

	unit      float64 // the score that is 1 to the programme
	level     float64 // the J of the plan that it expands
	cost      float64 // its objective, at the step
	damping   float64 // Levenberg and Marquardt's
	tolerance float64 // a gain that noise would swamp
	foresaw   bool    // the last programme predicted its step's gain

	limitRows   []limitRow
	unavoidable float64 // the excess that no knot affects
	fated       float64 // the same, within the lead
	imminent    float64 // the excess within the lead that the programme expects of the step

	result   solution
	exact    bool    // it is the optimum of a programme that foresaw its score
	overruns bool    // it is about to pass a limit, though the programme saw no need
	warm     float64 // the score of the plan that it started from
}

// The trials are the plan that the refiner started from, the calm step, and then
// these shares of the step.
var shares = [...]float64{0, 1, 0.8, 0.6, 0.45, 0.3, 0.2, 0.12, 0.07, 0.04, 0.02, 0.01, 1.3, 1.8}

const warmTrial, calmTrial, stillTrial, wholeTrial = 0, 1, 2, 3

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
		limitRows: make([]limitRow, 0, s.space.horizon*limits), result: s.space.newSolution(),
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
	r.damping, r.foresaw, r.limitRows = leastDamping, false, r.limitRows[:0]
	r.knots.reset()
}

// improve refines a plan, and reports whether to prefer the result to it. An exact
// result is always preferred: it can lose only by its coarseness far ahead, which
// will be gone by the time that those steps come.
func (r *refiner) improve(warm sequence) bool {
	s := r.scorer
	r.result.score, r.warm, r.exact = math.Inf(-1), math.Inf(-1), false
	r.knots.fit(r.x, warm)
	iterations := s.settings.Iterations
	if s.objective.economic() { // with no curvature of the reward's to go by, it takes more
		iterations *= 2
	}
	for i := 1; !s.late() && r.quadratic.expandAt(r.x) && r.formulate() && r.solve(); i++ {
		converged := r.search(warm)
		if i >= 2*iterations || !r.overruns && (converged || i >= iterations) {
			break
		}
	}
	return r.result.score > math.Inf(-1) && (r.exact || r.result.score >= r.warm-r.slack())
}

// beats reports whether the result is clearly better than another plan, at the present prices.
func (r *refiner) beats(other sequence) bool {
	r.try(other, 1)
	return r.result.score > r.trials.score[warmTrial]+2*r.slack()
}

// slack is the loss of score that is not worth acting on.
func (r *refiner) slack() float64 { return 1.5*r.tolerance + 1e-6*math.Abs(r.level) }

// solve sets the step, and the calm step.
func (r *refiner) solve() bool {
	p := r.qp
	if !p.solve() {
		return false
	}
	for i, l := range r.limitRows {
		r.limitRows[i].multiplier = p.sides[l.side].multiplier + p.sides[l.side+1].multiplier
	}
	r.tolerance = r.noiseCost()
	r.relent()
	if r.rounder != nil && !r.rounder.round(r.x) {
		return false
	}
	copy(r.step, p.x)
	r.cost = p.cost(r.step)
	r.imminent = r.fated
	for _, l := range r.limitRows {
		if side := &p.sides[l.side+1]; l.step < r.scorer.margins.lead {
			r.imminent += max(p.rows[side.row].at(r.step)-side.bound, 0)
		}
	}
	r.calmDown()
	return true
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

// try scores the trials, with the first so many shares. The last of those stands
// in for the rest, and they cost next to nothing.
func (r *refiner) try(warm sequence, count int) {
	s, c := r.scorer, r.trials
	for i, share := range shares {
		if i < count {
			r.knots.expand(r.sequence, r.along(r.step, share))
		}
		c.set(stillTrial+i, r.sequence)
	}
	r.knots.expand(r.sequence, r.along(r.calm, 1))
	c.set(calmTrial, r.sequence)
	c.set(warmTrial, warm)
	s.best.score = math.Inf(-1) // the prices have changed
	s.score(c)
}

// spoiled reports whether the whole step lost much of its gain by overrunning limits.
func (r *refiner) spoiled() bool {
	s, scores := r.scorer, r.trials.score
	clean := s.terms[wholeTrial]
	clean.excess, clean.intrusion = s.terms[stillTrial].excess, s.terms[stillTrial].intrusion
	loss := clean.score(s.weights) - scores[wholeTrial]
	return finite(loss) && loss > 0.2*math.Abs(clean.score(s.weights)-scores[stillTrial])+r.slack()
}

// gains returns what the whole step gained, what the programme predicted, and whether those agree.
func (r *refiner) gains() (whole, predicted float64, foreseen bool) {
	s, scores := r.scorer, r.trials.score
	here := s.terms[stillTrial]
	here.excess, here.intrusion = r.unavoidable, 0 // the programme has the rest in its cost
	whole, predicted = scores[wholeTrial]-scores[stillTrial], here.score(s.weights)-r.cost*r.unit-scores[stillTrial]
	return whole, predicted, predicted <= r.slack() || math.Abs(whole-predicted) <= 0.2*predicted+r.slack()
}

// suffices tries the whole step alone, if the last search needed no more, and
// reports whether it gained what was predicted.
func (r *refiner) suffices(warm sequence) bool {
	if !r.foresaw || r.rounder != nil {
		return false
	}
	r.try(warm, 2)
	whole, predicted, _ := r.gains()
	return math.Abs(whole-predicted) <= 0.2*predicted+r.slack()
}

// search scores points along the step, moves to the best, and reports whether
// there is nothing more to gain.
func (r *refiner) search(warm sequence) (converged bool) {
	s, c := r.scorer, r.trials
	if !r.suffices(warm) {
		r.try(warm, len(shares))
	}
	if s.margins != nil && r.rounder == nil && r.spoiled() && !s.late() && r.bend() {
		r.try(warm, len(shares))
	}
	best := stillTrial + floats.MaxIdx(c.score[stillTrial:])
	if r.overruns = false; c.score[best] == math.Inf(-1) {
		return true
	}
	r.warm, r.result.score = c.score[warmTrial], c.score[best]
	whole, predicted, foreseen := r.gains()
	r.foresaw = foreseen
	r.exact = (foreseen || whole >= predicted) && r.damping <= exactDamping
	converged = foreseen && (r.exact || predicted <= r.slack()+1e-4*r.quadratic.size())
	switch {
	case foreseen || shares[best-stillTrial] >= 0.8:
		r.damping = max(r.damping/4, leastDamping)
	case shares[best-stillTrial] < 0.4:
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
