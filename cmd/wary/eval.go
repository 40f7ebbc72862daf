package main

import (
	"context"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/control/assess"
	"github.com/wary/wary/internal/input/logs"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

func init() { commands = append(commands, evalCommand) }

type evalFlags struct {
	shared
	rows     span
	horizons []int
}

func evalCommand() *cobra.Command {
	var f evalFlags
	c := &cobra.Command{
		Use:   "eval MODEL LOG...",
		Short: "Say how far the model can be trusted",
		Example: `  wary eval oven.safetensors tuesday.csv
  wary eval oven.safetensors oven.csv --rows 3000: --horizons 1,20,96 --json`,
		Args: cobra.MinimumNArgs(2),
		RunE: func(c *cobra.Command, args []string) error { return f.run(c.Context(), args[0], args[1:]) },
	}
	f.add(c, "seed", "workers", "json", "set", "column")
	c.Flags().Lookup("seed").Hidden = true // the scores do not depend on it
	c.Flags().Var(&f.rows, "rows", "score data rows A up to B of each log, counted from 0; earlier rows serve as history")
	c.Flags().IntSliceVar(&f.horizons, "horizons", nil, "score at these `STEPS` ahead, as in 1,20,96 (default: 1, 20 and planner.horizon)")
	return c
}

// loadForLogs reads a model, and the problem that it carries with --set applied.
func (s *shared) loadForLogs(path string) (*ensemble.Model, *problem.Problem, error) {
	m, err := ensemble.Load(path)
	if err != nil {
		return nil, nil, err
	}
	p, err := problem.Parse(path, m.Problem().TOML(), s.set...)
	if err != nil {
		return nil, nil, err
	}
	return m, p, m.Fits(p)
}

func (f *evalFlags) run(ctx context.Context, model string, paths []string) error {
	for _, k := range f.horizons {
		if k < 1 || k > assess.MaxHorizon {
			return bad.Input("--horizons: %d is not from 1 to %d steps; the free run looks further", k, assess.MaxHorizon)
		}
	}
	m, p, err := f.loadForLogs(model)
	if err != nil {
		return err
	}
	columns, err := f.columnMap()
	if err != nil {
		return err
	}
	r, log, err := assess.Logs(ctx, m, p, paths, logs.Options{From: f.rows.from, To: f.rows.to, Columns: columns}, pool.New(f.workers), f.horizons...)
	if err != nil {
		return err
	}
	describeLog(log)
	if r.Overlap >= 0.01 {
		console.warn(fmt.Sprintf("about %s of these rows match rows that the model trained on, which flatters it; score another log, or keep rows back with --rows", r.Overlap.Percent()))
	}
	if f.json {
		return printJSON(r)
	}
	var b strings.Builder
	writeEffects(&b, r.Identification)
	writeTable(&b, r.Table())
	fmt.Fprintf(&b, "\n%s of the rows are novel: unlike those that the model trained on.\n", r.Novel.Percent())
	if r.Feedback && !r.Unidentified() {
		fmt.Fprintln(&b, assess.FeedbackNote)
	}
	if r.Finding != "" {
		fmt.Fprintln(&b, r.Finding)
	}
	_, err = fmt.Println(b.String() + r.Verdict)
	return err
}

// writeEffects writes a model's fitted parameters and its effects, if it has any,
// each with an empty line after it.
func writeEffects(b *strings.Builder, id assess.Identification) {
	const most = 40
	if rows := assess.ParametersTable(id.Parameters); rows != nil {
		fmt.Fprintln(b, assess.ParametersCaption+":")
		writeTable(b, rows)
		fmt.Fprintln(b)
	}
	rows := assess.EffectsTable(id.Effects, most)
	if rows == nil {
		return
	}
	fmt.Fprintln(b, assess.EffectsCaption+":")
	writeTable(b, rows)
	if left := len(id.Effects) - most; left > 0 {
		fmt.Fprintf(b, "and %d more, which --json lists\n", left)
	}
	fmt.Fprintln(b)
}

func writeTable(b *strings.Builder, rows [][]string) {
	w := tabwriter.NewWriter(b, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	_ = w.Flush() // a Builder cannot fail
}
