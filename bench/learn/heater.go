package main

import (
	"context"
	"math"
	"path/filepath"

	"github.com/wary/wary"
	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/app/sweep"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

const (
	heaterSteps  = 1000 // of learning
	testEpisodes = 3    // for each seed, with the model frozen
)

// heater compares wary with a PI controller on the same episodes: first with the
// target's changes known to both ahead of time, and then known to neither.
func heater() error {
	learning, err := study.Sweep("heater", spec("heater"))
	if err != nil {
		return err
	}
	p := *learning.Problem
	p.Learn.Steps, p.Learn.RetrainEvery = 0, new(0)
	table := lab.NewTable("`heater` | RMS error | Over PI's | Worst excess of T | Q's mean move")
	for _, preview := range []bool{true, false} {
		ours := &recorder{problem: &p, preview: preview}
		for _, run := range learning.Runs {
			if err := ours.test(run); err != nil {
				return err
			}
		}
		gains, rival, err := tunePI(&p, ours.starts, preview, ours.excess)
		if err != nil {
			return err
		}
		with := "without preview"
		if preview {
			with = "with preview"
		}
		table.Row("wary, %s | %.2f °C | %.2f | %.2f °C | %.1f", with, ours.rms(), ours.rms()/rival.rms(), ours.excess, ours.travel/ours.steps)
		table.Row("PI, %s (%v) | %.2f °C | | %.2f °C | %.1f", with, gains, rival.rms(), rival.excess, rival.travel/rival.steps)
		targets.Check("`heater` "+with+", RMS error over PI's", "1 or less", ours.rms() <= rival.rms(), "%.2f", ours.rms()/rival.rms())
		targets.Check("The same, worst excess of T over its limit", "1.5 °C or less", ours.excess <= 1.5, "%.2f °C", ours.excess)
	}
	table.Print()
	return nil
}

// tracking sums up how T followed its target.
type tracking struct{ squares, steps, excess, travel float64 }

func (t *tracking) add(p *problem.Problem, temperature, target, move float64) {
	t.squares += (temperature - target) * (temperature - target)
	t.steps++
	t.excess = max(t.excess, temperature-p.States[0].Limit[1].Value)
	t.travel += math.Abs(move)
}

func (t *tracking) rms() float64 { return math.Sqrt(t.squares / t.steps) }

func target(p *problem.Problem, step int) float64 {
	value, _ := p.Setpoints[0].At(step)
	return value
}

// A recorder stands between wary and the heater. It scores the episodes and,
// without preview, reports the present target, which hides the schedule.
type recorder struct {
	problem *problem.Problem
	preview bool

	heater plant.Plant
	step   int
	power  float64

	tracking
	starts []uint64 // the seed of each episode
}

// test controls new episodes with a run's last model.
func (r *recorder) test(run sweep.Finished) error {
	ctx := context.Background()
	model, err := dynamics.Load(filepath.Join(run.Dir, rundir.ModelFile))
	if err != nil {
		return err
	}
	conn, err := plant.Open(ctx, r.problem)
	if err != nil {
		return err
	}
	defer conn.Close()
	agent, err := wary.New(r.problem, wary.Options{Seed: uint64(lab.TestSeed + run.Seed), Model: model})
	if err != nil {
		return err
	}
	defer agent.Close()
	r.heater = conn
	for _, err := range agent.Run(ctx, r, testEpisodes) {
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *recorder) Reset(ctx context.Context, seed uint64) (plant.Observation, error) {
	r.starts, r.step, r.power = append(r.starts, seed), 0, 0
	o, err := r.heater.Reset(ctx, seed)
	return r.show(o), err
}

func (r *recorder) Step(ctx context.Context, action []float64) (plant.Observation, error) {
	o, err := r.heater.Step(ctx, action)
	if err != nil {
		return o, err
	}
	r.step++
	r.add(r.problem, o.State[0], target(r.problem, r.step), action[0]-r.power)
	r.power = action[0]
	return r.show(o), nil
}

func (r *recorder) show(o plant.Observation) plant.Observation {
	if !r.preview {
		o.Setpoint = [][]float64{{target(r.problem, r.step)}}
	}
	return o
}
