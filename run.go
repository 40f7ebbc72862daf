package wary

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/input/task"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// trials counts the episodes that Run has finished.
type trials struct {
	finished map[Source]int // episodes
	seconds  float64        // spent before this Run
}

// recall counts the episodes of a resumed run.
func (t *trials) recall(dir string) error {
	episodes, err := rundir.Episodes[Episode](dir)
	for _, e := range episodes {
		t.count(e)
	}
	return err
}

func (t *trials) count(e Episode) {
	if t.finished == nil {
		t.finished = map[Source]int{}
	}
	t.finished[e.Policy], t.seconds = e.Number, e.Seconds
}

// Run controls a plant, and yields each episode as it ends: those of the base
// policy, and then the planner's until they number so many in all. With 0 it
// goes on until learn.steps, or until ctx or the caller stops it. An error is
// the last thing yielded.
//
// If the actions have a fallback and the plant is a [plant.Stopper], Run hands
// it that last, however it ends.
func (a *Agent) Run(ctx context.Context, p plant.Plant, episodes int) iter.Seq2[Episode, error] {
	return func(yield func(Episode, error) bool) {
		wanted := true
		err := a.run(ctx, p, episodes, func(e Episode) bool {
			wanted = yield(e, nil)
			return wanted
		})
		if err != nil && wanted {
			yield(Episode{}, err)
		} else if err != nil {
			a.options.Logger.Error(err.Error())
		}
	}
}

func (a *Agent) run(ctx context.Context, p plant.Plant, episodes int, yield func(Episode) bool) (err error) {
	if p == nil || episodes < 0 {
		return bad.Input("Run needs a plant, and a count of episodes that is not negative")
	}
	if err := a.usable(); err != nil {
		return err
	}
	if err := a.attach(p); err != nil {
		return err
	}
	t, limit := &a.trials, a.problem.Learn.Steps
	began := time.Now().Add(-time.Duration(t.seconds * float64(time.Second)))
	defer func() {
		if failure := a.leave(p, err != nil && ctx.Err() == nil); failure != nil {
			err = errors.Join(failure, err)
		}
		a.journal.end(err)
		a.journal.policy, a.observer.started, a.observer.simulated, a.learner.idle = "", false, isGym(a.problem), nil
	}()
	const maxBarren = 20 // steps of whole episodes in succession that teach nothing
	barren := 0
	for (episodes <= 0 || t.finished[Planner] < episodes) && (limit == 0 || a.learner.Steps < limit) {
		if err := a.learner.await(ctx); err != nil {
			return err
		}
		if err := a.identifiable(); err != nil {
			return err
		}
		before := a.learner.Steps
		e, err := a.trial(ctx, p)
		if err != nil {
			return err
		}
		if barren += e.Steps; a.learner.Steps > before {
			barren = 0
		} else if barren >= maxBarren {
			return fmt.Errorf("%s episode %d made no transition in %d steps: each came after a gap in time or seq, or had a faulty reading", e.Policy, e.Number, e.Steps)
		}
		e.Seconds = time.Since(began).Seconds()
		if err := a.journal.endEpisode(e); err != nil {
			return err
		}
		if t.count(e); !yield(e) {
			break
		}
	}
	return nil
}

// identifiable ends a run in which the base policy will not show what the actions do.
func (a *Agent) identifiable() error {
	if l := a.learner; l.model == nil && !l.fixed && l.learning != LearnOn {
		return bad.Input("there is no model in use, and none will come while learning is %q", l.learning)
	}
	const tries = 10 // fits, where there is a test signal
	l, c := a.learner, a.controller
	if l.finding == "" || c.hasBase() && (c.dither != nil || c.random != nil) && l.unidentified <= tries {
		return nil
	}
	return bad.Input("%s", refusal(l.finding))
}

// attach looks for what only some plants have.
func (a *Agent) attach(p plant.Plant) error {
	if slices.Contains(a.observer.modes, Advise) {
		return errRunAdvises
	}
	a.observer.lead = ensemble.Window{}
	rehearsal, isRehearsal := p.(interface{ Past() ensemble.Window })
	if isRehearsal {
		a.observer.lead = rehearsal.Past()
	}
	if a.options.TrueModel {
		sim := simulatorOf(p)
		if sim == nil {
			return bad.Input("planning on the true equations needs a built-in task as the plant")
		}
		a.learner.model = trueModel{sim, a.learner.data.Inputs}
	}
	if err := a.identifiable(); err != nil {
		return err
	}
	if a.controller.lacks(a.learner.model, a.learner.finding) != "" {
		return bad.Input(`there is no model to start from and no base policy; give %s, or set learn.base to formulas or, if that is safe for this plant, to "random"%s`, bad.Field("Options.Model"), residualHint(a.problem))
	}
	a.observer.simulated = simulates(a.problem) || isRehearsal
	if a.problem.Plant.Command != nil {
		a.learner.idle = func() { a.park(p) }
	}
	return a.controller.use(a.learner.model)
}

