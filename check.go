package wary

import (
	"errors"
	"math"
	"slices"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// check refuses an observation that does not fit the problem.
func (ob *observer) check(o *plant.Observation) error {
	if err := ob.clock.check(o); err != nil {
		return err
	}
	p := ob.problem
	if len(o.State) != len(p.States) || o.Applied != nil && len(o.Applied) != len(p.Actions) ||
		len(o.Disturbance) > len(p.Disturbances) || len(o.Setpoint) > len(p.Setpoints) {
		return bad.Input("the observation has %d states, %d applied actions, %d disturbances and %d setpoints; the problem has %d, %d, %d and %d",
			len(o.State), len(o.Applied), len(o.Disturbance), len(o.Setpoint), len(p.States), len(p.Actions), len(p.Disturbances), len(p.Setpoints))
	}
	for i, v := range o.State {
		if s := &p.States[i]; wild(v) && !(s.Estimated() && math.IsNaN(v)) && s.Measured != problem.Never {
			return wildError("state."+s.Name, v)
		}
	}
	if o.Age != nil && len(o.Age) != len(p.States) {
		return bad.Input("the observation has %d ages for %d states", len(o.Age), len(p.States))
	}
	for i, age := range o.Age {
		if age < 0 || age > 0 && !p.States[i].Estimated() {
			return bad.Input(`the age of state.%s is %d; it must be 0 or, for a state with measured = "sometimes", more`, p.States[i].Name, age)
		}
	}
	for i, v := range o.Applied {
		if wild(v) && !math.IsNaN(v) {
			return wildError("applied."+p.Actions[i].Name, v)
		}
	}
	if o.Reward != nil && wild(*o.Reward) {
		return wildError("reward", *o.Reward)
	}
	if o.Time != nil && wild(*o.Time) {
		return wildError("time", *o.Time)
	}
	return errors.Join(ob.around.disturbances.check(o.Disturbance), ob.around.setpoints.check(o.Setpoint))
}

func wild(v float64) bool { return !(math.Abs(v) <= ensemble.MaxValue) }

func wildError(field string, v float64) error {
	return bad.Input("%s is %g; it must be finite, and at most %g in size", field, v, ensemble.MaxValue)
}

func hasNaN(values []float64) bool { return slices.ContainsFunc(values, math.IsNaN) }

// A rewardCheck looks for signs that the reward is not what the user meant.
type rewardCheck struct {
	problem *problem.Problem
	warn    warnFunc

	rewards, sum     float64
	compared         int
	mismatch, square float64 // sums of squares: the formula less the plant's reward, and the plant's
}

func (c *rewardCheck) check(t *transition, o *plant.Observation) {
	if math.IsNaN(t.reward) {
		c.warn("the reward is not a finite number at a real step, and counts as 0 in the return; check it for a division by zero, or a log or root of a negative")
		return
	}
	c.rewards++
	c.sum += t.reward
	canEnd := t.terminated || c.problem.Done != "" && c.rewards >= 5
	ownRules := c.problem.Plant.Gym != "" && c.problem.Reward == "" && c.problem.Done == "" // an environment means what it pays
	if canEnd && c.sum < 0 && c.problem.DoneReward == nil && !ownRules {
		c.warn("rewards are negative and episodes can end, so ending one early looks best; if an end is a failure, set a large negative done_reward, and if it is the goal, set done_reward = 0")
	}

	const enough, tolerance = 40, 0.05
	if o.Reward == nil || math.IsNaN(t.formula) || c.compared == enough {
		return
	}
	miss := math.Abs(t.formula - *o.Reward)
	if penalty := c.problem.DoneReward; t.terminated && penalty != nil { // the plant may count it or not
		miss = min(miss, math.Abs(t.formula-*penalty-*o.Reward))
	}
	c.mismatch += miss * miss
	c.square += *o.Reward * *o.Reward
	if c.compared++; c.mismatch > tolerance*tolerance*c.square && (c.compared == enough || t.terminated || o.Truncated) {
		c.warn("the reward formula disagrees with the plant's own reward; plans follow the formula, and returns report the plant's",
			"rms_difference", math.Sqrt(c.mismatch/float64(c.compared)), "rms_reward", math.Sqrt(c.square/float64(c.compared)))
		c.compared = enough
	}
}
