package wary

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/model/ensemble"
)

// refits is the state of learning. In the background, one job at a time fits a
// model or saves one.
type refits struct {
	at        int             // real steps when the last fit began
	candidate *ensemble.Model // fitted, and waiting for new rows to be judged on
	used      int
	rejected  int

	pool   *pool.Pool
	job    chan outcome // nil when none is running
	cancel context.CancelFunc
}

type outcome struct {
	model *ensemble.Model
	err   error
	saved bool // the job was a save
}

// Progress counts what an agent has done.
type Progress struct {
	Steps    int // real steps of the run, those before a resume included
	Fits     int // models that this agent has fitted and used
	Rejected int // fits that it did not use, because they diverged or were worse
}

// Progress returns the counts so far.
func (a *Agent) Progress() Progress { return Progress{a.steps, a.fits.used, a.fits.rejected} }

// learnFrom adds a transition to the data, which it keeps within learn.max_rows.
func (a *Agent) learnFrom(input, next []float64, reward float64, terminated bool) {
	a.data.Add(input, next, reward, terminated)
	a.steps++
	if a.held++; a.held > a.problem.Learn.MaxRows {
		a.data = a.data.Thin(max(a.problem.Learn.MaxRows*3/4, 4)) // of which the newest quarter stays
		a.held = a.data.Len()
	}
}

func (a *Agent) due() bool {
	learn := &a.problem.Learn
	if a.planner == nil || a.options.TrueModel {
		return false
	}
	if !a.ready() {
		return a.steps >= a.fits.at+learn.BaseSteps
	}
	return *learn.RetrainEvery > 0 && a.steps >= a.fits.at+*learn.RetrainEvery
}

// refit fits a model if one is due, and takes one that is ready.
func (a *Agent) refit(ctx context.Context) error {
	f := &a.fits
	select {
	case done := <-f.job:
		if err := a.finish(done); err != nil {
			return err
		}
	default:
	}
	if err := a.judge(); err != nil || f.job != nil || f.candidate != nil || !a.due() {
		return err
	}
	if !*a.problem.Learn.Background {
		done := a.fitter(a.pool)(ctx)
		if err := ctx.Err(); err != nil {
			if errors.Is(err, context.DeadlineExceeded) {
				a.warn("a fit ran past the context's deadline, and will start over at the next step; set learn.background = true")
			}
			return err // and the fit is still due
		}
		f.at = a.steps
		return a.finish(done)
	}
	f.at = a.steps
	if f.pool == nil { // leave the planner a core
		f.pool = pool.New(max(a.pool.Workers()/2, 1))
	}
	f.start(a.fitter(f.pool))
	return nil
}

// fitter returns a job that fits the data as it is now.
func (a *Agent) fitter(workers *pool.Pool) func(context.Context) outcome {
	data, previous := a.data.Snapshot(), a.model
	o := ensemble.Options{
		Seed: seed.Mix(a.options.Seed, seed.Fit, a.steps), Pool: workers, AtStep: a.steps, Reward: a.objective.Learned(),
		Ending: a.problem.Done == "" && slices.ContainsFunc(data.Episodes, func(e series.Episode) bool { return e.Terminated }),
	}
	return func(ctx context.Context) outcome {
		began := time.Now()
		m, err := ensemble.Refit(ctx, a.problem, data, previous, o)
		if err != nil {
			return outcome{err: err}
		}
		a.log.Debug("fitted a model", "step", o.AtStep, "rows", m.Training().Rows, "history", m.History(), "seconds", time.Since(began).Seconds())
		return outcome{model: m}
	}
}

func (f *refits) start(job func(context.Context) outcome) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan outcome, 1)
	f.job, f.cancel = done, cancel
	go func() {
		defer cancel()
		done <- job(ctx)
	}()
}

// finish deals with a job's outcome. Only a first fit that fails, or a model
// that cannot be saved in the foreground, stops control.
func (a *Agent) finish(done outcome) error {
	f, background := &a.fits, *a.problem.Learn.Background
	f.job = nil
	switch {
	case done.saved:
		if done.err != nil {
			a.log.Error("the model is in use but not saved", "error", done.err)
		}
	case done.err != nil && !a.ready() && a.trials.running:
		return done.err
	case done.err != nil:
		f.rejected++
		a.warn("a refit failed, so the last model stays", "error", done.err)
	case background && a.ready():
		f.candidate = done.model
	default:
		return a.adopt(done.model)
	}
	return nil
}

// judge lets a candidate replace the model unless it does worse on the rows
// that came after both were fitted.
func (a *Agent) judge() error {
	const enough = 10
	f := &a.fits
	m, unseen := f.candidate, a.steps-f.at
	if m == nil || unseen < min(enough, *a.problem.Learn.RetrainEvery) {
		return nil
	}
	if f.candidate = nil; !m.Worse(a.model, a.data, unseen) {
		return a.adopt(m)
	}
	if f.rejected++; f.rejected >= 5 && f.rejected > 4*f.used {
		a.warn("most refits predict the newest rows worse than the model in use, and are dropped; look for wild values in the data")
	}
	a.log.Debug("a refit predicts the newest rows worse, so the last model stays", "step", a.steps)
	return nil
}

// adopt plans on a newly fitted model, and saves it.
func (a *Agent) adopt(m *ensemble.Model) error {
	if err := a.use(m); err != nil {
		return err
	}
	if a.fits.used++; a.dir == nil {
		return nil
	}
	path := a.dir.Path(rundir.ModelFile)
	if !*a.problem.Learn.Background {
		return m.Save(path)
	}
	a.fits.start(func(context.Context) outcome { return outcome{err: m.Save(path), saved: true} })
	return nil
}

func (a *Agent) use(m *ensemble.Model) error {
	if a.planner != nil {
		if err := a.planner.Use(plan.Learned(m)); err != nil {
			return err
		}
	}
	a.model, a.probe = m, m.NewProbe()
	return nil
}

// await waits for the first fit, between episodes, where it delays no step.
func (a *Agent) await(ctx context.Context) error {
	for {
		if err := a.refit(ctx); err != nil || a.ready() || a.fits.job == nil {
			return err
		}
		select {
		case done := <-a.fits.job:
			if err := a.finish(done); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// stop abandons a fit, and waits for a save.
func (f *refits) stop() error {
	if f.job == nil {
		return nil
	}
	f.cancel()
	done := <-f.job
	if f.job = nil; !done.saved {
		return nil
	}
	return done.err
}
