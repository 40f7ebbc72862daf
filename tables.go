package wary

import (
	"maps"
	"slices"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/problem"
)

// tables tracks the rows that formulas read. Those that the plant sends stand
// until it sends others, across episodes and restarts. The step that led to an
// observation is scored on the old rows, and its decision is made on the new.
type tables struct {
	all   []*formula.Table // in the problem's order
	sent  map[string]rundir.SentTable
	fixed []string // those that the model reads
}

func newTables(p *problem.Problem, all []*formula.Table) tables {
	t := tables{all: all}
	if system, _ := p.System(); system != nil {
		t.fixed = system.Tables
	}
	return t
}

// A tableChange is what one observation does to the tables.
type tableChange struct {
	replacements []formula.Replacement
	sent         map[string]rundir.SentTable // all of them, afterwards; nil if nothing changes
}

// read checks the rows that came with a moment, and changes nothing.
func (t *tables) read(given [][][]float64, now *moment) (c tableChange, err error) {
	if len(given) > len(t.all) {
		return c, bad.Input("the observation has %d tables; the problem has %d", len(given), len(t.all))
	}
	numbers := 0
	for i, table := range t.all {
		rows, isNew := table.Rows, false
		if i < len(given) && given[i] != nil {
			rows, isNew = given[i], !sameRows(given[i], table.Rows)
		}
		if numbers += len(rows) * len(table.Columns); numbers > problem.MaxTableNumbers {
			return c, bad.Input("the tables would hold more than %d numbers, the limit", problem.MaxTableNumbers)
		}
		if !isNew {
			continue
		}
		if slices.Contains(t.fixed, table.Name) {
			return c, bad.Input("table.%s: an equation or an input reads it, so it is part of the model and cannot be replaced", table.Name)
		}
		r, err := table.Replacement(rows)
		if err != nil {
			return c, bad.Input("table.%s: %w", table.Name, err)
		}
		if c.replacements = append(c.replacements, r); c.sent == nil {
			c.sent = map[string]rundir.SentTable{}
			maps.Copy(c.sent, t.sent)
		}
		c.sent[table.Name] = rundir.SentTable{Episode: now.stretch, Step: now.step, Columns: table.Columns, Rows: r.Rows}
	}
	return c, nil
}

func sameRows(a, b [][]float64) bool { return slices.EqualFunc(a, b, slices.Equal) }

func (t *tables) accept(c tableChange) {
	for _, r := range c.replacements {
		r.Apply()
		t.sent = c.sent
	}
}

// lend gives the rows in force to the same tables of another objective.
func (t *tables) lend(to []*formula.Table) error {
	for i, table := range t.all {
		if _, ok := t.sent[table.Name]; ok && !sameRows(table.Rows, to[i].Rows) {
			change, err := to[i].Replacement(table.Rows)
			if err != nil {
				return bad.Input("the rows that the plant sent for the table %s do not suit the new settings: %w", table.Name, err)
			}
			change.Apply()
		}
	}
	return nil
}

// restore takes up the rows that the plant sent in earlier sittings, the last of
// which had the problem was.
func (t *tables) restore(dir *rundir.Dir, was *problem.Problem, warn warnFunc) (err error) {
	if t.sent, err = dir.Tables(); err != nil {
		return err
	}
	for _, table := range t.all {
		sent, ok := t.sent[table.Name]
		if !ok {
			continue
		}
		change, err := table.Replacement(sent.Rows)
		if err != nil || !slices.Equal(sent.Columns, table.Columns) || slices.Contains(t.fixed, table.Name) {
			warn("the rows that the plant sent for the table " + table.Name + " do not suit this problem, so its own are used")
			continue
		}
		if !slices.ContainsFunc(was.Tables, func(old problem.Table) bool { return old.Name == table.Name && sameRows(old.Rows, table.Rows) }) {
			warn("the table " + table.Name + " has changed, but the rows that the plant sent still stand; to drop them, delete " + dir.Path(rundir.TablesFile))
		}
		change.Apply()
	}
	return nil
}
