package main

import (
	"fmt"
	"math"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/internal/app/sweep"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/problem"
)

const (
	heaterSteps  = 1000 // of learning
	testEpisodes = 3    // for each seed, with the model frozen
)

// tracking sums up how T followed its target.
type tracking struct{ squares, steps, excess float64 }

func (t *tracking) add(p *problem.Problem, temperature, target float64) {
	t.squares += (temperature - target) * (temperature - target)
	t.steps++
	t.excess = max(t.excess, temperature-p.States[0].Limit[1].Value)
}

func (t *tracking) rms() float64 { return math.Sqrt(t.squares / t.steps) }

// tracked reads the runs' folders.
func tracked(c *sweep.Cell) (t tracking, err error) {
	for _, run := range c.Runs {
		for row, err := range rundir.Rows(run.Dir, c.Problem) {
			if err != nil {
				return t, err
			}
			if row.Step > 0 {
				t.add(c.Problem, row.State[0], row.Setpoint[0])
			}
		}
	}
	return t, nil
}

func heater() error {
	learning, err := study.Sweep("heater", spec("heater"))
	if err != nil {
		return err
	}
	frozen, err := study.Frozen("heater", "heater", learning, testEpisodes)
	if err != nil {
		return err
	}
	exact, err := study.Sweep("heater-true", sweep.Spec{Problem: "heater", From: lab.TestSeed, To: lab.TestSeed + seeds(), Episodes: testEpisodes, TrueModel: true})
	if err != nil {
		return err
	}
	ours, err := tracked(frozen)
	if err != nil {
		return err
	}
	yardstick, err := tracked(exact)
	if err != nil {
		return err
	}
	gains, rival, err := tunePI(exact)
	if err != nil {
		return err
	}
	below := func(t tracking) float64 { return 100 * (1 - t.rms()/rival.rms()) }
	targets.Check(fmt.Sprintf("`heater`, frozen after %d steps, RMS tracking error over %d new episodes a seed", heaterSteps, testEpisodes),
		"25% or more below PI's", below(ours) >= 25, "%.2f °C, %.1f%% below", ours.rms(), below(ours))
	targets.Check("The same, worst excess of T over its limit", "1.5 °C or less", ours.excess <= 1.5, "%.2f °C", ours.excess)
	targets.Report("The same episodes with `--true-model`", "%.2f °C, %.1f%% below; worst excess %.2f °C", yardstick.rms(), below(yardstick), yardstick.excess)
	targets.Report(fmt.Sprintf("The same episodes under PI, with the best gains for them (Kp %.3g, Ki %.3g)", gains.kp, gains.ki),
		"%.2f °C; worst excess %.2f °C", rival.rms(), rival.excess)
	return nil
}
