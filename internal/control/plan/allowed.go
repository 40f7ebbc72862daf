package plan

import (
	"math"
	"slices"

	"github.com/wary/wary/problem"
)

// Bounds returns the least and greatest value of an action whose range does not move.
func Bounds(a *problem.Action) (low, high float64) {
	if n := len(a.Values); n > 0 {
		return a.Values[0], a.Values[n-1]
	}
	return a.Range[0], a.Range[1]
}

// Allowed returns the action nearest to want that may follow previous. Where
// previous is out of bounds, the bounds win. A NaN previous frees the change.
func Allowed(a *problem.Action, want, previous float64) float64 {
	low, high := Bounds(a)
	return AllowedWithin(a, low, high, want, previous)
}

// AllowedWithin is Allowed for an action whose range is now from low to high.
func AllowedWithin(a *problem.Action, low, high, want, previous float64) float64 {
	if len(a.Values) > 0 {
		return a.Values[allowedIndex(a, nearest(a.Values, want), previous)]
	}
	if a.MaxChange > 0 && !math.IsNaN(previous) {
		want = min(max(want, previous-a.MaxChange), previous+a.MaxChange)
		if math.Abs(want-previous) > a.MaxChange { // by rounding
			want = math.Nextafter(want, previous)
		}
	}
	return min(max(want, low), high)
}

func nearest(values []float64, v float64) int {
	i, _ := slices.BinarySearch(values, v)
	if i == len(values) || i > 0 && v-values[i-1] <= values[i]-v {
		i--
	}
	return i
}

// allowedIndex moves index i towards previous until it is within reach.
func allowedIndex(a *problem.Action, i int, previous float64) int {
	if a.MaxChange == 0 || math.IsNaN(previous) {
		return i
	}
	for home := nearest(a.Values, previous); i != home && math.Abs(a.Values[i]-previous) > a.MaxChange*(1+1e-12); {
		i += min(max(home-i, -1), 1)
	}
	return i
}

// A run is the time for which a discrete action has had one of its values.
type run struct{ index, steps int }

// next returns the run after so many more steps, at the value nearest to index
// want that max_change and min_steps allow.
func (r run) next(a *problem.Action, want, steps int) run {
	if a.MinSteps != nil && r.steps < a.MinSteps[r.index] {
		want = r.index
	}
	if want = allowedIndex(a, want, a.Values[r.index]); want != r.index {
		return run{want, steps}
	}
	return run{want, r.steps + steps}
}
