package plan

import (
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/problem"
)

// shooting is random shooting: the best of the warm start and of sequences
// drawn uniformly. It is the simplest planner, and the one to beat.
type shooting struct{ batch *candidates }

func newShooting(sp *space, settings problem.Planner) shooting {
	return shooting{sp.newCandidates(settings.Population)}
}

func (shooting) use(Model) error { return nil }
func (shooting) reset()          {}

func (sh shooting) improve(s *scorer, warm sequence) {
	for s.more() {
		key := s.key()
		for i := range sh.batch.u {
			sh.batch.u[i] = float32(2*seed.Uniform(seed.Mix(key, i)) - 1)
		}
		if s.rounds == 0 {
			sh.batch.set(0, warm)
		}
		s.score(sh.batch)
	}
}
