package main

import (
	"encoding/csv"
	"math"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/control/assess"
	"github.com/wary/wary/logs"
)

func init() { commands = append(commands, predictCommand) }

type predictFlags struct {
	shared
	from, steps int
}

func predictCommand() *cobra.Command {
	var f predictFlags
	c := &cobra.Command{
		Use:     "predict MODEL LOG... --from ROW",
		Short:   "Forecast from a row, given the log's actions",
		Example: "  wary predict oven.safetensors oven.csv --from 3000 --steps 60 > forecast.csv",
		Args:    cobra.MinimumNArgs(2),
		RunE: func(c *cobra.Command, args []string) error {
			if !c.Flags().Changed("from") {
				return bad.Input("say which data row to predict first, as in --from 100")
			}
			if err := checkSteps(c, f.steps); err != nil {
				return err
			}
			return f.run(args[0], args[1:])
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

func (f *predictFlags) run(model string, paths []string) error {
	m, p, err := f.loadForLogs(model)
	if err != nil {
		return err
	}
	o, err := f.logOptions(p, span{from: f.from})
	if err != nil {
		return err
	}
	forecast, err := logs.Predict((*dynamics.Model)(m), paths, f.steps, o)
	if err != nil {
		return err
	}
	describe(forecast.Summary, forecast.Warnings)
	headings, lines := tabulate(forecast, p.StateNames())
	if !f.json {
		return writeCSV(headings, lines)
	}
	for _, line := range lines {
		object := map[string]assess.Number{}
		for i, heading := range headings {
			object[heading] = assess.Number(line[i])
		}
		if err := printJSON(object); err != nil {
			return err
		}
	}
	return nil
}

// tabulate returns the headings and a line for each step: the data row, and then
// each state's mean, its two standard deviations, and the ends of its 90% band.
func tabulate(f *logs.Prediction, states []string) (headings []string, lines [][]float64) {
	headings = []string{"row"}
	for _, s := range states {
		headings = append(headings, s, s+"_epistemic", s+"_aleatoric", s+"_low", s+"_high")
	}
	for k, row := range f.Rows {
		line := []float64{float64(row)}
		for s := range states {
			line = append(line, f.Mean[k][s], math.Sqrt(f.Epistemic[k][s]), math.Sqrt(f.Aleatoric[k][s]), f.Low[k][s], f.High[k][s])
		}
		lines = append(lines, line)
	}
	return headings, lines
}

// writeCSV prints a table. An undefined number is an empty cell.
func writeCSV(headings []string, lines [][]float64) error {
	records := [][]string{headings}
	for _, line := range lines {
		cells := make([]string, len(line))
		for i, v := range line {
			if assess.Number(v).Defined() {
				cells[i] = strconv.FormatFloat(v, 'g', 10, 64)
			}
		}
		records = append(records, cells)
	}
	return csv.NewWriter(os.Stdout).WriteAll(records)
}
