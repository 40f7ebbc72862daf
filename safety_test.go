package wary_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wary/wary"
	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

func (s *subject) said(want string) {
	s.t.Helper()
	if !strings.Contains(s.log.String(), want) {
		s.t.Errorf("the log does not say %q:\n%s", want, &s.log)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error that says %q", err, want)
	}
}

func TestAnImpossibleReadingIsNeitherActedOnNorLearned(t *testing.T) {
	for _, bounds := range []string{"[-10,10]", "[-10,inf]"} {
		dir, p, steps := t.TempDir(), new(toy), 0
		p.report = func(o *plant.Observation) {
			if steps++; steps == 70 {
				o.State[0] = -9999
			}
		}
		a := toyAgent(t, wary.Options{Dir: dir}, "state.x.range="+bounds, "action.u.fallback=0")
		first := a.play(p, 1)[1]
		if d := a.decisions[8]; d.Source != wary.Fallback || !strings.Contains(d.Reason, "x is -9999") || first.Fallbacks != 1 || first.TotalSteps != 118 || first.Return < -100 {
			t.Errorf("%s: got %+v in %+v", bounds, d, first)
		}
		a.play(p, 2)
		a.settles(2, 0.2)
		if kept := rundir.Warnings(dir); len(kept) != 2 || !strings.Contains(kept[0], "step 8: state x is -9999") || !strings.Contains(kept[1], "cleared at step 9") {
			t.Errorf("the folder keeps the warnings %q", kept)
		}
	}

	a := toyAgent(t, wary.Options{}, "state.x.range=[0,10]")
	a.tell(seeing(-0.5)) // noise
	if _, err := a.Step(t.Context(), seeing(-9999)); !errors.Is(err, wary.ErrNoAction) {
		t.Errorf("with no fallback, got %v", err)
	}
}

func TestASimulationRefutesItsRange(t *testing.T) {
	a, p := taskAgent(t, "pendulum", wary.Options{}, "state.omega.range=[-0.1,0.1]")
	a.play(p, 1)
	a.said("the model will therefore ignore")
	if next, err := a.Model().Predict(dynamics.Row{State: []float64{3, 2}, Action: []float64{0}}); err != nil || next.Mean[1] < 1 {
		t.Errorf("from a speed of 2 it predicts %+v, %v", next, err)
	}
}

func TestARewardThatPanicsCallsForTheFallback(t *testing.T) {
	reward := func(step wary.Transition) float64 {
		if step.Action[0] > 0.99 {
			panic("too much")
		}
		return step.Action[0]
	}
	a, p := toyAgent(t, wary.Options{Reward: reward, Workers: 2}, "action.u.fallback=-0.5"), new(toy)
	a.play(p, 1)
	if d := a.decisions[5]; d.Source != wary.Fallback || !strings.Contains(d.Reason, "too much") || !slices.Equal(p.stopped, []float64{-0.5}) {
		t.Errorf("got %+v, and the plant was left at %v", d, p.stopped)
	}
}

func TestWritingToADecisionChangesNoAction(t *testing.T) {
	a, p := toyAgent(t, wary.Options{}), new(toy)
	o := plant.Observation{State: []float64{0}, Seq: new(int64(1))}
	d, _ := a.Step(t.Context(), o)
	want := d.Action[0]
	if d.Action[0] = math.NaN(); a.tell(o).Action[0] != want {
		t.Error("a retry returns what the caller wrote")
	}

	toy, _ := problem.Parse("toy", []byte(toyProblem))
	meddler, err := wary.New(toy, wary.Options{OnStep: func(_ plant.Observation, d wary.Decision) {
		if !d.Ended {
			d.Action[0] = 500
		}
	}})
	if err != nil {
		t.Fatal(err)
	}
	defer meddler.Close()
	for range meddler.Run(t.Context(), p, 1) {
	}
	if len(p.actions) != 60 || slices.Max(p.actions) > 1 {
		t.Errorf("the plant was given %v", p.actions)
	}
}

func TestRunEndsWhenItCannotLearn(t *testing.T) {
	for rise, want := range map[int64]string{0: "repeated seq", 2: "made no transition"} {
		var seq int64
		a := toyAgent(t, wary.Options{})
		wantError(t, a.failure(t.Context(), &toy{report: func(o *plant.Observation) { seq += rise; o.Seq = new(seq) }}), want)
	}
}

func TestAFitPastTheDeadlineNamesTheRemedy(t *testing.T) {
	a := toyAgent(t, wary.Options{}, "learn.base_steps=2")
	a.tell(seeing(0))
	a.tell(seeing(1))
	ctx, cancel := context.WithDeadline(t.Context(), time.Time{})
	defer cancel()
	if _, err := a.Step(ctx, seeing(2)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	a.said("learn.background")
}

func TestBaseFunctionSeesTheValuesInForce(t *testing.T) {
	var got string
	a := toyAgent(t, wary.Options{Base: func(now wary.Situation) []float64 {
		got = fmt.Sprint(now)
		return []float64{0.5}
	}})
	a.tell(seeing(0))
	if a.tell(seeing(1)); got != "{[1] [] [2] [0.5]}" {
		t.Errorf("it saw %s", got)
	}
}

func TestResumingSaysWhatChanged(t *testing.T) {
	o := wary.Options{Dir: t.TempDir(), Resume: true}
	a := toyAgent(t, o, "planner.horizon=5", "state.x.limit=[0,9]")
	a.play(new(toy), 1)
	a.Close()
	toyAgent(t, o).said("planner.horizon from 5 to 8, state.x.limit from [0, 9] to unset")
}

func TestNilAndZeroValuesAreErrors(t *testing.T) {
	p, _ := problem.Parse("toy", []byte(toyProblem))
	_, err := wary.New(nil, wary.Options{})
	wantError(t, err, "nil")
	_, err = plant.Open(t.Context(), nil)
	wantError(t, err, "nil")
	_, err = wary.New(p, wary.Options{Model: new(dynamics.Model)})
	wantError(t, err, "not been fitted")
	_, err = new(wary.Agent).Step(t.Context(), seeing(0))
	wantError(t, err, "New")

	a := toyAgent(t, wary.Options{})
	wantError(t, a.failure(t.Context(), nil), "needs a plant")
	_, err = a.Model().Predict(dynamics.Row{})
	wantError(t, err, "not been fitted")
	wantError(t, a.Model().Save(t.TempDir()), "not been fitted")

	a.play(new(toy), 1)
	p.Reward = ""
	_, err = wary.New(p, wary.Options{Model: a.Model()})
	wantError(t, err, "has not learned one")
}

func TestTheFolderSaysWhenBF16IsMissing(t *testing.T) {
	defer kernel.Use("go")()
	dir := t.TempDir()
	toyAgent(t, wary.Options{Dir: dir}, "planner.precision=bf16")
	if kept := rundir.Warnings(dir); len(kept) != 1 || !strings.Contains(kept[0], "planning uses float32") {
		t.Errorf("the folder keeps the warnings %q", kept)
	}
}
