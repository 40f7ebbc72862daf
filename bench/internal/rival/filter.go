package rival

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/mat"

	"github.com/wary/wary/internal/input/process"
)

// A filter is an extended Kalman filter on a plant's true equations. It knows
// the sensors' noise, how the upsets wander and how the valves stick. It is not
// told of the test's faults, and follows them with a random walk on each upset.
type filter struct {
	plant *process.Plant
	drift float64 // the step of each walk, in spreads of its upset

	t     int
	z     []float64 // the plant's full state, each upset's wander, and each walk
	cov   *mat.Dense
	input []float64 // as it acts
	upset []float64
}

func newFilter(p *process.Plant, drift float64) *filter {
	z := slices.Concat(p.Rest, make([]float64, 2*len(p.Upsets)))
	return &filter{
		plant: p, drift: drift, z: z, cov: mat.NewDense(len(z), len(z), nil),
		input: p.RestInput(), upset: make([]float64, len(p.Upsets)),
	}
}

// step advances an estimate by one period, with no news.
func (f *filter) step(z, input []float64) {
	x := z[:len(f.plant.Rest)]
	wander, walk := z[len(x):], z[len(x)+len(f.upset):]
	for i, u := range f.plant.Upsets {
		wander[i] *= u.Memory
		f.upset[i] = wander[i] + walk[i]
	}
	f.plant.Step(x, input, f.upset)
}

// observe brings the estimate up to a reading.
func (f *filter) observe(r process.Reading) {
	for a, d := range f.plant.Drives {
		if math.Abs(r.Applied[a]-f.input[a]) > d.Stiction {
			f.input[a] = r.Applied[a]
		}
	}
	if f.t > 0 {
		f.predict()
	}
	for s, sensor := range f.plant.Sensors {
		variance := sensor.Noise*sensor.Noise + sensor.Resolution*sensor.Resolution/12
		if sensor.Every == 0 {
			f.correct(s, r.State[s], variance)
		} else if f.t%sensor.Every == 0 {
			f.correct(sensor.Source, r.State[s], variance)
		}
	}
	for i, forecast := range r.Disturbance {
		f.input[len(f.plant.Drives)+i] = forecast[0]
	}
	f.t++
}

func (f *filter) predict() {
	for i, u := range f.plant.Upsets { // the news acts within this step
		wander, walk := len(f.plant.Rest)+i, len(f.plant.Rest)+len(f.upset)+i
		f.cov.Set(wander, wander, f.cov.At(wander, wander)+math.Pow(u.Innovation()/u.Memory, 2))
		f.cov.Set(walk, walk, f.cov.At(walk, walk)+math.Pow(f.drift*u.Spread, 2))
	}
	a := mat.NewDense(len(f.z), len(f.z), nil)
	fd.Jacobian(a, func(next, z []float64) { copy(next, z); f.step(next, f.input) }, f.z, &fd.JacobianSettings{Step: 1e-6})
	var half mat.Dense
	half.Mul(a, f.cov)
	f.cov.Mul(a, half.T()) // the covariance is symmetric
	f.step(f.z, f.input)
}

// correct takes in a reading of z[i].
func (f *filter) correct(i int, reading, variance float64) {
	shared := mat.VecDenseCopyOf(f.cov.ColView(i))
	total := shared.AtVec(i) + variance
	z := mat.NewVecDense(len(f.z), f.z)
	z.AddScaledVec(z, (reading-f.z[i])/total, shared)
	f.cov.RankOne(f.cov, -1/total, shared, shared)
}
