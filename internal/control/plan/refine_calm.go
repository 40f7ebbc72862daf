package plan

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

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
	return cost + share*curved*s.model.fitted.Unfiltered() + onALimit*pressed
}

// The shares of the noise's cost that stillness is worth. A reward that charges
// for moves has said most of what it is worth already.
const pricedMoves, unpricedMoves, onALimit = 0.03, 1.0, 1.0

// leastCalming is the least share of a move that is worth giving up. Less would
// only leave an action a hair short of its bound.
const leastCalming = 0.01

// calmDown finds the step with the smallest first move that costs no more than
// the tolerance. A move that only noise called for becomes none at all, and a
// large one does not change.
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
	if back > leastCalming {
		floats.AddScaled(r.calm, min(back, 1), r.trial)
	}
}
