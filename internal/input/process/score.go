package process

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/problem"
)

// A Controller answers each step's reading with an action. It must not keep or
// change the reading's slices.
type Controller func(Reading) (action []float64)

// A Score sums up a test episode. It is taken on the true states.
type Score struct {
	Cost   float64 // minus the sum of the problem's reward
	Error  float64 // mean absolute distance of the tracked states from their setpoints
	Travel float64 // total movement of the actions

	Outside int     // steps at which a state was past a limit
	Excess  float64 // the furthest that it was

	Runs, ShortRuns int // finished spells on or off, and those of fewer than MinSteps
	Goals           int // reached, by the robot

	Final []float64 // the full state at the end
}

// Test runs the test episode of a seed under a controller.
func (p *Plant) Test(testSeed uint64, control Controller) Score {
	return p.TestFor(p.Problem().Plant.EpisodeSteps, testSeed, control)
}

// TestFor scores only the first steps of that episode.
func (p *Plant) TestFor(steps int, testSeed uint64, control Controller) Score {
	prob := p.Problem()
	reward := rewardOf(prob)

	var score Score
	s, spells := p.Start(testSeed), make([]Spell, len(p.Drives))
	for range steps {
		state, previous := slices.Clone(s.True()), slices.Clone(s.Applied)
		disturbance, setpoint := now(s.Disturbance), now(s.Setpoint)
		s.Step(control(s.Reading))

		// A step is judged by the setpoint that it was chosen for.
		score.Cost -= reward(state, s.Applied, disturbance, setpoint, s.True(), setpoint, previous)
		if !p.Priced() {
			for i, loop := range p.Loops {
				score.Error += math.Abs(s.x[loop.State]-setpoint[i]) / float64(steps*len(p.Loops))
			}
		}
		for a, d := range p.Drives {
			score.Travel += math.Abs(s.Applied[a] - previous[a])
			if d.MinSteps == nil {
				continue
			}
			if s.Applied[a] != previous[a] {
				score.Runs++
				if !spells[a].MayEnd(d) {
					score.ShortRuns++
				}
			}
			spells[a].Add(s.Applied[a])
		}
		excess := 0.0
		for i, v := range prob.States {
			if v.Limit != nil {
				excess = max(excess, v.Limit[0].Value-s.x[i], s.x[i]-v.Limit[1].Value)
			}
		}
		if excess > 1e-6 { // resting on a limit is not passing it
			score.Outside++
			score.Excess = max(score.Excess, excess)
		}
	}
	score.Goals, score.Final = s.reached, s.x
	return score
}

// MoveWeight returns what a tracking plant's reward charges for each squared
// move of an action, where a squared error costs 1.
func (p *Plant) MoveWeight(action int) float64 {
	reward := rewardOf(p.Problem())
	state, setpoint := p.Rest[:len(p.Sensors)], make([]float64, len(p.setpoints))
	still, moved := make([]float64, len(p.Drives)), make([]float64, len(p.Drives))
	moved[action] = 1
	return reward(state, still, p.Ambient, setpoint, state, setpoint, still) - reward(state, moved, p.Ambient, setpoint, state, setpoint, still)
}

// rewardOf compiles the reward. Its arguments are the parts of its scope, in order.
func rewardOf(prob *problem.Problem) func(parts ...[]float64) float64 {
	reward := must(formula.Compile(prob.Reward, prob.Layout().RewardScope()))
	return func(parts ...[]float64) float64 { return reward.Eval(slices.Concat(parts...)) }
}

// A Spell is the time for which an on/off action has had its value. The zero
// Spell has been off for ever.
type Spell struct {
	value   float64
	steps   int
	started bool
}

// Add counts a step at a value.
func (s *Spell) Add(value float64) {
	if value != s.value {
		*s = Spell{value: value, started: true}
	}
	s.steps++
}

// Left returns the steps for which the spell must go on, to last for its MinSteps.
func (s *Spell) Left(d Drive) int {
	if !s.started {
		return 0
	}
	return max(d.MinSteps[int(s.value)]-s.steps, 0)
}

// MayEnd reports whether no steps are left.
func (s *Spell) MayEnd(d Drive) bool { return s.Left(d) == 0 }
