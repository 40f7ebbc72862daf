package plan

import (
	"math"
	"slices"
)

// auto samples to find the basin, and follows the gradient to its bottom. On an
// unstable plant it does both under a regulator's feedback. Each part that keeps
// failing to help is tried less often, so a problem pays only for those that it needs.
type auto struct {
	scorer    *scorer
	sampler   *icem
	refiner   *refiner   // nil if the score has no gradient
	regulator *regulator // nil if none could act
	pricer    *pricer    // nil if there is no store

	refining, sampling, regulating, rerouting patience

	engaged   bool     // the last plan had feedback in it
	spreadOfJ float64  // among the last first samples
	regulated sequence // where the search under feedback starts
	blank     sequence // where a search that forgets the last plan starts

	plain, refined, sampled solution // kept while a rival is tried
}

// A patience spaces out the tries of something that keeps failing.
type patience struct {
	grace, longest int // the failures that it overlooks, and the most decisions between tries
	failures, wait int
}

func (p *patience) due() bool {
	p.wait--
	return p.wait < 0
}

func (p *patience) note(helped bool) {
	if p.failures++; helped {
		p.failures = 0
	}
	p.wait = min(max(p.failures-p.grace, 0), p.longest)
}

// Limits on size. Past them, auto does without the part concerned.
const (
	mostKnots    = 256
	mostRecorded = 1 << 25 // values in a batch's record
	largestState = 160     // of the state-space form
)

func newAuto(s *scorer) *auto {
	o, sp := s.objective, s.space
	a := &auto{
		scorer: s, sampler: newICEM(s), refiner: newRefiner(s), regulated: sp.newSequence(), blank: sp.newSequence(),
		plain: sp.newSolution(), refined: sp.newSolution(), sampled: sp.newSolution(),
	}
	if s.size <= largestState {
		if s.settings.Value == "lqr" || sp.continuous() && (o.hasSlope() || s.canEnd) {
			a.regulator = newRegulator(s)
		}
		if s.settings.Value == "auto" && o.terminal == nil {
			a.pricer = newPricer(s)
		}
	}
	a.reset()
	return a
}

func (a *auto) reset() {
	a.refining, a.sampling, a.regulating = patience{grace: 2, longest: 15}, patience{grace: 8, longest: 7}, patience{grace: 2, longest: 7}
	a.rerouting = patience{longest: 7}
	a.engaged, a.spreadOfJ = false, 0
	a.sampler.reset()
	if a.refiner != nil {
		a.refiner.reset()
	}
	if a.regulator != nil {
		a.regulator.reset()
	}
}

func (a *auto) improve(warm sequence) {
	s, r := a.scorer, a.regulator
	if a.refiner != nil && s.objective.economic() {
		defer a.refiner.knots.shift()
	}
	if a.engaged && r.design() && r.unstable {
		copy(a.regulated, warm)
		if r.shift(a.regulated); a.regulate() {
			return
		}
		s.restart()
	}
	a.engaged, s.feedback, s.value = false, nil, nil
	switch {
	case s.late():
	case r != nil && s.settings.Value == "lqr" && r.design():
		s.value = r.value
	case a.pricer != nil:
		s.value = a.pricer.price(warm)
	}
	a.search(warm)
	if r != nil && s.space.continuous() && !s.late() && a.regulating.due() {
		a.engaged = a.engage()
		a.regulating.note(a.engaged)
	}
}

// engage tries the regulator. It keeps the result if the plant is unstable, the
// regulator holds it, and J is about as high as without it.
func (a *auto) engage() bool {
	s, r := a.scorer, a.regulator
	if !r.unstableHere() || !r.design() || !r.unstable {
		return false
	}
	a.plain.set(s.best)
	value, tie, least := s.value, s.tie, a.plain.j-0.03*a.spreadOfJ
	r.rest(a.regulated)
	if s.feedback = &r.feedback; r.follow(a.regulated) {
		s.restart()
		a.refining.note(true)
		if a.regulate() && (s.best.j >= least || math.IsInf(a.plain.score, -1)) {
			return true
		}
	}
	s.feedback, s.value, s.tie = nil, value, tie
	s.best.set(a.plain)
	return false
}

