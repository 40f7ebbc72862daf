package wary_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/wary/wary"
	"github.com/wary/wary/plant"
)

func TestLearnsThePendulum(t *testing.T) {
	learner, conn := taskAgent(t, "pendulum", wary.Options{Seed: 1}, "model.hidden=[32,32]", "model.members=3")
	learned := learner.play(conn, 3)
	oracle, conn := taskAgent(t, "pendulum", wary.Options{Seed: 1, TrueModel: true})
	exact := oracle.play(conn, 3)
	if len(learned) != 4 || len(exact) != 3 {
		t.Fatalf("episodes: %+v and %+v", learned, exact)
	}
	if learner.states[0] != oracle.states[0] {
		t.Errorf("episode 3 starts at %g and at %g", learner.states[0], oracle.states[0])
	}
	// One more swing costs about 120.
	if got, want := learned[2].Return+learned[3].Return, exact[1].Return+exact[2].Return; got < want-150 || want < -750 {
		t.Errorf("episodes 2 and 3 return %.0f, and %.0f on the true equations", got, want)
	}
	if theta := learner.states[200]; math.Cos(theta) < 0.98 {
		t.Errorf("the pendulum ends at %g", theta)
	}
	if optimism := *exact[0].Optimism; math.Abs(optimism) > 1e-3 {
		t.Errorf("optimism on the true equations is %g", optimism)
	}
}

func TestEveryPlannerLearns(t *testing.T) {
	for _, set := range [][]string{
		{"planner.kind=shooting", "planner.horizon=2"}, {"planner.kind=cem", "planner.horizon=3"}, {"planner.kind=icem"}, {"planner.kind=mppi"}, {"planner.kind=ilqr"},
		{"planner.precision=bf16", "model.hidden=[9,7]"}, {"model.noise=none", "model.members=1"}, {"learn.max_rows=40"},
	} {
		t.Run(fmt.Sprint(set), func(t *testing.T) {
			a := toyAgent(t, wary.Options{}, set...)
			a.play(new(toy), 1)
			a.settles(2, 0.2)
		})
	}
}

func TestOneSeedGivesOneRun(t *testing.T) {
	run := func(seed uint64, workers int) []wary.Decision {
		a, conn := taskAgent(t, "heater", wary.Options{Seed: seed, Workers: workers}, "plant.episode_steps=20",
			"learn.base_steps=60", "learn.retrain_every=10", "learn.updates=10", "model.hidden=[8]", "model.history=3")
		a.play(conn, 2)
		return a.decisions
	}
	want := run(1, 1)
	for _, workers := range []int{2, 5} {
		if !reflect.DeepEqual(run(1, workers), want) {
			t.Errorf("%d workers changed the run", workers)
		}
	}
	if reflect.DeepEqual(run(2, 1), want) {
		t.Error("another seed gave the same run")
	}
}

func TestControlInAnyUnits(t *testing.T) {
	for _, c := range []struct{ origin, unit float64 }{{0, 1}, {0, 1e-4}, {0, 1e4}, {1e5, 0.25}} {
		target := c.origin + 2*c.unit
		a := toyAgent(t, wary.Options{}, fmt.Sprint("setpoint.target.value=", target))
		a.play(&toy{report: func(o *plant.Observation) { o.State[0] = c.origin + c.unit*o.State[0] }}, 1)
		a.settles(target, 0.1*c.unit)
	}
}

func TestDeadTime(t *testing.T) {
	a := toyAgent(t, wary.Options{}, "model.history=auto", "learn.base_steps=240", "learn.retrain_every=0", "planner.horizon=12",
		"reward=-(next.x - target)^2 - 0.1*(u - prev.u)^2")
	a.play(&toy{delay: 3}, 1)
	if h := a.Model().History(); h < 4 {
		t.Errorf("it chose a history of %d", h)
	}
	a.settles(2, 0.2)
}

