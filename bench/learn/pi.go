package main

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/optimize"

	"github.com/wary/wary/internal/input/task"
	"github.com/wary/wary/problem"
)

// A pi is the heater's rival: a PI controller with anti-windup, and with the
// same information as wary. It feeds the target and the measured flow forward.
type pi struct {
	kp, ki               float64
	fromTarget, fromFlow float64 // gains of the feedforward
	rise, fall           int     // steps by which it anticipates a rise and a fall of the target
}

func (g pi) String() string {
	text := fmt.Sprintf("Kp %.3g, Ki %.2g", g.kp, g.ki)
	if g.rise+g.fall > 0 {
		text += fmt.Sprintf(", rises %d steps early and falls %d", g.rise, g.fall)
	}
	return text
}

// tunePI finds the least RMS error on the true plant, over the very starts,
// flows and noise that wary met, among controllers that pass the limit by no
// more than allowed.
func tunePI(p *problem.Problem, starts []uint64, preview bool, allowed float64) (pi, tracking, error) {
	heater, err := task.Find("heater")
	if err != nil {
		return pi{}, tracking{}, err
	}
	sim := heater.NewSim()
	score := func(g pi) (t tracking) {
		for _, start := range starts {
			sim.Reset(start)
			g.control(p, sim, &t)
		}
		return t
	}
	cost := func(g pi) float64 {
		const steep = 100
		t := score(g)
		return t.rms() + steep*max(t.excess-allowed, 0)
	}

	best := pi{kp: 1, ki: 1}
	try := func(g pi) {
		if cost(g) < cost(best) {
			best = g
		}
	}
	for kp := 1.0; kp < 300; kp *= 1.5 {
		for ki := 0.01; ki < 100; ki *= 2 {
			try(pi{kp: kp, ki: ki})
		}
	}
	// The leads are whole numbers, so they and the gains take turns.
	leads := p.Planner.Horizon + 1 // it may look as far ahead as wary does
	for range 4 {
		for lead := 0; preview && lead < leads*leads; lead++ {
			g := best
			g.rise, g.fall = lead/leads, lead%leads
			try(g)
		}
		g, err := best.refine(cost)
		if err != nil {
			return pi{}, tracking{}, err
		}
		try(g)
	}
	return best, score(best), nil
}

// refine improves the gains by Nelder and Mead's method.
func (g pi) refine(cost func(pi) float64) (pi, error) {
	at := func(x []float64) pi { return pi{math.Exp(x[0]), math.Exp(x[1]), x[2], 50 * x[3], g.rise, g.fall} }
	result, err := optimize.Minimize(
		optimize.Problem{Func: func(x []float64) float64 { return cost(at(x)) }},
		[]float64{math.Log(g.kp), math.Log(g.ki), g.fromTarget, g.fromFlow / 50},
		&optimize.Settings{FuncEvaluations: 600}, &optimize.NelderMead{SimplexSize: 1})
	if err != nil {
		return g, err
	}
	return at(result.X), nil
}

// aim returns the target that the controller follows at a step.
func (g pi) aim(p *problem.Problem, step int) float64 {
	now := target(p, step)
	if coming := target(p, step+g.rise); coming > now {
		return coming
	}
	return min(now, target(p, step+g.fall))
}

// control runs an episode. The integral stops while the power's bounds or
// max_change hold it back from where the error pushes it.
func (g pi) control(p *problem.Problem, sim *task.Sim, t *tracking) {
	const inlet, nominalFlow = 15, 1
	q := &p.Actions[0]
	power, integral := []float64{0}, 0.0
	for step := range p.Plant.EpisodeSteps {
		aim, previous := g.aim(p, step), power[0]
		e := aim - sim.Measured()[0]
		want := g.kp*e + integral + g.ki*e + g.fromTarget*(aim-inlet) + g.fromFlow*(sim.Disturbance()[0]-nominalFlow)
		power[0] = min(max(want, q.Range[0], previous-q.MaxChange), q.Range[1], previous+q.MaxChange)
		if (want-power[0])*e <= 0 {
			integral += g.ki * e
		}
		sim.Step(power)
		t.add(p, sim.Measured()[0], target(p, step+1), power[0]-previous)
	}
}
