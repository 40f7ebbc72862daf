package wary_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

func toyWithWind(t *testing.T, set ...string) *problem.Problem {
	t.Helper()
	p, err := problem.Parse("toy", []byte(toyProblem+"\n[[disturbance]]\nname = 'wind'"), set...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// echoing makes the action show the setpoint, and never fits.
var echoing = []string{"planner.kind=base", "action.u.range=[0,100]", "learn.base={u='target'}"}

func TestStepAllocatesNothing(t *testing.T) {
	a := toyAgent(t, wary.Options{Workers: 2}, "learn.retrain_every=0", "state.x.limit=[-9,9]", "model.history=2")
	a.play(new(toy), 1)
	o := plant.Observation{State: []float64{0}, Setpoint: [][]float64{{1, 2}}, Seq: new(int64), Time: new(0.0)}
	// The average is rounded down, which forgives the data its rare growth.
	if n := testing.AllocsPerRun(200, func() {
		d, err := a.Step(t.Context(), o)
		if err != nil || d.Source != wary.Planner {
			t.Fatal(d, err)
		}
		o.State[0], *o.Seq, *o.Time = 0.9*o.State[0]+d.Action[0], *o.Seq+1, *o.Time+1
	}); n != 0 {
		t.Errorf("%g allocations", n)
	}
}

func TestBadObservationsChangeNothing(t *testing.T) {
	nan, one := math.NaN(), []float64{1}
	faults := map[string]plant.Observation{
		"has 2 states":            {State: []float64{1, 2}},
		"has 0 states":            {First: true},
		"2 applied actions":       {State: one, Applied: []float64{1, 2}},
		"2 setpoints":             {State: one, Setpoint: [][]float64{one, one}},
		"state.x is NaN":          {State: []float64{nan}, Setpoint: [][]float64{{7}}},
		"state.x is 1e+40":        {State: []float64{1e40}},
		"applied.u is +Inf":       {State: one, Applied: []float64{math.Inf(1)}},
		"disturbance.wind is NaN": {State: one, Disturbance: [][]float64{{1, nan}}},
		"reward is NaN":           {State: one, Reward: &nan},
		"time is NaN":             {State: one, Time: &nan},
		"reward is missing":       {State: one, Applied: one, Setpoint: [][]float64{{7}}, Terminated: true},
		"older than":              {State: one, Seq: new(int64(-1))},
	}
	p := toyWithWind(t, "reward=default", "learn.base_steps=10", "learn.retrain_every=5", "learn.updates=5")
	clean, pestered := agentFor(t, p, wary.Options{}), agentFor(t, p, wary.Options{})
	if _, err := pestered.Step(t.Context(), seeing(0)); !bad.IsInput(err) || !strings.Contains(err.Error(), "disturbance.wind is missing") {
		t.Errorf("got %v", err)
	}
	x := 0.0
	for seq := range int64(25) {
		o := plant.Observation{State: []float64{x}, Disturbance: [][]float64{{x / 2}}, Reward: new(-x * x), Seq: &seq}
		want := clean.tell(o)
		if got := pestered.tell(o); !reflect.DeepEqual(got, want) || clean.Progress() != pestered.Progress() {
			t.Fatalf("step %d: got %+v, want %+v", seq, got, want)
		}
		for message, o := range faults {
			if _, err := pestered.Step(t.Context(), o); !bad.IsInput(err) || !strings.Contains(err.Error(), message) {
				t.Fatalf("got %v, want %q", err, message)
			}
		}
		if again := pestered.tell(o); !reflect.DeepEqual(again, want) {
			t.Fatalf("step %d, repeated: got %+v, want %+v", seq, again, want)
		}
		x = 0.9*x + want.Action[0]
	}
}

func TestNoTransitionSpansABreak(t *testing.T) {
	a := toyAgent(t, wary.Options{}, "step=1", "done=next.x == 41", "done_reward=-1", "learn.base_steps=7", "learn.updates=1")
	for _, o := range []plant.Observation{
		seeing(10), seeing(11),
		{State: []float64{20}, First: true}, {State: []float64{21}, Truncated: true},
		seeing(30), {State: []float64{31}, Terminated: true},
		seeing(40), seeing(41),
		{State: []float64{50}, Seq: new(int64(1))}, {State: []float64{51}, Seq: new(int64(2))},
		{State: []float64{60}, Seq: new(int64(4)), Time: new(0.0)}, {State: []float64{61}, Time: new(1.2)},
		{State: []float64{70}, Time: new(3.0)}, {State: []float64{71}, Time: new(4.0)},
	} {
		x := o.State[0]
		if d, ends := a.tell(o), x == 21 || x == 31 || x == 41; d.Ended != ends || (d.Action == nil) != ends {
			t.Errorf("at %g: %+v", x, d)
		}
	}
	var got string
	for _, e := range (*ensemble.Model)(a.Model()).Sample().Episodes {
		got += fmt.Sprint(e.State, e.Terminated, " ")
	}
	if want := "[10 11] false [20 21] false [30 31] true [40 41] true [50 51] false [60 61] false [70 71] false "; got != want {
		t.Errorf("it learned from\n%s, want\n%s", got, want)
	}
}

func TestSetpointsKeepTime(t *testing.T) {
	a := toyAgent(t, wary.Options{}, append(echoing, "setpoint.target.schedule=[[0,1],[1,2],[4,3]]")...)
	for _, c := range []struct {
		seq   int64
		given []float64
		want  float64
	}{
		{0, nil, 1}, {1, nil, 2}, {4, nil, 3},
		{5, []float64{10, 11, 12, 13, 14, 15}, 10}, {6, nil, 11}, {9, nil, 14}, {10, nil, 15}, {11, nil, 15},
	} {
		if d := a.tell(plant.Observation{State: []float64{0}, Seq: &c.seq, Setpoint: [][]float64{c.given}}); d.Action[0] != c.want {
			t.Errorf("at seq %d the setpoint is %g, want %g", c.seq, d.Action[0], c.want)
		}
	}
}

func TestRetryAfterCancellation(t *testing.T) {
	a := toyAgent(t, wary.Options{}, append(echoing, "setpoint.target.schedule=[[0,1],[1,2],[2,3]]")...)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for seq := range int64(3) {
		o := plant.Observation{State: []float64{0}, Seq: &seq}
		if _, err := a.Step(cancelled, o); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
		if d := a.tell(o); d.Action[0] != float64(seq+1) || a.Progress().Steps != int(seq) {
			t.Errorf("seq %d: the setpoint is %g, after %d steps", seq, d.Action[0], a.Progress().Steps)
		}
	}
}

func TestLearnsByWatching(t *testing.T) {
	a := toyAgent(t, wary.Options{}, "learn.base=default")
	o := seeing(0)
	for step := range 60 {
		if _, err := a.Step(t.Context(), o); !errors.Is(err, wary.ErrNoAction) {
			t.Fatalf("step %d: got %v", step, err)
		}
		u := math.Sin(float64(step * step))
		o = plant.Observation{State: []float64{0.9*o.State[0] + u}, Applied: []float64{u}}
	}
	a.tell(o)
	if d := a.tell(plant.Observation{State: []float64{-1}, First: true}); d.Source != wary.Planner || d.Action[0] < 0.5 {
		t.Errorf("well below the setpoint: %+v", d)
	}
}

func TestBaseFunctionIsHeldToTheBounds(t *testing.T) {
	var want []float64
	a := toyAgent(t, wary.Options{Base: func(wary.Situation) []float64 { return want }}, "action.u.max_change=0.75", "action.u.fallback=-1")
	for _, c := range []struct {
		asked  []float64
		action float64
		source wary.Source
	}{
		{[]float64{math.Inf(1)}, -0.25, wary.Base}, {[]float64{9}, 0.5, wary.Base}, {[]float64{9}, 1, wary.Base},
		{[]float64{math.NaN()}, -1, wary.Fallback}, {[]float64{0, 0}, -1, wary.Fallback},
	} {
		want = c.asked
		if d := a.tell(seeing(0)); d.Action[0] != c.action || d.Source != c.source || (d.Reason != "") != (c.source == wary.Fallback) {
			t.Errorf("%v: got %+v", c.asked, d)
		}
	}
}

func TestFallback(t *testing.T) {
	a := toyAgent(t, wary.Options{}, "reward=sqrt(target) - (next.x - target)^2", "action.u.fallback=-sqrt(x)/100", "planner.max_novelty=5")
	a.play(new(toy), 1)
	for _, c := range []struct {
		x, target float64
		reason    string
	}{{1, 2, ""}, {60, 2, "max_novelty"}, {1, -2, "finite score"}, {1, 2, ""}} {
		d := a.tell(plant.Observation{State: []float64{c.x}, Setpoint: [][]float64{{c.target}}, First: true})
		switch {
		case c.reason == "" && d.Source == wary.Planner:
		case c.reason != "" && d.Source == wary.Fallback && d.Action[0] == max(-math.Sqrt(c.x)/100, -1) && strings.Contains(d.Reason, c.reason):
		default:
			t.Errorf("%+v: got %+v", c, d)
		}
	}
	if d, err := a.Step(t.Context(), plant.Observation{State: []float64{-60}, First: true}); !errors.Is(err, wary.ErrNoAction) || d.Action != nil {
		t.Errorf("with a fallback of NaN: %+v, %v", d, err)
	}
}

func TestNewRefuses(t *testing.T) {
	trained := toyAgent(t, wary.Options{})
	trained.play(new(toy), 1)
	for want, c := range map[string]struct {
		set     []string
		options wary.Options
	}{
		"needs a range or values":  {set: []string{"action.u.range=default"}},
		"needs learn.base":         {set: []string{"planner.kind=base", "learn.base=default"}},
		"ilqr cannot choose":       {set: []string{"planner.kind=ilqr", "action.u.values=[0,1]"}},
		"workers is -1":            {options: wary.Options{Workers: -1}},
		"no folder to resume":      {options: wary.Options{Resume: true}},
		"needs a built-in task":    {options: wary.Options{TrueModel: true}},
		"the model's disturbances": {options: wary.Options{Model: trained.Model()}},
	} {
		if _, err := wary.New(toyWithWind(t, c.set...), c.options); !bad.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestClose(t *testing.T) {
	a := toyAgent(t, wary.Options{Dir: t.TempDir()}, "learn.background=true", "learn.base_steps=2", "learn.updates=1e9")
	for x := range 4 {
		a.tell(seeing(float64(x))) // and a fit starts that would never end
	}
	if err := errors.Join(a.Close(), a.Close()); err != nil {
		t.Error(err)
	}
	if _, err := a.Step(t.Context(), seeing(0)); err == nil {
		t.Error("a closed agent took a step")
	}
	if a.failure(t.Context(), &toy{report: func(*plant.Observation) { t.Error("a closed agent touched the plant") }}) == nil {
		t.Error("a closed agent ran")
	}
}
