package wire

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wary/wary/problem"
)

func TestTablesComeByRowsOrByColumns(t *testing.T) {
	d := NewDecoder(&problem.Problem{Tables: []problem.Table{{Name: "rocks"}, {Name: "path", Columns: []string{"x", "y"}}}})
	for given, want := range map[string]string{
		`{"path": [[1, 2], [3, 4]]}`:                   "[[] [[1 2] [3 4]]]",
		`{"path": {"y": [2, 4], "x": [1, 3]}}`:         "[[] [[1 2] [3 4]]]",
		`{"path": [[1, 2], [3, NaN]]}`:                 "table.path[1][1] is NaN",
		`{"path": [1, 2]}`:                             "table.path[0] must be a list of numbers, not 1",
		`{"path": null}`:                               "table.path must be a list of rows [x, y], or an object",
		`{"path": {"x": [1], "y": [2, 3]}}`:            "table.path.y has 2 numbers, but table.path.x has 1",
		`{"path": {"x": [1]}}`:                         "table.path.y is missing",
		`{"path": {"x": [1], "y": [2], "z": [3]}}`:     `unknown field "table.path.z"`,
		`{"paths": []}`:                                `did you mean "path"?`,
		`{"path": {"x": [1], "y": ["2"]}, "rocks": 0}`: "table.rocks must be",
	} {
		o, err := d.Decode([]byte(`{"table": ` + given + `}`))
		if got := fmt.Sprint(o.Table, err); !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", given, got, want)
		}
	}
	for _, empty := range []string{`[]`, `{"x": [], "y": []}`} {
		if o, err := d.Decode([]byte(`{"table": {"path": ` + empty + `}}`)); err != nil || o.Table[0] != nil || o.Table[1] == nil {
			t.Errorf("%s should empty one table and leave the other: %#v, %v", empty, o.Table, err)
		}
	}
}
