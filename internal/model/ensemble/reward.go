package ensemble

import (
	"math"

	"github.com/wary/wary/internal/base/series"
)

// endReward returns the median by which an episode's last reward exceeds the one
// before it, over those that terminate. It is kept out of the reward head, where it
// would drown the other rewards, and could be collected in part without ending.
func endReward(d *series.Data) float64 {
	var jumps []float64
	for _, e := range d.Episodes {
		if n := len(e.Reward); e.Terminated && n > 1 && !math.IsNaN(e.Reward[n-1]-e.Reward[n-2]) {
			jumps = append(jumps, e.Reward[n-1]-e.Reward[n-2])
		}
	}
	if jumps == nil {
		return 0
	}
	return quantile(jumps, 0.5)
}

// runningReward returns what the reward head learns of a transition, or NaN.
func (m *Model) runningReward(e *series.Episode, t int) float64 {
	switch {
	case e.Reward == nil:
		return math.NaN()
	case e.Terminated && t == len(e.Reward)-1:
		return e.Reward[t] - m.training.EndReward
	}
	return e.Reward[t]
}
