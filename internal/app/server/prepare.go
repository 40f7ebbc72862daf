package server

import (
	"context"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/control/source"
	"github.com/wary/wary/problem"
)

// Prepare completes a problem for a live plant: refits run in the background,
// and nothing acts at random, unless the problem itself says otherwise.
func Prepare(ctx context.Context, given *problem.Problem) (*problem.Problem, error) {
	p := *given
	if p.Learn.Background == nil {
		p.Learn.Background = new(true)
	}
	if p.Bus.URL != "" && p.Planner.Deadline == 0 { // wary keeps the time, so it must decide within a period
		p.Planner.Deadline = p.Step / 3
	}
	// A simulated plant lends its variables, but not its leave to act at random.
	if p.Plant.Task != "" && len(p.States) == 0 || p.Plant.Gym != "" {
		full, err := source.Complete(ctx, &p)
		if err != nil {
			return nil, err
		}
		p = *full
		p.Learn.Random = given.Learn.Random
	}
	if p.Plant.Command == nil {
		p.Plant = problem.Plant{}
	}
	return p.Complete()
}

// defaultMode keeps wary from writing to a bus until someone has chosen a mode.
func defaultMode(p *problem.Problem, o wary.Options) wary.Mode {
	if p.Bus.URL == "" {
		return ""
	}
	if o.Resume {
		for e := range rundir.Events(o.Dir) {
			if e.Kind == rundir.ModeEvent {
				return ""
			}
		}
	}
	return wary.Advise
}

// advise warns of settings that work, but that few would want on a live plant.
func (s *Server) advise(o wary.Options) {
	p := s.problem
	if o.Dir == "" {
		s.log.Warn("what the plant teaches will be lost when the server stops; --out DIR keeps it")
	}
	if !*p.Learn.Background {
		s.log.Warn("learn.background is false, so a request that brings on a refit waits for it")
	}
	if s.agent.Model() != nil || s.modes().Mode == string(wary.Advise) {
		return
	}
	if p.Learn.Random {
		s.log.Warn(`learn.base is "random", so the first actions are random`, "base_steps", p.Learn.BaseSteps)
	} else if p.Learn.Base == nil && s.bus == nil {
		s.log.Warn("there is no model and no learn.base, so until the first fit the answer is the fallback or 503; "+
			"send applied, to learn from another controller", "base_steps", p.Learn.BaseSteps)
	}
}
