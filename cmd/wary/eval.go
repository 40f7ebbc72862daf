package main

import (
	"context"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/control/assess"
	"github.com/wary/wary/internal/input/logs"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

func init() { commands = append(commands, evalCommand) }

type evalFlags struct {
	shared
	rows span
}

func evalCommand() *cobra.Command {
	var f evalFlags
	c := &cobra.Command{
		Use:   "eval MODEL LOG...",
		Short: "Say how far the model can be trusted",
		Example: `  wary eval oven.safetensors tuesday.csv
  wary eval oven.safetensors oven.csv --rows 3000: --json`,
		Args: cobra.MinimumNArgs(2),
		RunE: func(c *cobra.Command, args []string) error { return f.run(c.Context(), args[0], args[1:]) },
	}
	f.add(c, "seed", "workers", "json", "set", "column")
	c.Flags().Lookup("seed").Hidden = true // the scores do not depend on it
	c.Flags().Var(&f.rows, "rows", "score data rows A up to B of each log, counted from 0; earlier rows serve as history")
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
	m, p, err := f.loadForLogs(model)
	if err != nil {
		return err
	}
	columns, err := f.columnMap()
	if err != nil {
		return err
	}
	r, log, err := assess.Logs(ctx, m, p, paths, logs.Options{From: f.rows.from, To: f.rows.to, Columns: columns}, pool.New(f.workers))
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
	return printScores(r)
}

func printScores(r *assess.Report) error {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(w, "state\tahead\tmodel RMSE\tlinear RMSE\thold RMSE\tin 90% band")
	for _, s := range r.States {
		name := s.Name
		if s.Unit != "" {
			name += " (" + s.Unit + ")"
		}
		line := func(ahead string, at func(assess.Curve) assess.Number) {
			fmt.Fprintf(w, "%s\t%s\t%v\t%v\t%v\t%s\n", name, ahead, at(s.RMSE), at(s.Linear), at(s.Hold), at(s.Coverage).Percent())
			name = ""
		}
		line("1 step", func(c assess.Curve) assess.Number { return c.Ahead[0] })
		line(fmt.Sprint(assess.Horizon, " steps"), func(c assess.Curve) assess.Number { return c.Ahead[assess.Horizon-1] })
		line("free run", func(c assess.Curve) assess.Number { return c.Free })
	}
	fmt.Fprintf(w, "\n%s of the rows are novel: unlike those that the model trained on.\n%s\n", r.Novel.Percent(), r.Verdict)
	return w.Flush()
}
