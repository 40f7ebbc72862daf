package table

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"

	"github.com/wary/wary/internal/base/bad"
)

// A Matrix is a file's numbers, with none missing.
type Matrix struct {
	Names []string    // of the columns
	Rows  [][]float64 // [row][column]
	Line  []int32     // the file's line number of each row
}

// ReadMatrix reads up to limit numbers. It takes the named columns or, with no
// names, all that hold numbers. In a file with no header, the names are given to
// its columns of numbers in order.
//
// A log can spare a row, and a path or a list of obstacles cannot. So whatever
// would be a warning or a missing value there is an error here.
func ReadMatrix(path string, s Settings, names []string, limit int) (*Matrix, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, bad.Input("%s is not a regular file", path)
	}
	s.matrix = true
	t, err := Open(path, s)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	indices, names, err := t.choose(names)
	if err != nil {
		return nil, err
	}
	columns := make([]*Column, len(indices))
	for i, index := range indices {
		columns[i] = &Column{Index: index, To: math.MaxInt}
	}
	frame, err := t.read(columns, nil, limit/len(columns), limit)
	if err != nil {
		return nil, err
	}
	for _, c := range columns {
		if err := cmp.Or(c.Bad, c.Doubt); err != nil {
			return nil, err
		}
	}

	m := &Matrix{Names: names, Line: frame.Line}
	for r, line := range frame.Line {
		row := make([]float64, len(columns))
		for i, c := range columns {
			if row[i] = c.Values[r]; math.IsNaN(row[i]) {
				return nil, t.errorAt(int(line), "%s has no number; fill it in, or list only the other columns in columns", t.Describe(c.Index))
			}
		}
		m.Rows = append(m.Rows, row)
	}
	if len(t.Warnings) > 0 {
		return nil, bad.Input("%s; a table must leave no such doubt", t.Warnings[0])
	}
	return m, nil
}

// choose returns the columns to read, and their names.
func (t *Table) choose(wanted []string) (indices []int, names []string, err error) {
	for i, h := range t.Headings {
		if h.Form == Number {
			indices, names = append(indices, i), append(names, t.shortName(i))
		}
	}
	switch {
	case wanted == nil && indices == nil:
		return nil, nil, t.errorf("no column holds numbers")
	case wanted == nil:
		return indices, names, nil
	case t.header == nil && len(wanted) != len(indices):
		return nil, nil, t.errorf("the file has no header, so columns must name each of its %d columns of numbers, not %d", len(indices), len(wanted))
	case t.header == nil:
		return indices, wanted, nil
	}
	indices, names = make([]int, len(wanted)), slices.Clone(wanted)
	for i, name := range wanted {
		if indices[i], err = t.Find(name); err != nil {
			return nil, nil, err
		}
		if indices[i] < 0 {
			return nil, nil, t.errorf("there is no column %s%s", quote(name), t.Hint(name))
		}
		if _, err := strconv.Atoi(name); err == nil || name == t.Headings[indices[i]].Name {
			names[i] = t.shortName(indices[i])
		}
	}
	return indices, names, nil
}

// shortName is a column's heading, without its unit unless that tells it from
// another. A column with none is c1, c2, ... by its place.
func (t *Table) shortName(column int) string {
	h := t.Headings[column]
	for i, other := range t.Headings {
		if i != column && other.Stem == h.Stem {
			h.Stem = h.Name
		}
	}
	return cmp.Or(h.Stem, fmt.Sprint("c", column+1))
}
