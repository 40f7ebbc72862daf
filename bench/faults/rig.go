package main

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"slices"

	"github.com/wary/wary"
	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/control/source"
	"github.com/wary/wary/internal/input/process"
	"github.com/wary/wary/internal/input/task"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// small keeps fits quick. The screen does not depend on the networks' size.
var small = []string{"model.hidden=[16]", "model.members=3", "learn.retrain_every=100"}

var quiet = slog.New(slog.DiscardHandler)

// A rig is a simulated plant that an agent controls as it would a live one.
type rig struct {
	name    string
	problem *problem.Problem
	plant   *process.Plant  // nil for the heater, which is learned from scratch
	model   *dynamics.Model // of the plant's log, once fitted
	ready   int             // the step from which the planner acts
}

func newRig(name string) (*rig, error) {
	if p := process.Find(name); p != nil && !p.Priced() && p.Loops != nil {
		return &rig{name: name, plant: p, problem: p.Problem(small...)}, nil
	}
	if name != "heater" {
		return nil, fmt.Errorf("there is no tracking plant %q", name)
	}
	p, err := source.Load(name, append(small, "action.Q.fallback=T < target ? 100 : 0", "action.Q.safe=0", "learn.base_steps=200", "setpoint.target.repeat=200"))
	if err != nil {
		return nil, err
	}
	p.Plant, p.Learn.Random = problem.Plant{}, true
	p, err = p.Complete()
	return &rig{name: name, problem: p, ready: 200}, err
}

// tracked returns the first state that follows a setpoint, and a sizeable move of that.
func (r *rig) tracked() (state int, move float64) {
	if r.plant == nil {
		return 0, 5
	}
	return r.plant.Loops[0].State, r.plant.Loops[0].Move
}

// A trial is one run of a rig.
type trial struct {
	*wary.Agent
	step   int
	misses []float64 // the true distance from the setpoints, at each step

	observe func() plant.Observation
	apply   func(action []float64) (miss float64)
	gain    float64 // on the actions' distance from rest
}

func (r *rig) start(seed uint64) (t *trial, err error) {
	if r.plant != nil && r.model == nil {
		log := r.plant.Log(r.plant.Usual, seed, min(r.plant.Rows, 1500))
		m, err := ensemble.Refit(context.Background(), r.problem, log, nil, ensemble.Options{Seed: seed, Pool: pool.New(1)})
		if err != nil {
			return nil, err
		}
		r.model = (*dynamics.Model)(m)
	}
	t = &trial{gain: 1}
	if r.plant != nil {
		t.connect(r.plant, seed)
	} else {
		t.connectHeater(r.problem, seed)
	}
	t.Agent, err = wary.New(r.problem, wary.Options{Seed: seed, Workers: 1, Model: r.model, Logger: quiet})
	return t, err
}

func (t *trial) connect(p *process.Plant, seed uint64) {
	s, acting := p.Start(seed), make([]float64, len(p.Drives))
	t.observe = func() plant.Observation {
		return plant.Observation{State: slices.Clone(s.State), Disturbance: clones(s.Disturbance), Setpoint: clones(s.Setpoint)}
	}
	t.apply = func(action []float64) (miss float64) {
		for a, d := range p.Drives {
			acting[a] = d.Rest + t.gain*(action[a]-d.Rest)
		}
		s.Step(acting)
		for i, loop := range p.Loops {
			miss += math.Abs(s.True()[loop.State] - s.Setpoint[i][0])
		}
		return miss
	}
}

func (t *trial) connectHeater(p *problem.Problem, seed uint64) {
	const rest = 50
	heater, _ := task.Find("heater") // newRig has loaded it
	s := heater.NewSim()
	s.Reset(seed)
	t.observe = func() plant.Observation {
		target, _ := p.Setpoints[0].At(t.step)
		return plant.Observation{State: slices.Clone(s.Measured()), Disturbance: [][]float64{slices.Clone(s.Disturbance())}, Setpoint: [][]float64{{target}}}
	}
	t.apply = func(action []float64) float64 {
		s.Step([]float64{rest + t.gain*(action[0]-rest)})
		target, _ := p.Setpoints[0].At(t.step)
		return math.Abs(s.Full()[0] - target)
	}
}

func clones(lists [][]float64) (copies [][]float64) {
	for _, list := range lists {
		copies = append(copies, slices.Clone(list))
	}
	return copies
}

// next takes one step. Spoil, unless it is nil, changes what the agent is told.
func (t *trial) next(spoil func(*plant.Observation)) (wary.Decision, error) {
	o := t.observe()
	if spoil != nil {
		spoil(&o)
	}
	d, err := t.Step(context.Background(), o)
	if err == nil {
		t.step, t.misses = t.step+1, append(t.misses, t.apply(d.Action))
	}
	return d, err
}

// until runs up to a step with nothing wrong.
func (t *trial) until(step int) error {
	for t.step < step {
		if _, err := t.next(nil); err != nil {
			return err
		}
	}
	return nil
}
