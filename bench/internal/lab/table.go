package lab

import (
	"flag"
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

var plain = flag.Bool("plain", false, "print the measurements without their targets, as the manual has them")

// Print prints the table and a blank line, unless it has no rows.
func (t *Table) Print() { fmt.Print(t.markdown(*plain)) }

// markdown spells the table. A plain one lacks the columns of targets and verdicts.
func (t *Table) markdown(plain bool) string {
	if len(t.rows) == 0 {
		return ""
	}
	headings := strings.Split(t.heading, "|")
	var text strings.Builder
	for r, row := range append([]string{t.heading}, t.rows...) {
		var cells []string
		for c, cell := range strings.SplitN(row, "|", len(headings)) {
			if heading := strings.TrimSpace(headings[c]); !plain || heading != "Met" && !strings.HasPrefix(heading, "Target") {
				cells = append(cells, strings.TrimSpace(cell))
			}
		}
		fmt.Fprintf(&text, "| %s |\n", strings.Join(cells, " | "))
		if r == 0 {
			fmt.Fprintf(&text, "|%s\n", strings.Repeat("---|", len(cells)))
		}
	}
	return text.String() + "\n"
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
