package wary

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/plant"
)

// doubts gathers the evidence for warnings that are given once.
type doubts struct {
	gaps int // in a row

	rewards, sum     float64
	compared         int
	mismatch, square float64 // sums of squares: the formula less the plant's reward, and the plant's

	said map[string]bool
}

// warn logs a message the first time, and keeps it in the run's folder. The
// details are keys and values, as for slog.
func (a *Agent) warn(message string, details ...any) {
	if a.doubts.said[message] || len(a.doubts.said) == 100 {
		return
	}
	a.doubts.said[message] = true
	a.log.Warn(message, details...)
	if a.dir == nil {
		return
	}
	var pairs []string
	for pair := range slices.Chunk(details, 2) {
		if v, ok := pair[1].(float64); ok {
			pair[1] = fmt.Sprintf("%.4g", v)
		}
		pairs = append(pairs, fmt.Sprint(pair[0], "=", pair[1]))
	}
	if pairs != nil {
		message += " (" + strings.Join(pairs, ", ") + ")"
	}
	if err := rundir.Warn(a.options.Dir, message); err != nil {
		a.log.Error("a warning was not saved", "error", err)
	}
}

// doubtApplied looks for an action in the wrong unit. Another controller may
// well have a wider range than the planner, so it allows for that.
func (a *Agent) doubtApplied(applied []float64) {
	for i, v := range applied {
		if r := a.problem.Actions[i].Range; r != nil && max(r[0]-v, v-r[1]) > 5*(r[1]-r[0]) {
			a.warn("an applied action is far outside its range, and is learned from as it stands; check its unit", "action", a.problem.Actions[i].Name, "value", v)
		}
	}
}

// doubt looks for signs that the reward is not what the user meant.
func (a *Agent) doubt(formula float64, o *plant.Observation, done *rundir.Acted) {
	d := &a.doubts
	if math.IsNaN(done.Reward) {
		a.warn("the reward is not a finite number at a real step, and counts as 0 in the return; check it for a division by zero, or a log or root of a negative")
		return
	}
	d.rewards++
	d.sum += done.Reward
	canEnd := done.Terminated || a.problem.Done != "" && d.rewards >= 5
	if canEnd && d.sum < 0 && a.problem.DoneReward == nil {
		a.warn("rewards are negative and episodes can end, so ending one early looks best; if an end is a failure, set a large negative done_reward")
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
		a.warn("the reward formula disagrees with the plant's own reward; plans follow the formula, and returns report the plant's",
			"rms_difference", math.Sqrt(d.mismatch/float64(d.compared)), "rms_reward", math.Sqrt(d.square/float64(d.compared)))
		d.compared = enough
	}
}
