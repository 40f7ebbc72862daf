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

// severity is the price of passing a limit by one of the state's spreads for
// one step, in spreads of J among the first candidates. Being linear and
// steep, it acts as a hard limit where one can be kept, and shows the way back
// where it cannot.
const severity = 1000

// tieBreak is the most, as a share of J, that straying can cost. Where episodes
// can end and the reward is for staying alive, every plan that lasts the horizon
// ties, even one that fails just after it. The tie goes to the plan that ends
// nearest to where the episode began, which is known to be safe.
// A learned chance of ending blurs ties, so it takes a larger share.
const tieBreak, learnedTieBreak = 1e-6, 0.03

// A scorer rolls candidates out, and keeps the best of a decision. Its score is
//
//	J - caution * (standard deviation of the members' returns) - price * excess
//
// Every candidate of a decision meets the same noise, so that luck does not
// rank them and scores from different iterations can be compared.
type scorer struct {
	*Objective
	settings problem.Planner
	space    *space
	pool     *pool.Pool

	model     Model
	particles int
	tiles     []*tile   // one to a worker
	noise     []float32 // [step][particle][state]
	noiseIDs  []uint32
	returns   []float64 // [particle][candidate]
	excess    []float32 // [particle][candidate]: summed over steps and limits
	stray     []float32 // [particle][candidate]: at the end of the horizon
	j, over   []float64 // [candidate]

	ctx    context.Context
	in     *Input
	batch  *candidates
	across int // tiles along the candidates
	down   int // tiles along the particles
	rounds int // batches scored in this decision
	price  float64
	firstJ float64
	best   struct {
		sequence sequence
		score, j float64
	}
}

func newScorer(settings problem.Planner, o *Objective, sp *space, workers *pool.Pool) *scorer {
	s := &scorer{Objective: o, settings: settings, space: sp, pool: workers}
	s.j, s.over = make([]float64, settings.Population), make([]float64, settings.Population)
	s.best.sequence = sp.newSequence()
	return s
}

func (s *scorer) use(m Model) {
	s.model, s.particles, s.noise = m, m.Members, nil
	if m.Noisy { // without noise, a member's particles would all be alike
		s.particles *= (s.settings.Particles + m.Members - 1) / m.Members
		states := len(m.Scale)
		draws := s.space.horizon * states
		s.noise, s.noiseIDs = kernel.Make(nn.Pad(s.particles*draws)), make([]uint32, nn.Pad(s.particles*draws))
		for i := range s.noiseIDs { // neighbouring particles draw opposite noise
			state, particle, step := i%states, i/states%s.particles, i/states/s.particles
			s.noiseIDs[i] = uint32(2*(particle/2*draws+step*states+state) + particle%2)
		}
	}
	size := s.particles * nn.Pad(s.settings.Population)
	s.returns, s.excess, s.stray, s.tiles = make([]float64, size), kernel.Make(size), kernel.Make(size), nil
	for range s.pool.Workers() {
		s.tiles = append(s.tiles, newTile(s))
	}
}

func (s *scorer) begin(ctx context.Context, in *Input) {
	s.ctx, s.in, s.space.previous = ctx, in, in.Previous
	s.rounds, s.price, s.best.score = 0, 0, math.Inf(-1)
	if s.noise != nil {
		kernel.Normal(s.noise, s.noiseIDs, in.Seed)
	}
}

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
	s.divide(c)
	s.pool.Do(s.across*s.down, s)
	for k := range c.count {
		s.j[k], c.score[k], s.over[k] = s.reduce(k)
	}
	if s.price == 0 && len(s.Limits) > 0 {
		s.price = severity * spread(s.j[:c.count])
	}
	winner := -1
	for k := range c.count {
		score := c.score[k] - s.price*s.over[k]
		if !(math.Abs(score) <= math.MaxFloat64) {
			score = math.Inf(-1)
		}
		if c.score[k] = score; score > s.best.score { // a tie keeps the earlier
			winner, s.best.score, s.best.j = k, score, s.j[k]
		}
	}
	if winner >= 0 {
		c.get(s.best.sequence, winner)
	}
	if s.rounds++; s.rounds == 1 {
		s.firstJ = s.best.j
	}
}

// reduce averages a candidate's particles, in an order that no worker affects.
func (s *scorer) reduce(k int) (j, cautious, excess float64) {
	members, stride := s.model.Members, s.batch.stride
	copies := s.particles / members
	var squares, stray float64
	for member := range members {
		var own float64
		for particle := member * copies; particle < (member+1)*copies; particle++ {
			own += s.returns[particle*stride+k]
			excess += float64(s.excess[particle*stride+k])
			stray += float64(s.stray[particle*stride+k])
		}
		own /= float64(copies)
		d := own - j
		j += d / float64(member+1)
		squares += d * (own - j)
	}
	cautious = j
	if stray > 0 && j > 0 {
		share := tieBreak
		if s.done == nil {
			share = learnedTieBreak
		}
		cautious -= share * j * (1 - 1/(1+math.Sqrt(stray/float64(s.particles))))
	}
	if s.settings.Caution != 0 {
		cautious -= s.settings.Caution * math.Sqrt(squares/float64(members))
	}
	return j, cautious, excess / float64(s.particles)
}

// spread is the range of the finite values or, if they are all alike, 1.
func spread(values []float64) float64 {
	low, high := math.Inf(1), math.Inf(-1)
	for _, v := range values {
		if math.Abs(v) <= math.MaxFloat64 {
			low, high = min(low, v), max(high, v)
		}
	}
	if high > low {
		return high - low
	}
	return 1
}

// A span is a half-open range.
type span struct{ from, to int }

// part returns the i-th of n near-equal parts of so many units.
func part(i, n, units, unit int) span {
	return span{ceil(i*units, n) * unit, ceil((i+1)*units, n) * unit}
}

func ceil(a, b int) int { return (a + b - 1) / b }

// divide cuts a batch into tiles: as few as will keep the workers equally busy.
func (s *scorer) divide(c *candidates) {
	s.batch, s.across, s.down = c, ceil(c.stride, ensemble.MaxRows), ceil(s.particles, s.model.Blocks)
	workers, even := s.pool.Workers(), c.stride/kernel.Lanes%s.across == 0
	for s.down < s.particles && s.across*s.down < 8*workers && (s.across*s.down%workers != 0 || !even && workers > 1) {
		s.down++
	}
}

// Run rolls one tile out. Past the deadline it skips all but a decision's first
// candidates, which hold the warm start. Once cancelled it skips those too.
func (s *scorer) Run(worker, task int) {
	stride := s.batch.stride
	particles, candidates := part(task%s.down, s.down, s.particles, 1), part(task/s.down, s.across, stride/kernel.Lanes, kernel.Lanes)
	if s.late() && (candidates.from > 0 || s.rounds > 0 || s.ctx.Err() != nil) {
		for k := candidates.from; k < candidates.to; k++ {
			s.returns[particles.from*stride+k] = math.NaN()
		}
		return
	}
	s.tiles[worker].roll(particles, candidates)
}
