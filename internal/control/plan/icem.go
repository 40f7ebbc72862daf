package plan

// icem is the improved cross-entropy method (Pinneri et al. 2020): coloured
// noise, and a few elites kept from one iteration, and one decision, to the next.
type icem struct {
	scorer  *scorer
	sampler *sampler
	kept    []sequence
}

func newICEM(s *scorer) *icem {
	c := &icem{scorer: s, sampler: newSampler(s.space, s.settings.Population, s.settings.Smoothness)}
	for range min(s.settings.Population/20, 16) {
		c.kept = append(c.kept, s.space.newSequence())
	}
	c.kept = c.kept[:0:len(c.kept)]
	return c
}

func (c *icem) reset() { c.kept = c.kept[:0] }

func (c *icem) improve(warm sequence) {
	c.start(warm)
	for c.scorer.more() {
		c.iterate(c.scorer.rounds == c.scorer.settings.Iterations-1) // any sooner, and the search would narrow early
	}
}

func (c *icem) start(mean sequence) {
	c.sampler.start(mean)
	for _, elite := range c.kept {
		c.scorer.space.shift(elite)
	}
}

// iterate scores one batch, of which some may be small changes to the mean.
func (c *icem) iterate(polish bool) {
	g := c.sampler
	g.refine(polish).draw(c.scorer.key())
	for i, elite := range c.kept {
		g.batch.set(1+i, elite)
	}
	c.scorer.race(g.batch, 1+len(c.kept))
	elites := g.elites(max(g.batch.count/8, 2))
	g.fit(elites, 0.1)
	c.kept = c.kept[:min(cap(c.kept), len(elites))]
	for i, elite := range c.kept {
		g.batch.get(elite, elites[i])
	}
}
