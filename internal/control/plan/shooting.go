package plan

import "github.com/wary/wary/internal/base/seed"

// shooting is random shooting: the best of the warm start and of sequences
// drawn uniformly. It is the simplest planner, and the one to beat.
type shooting struct {
	scorer *scorer
	batch  *candidates
}

func newShooting(s *scorer) shooting {
	return shooting{s, s.space.newCandidates(s.settings.Population)}
}

func (shooting) reset() {}

func (sh shooting) improve(warm sequence) {
	s := sh.scorer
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
