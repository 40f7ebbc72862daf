package plan

import (
	"math"

	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/internal/model/valuenet"
)

// guided is a search under a Guide. It starts another search from the best of the
// last plan and some that the learned policy proposes (Sikchi et al. 2021). With a
// value V, a discount γ and a curiosity c, a particle's score is
//
//	Σ_t γ^t (r_t + c·disagreement_t) + γ^T V(s_T)
//
// J stays the plain sum of the rewards, and the rest counts as lying beyond it.
type guided struct {
	search
	scorer    *scorer
	proposals *candidates
	noise     []float32 // [action][candidate]
	ids       []uint32
}

// A tileGuide is what a tile needs to follow a guide.
type tileGuide struct {
	layout    augmented
	inputs    []formula.Vec
	evaluator *valuenet.Evaluator // nil if there is no value
	valued    bool                // there is one, for this decision's setpoints
	discount  float64
	curiosity []float32 // [row]: earned so far
}

func newTileGuide(t *tile, compare bool) *tileGuide {
	s, rows := t.scorer, t.scorer.model.Blocks*ensemble.MaxRows
	o := &tileGuide{layout: newAugmented(s.space.problem, s.objective, s.model.fitted), discount: discountFor(s.space.problem), curiosity: kernel.Make(rows)}
	if o.inputs = make([]formula.Vec, o.layout.size); s.model.guide.Value != nil {
		o.evaluator = s.model.guide.Value.NewEvaluator(rows)
	}
	if compare {
		t.fast.(*ensemble.Rollout).Compare()
	}
	return o
}

// load hands the networks the state that a tile's last step has led to, and returns what they see of it.
func (g *tileGuide) load(t *tile) []float32 {
	return g.evaluator.Load(g.layout.read(g.inputs, t), t.rows)
}

// newGuided puts a search under the guide of the scorer's model.
func newGuided(s *scorer, inner search) *guided {
	guide, size := s.model.guide, len(s.space.actions)*kernel.Lanes
	for _, t := range s.tiles {
		t.guide = newTileGuide(t, guide.Curiosity > 0)
	}
	if guide.Value != nil {
		s.weights.tieBreak = 0
	}
	return &guided{inner, s, s.space.newCandidates(min(kernel.Lanes, s.settings.Population)), kernel.Make(size), independent(size)}
}

// thrifty is what "auto" means under a guide, of which gradients know nothing. It is
// iCEM, but stops at a batch that gains little on the one before.
type thrifty struct{ *icem }

func (c thrifty) improve(warm sequence) {
	const little = 0.05 // of the batch's range
	s := c.scorer
	for c.start(warm); s.more(); {
		before := s.best.score
		c.iterate(true)
		low, high := math.Inf(1), math.Inf(-1)
		for _, t := range s.terms[:c.sampler.batch.count] {
			if v := t.j + t.beyond; finite(v) {
				low, high = min(low, v), max(high, v)
			}
		}
		if s.best.score-max(before, c.sampler.batch.score[0]) <= little*(high-low) {
			return
		}
	}
}

// independent returns ids for kernel.Normal, of which no two are opposites.
func independent(count int) []uint32 {
	ids := make([]uint32, count)
	for i := range ids {
		ids[i] = uint32(2 * i)
	}
	return ids
}

func (g *guided) improve(warm sequence) {
	s, c, guide := g.scorer, g.proposals, g.scorer.model.guide
	valued := guide.Value != nil && guide.Value.Origin.Covers(s.in.Setpoint[s.space.horizon*len(s.objective.Setpoints):])
	for _, t := range s.tiles {
		t.guide.valued = valued
	}
	// J may be flat, so a limit is priced by what the guide puts at stake.
	stake := (guide.unit + guide.Curiosity) * float64(s.space.horizon)
	if valued {
		stake += guide.Value.Range.High - guide.Value.Range.Low
	}
	s.weights.excess, s.tie.broken = severity*stake, true
	if valued {
		g.propose()
		c.set(0, warm)
		if s.score(c); s.best.score > math.Inf(-1) {
			copy(warm, s.best.sequence)
		}
		s.rounds = 0
	}
	g.search.improve(warm)
}

// propose follows the policy through one member, with more noise in each row from
// the third on, and keeps its actions.
func (g *guided) propose() {
	const widest = 0.4
	s, c, t := g.scorer, g.proposals, g.scorer.tiles[0]
	o, tg, particle := s.objective, t.guide, int(s.in.Seed%uint64(s.particles))
	t.begin(c, span{particle, particle + 1}, s.particles/s.model.Members, span{0, c.stride})
	setScalars(t.vars[o.Disturbance():], s.in.Disturbance[:len(o.Disturbances)])
	setScalars(t.vars[o.NextSetpoint():], s.in.Setpoint[:len(o.Setpoints)])
	for step := range s.space.horizon {
		tg.load(t)
		kernel.Normal(g.noise, g.ids, seed.Mix(s.in.Seed, -1, step))
		u := c.u[step*len(g.noise):]
		for i, code := range tg.evaluator.Codes() {
			spread := widest * float32(max(i%c.stride-1, 0)) / float32(c.stride)
			u[i] = min(max(code+spread*g.noise[i], -1), 1)
		}
		t.advance(step)
		t.rollout.Step(t.inputs(), nil)
		t.arrive()
	}
}

// earnCuriosity rewards the members' disagreement about the last step.
func (t *tile) earnCuriosity() {
	if weight := t.scorer.model.guide.Curiosity; weight > 0 {
		disagreement, earned := t.rollout.(*ensemble.Rollout).Disagreement(), t.guide.curiosity[:t.rows]
		disagreement.Scale *= weight
		kernel.Select(t.term, t.alive, disagreement.Arg(), kernel.Arg{})
		kernel.MulAdd(earned, t.term, t.alive, earned)
	}
}

// lookBeyond keeps count of what the guide adds to J, after each step. It discounts
// by parts: with R_t the sum of the rewards up to step t,
//
//	Σ_t γ^t r_t = (1 − γ) Σ_t γ^t R_t + γ^T R_(T−1)
func (t *tile) lookBeyond(step int, shared float64) {
	g, discount, last := t.guide, 1.0, step == t.scorer.space.horizon-1
	curiosity := g.curiosity[:t.rows]
	if g.valued {
		discount = g.discount
	}
	add := func(x []float32, scale, offset float64) {
		kernel.Map2(kernel.Add, t.beyond, kernel.Of(t.beyond), kernel.Arg{X: x, Scale: float32(scale), Offset: float32(scale * offset)})
	}
	worth := math.Pow(discount, float64(step))
	if !last {
		add(t.total, (1-discount)*worth, shared)
		add(curiosity, (1-discount)*worth, 0)
		return
	}
	add(t.total, worth-1, shared)
	add(curiosity, worth, 0)
	clear(curiosity)
	if g.valued {
		g.load(t)
		kernel.Select(t.term, t.alive, kernel.Of(g.evaluator.Value()), kernel.Arg{})
		kernel.Map2(kernel.Mul, t.term, kernel.Of(t.term), kernel.Of(t.alive))
		add(t.term, worth*discount, 0)
	}
}
