package wary_test

import (
	"fmt"
	"log/slog"
	"math"
	"slices"
	"testing"

	"github.com/wary/wary"
	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/input/process"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

var onOff = []string{"action.u.values=[0,1]", "action.u.min_steps=[3,5]"}

func TestMinStepsHoldsUnderEveryPolicy(t *testing.T) {
	for _, set := range [][]string{nil, {"learn.base={u='1 - prev.u'}", "learn.dither.u=1"}} {
		p, switches := new(toy), 0
		a := toyAgent(t, wary.Options{}, append(set, onOff...)...)
		for e, err := range a.Run(t.Context(), p, 1) {
			if err != nil {
				t.Fatal(err)
			}
			for from, to := 0, 1; to < len(p.actions); to++ {
				if p.actions[to] == p.actions[from] {
					continue
				}
				if to-from < []int{3, 5}[int(p.actions[from])] && from > 0 {
					t.Errorf("%v, %s episode: %v", set, e.Policy, p.actions)
				}
				from, switches = to, switches+1
			}
		}
		if switches < 6 {
			t.Errorf("%v: %d switches show nothing", set, switches)
		}
	}
}

func TestMinStepsHoldsAcrossRestartsButNotForTheFallback(t *testing.T) {
	o, got := wary.Options{Dir: t.TempDir(), Resume: true}, ""
	for step := range 16 {
		a := toyAgent(t, o, append(onOff, "planner.kind=base", "learn.base={u='1 - prev.u'}", "action.u.fallback=0")...)
		x := 1.0
		if step == 10 {
			x = -9999
		}
		got += fmt.Sprint(a.tell(seeing(x)).Action[0])
		a.Close()
	}
	if want := "1111100011000111"; got != want {
		t.Errorf("the actions are %s, want %s", got, want)
	}
}

func TestAMovingRangeHoldsUnderEveryPolicy(t *testing.T) {
	p, err := problem.Parse("toy", []byte(toyProblem), "action.u.range=[-1,target]", "setpoint.target.schedule=[[0,1],[20,-0.5],[40,0.25]]", "reward=next.x", "action.u.fallback=1 + 0*x", "action.u.safe=1")
	if err != nil {
		t.Fatal(err)
	}
	rig, o := new(toy), wary.Options{Dir: t.TempDir(), Resume: true}
	rig.report = func(o *plant.Observation) {
		if len(rig.actions) == 30 {
			o.State[0] = -9999
		}
	}
	for episodes := 1; episodes <= 2; episodes++ { // the second from the folder's model
		a := agentFor(t, p, o)
		for e, err := range a.Run(t.Context(), rig, episodes) {
			if err != nil {
				t.Fatal(err)
			}
			for step, u := range rig.actions {
				if most, _ := p.Setpoints[0].At(step); u > most || e.Policy == wary.Planner && u < most-0.05 {
					t.Fatalf("%s episode, step %d: u is %g, with at most %g", e.Policy, step, u, most)
				}
			}
		}
		a.Close()
	}
}

func TestAConstraintIsReportedLikeALimit(t *testing.T) {
	p, err := problem.Parse("toy", []byte(toyProblem+"\n[[constraint]]\nname = 'sum'\nformula = 'next.x + u <= 3'"), pushing("plant.episode_steps=4")...)
	if err != nil {
		t.Fatal(err)
	}
	got := agentFor(t, p, wary.Options{}).play(new(toy), 1)[0].Violations
	if len(got) != 1 || got[0].State != "sum" || got[0].Steps != 2 || got[0].FirstStep != 3 || math.Abs(got[0].Worst-1.439) > 1e-9 {
		t.Errorf("got %+v", got)
	}
}

func TestDither(t *testing.T) {
	dithered := func(set ...string) ([]float64, *subject) {
		p := new(toy)
		a := toyAgent(t, wary.Options{}, append([]string{"planner.kind=base", "learn.dither.u=0.25", "plant.episode_steps=200"}, set...)...)
		a.play(p, 1)
		return p.actions, a
	}
	for base, want := range map[string][]float64{"0.5": {0.25, 0.75}, "1": {0.75, 1}, "prev.u": {-0.25, 0.25}} { // the last must not sum the signal
		if actions, _ := dithered("learn.base={u='" + base + "'}"); !slices.Equal(slices.Compact(slices.Sorted(slices.Values(actions))), want) {
			t.Errorf("about %s, the actions are %v", base, actions)
		}
	}
	_, free := dithered("learn.base={u=0}")
	_, limited := dithered("learn.base={u=0}", "state.x.limit=[-inf,0.8]")
	if slices.Max(free.states) < 1 || slices.Max(limited.states) > 0.8 {
		t.Errorf("x reaches %.2f, and %.2f with a limit of 0.8", slices.Max(free.states), slices.Max(limited.states))
	}
}

func TestTheLoopStaysOpenUntilAnEffectIsIdentified(t *testing.T) {
	v := newOven(t, "learn.base={Q='clip(42 + 5*(target - T), 0, 100)'}")
	v.x = 45
	if d := v.run(120, nil)[119]; d.Source != wary.Base || v.Model() == nil {
		t.Fatalf("after a fit to a controller's rows alone: %+v", d)
	}
	v.said("learn.dither = {Q = ")
	blind := v.Model()
	if v.restart(); v.run(1, nil)[0].Source != wary.Base {
		t.Error("a restart closed the loop")
	}
	v.restart("learn.dither.Q=10")
	v.run(150, nil)
	v.tracks()

	given := func(set ...string) (d wary.Decision, err error) {
		p, _ := problem.Parse("oven", []byte(ovenProblem), append(set, "learn.base=default")...)
		a, err := wary.New(p, wary.Options{Model: blind, Logger: slog.New(slog.DiscardHandler)})
		if err != nil {
			return d, err
		}
		defer a.Close()
		return a.Step(t.Context(), plant.Observation{State: []float64{45}, Disturbance: [][]float64{{20}}})
	}
	_, err := given("action.Q.fallback=default", "action.Q.safe=default")
	wantError(t, err, "planner.allow_unidentified")
	for source, set := range map[wary.Source][]string{wary.Fallback: nil, wary.Planner: {"planner.allow_unidentified=true"}} {
		if d, err := given(set...); d.Source != source {
			t.Errorf("%v: %+v, %v", set, d, err)
		}
	}
}

func TestOnlyATestSettlesWhatALogLeftOpen(t *testing.T) {
	drum, small := process.Drum, []string{"model.members=2", "model.hidden=[8]", "learn.updates=100", "planner.horizon=30"}
	blind, err := ensemble.Fit(t.Context(), drum.Problem(small...), drum.Log(process.Quiet, 1, drum.Rows), ensemble.Options{Pool: pool.New(1)})
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		set   []string
		steps int
		want  wary.Source
	}{
		"the fallback":         {nil, 210, wary.Fallback},
		"too few rows to tell": {[]string{"learn.base_steps=10"}, 15, wary.Fallback},
		"a dither":             {[]string{"learn.base={feed=60}", "learn.dither={feed=8}"}, 210, wary.Planner},
	} {
		a := agentFor(t, drum.Problem(append(c.set, small...)...), wary.Options{Model: (*dynamics.Model)(blind)})
		var last wary.Decision
		drum.Test(1, func(r process.Reading) []float64 {
			if c.steps--; c.steps >= 0 {
				last = a.tell(plant.Observation{State: r.State, Disturbance: r.Disturbance, Setpoint: r.Setpoint, Applied: r.Applied})
			}
			return last.Action
		})
		if last.Source != c.want {
			t.Errorf("after %s: %+v", name, last)
		}
	}
}

