package formula

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/wary/wary/internal/base/bad"
)

// A Table is columns of numbers, which formulas read as curves, paths or
// obstacles. Formulas reach the rows only through its views, so a [Replacement]
// takes effect in all of them with no compiling.
type Table struct {
	Name    string
	Columns []string
	Rows    [][]float64
	Locate  func(row int) string // names a row for a message; if nil, by its number

	mu    sync.Mutex // for formulas that are compiled at the same time
	views []*view
}

// CheckRows returns an error unless every row has a number for each column.
func (t *Table) CheckRows() error {
	const largest = 1e30 // as for any number of a problem
	for r, row := range t.Rows {
		if len(row) != len(t.Columns) {
			return bad.Input("%s has %d numbers, for %d columns (%s)", t.locate(r), len(row), len(t.Columns), strings.Join(t.Columns, ", "))
		}
		for c, x := range row {
			if !(math.Abs(x) <= largest) {
				return bad.Input("%s has %g for %s; give a finite number of size up to %g", t.locate(r), x, t.Columns[c], largest)
			}
		}
	}
	return nil
}

// A Replacement is other rows for a table, which suit every formula that has been
// compiled with it so far.
type Replacement struct {
	Table *Table
	Rows  [][]float64

	shapes []*shape // [view]
}

// Replacement checks and copies some rows, and changes nothing.
func (t *Table) Replacement(rows [][]float64) (Replacement, error) {
	other := &Table{Name: t.Name, Columns: t.Columns, Rows: make([][]float64, len(rows))}
	for i, row := range rows {
		other.Rows[i] = slices.Clone(row)
	}
	if err := other.CheckRows(); err != nil {
		return Replacement{}, err
	}
	r := Replacement{Table: t, Rows: other.Rows}
	for _, v := range t.views {
		s, err := v.kind.read(other, v.columns)
		if err != nil {
			return Replacement{}, bad.Input("%w", err)
		}
		r.shapes = append(r.shapes, s)
	}
	return r, nil
}

// Apply puts the rows in force. No formula may be evaluated meanwhile.
func (r Replacement) Apply() {
	r.Table.Rows, r.Table.Locate = r.Rows, nil
	for i, s := range r.shapes {
		s.prepare()
		r.Table.views[i].shape = s
	}
}

// A view is some columns of a table, read as one kind of shape.
type view struct {
	kind    *kind
	columns []int
	*shape
}

// view returns the same view to every formula that asks for it.
func (t *Table) view(k *kind, columns []int) (*view, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, v := range t.views {
		if v.kind == k && slices.Equal(v.columns, columns) {
			return v, nil
		}
	}
	if len(t.views) == maxViews {
		return nil, fmt.Errorf("the formulas read %s in more than %d ways, the limit", t.Name, maxViews)
	}
	s, err := k.read(t, columns)
	if err != nil {
		return nil, err
	}
	t.views = append(t.views, &view{k, columns, s})
	return t.views[len(t.views)-1], nil
}

const maxViews = 256

// find returns the column of that name or, failing that, the only one that
// differs from it in case alone.
func (t *Table) find(name string) (int, error) {
	if c := slices.Index(t.Columns, name); c >= 0 {
		return c, nil
	}
	like := func(column string) bool { return strings.EqualFold(column, name) }
	if c := slices.IndexFunc(t.Columns, like); c >= 0 && !slices.ContainsFunc(t.Columns[c+1:], like) {
		return c, nil
	}
	return 0, fmt.Errorf("the table %s has no column of numbers named %q%s", t.Name, name, bad.Hint(name, t.Columns))
}

func (t *Table) column(c int) []float64 {
	values := make([]float64, len(t.Rows))
	for r, row := range t.Rows {
		values[r] = row[c]
	}
	return values
}

func (t *Table) locate(row int) string {
	if t.Locate != nil {
		return t.Locate(row)
	}
	return fmt.Sprintf("row %d", row+1)
}
