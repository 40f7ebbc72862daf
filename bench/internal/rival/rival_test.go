package rival

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/wary/wary/internal/input/process"
)

// At a convex problem's minimum, no variable can move downhill within its bounds.
func TestBoxQPMeetsTheOptimalityConditions(t *testing.T) {
	const n = 8
	rng, bound := rand.New(rand.NewPCG(1, 0)), 0
	for range 200 {
		a, g := mat.NewDense(n, n+2, nil), mat.NewVecDense(n, nil)
		a.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, a)
		low, high := make([]float64, n), make([]float64, n)
		for i := range n {
			g.SetVec(i, 3*rng.NormFloat64())
			low[i], high[i] = -float64(rng.IntN(2)), rng.Float64()
		}
		var h mat.SymDense
		h.SymOuterK(1, a)
		x := boxQP(&h, g, low, high)
		for i := range x {
			slope := mat.Dot(mat.NewVecDense(n, mat.Row(nil, i, &h)), mat.NewVecDense(n, x)) + g.AtVec(i)
			if math.Abs(clip(x[i]-slope, low[i], high[i])-x[i]) > 1e-8 {
				t.Fatalf("x[%d] is %g in [%g, %g], with a slope of %g", i, x[i], low[i], high[i], slope)
			}
			if math.Abs(slope) > 1e-6 {
				bound++
			}
		}
	}
	if bound < 200 {
		t.Errorf("only %d bounds were met", bound)
	}
}

// Against a plan that is free at every step, on the plant that most needs that.
func TestKnotsCostTheMPCLittle(t *testing.T) {
	var every []int
	for step := range 49 {
		every = append(every, step)
	}
	p, free := process.Crane, append(every, 60)
	ours, full := p.Test(0, newMPC(p, 0.3, knots).decide).Cost, p.Test(0, newMPC(p, 0.3, free).decide).Cost
	if math.Abs(ours/full-1) > 0.01 {
		t.Errorf("the cost is %g on knots, and %g without", ours, full)
	}
}

func TestFilterBeatsItsSensors(t *testing.T) {
	p := process.Lab
	sim, f := p.Start(0), newFilter(p, 0)
	var filtered, read float64
	for step := range 600 {
		f.observe(sim.Reading)
		filtered += math.Abs(f.z[2] - sim.True()[2])
		read += math.Abs(sim.State[2] - sim.True()[2])
		sim.Step([]float64{50 + 5*math.Sin(float64(step)/20)})
	}
	if filtered > read/4 {
		t.Errorf("the filter's error is %g, and the analyser's %g", filtered, read)
	}
}

// The figures are from independent programs: NumPy for the linear MPC and the
// cascade, and HiGHS for the linear and mixed-integer programmes.
func TestRivalsMatchIndependentOnes(t *testing.T) {
	tracking := func(s process.Score) float64 { return s.Error }
	for _, c := range []struct {
		plant     *process.Plant
		rival     int
		settings  []float64
		figure    func(process.Score) float64
		want, off float64
	}{
		{process.Quad, 1, []float64{1}, tracking, 0.114, 0.08},
		{process.Lab, 0, []float64{3.5, 0.12, -4, -0.8}, tracking, 0.037, 0.15},
		{process.Battery, 0, nil, cost, -11.08, 0.001},
		{process.House, 1, []float64{0.1}, cost, 11.29, 0.025},
	} {
		r := For(c.plant)[c.rival]
		s := c.plant.Test(0, r.New(c.settings))
		if got := c.figure(s); math.Abs(got/c.want-1) > c.off || s.Outside+s.ShortRuns > 0 {
			t.Errorf("%s on %s scores %.4g, want %g: %+v", r.Name, c.plant.Name, got, c.want, s)
		}
	}
}

func TestNoNearbyPIIsBetter(t *testing.T) {
	r := pi(process.Level)
	tuned, episodes := r.Tune(), meanOf(process.Level, r.New, cost)
	for i := range tuned {
		for _, factor := range []float64{0.5, 0.8, 1.25, 2} {
			other := slices.Clone(tuned)
			if other[i] *= factor; episodes(other) < episodes(tuned) {
				t.Errorf("%s beats %s", r.Describe(other), r.Describe(tuned))
			}
		}
	}
}
