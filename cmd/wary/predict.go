package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/control/assess"
)

func init() { commands = append(commands, predictCommand) }

type predictFlags struct {
	shared
	from, steps int
}

func predictCommand() *cobra.Command {
	var f predictFlags
	c := &cobra.Command{
		Use:     "predict MODEL LOG --from ROW",
		Short:   "Forecast from a row, given the log's actions",
		Example: "  wary predict oven.safetensors oven.csv --from 3000 --steps 60 > forecast.csv",
		Args:    cobra.ExactArgs(2),
		RunE: func(c *cobra.Command, args []string) error {
			if !c.Flags().Changed("from") {
				return bad.Input("say which data row to predict first, as in --from 100")
			}
			if err := checkSteps(c, f.steps); err != nil {
				return err
			}
			return f.run(args[0], args[1])
		},
	}
	f.add(c, "seed", "workers", "json", "set", "column")
	c.Flags().Lookup("seed").Hidden = true // the forecast does not depend on it
	c.Flags().Var((*count)(&f.from), "from", "the first data `ROW` to predict, counted from 0; no state is read from there on")
	c.Flags().Var((*count)(&f.steps), "steps", "predict `K` steps (default: 20)")
	return c
}

func checkSteps(c *cobra.Command, steps int) error {
	if c.Flags().Changed("steps") && steps == 0 {
		return bad.Input("--steps must be 1 or more")
	}
	return nil
}

func (f *predictFlags) run(model, path string) error {
	m, p, err := f.loadForLogs(model)
	if err != nil {
		return err
	}
	columns, err := f.columnMap()
	if err != nil {
		return err
	}
	forecast, err := assess.Predict(m, p, path, columns, f.from, f.steps, pool.New(f.workers))
	if err != nil {
		return err
	}
	describeLog(forecast.Log)
	for _, text := range forecast.Warnings {
		console.warn(text)
	}
	if !f.json {
		return forecast.WriteCSV(os.Stdout)
	}
	headings, lines := forecast.Table()
	for _, line := range lines {
		object := map[string]assess.Number{}
		for i, heading := range headings {
			object[heading] = line[i]
		}
		if err := printJSON(object); err != nil {
			return err
		}
	}
	return nil
}