// The leak would leave a planner that trusted its model 0.3 short.
func TestNoSteadyOffset(t *testing.T) {
	teacher := toyAgent(t, wary.Options{})
	teacher.play(new(toy), 1)
	leaky := new(toy)
	leaky.report = func(o *plant.Observation) {
		leaky.x -= 0.3
		o.State[0] = leaky.x
	}
	a := toyAgent(t, wary.Options{Model: teacher.Model()}, "learn.retrain_every=0", "learn.base=default")
	if episodes := a.play(leaky, 1); len(episodes) != 1 || a.Progress().Fits != 0 {
		t.Errorf("a frozen model led to %+v and %+v", episodes, a.Progress())
	}
	if mean := stat.Mean(a.states[40:], nil); math.Abs(mean-2) > 0.04 {
		t.Errorf("x settles at %g", mean)
	}
}

func TestSetpointsArePreviewedAndChangeable(t *testing.T) {
	// From 0 to 5 takes seven steps.
	a := toyAgent(t, wary.Options{}, "setpoint.target.schedule=[[0,0],[10,5]]", "learn.retrain_every=0")
	p := new(toy)
	a.play(p, 1)
	if math.Abs(a.states[2]) > 0.5 || a.states[9] < 1 {
		t.Errorf("the setpoint steps at t = 10, and x goes %.2f", a.states[:12])
	}
	p.report = func(o *plant.Observation) {
		if len(p.actions) == 20 {
			o.Setpoint = [][]float64{{-1}}
		}
	}
	a.play(p, 2)
	a.settles(-1, 0.2)
}

func TestLearnsTheRewardAndTheEnd(t *testing.T) {
	// The reward grows towards a cliff at 2.
	cliff := &toy{report: func(o *plant.Observation) {
		o.Reward, o.Terminated = new(3+o.State[0]), o.State[0] > 2
	}}
	a := toyAgent(t, wary.Options{}, "reward=default", "learn.base_steps=400", "learn.updates=300", "model.hidden=[16,16]")
	episodes := a.play(cliff, 3)
	if !slices.ContainsFunc(episodes, func(e wary.Episode) bool { return e.Policy == wary.Base && e.Terminated }) {
		t.Fatal("the base policy never fell off")
	}
	if e := episodes[len(episodes)-1]; e.Terminated || e.Return < 60*3.5 {
		t.Errorf("got %+v by way of %.2f", e, a.states)
	}
}

func TestRewardFunctionSeesTheWholeTransition(t *testing.T) {
	var got wary.Transition
	p := toyWithWind(t)
	a := agentFor(t, p, wary.Options{Reward: func(step wary.Transition) float64 {
		got = step
		if want := "{{[1] [3] [4] [0.25]} [0.5] [5] [6]}"; fmt.Sprint(step) != want {
			t.Errorf("got %v, want %s", step, want)
		}
		return 0
	}})
	a.tell(plant.Observation{State: []float64{1}, Applied: []float64{0.25}, Disturbance: [][]float64{{3}}, Setpoint: [][]float64{{4, 6}}})
	if a.tell(plant.Observation{State: []float64{5}, Applied: []float64{0.5}}); got.State == nil {
		t.Error("the function was not called")
	}
}

func TestRandomBaseOnTheHeater(t *testing.T) {
	for seed := range uint64(10) {
		a, conn := taskAgent(t, "heater", wary.Options{Seed: seed}, "planner.kind=base", "state.T.limit=[-inf,50]")
		a.play(conn, 1)
		before, held := 0.0, 0
		for _, d := range a.decisions[:200] {
			q := d.Action[0]
			if math.Abs(q-before) > 25 || q < 0 || q > 100 {
				t.Fatalf("seed %d: Q goes from %g to %g", seed, before, q)
			}
			if q == before {
				held++
			}
			before = q
		}
		if peak := slices.Max(a.states); peak > 54 || peak < 40 || held < 50 {
			t.Errorf("seed %d: T peaks at %.1f with a limit of 50, and Q stands still at %d steps", seed, peak, held)
		}
	}
}

func TestAGoalIsNotPutOff(t *testing.T) {
	// At full power it takes four steps, and any plan that arrives earns the same.
	a := toyAgent(t, wary.Options{}, "reward=next.x > 3", "done=next.x > 3", "planner.horizon=20", "learn.updates=300")
	episodes := a.play(new(toy), 3)
	if e := episodes[len(episodes)-1]; !e.Terminated || e.Steps > 6 {
		t.Errorf("got %+v", e)
	}
}
