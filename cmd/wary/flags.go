package main

import (
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

// flagFor holds the flag that stands for each of the library's fields in a message.
var flagFor = map[string]string{
	"Options.From = %d":             "--from %d",
	"Options.From and To":           "--rows",
	"Options.Columns":               "--column",
	"Options.Columns[%q]":           "--column %s=COLUMN",
	"Options.From = %d and To = %d": "--rows %d:%d",
	"Options.Dir":                   "--out",
	"Options.Model":                 "--model",
	"Options.Resume":                "--resume",
	"Options.TrueModel":             "--true-model",
	"the setting %s":                "--set %s",
	"Options.Horizons":              "--horizons",
}

// shared holds the flags that several commands have.
type shared struct {
	seed    uint64
	workers int
	json    bool
	set     []string
	columns []string
	model   string
}

// add gives a command the named flags.
func (s *shared) add(c *cobra.Command, names ...string) {
	f := c.Flags()
	for _, name := range names {
		switch name {
		case "seed":
			f.Uint64Var(&s.seed, name, 0, "seed `N` of every random choice")
		case "workers":
			f.Var((*count)(&s.workers), name, "use `N` cores (default: all)")
		case "json":
			f.BoolVar(&s.json, name, false, "print results as JSON")
		case "set":
			f.StringArrayVar(&s.set, name, nil, "change a setting of the problem file: `KEY=VALUE`, as in planner.horizon=30")
		case "column":
			f.StringArrayVar(&s.columns, name, nil, "read a variable from another column: `NAME=COLUMN`")
		case "model":
			f.StringVar(&s.model, name, "", "start from the model in `FILE`")
		}
	}
}

// startModel loads --model, and returns nil if there is none. It warns where a
// problem, if one is given, says otherwise than the model.
func (s *shared) startModel(p *problem.Problem, warn func(string)) (*dynamics.Model, error) {
	if s.model == "" {
		return nil, nil
	}
	m, err := ensemble.Load(s.model)
	if err == nil && p != nil {
		for _, text := range m.Overrules(p) {
			warn(text)
		}
	}
	return (*dynamics.Model)(m), err
}

// columnMap returns the --column flags by variable.
func (s *shared) columnMap() (map[string]string, error) {
	columns := map[string]string{}
	for _, pair := range s.columns {
		name, column, ok := strings.Cut(pair, "=")
		if !ok || column == "" {
			return nil, bad.Input("--column %s: write NAME=COLUMN", pair)
		}
		columns[strings.TrimSpace(name)] = column
	}
	return columns, nil
}

// A count is a flag's whole number that is not negative.
type count int

func (c *count) String() string { return strconv.Itoa(int(*c)) }
func (c *count) Type() string   { return "int" }

func (c *count) Set(text string) error {
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return bad.Input("want a whole number, 0 or more")
	}
	*c = count(n)
	return nil
}

// A span is a flag's half-open range A:B. A to of 0 is left open.
type span struct{ from, to int }

func (s *span) Type() string { return "A:B" }

func (s *span) String() string {
	if *s == (span{}) {
		return ""
	}
	return strconv.Itoa(s.from) + ":" + strconv.Itoa(s.to)
}

func (s *span) Set(text string) error {
	from, to, ok := strings.Cut(text, ":")
	*s = span{}
	if !ok || from != "" && (*count)(&s.from).Set(from) != nil || to != "" && (*count)(&s.to).Set(to) != nil {
		return bad.Input("want A:B, as in 0:100, with whole numbers from 0 to 2147483647")
	}
	if to != "" && s.to <= s.from {
		return bad.Input("the range is empty: it runs from A up to but not including B")
	}
	return nil
}
