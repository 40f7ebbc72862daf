package plan

import (
	"math"

	"github.com/wary/wary/internal/base/kernel"
)

// mppi is model predictive path integral control (Williams et al. 2017): move
// the mean to the average of all candidates, weighted by exp(score/temperature).
// The temperature follows the scores, so the reward's units do not matter.
type mppi struct {
	scorer  *scorer
	sampler *sampler
	weight  []float32
	last    *candidates
}

func newMPPI(s *scorer) *mppi {
	g := newSampler(s.space, s.settings.Population, s.settings.Smoothness).refine(true)
	return &mppi{s, g, kernel.Make(g.batch.stride), s.space.newCandidates(1)}
}

func (*mppi) reset() {}

func (m *mppi) improve(warm sequence) {
	s, g := m.scorer, m.sampler
	g.start(warm)
	for s.more() {
		g.draw(s.key())
		s.score(g.batch)
		m.average()
	}
	// The last mean is scored too: an average of good plans may break a limit.
	m.last.set(0, g.mean)
	s.score(m.last)
}

func (m *mppi) average() {
	g := m.sampler
	elites := g.elites(max(g.batch.count/8, 2))
	if len(elites) == 0 {
		return
	}
	best := g.batch.score[elites[0]]
	temperature := max((best-g.batch.score[elites[len(elites)-1]])/2, math.SmallestNonzeroFloat64)
	var sum float32
	for k, score := range g.batch.score {
		m.weight[k] = float32(math.Exp((score - best) / temperature))
		sum += m.weight[k]
	}
	for i := range g.mean {
		g.mean[i] = kernel.Dot(m.weight, g.batch.line(i)) / sum
	}
}
