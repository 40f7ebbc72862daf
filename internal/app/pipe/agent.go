package pipe

import (
	"context"
	"errors"

	"github.com/wary/wary"
	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/app/server"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/gym"
	"github.com/wary/wary/internal/input/wire"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
)

var errNoAgent = errors.New("no agent is open")

func (s *session) open(r *request) (any, error) {
	p, err := r.loadProblem()
	if err != nil {
		return nil, err
	}
	o := wary.Options{Seed: r.Seed, Workers: r.Workers, Dir: r.Out, Resume: r.Resume, Logger: s.log}
	if r.Path != "" {
		if o.Model, err = dynamics.Load(r.Path); err != nil {
			return nil, err
		}
		for _, text := range (*ensemble.Model)(o.Model).Overrules(p) {
			s.log.Warn(text)
		}
	}
	switch s.borrowed = r.Environment != nil; {
	case s.borrowed:
		if p, err = p.Complete(); err == nil {
			p, err = r.Environment.Complete(p)
		}
	case p.Plant.Gym != "" || p.Plant.Task != "": // which list their own variables
		if s.conn, err = plant.Open(r.ctx, p); err == nil {
			p = s.conn.Problem()
		}
	}
	if err != nil {
		return nil, err
	}
	if s.agent, err = wary.New(p, o); err != nil {
		return nil, err
	}
	if s.problem, err = p.Complete(); err != nil {
		return nil, err
	}
	s.decoder = wire.NewDecoder(s.problem)
	return s.describe(), nil
}

func (s *session) step(r message) (any, error) {
	if s.agent == nil {
		return nil, errNoAgent
	}
	o, err := s.decoder.Decode(r.body)
	if err != nil {
		return nil, err
	}
	d, err := s.agent.Step(r.ctx, plant.Observation(o))
	if err != nil {
		return nil, err
	}
	return server.Named(s.problem, d), nil
}

// run goes on until the planner has had so many more episodes.
func (s *session) run(r *request) (_ any, err error) {
	switch {
	case s.agent == nil:
		return nil, errNoAgent
	case r.Episodes < 1:
		return nil, bad.Input("episodes is %d; it must be 1 or more", r.Episodes)
	case !s.borrowed && s.conn == nil:
		if s.conn, err = plant.Open(r.ctx, s.problem); err != nil {
			return nil, err
		}
	}
	var p plant.Plant = s.conn
	if s.borrowed {
		p = environment{s, r.id}
	}
	episodes, left := []wary.Episode{}, r.Episodes
	for e, err := range s.agent.Run(r.ctx, p, 0) {
		if err != nil {
			return nil, err
		}
		if episodes = append(episodes, e); e.Policy == wary.Planner {
			left--
		}
		if left == 0 {
			break
		}
	}
	return episodes, nil
}

func (s *session) progress(*request) (any, error) {
	if s.agent == nil {
		return nil, errNoAgent
	}
	p := s.agent.Progress()
	return map[string]any{"steps": p.Steps, "fits": p.Fits, "rejected": p.Rejected, "model": s.agent.Model() != nil}, nil
}

func (s *session) setModel(r *request) (any, error) {
	m, err := dynamics.Load(r.Path)
	if err != nil {
		return nil, err
	}
	return nil, s.agent.SetModel(m)
}

// An environment is the plant that Python holds, for the length of one request.
type environment struct {
	*session
	id string
}

func (e environment) Reset(ctx context.Context, seed uint64) (plant.Observation, error) {
	return e.observe(ctx, map[string]any{"op": "reset", "seed": gym.Seed(seed)})
}

func (e environment) Step(ctx context.Context, action []float64) (plant.Observation, error) {
	named := make(map[string]float64, len(action))
	for i, v := range action {
		named[e.problem.Actions[i].Name] = v
	}
	return e.observe(ctx, map[string]any{"op": "step", "action": named})
}

func (e environment) observe(ctx context.Context, question any) (plant.Observation, error) {
	answer, err := e.link.ask(ctx, e.id, question)
	if err != nil {
		return plant.Observation{}, err
	}
	o, err := e.decoder.Decode(answer)
	return plant.Observation(o), err
}
