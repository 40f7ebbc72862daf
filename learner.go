package wary

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/control/rundir"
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

	data    *series.Data
	rows    int // transitions in data
	doubted int // the last of them, which a sensor that is freezing may have spoiled

	model    model           // to plan on; nil until there is one
	fitted   *learnedModel   // that model, unless it is the true one
	latest   *ensemble.Model // the last that was admitted, even if it cannot be planned on
	fittedAt int             // real steps when the last fit began
	failure  error           // of the first fit
	job      job
	auditAt  int // real steps from which a fit checks known equations against the data

	archive  *archive
	learning Learning
	proposal *learnedModel // that awaits approval; may be nil
	excluded int           // the last row that is kept out of training
	outdated bool          // rows have been excluded since the last fit began

	changedAt int  // real steps before the model began to miss badly, or 0
	spoiled   bool // the model learned from faulty readings

	// Until a model of the run has shown what the actions do, each is vetted.
	vetting      bool
	finding      string // why the latest failed, or ""
	unidentified int    // models that have failed

	idle func() // called before the plant is kept waiting for a first fit; may be nil
}

func newLearner(p *problem.Problem, o *Options, reward bool, workers *pool.Pool, j *journal) *learner {
	if *p.Learn.Background { // leave the planner a core
		workers = pool.New(max(workers.Workers()/2, 1))
	}
	return &learner{
		problem: p, options: o, journal: j, workers: workers, reward: reward, fixed: neverFits(p, o),
		archive: &archive{journal: j}, learning: LearnOn,
		// Actions that wary drew at random may be too few, but cannot mislead.
		vetting: !p.Planner.AllowUnidentified && !simulates(p) && !(p.Learn.Random && o.Base == nil),
		data:    &series.Data{States: len(p.States), Inputs: len(p.Actions) + len(p.Disturbances)},
	}
}

func neverFits(p *problem.Problem, o *Options) bool {
	return o.TrueModel || len(o.Simulators) > 0 || p.Planner.Kind == "base"
}

// needsNoData reports whether the problem's equations are a model to start from.
func (l *learner) needsNoData() bool { return l.problem.Known() && !l.reward && !l.fixed }

// add keeps a moment's transition, within learn.max_rows.
func (l *learner) add(now *moment) {
	if now.repeat {
		return
	}
	l.Steps, l.doubted, l.changedAt = now.steps, now.doubted, now.changedAt
	switch t, most := &now.transition, l.problem.Learn.MaxRows; {
	case now.condemned > 0:
		l.keep(l.data.WithoutLast(now.condemned))
	case now.blind > 0:
	case !now.linked || now.noLearn || now.row-1 <= l.excluded:
		if now.linked {
			l.fittedAt++ // it brings no fit nearer
		}
		l.data.Begin(now.state)
		l.data.Episodes[len(l.data.Episodes)-1].Row = now.row
		l.noteReadings(now)
	default:
		l.data.Add(t.input, now.state, t.reward, t.terminated)
		l.noteReadings(now)
		if l.rows++; l.rows > most {
			l.keep(l.data.Thin(max(most*3/4, 4))) // of which the newest quarter stays
		}
	}
}

// noteReadings says what was really read of the states that may be estimates.
func (l *learner) noteReadings(now *moment) {
	for s := range l.problem.States {
		if l.problem.States[s].Estimated() {
			l.data.SetReading(0, s, math.NaN())
			if v := now.readings[s]; !math.IsNaN(v) {
				l.data.SetReading(now.age[s], s, v)
			}
		}
	}
}

func (l *learner) keep(d *series.Data) { l.data, l.rows = d, d.Len() }

// sound returns the transitions that no fault can still condemn, or most of them.
func (l *learner) sound() *series.Data {
	const most = 100
	return l.data.WithoutLast(min(l.doubted, most, l.rows/2)).Detached()
}

// update fits a model if one is due, and returns the one to plan on, or nil.
func (l *learner) update(ctx context.Context) (model, error) {
	if done, ok := l.job.poll(); ok {
		if err := l.finish(done); err != nil {
			return nil, err
		}
	}
	var err error
	if l.due() {
		err = l.refit(ctx)
	}
	if l.archive.unsaved && l.journal.policy == "" && l.Steps > 0 {
		l.archive.save(true)
	}
	return l.model, err
}

