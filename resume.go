package wary

import (
	"errors"
	"fmt"

	"github.com/wary/wary/internal/control/policy"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/control/tuning"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

// open takes up the starting model, and whatever the run's folder holds. The
// files are the whole checkpoint: a fit and a decision depend only on the
// transitions, the last model, the seed and the count of steps.
func (a *Agent) open(past *history) (err error) {
	o := &a.options
	var start *ensemble.Model
	if m := (*ensemble.Model)(o.Model); m != nil {
		start = m.Subset(0, m.Members()) // whose count of steps starts over
	}
	if o.Dir == "" {
		a.study(start)
		defer a.shelve(start)
		return errors.Join(a.takeUpModes(nil, &rundir.Row{}), a.takeUpStart(start))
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
	a.learner.archive.recall(past.models)
	if a.study(a.root(start)); start != nil { // whose shape overrides both
		was.Model = a.problem.Model
	}
	changes := tuning.Between(was, a.problem)
	a.journal.resumed = &resumption{a.problem, rundir.Event{Kind: rundir.SettingsEvent, Changes: changes, Tuned: a.tuned(a.problem), Message: "The run resumed with other settings: " + changes.String()}, past.retuned}
	if len(changes) > 0 {
		a.journal.warn("the run resumes with other settings; to keep them, repeat each setting, or name the folder's problem.toml: " + changes.String())
	}
	if err := a.observer.tables.restore(a.journal.dir, was, a.journal.warn); err != nil {
		return err
	}
	last, planned, err := a.replay()
	if err != nil {
		return err
	}
	for _, rows := range past.excluded {
		a.learner.exclude(rows[0], min(rows[1], a.observer.now.row))
	}
	a.learner.learning = past.learning
	if err := a.trials.recall(o.Dir); err != nil {
		return err
	}
	a.journal.begin(a.observer.now.row)
	a.journal.permitted = !past.withheld
	if err := a.takeUpModes(past.modes, &last); err != nil {
		return err
	}
	if err := a.takeUpLatest(start, planned && !was.Planner.AllowUnidentified); err != nil {
		return err
	}
	if a.shelve(start); last.State != nil {
		a.rejoin(&last, was)
	}
	if past.setAt > a.observer.now.row {
		a.observer.around.release(past.set)
	}
	return nil
}

// replay takes the folder's rows through the observer and the learner again,
// and returns the last, and whether the planner acted at any.
func (a *Agent) replay() (last rundir.Row, planned bool, err error) {
	events, err := rundir.Faults[event](a.options.Dir)
	if err != nil {
		return last, false, fmt.Errorf("%w; delete that line to go on with the run", err)
	}
	a.observer.simulated = simulates(a.problem)
	defer func() { a.observer.simulated = isGym(a.problem) }()
	for row, err := range rundir.Rows(a.options.Dir, a.problem) {
		if err != nil {
			return last, false, err
		}
		due := 0
		for due < len(events) && events[due].Row <= a.observer.now.row+1 {
			due++
		}
		a.learner.add(a.observer.replay(row, &last.Acted, events[:due]))
		last, events, planned = *row, events[due:], planned || row.Planned()
	}
	return last, planned, nil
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
	if len(sent.InForce) != len(a.problem.Actions) { // as in version 1
		sent.InForce = sent.Action
	}
	a.observer.rejoin(last, was, &sent, a.learner.model)
	if sent.Action != nil && sent.Seq != nil && last.Seq != nil && *sent.Seq == *last.Seq && a.allows(&sent.Decision, last.Setpoint) {
		a.reply, a.reply.final = sent, true
	}
}

// allows reports whether a decision suits the bounds and the modes, which may have
// changed since the run stopped.
func (a *Agent) allows(d *Decision, setpoints []float64) bool {
	for i, v := range d.Action {
		if policy.InBounds(a.problem, i, v, setpoints) != v || d.Applies(i) && a.observer.modes[i] != Auto {
			return false
		}
	}
	return true
}
