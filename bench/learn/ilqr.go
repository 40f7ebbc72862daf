package main

import (
	"context"
	"path/filepath"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/app/sweep"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

func ilqr() error {
	c, err := study.Sweep("pendulum-ilqr", spec("pendulum", "planner.kind=ilqr", "model.history=1"))
	if err != nil {
		return err
	}
	var before, after []float64
	for _, run := range c.Runs {
		first, final, err := replay(c.Problem, run)
		if err != nil {
			return err
		}
		before, after = append(before, first), append(after, final)
	}
	mean := sweep.Mean(lab.Returns(c, 2, 5))
	targets.Check("`pendulum` with iLQR, mean return of planner episodes 2-5", "-250 or better", mean.Value >= -250, "%s", lab.Interval(mean, 1))
	targets.Report("What iLQR adds to the J of its starting plan, mean over the last episode's states",
		"%s, from %.2f", lab.Interval(lab.Paired(after, before), 2), sweep.Mean(before).Value)
	return nil
}

// replay plans again from each state of a run's last episode, on its last
// model. It returns the mean J of the starting plans, and of the final ones.
func replay(p *problem.Problem, run sweep.Finished) (first, final float64, err error) {
	model, err := dynamics.Load(filepath.Join(run.Dir, rundir.ModelFile))
	if err != nil {
		return 0, 0, err
	}
	objective, err := plan.NewObjective(p, nil)
	if err != nil {
		return 0, 0, err
	}
	planner, err := plan.New(p, objective, pool.New(0))
	if err != nil {
		return 0, 0, err
	}
	if err := planner.Use(plan.Learned((*ensemble.Model)(model))); err != nil {
		return 0, 0, err
	}
	previous, decisions := make([]float64, len(p.Actions)), 0.0
	for row, err := range rundir.Rows(run.Dir, p) {
		if err != nil {
			return 0, 0, err
		}
		if row.Episode != len(run.Episodes) || row.Action == nil {
			continue
		}
		best, err := planner.Plan(context.Background(), &plan.Input{
			Past: ensemble.Window{State: row.State, Input: previous}, Previous: previous,
			Seed: seed.Mix(uint64(run.Seed), seed.Decision, row.Step),
		})
		if err != nil {
			return 0, 0, err
		}
		first, final, decisions = first+best.FirstJ, final+best.J, decisions+1
		copy(previous, row.Action)
	}
	return first / decisions, final / decisions, nil
}
