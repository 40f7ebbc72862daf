package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/control/assess"
	"github.com/wary/wary/internal/control/source"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/logs"
	"github.com/wary/wary/problem"
)

func init() { commands = append(commands, fitCommand) }

type fitFlags struct {
	shared
	rows span
	out  string
}

func fitCommand() *cobra.Command {
	var f fitFlags
	c := &cobra.Command{
		Use:   "fit PROBLEM LOG... --out MODEL",
		Short: "Train an ensemble on logs",
		Example: `  wary fit oven.toml monday.csv tuesday.csv --out oven.safetensors
  wary fit oven.toml oven.csv --rows :3000 --set step=10 --out oven.safetensors`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeProblem,
		RunE:              func(c *cobra.Command, args []string) error { return f.run(c.Context(), args) },
	}
	f.add(c, "seed", "workers", "json", "set", "column")
	c.Flags().Var(&f.rows, "rows", "train on data rows A up to B of each log, counted from 0")
	c.Flags().StringVar(&f.out, "out", "", "write the model to the file `MODEL`")
	return c
}

// A fitSummary is what fit prints.
type fitSummary struct {
	Model       string   `json:"model"`
	Episodes    int      `json:"episodes"`
	Transitions int      `json:"transitions"`
	Step        *float64 `json:"step"`
	Members     int      `json:"members"`
	History     int      `json:"history"` // rows in the window
	Memory      string   `json:"memory"`
	Sample      int      `json:"sample"` // transitions kept in the file
	Seconds     float64  `json:"seconds"`
	assess.Identification
}

func (f *fitFlags) run(ctx context.Context, args []string) error {
	began := time.Now()
	if err := checkModelPath(f.out, args); err != nil {
		return err
	}
	p, err := source.Load(args[0], f.set)
	if err != nil {
		return err
	}
	if len(p.States) == 0 || len(p.Actions) == 0 {
		if p, err = source.Complete(ctx, p); err != nil {
			return err
		}
	}
	if len(args) == 1 {
		return f.writeEquations(p)
	}
	o, err := f.logOptions(nil, f.rows)
	if err != nil {
		return err
	}
	// The heap is mostly rows without pointers, so collecting often costs little.
	debug.SetGCPercent(40)
	console.progress("reading")
	log, err := logs.Read(p, args[1:], o)
	if err != nil {
		console.clear()
		return err
	}
	describe(log.Summary, log.Warnings)
	o.Seed, o.Progress, p = f.seed, func(done float64) { console.progress("fitting: %.0f%%", 100*done) }, log.Problem
	console.note("fitting %s", counted(p.Model.Members, "member"))
	fitted, err := log.Fit(ctx, o)
	if console.clear(); err != nil {
		return err
	}
	m := (*ensemble.Model)(fitted)
	if err := m.Save(f.out); err != nil {
		return err
	}

	s := fitSummary{
		Model: f.out, Episodes: log.Episodes, Transitions: log.Transitions,
		Members: m.Members(), Sample: m.Sample().Len(), Seconds: time.Since(began).Seconds(),
		History: m.Memory().Window, Memory: m.Memory().Describe(slices.Concat(p.ActionNames(), p.DisturbanceNames())),
		Identification: assess.Identify(m, p),
	}
	if p.Step > 0 {
		s.Step = &p.Step
	}
	console.note("The model file holds a sample of the rows (%d transitions), so share it as you would the logs.", s.Sample)
	if f.json {
		err = printJSON(s)
	} else {
		err = printFit(s, m, p.Model.History == 0)
	}
	if s.Finding != "" {
		console.warn(m.Effects().Finding(p))
	}
	if s.Unidentified() {
		console.note("wary will not control the plant with this model, unless planner.allow_unidentified is true.")
	}
	return err
}

// writeEquations writes the model of a problem that needs no log.
func (f *fitFlags) writeEquations(p *problem.Problem) error {
	if !p.Known() {
		return bad.Input("name a log after the problem; only a problem that has an equation for every state needs none")
	}
	p, err := p.Complete()
	if err != nil {
		return err
	}
	m, err := ensemble.FromEquations(p)
	if err != nil {
		return err
	}
	if err := m.Save(f.out); err != nil {
		return err
	}
	if f.json {
		return printJSON(fitSummary{Model: f.out, Members: m.Members(), History: 1, Identification: assess.Identify(m, p)})
	}
	_, err = fmt.Printf("Wrote %s: the problem's equations, fitted to no data.\n", f.out)
	return err
}

func printFit(s fitSummary, m *ensemble.Model, chosen bool) error {
	how := "as set"
	if chosen {
		how = "chosen on held-out rows"
	}
	if !m.HasNetworks() {
		_, err := fmt.Printf("%sWrote %s: the problem's equations, fitted to %d transitions in %.1f s.\n", s.Text(), s.Model, s.Transitions, s.Seconds)
		return err
	}
	_, err := fmt.Printf("%sWrote %s: %s fitted to %d transitions in %.1f s, with history %d (%s).\nIt reads %s.\n",
		s.Text(), s.Model, counted(s.Members, "member"), s.Transitions, s.Seconds, s.History, how, s.Memory)
	return err
}

// checkModelPath finds out before a long fit that its result can be kept, and
// would not replace one of its inputs or some other log.
func checkModelPath(out string, inputs []string) error {
	if out == "" {
		return bad.Input("say where to write the model, as in --out model.safetensors")
	}
	if old, err := os.Stat(out); err == nil {
		if !old.Mode().IsRegular() {
			return bad.Input("--out %s is not a file; name one, as in --out model.safetensors", out)
		}
		for _, path := range inputs {
			if input, err := os.Stat(path); err == nil && os.SameFile(old, input) {
				return bad.Input("--out %s would replace an input; name another file", out)
			}
		}
		switch strings.ToLower(filepath.Ext(out)) {
		case ".csv", ".tsv", ".txt", ".dat", ".xlsx", ".parquet", ".gz", ".toml":
			return bad.Input("--out %s would replace what looks like a log or a problem file; name another file", out)
		}
	}
	trial, err := os.CreateTemp(filepath.Dir(out), ".wary-*")
	if err != nil {
		return bad.Input("--out %s: cannot write in %s: %w", out, filepath.Dir(out), errors.Unwrap(err))
	}
	return errors.Join(trial.Close(), os.Remove(trial.Name()))
}

// describe says what was read of some logs, and what looked wrong with it.
func describe(summary string, warnings []string) {
	console.note("%s", summary)
	for _, text := range warnings {
		console.warn(text)
	}
}
