package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wary/wary/internal/app/workload"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/control/source"
)

func init() { commands = append(commands, benchCommand) }

type benchFlags struct {
	shared
	seconds float64
}

func benchCommand() *cobra.Command {
	var f benchFlags
	c := &cobra.Command{
		Use:   "bench {plan,train} WORKLOAD_OR_PROBLEM",
		Short: "Time one decision, or one training step, on this machine",
		Long: `Time one decision, or one training step of all members, on this machine.

WORKLOAD is small, pets or cheetah. A problem is timed on made-up data; its plant is not driven.`,
		Example: `  wary bench plan small
  wary bench plan heater --set planner.horizon=60
  wary bench train pets --json`,
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: completeBench,
		RunE:              func(c *cobra.Command, args []string) error { return f.run(c.Context(), args[0], args[1]) },
	}
	f.add(c, "seed", "workers", "json", "set", "model")
	c.Flags().Float64Var(&f.seconds, "seconds", 2, "repeat for about `S` seconds")
	return c
}

func (f *benchFlags) run(ctx context.Context, job, name string) error {
	if job != "plan" && job != "train" {
		return bad.Input("there is no benchmark %q%s", job, bad.Hint(job, []string{"plan", "train"}))
	}
	w, err := f.workload(ctx, name)
	if err != nil {
		return err
	}
	if w.Model, err = f.startModel(nil, console.warn); err != nil {
		return err
	}
	if w.Model == nil && w.Problem.Model.History == 0 {
		console.note(`model.history is "auto", so this assumes %d rows; --model FILE times a fitted model.`, workload.AssumedHistory)
	}
	w.Workers, w.Seed, w.Seconds, w.Logger = f.workers, f.seed, f.seconds, console.logger()
	measure, what := w.Plan, "A decision"
	if job == "train" {
		measure, what = w.Train, "A training step"
	}
	t, err := measure(ctx)
	if err != nil {
		return err
	}
	if f.json {
		return printJSON(t)
	}
	rate := ""
	if t.GFLOPS > 0 {
		rate = fmt.Sprintf(": %.0f GFLOP/s", t.GFLOPS)
	}
	fmt.Printf("%s takes %.3g ms (median of %d; 99%% within %.3g ms)%s on the %s kernel.\n", what, t.MS, t.Repeats, t.P99, rate, t.Kernel)
	if job == "plan" {
		fmt.Printf("This machine can control at up to %.4g Hz.\n", 1000/t.P99)
		if step := w.Problem.Step; step > 0 {
			fmt.Printf("That uses %.2g%% of the problem's step of %g s.\n", t.P99/10/step, step)
			if seconds := t.MS / 1000; seconds > step/4 && seconds < step && w.Problem.Planner.Delay == 0 {
				fmt.Printf("To plan from where the plant will be by then, set planner.delay = %.2g.\n", seconds)
			}
		}
	}
	return nil
}

func (f *benchFlags) workload(ctx context.Context, name string) (*workload.Workload, error) {
	if size, ok := workload.Sizes[name]; ok {
		return size.Workload(f.set...)
	}
	p, err := source.Load(name, f.set)
	if err != nil {
		return nil, err
	}
	p, err = source.Complete(ctx, p)
	return &workload.Workload{Problem: p}, err
}
