package plan

import "github.com/wary/wary/problem"

// cem is the cross-entropy method, as in PETS (Chua et al. 2018): draw white
// noise about the mean, and refit the Gaussian to the best tenth.
type cem struct{ sampler *sampler }

func newCEM(sp *space, settings problem.Planner) cem {
	return cem{newSampler(sp, settings.Population, 0)}
}

func (cem) use(Model) error { return nil }
func (cem) reset()          {}

func (c cem) improve(s *scorer, warm sequence) {
	g := c.sampler
	g.start(warm)
	for s.more() {
		g.draw(s.key())
		s.score(g.batch)
		g.fit(g.elites(max(g.batch.count/10, 2)), 0.1)
	}
}
