package impute

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A Row is one row of a path, with the plant's equations linearised along it.
// Its values are distances from the path, in each state's typical change.
type Row struct {
	Reading   []float64 // [state]; NaN for none
	Predicted []float64 // [state]: from the path's row before; nil at the start of an episode
	Slopes    []float64 // [state][state of the row before]
}

// AffordableRows returns how many rows Separate takes a fraction of a second for.
func AffordableRows(states int) int {
	return min(1000, int(5e6/math.Pow(float64(max(states, 1)), 4)))
}

// Separate returns the deviations of each state's sensor noise and process noise
// under which a Kalman filter finds the readings likeliest. A sensor whose noise
// the rows do not plainly show is taken for exact. It changes the rows.
func Separate(rows []Row, states int) []Sensor {
	const (
		least, most = 1e-3, 1e3
		first       = 0.1
		worthwhile  = 0.2 // nats
		plainly     = 4
	)
	removeLoads(rows, states)
	deviations := slices.Repeat([]float64{first}, 2*states) // the processes', then the sensors'
	f := newFilter(states)
	best := f.likelihood(rows, deviations)
	try := func(i int, value, gain float64) bool {
		was := deviations[i]
		deviations[i] = value
		if l := f.likelihood(rows, deviations); l > best+gain {
			best = l
			return true
		}
		deviations[i] = was
		return false
	}
	for _, factor := range []float64{3, 3, 3, 1.7, 1.3} {
		for i := range slices.Backward(deviations) { // the sensors first, or else their noise is put down to the plant
			for deviations[i]*factor <= most && try(i, deviations[i]*factor, worthwhile) {
			}
			for deviations[i] > least && try(i, max(deviations[i]/factor, least), worthwhile) {
			}
		}
	}
	for s := range states { // an exact sensor leaves all of the error to the plant
		process, noise := deviations[s], deviations[states+s]
		deviations[s] = math.Hypot(process, math.Sqrt2*noise)
		if !try(states+s, 0, -plainly) {
			deviations[s] = process
			try(states+s, 0, -plainly)
		}
	}
	sensors := make([]Sensor, states)
	for s := range sensors {
		sensors[s] = Sensor{Process: deviations[s], Noise: deviations[states+s]}
	}
	return sensors
}

// A filter is the space in which a Kalman filter runs.
type filter struct {
	n       int
	x, with []float64 // [state]
	p, half []float64 // [state][state]: the covariance, and the slopes times it
}

func newFilter(n int) *filter {
	return &filter{n, make([]float64, n), make([]float64, n), make([]float64, n*n), make([]float64, n*n)}
}

func (f *filter) line(matrix []float64, i int) []float64 { return matrix[i*f.n:][:f.n] }

// likelihood returns its logarithm, less a constant. A wild reading counts for little.
func (f *filter) likelihood(rows []Row, deviations []float64) (sum float64) {
	const unknown, freedom = 30, 10 // the deviation at a start; of Student's t
	for _, row := range rows {
		if total := floats.Sum(row.Predicted) + floats.Sum(row.Slopes); row.Predicted != nil && total-total == 0 {
			f.predict(row, deviations[:f.n])
		} else {
			clear(f.x)
			clear(f.p)
			for s := range f.n {
				f.p[s*f.n+s] = unknown * unknown
			}
		}
		for s, v := range row.Reading {
			if noise := deviations[f.n+s]; !math.IsNaN(v) {
				surprise, variance := f.observe(s, v, noise*noise)
				sum -= (math.Log(variance) + (freedom+1)*math.Log1p(surprise*surprise/variance/freedom)) / 2
			}
		}
	}
	return sum
}

func (f *filter) predict(row Row, process []float64) {
	copy(f.with, f.x)
	for i := range f.n {
		f.x[i] = row.Predicted[i] + floats.Dot(f.line(row.Slopes, i), f.with)
		for j := range f.n {
			f.half[i*f.n+j] = floats.Dot(f.line(row.Slopes, i), f.line(f.p, j))
		}
	}
	for i := range f.n {
		for j := range i + 1 {
			v := floats.Dot(f.line(f.half, i), f.line(row.Slopes, j))
			f.p[i*f.n+j], f.p[j*f.n+i] = v, v
		}
		f.p[i*f.n+i] += process[i] * process[i]
	}
}

func (f *filter) observe(s int, value, noise float64) (surprise, variance float64) {
	copy(f.with, f.line(f.p, s))
	surprise, variance = value-f.x[s], f.with[s]+noise
	floats.AddScaled(f.x, surprise/variance, f.with)
	for i, v := range f.with {
		floats.AddScaled(f.line(f.p, i), -v/variance, f.with)
	}
	return surprise, variance
}
