package ensemble

import (
	"math"
	"slices"
	"testing"

	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/problem"
)

// gappy returns an untrained model with every kind of memory, and its data: two
// lags in series, of which the second is read on every fifth row.
func gappy(t *testing.T) (*Model, *series.Data) {
	p, err := (&problem.Problem{
		Reward: "0", States: []problem.State{{Name: "a"}, {Name: "b", Measured: problem.Sometimes}},
		Actions: []problem.Action{{Name: "u", Range: []float64{-1, 1}}}, Model: problem.Model{Members: 2, Hidden: []int{8}},
	}).Complete()
	if err != nil {
		t.Fatal(err)
	}
	d, rng := &series.Data{States: 2, Inputs: 1}, seed.Rand(1)
	d.Begin([]float64{0, 0})
	for row, a, b := 1, 0.0, 0.0; row <= 200; row++ {
		u := 2*rng.Float64() - 1
		a, b = 0.8*a+u, 0.9*b+0.2*a
		if d.Add([]float64{u}, []float64{a, b}, 0, false); row%5 != 0 {
			d.SetReading(0, 1, math.NaN())
		}
	}
	m := blank(p, Memory{Window: 3, Filters: []float64{3}, Delays: []int{1}}, Training{})
	if err := m.prepare(d); err != nil {
		t.Fatal(err)
	}
	m.randomize(1, bold)
	if err := m.finish(pool.New(1), d, m.memory.starts(d)); err != nil {
		t.Fatal(err)
	}
	return m, d
}

func TestWindowSlopesMatchFiniteDifferences(t *testing.T) {
	m, d := gappy(t)
	rows, slopes, probe := m.History()+2, m.newWindowSlopes(), m.NewProbe()
	w := Window{slices.Clone(d.Episodes[0].State[:rows*2]), d.Episodes[0].Input[:rows]}
	slopes.take(w)
	for i, v := range w.State {
		const h = 1e-2
		var up, down [2]float64
		w.State[i] = v + h
		probe.Next(0, w, up[:], nil)
		w.State[i] = v - h
		probe.Next(0, w, down[:], nil)
		w.State[i] = v
		for s := range up {
			if got, want := slopes.of(s, i%2, rows-1-i/2, false), (up[s]-down[s])/(2*h); math.Abs(got-want) > 2e-3 {
				t.Errorf("state %d by entry %d of the window: got %.4f, want %.4f", s, i, got, want)
			}
		}
	}
}

// For x' = ax + noise, read with noise at each step, the Riccati equation has a closed form.
func TestCovarianceSettlesAtTheKalmanGain(t *testing.T) {
	const a, q, r = 0.9, 0.04, 0.25
	c := newCovariance(1, 1)
	slot, gain := c.add(cell{0, 0}), 0.0
	for row := 1; row < 100; row++ {
		weights := c.weights()
		weights[slot] = a
		slot = c.combine(cell{row, 0}, weights)
		*c.at(slot, slot) += q
		c.forget(func(at cell) bool { return at.row < row })
		gain = c.observe(slot, r)[slot]
	}
	b := r*(1-a*a) - q
	if p := (math.Sqrt(b*b+4*q*r) - b) / 2; math.Abs(gain-p/(p+r)) > 1e-9 {
		t.Errorf("the gain is %g, want %g", gain, p/(p+r))
	}
}

func TestAForecastReadsNoLaterReading(t *testing.T) {
	m, _ := gappy(t)
	_, d := gappy(t) // a copy that is not the model's
	from := func() []float64 { return m.Forecast(pool.New(1), d, []Row{{T: 103}}, 10)[0].Mean }
	before := from()
	d.Reading(0, 105)[1]++
	d.State(0, 103)[1]++ // as a smoother would have it
	if after := from(); !slices.Equal(after, before) {
		t.Errorf("a later reading moved the forecast from %v to %v", before, after)
	}
	if d.Reading(0, 100)[1]++; slices.Equal(from(), before) {
		t.Error("an earlier reading did not move the forecast")
	}
}