// await waits for a first fit that is due, and returns its error.
func (l *learner) await(ctx context.Context) error {
	if l.job.running() {
		l.pause()
	}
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

func (l *learner) pause() {
	if l.model == nil && l.idle != nil {
		l.idle()
	}
}

func (l *learner) due() bool {
	learn := &l.problem.Learn
	switch {
	case l.fixed || l.learning == LearnFrozen || l.job.running() || *learn.Background && l.model != nil && l.journal.backlog.busy():
		return false
	case l.model == nil:
		return l.Steps >= l.fittedAt+learn.BaseSteps
	}
	// When the plant changes, refit as soon as there are rows enough to show how, and no sooner.
	const rowsOfAChange = 24
	next := l.fittedAt + *learn.RetrainEvery
	if l.changedAt > 0 && l.fittedAt < l.changedAt+rowsOfAChange {
		next = l.changedAt + rowsOfAChange
	}
	if l.latest != nil && !l.latest.Learns() { // its errors are soon measured well enough
		next = max(next, 2*l.latest.Training().AtStep)
	}
	return *learn.RetrainEvery > 0 && (l.Steps >= next || l.outdated)
}

func (l *learner) refit(ctx context.Context) error {
	run := l.nextFit().run
	if *l.problem.Learn.Background {
		l.fittedAt, l.outdated = l.Steps, false
		l.job.start(run)
		return nil
	}
	l.pause()
	done := run(ctx)
	if err := ctx.Err(); err != nil {
		if errors.Is(err, context.DeadlineExceeded) {
			l.journal.warn("a fit ran past the context's deadline, and will start over at the next step; set learn.background = true")
		}
		return err // and the fit is still due
	}
	l.fittedAt, l.outdated = l.Steps, false
	return l.finish(done)
}

// nextFit returns a fit of the data as it is now.
func (l *learner) nextFit() fit {
	f := fit{problem: l.problem, data: l.sound(), vet: l.vetting, refused: l.finding != "", log: l.journal.log}
	if l.fitted != nil && !l.spoiled {
		f.current = l.fitted.ensemble
	}
	const fewestToAudit = 150
	if f.audit = l.needsNoData() && l.Steps >= max(l.auditAt, fewestToAudit); f.audit {
		l.auditAt = 2 * l.Steps
	}
	f.options = ensemble.Options{
		Seed: seed.Mix(l.options.Seed, seed.Fit, l.Steps), Pool: l.workers, AtStep: l.Steps, Reward: l.reward,
		Ending: l.problem.Done == "" && l.options.Done == nil && slices.ContainsFunc(f.data.Episodes, func(e series.Episode) bool { return e.Terminated }),
	}
	return f
}

// finish deals with the outcome of a fit. Only a model that cannot be
// saved in the foreground stops control.
func (l *learner) finish(done outcome) error {
	if done.contradiction != "" && !done.abandoned {
		l.auditAt = math.MaxInt
		l.journal.warn("the plant contradicts the model's equations: " + done.contradiction + "; they may lack an actuator's lag, or have a wrong constant")
	}
	switch {
	case done.abandoned || done.premature:
	case done.err != nil:
		if l.Rejected++; l.model == nil {
			l.failure = done.err
		}
		l.journal.warn("a refit failed, so the last model stays", "error", done.err)
	case done.refusal != nil:
		if l.Rejected++; l.Rejected >= 5 && l.Rejected > 4*l.Fits {
			l.journal.warn("most refits do worse than the model in use, and are dropped", "last_reason", done.refusal)
		}
		l.journal.log.Debug("a refit was not admitted, so the last model stays", "step", l.Steps, "reason", done.refusal)
	case done.model.Fits(l.problem) != nil: // its equations were tuned meanwhile
	case l.learning == LearnApprove && done.finding == "":
		return l.propose(done.model)
	default:
		return l.adopt(done.model, done.finding)
	}
	return nil
}

// adopt takes a newly fitted model, and saves it.
func (l *learner) adopt(m *ensemble.Model, finding string) error {
	if at := m.Training().ChangedAt; at > 0 && l.latest != nil && at != l.latest.Training().ChangedAt {
		l.journal.warn(fmt.Sprintf("the plant's gain changed after transition %d of the run, so the model now learns from the rows since then", at))
	}
	if l.take(m, finding); finding == "" && m.Learns() {
		l.Fits++
	}
	s := l.archive
	e := s.newEntry(m, refitted, l.Steps)
	e.Finding, s.inUse, s.proposed, l.proposal = finding, e, nil, nil
	if finding != "" {
		return l.file(e, rundir.RefitEvent, "cannot be planned on")
	}
	return l.file(e, rundir.RefitEvent, "came into use")
}

// propose holds a newly fitted model for approval, in place of any earlier one.
func (l *learner) propose(m *ensemble.Model) error {
	s := l.archive
	s.proposed, l.proposal = s.newEntry(m, refitted, l.Steps), newLearnedModel(m, l.data, l.fitted)
	l.journal.log.Info("a refit awaits approval", "model", s.proposed.Number)
	return l.file(s.proposed, rundir.ProposalEvent, "awaits approval")
}

// file adds a refit to the archive, and waits for the disk unless refits are in the background.
func (l *learner) file(e *entry, kind rundir.EventKind, news string) error {
	how := "fitted on"
	if l.needsNoData() && l.problem.Fitted() == nil {
		how = "the equations with their errors on"
	}
	l.journal.mention(rundir.Event{Row: l.journal.rows, Kind: kind, Model: e.Number, Message: fmt.Sprintf("Model %d, %s %d rows, %s", e.Number, how, e.Rows, news)})
	l.archive.add(e)
	if l.archive.save(l.journal.policy == "" || kind == rundir.ProposalEvent); *l.problem.Learn.Background {
		return nil
	}
	return l.journal.backlog.wait()
}

// take makes m the latest model, and plans on it unless there is a finding against it.
func (l *learner) take(m *ensemble.Model, finding string) {
	if l.latest, l.finding, l.failure, l.spoiled = m, finding, nil, false; finding != "" {
		l.unidentified++
		l.fitted, l.model = nil, nil
		l.journal.warn(refusal(finding))
		return
	}
	l.fitted = newLearnedModel(m, l.data, l.fitted)
	l.model, l.vetting = l.fitted, false
}

// refusal says why a model with a finding against it is not planned on.
func refusal(finding string) string {
	return "wary will not close the loop on this model, because " + finding + "; to plan on it all the same, set planner.allow_unidentified = true"
}
