package series

import (
	"math"
	"slices"
)

// Possible returns the readings that a working sensor could give of a state
// with the given range: the range, and a tenth of its width to either side for
// noise. Where the range has no width to go by, the margin is seen, the span of
// the readings so far.
func Possible(bounds []float64, seen float64) (low, high float64) {
	if bounds == nil {
		return math.Inf(-1), math.Inf(1)
	}
	margin := (bounds[1] - bounds[0]) / 10
	if margin == 0 || math.IsInf(margin, 0) {
		margin = seen
	}
	return bounds[0] - margin, bounds[1] + margin
}

// Usual sorts some values, and returns the ends of their middle 96%, which a few
// wild ones do not move. It reports whether the ends differ.
func Usual(values []float64) (low, high float64, ok bool) {
	if len(values) == 0 {
		return 0, 0, false
	}
	slices.Sort(values)
	tail := len(values) / 50
	low, high = values[tail], values[len(values)-1-tail]
	return low, high, low < high
}
