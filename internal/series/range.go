package series

import "math"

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
