package wary

import (
	"math"

	"github.com/wary/wary/internal/bad"
	"github.com/wary/wary/internal/ensemble"
	"github.com/wary/wary/internal/plan"
	"github.com/wary/wary/internal/rundir"
	"github.com/wary/wary/problem"
)

// open takes up the starting model, and whatever the run's folder holds. The
// files are the whole checkpoint: a fit and a decision depend only on the
// transitions, the last model, the seed and the count of steps.
func (a *Agent) open() (err error) {
	o := &a.options
	var start *ensemble.Model
	if m := (*ensemble.Model)(o.Model); m != nil {
		start = m.Subset(0, m.Members())
	}
	if o.Dir == "" {
		return a.startFrom(start)
	}
	was := a.problem
	if _, p, err := rundir.Inspect(o.Dir); err == nil {
		was = p
	}
	if a.dir, err = rundir.Open(o.Dir, a.problem, rundir.Info{Seed: o.Seed, TrueModel: o.TrueModel}, o.Resume); err != nil {
		return err
	}
	o.Seed = a.dir.Seed
	switch {
	case a.dir.Has(rundir.StartFile):
		start, err = a.load(rundir.StartFile)
	case start != nil && a.dir.Has(rundir.ModelFile):
		err = bad.Input("the run in %s has a model of its own; resume it without --model", o.Dir)
	case start != nil:
		err = start.Save(a.dir.Path(rundir.StartFile))
	}
	if err != nil {
		return err
	}
	if err := a.startFrom(start); err != nil {
		return err
	}
	if err := a.replay(was); err != nil {
		return err
	}
	if !a.dir.Has(rundir.ModelFile) {
		if start != nil {
			return start.Save(a.dir.Path(rundir.ModelFile))
		}
		return nil
	}
	latest, err := a.load(rundir.ModelFile)
	if err != nil {
		return err
	}
	a.fits.at = min(latest.Training().AtStep, a.steps)
	return a.use(latest)
}

func (a *Agent) load(name string) (*ensemble.Model, error) {
	m, err := ensemble.Load(a.dir.Path(name))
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
	a.data = m.Sample().Snapshot()
	a.held = a.data.Len()
	return a.use(m)
}

// replay reads the folder's rows back into the data.
func (a *Agent) replay(was *problem.Problem) error {
	var last rundir.Row
	var input []float64
	for row, err := range rundir.Rows(a.options.Dir, a.problem) {
		if err != nil {
			return err
		}
		if len(input) > 0 && row.Episode == last.Episode {
			a.learnFrom(input, row.State, last.Reward, last.Terminated)
		} else {
			a.data.Begin(row.State)
		}
		if last, input = *row, input[:0]; row.Action != nil {
			input = append(append(input, row.Action...), row.Disturbance...)
			copy(a.vars[a.objective.Action():], row.Action)
		}
	}
	if last.State == nil {
		return nil
	}
	a.measured.Episode = last.Episode
	if a.problem.Plant.Task == "" {
		a.setpoints.restore(last.Setpoint, was.Setpoints, last.Step)
	}
	var sent reply
	answered := a.dir.Reply(&sent) && len(sent.Action) == len(a.action)
	if answered {
		copy(a.vars[a.objective.Action():], sent.Action)
	}
	if last.Seq != nil {
		if answered && sent.Seq != nil && *sent.Seq == *last.Seq && a.allows(sent.Action) {
			a.reply.Decision, a.reply.final = sent.Decision, true
		}
		a.reply.seq, a.reply.Seq = *last.Seq, &a.reply.seq
	}
	return a.trials.recall(a.options.Dir)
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
