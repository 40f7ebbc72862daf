package main

import (
	"math"

	"github.com/wary/wary/internal/app/sweep"
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/input/task"
	"github.com/wary/wary/problem"
)

// A pi is the heater's rival: a PI controller with anti-windup.
type pi struct{ kp, ki float64 }

// tunePI searches a grid of gains on the true plant, for the least RMS error
// over the very starts, flows and noise of a sweep's episodes.
func tunePI(c *sweep.Cell) (best pi, least tracking, err error) {
	heater, err := task.Find("heater")
	if err != nil {
		return best, least, err
	}
	const ratio = 1.2
	sim := heater.NewSim()
	least = tracking{squares: math.Inf(1), steps: 1}
	for kp := 0.5; kp < 300; kp *= ratio {
		for ki := 0.01; ki < 300; ki *= ratio {
			gains, t := pi{kp, ki}, tracking{}
			for _, run := range c.Runs {
				for _, e := range run.Episodes {
					sim.Reset(seed.Mix(uint64(run.Seed), seed.PlannerEpisode, e.Number))
					gains.control(c.Problem, sim, &t)
				}
			}
			if t.rms() < least.rms() {
				best, least = gains, t
			}
		}
	}
	return best, least, nil
}

// control runs an episode. The integral stops while the power's bounds or
// max_change hold it back from where the error pushes it.
func (g pi) control(p *problem.Problem, sim *task.Sim, t *tracking) {
	power, integral := []float64{0}, 0.0
	target, _ := p.Setpoints[0].At(0)
	for step := range p.Plant.EpisodeSteps {
		e := target - sim.Measured()[0]
		want := g.kp*e + integral + g.ki*e
		if power[0] = plan.Allowed(&p.Actions[0], want, power[0]); (want-power[0])*e <= 0 {
			integral += g.ki * e
		}
		sim.Step(power)
		target, _ = p.Setpoints[0].At(step + 1)
		t.add(p, sim.Measured()[0], target)
	}
}
