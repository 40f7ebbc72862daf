package plan

import (
	"fmt"
	"math"
	"slices"

	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/problem"
)

// An Objective says what one step is worth, and what it must keep to. Its
// methods take the step's variables in the slots of its Layout.
type Objective struct {
	formula.Layout
	Limits      []Limit
	Constraints []Constraint

	reward         *formula.Formula // may be nil
	done, terminal expression       // likewise
	function       func(vars []float64) float64
	doneReward     float64
	inequalities   []*formula.Formula // of all the constraints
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
	if p.Terminal != "" {
		if o.terminal, err = formula.Compile(p.Terminal, o.PolicyScope()); err != nil {
			return nil, fmt.Errorf("terminal: %w", err)
		}
	}
	if p.DoneReward != nil {
		o.doneReward = *p.DoneReward
	}
	if err := o.addLimits(p); err != nil {
		return nil, err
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

// A variableKind says how a slot of the Layout depends on a plan.
type variableKind int

const (
	given variableKind = iota // a disturbance or a setpoint
	stateBefore
	stateAfter
	actionNow
	actionBefore
)

// variable returns a slot's kind, and which state or action it holds.
func (o *Objective) variable(slot int) (variableKind, int) {
	switch {
	case slot < o.Action():
		return stateBefore, slot
	case slot < o.Disturbance():
		return actionNow, slot - o.Action()
	case slot >= o.NextState() && slot < o.NextSetpoint():
		return stateAfter, slot - o.NextState()
	case slot >= o.PrevAction() && slot < o.PrevAction()+len(o.Actions):
		return actionBefore, slot - o.PrevAction()
	}
	return given, 0
}

// controlled reports whether a plan can change a slot.
func (o *Objective) controlled(slot int) bool {
	kind, _ := o.variable(slot)
	return kind != given
}

// economic reports whether the reward reads no state, so that only the limits hold a plan back.
func (o *Objective) economic() bool {
	return o.reward != nil && !slices.ContainsFunc(o.reward.Slots(), func(slot int) bool {
		kind, _ := o.variable(slot)
		return kind == stateBefore || kind == stateAfter
	})
}

// pricesMoves reports whether the reward may charge for changing an action.
func (o *Objective) pricesMoves() bool {
	for i := range o.Actions {
		if o.reward == nil || o.reward.Uses(o.PrevAction()+i) {
			return true
		}
	}
	return false
}

// hasSlope reports whether J may have a gradient in the actions.
func (o *Objective) hasSlope() bool {
	slopes := func(e expression) bool { return e != nil && e.HasSlope(o.controlled) }
	return !o.Learned() && (slopes(o.rewardExpression()) || slopes(o.terminal))
}

// fillSignals sets step t's disturbances and setpoints.
func (o *Objective) fillSignals(vars []float64, in *Input, t int) {
	d, p := len(o.Disturbances), len(o.Setpoints)
	copy(vars[o.Disturbance():], in.Disturbance[t*d:][:d])
	copy(vars[o.Setpoint():], in.Setpoint[t*p:][:p])
	copy(vars[o.NextSetpoint():], in.Setpoint[(t+1)*p:][:p])
}

// fill sets all of step t's variables but the states, given every action.
func (o *Objective) fill(vars []float64, in *Input, actions []float64, t int) {
	a := len(o.Actions)
	o.fillSignals(vars, in, t)
	copy(vars[o.Action():], actions[t*a:][:a])
	if t == 0 {
		copy(vars[o.PrevAction():], in.Previous)
	} else {
		copy(vars[o.PrevAction():], actions[(t-1)*a:][:a])
	}
}

// fillAtRest sets step t's variables as if the state and the action stood still.
func (o *Objective) fillAtRest(vars []float64, in *Input, t int, state, action []float64) {
	o.fillSignals(vars, in, t)
	copy(vars, state[:len(o.States)])
	copy(vars[o.NextState():], state[:len(o.States)])
	copy(vars[o.Action():], action[:len(o.Actions)])
	copy(vars[o.PrevAction():], action[:len(o.Actions)])
}

// moveOn turns the variables of a plan's last step into those of terminal.
func moveOn[T any](o *Objective, vars []T) {
	copy(vars, vars[o.NextState():o.NextSetpoint()])
	copy(vars[o.Setpoint():], vars[o.NextSetpoint():o.PrevAction()])
	copy(vars[o.PrevAction():], vars[o.Action():o.Disturbance()])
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
			return total
		}
	}
	if o.terminal != nil {
		moveOn(o, vars)
		total += o.terminal.Eval(vars)
	}
	return total
}
