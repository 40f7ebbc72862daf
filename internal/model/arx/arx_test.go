package arx

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/wary/wary/internal/base/series"
)

// simulate runs a plant that sees all of its past, under random inputs.
func simulate(seed uint64, next func(x, u []float64, t int) float64, measure func(float64) float64) *series.Data {
	const rows = 400
	rng := rand.New(rand.NewPCG(seed, 0))
	x, u := make([]float64, rows+1), make([]float64, rows)
	for t := range u {
		if u[t] = rng.NormFloat64(); t >= 3 {
			x[t+1] = next(x, u, t)
		}
	}
	for t := range x {
		x[t] = measure(x[t])
	}
	return &series.Data{States: 1, Inputs: 1, Episodes: []series.Episode{{State: x, Input: u}}}
}

func TestRecoversALinearPlant(t *testing.T) {
	delayed := func(x, u []float64, t int) float64 { return 1.2*x[t] - 0.5*x[t-1] + u[t-3] }
	for name, measure := range map[string]func(float64) float64{
		"plain": func(x float64) float64 { return x },
		"tiny":  func(x float64) float64 { return 1e-6 * x },
		"far":   func(x float64) float64 { return 1e5 + x },
	} {
		m, fresh := Fit(simulate(1, delayed, measure), []bool{false}), simulate(2, delayed, measure)
		for k, got := range m.Forecast(fresh, 0, 50, 100) {
			if want := fresh.State(0, 51+k)[0]; math.Abs(got-want) > 1e-4*(measure(1)-measure(0)) {
				t.Fatalf("%s, %d lags: step %d is %g, want %g", name, m.Lags, k+1, got, want)
			}
		}
	}
}

func TestWrappedAngle(t *testing.T) {
	spin := func(x, u []float64, t int) float64 { return x[t] + 0.3 + 0.1*u[t] }
	wrap := func(x float64) float64 { return math.Remainder(x, 2*math.Pi) }
	m, fresh := Fit(simulate(1, spin, wrap), []bool{true}), simulate(2, spin, wrap)
	for k, got := range m.Forecast(fresh, 0, 50, 40) {
		if want := fresh.State(0, 51+k)[0]; math.Abs(wrap(got-want)) > 1e-3 {
			t.Fatalf("step %d is %g, want %g", k+1, got, want)
		}
	}
}

func TestConstantAndScarceData(t *testing.T) {
	for _, e := range []series.Episode{{State: []float64{5, 5}, Input: []float64{0}}, {State: []float64{5, 5, 5, 5, 5}, Input: []float64{1, 1, 1, 1}}} {
		d := &series.Data{States: 1, Inputs: 1, Episodes: []series.Episode{e}}
		if got := Fit(d, []bool{false}).Forecast(d, 0, 0, 1)[0]; !(math.Abs(got-5) < 1e-9) {
			t.Errorf("%d rows of 5 predict %g", d.Len(), got)
		}
	}
}
