package plan

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/internal/model/nn"
	"github.com/wary/wary/problem"
)

func TestJByHand(t *testing.T) {
	r := newRig(t, basic, "reward=-next.x^2 - u^2", "planner.horizon=2")
	r.on(moves(1), func(x, u []float64) { x[0] = -2*x[0] + u[0] })
	r.in.Past.State[0] = 1
	// Under the actions 1 and -0.5, which cost 1.25:
	//
	//	member 1 passes through  2 and 1.5, for -(4 + 2.25) - 1.25 = -7.5
	//	member 2 passes through -1 and 1.5, for -(1 + 2.25) - 1.25 = -4.5
	//
	// The mean of the states, 0.5 and 1.5, would give -3.75.
	j, score := r.score(sequence{1, -0.5})
	if j[0] != -6 || score[0] != -6 {
		t.Errorf("J is %g and the score %g, want -6", j[0], score[0])
	}
}

func TestFormulaFunctionAndReturnAgree(t *testing.T) {
	p := complete(t, `
		reward = "x + 2*u + 3*d + 5*target + 7*next.x + 11*next.target + 13*prev.u"
		state = [{name = "x"}]
		action = [{name = "u", range = [0, 4]}]
		disturbance = [{name = "d"}]
		setpoint = [{name = "target"}]
		planner = {horizon = 2}`)
	function := func(v []float64) float64 { return v[0] + 2*v[1] + 3*v[2] + 5*v[3] + 7*v[4] + 11*v[5] + 13*v[6] }
	plant := func(x, input []float64) { x[0] += input[0] + input[1] }
	// The actions are 4 and 1, so x goes 1, 15, 36.
	const want = (1 + 2*4 + 3*10 + 5*100 + 7*15 + 11*200 + 13*3) + (15 + 2*1 + 3*20 + 5*200 + 7*36 + 11*300 + 13*4)
	for _, reward := range []func([]float64) float64{nil, function} {
		r := rigFor(t, p, reward, 1).on(plant)
		r.in.Past.State[0], r.in.Previous[0], r.in.Disturbance, r.in.Setpoint = 1, 3, []float64{10, 20}, []float64{100, 200, 300}
		j, _ := r.score(sequence{1, -0.5})
		near(t, "J", j[0], want, 1e-3)
		near(t, "the return", r.scorer.objective.Return(plant, []float64{1}, make([]float64, r.scorer.objective.Len()), &r.in, []float64{4, 1}), want, 0)
	}
}

func TestNothingIsEarnedAfterDone(t *testing.T) {
	// The first sequence ends at its second step, and would come back by way of a NaN.
	r := newRig(t, basic, "reward=x > 1.5 ? log(-x) : 1", "done=next.x > 1.5", "done_reward=-10", "planner.horizon=4")
	if j, _ := r.score(sequence{1, 1, -1, -1}, sequence{0, 0, 0, 0}, sequence{0, 0, 1, 1}); !slices.Equal(j, []float64{-8, 4, -6}) {
		t.Errorf("J is %v, want [-8 4 -6]", j)
	}
	near(t, "the return", r.scorer.objective.Return(moves(1), []float64{0}, make([]float64, r.scorer.objective.Len()), &r.in, []float64{1, 1, -1, -1}), -8, 0)
}

func TestInvalidScoresRankLast(t *testing.T) {
	for _, invalid := range []string{"log(-u)", "1/(u - u)", "-1/(u - u)"} {
		r := newRig(t, basic, "planner.horizon=1", "reward=u > 0 ? "+invalid+" : -1e6")
		if _, score := r.score(sequence{1}, sequence{-1}); !math.IsInf(score[0], -1) || r.scorer.best.sequence[0] != -1 {
			t.Errorf("%s: the scores are %v, and the best is %v", invalid, score, r.scorer.best.sequence)
		}
	}
}

