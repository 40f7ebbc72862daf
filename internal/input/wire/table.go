package wire

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/wary/wary/problem"
)

// tables reads the rows of each table that the message has. It returns nil if it
// has none.
func (r *reader) tables(g group, specs []problem.Table) [][][]float64 {
	given := variables(r, g, alike(func(raw json.RawMessage) (json.RawMessage, error) { return raw, nil }), nil)
	if given == nil {
		return nil
	}
	tables := make([][][]float64, len(given))
	for i, raw := range given {
		field, columns := g.key+"."+g.names[i], specs[i].Columns
		var byRow []json.RawMessage
		var byColumn object
		switch {
		case raw == nil:
		case raw[0] == '[' && json.Unmarshal(raw, &byRow) == nil:
			tables[i] = make([][]float64, len(byRow))
			for k, row := range byRow {
				tables[i][k] = r.numbers(row, field, k)
			}
		case raw[0] == '{' && json.Unmarshal(raw, &byColumn) == nil:
			tables[i] = r.transposed(byColumn, field, columns)
		default:
			r.fail("%s %v", field, mismatch(fmt.Sprintf("a list of rows [%s], or an object with a list for each column", strings.Join(columns, ", ")), raw))
		}
	}
	return tables
}

func (r *reader) transposed(byColumn object, field string, columns []string) [][]float64 {
	r.refuseUnknown(byColumn, columns, field+".")
	rows := [][]float64{}
	for c, name := range columns {
		raw, ok := byColumn[name]
		if !ok {
			r.fail("%s.%s is missing%s", field, name, instead(unknown(byColumn, columns)))
			return nil
		}
		values := r.numbers(raw, field, name)
		if c == 0 {
			rows = make([][]float64, len(values))
		}
		if len(values) != len(rows) {
			r.fail("%s.%s has %d numbers, but %[1]s.%[4]s has %[5]d", field, name, len(values), columns[0], len(rows))
			return nil
		}
		for k, v := range values {
			rows[k] = append(rows[k], v)
		}
	}
	return rows
}

// numbers reads the list that is a table's row or column, and may be empty.
func (r *reader) numbers(raw json.RawMessage, field string, key any) []float64 {
	var items []json.RawMessage
	if raw[0] != '[' || json.Unmarshal(raw, &items) != nil {
		r.fail("%s[%v] %v", field, key, mismatch("a list of numbers", raw))
	}
	values := make([]float64, len(items))
	for i, item := range items {
		var err error
		if values[i], err = number(item); err != nil {
			r.fail("%s[%v][%d] %v", field, key, i, err)
		}
	}
	return values
}
