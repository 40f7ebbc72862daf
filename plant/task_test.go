package plant

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/internal/input/task"
	"github.com/wary/wary/problem"
)

func taskProblem(name string) *problem.Problem {
	return must(problem.Parse(name, must(task.Find(name)).File()))
}

func simOf(conn Conn) *task.Sim { return conn.(interface{ Sim() *task.Sim }).Sim() }

func TestTasksRunFromTheirFiles(t *testing.T) {
	for _, name := range task.Names() {
		conn, _ := start(t, taskProblem(name))
		twin := simOf(conn).Task().NewSim()
		twin.Reset(7)
		for range 50 {
			obs := step(t, conn, 1)
			twin.Step([]float64{1})
			near(t, name, obs.State, twin.Measured(), 0)
			for i, flow := range twin.Disturbance() {
				near(t, name, obs.Disturbance[i], []float64{flow}, 0)
			}
		}
		if twin.Task().Name != name {
			t.Errorf("the file of %s runs %s", name, twin.Task().Name)
		}
	}
}

func TestTaskSuppliesWhatIsLeftOut(t *testing.T) {
	conn, obs := start(t, &problem.Problem{Reward: "-abs(T - target)", Plant: problem.Plant{Task: "heater"}})
	if p := conn.Problem(); p.Reward != "-abs(T - target)" || p.Step != 1 || p.Actions[0].MaxChange != 25 || len(obs.Disturbance) != 1 {
		t.Errorf("got %+v and %+v", p, obs)
	}
}

func TestTaskRefusals(t *testing.T) {
	for want, change := range map[string]func(*problem.Problem){
		"has 2 states":      func(p *problem.Problem) { p.States = p.States[:1] },
		"advance by 0.05 s": func(p *problem.Problem) { p.Step = 1 },
		"no built-in task":  func(p *problem.Problem) { p.Plant.Task = "kettle" },
	} {
		p := taskProblem("pendulum")
		change(p)
		_, err := Open(t.Context(), p)
		if mentions(t, err, want); !bad.IsInput(err) {
			t.Errorf("not bad input: %v", err)
		}
	}
}

func near(t *testing.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	for i := range max(len(got), len(want)) {
		if len(got) != len(want) || !(math.Abs(got[i]-want[i]) <= tolerance) {
			t.Fatalf("%s: got %v, want %v", what, got, want)
		}
	}
}

// judge evaluates the formulas of a problem with one action on a step.
func judge(p *problem.Problem, state []float64, action float64, next []float64) (reward float64, done bool) {
	layout := formula.Layout{States: p.StateNames(), Actions: p.ActionNames()}
	vars := make([]float64, layout.Len())
	copy(vars[layout.State():], state)
	copy(vars[layout.NextState():], next)
	vars[layout.Action()] = action
	eval := func(src string) float64 { return must(formula.Compile(src, layout.RewardScope())).Eval(vars) }
	return eval(p.Reward), p.Done != "" && eval(p.Done) != 0
}

// Gymnasium's observations are float32, so each step starts again from the last.

func TestPendulumIsGymnasiums(t *testing.T) {
	env, obs := start(t, gymProblem(t, "Pendulum-v1"))
	own, _ := start(t, taskProblem("pendulum"))
	rng, fastest := rand.New(rand.NewPCG(1, 2)), 0.0
	for i := 1; i <= 200; i++ {
		theta, omega := math.Atan2(obs.State[1], obs.State[0]), obs.State[2]
		u := math.Copysign(1+rng.Float64(), omega) // pumps it up to the speed limit
		copy(simOf(own).Full(), []float64{theta, omega})
		x := step(t, own, u).State
		obs = step(t, env, u)
		near(t, "state", []float64{math.Cos(x[0]), math.Sin(x[0]), x[1]}, obs.State, 1e-5)
		reward, _ := judge(own.Problem(), []float64{theta, omega}, u, x)
		near(t, "reward", []float64{reward}, []float64{*obs.Reward}, 1e-4)
		if obs.Terminated || obs.Truncated != (i == 200) {
			t.Fatalf("step %d: %+v", i, obs)
		}
		fastest = max(fastest, math.Abs(x[1]))
	}
	if fastest != 8 {
		t.Errorf("the top speed was %g", fastest)
	}
}

func TestCartpoleIsGymnasiums(t *testing.T) {
	env, obs := start(t, gymProblem(t, "CartPole-v1"))
	own, _ := start(t, taskProblem("cartpole"))
	rng, falls := rand.New(rand.NewPCG(1, 2)), uint64(0)
	for range 300 {
		right, before := float64(rng.IntN(2)), obs.State
		copy(simOf(own).Full(), before)
		x := step(t, own, 2*right-1).State
		obs = step(t, env, right)
		near(t, "state", x, obs.State, 1e-5)
		if reward, done := judge(own.Problem(), before, 2*right-1, x); reward != *obs.Reward || done != obs.Terminated || obs.Truncated {
			t.Fatalf("reward %g and done %v, but Gymnasium says %+v", reward, done, obs)
		}
		if obs.Terminated {
			falls++
			obs = must(env.Reset(t.Context(), falls))
		}
	}
	if falls == 0 {
		t.Error("the pole never fell")
	}
}
