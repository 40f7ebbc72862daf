package plan

// cem is the cross-entropy method, as in PETS (Chua et al. 2018): draw white
// noise about the mean, and refit the Gaussian to the best tenth.
type cem struct {
	scorer  *scorer
	sampler *sampler
}

func newCEM(s *scorer) cem { return cem{s, newSampler(s.space, s.settings.Population, 0)} }

func (cem) reset() {}

func (c cem) improve(warm sequence) {
	s, g := c.scorer, c.sampler
	g.start(warm)
	for s.more() {
		g.draw(s.key())
		s.score(g.batch)
		g.fit(g.elites(max(g.batch.count/10, 2)), 0.1)
	}
}
