package plan

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/effect"
	"github.com/wary/wary/internal/model/ensemble"
)

func TestHorizonSuitsEachKindOfResponse(t *testing.T) {
	lag := func(t, constant float64) float64 { return 1 - math.Exp(-max(t, 0)/constant) }
	for name, c := range map[string]struct {
		curve                   func(t float64) float64
		deadTime, auto, sampled int
	}{
		"quick":      {func(t float64) float64 { return lag(t, 2) }, 0, 10, 10},
		"slow":       {func(t float64) float64 { return -lag(t, 25) }, 0, 120, 60},
		"very slow":  {func(t float64) float64 { return lag(t, 200) }, 0, 200, 60},
		"delayed":    {func(t float64) float64 { return lag(t-70, 5) }, 70, 100, 90},
		"integrator": {func(t float64) float64 { return max(t-15, 0) }, 15, 40, 30},
		"unstable":   {func(t float64) float64 { return math.Pow(1.05, t) - 1 }, 0, 20, 10},
		"undamped":   {func(t float64) float64 { return 1 - math.Cos(t*math.Pi/24) }, 1, 50, 20},
	} {
		curve := effect.Curve{Doubt: make([]float64, 400), Spread: make([]float64, 400)}
		for step := range 400 {
			curve.Mean = append(curve.Mean, c.curve(float64(step+1)))
		}
		r := timed(ensemble.StepResponse{Curve: curve})
		if r.deadTime != c.deadTime || r.needs(false) != c.auto || r.needs(true) != c.sampled {
			t.Errorf("%s: %v, for horizons of %d and %d", name, r, r.needs(false), r.needs(true))
		}
	}
}

func TestATailThatTheMembersDoubtAddsNoSteps(t *testing.T) {
	for doubt, want := range map[float64]int{0.01: 200, 0.12: 50} {
		curve := effect.Curve{Doubt: slices.Repeat([]float64{doubt * doubt}, 400), Spread: make([]float64, 400)}
		for step := range 400 {
			curve.Mean = append(curve.Mean, 1-0.75*math.Exp(-float64(step+1)/12)-0.25*math.Exp(-float64(step+1)/120))
		}
		if r := timed(ensemble.StepResponse{Curve: curve}); r.needs(false) != want {
			t.Errorf("with a doubt of %g: %v, for a horizon of %d", doubt, r, r.needs(false))
		}
	}
}

func TestHorizonFollowsTheModel(t *testing.T) {
	const delay = 5
	shape := []string{"model.members=3", "model.hidden=[8]", "learn.updates=10", "model.history=6"}
	rng, e := rand.New(rand.NewPCG(1, 0)), series.Episode{State: []float64{0}}
	for row := range 600 {
		e.Input = append(e.Input, 2*rng.Float64()-1)
		e.State = append(e.State, 0.92*e.State[row]+e.Input[max(row-delay, 0)]+0.01*rng.NormFloat64())
	}
	m := fit(t, complete(t, basic, shape...), e)

	Ready(m.fitted)
	if kept, again := m.fitted.TypicalResponses(0, brief), m.fitted.Subset(0, 3).TypicalResponses(0, brief); &kept[0] != &again[0] {
		t.Error("the responses were worked out again")
	}

	// It is within 5% of its end after 5 + ln 20 / -ln 0.92 steps.
	r := newRig(t, basic, "planner.horizon=auto")
	r.decide()
	h := r.using(m).Horizon()
	if want := "x answers u after a dead time of 5 and settles in 4"; h.Steps != 60 || !strings.Contains(h.Reason, want) || h.Warning != "" || len(r.decide().Actions) != 60 {
		t.Errorf("got %+v, want 60 steps since %s", h, want)
	}
	for set, warns := range map[string]bool{"4": true, "7": true, "25": false} {
		if h := newRig(t, basic, "planner.horizon="+set).using(m).Horizon(); strings.Contains(h.Warning, "set it to 60") != warns || h.Reason != "" {
			t.Errorf("with a horizon of %s: %+v", set, h)
		}
	}
}

func TestNoWarningWhereACostToGoStandsIn(t *testing.T) {
	const pair = `
		reward = "-next.x^2 - next.y^2"
		state = [{name = "x", next = "1.2*x + u"}, {name = "y", next = "0.97*y + u"}]
		action = [{name = "u", range = [-1, 1]}]
		planner = {horizon = 3}`
	for set, warns := range map[string]bool{"planner.value=auto": false, "planner.value=none": true, "state.x.next=0.5*x + u": true} {
		p := complete(t, pair, set)
		m, err := ensemble.FromEquations(p)
		if err != nil {
			t.Fatal(err)
		}
		if h := rigFor(t, p, nil, 1).using(Learned(m)).Horizon(); (h.Warning != "") != warns {
			t.Errorf("with %s: %+v", set, h)
		}
	}
}
