package wary

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"testing"

	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// A lag is a first-order plant that another controller drives while an agent watches.
type lag struct {
	t       *testing.T
	agent   *Agent
	gain, x float64
	rng     *rand.Rand
}

func newLag(t *testing.T, gain float64, learn problem.Learn, o Options) *lag {
	t.Helper()
	learn.Base, learn.Updates, o.Logger = map[string]string{"u": "0"}, 200, slog.New(slog.DiscardHandler)
	a, err := New(&problem.Problem{
		Reward: "-next.x^2", States: []problem.State{{Name: "x"}}, Actions: []problem.Action{{Name: "u", Range: []float64{-1, 1}}},
		Model: problem.Model{Members: 2, Hidden: []int{16}, History: 1}, Planner: problem.Planner{Horizon: 3, Population: 8}, Learn: learn,
	}, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { a.Close() })
	l := &lag{t: t, agent: a, gain: gain, rng: rand.New(rand.NewPCG(1, 2))}
	l.shake(1, 0)
	return l
}

// shake applies random actions of up to a size, for so many steps.
func (l *lag) shake(steps int, size float64) {
	l.t.Helper()
	for range steps {
		u := size * (2*l.rng.Float64() - 1)
		l.x = 0.8*l.x + l.gain*u
		if _, err := l.agent.Step(l.t.Context(), plant.Observation{State: []float64{l.x}, Applied: []float64{u}}); err != nil {
			l.t.Fatal(err)
		}
	}
}

func lagModel(t *testing.T, gain float64) *ensemble.Model {
	l := newLag(t, gain, problem.Learn{BaseSteps: 100}, Options{})
	l.shake(100, 1)
	return l.agent.learner.latest
}

func TestARefitMustEarnItsPlace(t *testing.T) {
	right, wrong := lagModel(t, 1), lagModel(t, -1)
	for name, c := range map[string]struct {
		current, refit *ensemble.Model
		size           float64 // of the newest actions
		want           Progress
	}{
		"better":         {wrong, right, 1, Progress{Fits: 1}},
		"worse":          {right, wrong, 1, Progress{Rejected: 1}},
		"worse, at rest": {right, wrong, 0, Progress{Rejected: 1}},
		"diverged":       {right, nil, 1, Progress{Rejected: 1}},
	} {
		l := newLag(t, 1, problem.Learn{Background: new(true), BaseSteps: 1000, RetrainEvery: new(1000)}, Options{})
		a := l.agent
		l.shake(70, 1)
		l.shake(60, c.size)
		a.learner.take(c.current, "")
		a.learner.job = job{done: make(chan outcome, 1), cancel: func() {}}
		if l.shake(2, c.size); a.learner.latest != c.current { // control does not wait for the job
			t.Errorf("%s: the model changed before the job ended", name)
		}
		done := outcome{err: errors.New("the fit diverged")}
		if c.refit != nil {
			done = a.learner.nextFit().judge(c.refit)
		}
		a.learner.job.done <- done
		l.shake(1, c.size)
		if got := a.Progress(); a.learner.latest != right || got.Fits != c.want.Fits || got.Rejected != c.want.Rejected {
			t.Errorf("%s: the right model is in use: %t; progress %+v", name, a.learner.latest == right, got)
		}
	}
}

func TestCloseAbandonsARefit(t *testing.T) {
	a := newLag(t, 1, problem.Learn{Background: new(true)}, Options{}).agent
	var stopped bool
	a.learner.job.start(func(ctx context.Context) outcome {
		<-ctx.Done()
		stopped = true
		return outcome{err: ctx.Err()}
	})
	if err := a.Close(); err != nil || !stopped {
		t.Errorf("Close gave %v; the refit had stopped: %t", err, stopped)
	}
}

func TestASteadyStateNeitherFillsMemoryNorFlushesWhatWasLearned(t *testing.T) {
	const limit, lively = 1000, 200
	learn, o := problem.Learn{MaxRows: limit, BaseSteps: 1_000_000}, Options{Dir: t.TempDir(), Resume: true}
	check := func(a *Agent) {
		t.Helper()
		d, kept := a.learner.data, 0
		for e := range d.Episodes {
			for row := range d.Steps(e) {
				x, u := d.State(e, row)[0], d.Input(e, row)[0]
				if miss := d.State(e, row+1)[0] - (0.8*x + u); miss*miss > 1e-20 {
					t.Fatalf("episode %d, row %d is a transition that the plant never made", e, row)
				}
				if u*u > 1e-6 {
					kept++
				}
			}
		}
		if d.Len() > limit || len(d.Episodes) > limit || kept < lively*9/10 || a.Progress().Steps != lively+30*limit {
			t.Errorf("%d rows in %d episodes, with %d of the %d lively ones, after %+v", d.Len(), len(d.Episodes), kept, lively, a.Progress())
		}
	}
	l := newLag(t, 1, learn, o)
	l.shake(lively, 1)
	l.shake(30*limit, 0.001)
	check(l.agent)
	if err := l.agent.Close(); err != nil {
		t.Fatal(err)
	}
	check(newLag(t, 1, learn, o).agent)
}