func TestCautionByHand(t *testing.T) {
	for _, unit := range []float64{1e-4, 1, 1e4} {
		for _, caution := range []float64{0, 1, -0.5} {
			r := newRig(t, basic, "planner.horizon=1", fmt.Sprint("reward=next.x*", unit), fmt.Sprint("planner.caution=", caution))
			j, score := r.on(moves(1), moves(5)).score(sequence{1}) // returns of 1 and 5: a mean of 3, a deviation of 2
			near(t, "J", j[0]/unit, 3, 1e-6)
			near(t, "the score", score[0]/unit, 3-2*caution, 1e-6)
			if caution == 0 && score[0] != j[0] {
				t.Errorf("without caution the score is %v, and J is %v", score[0], j[0])
			}
		}
	}
}

// jittery adds each particle's noise to the action.
type jittery struct{ Rollout }

func (j jittery) Step(input []formula.Vec, noise []float32) {
	u := input[0]
	u.Offset += float64(noise[0])
	j.Rollout.Step([]formula.Vec{u}, nil)
}

func noisy(m Model) Model {
	quiet := m.NewRollout
	m.Noisy, m.NewRollout = true, func(p nn.Precision) Rollout { return jittery{quiet(p)} }
	return m
}

func TestParticlesSampleTheNoise(t *testing.T) {
	r := newRig(t, basic, "reward=-next.x^2", "planner.horizon=3", "model.members=1", "planner.particles=1000")
	j, _ := r.using(noisy(Exact(1, 1, moves(1)))).score(sequence{0, 0, 0}, sequence{0, 0, 0})
	near(t, "J of a random walk", j[0], -(1 + 2 + 3), 0.8)
	if j[0] != j[1] {
		t.Errorf("equal candidates met different luck: %v", j)
	}
}

func TestLimitsHoldAcrossParticles(t *testing.T) {
	r := newRig(t, basic, "reward=next.x", "state.x.limit=[-inf,0]", "action.u.range=[-5,5]", "planner.horizon=1", "model.members=1", "planner.particles=20")
	if u := r.using(noisy(Exact(1, 1, moves(1)))).decide().Actions[0]; u > -1 || u < -4 {
		t.Errorf("it aims at %g, with noise of 1 and a limit at 0", u)
	}
}

func TestAllowed(t *testing.T) {
	slow, stepped := problem.Action{Range: []float64{0, 10}, MaxChange: 0.1}, problem.Action{Values: []float64{0, 1, 2, 10}, MaxChange: 2}
	for _, c := range []struct {
		action              *problem.Action
		asked, before, want float64
	}{
		{&slow, 9, 0.2, 0.3}, // though 0.2 + 0.1 rounds up
		{&slow, math.Inf(1), math.NaN(), 10},
		{&slow, 5, 50, 10},
		{&stepped, 1.4, 0, 1},
		{&stepped, 10, 0, 2},
		{&stepped, 0, 10, 10},
		{&stepped, math.Inf(-1), math.NaN(), 0},
	} {
		if got := Allowed(c.action, c.asked, c.before); got != c.want {
			t.Errorf("%+v: %g after %g gave %v, want %g", *c.action, c.asked, c.before, got, c.want)
		}
	}
}

// learned fits three small members to x' = 0.8x + u[t-delay] and a little noise.
func learned(t *testing.T, delay int) Model {
	t.Helper()
	p := complete(t, basic, "model.members=3", "model.hidden=[8,8]", "learn.updates=400", fmt.Sprint("model.history=", delay+1))
	rng := rand.New(rand.NewPCG(1, 0))
	e := series.Episode{State: []float64{0}}
	for row := range 200 {
		e.Input = append(e.Input, 2*rng.Float64()-1)
		e.State = append(e.State, 0.8*e.State[row]+e.Input[max(row-delay, 0)]+0.01*rng.NormFloat64())
	}
	return fit(t, p, e)
}

// fit learns a model, with a reward if the episodes have one.
func fit(t *testing.T, p *problem.Problem, episodes ...series.Episode) Model {
	t.Helper()
	d := &series.Data{States: len(p.States), Inputs: len(p.Actions), Episodes: episodes}
	m, err := ensemble.Refit(t.Context(), p, d, nil, ensemble.Options{Pool: pool.New(1), Reward: episodes[0].Reward != nil})
	if err != nil {
		t.Fatal(err)
	}
	return Learned(m)
}
