package wary

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/model/nn"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// An Agent controls one plant and learns from it. Make one with [New]. It is not
// safe for concurrent use.
type Agent struct {
	problem *problem.Problem // in force
	given   *problem.Problem // before any tuning
	options Options
	workers *pool.Pool

	observer   *observer
	journal    *journal
	learner    *learner
	controller *controller
	guides     guideLearner
	forecaster forecaster

	reply  reply  // to the last observation
	trials trials // that Run has finished
	closed bool
}

// Step takes one period's observation and returns the action to apply.
//
// An observation that is refused changes nothing. With [ErrNoAction] it has
// been kept, and the next one can say what was Applied instead.
func (a *Agent) Step(ctx context.Context, o plant.Observation) (Decision, error) {
	if err := a.usable(); err != nil {
		return Decision{}, err
	}
	if a.reply.final && a.observer.clock.repeats(&o) {
		return a.reply.handOut()
	}

	// 1. Observe the plant and the transition that brought it here, and screen the readings.
	now, err := a.observer.read(&o, a.learner.fitted)
	if err != nil {
		return Decision{}, err
	}

	// 2. Keep them. Nothing changes until they are on disk.
	if err := a.journal.record(now); err != nil {
		return Decision{}, err
	}
	a.observer.accept(now, &o, a.learner.fitted)
	a.journal.report(now)

	// 3. Learn from them, and refit the ensemble and any learned value if that is due.
	a.learner.add(now)
	model, err := a.learner.update(ctx)
	if err == nil {
		model, err = a.guide(ctx, model, now)
	}
	if err != nil {
		return a.answer(now, decision{}, err)
	}

	// 4. Estimate what was not measured, plan against all of the members, and give the first action.
	a.observer.estimate(a.learner.fitted)
	if !a.observer.simulated {
		a.forecaster.follow(a.learner, now, a.controller.looksAhead())
	}
	d, err := a.controller.decide(ctx, model, a.learner.finding, now)
	return a.answer(now, d, err)
}

func (a *Agent) usable() error {
	switch {
	case a == nil || a.problem == nil:
		return errors.New("the agent did not come from New")
	case a.closed:
		return errors.New("the agent is closed")
	}
	return nil
}

// New returns an agent for a problem, which it copies. Close it after use.
func New(p *problem.Problem, o Options) (*Agent, error) {
	p, err := p.Complete()
	if err != nil {
		return nil, err
	}
	if err := controllable(p, &o); err != nil {
		return nil, err
	}
	o.Logger = cmp.Or(o.Logger, slog.Default())
	a := &Agent{problem: p, given: p, options: o, journal: newJournal(o.Logger)}
	past, err := readHistory(&o)
	if err != nil {
		return nil, err
	}
	if tuned, err := past.tuned.Redo(p); err != nil {
		return nil, bad.Input("the run in %s was tuned (%s), and that does not suit this problem: %w; resume with the folder's problem.toml, or edit those settings too", o.Dir, past.tuned, err)
	} else if tuned != p {
		a.problem = tuned
		o.Logger.Info("the run's tuning stands: " + a.tuned(tuned).String())
	}
	if err := a.assemble(); err != nil {
		return nil, err
	}
	if err := a.open(&past); err != nil {
		a.Close()
		return nil, err
	}
	if len(o.Simulators) > 0 {
		a.learner.model = newSimulators(a.problem, o.Simulators, a.controller.functions)
	}
	a.warnOfSettings()
	return a, nil
}

func (a *Agent) warnOfSettings() {
	p := a.problem
	if why := nn.Precision(p.Planner.Precision).Lacking(); why != "" {
		a.journal.warn(why + ", so planning uses float32")
	}
	if !simulates(p) {
		for _, text := range a.controller.fallback.Weaknesses() {
			a.journal.warn(text)
		}
	}
}

// simulates reports whether a problem's plant is a simulation, which has no sensors.
func simulates(p *problem.Problem) bool { return isGym(p) || p.Plant.Task != "" }

// isGym reports whether the plant is an environment, even in the caller's own loop. There,
// a built-in task may only be lending its problem to a rig.
func isGym(p *problem.Problem) bool { return p.Plant.Gym != "" }

// assemble builds the observer, the learner and the controller.
func (a *Agent) assemble() error {
	a.workers = pool.New(a.options.Workers)
	p, workers := a.problem, a.workers
	functions := &functions{options: &a.options}
	objective, err := functions.objective(p)
	if err != nil {
		return err
	}
	if objective.Learned() && p.Plant.Task != "" {
		return bad.Input("the problem needs a reward formula: a built-in task sends no reward")
	}
	a.observer = newObserver(p, objective, a.journal.warn)
	a.learner = newLearner(p, &a.options, objective.Learned(), workers, a.journal)
	a.guides = newGuideLearner(p, workers, a.journal)
	a.controller, err = newController(p, &a.options, objective, functions, workers, a.journal)
	return err
}

// Model returns the model in use, or nil before the first fit. If its data did not
// show what the actions do, it is only kept, and the base policy still acts.
func (a *Agent) Model() *dynamics.Model {
	if a.learner == nil {
		return nil
	}
	return (*dynamics.Model)(a.learner.latest)
}

// Progress counts what an agent has done.
type Progress struct {
	Steps    int // real steps of the run, those before a resume included
	Fits     int // models that this agent has fitted and used
	Rejected int // fits that it did not use, because they diverged or were worse
}

// Progress returns the counts so far.
func (a *Agent) Progress() Progress {
	if a.learner == nil {
		return Progress{}
	}
	return a.learner.Progress
}

// Faults returns the faults in force, those from before a resume included. The
// caller must not change them.
func (a *Agent) Faults() []Fault {
	if a.observer == nil {
		return nil
	}
	return a.observer.faults.active
}

// LastSeq returns the Seq of the last observation, before a resume too, and
// false if it had none.
func (a *Agent) LastSeq() (int64, bool) {
	if a.observer == nil {
		return 0, false
	}
	return a.observer.clock.seq, a.observer.clock.numbered
}

// Close stops a refit in the background, and closes the run's folder.
func (a *Agent) Close() error {
	if a.usable() != nil {
		return nil
	}
	a.closed = true
	a.learner.job.stop()
	a.guides.job.stop()
	if s := a.learner.archive; s.forecasts != nil && a.observer.seen {
		s.save(false)
	}
	return a.journal.close()
}
