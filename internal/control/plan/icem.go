package plan

import "github.com/wary/wary/problem"

// icem is the improved cross-entropy method (Pinneri et al. 2020): coloured
// noise, and a few elites kept from one iteration, and one decision, to the next.
type icem struct {
	*sampler
	kept []sequence
}

func newICEM(sp *space, settings problem.Planner) *icem {
	c := &icem{sampler: newSampler(sp, settings.Population, settings.Smoothness)}
	for range min(settings.Population/20, 16) {
		c.kept = append(c.kept, sp.newSequence())
	}
	c.kept = c.kept[:0:len(c.kept)]
	return c
}

func (c *icem) reset() { c.kept = c.kept[:0] }

func (c *icem) improve(s *scorer, warm sequence) {
	c.start(warm)
	for _, elite := range c.kept {
		c.space.shift(elite)
	}
	for s.more() {
		c.refine(s.rounds == s.settings.Iterations-1) // any sooner, and the search would narrow early
		c.draw(s.key())
		for i, elite := range c.kept {
			c.set(1+i, elite)
		}
		s.score(c.candidates)
		elites := c.elites(max(c.count/8, 2))
		c.fit(elites, 0.1)
		c.kept = c.kept[:min(cap(c.kept), len(elites))]
		for i, elite := range c.kept {
			c.get(elite, elites[i])
		}
	}
}
