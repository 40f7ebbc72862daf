package plan

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/model/nn"
)

// An Outside lends the scorer to a search from another package, which works in the
// user's units. Its sequences are [step][action].
type Outside struct {
	search        func(*Outside) (plan []float64)
	scorer        *scorer
	batch         *candidates
	yardstick     *sampler // nil if there are no limits
	warm, plan    []float64
	low, high     []float64 // copies, which the search cannot spoil
	scale, offset []float64 // [action]: from a continuous one's code to its value
	err           error     // how the search misused the scorer
}

// SearchWith replaces the problem's kind of search, from the next Use on. The search
// returns its plan, or nil for the best that it scored.
func (pl *Planner) SearchWith(search func(*Outside) (plan []float64)) {
	sampling := *pl.problem // which calls for a shorter horizon than gradients do
	sampling.Planner.Kind = "icem"
	pl.problem, pl.outside = &sampling, search
}

func newOutside(s *scorer, search func(*Outside) []float64) *Outside {
	zeros, sp := func(n int) []float64 { return make([]float64, n) }, s.space
	o := &Outside{
		warm: zeros(sp.size()), low: zeros(sp.size()), high: zeros(sp.size()), plan: zeros(sp.size()),
		search: search, scorer: s, batch: sp.newCandidates(s.settings.Population), scale: zeros(len(sp.actions)), offset: zeros(len(sp.actions)),
	}
	if s.objective.limits() > 0 {
		o.yardstick = newSampler(sp, min(kernel.Lanes, s.settings.Population), s.settings.Smoothness)
	}
	return o
}

func (*Outside) reset() {}

func (o *Outside) improve(warm sequence) {
	s, sp := o.scorer, o.scorer.space
	sp.decode(o.warm, warm)
	copy(o.low, sp.low)
	copy(o.high, sp.high)
	for k := range sp.actions {
		if a := &sp.actions[k]; len(a.Values) == 0 {
			o.scale[k], o.offset[k] = affine(a)
		}
	}
	if o.yardstick != nil {
		o.yardstick.start(warm)
	}
	o.err = nil
	switch plan := o.search(o); {
	case o.err != nil:
	case plan == nil && s.rounds == 0:
		o.err = errors.New("the search scored nothing, and returned no plan")
	case plan == nil:
	case len(plan) != sp.size():
		o.err = fmt.Errorf("the search returned %d values, and a plan has %d", len(plan), sp.size())
	default: // for its J, which a deadline must not cut short
		firstJ, scored := s.firstJ, s.rounds > 0
		s.rounds, s.best.score = 0, math.Inf(-1)
		copy(o.plan, plan)
		if o.scoreSome(o.plan, 1); scored {
			s.firstJ = firstJ
		}
	}
}

// Horizon returns the steps of a sequence.
func (o *Outside) Horizon() int { return o.scorer.space.horizon }

// Warm returns the last plan, moved on by a step.
func (o *Outside) Warm() []float64 { return o.warm }

// Bounds returns those of each entry of a sequence.
func (o *Outside) Bounds() (low, high []float64) { return o.low, o.high }

// Seed returns the decision's.
func (o *Outside) Seed() uint64 { return o.scorer.in.Seed }

// Score moves some sequences into the allowed space, and scores them. It reports
// whether the search may go on.
func (o *Outside) Score(sequences, scores []float64) bool {
	s, size := o.scorer, len(o.warm)
	if len(sequences) != len(scores)*size && o.err == nil {
		o.err = fmt.Errorf("the search gave %d values for %d scores, and a sequence has %d", len(sequences), len(scores), size)
	}
	for from := 0; from < len(scores); from += s.settings.Population {
		count := min(len(scores)-from, s.settings.Population)
		if o.err == nil && o.scoreSome(sequences[from*size:][:count*size], count) {
			copy(scores[from:], o.batch.score)
			continue
		}
		for k := range count {
			scores[from+k] = math.Inf(-1)
		}
	}
	return o.err == nil && !s.late()
}

// scoreSome is Score for as many sequences as the scorer has room for.
func (o *Outside) scoreSome(sequences []float64, count int) (ok bool) {
	if i := slices.IndexFunc(sequences, math.IsNaN); i >= 0 {
		actions := o.scorer.space.actions
		o.err = fmt.Errorf("the search gave NaN for action %s", actions[i%len(actions)].Name)
		return false
	}
	c, size := o.batch, len(o.warm)
	c.count, c.stride = count, nn.Pad(count)
	c.u, c.score, c.runs = c.u[:size*c.stride], c.score[:count], c.runs[:c.stride]
	for i := range size {
		line, k := c.line(i), i%len(o.scale)
		clear(line[count:])
		if a := &o.scorer.space.actions[k]; o.scale[k] == 0 {
			for j := range count {
				line[j] = encode(a, sequences[j*size+i])
			}
			continue
		}
		inverse, offset := 1/o.scale[k], o.offset[k]
		for j := range line[:count] {
			line[j] = float32((sequences[j*size+i] - offset) * inverse)
		}
	}
	o.priceLimits()
	o.scorer.score(c)
	o.writeBack(sequences)
	return true
}

// priceLimits samples a batch of its own, if the search's first is too narrow to show
// what is at stake.
func (o *Outside) priceLimits() {
	s, g, c := o.scorer, o.yardstick, o.batch
	if g == nil || s.weights.excess != 0 {
		return
	}
	var variance float64
	for i := range len(o.warm) {
		var sum, squares float64
		for _, code := range c.line(i)[:c.count] {
			v := float64(min(max(code, -1), 1))
			sum, squares = sum+v, squares+v*v
		}
		variance += (squares - sum*sum/float64(c.count)) / float64(c.count*len(o.warm))
	}
	if c.count >= g.batch.count && variance >= initialSpread*initialSpread/2 {
		return
	}
	g.draw(s.key())
	s.space.project(g.batch)
	s.roll(g.batch)
	s.weights.excess = severity * rangeOfJ(s.terms[:g.batch.count])
}

// writeBack changes the values that the projection moved, and no others.
func (o *Outside) writeBack(sequences []float64) {
	sp, size := o.scorer.space, len(o.warm)
	for i := range size {
		k := i % len(o.scale)
		inverse, offset, discrete := 1/o.scale[k], o.offset[k], o.scale[k] == 0
		for j, code := range o.batch.line(i)[:o.batch.count] {
			if v := &sequences[j*size+i]; discrete || float32((*v-offset)*inverse) != code {
				*v = min(max(decode(&sp.actions[k], code), sp.low[i]), sp.high[i])
			}
		}
	}
}
