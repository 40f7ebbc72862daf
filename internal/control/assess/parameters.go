package assess

import (
	"math"
	"strconv"

	"github.com/wary/wary/internal/model/ensemble"
)

// ParametersCaption explains the ParametersTable.
const ParametersCaption = "The fitted parameters"

// ParametersTable returns fitted parameters for people, under a row of headings, or
// nil if there are none.
func ParametersTable(parameters []ensemble.Parameter) (rows [][]string) {
	if parameters == nil {
		return nil
	}
	rows = append(rows, []string{"parameter", "value", "90% interval", ""})
	for _, p := range parameters {
		low, high := p.Interval[0], p.Interval[1]
		digits := 3 // or as many as show two of the interval's width
		if ratio := math.Abs(p.Value) / (high - low); ratio > 10 {
			digits = int(min(math.Log10(ratio), 13)) + 3
		}
		round := func(v float64) string { return strconv.FormatFloat(v, 'g', digits, 64) }
		rows = append(rows, []string{label(p.Name, ""), round(p.Value), round(low) + " to " + round(high), p.Remark()})
	}
	return rows
}
