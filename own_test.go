package wary_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/wary/wary"
	"github.com/wary/wary/problem"
)

// A gain simulates the toy plant, which has a gain of 1.
type gain float64

func (g gain) Step(states, inputs [][]float64) {
	for i, s := range states {
		states[i] = []float64{0.9*s[0] + float64(g)*inputs[i][0]} // a row may be replaced
	}
}

type broken struct{}

func (broken) Step(_, _ [][]float64) { panic("no licence") }

var truth = []wary.Simulator{gain(1)}

func TestEveryPlannerPlansOnSimulators(t *testing.T) {
	for _, kind := range []string{"auto", "icem", "ilqr"} {
		a := toyAgent(t, wary.Options{Simulators: []wary.Simulator{gain(0.9), gain(1.1)}, Workers: 2}, "planner.kind="+kind)
		if all := a.play(new(toy), 1); len(all) != 1 || a.Progress().Fits != 0 {
			t.Errorf("%s: %d episodes and %d fits", kind, len(all), a.Progress().Fits)
		}
		a.settles(2, 0.1)
	}
}

func TestScoresAreTheMembersMeanReturn(t *testing.T) {
	const count = 37 // more than the population, and not whole vectors
	var sequences, scores []float64
	search := func(s *wary.Scorer) []float64 {
		sequences, scores = make([]float64, count*s.Horizon()), make([]float64, count)
		for i := range sequences {
			sequences[i] = 1.5 * math.Sin(float64(i*i))
		}
		s.Score(sequences, scores)
		return nil
	}
	a := toyAgent(t, wary.Options{
		Simulators: []wary.Simulator{gain(0.5), gain(2)}, Search: search,
		Done:     func(t wary.Transition) bool { return t.NextState[0] < -1 },
		Terminal: func(s wary.Situation) float64 { return s.State[0] + s.PrevAction[0] },
	}, "done_reward=-100", "action.u.max_change=1.5")
	d, ended := a.tell(seeing(0.3)), 0
	for k, score := range scores {
		var want float64
		for _, g := range []float64{0.5, 2} {
			x, last := 0.3, 0.0
			for _, u := range sequences[8*k:][:8] {
				if math.Abs(u) > 1 || math.Abs(u-last) > 1.5+1e-6 {
					t.Fatalf("%v is not allowed", sequences[8*k:][:8])
				}
				if last = u; x >= -1 {
					x = 0.9*x + g*u
					want -= (x - 2) * (x - 2) / 2
				}
			}
			if x < -1 {
				want, ended = want-50, ended+1
			} else {
				want += (x + last) / 2
			}
		}
		if math.Abs(score-want) > 1e-3 {
			t.Errorf("sequence %d scores %g, want %g", k, score, want)
		}
	}
	best := slices.Index(scores, slices.Max(scores))
	if math.Abs(d.Action[0]-sequences[8*best]) > 1e-6 || ended == 0 || ended == 2*count {
		t.Errorf("it applies %v, the best starts with %g, and %d rollouts ended", d.Action, sequences[8*best], ended)
	}
	if !a.tell(seeing(-1.5)).Ended {
		t.Error("Done does not end a real episode")
	}
}

func TestASearchsOwnPlanIsAppliedWithinBounds(t *testing.T) {
	a := toyAgent(t, wary.Options{Simulators: truth, Search: func(s *wary.Scorer) []float64 {
		s.Score(s.Start(), []float64{0}) // which is better
		return slices.Repeat([]float64{-7}, s.Horizon())
	}})
	if d := a.tell(seeing(0)); d.Source != wary.Planner || d.Action[0] != -1 || d.ExpectedReturn > -100 {
		t.Errorf("it decides %+v", d)
	}
}

// Coordinate search compares sequences that are too alike to price a limit by.
func TestASearchOfSmallStepsKeepsToLimits(t *testing.T) {
	a := toyAgent(t, wary.Options{Simulators: truth, Search: func(s *wary.Scorer) []float64 {
		plan, scores := s.Start(), make([]float64, 2)
		for i := range 40 * len(plan) {
			pair := slices.Concat(plan, plan)
			pair[i%len(plan)] += 0.02
			pair[len(plan)+i%len(plan)] -= 0.02
			s.Score(pair, scores)
			copy(plan, pair[slices.Index(scores, slices.Max(scores))*len(plan):])
		}
		return nil
	}}, "state.x.limit=[-inf, 1]", "reward=-1e6*(next.x - 2)^2", "planner.horizon=3", "plant.episode_steps=25")
	a.play(new(toy), 1)
	a.settles(0.98, 0.03)
}

func TestATerminalFunctionEqualsItsFormula(t *testing.T) {
	for _, kind := range []string{"auto", "ilqr"} {
		set := []string{"planner.kind=" + kind, "reward=-u^2"}
		formula := toyAgent(t, wary.Options{Simulators: truth}, append(set, "terminal=-3*(x - target)^2")...).tell(seeing(0))
		function := toyAgent(t, wary.Options{Simulators: truth, Terminal: func(s wary.Situation) float64 {
			return -3 * math.Pow(s.State[0]-s.Setpoint[0], 2)
		}}, set...).tell(seeing(0))
		if math.Abs(formula.Action[0]-function.Action[0]) > 1e-3 || formula.Action[0] < 0.1 {
			t.Errorf("%s: the formula gives %v, and the function %v", kind, formula.Action, function.Action)
		}
	}
}

func TestTheFallbackActsWhenTheUsersCodeFails(t *testing.T) {
	for want, o := range map[string]wary.Options{
		"a simulator panicked: no licence": {Simulators: []wary.Simulator{broken{}}},
		"the done function panicked":       {Done: func(t wary.Transition) bool { return t.State[3] > 0 }},
		"the terminal function panicked":   {Terminal: func(s wary.Situation) float64 { return s.State[3] }},
		"the search panicked":              {Search: func(s *wary.Scorer) []float64 { return s.Start()[99:] }},
		"scored nothing":                   {Search: func(*wary.Scorer) []float64 { return nil }},
		"returned 1 values":                {Search: func(*wary.Scorer) []float64 { return []float64{0} }},
		"NaN for action u":                 {Search: func(*wary.Scorer) []float64 { return slices.Repeat([]float64{math.NaN()}, 8) }},
		"8 values for 2 scores": {Search: func(s *wary.Scorer) []float64 {
			s.Score(s.Start(), make([]float64, 2))
			return s.Start()
		}},
	} {
		if o.Workers = 2; o.Simulators == nil {
			o.Simulators = truth
		}
		if d := toyAgent(t, o, "action.u.fallback=0.25").tell(seeing(0)); d.Source != wary.Fallback || d.Action[0] != 0.25 || !strings.Contains(d.Reason, want) {
			t.Errorf("want %q, got %+v", want, d)
		}
	}
}

func TestBadOptionsAreNamedByField(t *testing.T) {
	p, err := problem.Parse("toy", []byte(toyProblem))
	if err != nil {
		t.Fatal(err)
	}
	for want, o := range map[string]wary.Options{
		"Options.Simulators[1]": {Simulators: []wary.Simulator{gain(1), nil}},
		"Options.Dir":           {Resume: true},
		"Options.TrueModel":     {TrueModel: true},
	} {
		if _, err := wary.New(p, o); !errors.Is(err, wary.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
