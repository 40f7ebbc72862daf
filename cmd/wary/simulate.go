package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/wary/wary/internal/app/rehearse"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/control/source"
	"github.com/wary/wary/internal/input/logs"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

func init() { commands = append(commands, simulateCommand) }

type simulateFlags struct {
	shared
	from, steps int
	out         string
}

func simulateCommand() *cobra.Command {
	var f simulateFlags
	c := &cobra.Command{
		Use:   "simulate PROBLEM [--model FILE] [LOG --from ROW]",
		Short: "Rehearse the controller against the model",
		Example: `  wary simulate oven.toml --model oven.safetensors --set setpoint.target.value=180
  wary simulate oven.toml --model oven.safetensors oven.csv --from 3000 --steps 300 --out rehearsal`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: completeProblem,
		RunE: func(c *cobra.Command, args []string) error {
			if len(args) == 1 && (c.Flags().Changed("from") || f.columns != nil) {
				return bad.Input("--from and --column say how to read a log; name one after the problem, or leave them out")
			}
			if err := checkSteps(c, f.steps); err != nil {
				return err
			}
			return f.run(c.Context(), args[0], append(args, "")[1])
		},
	}
	f.add(c, "seed", "workers", "json", "set", "column", "model")
	c.Flags().Lookup("model").Usage = "rehearse against the model in `FILE`; not needed if every state has an equation"
	c.Flags().Var((*count)(&f.from), "from", "start at the log's data `ROW`, counted from 0")
	c.Flags().Var((*count)(&f.steps), "steps", "run for `K` steps (default: plant.episode_steps)")
	c.Flags().StringVar(&f.out, "out", "", "keep the simulated transitions and a report in `DIR`")
	return c
}

func (f *simulateFlags) run(ctx context.Context, name, log string) error {
	p, err := source.Load(name, f.set)
	if err != nil {
		return err
	}
	m, err := f.modelOf(p)
	if err != nil {
		return err
	}
	columns, err := f.columnMap()
	if err != nil {
		return err
	}
	r, err := rehearse.Run(ctx, p, m, rehearse.Options{
		Log: log, From: f.from, Columns: columns, Steps: f.steps, Seed: f.seed, Workers: f.workers, Dir: f.out,
		Logger: console.logger(), OnLog: func(l *logs.Log) { describe(l.Summary(), l.Warnings) },
		Progress: func(step, steps int) { console.progress("step %d of %d", step, steps) },
	})
	if console.clear(); err != nil {
		return err
	}
	if r.RanAway != "" {
		console.warn(fmt.Sprintf("%s ran far beyond the training data, so the rehearsal ended at step %d", r.RanAway, r.Steps))
	}
	if f.json {
		err = printJSON(r)
	} else {
		err = printRehearsal(r, m)
	}
	if err != nil || f.out == "" {
		return err
	}
	return writeRunReport(f.out)
}

// modelOf returns --model or, with none, the problem's equations.
func (f *simulateFlags) modelOf(p *problem.Problem) (*ensemble.Model, error) {
	if f.model != "" {
		m, err := f.startModel(p, console.warn)
		return (*ensemble.Model)(m), err
	}
	if !p.Known() {
		return nil, bad.Input("say which model to rehearse against, as in --model model.safetensors; wary fit makes one")
	}
	p, err := p.Complete()
	if err != nil {
		return nil, err
	}
	return ensemble.FromEquations(p)
}

// digits returns how many significant digits tell apart the values from low to high,
// which may be map coordinates.
func digits(low, high float64) int {
	const least, most = 5, 12
	if low == high {
		return least
	}
	return int(min(max(4+math.Log10(max(-low, high)/(high-low)), least), most))
}

func printRehearsal(r *rehearse.Report, m *ensemble.Model) error {
	against := "a member that the planner does not see"
	if !m.Learns() {
		against = "the same equations that the planner has"
	}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintf(w, "Simulated %d steps against %s. The return is %.5g.\n", r.Steps, against, r.Return)
	if r.Terminated {
		fmt.Fprintln(w, "The episode terminated there.")
	}
	fmt.Fprintln(w, "\n\tfirst\tlow\thigh\tlast")
	for _, c := range append(r.States, r.Actions...) {
		fmt.Fprint(w, c.Name)
		for _, v := range []float64{c.First, c.Low, c.High, c.Last} {
			fmt.Fprintf(w, "\t%.*g", digits(c.Low, c.High), v)
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintln(w)
	for _, t := range r.Tracking {
		fmt.Fprintf(w, "Tracking: %s follows %s with an RMS error of %.3g, and ends %+.3g from it.\n", t.State, t.Setpoint, t.RMSE, t.Last)
	}
	if len(r.Tracking) == 0 {
		fmt.Fprintln(w, "Tracking: the reward draws no state to a setpoint.")
	}
	for _, v := range r.Violations {
		fmt.Fprintf(w, "Violation: %s.\n", describeViolation(v))
	}
	if len(r.Violations) == 0 {
		fmt.Fprintln(w, "Violations: none.")
	}
	if r.Fallbacks > 0 {
		fmt.Fprintf(w, "The fallback acted at %s.\n", counted(r.Fallbacks, "step"))
	}
	if m.HasNetworks() {
		fmt.Fprintln(w, describeNovelty(r))
	}
	if r.Finding != "" {
		fmt.Fprintln(w, r.Finding)
	}
	if r.Unidentified() {
		fmt.Fprintln(w, "So this rehearsal says nothing of the plant: the member that plays it knows no more than the planner.")
	}
	return w.Flush()
}

func describeNovelty(r *rehearse.Report) string {
	const shown = 8
	if r.NovelSteps == 0 {
		return "The plans stayed within the training data."
	}
	var stretches []string
	peak := 0.0
	for i, s := range r.Novel {
		switch peak = max(peak, s.Peak); {
		case i == shown:
			stretches = append(stretches, "...")
		case i < shown && s.From == s.To:
			stretches = append(stretches, fmt.Sprint(s.From))
		case i < shown:
			stretches = append(stretches, fmt.Sprintf("%d-%d", s.From, s.To))
		}
	}
	return fmt.Sprintf("The plans left the training data at %d of %d steps (%s); novelty reached %.3g, where 1 is the edge.",
		r.NovelSteps, r.Steps, strings.Join(stretches, ", "), peak)
}
