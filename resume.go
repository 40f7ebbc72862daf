package wary

import (
	"bytes"
	"errors"
	"math"
	"strings"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/seed"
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
		a.problem.Step, a.period = was.Step, was.Step
	}
	if a.dir, err = rundir.Open(o.Dir, a.problem, rundir.Info{Seed: o.Seed, TrueModel: o.TrueModel}, o.Resume); err != nil {
		return err
	}
	o.Seed = a.dir.Seed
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
		a.warn("the run resumes with other settings; to keep them, repeat each --set, or name the folder's problem.toml: " + strings.Join(changes, ", "))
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
	return a.takeUp(latest)
}

// takeUp uses a model that was fitted elsewhere. One that the planner could not
// use is refused, or else the base policy would act unasked.
func (a *Agent) takeUp(m *ensemble.Model) error {
	if a.objective.Learned() && !m.Training().Reward {
		return bad.Input("the problem has no reward, and the model has not learned one; give a reward formula")
	}
	return a.use(m)
}

// keepStart returns the model that the run started from, if any. It saves the
// given one in a new run, and accepts only the same one again.
func (a *Agent) keepStart(given *ensemble.Model) (*ensemble.Model, error) {
	if !a.dir.Has(rundir.StartFile) {
		if given == nil {
			return nil, nil
		}
		if a.dir.Has(rundir.ModelFile) {
			return nil, bad.Input("the run in %s has a model of its own; resume it without --model", a.options.Dir)
		}
		return given, given.Save(a.dir.Path(rundir.StartFile))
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
	return a.takeUp(m)
}

// replay reads the folder's rows back into the data, and returns the last.
func (a *Agent) replay() (last rundir.Row, err error) {
	var input []float64
	for row, err := range rundir.Rows(a.options.Dir, a.problem) {
		if err != nil {
			return last, err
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
	return last, nil
}

// rejoin picks a live plant up at the last row, which was recorded under the
// problem was. To the plant a restart is a gap: the setpoints, the schedules and
// the limit on an action's change all carry on.
func (a *Agent) rejoin(last *rundir.Row, was *problem.Problem) {
	a.measured.Episode = last.Episode
	if a.problem.Plant.Task != "" {
		return
	}
	a.disturbances.restore(last.Disturbance, was.Disturbances, last.Step)
	a.setpoints.restore(last.Setpoint, was.Setpoints, last.Step)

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

	a.started, a.step = !sent.Ended, last.Step
	if a.problem.Step > 0 { // else the time out of service would be taken for the period
		a.measured.Time = last.Time
	}
	if a.random != nil {
		a.random.Reset(seed.Mix(a.options.Seed, seed.BasePolicy, a.steps))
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

// LastSeq returns the Seq of the last observation, before a resume too, and
// false if it had none.
func (a *Agent) LastSeq() (int64, bool) { return a.reply.seq, a.reply.Seq != nil }
