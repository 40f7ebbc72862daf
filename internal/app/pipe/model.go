package pipe

import (
	"fmt"
	"math"
	"slices"

	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/app/export"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/control/source"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/logs"
	"github.com/wary/wary/problem"
)

// prepare reads the problem of a fit, by which Python then writes its logs.
func (s *session) prepare(r *request) (_ any, err error) {
	p, err := r.loadProblem()
	if err == nil && (len(p.States) == 0 || len(p.Actions) == 0) {
		p, err = source.Complete(r.ctx, p)
	}
	if err != nil {
		return nil, err
	}
	s.problem, s.workers = p, r.Workers
	return s.describe(), nil
}

// reading says how to read a request's logs.
func (s *session) reading(r *request) (logs.Options, error) {
	if s.problem == nil {
		return logs.Options{}, bad.Input("no problem has been read")
	}
	p := *s.problem
	o := logs.Options{Problem: &p, From: r.Start, To: r.Stop, Seed: r.Seed, Workers: s.workers, Horizons: r.Horizons}
	if r.Bare {
		p.Log, o.Columns = problem.Log{Time: noTime, Decimal: p.Log.Decimal, Missing: p.Log.Missing}, map[string]string{}
		for _, name := range slices.Concat(p.StateNames(), p.ActionNames(), p.DisturbanceNames()) {
			o.Columns[name] = name
		}
	}
	return o, nil
}

func (s *session) fit(r *request) (any, error) {
	o, err := s.reading(r)
	if err != nil {
		return nil, err
	}
	log, err := logs.Read(o.Problem, r.Logs, o)
	if err != nil {
		return nil, err
	}
	s.report(log.Notes)
	log.Problem.Log = s.problem.Log // by which the model will read later logs
	if s.model, err = log.Fit(r.ctx, o); err != nil {
		return nil, err
	}
	if finding := s.model.Finding(); finding != "" {
		s.log.Warn(finding)
	}
	s.problem = log.Problem
	return s.describe(), nil
}

func (s *session) report(n logs.Notes) {
	s.log.Info(n.Summary)
	for _, text := range n.Warnings {
		s.log.Warn(text)
	}
}

func (s *session) load(r *request) (_ any, err error) {
	if s.model, err = dynamics.Load(r.Path); err != nil {
		return nil, err
	}
	if s.problem, err = s.model.Problem(); err != nil {
		return nil, err
	}
	s.workers = r.Workers
	return s.describe(), nil
}

func (s *session) save(r *request) (any, error) {
	if s.agent != nil {
		return nil, s.agent.Model().Save(r.Path)
	}
	return nil, s.model.Save(r.Path)
}

func (s *session) export(r *request) (any, error) {
	if s.model == nil {
		return nil, bad.Input("no model has been read")
	}
	wrote, err := export.Write(r.Path, (*ensemble.Model)(s.model), s.problem, "", func(text string) { s.log.Warn(text) })
	for _, line := range wrote {
		s.log.Info(line)
	}
	return nil, err
}

func (s *session) evaluate(r *request) (any, error) {
	o, err := s.reading(r)
	if err != nil {
		return nil, err
	}
	e, err := logs.Evaluate(r.ctx, s.model, r.Logs, o)
	if err != nil {
		return nil, err
	}
	s.report(e.Notes)
	return e, nil
}

func (s *session) predict(r *request) (any, error) {
	o, err := s.reading(r)
	if err != nil {
		return nil, err
	}
	p, err := logs.Predict(s.model, r.Logs, r.Steps, o)
	if err != nil {
		return nil, err
	}
	s.report(p.Notes)
	return p.Forecast, nil
}

func (s *session) forecast(r *request) (any, error) {
	const maxValues = 1 << 24 // in the members' paths
	switch n := len(r.Action); {
	case len(r.State) > n:
		return nil, bad.Input("state has %d rows and action has %d; the actions start at the first state's row, and run on from the last", len(r.State), n)
	case r.Disturbance != nil && len(r.Disturbance) != n:
		return nil, bad.Input("disturbance has %d rows and action has %d; give as many of each", len(r.Disturbance), n)
	case n > 0 && len(r.State) > 0 && n*len(r.State[0])*s.model.Members() > maxValues:
		return nil, bad.Input("steps times states times members is over %d, the limit; forecast fewer steps", maxValues)
	}
	rows := make([]dynamics.Row, len(r.Action))
	for t := range rows {
		rows[t] = dynamics.Row{State: rowOf(r.State, t), Action: rowOf(r.Action, t), Disturbance: rowOf(r.Disturbance, t)}
	}
	f, err := s.model.Forecast(rows...)
	if err == nil && len(r.State) < s.model.History() && !s.warned {
		s.warned = true
		s.log.Warn(fmt.Sprintf("the model reads %d past rows and state has %d, so it takes the plant to have been at rest under the first row's action", s.model.History(), len(r.State)))
	}
	return f, err
}

// rowOf returns a row with NaN for each null, or nil past the last.
func rowOf(rows [][]*float64, t int) []float64 {
	if t >= len(rows) {
		return nil
	}
	row := make([]float64, len(rows[t]))
	for i, v := range rows[t] {
		if row[i] = math.NaN(); v != nil {
			row[i] = *v
		}
	}
	return row
}
