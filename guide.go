package wary

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/model/valuenet"
	"github.com/wary/wary/problem"
)

// A guideLearner keeps the planner's guide, which is its learned value and its curiosity,
// up to date with the model, the objective and the setpoints. It works in the
// background where refits do, and meanwhile plans go by the last guide.
type guideLearner struct {
	journal *journal
	workers *pool.Pool
	job     job

	spec     plan.GuideSpec     // of the guide in use, or on its way
	goal     string             // of the spec's problem
	guide    plan.Guide         // in use
	latest   *valuenet.Function // to go on from, even if the guide has dropped it
	recalled bool               // the run's folder has been asked for one
	guided   *guidedModel
}

func newGuideLearner(p *problem.Problem, workers *pool.Pool, j *journal) guideLearner {
	if *p.Learn.Background { // leave the planner a core
		workers = pool.New(max(workers.Workers()/2, 1))
	}
	return guideLearner{journal: j, workers: workers}
}

// A guidedModel is a model with what plans on it go by.
type guidedModel struct {
	model
	guide plan.Guide
}

func (m *guidedModel) dynamics() plan.Model { return m.model.dynamics().Guided(m.guide) }

// guide returns the learner's model, with a guide if it is to have one.
func (a *Agent) guide(ctx context.Context, m model, now *moment) (model, error) {
	v, spec := &a.guides, plan.GuideSpec{
		Problem: a.problem, Objective: a.observer.objective, Setpoints: now.setpoint,
		Simulated: a.observer.simulated && simulates(a.problem),
	}
	if m == nil || a.controller.planner == nil || !spec.Wanted() {
		return m, nil
	}
	if a.learner.fitted != nil {
		spec.Model = a.learner.fitted.ensemble
	}
	if warning := spec.Unmet(); warning != "" {
		a.journal.warn(warning)
	}
	if spec.Model == nil {
		return m, nil
	}
	spec.Seed = seed.Mix(a.options.Seed, seed.Value, spec.Model.Training().AtStep)
	if err := v.update(ctx, &spec); err != nil || !v.guide.Active() {
		return m, err
	}
	if v.guided == nil || *v.guided != (guidedModel{m, v.guide}) {
		v.guided = &guidedModel{m, v.guide}
	}
	return v.guided, nil
}

// update makes a guide for the spec, unless that has been done.
func (v *guideLearner) update(ctx context.Context, spec *plan.GuideSpec) error {
	retuned := spec.Problem != v.spec.Problem || spec.Objective != v.spec.Objective
	if retuned {
		if goal := plan.Goal(spec.Problem); goal != v.goal { // a value belongs to one reward
			v.job.stop()
			v.goal, v.guide = goal, plan.Guide{}
		}
	}
	if done, ok := v.job.poll(); ok {
		v.finish(done)
	}
	covered := v.guide.Value == nil || v.guide.Value.Origin.Covers(spec.Setpoints)
	if v.job.running() || spec.Model == v.spec.Model && !retuned && spec.Simulated == v.spec.Simulated && covered {
		return nil
	}
	v.recall()
	next := *spec
	next.Previous, next.Setpoints, next.Pool, next.Progress = v.latest, slices.Clone(spec.Setpoints), v.workers, v.progress()
	work := func(ctx context.Context) (done outcome) {
		done.guide, done.err = next.Guide(ctx)
		if f := done.guide.Value; f != nil && f != next.Previous && v.journal.dir != nil {
			if err := f.Save(v.journal.dir.Path(rundir.ValueFile)); err != nil {
				v.journal.log.Error("the learned value is in use but not saved", "error", err)
			}
		}
		return done
	}
	if *spec.Problem.Learn.Background {
		v.job.start(work)
	} else if done := work(ctx); done.err != nil {
		return done.err // and the guide is still due
	} else {
		v.finish(done)
	}
	v.spec = next
	return nil
}

// recall takes up the value in the run's folder, once.
func (v *guideLearner) recall() {
	if v.recalled || v.journal.dir == nil {
		return
	}
	var err error
	v.recalled = true
	if v.latest, err = valuenet.Load(v.journal.dir.Path(rundir.ValueFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		v.journal.warn("the value is learned again from the model", "error", err)
	}
}

// finish puts a new guide to use, and says what is new about it.
func (v *guideLearner) finish(done outcome) {
	was, g := v.guide, done.guide
	if v.guide = g; g.Value != nil {
		v.latest = g.Value
	}
	if g.Value != nil && was.Value == nil {
		v.journal.log.Info("plans end on a value that is learned inside the model")
	}
	if g.Curiosity > 0 && was.Curiosity == 0 {
		v.journal.log.Info("exploring: plans seek out what the members disagree about")
	} else if g.Curiosity == 0 && was.Curiosity > 0 {
		v.journal.log.Info("no longer exploring")
	}
}

// progress returns a function that reports on a fit every few seconds.
func (v *guideLearner) progress() func(done float64) {
	const every = 5 * time.Second
	last := time.Now()
	return func(done float64) {
		if time.Since(last) >= every {
			last = time.Now()
			v.journal.log.Info(fmt.Sprintf("learning the value: %.0f%%", 100*done))
		}
	}
}
