package wary

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/model/ensemble"
)

// root returns the model from elsewhere that the run's model descends from: the last
// that was loaded, or else the one that the run started from, if any.
func (a *Agent) root(start *ensemble.Model) *ensemble.Model {
	s := a.learner.archive
	if s.inUse == nil {
		return start
	}
	e := s.find(s.inUse.Root)
	if e == nil || e.Origin != loaded {
		return start
	}
	m, err := e.load()
	if err != nil {
		a.journal.warn("refits go on without the rows of the model that was loaded", "error", err)
	}
	return m
}

// shelve finds the first model of a sitting in the archive, or adds it, and takes
// up any proposal.
func (a *Agent) shelve(start *ensemble.Model) {
	l, s := a.learner, a.learner.archive
	if s.proposed != nil {
		if m, err := s.proposed.load(); err == nil && a.suits(m) == nil {
			l.proposal, l.fittedAt = newLearnedModel(m, l.data, l.fitted), max(l.fittedAt, min(s.proposed.Step, l.Steps))
		}
	}
	if l.latest == nil {
		s.inUse = nil
		return
	}
	e := s.identify(l.latest)
	if e == nil {
		origin := refitted
		if l.latest == start {
			origin = started
		} else if l.latest.Training().Rows == 0 {
			origin = equations
		}
		e = s.newEntry(l.latest, origin, l.Steps)
		s.add(e)
	}
	if e.Finding, s.inUse, s.published = l.finding, e, e; e == s.proposed {
		s.proposed, l.proposal = nil, nil
	}
	if !l.spoiled {
		l.fittedAt = max(l.fittedAt, min(s.chosenAt, l.Steps))
	}
}

// takeUpLatest uses the folder's model or, if it has none, gives it the starting
// one. Proven says that a model of the run has passed its vetting.
func (a *Agent) takeUpLatest(start *ensemble.Model, proven bool) error {
	afresh := func() error {
		if err := a.takeUpStart(start); err != nil || a.learner.latest == nil {
			return err
		}
		return a.learner.latest.Save(a.journal.dir.Path(rundir.ModelFile))
	}
	if !a.journal.dir.Has(rundir.ModelFile) {
		return afresh()
	}
	latest, err := a.load(rundir.ModelFile, "delete it and resume, and the model is fitted again from the run's rows")
	if latest != nil && a.learner.needsNoData() && (err != nil || latest.Training().Rows == 0) { // the equations may have changed
		return afresh()
	}
	if err != nil {
		return err
	}
	l, at := a.learner, latest.Training().AtStep
	if e := l.archive.identify(latest); e != nil && e.Origin == loaded { // it was vetted then
		return a.takeUp(latest, false)
	}
	if at == 0 && start != nil {
		return a.takeUpStart(start)
	}
	if err := a.takeUp(latest, l.vetting && !proven); err != nil {
		return err
	}
	if l.fittedAt = min(at, l.Steps); at > l.Steps {
		a.journal.warn(rundir.TransitionsFile+" has lost rows that the model was fitted on", "rows", l.Steps, "expected", at)
	}
	if every := *a.problem.Learn.RetrainEvery; every > 0 && !*a.problem.Learn.Background && l.model != nil {
		l.fittedAt += (l.Steps - l.fittedAt) / every * every // the refits since were not admitted
	}
	for i := range a.observer.row {
		s := a.observer.now.screen
		if low, high := latest.Seen(i); at > 0 && !simulates(a.problem) && !(s.Credible(i, low) && s.Credible(i, high)) {
			l.spoiled, l.fittedAt = true, 0
			a.journal.warn("the model learned from faulty readings of "+s.Variable(i).Name+", so the next fit starts afresh without them", "low", low, "high", high)
		}
	}
	return nil
}

// takeUp uses a model that was fitted elsewhere, and repeats what its data left
// open. One with no reward to plan for is refused, or else the base policy would
// act unasked. Vet says whether it must know what the actions do.
func (a *Agent) takeUp(m *ensemble.Model, vet bool) error {
	if a.learner.reward && !m.Training().Reward {
		return errNoReward
	}
	finding := ""
	if vet && a.controller.planner != nil {
		finding = unidentified(m, a.problem)
	}
	a.learner.vetting = a.learner.vetting || finding != ""
	a.learner.take(m, finding)
	return a.controller.use(a.learner.model)
}

// takeUpStart uses the model that the run starts from, if any: the given one, or
// else the problem's equations.
func (a *Agent) takeUpStart(m *ensemble.Model) (err error) {
	if m == nil && a.learner.needsNoData() {
		m, err = ensemble.FromEquations(a.problem)
	}
	if m == nil {
		return err
	}
	if err := a.takeUp(m, a.vets((*ensemble.Model)(a.options.Model))); err != nil {
		return err
	}
	if a.learner.finding != "" && !a.controller.hasBase() && a.controller.fallback == nil {
		return bad.Input("%s", refusal(a.learner.finding))
	}
	if finding := m.Effects().Finding(a.problem); finding != "" && a.learner.finding == "" {
		a.journal.warn(finding)
	}
	return nil
}

// vets reports whether a model that the user gave must show that it knows what the
// actions do. Nil stands for the problem's equations.
func (a *Agent) vets(given *ensemble.Model) bool {
	p := a.problem
	return !p.Planner.AllowUnidentified && !isGym(p) && !(simulates(p) && (given == nil || given.Training().AtStep > 0))
}

// keepStart returns the model that the run started from, if any. It saves the
// given one in a new run, and accepts only the same one again.
func (a *Agent) keepStart(given *ensemble.Model) (*ensemble.Model, error) {
	if !a.journal.dir.Has(rundir.StartFile) {
		if given == nil {
			return nil, nil
		}
		if a.journal.dir.Has(rundir.ModelFile) {
			return nil, bad.Input("the run in %s has a model of its own; resume it without %s", a.options.Dir, bad.Field("Options.Model"))
		}
		return given, given.Save(a.journal.dir.Path(rundir.StartFile))
	}
	kept, err := a.load(rundir.StartFile, "put back a copy of the model that the run started from, or delete it and resume without "+bad.Field("Options.Model"))
	if err != nil || given == nil {
		return kept, err
	}
	before, errKept := kept.Encode()
	now, errGiven := given.Encode()
	if err = errors.Join(errKept, errGiven); err == nil && !bytes.Equal(before, now) {
		err = bad.Input("the run in %s started from another model; resume it without %s, or choose another folder", a.options.Dir, bad.Field("Options.Model"))
	}
	return kept, err
}

// load reads a model of the folder. The remedy is for one that is damaged, or
// that does not suit the problem, in which case it is returned too.
func (a *Agent) load(name, remedy string) (*ensemble.Model, error) {
	m, err := ensemble.Load(a.journal.dir.Path(name))
	if err != nil {
		return nil, fmt.Errorf("%w; to go on with the run, %s", err, remedy)
	}
	if err := m.Fits(a.problem); err != nil {
		return m, fmt.Errorf("%s: %w; or, to go on with the run, %s", a.journal.dir.Path(name), err, remedy)
	}
	return m, nil
}

// study makes a model's sample of its training rows the first of the data, so
// that refits do not forget them, and shows them to the screen.
func (a *Agent) study(m *ensemble.Model) {
	if m != nil {
		a.learner.keep(a.withSample(a.learner.data, m))
		a.observer.now.screen.Study(m.Sample())
	}
}
