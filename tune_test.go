package wary_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/wary/wary"
	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
)

// controlled returns a site that wary has learned, and holds at its target.
func controlled(t *testing.T, dir string, set ...string) *site {
	s := newSite(t, wary.Options{Mode: wary.Advise, Dir: dir}, set...)
	s.run(100)
	s.must(s.SetMode(wary.Auto))
	s.run(40)
	s.holds(2)
	return s
}

func TestTuning(t *testing.T) {
	dir := t.TempDir()
	s := controlled(t, dir)
	s.must(s.Tune("setpoint.target.value=3", "planner.horizon=12"))
	s.run(40)
	s.holds(3)
	s.must(s.Tune("state.x.limit=[-inf, 1.5]", "action.v.range=[-2, 2]", "planner.kind=icem", "planner.population=200"))
	if d := s.run(1); d.Excess[0] < 1 {
		t.Errorf("the excess over the new limit is %v", d.Excess)
	}
	if s.run(39); s.x > 1.55 || s.x < 1.2 || s.jump > 0.1 {
		t.Errorf("under a limit of 1.5, x is %g, and the largest move was %g", s.x, s.jump)
	}
	s.must(s.Tune("state.x.limit=default", "planner.kind=auto", "reward=-(next.x + 1)^2 - 0.01*v^2"))
	s.run(60)
	s.holds(-1)

	before := s.Problem()
	for set, want := range map[string]string{
		"reward=-y^2": "y", "action.u.range=[1, -1]": "range", "action.u.range=default": "needs a range", "reward=default": "formula",
		"model.members=3": "can change while", "planner.cuation=1": "caution", "planner.kind=base": "learn.base",
		"setpoint.target.value=default": "target", "action.w.range=[0, 1]": "w",
	} {
		s.refuses(s.Tune("planner.caution=2", set), want)
	}
	if s.must(s.Tune("planner.horizon=12")); s.Problem() != before {
		t.Error("a change that was refused, or changed nothing, took effect")
	}

	events := s.events(dir, rundir.SettingsEvent)
	if len(events) != 3 || events[0].Time.IsZero() || events[0].Changes.String() != "planner.horizon from 10 to 12, setpoint.target.value from 2 to 3" {
		t.Errorf("the events are %+v", events)
	}
	settings, err := rundir.ReadSettings(dir)
	s.must(err)
	for _, c := range []struct{ row, horizon, limits int }{{140, 10, 0}, {141, 12, 0}, {181, 12, 2}, {221, 12, 0}} {
		p, err := settings.At(c.row)
		if s.must(err); p.Planner.Horizon != c.horizon || len(p.States[0].Limit) != c.limits {
			t.Errorf("row %d is read with a horizon of %d and the limit %v", c.row, p.Planner.Horizon, p.States[0].Limit)
		}
	}

	s.start(t, wary.Options{Dir: dir, Resume: true}, "planner.horizon=9") // which the tuning does not undo
	s.run(20)
	if s.holds(-1); s.Problem().Planner.Horizon != 9 {
		t.Errorf("it resumed with a horizon of %d", s.Problem().Planner.Horizon)
	}
}

func TestATunedSetpointReplacesThePlants(t *testing.T) {
	dir := t.TempDir()
	s := controlled(t, dir)
	for _, restart := range []bool{false, true} {
		s.report = func(o *plant.Observation) { o.Setpoint = [][]float64{{1}} }
		s.run(30)
		s.holds(1)
		s.report = nil
		if s.must(s.Tune("setpoint.target.value=2")); restart {
			s.start(t, wary.Options{Dir: dir, Resume: true})
		}
		s.run(30)
		s.holds(2)
	}
}

func rowsOf(m *dynamics.Model) int { return (*ensemble.Model)(m).Training().Rows }

func (s *site) inUse() wary.KeptModel {
	s.t.Helper()
	models := s.Models()
	i := slices.IndexFunc(models, func(k wary.KeptModel) bool { return k.InUse })
	if i < 0 {
		s.t.Fatalf("none is in use of %+v", models)
	}
	return models[i]
}

func TestGoingBackToAModel(t *testing.T) {
	for _, dir := range []string{"", t.TempDir()} {
		set := []string{"learn.retrain_every=4", "learn.updates=2"}
		s := controlled(t, dir, set...)
		s.run(60)
		models := s.Models()
		if len(models) != 20 || models[0].Number != 1 || s.inUse().Number != s.Progress().Fits || models[18].Number != s.Progress().Fits-1 {
			t.Fatalf("of %d fits it keeps %+v", s.Progress().Fits, models)
		}
		s.refuses(s.UseModel(1000), "1000")
		s.must(s.SetLearning(wary.LearnFrozen))
		s.must(s.UseModel(1))
		if dir != "" {
			s.start(t, wary.Options{Dir: dir, Resume: true}, set...)
			if files, _ := os.ReadDir(filepath.Join(dir, rundir.ModelsDir)); len(files) != 21 {
				t.Errorf("the folder keeps %d files", len(files))
			}
		}
		s.run(30)
		first, err := s.Models()[0].Load()
		s.must(err)
		if s.holds(2); s.inUse().Number != 1 || s.Learning() != wary.LearnFrozen || rowsOf(s.Model()) != 60 || rowsOf(first) != 60 {
			t.Errorf("it plans on %+v, of %d rows", s.inUse(), rowsOf(s.Model()))
		}
	}
}

