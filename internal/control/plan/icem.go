package plan

import "github.com/wary/wary/problem"

// icem is the improved cross-entropy method (Pinneri et al. 2020): coloured
// noise, and a few elites kept from one iteration, and one decision, to the next.
type icem struct {
	sampler *sampler
	kept    []sequence
}

func newICEM(sp *space, settings problem.Planner) *icem {
	c := &icem{sampler: newSampler(sp, settings.Population, settings.Smoothness)}
	for range min(settings.Population/20, 16) {
		c.kept = append(c.kept, sp.newSequence())
	}
	c.kept = c.kept[:0:len(c.kept)]
	return c
}

func (*icem) use(Model) error { return nil }
func (c *icem) reset()        { c.kept = c.kept[:0] }

func (c *icem) improve(s *scorer, warm sequence) {
	g := c.sampler
	g.start(warm)
	for _, elite := range c.kept {
		g.space.shift(elite)
	}
	for s.more() {
		g.refine(s.rounds == s.settings.Iterations-1) // any sooner, and the search would narrow early
		g.draw(s.key())
		for i, elite := range c.kept {
			g.batch.set(1+i, elite)
		}
		s.score(g.batch)
		elites := g.elites(max(g.batch.count/8, 2))
		g.fit(elites, 0.1)
		c.kept = c.kept[:min(cap(c.kept), len(elites))]
		for i, elite := range c.kept {
			g.batch.get(elite, elites[i])
		}
	}
}
