package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/app/tensorboard"
	"github.com/wary/wary/internal/control/source"
	"github.com/wary/wary/plant"
)

func init() { commands = append(commands, runCommand) }

const defaultEpisodes = 5

type runFlags struct {
	shared
	pageFlags
	episodes          int
	out               string
	resume, trueModel bool
}

func runCommand() *cobra.Command {
	var f runFlags
	c := &cobra.Command{
		Use:   "run PROBLEM",
		Short: "Learn while controlling",
		Example: `  wary run pendulum
  wary run heater --episodes 3 --set planner.horizon=30 --out runs/heater
  wary run gym:Reacher-v5 --episodes 30`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeProblem,
		RunE:              func(c *cobra.Command, args []string) error { return f.run(c.Context(), args[0]) },
	}
	f.add(c, "seed", "workers", "json", "set", "model")
	f.addPage(c)
	c.Flags().Var((*count)(&f.episodes), "episodes", "stop after `N` planner episodes in all (default: 5, or as many as learn.steps takes)")
	c.Flags().StringVar(&f.out, "out", "", "keep the transitions, the model and a report in `DIR`")
	c.Flags().BoolVar(&f.resume, "resume", false, "continue the run in --out")
	c.Flags().BoolVar(&f.trueModel, "true-model", false, "plan on a built-in task's real equations, as a yardstick")
	return c
}

func (f *runFlags) run(ctx context.Context, name string) (err error) {
	p, err := source.Load(name, f.set)
	if err != nil {
		return err
	}
	said := &transcript{Handler: console.logger().Handler()}
	log, closePage, err := f.openPage(name, f.out, slog.New(said))
	if err != nil {
		return err
	}
	defer closePage()
	model, err := f.startModel(p, func(text string) { log.Warn(text) })
	if err != nil {
		return err
	}
	conn, err := plant.Open(ctx, p)
	if err != nil {
		return err
	}
	kept := false
	defer func() {
		// The plant is let go first: a long run's report takes seconds.
		if err = errors.Join(err, conn.Close()); kept {
			err = errors.Join(err, said.keep(f.out, err), writeRunReport(f.out))
		}
	}()
	if p = conn.Problem(); f.episodes == 0 && p.Learn.Steps == 0 {
		f.episodes = defaultEpisodes
	}

	var agent *wary.Agent
	agent, err = wary.New(p, wary.Options{
		Seed: f.seed, Workers: f.workers, Model: model, TrueModel: f.trueModel, Dir: f.out, Resume: f.resume, Logger: log,
		OnStep: func(_ plant.Observation, d wary.Decision) {
			if console.live && !d.Ended {
				console.progress("step %d, %s acting, %d fits", agent.Progress().Steps, d.Source, agent.Progress().Fits)
			}
		},
	})
	if err != nil {
		return err
	}
	if f.out == "" && p.Plant.Command != nil {
		console.warn("this plant's trials will not be kept; --out DIR keeps them")
	}
	table := episodeTable{json: f.json}
	err = f.follow(agent.Run(ctx, conn, f.episodes), &table)
	if err == context.Canceled { // and nothing else went wrong in stopping
		console.note("Stopped.")
		err = nil
	}
	err = errors.Join(err, agent.Close())
	if err == nil {
		summarise(p, table.episodes, agent.Progress())
		noteParameters(agent.Model())
	}
	if kept = f.out != ""; kept {
		console.note("The run is kept in %s; --resume continues it.", f.out)
	} else if err == nil && !f.json {
		suggest(p, f.trueModel)
	}
	return err
}

// follow prints each episode as it ends and, with --out, logs it for TensorBoard.
func (f *runFlags) follow(episodes iter.Seq2[wary.Episode, error], table *episodeTable) (err error) {
	var board *tensorboard.Writer
	if f.out != "" {
		if board, err = tensorboard.Create(filepath.Join(f.out, "tensorboard")); err != nil {
			return err
		}
		defer board.Close()
	}
	for e, err := range episodes {
		if err == nil && board != nil {
			err = board.AddEpisode(e)
		}
		if err == nil {
			err = table.add(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type episodeTable struct {
	json     bool
	episodes []wary.Episode
}

func (t *episodeTable) add(e wary.Episode) error {
	t.episodes = append(t.episodes, e)
	if t.json {
		return printJSON(e)
	}
	console.clear()
	const row = "%-8v %7v %6v %11v %11v %8v %8v %9v\n"
	if len(t.episodes) == 1 {
		fmt.Fprintf(stdout, row, "policy", "episode", "steps", "total steps", "return", "seconds", "plan ms", "optimism")
	}
	_, err := fmt.Fprintf(stdout, row, e.Policy, e.Number, e.Steps, e.TotalSteps, fmt.Sprintf("%.5g", e.Return), fmt.Sprintf("%.2f", e.Seconds), optional(e.PlanMS), optional(e.Optimism))
	for _, v := range e.Violations {
		fmt.Fprintln(stdout, "  "+describeViolation(v))
	}
	if e.Fallbacks > 0 {
		fmt.Fprintf(stdout, "  the fallback acted at %s\n", counted(e.Fallbacks, "step"))
	}
	for _, f := range e.Faults {
		fmt.Fprintln(stdout, "  "+describeFault(f))
	}
	if e.NovelSteps > 0 {
		fmt.Fprintf(stdout, "  novelty was high at %s, up to %.3g, where 1 is the edge of the model's data\n", counted(e.NovelSteps, "step"), *e.Novelty)
	}
	return err
}

func optional(v *float64) string {
	if v == nil {
		return "-"
	}
	return fmt.Sprintf("%.2f", *v)
}

func describeFault(f wary.Fault) string {
	if f.Cleared == nil {
		return fmt.Sprintf("from step %d: %s", f.Step, f.Message)
	}
	return fmt.Sprintf("from step %d to %d: %s", f.Step, *f.Cleared, f.Message)
}

func describeViolation(v wary.Violation) string {
	return fmt.Sprintf("%s was past its limit at %s from step %d, at worst by %.3g at step %d", v.State, counted(v.Steps, "step"), v.FirstStep, v.Worst, v.WorstStep)
}
