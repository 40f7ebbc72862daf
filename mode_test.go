package wary_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

const siteProblem = `
	reward = "-(next.x - next.target)^2 - 0.01*v^2"
	state = [{name = "x"}]
	action = [{name = "u", range = [-1, 1], max_change = 0.1}, {name = "v", range = [-1, 1], max_change = 0.1}]
	setpoint = [{name = "target", value = 2}]
	model = {members = 2, hidden = [8], history = 1}
	planner = {horizon = 10, population = 32}
	learn = {base_steps = 60, retrain_every = 50, updates = 50}`

// A site is the plant x' = 0.8x + u + v/2, whose own controller moves whatever wary does not.
type site struct {
	*subject
	x       float64
	applied []float64
	own     func(action int) float64
	report  func(*plant.Observation) // may be nil
	seq     int64
	jump    float64 // wary's largest move
}

// newSite returns a site whose own controller acts at random.
func newSite(t *testing.T, o wary.Options, set ...string) *site {
	random := rand.New(rand.NewPCG(1, 2))
	s := &site{applied: make([]float64, 2), own: func(int) float64 { return 2*random.Float64() - 1 }}
	s.start(t, o, set...)
	return s
}

func (s *site) start(t *testing.T, o wary.Options, set ...string) {
	t.Helper()
	if s.subject != nil {
		s.must(s.Close())
	}
	p, err := problem.Parse("site", []byte(siteProblem), set...)
	if err != nil {
		t.Fatal(err)
	}
	s.subject = agentFor(t, p, o)
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) refuses(err error, want string) {
	s.t.Helper()
	if !errors.Is(err, wary.ErrInput) || !strings.Contains(err.Error(), want) {
		s.t.Errorf("got %v, want an input error with %q", err, want)
	}
}

func (s *site) run(steps int) (d wary.Decision) {
	s.t.Helper()
	for range steps {
		s.seq++
		o := plant.Observation{State: []float64{s.x}, Applied: s.applied, Seq: &s.seq}
		if s.report != nil {
			s.report(&o)
		}
		d = s.tell(o)
		for i, was := range s.applied {
			if s.applied[i] = s.own(i); d.Applies(i) {
				s.applied[i], s.jump = d.Action[i], max(s.jump, math.Abs(d.Action[i]-was))
			}
		}
		s.x = 0.8*s.x + s.applied[0] + s.applied[1]/2
	}
	return d
}

func (s *site) holds(target float64) {
	s.t.Helper()
	if math.Abs(s.x-target) > 0.1 || s.jump > 0.1 {
		s.t.Errorf("x is %.3f for a target of %g, and the largest move was %g", s.x, target, s.jump)
	}
}

func (s *site) events(dir string, kind rundir.EventKind) (all []rundir.Event) {
	s.t.Helper()
	for e, err := range rundir.Events(dir) {
		if s.must(err); e.Kind == kind {
			all = append(all, e)
		}
	}
	return all
}

func TestNoTakeoverWithNothingToControlBy(t *testing.T) {
	s := newSite(t, wary.Options{Mode: wary.Advise}, "action.u.fallback=0", "action.v.fallback=0")
	s.refuses(s.SetMode(wary.Auto), "no model yet")
	s.own = func(int) float64 { return 0.2 }
	s.run(100)
	s.refuses(s.SetMode(wary.Auto, "u"), "will not close the loop")
	if d := s.run(1); d.Applies(0) {
		t.Errorf("after a refusal, the decision is %+v", d)
	}
}

func TestFromAdviceToControl(t *testing.T) {
	for _, kind := range []string{"auto", "icem", "ilqr"} {
		dir := t.TempDir()
		s := newSite(t, wary.Options{Mode: wary.Advise, Dir: dir}, "planner.kind="+kind)
		if d := s.run(1); d.Source != wary.None || d.Action != nil || d.Reason == "" {
			t.Errorf("with no model, the advice is %+v", d)
		}
		if d := s.run(99); d.Source != wary.Planner || d.Applies(0) || d.Applies(1) {
			t.Fatalf("with a model, the advice is %+v", d)
		}

		s.own = func(int) float64 { return -0.8 }
		s.run(1)
		s.must(s.SetMode(wary.Auto, "u"))
		s.report = func(o *plant.Observation) { o.Plan = true }
		d := s.run(60)
		if s.holds(2); d.Applies(1) || slices.ContainsFunc(d.Plan.Actions, func(a []float64) bool { return a[1] != -0.8 }) {
			t.Errorf("%s: the plan moves an action that is not wary's: %v", kind, d.Plan.Actions)
		}
		s.must(s.SetMode(wary.Auto))
		d = s.run(60)
		if s.holds(2); d.Advisory != nil || s.applied[1] < -0.6 {
			t.Errorf("%s: in auto the actions are %v, and %v advisory", kind, s.applied, d.Advisory)
		}

		s.must(s.Close())
		var rows []string
		for row, err := range rundir.Rows(dir, s.Problem()) {
			s.must(err)
			if text := row.Mode + " " + row.Source + " " + row.Adviser; !slices.Contains(rows, text) {
				rows = append(rows, text)
			}
			if *row.Seq == 101 && (row.Action[0] != -0.8 || row.Advised[0] == -0.8) {
				t.Errorf("the row has %v applied and %v advised", row.Action, row.Advised)
			}
		}
		if want := []string{"advise external ", "advise external planner", "mixed planner planner", "auto planner planner", "auto  planner"}; !slices.Equal(rows, want) {
			t.Errorf("the rows are %q", rows)
		}
	}
}

