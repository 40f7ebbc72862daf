package greybox

import (
	"math"

	"gonum.org/v1/gonum/mat"
)

// redundancy returns how many of each state's errors count as one independent error,
// at most. An upset lasts for some rows, and shows in several states.
func (f *fit) redundancy(p *point) (counts []float64) {
	surprises, states := f.surprises(p), f.data.States
	rows := len(surprises) / states
	var products mat.SymDense
	products.SymOuterK(1, mat.NewDense(rows, states, surprises).T())
	for s, errors := range f.errors(p) {
		shared := 1.0
		for other := range states {
			size := math.Abs(products.At(s, other)) / math.Sqrt(products.At(s, s)*products.At(other, other))
			if other != s && size > 2/math.Sqrt(float64(rows)) {
				shared += size
			}
		}
		counts = append(counts, shared*persistence(errors))
	}
	return counts
}

// persistence returns how many of some consecutive errors count as one independent
// error: 1, plus twice the sizes of their autocorrelations until chance explains those
// for good. That bounds their spectrum, even where a plant's ringing gives it a peak.
func persistence(errors []float64) float64 {
	const longest = 500
	covariance := func(lag int) (sum float64) {
		for i, e := range errors[lag:] {
			sum += e * errors[i]
		}
		return sum
	}
	count, variance := 1.0, covariance(0)
	chance, last := 1/float64(len(errors)), 0 // a correlation's variance (Bartlett); the last lag that it did not explain
	for lag := 1; lag < min(len(errors), longest, 2*last+2); lag++ {
		if size := math.Abs(covariance(lag) / variance); size > 2*math.Sqrt(chance) {
			count, chance, last = count+2*size, chance+2*size*size/float64(len(errors)), lag
		}
	}
	return count
}
