package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/wary/wary/internal/app/report"
	"github.com/wary/wary/internal/app/slurm"
	"github.com/wary/wary/internal/app/sweep"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/disk"
	"github.com/wary/wary/internal/control/rundir"
)

func init() { commands = append(commands, sweepCommand) }

type sweepFlags struct {
	shared
	spec          sweep.Spec
	seeds         span
	out           string
	last          int
	shard         shard
	gather, slurm bool
	cluster       slurm.Options
}

func sweepCommand() *cobra.Command {
	var f sweepFlags
	c := &cobra.Command{
		Use:   "sweep [PROBLEM --seeds A:B] --out DIR",
		Short: "Compare settings over seeds",
		Long: `Run every seed with every combination of the varied settings, and compare the returns.

The same command again does only what is missing. So does --out alone, without PROBLEM.`,
		Example: `  wary sweep pendulum --seeds 0:10 --vary model.members=1,5 --out sweeps/members
  wary sweep swingup --seeds 0:50 --vary planner.kind=cem,icem --out /shared/kinds --slurm --sbatch=--time=30
  wary sweep --out sweeps/members --gather --last 2`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeProblem,
		RunE:              f.run,
	}
	f.add(c, "workers", "json", "set", "model")
	flags := c.Flags()
	flags.Lookup("workers").Usage = "do `N` runs at a time (default: one a core, or one in all with plant.command)"
	flags.Var(&f.seeds, "seeds", "run the seeds from A up to but not including B")
	flags.StringArrayVar(&f.spec.Vary, "vary", nil, "try each value of a setting: `KEY=V1,V2`")
	flags.Var((*count)(&f.spec.Episodes), "episodes", "end each run after `N` planner episodes (default: 5, or as many as learn.steps takes)")
	flags.BoolVar(&f.spec.TrueModel, "true-model", false, "plan on a built-in task's real equations, as a yardstick")
	flags.StringVar(&f.out, "out", "", "keep the runs and the results in `DIR`")
	flags.Var((*count)(&f.last), "last", "score a run by its last `N` planner episodes, from now on (default: 0, for all)")
	flags.BoolVar(&f.gather, "gather", false, "run nothing: print and write the results so far")
	flags.Var(&f.shard, "shard", "do only part I of N, counting from 0")
	flags.BoolVar(&f.slurm, "slurm", false, "submit the runs as a Slurm job array")
	flags.StringArrayVar(&f.cluster.Sbatch, "sbatch", nil, "pass an `OPTION` to sbatch, as in --sbatch=--time=30")
	flags.Var((*count)(&f.cluster.Tasks), "tasks", "put at most `N` tasks in the array (default: one a run, up to the cluster's limit)")
	return c
}

// check refuses flags that would have no effect.
func (f *sweepFlags) check(given func(string) bool, hasProblem bool) error {
	sharded := f.shard.Count > 0
	switch {
	case f.out == "":
		return bad.Input("a sweep needs a folder; give --out DIR")
	case !hasProblem && slices.ContainsFunc([]string{"seeds", "vary", "set", "episodes", "model", "true-model"}, given):
		return bad.Input("settings need a PROBLEM before them; --out alone continues a sweep as it was stored")
	case f.slurm && f.gather || sharded && (f.slurm || f.gather):
		return bad.Input("give only one of --slurm, --shard and --gather")
	case !f.slurm && (given("sbatch") || given("tasks")):
		return bad.Input("--sbatch and --tasks need --slurm")
	case f.slurm && given("workers"):
		return bad.Input("with --slurm a task does one run for each of its cores; give --sbatch=--cpus-per-task=N in place of --workers")
	case f.slurm:
		return f.cluster.Check(f.out)
	case f.gather && !sweep.IsSweep(f.out):
		return bad.Input("%s holds no sweep to gather", f.out)
	}
	return nil
}

func (f *sweepFlags) run(c *cobra.Command, args []string) error {
	ctx := c.Context()
	if err := f.check(c.Flags().Changed, len(args) > 0); err != nil {
		return err
	}
	if len(args) > 0 {
		s := f.spec
		s.Problem, s.Set, s.Model, s.From, s.To = args[0], f.set, f.model, f.seeds.from, f.seeds.to
		if err := sweep.Create(ctx, f.out, s); err != nil {
			return err
		}
	}
	if c.Flags().Changed("last") {
		if err := sweep.ScoreLast(f.out, f.last); err != nil {
			return err
		}
	}
	switch {
	case f.slurm:
		return f.submit(ctx)
	case f.gather:
		return f.conclude()
	}

	ran, failed := 0, 0
	err := sweep.Continue(ctx, f.out, sweep.Options{
		Workers: f.workers, Shard: sweep.Shard(f.shard),
		Note: func(text string) { console.note("%s", text) },
		Progress: func(p sweep.Progress) {
			switch ran++; {
			case p.Failure != "":
				failed++
				console.note("%d of %d: %s, seed %d failed: %s", p.Done, p.Total, p.Label, p.Seed, p.Failure)
			case console.live:
				console.progress("%d of %d runs", p.Done, p.Total)
			default:
				console.note("%d of %d: %s, seed %d", p.Done, p.Total, p.Label, p.Seed)
			}
		},
	})
	switch {
	case err != nil && ctx.Err() != nil:
		console.note("The finished runs are kept in %s; the same command does the rest.", f.out)
		return err
	case err != nil:
		return err
	case f.shard.Count == 0:
		return f.conclude()
	case failed > 0:
		return fmt.Errorf("shard %s: %d of %d runs failed", &f.shard, failed, ran)
	}
	console.note("Shard %s is done. When all are, --gather gives the results.", &f.shard)
	return nil
}

