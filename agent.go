package wary

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"

	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/control/policy"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/input/task"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// Step takes one period's observation and returns the action to apply. It is
// the whole method: keep the transition, refit if that is due, and decide.
//
// An observation that is refused changes nothing. With [ErrNoAction] it has
// been kept, and the next one can say what was Applied instead.
func (a *Agent) Step(ctx context.Context, o plant.Observation) (Decision, error) {
	repeated, err := a.check(&o)
	if repeated && a.reply.final {
		return a.handOut(), a.reply.err
	}
	if err == nil && !repeated {
		err = a.record(&o)
	}
	if err != nil {
		return Decision{}, err
	}
	if err = a.refit(ctx); err == nil && (!a.reply.Ended || a.options.ActAtEnd) {
		err = a.decide(ctx)
	}
	return a.answer(err)
}

// An Agent controls one plant and learns from it. Make one with [New]. It is not
// safe for concurrent use.
type Agent struct {
	problem   *problem.Problem
	options   Options
	log       *slog.Logger
	pool      *pool.Pool
	dir       *rundir.Dir // nil if the run is not kept
	objective *plan.Objective
	base      *policy.Formulas // nil unless the problem has them
	fallback  *policy.Formulas
	random    *policy.Random
	planner   *plan.Planner // nil if the base policy is all there is

	data  *series.Data
	held  int // transitions in data
	steps int // real steps of the run
	model *ensemble.Model
	probe *ensemble.Probe
	sim   *task.Sim // the plant, if it is a built-in task
	fits  refits

	episode
	input    plan.Input
	plan     *plan.Plan // behind the last decision, if any
	reply    reply
	trials   trials
	doubts   doubts
	panicked atomic.Pointer[string] // what the reward function said, since the last decision
}

// Options are an agent's settings that no problem file holds.
type Options struct {
	Seed    uint64
	Workers int // default: one a core; results do not depend on it

	// Model is a fitted model to go on from, with no base steps. Its members,
	// layers and history override the problem's.
	Model *dynamics.Model

	// Reward takes the place of the problem's formula. Several goroutines call
	// it at once, and it must not keep or change the slices. If it panics, the
	// fallback acts.
	Reward func(Transition) float64

	// Base takes the place of the problem's base policy. The agent holds its
	// actions to their bounds.
	Base func(Situation) []float64

	// TrueModel makes Run plan on a built-in task's equations, as a yardstick.
	TrueModel bool

	// Dir is a folder in which to keep every transition and the latest model.
	// Resume continues the run that it holds, with that run's seed.
	Dir    string
	Resume bool

	// ActAtEnd gives an action for the observation that ends an episode too, for
	// a live plant, which runs on.
	ActAtEnd bool

	// OnStep is called after each step of Run.
	OnStep func(plant.Observation, Decision)

	Logger *slog.Logger // for warnings and, at debug level, refits; default slog.Default()
}

const maxWorkers = 1024

// New returns an agent for a problem, which it copies. Close it after use.
func New(p *problem.Problem, o Options) (*Agent, error) {
	p, err := p.Complete()
	if err != nil {
		return nil, err
	}
	if err := controllable(p, &o); err != nil {
		return nil, err
	}
	a := &Agent{
		problem: p, options: o, log: o.Logger, pool: pool.New(o.Workers), doubts: doubts{said: map[string]bool{}},
		data: &series.Data{States: len(p.States), Inputs: len(p.Actions) + len(p.Disturbances)},
	}
	if a.log == nil {
		a.log = slog.Default()
	}
	if err := a.assemble(); err != nil {
		return nil, err
	}
	if err := a.open(); err != nil {
		a.Close()
		return nil, err
	}
	if p.Planner.Precision == "bf16" && !kernel.HasBF16() {
		a.warn("this processor has no AVX512-BF16, so planning uses float32")
	}
	return a, nil
}

// controllable checks what control needs and a fit does not.
func controllable(p *problem.Problem, o *Options) error {
	if o.Workers < 0 || o.Workers > maxWorkers {
		return bad.Input("workers is %d; it must be from 1 to %d, or 0 for one a core", o.Workers, maxWorkers)
	}
	if o.Resume && o.Dir == "" {
		return bad.Input("there is no folder to resume; give --out")
	}
	if len(p.States) == 0 || len(p.Actions) == 0 {
		return bad.Input("the problem lists no states or no actions; take it from plant.Open, which asks the plant")
	}
	for _, action := range p.Actions {
		if action.Range == nil && action.Values == nil {
			return bad.Input("action %s needs a range or values before it can be chosen", action.Name)
		}
	}
	if o.TrueModel && (o.Model != nil || p.Plant.Task == "") {
		return bad.Input("--true-model needs a built-in task, and no --model")
	}
	if o.Model == nil {
		return nil
	}
	m := (*ensemble.Model)(o.Model)
	if m.Members() == 0 {
		return bad.Input("the model has not been fitted")
	}
	auto := p.Model.History == 0
	if p.Model = m.Problem().Model; auto {
		p.Model.History = 0
	}
	if p.Step == 0 {
		p.Step = m.Problem().Step
	}
	return m.Fits(p)
}

// assemble builds the objective, the policies and the planner.
func (a *Agent) assemble() (err error) {
	p := a.problem
	var reward func([]float64) float64
	if a.options.Reward != nil {
		reward = a.callReward
	}
	if a.objective, err = plan.NewObjective(p, reward); err != nil {
		return err
	}
	if a.objective.Learned() && p.Plant.Task != "" {
		return bad.Input("the problem needs a reward formula: a built-in task sends no reward")
	}
	if a.base, err = policy.Base(p, a.objective.Layout); err != nil {
		return err
	}
	if a.fallback, err = policy.Fallback(p, a.objective.Layout); err != nil {
		return err
	}
	if p.Learn.Random {
		a.random = policy.NewRandom(p, a.objective.Limits)
	}
	a.episode.init(p, a.objective.Len())
	a.input = plan.Input{
		Offset: make([]float64, len(p.States)), Previous: a.vars[a.objective.PrevAction():],
		Disturbance: make([]float64, p.Planner.Horizon*len(p.Disturbances)),
		Setpoint:    make([]float64, (p.Planner.Horizon+1)*len(p.Setpoints)),
	}
	if p.Planner.Kind != "base" {
		a.planner, err = plan.New(p, a.objective, a.pool)
	} else if !a.hasBase() {
		err = bad.Input(`planner.kind = "base" needs learn.base`)
	}
	return err
}

// Model returns the model in use, or nil before the first fit.
func (a *Agent) Model() *dynamics.Model { return (*dynamics.Model)(a.model) }

// Close stops a refit in the background, and closes the run's folder.
func (a *Agent) Close() error {
	err := a.fits.stop()
	if a.dir != nil {
		err = errors.Join(err, a.dir.Close())
	}
	a.dir, a.closed = nil, true
	return err
}