func TestThePlanOnRequest(t *testing.T) {
	a := toyAgent(t, wary.Options{}, "planner.horizon=auto", "learn.updates=200")
	horizon := a.play(new(toy), 1)[1].Horizon
	a.said("the horizon is")
	d, x := a.tell(plant.Observation{State: []float64{0}, Plan: true}), 0.0
	if len(d.Plan.Actions) != horizon || d.Plan.Actions[0][0] != d.Action[0] || a.tell(seeing(1)).Plan != nil {
		t.Fatalf("with a horizon of %d: %+v", horizon, d.Plan)
	}
	for step, action := range d.Plan.Actions {
		if x = 0.9*x + action[0]; math.Abs(d.Plan.Mean[step][0]-x) > 0.2 || d.Plan.Low[step][0] >= d.Plan.High[step][0] {
			t.Errorf("step %d: the plant would reach %g, and the plan says %g", step, x, d.Plan.Mean[step][0])
		}
	}
}

func TestThePlannerSaysWhatHoldsItBack(t *testing.T) {
	flat := toyAgent(t, wary.Options{}, "reward=next.x > 100")
	if flat.play(new(toy), 1); !flat.decisions[5].Tied {
		t.Errorf("got %+v", flat.decisions[5])
	}
	flat.said("every plan ties")

	short := toyAgent(t, wary.Options{}, "planner.horizon=2", "learn.base_steps=120")
	short.play(new(toy), 1)
	short.said("planner.horizon = 2 is too short")
}