func TestASwitchCanStayWithTheOtherController(t *testing.T) {
	s := newSite(t, wary.Options{Mode: wary.Advise}, "action.v.values=[-1, 1]", "action.v.max_change=default", "action.v.min_steps=[2, 2]")
	random := s.own
	s.own = func(action int) float64 { return []float64{random(0), math.Copysign(1, random(1))}[action] }
	s.run(100)
	s.must(s.SetMode(wary.Auto, "u"))
	for _, v := range []float64{1, -1} {
		s.own = func(int) float64 { return v }
		s.run(50)
		s.holds(2)
	}
}

func TestAdviceIsNotTakenForWhatWasApplied(t *testing.T) {
	s := newSite(t, wary.Options{Mode: wary.Advise}, "learn.base=random")
	s.report = func(o *plant.Observation) { o.Applied = nil }
	if s.run(5); s.Progress().Steps != 0 || !strings.Contains(s.log.String(), "send applied") {
		t.Errorf("it learned from %d steps, and logged %s", s.Progress().Steps, &s.log)
	}
	s.refuses(s.SetMode("manual"), "advise")
	s.refuses(s.SetMode(wary.Auto, "u", "w"), `no action "w"`)
	s.refuses(s.failure(t.Context(), &toy{}), "set the mode to auto")
}

func TestEvenTheFallbackTakesOverSmoothly(t *testing.T) {
	dir := t.TempDir()
	s := newSite(t, wary.Options{Dir: dir}, "action.u.fallback=0", "action.v.fallback=0")
	s.own = func(int) float64 { return 0.55 }
	s.report = func(o *plant.Observation) { o.Withheld = s.seq <= 3 }
	if d := s.run(3); d.Applies(0) || d.Applies(1) {
		t.Errorf("without permission it gave %+v", d)
	}
	if s.run(7); s.jump > 0.1 || s.applied[0] != 0 {
		t.Errorf("it moved by %g at once, and is at %v", s.jump, s.applied)
	}
	if e := s.events(dir, rundir.PermissionEvent); len(e) != 2 || *e[0].Permitted || e[1].Row != 4 {
		t.Errorf("the events are %+v", e)
	}
}

func TestARestartNeverRaisesTheMode(t *testing.T) {
	dir := t.TempDir()
	s := newSite(t, wary.Options{Dir: dir, Mode: wary.Advise}, "learn.base=random")
	restart := func(asked wary.Mode, want ...wary.Mode) {
		t.Helper()
		s.run(2)
		if s.start(t, wary.Options{Dir: dir, Resume: true, Mode: asked}, "learn.base=random"); !slices.Equal(s.Modes(), want) {
			t.Errorf("asked for %q, it resumed in %v, want %v", asked, s.Modes(), want)
		}
		s.seq-- // a retry
		if d := s.run(1); d.Applies(1) != (want[1] == wary.Auto) {
			t.Errorf("in %v, a retry gave %+v", want, d)
		}
	}
	restart("", wary.Advise, wary.Advise)
	restart(wary.Auto, wary.Advise, wary.Advise)
	s.must(s.SetMode(wary.Auto, "v"))
	restart(wary.Auto, wary.Advise, wary.Auto)
	s.must(s.SetMode(wary.Auto))
	restart("", wary.Auto, wary.Auto)
	restart(wary.Advise, wary.Advise, wary.Advise)
	s.must(os.Remove(filepath.Join(dir, rundir.EventsFile)))
	restart("", wary.Advise, wary.Advise)
}
