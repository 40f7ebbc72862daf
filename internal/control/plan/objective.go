package plan

import (
	"fmt"
	"math"
	"slices"

	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/problem"
)

// An Objective says what one step is worth. Its methods take the step's
// variables in the slots of its Layout.
type Objective struct {
	formula.Layout
	reward     *formula.Formula
	function   func(vars []float64) float64
	done       *formula.Formula
	doneReward float64
	Limits     []Limit
}

// A Limit keeps one state on one side of a bound.
type Limit struct {
	State int
	Sign  float64 // 1 for an upper limit, -1 for a lower

	value    float64
	setpoint int // -1 for the value
}

// Bound returns the limit, given the setpoints.
func (l Limit) Bound(setpoint []float64) float64 {
	if l.setpoint >= 0 {
		return setpoint[l.setpoint]
	}
	return l.value
}

// Excess returns how far the state is past the limit; inside, it is negative.
func (l Limit) Excess(state, setpoint []float64) float64 {
	return l.Sign * (state[l.State] - l.Bound(setpoint))
}

// NewObjective compiles a complete problem's formulas. A function takes the
// place of the reward formula. With neither, the model supplies the reward.
func NewObjective(p *problem.Problem, function func(vars []float64) float64) (o *Objective, err error) {
	o = &Objective{function: function, Layout: p.Layout()}
	if p.Reward != "" && function == nil {
		if o.reward, err = formula.Compile(p.Reward, o.RewardScope()); err != nil {
			return nil, fmt.Errorf("reward: %w", err)
		}
	}
	if p.Done != "" {
		if o.done, err = formula.Compile(p.Done, o.RewardScope()); err != nil {
			return nil, fmt.Errorf("done: %w", err)
		}
	}
	if p.DoneReward != nil {
		o.doneReward = *p.DoneReward
	}
	for s, state := range p.States {
		for end, b := range state.Limit {
			if b.Setpoint != "" || !math.IsInf(b.Value, 0) {
				o.Limits = append(o.Limits, Limit{s, float64(2*end - 1), b.Value, slices.Index(o.Setpoints, b.Setpoint)})
			}
		}
	}
	return o, nil
}

// Learned reports whether the model must supply the reward.
func (o *Objective) Learned() bool { return o.reward == nil && o.function == nil }

// Reward returns a step's reward, with the done reward if it ends an episode.
// A learned reward is NaN.
func (o *Objective) Reward(vars []float64, ends bool) float64 {
	reward := math.NaN()
	if o.function != nil {
		reward = o.function(vars)
	} else if o.reward != nil {
		reward = o.reward.Eval(vars)
	}
	if ends {
		reward += o.doneReward
	}
	return reward
}

// Done reports whether the done formula ends an episode at this step.
func (o *Objective) Done(vars []float64) bool {
	return o.done != nil && math.Abs(o.done.Eval(vars)) > 0
}

// fill sets all of step t's variables but the states, given every action.
func (o *Objective) fill(vars []float64, in *Input, actions []float64, t int) {
	a, d, p := len(o.Actions), len(o.Disturbances), len(o.Setpoints)
	copy(vars[o.Action():], actions[t*a:][:a])
	copy(vars[o.Disturbance():], in.Disturbance[t*d:][:d])
	copy(vars[o.Setpoint():], in.Setpoint[t*p:][:p])
	copy(vars[o.NextSetpoint():], in.Setpoint[(t+1)*p:][:p])
	if t == 0 {
		copy(vars[o.PrevAction():], in.Previous)
	} else {
		copy(vars[o.PrevAction():], actions[(t-1)*a:][:a])
	}
}

// Return sums the rewards of a plan's actions on known equations, from state
// x. It overwrites x, and vars, which has room for the Layout.
func (o *Objective) Return(step Equations, x, vars []float64, in *Input, actions []float64) (total float64) {
	for t := range len(actions) / len(o.Actions) {
		o.fill(vars, in, actions, t)
		copy(vars, x[:len(o.States)])
		step(x, vars[o.Action():o.Setpoint()])
		copy(vars[o.NextState():], x[:len(o.States)])
		done := o.Done(vars)
		if total += o.Reward(vars, done); done {
			break
		}
	}
	return total
}
