package main

import (
	"context"
	"log/slog"

	"github.com/wary/wary"
	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/process"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// hold is the controller that leaves the actions where they are.
func hold(r process.Reading) []float64 { return r.Applied }

// A driver runs a plant with wary. If wary refuses the model, the actions are held.
type driver struct {
	agent   *wary.Agent
	steps   int
	planned int    // the steps on which the planner chose the action
	refusal string // why it did not, the last time
	err     error
}

func newDriver(prob *problem.Problem, m *ensemble.Model, seed uint64, workers int) *driver {
	d := new(driver)
	d.agent, d.err = wary.New(prob, wary.Options{Seed: seed, Workers: workers, Model: (*dynamics.Model)(m), Logger: slog.New(slog.DiscardHandler)})
	if bad.IsInput(d.err) {
		d.refusal, d.err = d.err.Error(), nil
	}
	return d
}

func (d *driver) decide(r process.Reading) []float64 {
	if d.agent == nil || d.err != nil {
		return hold(r)
	}
	o := plant.Observation{State: r.State, Disturbance: r.Disturbance, Setpoint: r.Setpoint, Applied: r.Applied, First: d.steps == 0}
	d.steps++
	var decision wary.Decision
	if decision, d.err = d.agent.Step(context.Background(), o); d.err != nil {
		return hold(r)
	}
	if decision.Source == wary.Planner {
		d.planned++
	} else {
		d.refusal = decision.Reason
	}
	return decision.Action
}

// close returns the episode's first error.
func (d *driver) close() error {
	if d.agent != nil {
		d.agent.Close()
	}
	return d.err
}

// An episode is a test episode under wary.
type episode struct {
	process.Score
	planned int
	refusal string
}

func runEpisode(p *process.Plant, m *ensemble.Model, seed uint64) (episode, error) {
	prob, err := problemOf(p)
	if err != nil {
		return episode{}, err
	}
	d := newDriver(prob, m, seed, 1)
	score := p.Test(seed, d.decide)
	return episode{score, d.planned, d.refusal}, d.close()
}
