package wary

import (
	"fmt"
	"math"
	"sync/atomic"

	"github.com/wary/wary/internal/input/formula"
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

// functions calls the user's Go functions with the slots of a Layout.
type functions struct {
	reward func(Transition) float64
	base   func(Situation) []float64
	layout *formula.Layout

	panicked atomic.Pointer[string] // what the reward function said, since the last decision
	scratch  []float64
}

func (f *functions) situation(v []float64) Situation {
	l := f.layout
	return Situation{v[:l.Action()], v[l.Disturbance():l.Setpoint()], v[l.Setpoint():l.NextState()], v[l.PrevAction():l.Len()]}
}

// rewardOfSlots returns callReward, or nil if there is no function.
func (f *functions) rewardOfSlots() func([]float64) float64 {
	if f.reward == nil {
		return nil
	}
	return f.callReward
}

// callReward may run on a worker, where a panic would end the program before
// the plant could be given its fallback.
func (f *functions) callReward(v []float64) (reward float64) {
	defer func() {
		if cause := recover(); cause != nil {
			f.panicked.Store(new(fmt.Sprint("the reward function panicked: ", cause)))
			reward = math.NaN()
		}
	}()
	l := f.layout
	return f.reward(Transition{f.situation(v), v[l.Action():l.Disturbance()], v[l.NextState():l.NextSetpoint()], v[l.NextSetpoint():l.PrevAction()]})
}

// callBase shows the base policy a copy of the values.
func (f *functions) callBase(vars []float64) []float64 {
	f.scratch = append(f.scratch[:0], vars...)
	return f.base(f.situation(f.scratch))
}
