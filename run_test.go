package wary_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/plant"
)

// pushing drives the toy through 1, 1.9, 2.71, 3.439, ... with no model.
func pushing(more ...string) []string {
	return append([]string{"planner.kind=base", "learn.base={u=1}"}, more...)
}

func outline(episodes []wary.Episode) (s string) {
	for _, e := range episodes {
		s += fmt.Sprintf("%s %d: %d of %d; ", e.Policy, e.Number, e.Steps, e.TotalSteps)
	}
	return s
}

func TestEpisodesAndRefitsAreCounted(t *testing.T) {
	a := toyAgent(t, wary.Options{}, "plant.episode_steps=20", "learn.base_steps=30", "learn.retrain_every=15", "learn.steps=77", "learn.updates=5")
	if got, want := outline(a.play(new(toy), 0)), "base 1: 20 of 20; base 2: 10 of 30; planner 1: 20 of 50; planner 2: 20 of 70; planner 3: 7 of 77; "; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got, want := a.Progress(), (wary.Progress{Steps: 77, Fits: 4}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestRunGoesOnWhereItStopped(t *testing.T) {
	whole, parts := toyAgent(t, wary.Options{}), toyAgent(t, wary.Options{})
	p := new(toy)
	p.report = func(o *plant.Observation) { o.Seq = new(int64(len(p.actions))) } // which starts over at each reset
	want := outline(whole.play(p, 3))
	var episodes []wary.Episode
	for e := range parts.Run(t.Context(), p, 3) {
		episodes = append(episodes, e)
		break
	}
	episodes = slices.Concat(episodes, parts.play(p, 1), parts.play(p, 1), parts.play(p, 3))
	if got := outline(episodes); got != want || !reflect.DeepEqual(parts.decisions, whole.decisions) {
		t.Errorf("the runs differ:\n%s\n%s", got, want)
	}
}

func TestTimeLimitIsNotDone(t *testing.T) {
	for steps, want := range map[int]wary.Episode{
		2: {Steps: 2, Return: 2},
		3: {Steps: 3, Return: -97, Terminated: true},
		9: {Steps: 3, Return: -97, Terminated: true},
	} {
		a := toyAgent(t, wary.Options{}, pushing("reward=1", "done=next.x > 2", "done_reward=-100", fmt.Sprint("plant.episode_steps=", steps))...)
		if e := a.play(new(toy), 1)[0]; e.Steps != want.Steps || e.Return != want.Return || e.Terminated != want.Terminated {
			t.Errorf("with a limit of %d: got %+v", steps, e)
		}
	}
}

func TestKindBaseScoresTheFormulas(t *testing.T) {
	a := toyAgent(t, wary.Options{}, "planner.kind=base", "learn.base={u='x < target ? prev.u + 0.5 : 0'}", "reward=u", "plant.episode_steps=6")
	p := new(toy)
	episodes := a.play(p, 20)
	if e := episodes[19]; len(episodes) != 20 || e.Return != 3 || e.PlanMS != nil || a.Model() != nil || a.decisions[0].Source != wary.Base {
		t.Errorf("got %+v from %+v", e, a.decisions)
	}
	if want := []float64{0.5, 1, 1, 0, 0, 0.5}; !slices.Equal(p.actions, want) {
		t.Errorf("the actions are %v, want %v", p.actions, want)
	}
}

func TestMaxChangeHoldsAfterAReset(t *testing.T) {
	for _, rest := range []float64{0, -0.5} {
		a, p := toyAgent(t, wary.Options{}, "action.u.max_change=0.1", "setpoint.target.value=9"), new(toy)
		if rest != 0 {
			p.report = func(o *plant.Observation) {
				if p.actions == nil {
					o.Applied = []float64{rest}
				}
			}
		}
		a.play(p, 2)
		before := rest
		for step, u := range p.actions {
			if math.Abs(u-before) > 0.1 {
				t.Fatalf("step %d goes from %g to %g", step, before, u)
			}
			before = u
		}
		if before < 0.5 {
			t.Errorf("the episode ends at %g, too near to rest to show anything", before)
		}
	}
}

func TestViolationsAreReported(t *testing.T) {
	a := toyAgent(t, wary.Options{}, pushing("state.x.limit=[-1,target]", "setpoint.target.schedule=[[0,2],[5,4],[6,9]]", "plant.episode_steps=8")...)
	got := a.play(new(toy), 1)[0].Violations
	if len(got) != 1 || math.Abs(got[0].Worst-1.439) > 1e-9 {
		t.Fatalf("got %+v", got)
	}
	if want := (wary.Violation{State: "x", Steps: 3, FirstStep: 3, WorstStep: 4, Worst: got[0].Worst}); got[0] != want {
		t.Errorf("got %+v, want %+v", got[0], want)
	}
}

func TestPlannerKeepsToALimit(t *testing.T) {
	a := toyAgent(t, wary.Options{}, "state.x.limit=[-inf,1]")
	a.play(new(toy), 2)
	if peak := slices.Max(a.states); peak > 1.02 || peak < 0.5 {
		t.Errorf("with a setpoint of 2 and a limit of 1, x peaks at %g", peak)
	}
}

func TestWarningsComeOnce(t *testing.T) {
	const early, mismatch, undefined = "ending one early", "disagrees with the plant", "not a finite number"
	paysX := func(o *plant.Observation) { o.Reward = new(o.State[0]) }
	for _, c := range []struct {
		set    []string
		report func(*plant.Observation)
		want   string
	}{
		{set: []string{"reward=-1"}},
		{set: []string{"reward=-1", "done=next.x > 9"}, want: early},
		{set: []string{"reward=-1"}, report: func(o *plant.Observation) { o.Terminated = o.State[0] > 2 }, want: early},
		{set: []string{"reward=-1", "done=next.x > 9", "done_reward=-100"}},
		{set: []string{"reward=1", "done=next.x > 9"}},
		{set: []string{"reward=next.x"}, report: paysX},
		{set: []string{"reward=next.x", "done=next.x > 2", "done_reward=-100"}, report: paysX},
		{set: []string{"reward=-next.x"}, report: paysX, want: mismatch},
		{set: []string{"reward=log(x - 2)"}, want: undefined},
		{set: []string{"step=1"}, report: func(o *plant.Observation) { o.Time = new(max(-50*math.Log(1-o.State[0]/10), 4) - 4) }, want: "a step apart"},
		{set: []string{"step=1"}, report: func(o *plant.Observation) { o.Time = new(-15 * math.Log(1-o.State[0]/10)) }, want: "30% off"},
		{set: []string{"action.u.fallback=-x"}, want: "give u a safe value"},
		{set: []string{"action.u.fallback=-x", "action.u.safe=0"}},
		{set: []string{"action.u.fallback=-target"}},
	} {
		a := toyAgent(t, wary.Options{}, pushing(c.set...)...)
		if e := a.play(&toy{report: c.report}, 1)[0]; math.IsNaN(e.Return) {
			t.Errorf("%v: the return is NaN", c.set)
		}
		if log := a.log.String(); strings.Count(log, "\n") != min(len(c.want), 1) || !strings.Contains(log, c.want) {
			t.Errorf("%v: logged %q, want %q", c.set, log, c.want)
		}
	}
}

func TestReturnIsThePlantsOwn(t *testing.T) {
	a := toyAgent(t, wary.Options{}, pushing("reward=1")...)
	if e := a.play(&toy{report: func(o *plant.Observation) { o.Reward = new(2.0) }}, 1)[0]; e.Return != 120 {
		t.Errorf("got %+v", e)
	}
}

func TestHoweverRunEndsThePlantGetsTheFallback(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, c := range []struct {
		want  string
		fault func(*plant.Observation)
	}{
		{"<nil>", func(*plant.Observation) {}},
		{"episode 1, step 2: state.x is NaN", func(o *plant.Observation) { o.State[0] = math.NaN() }},
		{context.Canceled.Error(), func(*plant.Observation) { cancel() }},
	} {
		p := &toy{report: func(o *plant.Observation) {
			if o.State[0] > 2 {
				c.fault(o)
			}
		}}
		err := toyAgent(t, wary.Options{}, pushing("action.u.fallback=-0.5")...).failure(ctx, p)
		if !strings.Contains(fmt.Sprint(err), c.want) || !slices.Equal(p.stopped, []float64{-0.5}) {
			t.Errorf("want %q; got %v, and a last action of %v", c.want, err, p.stopped)
		}
	}
}

func TestFallbacksAreCounted(t *testing.T) {
	a := toyAgent(t, wary.Options{}, pushing("learn.base.u=x < 2 ? 1 : log(-x)", "action.u.fallback=1")...)
	if e := a.play(new(toy), 1)[0]; e.Fallbacks != 57 {
		t.Errorf("got %+v", e)
	}
	a = toyAgent(t, wary.Options{}, pushing("learn.base.u=x < 2 ? 1 : log(-x)")...)
	if err := a.failure(t.Context(), new(toy)); !errors.Is(err, wary.ErrNoAction) {
		t.Errorf("with no fallback: %v", err)
	}
}

func TestRunNeverActsAtRandomUnasked(t *testing.T) {
	p := &toy{report: func(*plant.Observation) { t.Error("it touched the plant") }}
	if err := toyAgent(t, wary.Options{}, "learn.base=default").failure(t.Context(), p); !bad.IsInput(err) {
		t.Errorf("got %v", err)
	}
}
