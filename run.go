package wary

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/input/task"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
)

// trials is what Run knows beyond Step.
type trials struct {
	running  bool
	policy   Source         // of the current episode
	finished map[Source]int // episodes
	seconds  float64        // spent before this Run
	past     ensemble.Window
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
			a.log.Error(err.Error())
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
	t.running = true
	defer func() {
		if failure := a.leave(p); failure != nil {
			err = errors.Join(failure, err)
		}
		t.running, t.policy, a.started = false, "", false
	}()
	for (episodes <= 0 || t.finished[Planner] < episodes) && (limit == 0 || a.steps < limit) {
		if err := a.await(ctx); err != nil {
			return err
		}
		if t.policy = Planner; a.planner != nil && !a.ready() {
			t.policy = Base
		}
		before := a.steps
		e, err := a.trial(ctx, p)
		if err != nil {
			return err
		}
		if e.Steps > 0 && a.steps == before {
			return fmt.Errorf("%s episode %d made no transition in %d steps: each came after a gap in time or seq, or had a state far outside its range", e.Policy, e.Number, e.Steps)
		}
		e.Seconds = time.Since(began).Seconds()
		if a.dir != nil {
			if err := errors.Join(a.dir.EndEpisode(), a.dir.AddEpisode(e)); err != nil {
				return err
			}
		}
		if t.count(e); !yield(e) {
			break
		}
	}
	return nil
}

// attach looks for what only some plants have.
func (a *Agent) attach(p plant.Plant) error {
	a.trials.past, a.sim = ensemble.Window{}, nil
	if rehearsal, ok := p.(interface{ Past() ensemble.Window }); ok {
		a.trials.past = rehearsal.Past()
	}
	if builtIn, ok := p.(interface{ Sim() *task.Sim }); ok {
		a.sim = builtIn.Sim()
	}
	switch {
	case a.options.TrueModel && a.sim == nil:
		return bad.Input("planning on the true equations needs a built-in task as the plant")
	case a.options.TrueModel && a.planner != nil:
		t := a.sim.Task()
		return a.planner.Use(plan.Exact(t.Size, a.data.Inputs, t.Step))
	case !a.ready() && !a.hasBase():
		return bad.Input(`there is no model to start from and no base policy; give --model, or set learn.base to formulas or, if that is safe for this plant, to "random"`)
	}
	return nil
}

// trial runs one episode, whose start depends on the seed and its number alone.
func (a *Agent) trial(ctx context.Context, p plant.Plant) (Episode, error) {
	policy, use := a.trials.policy, seed.PlannerEpisode
	if policy == Base {
		use = seed.BaseEpisode
	}
	tally := newTally(a, policy)
	o, err := p.Reset(ctx, seed.Mix(a.options.Seed, use, tally.Number))
	o.First, o.Terminated, o.Truncated = true, false, false
	a.reply.Seq = nil // a plant that was reset may count from the start
	for baseEnd := a.fits.at + a.problem.Learn.BaseSteps; err == nil; {
		if o.Seq != nil && a.reply.Seq != nil && *o.Seq == *a.reply.Seq {
			err = fmt.Errorf("the plant repeated seq %d", *o.Seq)
			break
		}
		var d Decision
		if d, err = a.Step(ctx, o); err != nil {
			break
		}
		if tally.add(a, &o, &d); a.options.OnStep != nil {
			a.options.OnStep(o, d)
		}
		if d.Ended {
			return tally.total(a), nil
		}
		o, err = p.Step(ctx, a.handOut().Action)
		o.First = false
		o.Truncated = o.Truncated || tally.Steps+1 == a.problem.Plant.EpisodeSteps ||
			a.steps+1 == a.problem.Learn.Steps || policy == Base && a.steps+1 >= baseEnd
	}
	if ctx.Err() != nil {
		return Episode{}, ctx.Err()
	}
	return Episode{}, fmt.Errorf("%s episode %d, step %d: %w", policy, tally.Number, tally.Steps, err)
}

// leave hands the plant its fallback.
func (a *Agent) leave(p plant.Plant) error {
	stopper, ok := p.(plant.Stopper)
	if !ok || a.fallback == nil || a.measured.State == nil || !a.fallback.Act(a.action, a.vars) {
		return nil
	}
	if err := stopper.Stop(a.action); err != nil {
		return fmt.Errorf("the fallback may not have reached the plant: %w", err)
	}
	return nil
}
