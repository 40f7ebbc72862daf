package wary_test

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wary/wary"
	"github.com/wary/wary/plant"
)

// farGoal pays only where the toy needs seven steps at full power to get.
var farGoal = []string{"reward=(next.x > 5) - 0.01*u^2", "planner.horizon=2", "learn.retrain_every=0", "learn.updates=300"}

func TestValueSeesPastTheHorizon(t *testing.T) {
	blind := toyAgent(t, wary.Options{}, farGoal...) // on a plant that may be real, "auto" learns none
	if got := blind.play(new(toy), 1)[1].Return; got > 0 {
		t.Errorf("with no value, it returns %g", got)
	}

	dir, set := t.TempDir(), append(farGoal, "planner.value=learned")
	whole := toyAgent(t, wary.Options{Workers: 3}, set...)
	if got := whole.play(new(toy), 2)[2].Return; got < 52 { // of at most 54
		t.Errorf("with a value, it returns %g", got)
	}

	first := toyAgent(t, wary.Options{Dir: dir}, set...)
	first.play(new(toy), 1)
	first.Close()
	saved, err := os.Stat(filepath.Join(dir, "value.safetensors"))
	if err != nil {
		t.Fatal(err)
	}
	second := toyAgent(t, wary.Options{Dir: dir, Resume: true}, set...)
	if second.play(new(toy), 2); !reflect.DeepEqual(second.decisions, whole.decisions) {
		t.Error("a resume, or the number of workers, changed the run")
	}
	if now, _ := os.Stat(filepath.Join(dir, "value.safetensors")); !os.SameFile(saved, now) {
		t.Error("the resumed run learned its value again")
	}

	if err := whole.Tune("reward=(next.x < -5) - 0.01*u^2"); err != nil {
		t.Fatal(err)
	}
	if got := whole.play(new(toy), 3)[0].Return; got < 52 {
		t.Errorf("with the goal on the other side, it returns %g", got)
	}
}

func TestValueIsLearnedInTheBackground(t *testing.T) {
	a, p := toyAgent(t, wary.Options{}, append(farGoal, "planner.value=learned", "learn.background=true")...), new(toy)
	unguided := 0
	for deadline := time.Now().Add(2 * time.Minute); !strings.Contains(a.log.String(), "plans end on a value"); time.Sleep(time.Millisecond) {
		d := a.tell(plant.Observation{State: []float64{p.x}})
		if p.Step(t.Context(), d.Action); d.Source == wary.Planner {
			unguided++
		}
		if time.Now().After(deadline) {
			t.Fatal("no value came")
		}
	}
	for range 30 {
		p.Step(t.Context(), a.tell(seeing(p.x)).Action)
	}
	if unguided < 2 || p.x < 5 {
		t.Errorf("it planned %d times without the value, and with it reached %g", unguided, p.x)
	}
}

func TestCuriosityExploresWithinLimits(t *testing.T) {
	span := func(set ...string) (low, high float64) {
		var seen []float64
		note := func(o plant.Observation, d wary.Decision) {
			if d.Source == wary.Planner {
				seen = append(seen, o.State[0])
			}
		}
		a := toyAgent(t, wary.Options{OnStep: note}, append(set, "reward=0", "learn.base_steps=20", "learn.updates=200")...)
		a.play(new(toy), 3)
		return slices.Min(seen), slices.Max(seen)
	}
	if low, high := span(); high-low > 1 {
		t.Errorf("unasked, it takes a plant that may be real from %g to %g", low, high)
	}
	if low, high := span("planner.curiosity=1"); max(high, -low) < 8 { // of at most 10
		t.Errorf("it explores only from %g to %g", low, high)
	}
	if low, high := span("planner.curiosity=1", "state.x.limit=[-5, 5]"); low < -5.1 || high > 5.1 || max(high, -low) < 4 {
		t.Errorf("with limits of ±5, it explores from %g to %g", low, high)
	}
}

func TestAGuideThatCannotBeHadIsAWarning(t *testing.T) {
	single := toyAgent(t, wary.Options{}, "planner.curiosity=1", "model.members=1")
	single.play(new(toy), 1)
	exact, conn := taskAgent(t, "pendulum", wary.Options{TrueModel: true}, "planner.value=learned", "plant.episode_steps=2")
	exact.play(conn, 1)
	for _, a := range []*subject{single, exact} {
		if log := a.log.String(); strings.Count(log, "plans go without it") != 1 {
			t.Errorf("it logs:\n%s", log)
		}
	}
}

func TestAutoGuidesOnlyWhereTheRewardIsFlat(t *testing.T) {
	for _, c := range []struct {
		task, reward string
		guided       bool
	}{
		{"pendulum", "cos(next.theta)", false},
		{"cartpole", "1", false}, // for staying alive
		{"pendulum", "(next.omega > 100) - u^2", true},
	} {
		a, conn := taskAgent(t, c.task, wary.Options{}, "reward="+c.reward, "model.hidden=[8]", "learn.updates=20", "learn.steps=202", "learn.base_steps=200")
		a.play(conn, 1)
		if log := a.log.String(); strings.Contains(log, "exploring") != c.guided || strings.Contains(log, "plans end on a value") != c.guided {
			t.Errorf("%s with the reward %s logs:\n%s", c.task, c.reward, log)
		}
	}
}
