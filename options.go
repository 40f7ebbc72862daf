package wary

import (
	"log/slog"

	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// Options are an agent's settings that no problem file holds.
type Options struct {
	Seed    uint64
	Workers int // default: one a core; results do not depend on it

	// Model is a fitted model to go on from, with no base steps. Its members,
	// layers and history override the problem's.
	Model *dynamics.Model

	// Simulators are models of your own, to plan on in place of a learned one. Each is
	// a member of the ensemble. Nothing is fitted, and there are no base steps.
	Simulators []Simulator

	// Search takes the place of the problem's kind of planner.
	Search Search

	// Reward, Done and Terminal take the place of the problem's formulas. Several
	// goroutines call them at once, and they must not keep or change the slices. If one
	// panics, as if a Simulator or the Search does, the fallback acts.
	Reward   func(Transition) float64
	Done     func(Transition) bool
	Terminal func(Situation) float64

	// Base takes the place of the problem's base policy. The agent holds its
	// actions to their bounds.
	Base func(Situation) []float64

	// TrueModel makes Run plan on a built-in task's equations, as a yardstick.
	TrueModel bool

	// Dir is a folder in which to keep every transition and the latest model.
	// Resume continues the run that it holds, with that run's seed.
	Dir    string
	Resume bool

	// Mode is that of every action at the start; by default Auto. A resumed run
	// keeps its own modes, which this can lower to Advise but never raises.
	Mode Mode

	// ActAtEnd gives an action for the observation that ends an episode too, for
	// a live plant, which runs on.
	ActAtEnd bool

	// OnStep is called after each step of Run.
	OnStep func(plant.Observation, Decision)

	Logger *slog.Logger // for warnings and, at debug level, refits; default slog.Default()
}

const maxWorkers = 1024

// controllable checks what control needs and a fit does not.
func controllable(p *problem.Problem, o *Options) error {
	if o.Workers < 0 || o.Workers > maxWorkers {
		return bad.Input("workers is %d; it must be from 1 to %d, or 0 for one a core", o.Workers, maxWorkers)
	}
	if o.Mode != "" && o.Mode.check() != nil {
		return o.Mode.check()
	}
	if o.Resume && o.Dir == "" {
		return bad.Input("there is no folder to resume; give %s", bad.Field("Options.Dir"))
	}
	if len(p.States) == 0 || len(p.Actions) == 0 {
		return bad.Input("the problem lists no states or no actions; take it from plant.Open, which asks the plant")
	}
	if err := choosable(p); err != nil {
		return err
	}
	if o.TrueModel && (o.Model != nil || p.Plant.Task == "") {
		return bad.Input("%s needs a built-in task, and no %s", bad.Field("Options.TrueModel"), bad.Field("Options.Model"))
	}
	if err := checkSimulators(p, o); err != nil {
		return err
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

func choosable(p *problem.Problem) error {
	for _, action := range p.Actions {
		if action.Range == nil && action.MovingRange == nil && action.Values == nil {
			return bad.Input("action %s needs a range or values before it can be chosen", action.Name)
		}
	}
	return nil
}