func (f *sweepFlags) submit(ctx context.Context) error {
	s, err := slurm.Submit(ctx, f.out, f.cluster)
	switch {
	case err != nil:
		return err
	case s.Tasks == 0:
		console.note("No run is left to submit.")
		return f.conclude()
	case f.json:
		return printJSON(s)
	}
	if s.Cluster != "" {
		console.note("Both jobs are on the cluster %s.", s.Cluster)
	}
	_, err = fmt.Fprintf(stdout, "Submitted array %s of %d tasks, and job %s to gather the results. Their logs go to %s.\n", s.Array, s.Tasks, s.Gather, s.Logs)
	return err
}

// conclude prints and writes the results, and fails unless every run finished.
func (f *sweepFlags) conclude() error {
	r, err := sweep.Gather(f.out)
	if err != nil {
		return err
	}
	if f.json {
		for _, c := range r.Cells {
			if err := printJSON(c); err != nil {
				return err
			}
		}
	} else if err := printComparison(r); err != nil {
		return err
	}
	failed, missing := 0, 0
	var warnings []string
	for _, c := range r.Cells {
		failed, missing = failed+len(c.Failures), missing+len(c.Missing)
		for _, run := range c.Runs {
			if run.Warnings != "" {
				warnings = append(warnings, run.Warnings)
			}
		}
		if c.Mean.N < len(c.Runs) {
			console.warn(fmt.Sprintf("%s: %d runs have no score, since learn.steps ended them before a whole episode of the planner", c.Label, len(c.Runs)-c.Mean.N))
		}
	}
	if len(warnings) > 0 {
		console.warn(fmt.Sprintf("there are warnings from %d of the runs, as in %s", len(warnings), warnings[0]))
	}
	if err := writeSweepResults(f.out, r); err != nil {
		return err
	}
	if failed+missing > 0 {
		return fmt.Errorf("of %d runs, %d failed and %d are missing; running the sweep again tries only those", len(r.Cells)*(r.To-r.From), failed, missing)
	}
	return nil
}

func writeSweepResults(dir string, r *sweep.Results) error {
	if err := r.WriteCSV(dir); err != nil {
		return err
	}
	page, err := report.Sweep(dir)
	if err != nil {
		return err
	}
	path := filepath.Join(dir, rundir.ReportFile)
	if err := disk.Replace(path, page); err != nil {
		return err
	}
	console.note("The report is %s, beside summary.csv, runs.csv and curves.csv.", path)
	return nil
}

func printComparison(r *sweep.Results) error {
	console.clear()
	w := tabwriter.NewWriter(stdout, 0, 0, 3, ' ', 0)
	row := func(cells ...string) {
		if len(r.Cells) == 1 {
			cells = cells[:len(cells)-1] // there is nothing to pair with
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	row("setting", "runs", "mean", "interquartile mean", "paired difference")
	for _, c := range r.Cells {
		paired := withInterval(c.Paired)
		if c.Paired.N > 0 && c.Paired.N < c.Mean.N {
			paired += fmt.Sprintf(" of %d pairs", c.Paired.N)
		}
		row(c.Label, fmt.Sprintf("%d/%d", len(c.Runs), r.To-r.From), withInterval(c.Mean), withInterval(c.IQM), paired)
	}
	if err := w.Flush(); err != nil {
		return err
	}
	fmt.Fprintf(stdout, "\nA run's score is %s. Brackets hold 95%% bootstrap intervals over seeds.\n", r.Scoring())
	if len(r.Cells) > 1 {
		fmt.Fprintln(stdout, "Differences are from the first setting, on the same starts.")
	}
	for _, c := range r.Cells {
		for _, f := range c.Failures {
			fmt.Fprintf(stdout, "failed: %s, seed %d: %s\n", c.Label, f.Seed, strings.ReplaceAll(f.Cause, "\n", "\n  "))
		}
		if len(c.Missing) > 0 {
			fmt.Fprintf(stdout, "missing: %s, seeds %v\n", c.Label, c.Missing)
		}
	}
	return nil
}

func withInterval(e sweep.Estimate) string {
	switch e.N {
	case 0:
		return "-"
	case 1:
		return fmt.Sprintf("%.5g", e.Value)
	}
	return fmt.Sprintf("%.5g [%.5g, %.5g]", e.Value, e.Low, e.High)
}

// A shard is a flag's I/N.
type shard sweep.Shard

func (s *shard) Type() string { return "I/N" }

func (s *shard) String() string {
	if s.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

func (s *shard) Set(text string) error {
	i, n, _ := strings.Cut(text, "/")
	if (*count)(&s.Index).Set(i) != nil || (*count)(&s.Count).Set(n) != nil || s.Index >= s.Count {
		return bad.Input("want I/N, with I from 0 to N-1")
	}
	return nil
}
