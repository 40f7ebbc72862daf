package plan

import (
	"context"
	"math"
	"time"

	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/internal/model/nn"
	"github.com/wary/wary/problem"
)

// A scorer rolls candidates out, and keeps the best of a decision.
//
// Every candidate of a decision meets the same noise, so that luck does not
// rank them and scores from different iterations can be compared.
type scorer struct {
	objective *Objective
	settings  problem.Planner
	space     *space
	model     Model
	pool      *pool.Pool

	canEnd    bool // episodes can end
	particles int
	tiles     []*tile   // one to a worker
	fan       *fan      // nil until something needs it
	noise     []float32 // [step][particle][state]
	noiseIDs  []uint32
	outcomes  outcomes
	weights   weights
	terms     []terms   // [candidate]
	units     []float64 // [limit]: of its excess
	vars      []float64

	deadTime int
	size     int // of the model's state-space form, with the last action
	smoothed bool
	margins  *margins  // nil if every particle must keep to the limits
	value    *value    // beyond the horizon; may be nil
	feedback *feedback // inside the rollouts; may be nil

	ctx    context.Context
	in     *Input
	batch  *candidates
	tiling tiling
	rounds int // batches scored in this decision
	firstJ float64
	tie    tie
	best   solution
}

// A solution is a sequence with its score.
type solution struct {
	sequence sequence
	score, j float64
}

func (sp *space) newSolution() solution { return solution{sequence: sp.newSequence()} }

func (s *solution) set(from solution) {
	copy(s.sequence, from.sequence)
	s.score, s.j = from.score, from.j
}

func newScorer(o *Objective, sp *space, m Model, deadTime int, workers *pool.Pool) *scorer {
	s := &scorer{
		objective: o, settings: sp.problem.Planner, space: sp, model: m, pool: workers, particles: m.Members,
		canEnd: o.done != nil || m.fitted != nil && m.fitted.Training().Ending,
		units:  make([]float64, o.limits()), vars: make([]float64, o.Len()),
	}
	own, shared := m.NewMarkov().Size()
	s.size, s.deadTime = own+shared+len(o.Actions), deadTime
	s.weights = weights{caution: s.settings.Caution, tieBreak: tieBreak}
	if o.done == nil {
		s.weights.tieBreak = learnedTieBreak
	}
	if o.Learned() {
		s.weights.reach = rewardDoubt * m.reward.standardError
	}
	if m.Noisy { // without noise, a member's particles would all be alike
		s.particles *= ceil(s.settings.Particles, m.Members)
		states := len(m.Scale)
		draws := sp.horizon * states
		s.noise, s.noiseIDs = kernel.Make(nn.Pad(s.particles*draws)), make([]uint32, nn.Pad(s.particles*draws))
		for i := range s.noiseIDs { // neighbouring particles draw opposite noise
			state, particle, step := i%states, i/states%s.particles, i/states/s.particles
			s.noiseIDs[i] = uint32(2*(particle/2*draws+step*states+state) + particle%2)
		}
	}
	s.terms, s.outcomes = make([]terms, s.settings.Population), newOutcomes(m.Members, s.particles, s.settings.Population)
	s.best.sequence = sp.newSequence()
	for range workers.Workers() {
		s.tiles = append(s.tiles, newTile(s))
	}
	return s
}

func (s *scorer) begin(ctx context.Context, in *Input) {
	s.ctx, s.in = ctx, in
	s.tie = tie{}
	s.restart()
	s.drawNoise()
	s.measureLimits()
}

// restart forgets the best sequence, since the score is about to change.
func (s *scorer) restart() {
	s.rounds, s.weights.excess, s.best.score = 0, 0, math.Inf(-1)
	if s.margins != nil {
		s.margins.lenient = false
	}
}

func (s *scorer) drawNoise() {
	if s.noise == nil {
		return
	}
	key := s.in.Seed
	if s.margins != nil { // which would jitter with the draws
		key = 0
	}
	kernel.Normal(s.noise, s.noiseIDs, key)
	if states := len(s.model.Scale); s.smoothed && s.particles%2 == 1 && s.particles > 1 {
		for step := range s.space.horizon { // no other particle cancels the last one's
			clear(s.noise[((step+1)*s.particles-1)*states:][:states])
		}
	}
}

