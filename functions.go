package wary

import (
	"fmt"
	"math"
)

// A Situation is what is known when an action is chosen, with a value for each
// variable in the problem's order.
type Situation struct {
	State, Disturbance, Setpoint, PrevAction []float64
}

// A Transition is one step, real or imagined, as a reward function sees it.
type Transition struct {
	Situation
	Action, NextState, NextSetpoint []float64
}

// situation reads the slots of the objective's Layout.
func (a *Agent) situation(v []float64) Situation {
	l := &a.objective.Layout
	return Situation{v[:l.Action()], v[l.Disturbance():l.Setpoint()], v[l.Setpoint():l.NextState()], v[l.PrevAction():l.Len()]}
}

// callReward calls the user's function. That may be on a worker, where a panic
// would end the program before the plant could be given its fallback.
func (a *Agent) callReward(v []float64) (reward float64) {
	defer func() {
		if cause := recover(); cause != nil {
			a.panicked.Store(new(fmt.Sprint("the reward function panicked: ", cause)))
			reward = math.NaN()
		}
	}()
	l := &a.objective.Layout
	return a.options.Reward(Transition{a.situation(v), v[l.Action():l.Disturbance()], v[l.NextState():l.NextSetpoint()], v[l.NextSetpoint():l.PrevAction()]})
}

// callBase shows the user's base policy a copy of the current step.
func (a *Agent) callBase() []float64 {
	copy(a.draft, a.vars)
	return a.options.Base(a.situation(a.draft))
}
