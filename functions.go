package wary

import (
	"fmt"
	"math"
	"sync/atomic"

	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/problem"
)

// A Situation is what is known when an action is chosen, with a value for each
// variable in the problem's order.
type Situation struct {
	State, Disturbance, Setpoint, PrevAction []float64
}

// A Transition is one step, real or imagined, as Options.Reward and Options.Done see it.
type Transition struct {
	Situation
	Action, NextState, NextSetpoint []float64
}

// functions calls the user's Go code, with the slots of a Layout. The planner may call
// it on a worker, where a panic would end the program before the plant could be given
// its fallback, so each such call recovers.
type functions struct {
	options *Options
	layout  *formula.Layout

	panicked atomic.Pointer[string] // what a function said, since the last decision
	scratch  []float64
}

// objective returns the problem's, with the functions in place of its formulas.
func (f *functions) objective(p *problem.Problem) (*plan.Objective, error) {
	var reward, done, terminal func([]float64) float64
	if f.options.Reward != nil {
		reward = f.callReward
	}
	if f.options.Done != nil {
		done = f.callDone
	}
	if f.options.Terminal != nil {
		terminal = f.callTerminal
	}
	o, err := plan.NewObjective(p, reward)
	if err == nil {
		o.Replace(done, terminal)
		f.layout = &o.Layout
	}
	return o, err
}

func (f *functions) situation(v []float64) Situation {
	l := f.layout
	return Situation{v[:l.Action()], v[l.Disturbance():l.Setpoint()], v[l.Setpoint():l.NextState()], v[l.PrevAction():l.Len()]}
}

func (f *functions) transition(v []float64) Transition {
	l := f.layout
	return Transition{f.situation(v), v[l.Action():l.Disturbance()], v[l.NextState():l.NextSetpoint()], v[l.NextSetpoint():l.PrevAction()]}
}

// rescue, when deferred, notes a panic and makes the result, if there is one, NaN.
func (f *functions) rescue(who string, result *float64) {
	if cause := recover(); cause != nil {
		if f.panicked.Store(new(fmt.Sprint(who, " panicked: ", cause))); result != nil {
			*result = math.NaN()
		}
	}
}

func (f *functions) callReward(v []float64) (reward float64) {
	defer f.rescue("the reward function", &reward)
	return f.options.Reward(f.transition(v))
}

func (f *functions) callDone(v []float64) (done float64) {
	defer f.rescue("the done function", &done)
	if f.options.Done(f.transition(v)) {
		return 1
	}
	return 0
}

func (f *functions) callTerminal(v []float64) (value float64) {
	defer f.rescue("the terminal function", &value)
	return f.options.Terminal(f.situation(v))
}

func (f *functions) callSimulator(s Simulator, states, inputs [][]float64) {
	defer f.rescue("a simulator", nil)
	s.Step(states, inputs)
}

func (f *functions) callSearch(o *plan.Outside) []float64 {
	defer f.rescue("the search", nil)
	return f.options.Search((*Scorer)(o))
}

// callBase shows the base policy a copy of the values.
func (f *functions) callBase(vars []float64) []float64 {
	f.scratch = append(f.scratch[:0], vars...)
	return f.options.Base(f.situation(f.scratch))
}
