// Package rehearse runs a controller in closed loop against its own model. The
// last member plays the plant, and the planner sees only the others.
package rehearse

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/wary/wary"
	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/input/logs"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// Options are the settings of a rehearsal that no problem file holds.
type Options struct {
	Log     string // gives the start, the history and the disturbances; optional
	From    int    // the log's data row at which to start
	Columns map[string]string

	Steps   int // default: plant.episode_steps
	Seed    uint64
	Workers int
	Dir     string // a run's folder to keep; optional

	Logger   *slog.Logger
	OnLog    func(*logs.Log)       // may be nil
	Progress func(step, steps int) // may be nil
}

// Run rehearses one episode.
func Run(ctx context.Context, p *problem.Problem, m *ensemble.Model, o Options) (*Report, error) {
	seen := plannersMembers(m)
	if seen == 0 {
		return nil, bad.Input("the model has one member, and a rehearsal needs another to play the plant; fit again with --set model.members=5")
	}
	if o.Logger == nil {
		o.Logger = slog.Default()
	}
	p, err := adapt(*p, m, o.Steps)
	if err != nil {
		return nil, err
	}
	script, err := newScript(p, &o)
	if err != nil {
		return nil, err
	}
	r, err := newReport(p, m, script)
	if err != nil {
		return nil, err
	}
	standIn := newStandIn(p, m.Subset(m.Members()-1, m.Members()), script)
	agent, err := wary.New(p, wary.Options{
		Seed: o.Seed, Workers: o.Workers, Model: (*dynamics.Model)(m.Subset(0, seen)), Dir: o.Dir, Logger: o.Logger,
		OnStep: func(measured plant.Observation, d wary.Decision) {
			if r.add(standIn.step, measured.State, &d, script); o.Progress != nil {
				o.Progress(standIn.step, p.Plant.EpisodeSteps)
			}
		},
	})
	if err != nil {
		return nil, err
	}
	if o.Dir != "" {
		if err := rundir.MarkRehearsal(o.Dir); err != nil {
			return nil, errors.Join(err, agent.Close())
		}
	}
	for e, failure := range agent.Run(ctx, standIn, 1) {
		if err = failure; err == nil {
			r.finish(e, standIn.lost)
		}
	}
	return r, errors.Join(err, agent.Close())
}

// plannersMembers returns all but the last, unless nothing was learned that could set them apart.
func plannersMembers(m *ensemble.Model) int {
	if !m.Learns() {
		return 1
	}
	return m.Members() - 1
}

// adapt returns the complete problem of a rehearsal. It names no plant, and it
// learns nothing.
func adapt(p problem.Problem, m *ensemble.Model, steps int) (*problem.Problem, error) {
	own := m.Problem()
	if len(p.States) == 0 { // Gymnasium would have named them
		p.States = own.States
	}
	if len(p.Actions) == 0 {
		p.Actions = own.Actions
	}
	if err := m.Fits(&p); err != nil {
		return nil, err
	}
	p.Actions = slices.Clone(p.Actions)
	for i := range p.Actions { // and bounded them
		if a := &p.Actions[i]; p.Plant.Gym != "" && a.Range == nil && a.Values == nil {
			a.Range, a.Values = own.Actions[i].Range, own.Actions[i].Values
		}
	}
	if p.Reward == "" && !m.Training().Reward {
		return nil, bad.Input(`the problem has no reward, so there is nothing to aim for; add one, as in reward = "-(next.%s - 1)^2"`, p.States[0].Name)
	}
	if own.Step > 0 {
		p.Step = own.Step
	}
	if steps == 0 {
		steps = p.Plant.EpisodeSteps
	}
	p.Learn.Random = p.Learn.Random || p.Learn.Base == nil && (p.Plant.Task != "" || p.Plant.Gym != "")
	p.Plant = problem.Plant{EpisodeSteps: steps}
	p.Model.Members = plannersMembers(m)
	p.Planner.AllowUnidentified = true // no plant is at risk, and the report has the finding
	p.Learn.Steps, p.Learn.RetrainEvery, p.Learn.Background = 0, new(0), new(false)
	return p.Complete()
}
