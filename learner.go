package wary

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

// The learner keeps the transitions, refits the ensemble when that is due, and
// decides whether to use the result.
type learner struct {
	Progress
	problem *problem.Problem
	options *Options
	journal *journal
	workers *pool.Pool
	fixed   bool // the model is never fitted
	reward  bool // the model must learn the reward

	data *series.Data
	rows int // transitions in data

	model     model           // nil until there is one
	ensemble  *ensemble.Model // behind the model, unless that is the true one
	candidate *ensemble.Model // fitted, and waiting for new rows to be judged on
	fittedAt  int             // real steps when the last fit began
	failure   error           // of the first fit
	job       job
}

func newLearner(p *problem.Problem, o *Options, reward bool, workers *pool.Pool, j *journal) *learner {
	if *p.Learn.Background { // leave the planner a core
		workers = pool.New(max(workers.Workers()/2, 1))
	}
	return &learner{
		problem: p, options: o, journal: j, workers: workers, reward: reward, fixed: o.TrueModel || p.Planner.Kind == "base",
		data: &series.Data{States: len(p.States), Inputs: len(p.Actions) + len(p.Disturbances)},
	}
}

// add keeps a moment's transition, within learn.max_rows.
func (l *learner) add(now *moment) {
	switch t, most := &now.transition, l.problem.Learn.MaxRows; {
	case now.repeat || now.fault != "":
	case !now.linked:
		l.data.Begin(now.State)
	default:
		l.data.Add(t.input, now.State, t.reward, t.terminated)
		l.Steps++
		if l.rows++; l.rows > most {
			l.data = l.data.Thin(max(most*3/4, 4)) // of which the newest quarter stays
			l.rows = l.data.Len()
		}
	}
}

// update fits a model if one is due, and returns the one to plan on, or nil.
func (l *learner) update(ctx context.Context) (model, error) {
	if done, ok := l.job.poll(); ok {
		if err := l.finish(done); err != nil {
			return nil, err
		}
	}
	err := l.judge()
	if err == nil && l.due() {
		err = l.refit(ctx)
	}
	return l.model, err
}

// await waits for a first fit that is due, and returns its error.
func (l *learner) await(ctx context.Context) error {
	if _, err := l.update(ctx); err != nil {
		return err
	}
	if l.model == nil && l.job.running() {
		done, err := l.job.wait(ctx)
		if err != nil {
			return err
		}
		if err := l.finish(done); err != nil {
			return err
		}
	}
	err := l.failure
	l.failure = nil
	return err
}

func (l *learner) due() bool {
	learn := &l.problem.Learn
	switch {
	case l.fixed || l.job.running() || l.candidate != nil:
		return false
	case l.model == nil:
		return l.Steps >= l.fittedAt+learn.BaseSteps
	}
	return *learn.RetrainEvery > 0 && l.Steps >= l.fittedAt+*learn.RetrainEvery
}

func (l *learner) refit(ctx context.Context) error {
	fit := l.fitter()
	if *l.problem.Learn.Background {
		l.fittedAt = l.Steps
		l.job.start(fit)
		return nil
	}
	done := fit(ctx)
	if err := ctx.Err(); err != nil {
		if errors.Is(err, context.DeadlineExceeded) {
			l.journal.warn("a fit ran past the context's deadline, and will start over at the next step; set learn.background = true")
		}
		return err // and the fit is still due
	}
	l.fittedAt = l.Steps
	return l.finish(done)
}

// fitter returns a function that fits the data as it is now.
func (l *learner) fitter() func(context.Context) outcome {
	data, previous := l.data.Snapshot(), l.ensemble
	o := ensemble.Options{
		Seed: seed.Mix(l.options.Seed, seed.Fit, l.Steps), Pool: l.workers, AtStep: l.Steps, Reward: l.reward,
		Ending: l.problem.Done == "" && slices.ContainsFunc(data.Episodes, func(e series.Episode) bool { return e.Terminated }),
	}
	return func(ctx context.Context) outcome {
		began := time.Now()
		m, err := ensemble.Refit(ctx, l.problem, data, previous, o)
		if err != nil {
			return outcome{err: err}
		}
		l.journal.log.Debug("fitted a model", "step", o.AtStep, "rows", m.Training().Rows, "history", m.History(), "seconds", time.Since(began).Seconds())
		return outcome{model: m}
	}
}

// finish deals with the outcome of a fit or a save. Only a model that cannot be
// saved in the foreground stops control.
func (l *learner) finish(done outcome) error {
	switch {
	case done.saved:
		if done.err != nil {
			l.journal.log.Error("the model is in use but not saved", "error", done.err)
		}
	case done.err != nil:
		if l.Rejected++; l.model == nil {
			l.failure = done.err
		}
		l.journal.warn("a refit failed, so the last model stays", "error", done.err)
	case *l.problem.Learn.Background && l.model != nil:
		l.candidate = done.model
	default:
		return l.adopt(done.model)
	}
	return nil
}

// judge lets a candidate replace the model unless it does worse on the rows
// that came after both were fitted.
func (l *learner) judge() error {
	const enough = 10
	m, unseen := l.candidate, l.Steps-l.fittedAt
	if m == nil || unseen < min(enough, *l.problem.Learn.RetrainEvery) {
		return nil
	}
	if l.candidate = nil; !m.Worse(l.ensemble, l.data, unseen) {
		return l.adopt(m)
	}
	if l.Rejected++; l.Rejected >= 5 && l.Rejected > 4*l.Fits {
		l.journal.warn("most refits predict the newest rows worse than the model in use, and are dropped; look for wild values in the data")
	}
	l.journal.log.Debug("a refit predicts the newest rows worse, so the last model stays", "step", l.Steps)
	return nil
}

// adopt uses a newly fitted model, and saves it.
func (l *learner) adopt(m *ensemble.Model) error {
	l.use(m)
	l.Fits++
	if !*l.problem.Learn.Background || l.journal.dir == nil {
		return l.journal.saveModel(m)
	}
	l.job.start(func(context.Context) outcome { return outcome{err: l.journal.saveModel(m), saved: true} })
	return nil
}

func (l *learner) use(m *ensemble.Model) {
	l.ensemble, l.model, l.failure = m, &learnedModel{m, m.NewProbe()}, nil
}
