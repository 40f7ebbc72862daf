package wary

import (
	"bytes"
	"errors"
	"math"
	"strings"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

// open takes up the starting model, and whatever the run's folder holds. The
// files are the whole checkpoint: a fit and a decision depend only on the
// transitions, the last model, the seed and the count of steps.
func (a *Agent) open() (err error) {
	o := &a.options
	var start *ensemble.Model
	if m := (*ensemble.Model)(o.Model); m != nil {
		start = m.Subset(0, m.Members()) // whose count of steps starts over
	}
	if o.Dir == "" {
		return a.startFrom(start)
	}
	was := a.problem
	if _, p, err := rundir.Inspect(o.Dir); err == nil {
		was = p
	}
	if a.problem.Step == 0 { // it may have come from the starting model
		a.problem.Step, a.observer.clock.period = was.Step, was.Step
	}
	if a.journal.dir, err = rundir.Open(o.Dir, a.problem, rundir.Info{Seed: o.Seed, TrueModel: o.TrueModel}, o.Resume); err != nil {
		return err
	}
	o.Seed = a.journal.dir.Seed
	if start, err = a.keepStart(start); err != nil {
		return err
	}
	if err := a.startFrom(start); err != nil {
		return err
	}
	if start != nil { // whose shape overrides both
		was.Model = a.problem.Model
	}
	if changes := rundir.Changes(was, a.problem); changes != nil {
		a.journal.warn("the run resumes with other settings; to keep them, repeat each --set, or name the folder's problem.toml: " + strings.Join(changes, ", "))
	}
	if err := a.observer.tables.restore(a.journal.dir, was, a.journal.warn); err != nil {
		return err
	}
	last, err := a.replay()
	if err != nil {
		return err
	}
	if last.State != nil {
		a.rejoin(&last, was)
	}
	if err := a.trials.recall(o.Dir); err != nil {
		return err
	}
	if !a.journal.dir.Has(rundir.ModelFile) {
		if start != nil {
			return start.Save(a.journal.dir.Path(rundir.ModelFile))
		}
		return nil
	}
	latest, err := a.load(rundir.ModelFile)
	if err != nil {
		return err
	}
	a.learner.fittedAt = min(latest.Training().AtStep, a.learner.Steps)
	return a.takeUp(latest)
}

// takeUp uses a model that was fitted elsewhere. One that the planner could not
// use is refused, or else the base policy would act unasked.
func (a *Agent) takeUp(m *ensemble.Model) error {
	if a.learner.reward && !m.Training().Reward {
		return bad.Input("the problem has no reward, and the model has not learned one; give a reward formula")
	}
	a.learner.use(m)
	return a.controller.use(a.learner.model)
}

// keepStart returns the model that the run started from, if any. It saves the
// given one in a new run, and accepts only the same one again.
func (a *Agent) keepStart(given *ensemble.Model) (*ensemble.Model, error) {
	if !a.journal.dir.Has(rundir.StartFile) {
		if given == nil {
			return nil, nil
		}
		if a.journal.dir.Has(rundir.ModelFile) {
			return nil, bad.Input("the run in %s has a model of its own; resume it without --model", a.options.Dir)
		}
		return given, given.Save(a.journal.dir.Path(rundir.StartFile))
	}
	kept, err := a.load(rundir.StartFile)
	if err != nil || given == nil {
		return kept, err
	}
	before, errKept := kept.Encode()
	now, errGiven := given.Encode()
	if err = errors.Join(errKept, errGiven); err == nil && !bytes.Equal(before, now) {
		err = bad.Input("the run in %s started from another model; resume it without --model, or choose another folder", a.options.Dir)
	}
	return kept, err
}

func (a *Agent) load(name string) (*ensemble.Model, error) {
	m, err := ensemble.Load(a.journal.dir.Path(name))
	if err != nil {
		return nil, err
	}
	return m, m.Fits(a.problem)
}

// startFrom makes a model's sample of its training rows the first of the data,
// so that refits do not forget them.
func (a *Agent) startFrom(m *ensemble.Model) error {
	if m == nil {
		return nil
	}
	a.learner.data = m.Sample().Snapshot()
	a.learner.rows = a.learner.data.Len()
	return a.takeUp(m)
}

// replay takes the folder's rows through the observer and the learner again,
// and returns the last.
func (a *Agent) replay() (last rundir.Row, err error) {
	for row, err := range rundir.Rows(a.options.Dir, a.problem) {
		if err != nil {
			return last, err
		}
		a.learner.add(a.observer.replay(row, &last.Acted))
		last = *row
	}
	return last, nil
}

// rejoin picks a live plant up at the last row, which was recorded under the
// problem was. To the plant a restart is a gap: the setpoints, the schedules and
// the limit on an action's change all carry on.
func (a *Agent) rejoin(last *rundir.Row, was *problem.Problem) {
	if a.problem.Plant.Task != "" {
		return
	}
	var sent reply
	if !a.journal.dir.Reply(&sent) || len(sent.Action) != len(a.problem.Actions) {
		sent.Action = nil
	}
	a.observer.rejoin(last, was, &sent.Decision)
	if sent.Action != nil && sent.Seq != nil && last.Seq != nil && *sent.Seq == *last.Seq && a.allows(sent.Action) {
		a.reply, a.reply.final = sent, true
	}
}

// allows reports whether an action is in bounds, which may have changed since
// the run stopped.
func (a *Agent) allows(action []float64) bool {
	for i, v := range action {
		if plan.Allowed(&a.problem.Actions[i], v, math.NaN()) != v {
			return false
		}
	}
	return true
}
