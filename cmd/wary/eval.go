package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/logs"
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

// logOptions returns the flags that say how to read logs, and on how many cores to work.
func (s *shared) logOptions(p *problem.Problem, rows span) (logs.Options, error) {
	columns, err := s.columnMap()
	return logs.Options{From: rows.from, To: rows.to, Columns: columns, Problem: p, Workers: s.workers}, err
}

func (f *evalFlags) run(ctx context.Context, model string, paths []string) error {
	m, p, err := f.loadForLogs(model)
	if err != nil {
		return err
	}
	o, err := f.logOptions(p, f.rows)
	if err != nil {
		return err
	}
	o.Horizons = f.horizons
	e, err := logs.Evaluate(ctx, (*dynamics.Model)(m), paths, o)
	if err != nil {
		return err
	}
	describe(e.Summary, e.Warnings)
	if f.json {
		return printJSON(e)
	}
	_, err = fmt.Println(e)
	return err
}
