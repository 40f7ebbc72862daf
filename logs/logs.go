// Package logs reads logs, fits a model to them, scores it on them and forecasts from
// them, as the commands fit, eval and predict do.
//
// It is apart from package dynamics so that a program that only runs a model does not
// link the readers of workbooks and Parquet.
package logs

import (
	"context"
	"slices"

	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/control/assess"
	input "github.com/wary/wary/internal/input/logs"
	_ "github.com/wary/wary/internal/input/table/parquet" // only a program that reads logs links these
	_ "github.com/wary/wary/internal/input/table/xlsx"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

// Options are the settings of the package's functions. The zero value is the default.
type Options struct {
	// From and To select the data rows of each file, counted from 0. To is not
	// included, and 0 is the end.
	From, To int

	// Columns gives, by a variable's name, the column to read in place of its own.
	Columns map[string]string

	Workers int // default: one a core; results do not depend on it

	// For a fit. Progress is called with the share that is done.
	Seed     uint64
	Progress func(done float64)

	// Problem, for Evaluate and Predict, says how to read the files. It must have the
	// model's variables, and is by default the one that the model carries.
	Problem *problem.Problem

	// Horizons are the steps ahead that Evaluate reports. They are by default 1, 20 and
	// the planner's horizon.
	Horizons []int
}

func (o Options) reading() input.Options {
	return input.Options{From: o.From, To: o.To, Columns: o.Columns}
}

// Notes say what became of the rows of some files. Show them to whoever chose the files.
type Notes struct {
	Summary  string // what was read and what was dropped
	Warnings []string
}

func notesOf(l *input.Log, more ...string) Notes {
	return Notes{l.Summary(), slices.Concat(l.Warnings, more)}
}

// A Log is the rows of some files, screened, cut at each gap, and resampled to the step.
type Log struct {
	Notes
	Problem               *problem.Problem // with its defaults, Options.Columns and, if it had no step, the log's
	Episodes, Transitions int

	read *input.Log
}

// Read reads a problem's variables from some files, in any of the formats that the
// command reads.
func Read(p *problem.Problem, paths []string, o Options) (*Log, error) {
	p, err := p.Complete()
	if err != nil {
		return nil, err
	}
	read, err := input.Read(p, paths, o.reading())
	if err != nil {
		return nil, err
	}
	p.Step = read.Step
	keepColumns(p, o.Columns)
	if p, err = p.Complete(); err != nil {
		return nil, err
	}
	return &Log{notesOf(read), p, len(read.Data.Episodes), read.Data.Len(), read}, nil
}

// keepColumns makes the columns the variables' own, so that a model remembers them.
func keepColumns(p *problem.Problem, columns map[string]string) {
	keep := func(name string, column, from *string) {
		if given, ok := columns[name]; ok {
			*column, *from = given, ""
		}
	}
	for i, s := range p.States {
		if s.Measured != problem.Never {
			keep(s.Name, &p.States[i].Column, &p.States[i].From)
		}
	}
	for i, a := range p.Actions {
		keep(a.Name, &p.Actions[i].Column, &p.Actions[i].From)
	}
	for _, signals := range [][]problem.Signal{p.Disturbances, p.Setpoints} {
		for i, s := range signals {
			keep(s.Name, &signals[i].Column, &signals[i].From)
		}
	}
}

// Rows returns a copy of each episode's rows. The last of each has only its state, and
// a state that was not measured is NaN.
func (l *Log) Rows() (episodes [][]dynamics.Row) {
	if l == nil || l.read == nil {
		return nil
	}
	d, actions := &l.read.Data, len(l.Problem.Actions)
	for e := range d.Episodes {
		rows := make([]dynamics.Row, d.Steps(e)+1)
		for t := range rows {
			if rows[t].State = slices.Clone(d.Reading(e, t)); t < d.Steps(e) {
				inputs := slices.Clone(d.Input(e, t))
				rows[t].Action, rows[t].Disturbance = inputs[:actions:actions], inputs[actions:]
			}
		}
		episodes = append(episodes, rows)
	}
	return episodes
}

// Fit trains an ensemble on the log, and takes seconds. If the log records rewards or
// endings for which the problem has no formula, the model learns those too. See
// [dynamics.Model.Finding] before you trust it.
func (l *Log) Fit(ctx context.Context, o Options) (*dynamics.Model, error) {
	if l == nil || l.read == nil {
		return nil, bad.Input("the log did not come from Read")
	}
	p, err := l.Problem.Complete()
	if err != nil {
		return nil, err
	}
	if d := &l.read.Data; len(p.Actions) == 0 || len(p.States) != d.States || len(p.Actions)+len(p.Disturbances) != d.Inputs {
		return nil, bad.Input("the problem lists no actions, or other variables than were read")
	}
	fit := ensemble.Options{Seed: o.Seed, Pool: pool.New(o.Workers), Progress: o.Progress}
	fit.Reward, fit.Ending = l.read.Heads(p)
	m, err := ensemble.Fit(ctx, p, &l.read.Data, fit)
	if err != nil {
		return nil, err
	}
	return (*dynamics.Model)(m.WithHorizon(assess.PlanHorizon(m, p)).WithWarnings(l.read.Warnings)), nil
}

// open returns a model with the problem by which to read its logs.
func (o Options) open(model *dynamics.Model) (*ensemble.Model, *problem.Problem, error) {
	m := (*ensemble.Model)(model)
	p, err := model.Problem()
	if err != nil || o.Problem == nil {
		return m, p, err
	}
	given := *o.Problem
	if given.Step == 0 {
		given.Step = p.Step
	}
	if p, err = given.Complete(); err != nil {
		return nil, nil, err
	}
	return m, p, m.Fits(p)
}