// simulatorOf returns the built-in task that p is, or nil.
func simulatorOf(p plant.Plant) *task.Sim {
	if builtIn, ok := p.(interface{ Sim() *task.Sim }); ok {
		return builtIn.Sim()
	}
	return nil
}

// trial runs one episode, whose start depends on the seed and its number alone.
func (a *Agent) trial(ctx context.Context, p plant.Plant) (Episode, error) {
	policy, use := Planner, seed.PlannerEpisode
	if a.controller.planner != nil && a.learner.model == nil {
		policy, use = Base, seed.BaseEpisode
	}
	tally := newTally(a, policy, simulatorOf(p))
	o, err := p.Reset(ctx, seed.Mix(a.options.Seed, use, tally.Number))
	o.First, o.Terminated, o.Truncated = true, false, false
	a.observer.reset()
	a.journal.policy, a.reply.final = policy, false
	for baseEnd := a.learner.fittedAt + a.problem.Learn.BaseSteps; err == nil; {
		if a.observer.clock.repeats(&o) {
			err = fmt.Errorf("the plant repeated seq %d", *o.Seq)
			break
		}
		if o.Withheld {
			err = errors.New("the plant withdrew its permission")
			break
		}
		var d Decision
		if d, err = a.Step(ctx, o); err != nil {
			break
		}
		if tally.add(a.observer.now, &a.controller.last); a.options.OnStep != nil {
			a.options.OnStep(o, d)
		}
		if d.Ended {
			return tally.total(a.observer.now), nil
		}
		d, _ = a.reply.handOut() // OnStep may have written to the first copy
		o, err = p.Step(ctx, d.Action)
		o.First = false
		o.Truncated = o.Truncated || tally.Steps+1 == a.problem.Plant.EpisodeSteps ||
			a.learner.Steps+1 == a.problem.Learn.Steps || policy == Base && a.learner.Steps+1 >= baseEnd
	}
	if ctx.Err() != nil {
		return Episode{}, ctx.Err()
	}
	return Episode{}, fmt.Errorf("%s episode %d, step %d: %w", policy, tally.Number, tally.Steps, err)
}

// leave hands the plant its fallback, which is to stand unattended if the run
// has failed: its last readings may be long out of date.
func (a *Agent) leave(p plant.Plant, unattended bool) error {
	stopper, ok := p.(plant.Stopper)
	fallback, now := a.controller.fallback, a.observer.now
	if !ok || fallback == nil {
		return nil
	}
	act, faulty := fallback.Act, now.unusable
	if unattended {
		act = fallback.Unattended
	}
	if !a.observer.seen {
		faulty = slices.Repeat([]bool{true}, len(faulty))
	}
	if err := act(a.controller.action, now.vars, faulty); err != nil && !a.observer.seen {
		return nil // and the plant was given no action before
	} else if err != nil {
		return fmt.Errorf("the plant was given no parting action: %w", err)
	}
	if err := stopper.Stop(a.controller.action); err != nil {
		return fmt.Errorf("the fallback may not have reached the plant: %w", err)
	}
	return nil
}

// park makes a rig safe for the wait while the first model is fitted.
func (a *Agent) park(p plant.Plant) {
	if a.controller.fallback == nil {
		a.journal.warn("the plant holds its last action while the first model is fitted; give each action a fallback")
	} else if err := a.leave(p, true); err != nil {
		a.journal.warn("the plant may hold its last action while the first model is fitted", "error", err)
	}
}

// residualHint tells of another start, if the problem would need no data but for its residuals.
func residualHint(p *problem.Problem) string {
	if slices.ContainsFunc(p.States, func(s problem.State) bool { return !s.Known() && !s.Residual }) {
		return ""
	}
	return "; or run on the equations with no residual first, and fit this problem to that run's transitions.csv"
}