// smooth readies the scorer for a search that follows gradients, in batches of
// up to so many. Margins then stand in for sampled noise, which would make the
// optimum jitter. Noise stays where episodes can end, or more particles were asked for.
func (s *scorer) smooth(batch int) {
	batch = max(batch, s.settings.Population)
	s.terms, s.outcomes = make([]terms, batch), newOutcomes(s.model.Members, s.particles, batch)
	s.smoothed, s.fan = true, newFan(s)
	if !s.canEnd && s.particles == s.model.Members {
		s.noise = nil
	}
	if s.objective.limits() > 0 {
		s.margins = newMargins(s, s.deadTime)
	}
}

// measureNoise follows the start of a plan with the fan, and sets the margins by it.
func (s *scorer) measureNoise(plan sequence) {
	if s.margins != nil {
		s.fan.follow(plan, s.margins.lead)
		s.margins.measure(s.fan)
	} else if s.model.fitted != nil {
		s.fan.follow(plan, min(2, s.space.horizon))
	}
}

// difference returns a − b for entry i of the state-space form, the short way round if it is an angle.
func (s *scorer) difference(i int, a, b float64) float64 {
	if states := s.space.problem.States; i < len(states) && states[i].Angle {
		return ensemble.Wrap(a - b)
	}
	return a - b
}

// now returns the state from which the rollouts start.
func (s *scorer) now() []float64 { return s.in.Past.State[len(s.in.Past.State)-len(s.model.Scale):] }

// key seeds a search's next batch.
func (s *scorer) key() uint64 { return seed.Mix(s.in.Seed, s.rounds) }

// late reports whether the search should stop.
func (s *scorer) late() bool {
	return s.ctx.Err() != nil || !s.in.Deadline.IsZero() && time.Now().After(s.in.Deadline)
}

// more reports whether a search should score another of its batches.
func (s *scorer) more() bool {
	return s.rounds == 0 || s.rounds < s.settings.Iterations && !s.late()
}

// score moves the candidates into the allowed space, and scores them.
func (s *scorer) score(c *candidates) {
	s.space.project(c)
	s.roll(c)
	s.rankFirst(c, c.count)
}

// roll finds the candidates' terms.
func (s *scorer) roll(c *candidates) {
	s.rollPart(c, span{0, s.particles}, span{0, c.stride})
	s.sum(c)
}

// sum finds the candidates' terms from their outcomes.
func (s *scorer) sum(c *candidates) {
	for k := range c.count {
		s.terms[k] = s.outcomes.terms(k)
	}
	if s.margins != nil {
		s.margins.weigh(c, s.terms[:c.count])
	}
	if s.weights.reach > 0 {
		s.measureReach(c)
	}
}

// price sets the price of passing a limit by the batch that was just rolled.
func (s *scorer) price(c *candidates) {
	terms := s.terms[:c.count]
	if s.weights.excess == 0 && s.objective.limits() > 0 {
		s.weights.excess = severity * rangeOfJ(terms)
	} else if least := severity / steepness * rangeOfJ(terms); s.margins != nil && c.trace == nil && c.count > 1 && s.weights.excess < least {
		// A price that was set by one plan's slopes may be nothing to a sample far from it.
		s.weights.excess, s.best.score = least, math.Inf(-1)
	}
}

// rankFirst weighs the terms of the first so many candidates, and keeps the best.
func (s *scorer) rankFirst(c *candidates, count int) {
	s.price(c)
	for k := count; k < c.count; k++ {
		c.score[k] = math.Inf(-1)
	}
	terms := s.terms[:count]
	s.tie.watch(c, terms)
	winner := -1
	for k, t := range terms {
		if c.score[k] = t.score(s.weights); c.score[k] > s.best.score { // a tie keeps the earlier
			winner, s.best.score, s.best.j = k, c.score[k], t.j
		}
	}
	if winner >= 0 {
		c.get(s.best.sequence, winner)
	}
	if s.rounds++; s.rounds == 1 {
		s.firstJ = s.best.j
	}
}
