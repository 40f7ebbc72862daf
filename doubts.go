package wary

import (
	"math"

	"github.com/wary/wary/internal/rundir"
	"github.com/wary/wary/plant"
)

// doubts gathers the evidence for warnings that are given once.
type doubts struct {
	gaps int // in a row

	rewards, sum     float64
	compared         int
	mismatch, square float64 // sums of squares: the formula less the plant's reward, and the plant's

	earlyEnd, undefined bool // has been warned of
}

// doubt looks for signs that the reward is not what the user meant.
func (a *Agent) doubt(formula float64, o *plant.Observation, done *rundir.Acted) {
	d := &a.doubts
	if math.IsNaN(done.Reward) {
		if !d.undefined {
			a.log.Warn("the reward is not a finite number at a real step; check it for a division by zero, or a log or root of a negative")
		}
		d.undefined = true
		return
	}
	d.rewards++
	d.sum += done.Reward
	canEnd := done.Terminated || a.problem.Done != "" && d.rewards >= 5
	if canEnd && d.sum < 0 && a.problem.DoneReward == nil && !d.earlyEnd {
		d.earlyEnd = true
		a.log.Warn("rewards are negative and episodes can end, so ending one early looks best; if an end is a failure, set a large negative done_reward")
	}

	const enough, tolerance = 40, 0.05
	if o.Reward == nil || math.IsNaN(formula) || d.compared == enough {
		return
	}
	miss := math.Abs(formula - *o.Reward)
	if penalty := a.problem.DoneReward; done.Terminated && penalty != nil { // the plant may count it or not
		miss = min(miss, math.Abs(formula-*penalty-*o.Reward))
	}
	d.mismatch += miss * miss
	d.square += *o.Reward * *o.Reward
	if d.compared++; d.mismatch > tolerance*tolerance*d.square && (d.compared == enough || done.Terminated || o.Truncated) {
		a.log.Warn("the reward formula disagrees with the plant's own reward; plans follow the formula, and returns report the plant's",
			"rms_difference", math.Sqrt(d.mismatch/float64(d.compared)), "rms_reward", math.Sqrt(d.square/float64(d.compared)))
		d.compared = enough
	}
}
