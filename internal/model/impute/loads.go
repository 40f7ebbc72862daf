package impute

import (
	"math"
	"slices"
)

// removeLoads takes from the rows any lasting error of an equation. The live filter
// follows that as a load, and here it would pass for process noise and hide the
// sensor's. A running median finds it, since that keeps the edge of a step.
func removeLoads(rows []Row, states int) {
	const (
		half    = 12  // rows on either side
		plainly = 1.2 // median deviations about the median, or 3 of its standard errors
	)
	for s := range states {
		var read []Row
		var errors []float64
		for i, row := range rows {
			if row.Predicted == nil || i == 0 {
				continue
			}
			miss := row.Reading[s] - row.Predicted[s]
			for by, slope := range row.Slopes[s*states:][:states] {
				if slope != 0 { // the error is not known if it may be an unread state's
					miss -= slope * rows[i-1].Reading[by]
				}
			}
			if !math.IsNaN(miss) {
				read, errors = append(read, row), append(errors, miss)
			}
		}
		for i := 0; i < len(read) && len(read) > 2*half; i++ {
			near := slices.Clone(errors[min(max(i-half, 0), len(read)-2*half-1):][:2*half+1])
			slices.Sort(near)
			if load, scatter := near[half], (near[half*3/2]-near[half/2])/2; math.Abs(load) > plainly*scatter {
				read[i].Predicted[s] += load
			}
		}
	}
}