// regulate searches under feedback, and reports whether the result holds the plant.
func (a *auto) regulate() bool {
	s, r := a.scorer, a.regulator
	s.feedback, s.value = &r.feedback, nil
	if s.settings.Value == "lqr" || s.settings.Value == "auto" && s.objective.terminal == nil && s.objective.hasSlope() {
		s.value = r.value
	}
	a.search(a.regulated)
	s.tie.broken = true // among plans that all survive, the regulator has a preference
	return s.best.score > math.Inf(-1) && r.follow(s.best.sequence)
}

// search refines the plan, and sees whether samples find a better basin.
func (a *auto) search(warm sequence) {
	s, r := a.scorer, a.refiner
	if r == nil {
		a.sampleAlone(warm)
		return
	}
	s.measureNoise(warm)
	switch {
	case !a.refining.due():
		a.sample(warm)
		a.sampleOn()
	case !r.improve(warm):
		a.sample(warm)
		a.sampleOn()
		a.refining.note(a.refineBest())
	default:
		doubtful, beaten := a.doubtful(), false
		if s.best.set(r.result); !s.late() && a.sampling.due() {
			beaten = a.challenge()
			a.sampling.note(beaten)
		}
		a.refining.note(!doubtful || !beaten)
	}
	if s.feedback == nil && r.constrained() && !s.late() && a.rerouting.due() {
		a.rerouting.note(a.reroute())
	}
}

// reroute plans afresh, and reports whether that did better. A plan that grows by a step at a
// time can lead into a dead end behind an obstacle, from which no small change is a gain.
func (a *auto) reroute() bool {
	s, r := a.scorer, a.refiner
	a.refined.set(s.best)
	damping, foresaw := r.damping, r.foresaw
	r.damping, r.foresaw = leastDamping, false
	if s.space.rest(a.blank); r.improve(a.blank) && r.beats(a.refined.sequence) {
		s.best.set(r.result)
		return true
	}
	r.damping, r.foresaw = damping, foresaw
	s.best.set(a.refined)
	return false
}

// doubtful reports whether the refined plan must meet the whole search, and not one
// batch. Among several actions, a batch seldom beats even a poor optimum.
func (a *auto) doubtful() bool { return !a.refiner.exact && len(a.scorer.space.actions) > 1 }

// challenge samples about the refined plan, and reports whether that led to a better one.
func (a *auto) challenge() bool {
	s, r := a.scorer, a.refiner
	a.refined.set(r.result)
	slack, gain := r.slack(), a.sample(a.refined.sequence)
	if a.doubtful() {
		a.sampleOn()
		gain = s.best.score - a.refined.score
	} else if gain > slack && !r.exact {
		a.sampleOn()
	}
	if gain > slack && (!a.refineBest() || s.best.score > a.refined.score+2*slack+1e-3*math.Abs(a.sampled.score-a.refined.score)) {
		return true
	}
	s.best.set(a.refined)
	return false
}

// refineBest refines the best sample, and reports whether it kept the result.
func (a *auto) refineBest() bool {
	s := a.scorer
	if a.sampled.set(s.best); s.best.score > math.Inf(-1) && a.refiner.improve(a.sampled.sequence) {
		s.best.set(a.refiner.result)
		return true
	}
	s.best.set(a.sampled)
	return false
}

// sampleAlone is iCEM. Under feedback, it stops after one batch unless that clearly helps.
func (a *auto) sampleAlone(warm sequence) {
	if gain := a.sample(warm); a.scorer.feedback == nil || gain > 0.01*a.spreadOfJ {
		a.sampleOn()
	}
}

// sample scores iCEM's first batch about a plan, and returns how much the best gains on it.
func (a *auto) sample(about sequence) (gain float64) {
	s, c := a.scorer, a.sampler
	c.start(about)
	c.iterate(s.settings.Iterations == 1)
	scores := c.sampler.batch.score
	a.spreadOfJ = rangeOfJ(s.terms[:len(scores)])
	return slices.Max(scores) - scores[0]
}

// sampleOn scores the other batches.
func (a *auto) sampleOn() {
	for left := a.scorer.settings.Iterations - 1; left > 0 && !a.scorer.late(); left-- {
		a.sampler.iterate(left == 1)
	}
}
