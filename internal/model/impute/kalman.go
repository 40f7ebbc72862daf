package impute

import (
	"math"
	"math/rand/v2"
)

// A Shape is all but the weights w of the model
//
//	x' = (1 - Rate) x + w·regressors + load + noise of variance Process
//	load' = persistence load + noise of variance Load
//	reading = x + noise of variance Sensor
//
// where x is in spreads of the readings.
type Shape struct {
	Rate    float64 `json:"rate"`
	Process float64 `json:"process"`
	Load    float64 `json:"load"`
	Sensor  float64 `json:"sensor"`
}

// persistence is the share of a load that is left after a step.
const persistence = 0.995

// A belief is a normal distribution of x and the load.
type belief struct {
	x, load    float64
	xx, xl, ll float64 // the covariance
}

// start is the belief at the beginning of an episode.
func (s Shape) start() belief {
	return belief{xx: 1, ll: min(s.Load/(1-persistence*persistence), 1)}
}

// step moves a belief on, under the weighted regressors.
func (s Shape) step(b belief, drive float64) belief {
	a := 1 - s.Rate
	return belief{
		x: a*b.x + b.load + drive, load: persistence * b.load,
		xx: a*a*b.xx + 2*a*b.xl + b.ll + s.Process, xl: persistence * (a*b.xl + b.ll), ll: persistence*persistence*b.ll + s.Load,
	}
}

// observe takes in a value of hx·x + hl·load, with noise of some variance. It
// returns the gains of x and the load, and the variance of the surprise.
func (b *belief) observe(hx, hl, value, noise float64) (kx, kl, variance float64) {
	cx, cl := hx*b.xx+hl*b.xl, hx*b.xl+hl*b.ll
	if variance = hx*cx + hl*cl + noise; !(variance > 0) {
		return 0, 0, 0
	}
	kx, kl = cx/variance, cl/variance
	surprise := value - hx*b.x - hl*b.load
	*b = belief{b.x + kx*surprise, b.load + kl*surprise, max(b.xx-kx*cx, 0), b.xl - kx*cl, max(b.ll-kl*cl, 0)}
	return kx, kl, variance
}

// draw returns a path for rows from:to, by filtering forwards and sampling
// backwards (Carter and Kohn 1994).
func (r *record) draw(s Shape, weights []float64, from, to int, rng *rand.Rand) []float64 {
	beliefs, drives, path := make([]belief, to-from), make([]float64, to-from), make([]float64, to-from)
	b := s.start()
	for t := range beliefs {
		if v := r.values[from+t]; !math.IsNaN(v) {
			b.observe(1, 0, v, s.Sensor)
		}
		for i, v := range r.row(from + t) {
			drives[t] += weights[i] * float64(v)
		}
		beliefs[t], b = b, s.step(b, drives[t])
	}
	var later belief
	for t := len(path) - 1; t >= 0; t-- {
		if b = beliefs[t]; t < len(path)-1 {
			b.observe(1-s.Rate, 1, later.x-drives[t], s.Process)
			b.observe(0, persistence, later.load, s.Load)
		}
		b.observe(1, 0, b.x+math.Sqrt(b.xx)*rng.NormFloat64(), 0)
		b.load += math.Sqrt(b.ll) * rng.NormFloat64()
		path[t], later = b.x, b
	}
	return path
}
