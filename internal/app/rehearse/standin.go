package rehearse

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// runaway is how many spreads beyond its training values a state may go before
// the member's predictions mean nothing.
const runaway = 100

// A standIn is a plant played by a model of one member, noise included.
type standIn struct {
	problem *problem.Problem
	model   *ensemble.Model
	script  *script
	probe   *ensemble.Probe
	heads   *ensemble.Rollout

	random *rand.Rand
	window ensemble.Window
	step   int
	lost   string // the state that ran away, if one did
}

func newStandIn(p *problem.Problem, member *ensemble.Model, s *script) *standIn {
	return &standIn{problem: p, model: member, script: s, probe: member.NewProbe(), heads: member.NewRollout(1)}
}

// Past gives the agent the rows before the start.
func (s *standIn) Past() ensemble.Window { return s.script.past }

func (s *standIn) Reset(_ context.Context, key uint64) (plant.Observation, error) {
	p, past := s.problem, s.script.past
	s.random, s.step = seed.Rand(key), 0
	s.window = ensemble.Window{State: slices.Clone(past.State), Input: slices.Clone(past.Input)}
	o := s.observe()
	o.Applied = past.Input[len(past.Input)-len(p.Actions)-len(p.Disturbances):][:len(p.Actions)]
	return o, nil
}

func (s *standIn) Step(_ context.Context, action []float64) (plant.Observation, error) {
	states, input := s.problem.States, slices.Clone(action)
	for _, d := range s.script.disturbances {
		input = append(input, d.at(s.step))
	}
	w := &s.window
	w.Input = append(w.Input, input...)
	reward, ends := s.learned(input)

	next, variance := make([]float64, len(states)), make([]float64, len(states))
	s.probe.Next(0, *w, next, variance)
	for i, state := range states {
		if s.model.Training().Rows > 0 { // or else nothing is known of the noise
			next[i] += math.Sqrt(variance[i]) * s.random.NormFloat64()
		}
		if state.Range != nil && !state.Angle {
			next[i] = min(max(next[i], state.Range[0]), state.Range[1])
		}
		low, high := s.model.Seen(i)
		if !(math.Abs(next[i]) <= ensemble.MaxValue) || state.Name == s.probe.Undefined() || !state.Angle && !s.model.Anywhere(i) && max(low-next[i], next[i]-high) > runaway*s.model.Scale(i) {
			next[i], s.lost = w.State[len(w.State)-len(states)+i], state.Name
		}
	}
	w.State = append(w.State, next...)
	if len(w.State) > s.model.History()*len(states) {
		w.State, w.Input = w.State[len(states):], w.Input[len(input):]
	}
	s.step++
	o := s.observe()
	o.Reward, o.Terminated, o.Truncated = reward, ends, s.lost != ""
	return o, nil
}

// learned asks the member for a step's reward and ending, where the problem has
// no formula for them.
func (s *standIn) learned(input []float64) (reward *float64, ends bool) {
	needsReward, needsEnding := s.problem.Reward == "", s.problem.Done == "" && s.model.Training().Ending
	if !needsReward && !needsEnding {
		return nil, false
	}
	rows := make([]formula.Vec, len(input))
	for i, v := range input {
		rows[i] = formula.Vec{Offset: v}
	}
	s.heads.Start([]int{0}, kernel.Lanes, s.window, nil)
	s.heads.Step(rows, nil)
	ends = needsEnding && s.random.Float32() < s.heads.Ending()[0]
	if needsReward {
		r := s.heads.Reward()
		reward = new(r.Offset + r.Scale*float64(r.X[0]))
		if ends {
			*reward += s.model.Training().EndReward
		}
	}
	return reward, ends
}

func (s *standIn) observe() plant.Observation {
	ahead := plan.LongestHorizon(s.problem) + 1
	return plant.Observation{
		State:       s.window.State[len(s.window.State)-len(s.problem.States):],
		Disturbance: previews(s.script.disturbances, s.step, ahead),
		Setpoint:    previews(s.script.setpoints, s.step, ahead),
	}
}
