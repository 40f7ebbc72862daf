package server

import (
	"context"
	"errors"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// An answer is a wary.Decision by name, which owns its values.
type answer struct {
	Action         map[string]float64  `json:"action"`
	Source         wary.Source         `json:"source"`
	Advisory       []string            `json:"advisory,omitempty"`
	ExpectedReturn *float64            `json:"expected_return"`
	Novelty        *float64            `json:"novelty"`
	Reason         string              `json:"reason,omitempty"`
	Excess         map[string]float64  `json:"excess,omitempty"`
	Estimate       map[string]estimate `json:"estimate,omitempty"`
	Tied           bool                `json:"tied,omitempty"`
	Plan           *planned            `json:"plan,omitempty"`
	Faults         []wary.Fault        `json:"faults,omitempty"`
	Cleared        []wary.Fault        `json:"cleared,omitempty"`
	Ended          bool                `json:"ended,omitempty"`
}

// An estimate stands in for a state that has no exact reading.
type estimate struct {
	Value     float64 `json:"value"`
	Deviation float64 `json:"deviation"`
}

// A planned is a wary.Plan by name, with a list of steps for each variable.
type planned struct {
	Action map[string][]float64 `json:"action"`
	State  map[string]path      `json:"state"`
}

type path struct {
	Mean []float64 `json:"mean"`
	Low  []float64 `json:"low"`
	High []float64 `json:"high"`
}

func (s *Server) serveStep(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	if s.bus != nil {
		s.refuse(w, r, http.StatusConflict, "wary reads this plant over its [bus], and takes no steps over HTTP")
		return
	}
	body, ok := s.readBody(w, r, maxBody)
	if !ok {
		return
	}
	var reply *answer
	o, err := s.decoder.Load().Decode(body)
	if err == nil {
		reply, err = s.step(ctx, plant.Observation(o))
	}
	if err != nil {
		s.refuse(w, r, statusOf(err), err.Error())
		return
	}
	s.send(w, http.StatusOK, reply)
}

func statusOf(err error) int {
	switch {
	case err == nil:
		return http.StatusOK
	case errors.Is(err, wary.ErrStale):
		return http.StatusConflict
	case errors.Is(err, wary.ErrNoAction):
		return http.StatusServiceUnavailable
	case errors.Is(err, errNotKept):
		return http.StatusNotFound
	case bad.IsInput(err):
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}

// Step answers an observation that did not come over HTTP. It returns a value for
// each action, which is NaN unless the plant is to apply it, and the settings that it decided by.
func (s *Server) Step(ctx context.Context, o plant.Observation) ([]float64, *problem.Problem, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	reply, err := s.answer(ctx, o)
	if err != nil {
		return nil, s.problem, err
	}
	commands := slices.Repeat([]float64{math.NaN()}, len(s.problem.Actions))
	for i, a := range s.problem.Actions {
		if v, ok := reply.Action[a.Name]; ok && !slices.Contains(reply.Advisory, a.Name) {
			commands[i] = v
		}
	}
	return commands, s.problem, nil
}

func (s *Server) step(ctx context.Context, o plant.Observation) (*answer, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.answer(ctx, o)
}

// answer takes a step. The caller holds mu.
func (s *Server) answer(ctx context.Context, o plant.Observation) (*answer, error) {
	began := time.Now()
	last, numbered := s.agent.LastSeq()
	d, err := s.agent.Step(ctx, o)
	retried := numbered && o.Seq != nil && *o.Seq == last
	switch statusOf(err) {
	case http.StatusOK, http.StatusServiceUnavailable:
		if !retried {
			s.noteCleared(d.Cleared)
			s.withheld = o.Withheld
			s.fallenBack = d.Source == wary.Fallback && (d.Advisory == nil || slices.Contains(d.Advisory, false))
		}
		s.publish(nil)
	case http.StatusInternalServerError:
		s.publish(err)
	}
	if err != nil {
		return nil, err
	}
	reply := name(s.problem, d)
	if !retried {
		s.metrics.observe(reply, time.Since(began))
		s.announce(d)
	}
	return reply, nil
}

// Named returns a decision in the form of a step's reply, for JSON.
func Named(p *problem.Problem, d wary.Decision) any { return name(p, d) }

func name(p *problem.Problem, d wary.Decision) *answer {
	a := &answer{Action: map[string]float64{}, Source: d.Source, Reason: d.Reason, Excess: map[string]float64{}, Faults: d.Faults, Cleared: d.Cleared, Ended: d.Ended}
	for i, v := range d.Action {
		a.Action[p.Actions[i].Name] = v
	}
	for i, advisory := range d.Advisory[:min(len(d.Advisory), len(p.Actions))] {
		if advisory {
			a.Advisory = append(a.Advisory, p.Actions[i].Name)
		}
	}
	for i, v := range d.Excess {
		if v > 0 {
			a.Excess[p.States[i].Name] = v
		}
	}
	for i, v := range d.ConstraintExcess[:min(len(d.ConstraintExcess), len(p.Constraints))] { // a stored reply may be of another problem
		if v > 0 {
			a.Excess[p.Constraints[i].Name] = v
		}
	}
	a.Estimate = map[string]estimate{}
	for i, deviation := range d.Deviation[:min(len(d.Deviation), len(d.Estimate), len(p.States))] {
		if state := &p.States[i]; state.Estimated() || deviation > 0 {
			a.Estimate[state.Name] = estimate{d.Estimate[i], deviation}
		}
	}
	if a.Tied = d.Tied; d.Plan != nil {
		a.Plan = namePlan(p, d.Plan)
	}
	// A fallback has a plan behind it only where the plan's novelty ruled it out.
	if d.Source == wary.Planner || d.Novelty > 0 {
		a.ExpectedReturn, a.Novelty = &d.ExpectedReturn, &d.Novelty
	}
	return a
}

func namePlan(p *problem.Problem, plan *wary.Plan) *planned {
	column := func(rows [][]float64, i int) (values []float64) {
		for _, row := range rows {
			values = append(values, row[i])
		}
		return values
	}
	named := &planned{map[string][]float64{}, map[string]path{}}
	for i, a := range p.Actions {
		named.Action[a.Name] = column(plan.Actions, i)
	}
	for i, state := range p.States {
		named.State[state.Name] = path{column(plan.Mean, i), column(plan.Low, i), column(plan.High, i)}
	}
	return named
}

// announce logs a change of who is in control.
func (s *Server) announce(d wary.Decision) {
	switch {
	case d.Source == s.source:
	case d.Source == wary.Fallback:
		s.log.Warn("the source of actions changed", "source", d.Source, "reason", d.Reason)
	default:
		s.log.Info("the source of actions changed", "source", d.Source)
	}
	s.source = d.Source
}
