package lab

import (
	"fmt"
	"strings"
)

// A Table is a Markdown table. Cells are parted by " | " within a string.
type Table struct {
	heading string
	rows    []string
}

// NewTable returns a table with no rows.
func NewTable(heading string) *Table { return &Table{heading: heading} }

// Row adds a row.
func (t *Table) Row(format string, args ...any) {
	t.rows = append(t.rows, fmt.Sprintf(format, args...))
}

// Print prints the table and a blank line, unless it has no rows.
func (t *Table) Print() {
	if len(t.rows) > 0 {
		rule := strings.Repeat("---|", strings.Count(t.heading, "|")+1)
		fmt.Printf("| %s |\n|%s\n| %s |\n\n", t.heading, rule, strings.Join(t.rows, " |\n| "))
	}
}

// Targets is a table that sets each target beside what was measured.
type Targets struct{ *Table }

// NewTargets returns a table with no targets.
func NewTargets() Targets { return Targets{NewTable("What | Target | Measured | Met")} }

// Check adds a target, whether it is met, and the measured figure.
func (t Targets) Check(what, target string, met bool, format string, args ...any) {
	t.Row("%s | %s | %s | %s", what, target, fmt.Sprintf(format, args...), Met(met))
}

// Report adds a figure that has no target.
func (t Targets) Report(what, format string, args ...any) {
	t.Row("%s | | %s | ", what, fmt.Sprintf(format, args...))
}

// Skip adds a target that could not be measured.
func (t Targets) Skip(what, target, why string) {
	t.Row("%s | %s | not measured: %s | ", what, target, why)
}

// Met is the cell that says whether a target is met.
func Met(met bool) string {
	if met {
		return "yes"
	}
	return "**no**"
}
