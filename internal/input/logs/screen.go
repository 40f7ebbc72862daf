package logs

import (
	"fmt"
	"math"
	"slices"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/series"
)

// screen deals with readings that no working sensor gave, such as -9999. A few
// would ruin a fit. Those that a state's range rules out become missing values,
// and other wild ones get a warning.
func (f *file) screen() error {
	for i := range f.states {
		if err := f.dropImpossible(&f.states[i]); err != nil {
			return err
		}
	}
	for _, v := range slices.Concat(f.states, f.inputs) {
		low, high, ok := usual(v.values)
		if !ok {
			continue
		}
		const spans = 20
		margin, first, n := spans*(high-low), 0, 0
		for r := range f.wanted {
			if value := v.values[r]; value < low-margin || value > high+margin {
				if n++; n == 1 {
					first = r
				}
			}
		}
		if n > 0 {
			f.warnf("%s is far from its usual %.6g to %.6g in %s (first %.6g, at line %d); if that marks a fault, set log.missing = [%[5]v], or it will spoil a fit",
				v.name, low, high, count(n, "row"), v.values[first], f.frame.Line[first])
		}
	}
	return nil
}

// wanted yields the rows that were asked for.
func (f *file) wanted(yield func(r int) bool) {
	for row := f.from; row < f.to && yield(f.dataRow(row)); row++ {
	}
}

func (f *file) dropImpossible(v *variable) error {
	if v.bounds == nil || v.angle {
		return nil
	}
	least, most, ok := usual(v.values)
	if !ok {
		least, most = 0, math.Inf(1)
	}
	low, high := series.Possible(v.bounds, most-least)
	var rows []int
	for r := range f.wanted {
		if v.values[r] < low || v.values[r] > high {
			rows = append(rows, r)
		}
	}
	if len(rows) == 0 {
		return nil
	}
	what := fmt.Sprintf("state %s is far outside its range [%g, %g] in %s (first %.6g, at line %d)",
		v.name, v.bounds[0], v.bounds[1], count(len(rows), "row"), v.values[rows[0]], f.frame.Line[rows[0]])
	if 2*len(rows) > f.to-f.from {
		return bad.Input("%s: %s; check its column, its unit and the range", f.path, what)
	}
	f.warnf("%s, which count as missing", what)
	v.values = slices.Clone(v.values) // another variable may share the column
	for _, r := range rows {
		v.values[r] = math.NaN()
	}
	return nil
}

// usual is [series.Usual] of a sample of the values that are set.
func usual(values []float64) (low, high float64, ok bool) {
	var sample []float64
	for r := 0; r < len(values); r += len(values)/5000 + 1 {
		if isSet(values[r]) {
			sample = append(sample, values[r])
		}
	}
	return series.Usual(sample)
}
