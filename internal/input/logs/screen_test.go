package logs

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wary/wary/problem"
)

func TestFaultyReadings(t *testing.T) {
	ranged := func(low, high float64) edit {
		return func(p *problem.Problem, _ *Options) { p.States[0].Range = []float64{low, high} }
	}
	marked := func(p *problem.Problem, _ *Options) { p.Log.Missing = []string{"bad input", "-9999"} }
	for _, c := range []struct {
		cell        string
		change      edit
		transitions int // 0 if the log is refused
		says        string
	}{
		{"-9999", nil, 97, "state x is implausible in 1 row (first -9999, at line 52)"},
		{"850", nil, 97, "state x is implausible in 1 row (first 850, at line 52)"},
		{"-9999", ranged(0, 10), 97, "far outside its range [0, 10] in 1 row (first -9999, at line 52)"},
		{"10.5", ranged(0, 10), 99, "runs from 0 to 10.5"},
		{"5", ranged(273, 373), 0, "check its column, its unit and the range"},
		{"-9999.0", marked, 97, "dropped 1 row with no value for x"},
		{"Bad Input", marked, 97, "dropped 1 row with no value for x"},
		{"Bad Input", nil, 0, "line 52"},
	} {
		data := "x,u"
		for r := range 100 {
			cell := fmt.Sprint(r % 10)
			if r == 50 {
				cell = c.cell
			}
			data += fmt.Sprintf("|%s,%d", cell, r*r%7)
		}
		l, err := read(t, data, c.change)
		transitions, said := 0, fmt.Sprint(err)
		if err == nil {
			transitions, said = l.Data.Len(), fmt.Sprint(l.Summary(), l.Warnings)
		}
		if transitions != c.transitions || !strings.Contains(said, c.says) {
			t.Errorf("%s: got %d transitions and %q, want %d and %q", c.cell, transitions, said, c.transitions, c.says)
		}
	}
}
