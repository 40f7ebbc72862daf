package wire

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wary/wary/problem"
)

func TestReadingsThatAreMissingOrLate(t *testing.T) {
	d := NewDecoder(&problem.Problem{Step: 60, States: []problem.State{{Name: "T"}, {Name: "x", Measured: problem.Sometimes}}})
	for message, want := range map[string]string{
		`{"state": {"T": 1}}`:                                              "[1 NaN] []",
		`{"state": {"T": 1, "x": null}}`:                                   "[1 NaN] []",
		`{"state": {"T": 1, "x": {"value": 2, "age": 3}}}`:                 "[1 2] [0 3]",
		`{"seq": 100, "state": {"T": 1, "x": {"value": 2, "seq": 95}}}`:    "[1 2] [0 5]",
		`{"time": 600, "state": {"T": 1, "x": {"value": 2, "time": 350}}}`: "[1 2] [0 4]",
		`{"state": {"T": null}}`:                                           `give the state measured = "sometimes"`,
		`{"state": {"T": {"value": 2, "age": 3}}}`:                         "state.T must be a number",
		`{"state": {"T": 1, "x": {"value": 2}}}`:                           `one of "age", "seq" and "time"`,
		`{"state": {"T": 1, "x": {"value": 2, "seq": 95}}}`:                `needs its own "seq"`,
		`{"seq": 9, "state": {"T": 1, "x": {"value": 2, "seq": 12}}}`:      "state.x is stamped 3 steps after this message",
	} {
		o, err := d.Decode([]byte(message))
		if got := fmt.Sprint(o.State, o.Age, err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", message, got, want)
		}
	}
}
