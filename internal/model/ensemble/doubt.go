package ensemble

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/base/lsq"
	"github.com/wary/wary/internal/base/seed"
)

// doubt returns the posterior of a state's linear path. Its prior does not take a
// variable that showed no effect to have none, since the data may only be silent
// about it.
func (r regression) doubt(state int) lsq.Normal {
	const open = 0.1 // the least variance of a weight on the current row
	prior := r.priors[state]
	prior.Variance = slices.Clone(prior.Variance)
	for i := range r.current {
		prior.Variance[1+i] = max(prior.Variance[1+i], open)
	}
	doubt, _ := r.system.Posterior(state, prior).Given(r.drifts[state].x, r.drifts[state].y)
	return doubt
}

// diversify gives each member its own draw from that posterior, so that they
// disagree in every direction that the data leaves open. The draws sum to zero,
// and leave the members' mean where it was.
func (r regression) diversify(state int, parent uint64) {
	members := float64(len(r.members))
	if members == 1 {
		return
	}
	doubt, rng := r.doubt(state), seed.Rand(parent, state, 2)
	standard, scale := make([]float64, 1+r.width()), math.Sqrt(members/(members-1))
	for _, own := range r.members {
		for i := range standard {
			standard[i] = rng.NormFloat64()
		}
		draw := doubt.Deviation(standard)
		shift(own, state, draw, scale)
		for _, net := range r.members {
			shift(net, state, draw, -scale/members)
		}
	}
}
