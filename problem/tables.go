package problem

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/internal/input/table"
)

// tables reads each table's file into its rows, and checks them. Whether they suit
// a function is checked with the formula that calls it.
func (c *checker) tables() {
	c.layout = c.Layout()
	numbers := 0
	for i := range c.Tables {
		t, view := &c.Tables[i], c.layout.Library.Tables[i]
		where := variable("table", i, t.Name)
		source := where.key("rows")
		if t.File != "" {
			source = where.key("file")
			c.require(t.Rows == nil, source, "a table has a file or rows; remove one")
			c.require(c.dir != noFiles, source, "a table here must hold its own rows, and may not name a file")
			c.readTable(source, t, view)
		}
		c.require(t.Sheet == "", where.key("sheet"), "is for a table with a file; remove this")
		c.require(t.Decimal == "", where.key("decimal"), "is for a table with a file; remove this")
		c.require(t.Rows == nil || t.Columns != nil, where.key("columns"), `rows need the names of their columns, as in columns = ["x", "y"]`)
		c.require(t.Columns != nil, where, `a table needs a line such as file = "path.csv", or columns and rows`)
		c.columns(where.key("columns"), t.Columns)
		numbers += len(t.Rows) * len(t.Columns)
		c.require(numbers <= MaxTableNumbers, source, "the tables hold %d numbers, and the limit is %d; use fewer rows or columns", numbers, MaxTableNumbers)
		if c.fault != nil {
			return
		}
		err := view.CheckRows()
		c.require(err == nil, source, "%v", err)
	}
}

func (c *checker) readTable(where place, t *Table, view *formula.Table) {
	c.require(t.Decimal == "" || t.Decimal == "." || t.Decimal == ",", where, `the table's decimal must be "." or ",", found %q`, shorten(t.Decimal))
	if c.fault != nil {
		return
	}
	path := t.File
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.dir, path)
	}
	m, err := table.ReadMatrix(path, table.Settings{Sheet: t.Sheet, Decimal: t.Decimal}, t.Columns, MaxTableNumbers)
	c.require(!errors.Is(err, fs.ErrNotExist), where, "%v; to resume a run without it, name the folder's problem.toml as the problem", err)
	if !c.require(err == nil, where, "%v", err) {
		return
	}
	*t = Table{Name: t.Name, Columns: m.Names, Rows: m.Rows}
	view.Columns, view.Rows = m.Names, m.Rows
	view.Locate = func(row int) string { return fmt.Sprintf("line %d of %s", m.Line[row], path) }
}

func (c *checker) columns(where place, names []string) {
	if !c.require(len(names) <= maxColumns, where, "there are %d, and the limit is %d; list here only those that formulas use", len(names), maxColumns) {
		return
	}
	for i, name := range names {
		c.require(name != "" && name == shorten(name) && !strings.ContainsFunc(name, unicode.IsControl), where,
			"%q cannot name a column; use 1 to 80 characters, on one line", shorten(name))
		c.require(!slices.Contains(names[:i], name), where, "two columns are named %q; rename one", shorten(name))
	}
}

// storable makes sure that a run's folder could hold the problem, with its tables.
func (c *checker) storable() {
	if c.Tables != nil {
		c.require(len(c.TOML()) <= maxFileSize, at("table"), "with the rows written out, the problem is over %d MB, the limit; use fewer rows", maxFileSize>>20)
	}
}