func TestRefitsAwaitApproval(t *testing.T) {
	dir := t.TempDir()
	s := newSite(t, wary.Options{Mode: wary.Advise, Dir: dir})
	s.refuses(s.SetLearning("off"), "frozen")
	s.must(s.SetLearning(wary.LearnApprove))
	s.run(70)
	s.start(t, wary.Options{Dir: dir, Resume: true})
	d, models := s.run(20), s.Models()
	proposal := models[len(models)-1]
	if d.Source != wary.None || s.Model() != nil || len(models) != 1 || !proposal.Proposed {
		t.Fatalf("before approval it gave %+v, and keeps %+v", d, models)
	}
	if score := proposal.Scores[0]; score.RMSE > score.Unchanged/10 {
		t.Errorf("the proposal scores %+v", score)
	}
	s.must(s.UseModel(proposal.Number))
	if d := s.run(60); d.Source != wary.Planner || s.inUse().Number != proposal.Number || len(s.events(dir, rundir.ProposalEvent)) != 2 {
		t.Errorf("after approval it gave %+v, and keeps %+v", d, s.Models())
	}
}

func TestLoadingAModel(t *testing.T) {
	elsewhere := controlled(t, "", "model.members=3").Model()
	dir := t.TempDir()
	s := newSite(t, wary.Options{Dir: dir, Model: controlled(t, "").Model()})
	s.run(5)
	other := toyAgent(t, wary.Options{})
	other.play(&toy{}, 1)
	s.refuses(s.SetModel(other.Model()), "actions")
	s.refuses(s.SetModel(nil), "fitted")
	s.must(s.SetModel(elsewhere))
	s.start(t, wary.Options{Dir: dir, Resume: true})
	if k := s.inUse(); k.Number != 2 || k.Origin != "loaded" || s.Model().Members() != 3 {
		t.Errorf("it resumed with %+v", k)
	}
	s.must(s.SetLearning(wary.LearnApprove))
	s.run(55)
	if s.holds(2); s.Models()[2].Rows < rowsOf(elsewhere)+50 {
		t.Errorf("the refit forgot the model's %d rows: %+v", rowsOf(elsewhere), s.Models())
	}
}

func TestRowsAreKeptOutOfTraining(t *testing.T) {
	dir := t.TempDir()
	s := newSite(t, wary.Options{Mode: wary.Advise, Dir: dir})
	s.must(s.SetLearning(wary.LearnApprove)) // so that no gate hides a refit
	s.report = func(o *plant.Observation) { o.NoLearn = s.seq > 20 && s.seq <= 30 }
	if s.run(70); len(s.Models()) != 0 || s.Progress().Steps != 69 {
		t.Errorf("it fitted after %d steps, of which 10 were not to be learned from", s.Progress().Steps)
	}
	d := s.run(1)
	_, err := s.Exclude(70, 72)
	s.refuses(err, "1 to 71")
	if n, err := s.Exclude(62, d.Row); n != 10 || err != nil {
		t.Errorf("it excluded %d transitions: %v", n, err)
	}
	s.run(60)
	s.start(t, wary.Options{Dir: dir, Resume: true})
	s.run(70)
	if s.Models()[0].Rows != 60 || len(s.Models()) < 3 {
		t.Fatalf("it keeps %+v", s.Models())
	}
	for _, k := range s.Models()[1:] {
		if k.Step-k.Rows != 21 {
			t.Errorf("model %d has %d rows of %d", k.Number, k.Rows, k.Step)
		}
	}
}

func TestForecastsAreScoredAsTheyComeTrue(t *testing.T) {
	dir := t.TempDir()
	s := newSite(t, wary.Options{Mode: wary.Advise, Dir: dir}, "learn.retrain_every=0")
	s.run(160)
	s.start(t, wary.Options{Dir: dir, Resume: true}, "learn.retrain_every=0")
	scores := s.Forecasts()
	if len(scores) != 4 || scores[3].Ahead != 10 || scores[3].Count < 25 || scores[3].RMSE > scores[3].Unchanged/10 {
		t.Fatalf("the scores are %+v", scores)
	}
	// x is a sum of uniform steps, so its variance is (1 + 1/4)/3/(1 - 0.8²).
	if want := math.Sqrt(2 * 1.25 / 3 / 0.36 * (1 - 0.8)); math.Abs(scores[0].Unchanged/want-1) > 0.3 {
		t.Errorf("x moves by %g a step, want about %g", scores[0].Unchanged, want)
	}
	s.report = func(*plant.Observation) { s.applied[0] *= -1 } // the model is told the opposite of what was done
	s.run(60)
	if now := s.Forecasts()[3]; now.RMSE < now.Unchanged/3 || s.inUse().Scores[0].RMSE < 0.3 {
		t.Errorf("forecasts that did not come true score %+v", now)
	}
}
