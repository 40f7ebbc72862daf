package ensemble

import (
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/problem"
)

func lagProblem(t *testing.T, set ...string) *problem.Problem {
	t.Helper()
	p, err := problem.Parse("lag", []byte(`
		step = 1
		parameter = [{name = "leak", range = [0, 1]}, {name = "gain", range = [0, 5]}]
		state = [{name = "x", rate = "gain*u - leak*x"}]
		action = [{name = "u", range = [-1, 1]}]
		model.members = 3`), set...)
	if err == nil {
		p, err = p.Complete()
	}
	if err != nil {
		t.Fatal(err)
	}
	return p
}

const leak, gain = 0.2, 0.6

// lagLog solves the lag in closed form, with a noisy sensor, upsets, and a controller of some gain.
func lagLog(noise, upset, feedback float64) *series.Data {
	rng, d := rand.New(rand.NewPCG(1, 2)), &series.Data{States: 1, Inputs: 1}
	var x, reading, level float64
	d.Begin([]float64{reading})
	for row := range 1000 {
		if row%8 == 0 {
			level = 2*rng.Float64() - 1
		}
		u := level - feedback*reading
		x += (gain/leak*u-x)*(1-math.Exp(-leak)) + upset*rng.NormFloat64()
		reading = x + noise*rng.NormFloat64()
		d.Add([]float64{u}, []float64{reading}, math.NaN(), false)
	}
	return d
}

// Least squares on single steps would take the noisy sensor for a far greater leak.
func TestFittedParameters(t *testing.T) {
	for name, d := range map[string]*series.Data{
		"exact": lagLog(0, 0, 0), "a noisy sensor": lagLog(0.5, 0, 0), "upsets": lagLog(0, 0.2, 0), "both, under feedback": lagLog(0.1, 0.1, 0.7),
	} {
		m := refit(t, lagProblem(t, "model.members=12"), d, nil, Options{})
		for i, truth := range []float64{leak, gain} {
			k := m.Parameters()[i]
			width := k.Interval[1] - k.Interval[0]
			spread := stat.StdDev(k.Members, nil) / (width / 3.29) // over that which the interval implies
			if math.Abs(k.Value-truth) > width+truth/1000 || width > truth/4 || spread < 0.4 || spread > 2 {
				t.Errorf("%s: got %+v for %g", name, k, truth)
			}
		}
		file, err := m.Encode()
		if err != nil {
			t.Fatal(err)
		}
		if loaded, err := Decode(file); err != nil || !reflect.DeepEqual(loaded.Parameters(), m.Parameters()) || next(loaded, 1, upTo(d, 9))[0] != next(m, 1, upTo(d, 9))[0] {
			t.Errorf("%s: the file gives another model, or %v", name, err)
		}
	}
}

// An observer that rings with the sensor's noise fits it, as a free run does the ringing
// that upsets cause. Either would pass for certainty.
func TestIntervalsHoldOnAPlantThatRings(t *testing.T) {
	const fits, spring, drag = 24, 0.07, 0.04
	p := lagProblem(t, "model.members=1", `parameter=[{name = "spring", range = [0, 0.2]}, {name = "drag", range = [0, 0.2]}]`,
		`state=[{name = "x", next = "x + v"}, {name = "v", next = "v + u - spring*(x + v) - drag*v"}]`)
	for _, upset := range []float64{0, 0.2} {
		var inside int
		for run := range uint64(fits) {
			rng, d := rand.New(rand.NewPCG(run, 0)), &series.Data{States: 2, Inputs: 1}
			var x, v float64
			read := func() []float64 { return []float64{x + 0.5*rng.NormFloat64(), v + 0.2*rng.NormFloat64()} }
			d.Begin(read())
			for range 400 {
				u := 2*rng.Float64() - 1
				x, v = x+v, v+u-spring*(x+v)-drag*v+upset*rng.NormFloat64()
				d.Add([]float64{u}, read(), math.NaN(), false)
			}
			_, _, found, err := identify(t.Context(), p, d, nil, Options{Pool: pool.New(1)})
			if err != nil {
				t.Fatal(err)
			}
			for i, truth := range []float64{spring, drag} {
				if found.intervals[i][0] <= truth && truth <= found.intervals[i][1] {
					inside++
				}
			}
		}
		if inside < 2*fits*7/10 {
			t.Errorf("with upsets of %g, %d of %d intervals hold the truth", upset, inside, 2*fits)
		}
	}
}

func TestOnlyTheProductOfTwoParametersIsSettled(t *testing.T) {
	m := refit(t, lagProblem(t, "state.x.rate=gain*leak*u - 0.2*x"), lagLog(0.1, 0, 0), nil, Options{})
	a, b := m.Parameters()[0], m.Parameters()[1]
	if a.Remark() == "" && b.Remark() == "" {
		t.Errorf("no remark on %+v or %+v", a, b)
	}
	for member := range m.Members() {
		near(t, "a member's product", a.Members[member]*b.Members[member], gain, 0.02)
	}
}

func TestEquationsThatCannotServeAreRefused(t *testing.T) {
	for rate, want := range map[string]string{
		"gain*u - leak*sqrt(x - 100)": "the equation of x gives no number",
		"gain*u - (5000 + leak)*x":    "the rate of x is too fast",
	} {
		_, err := Refit(t.Context(), lagProblem(t, "state.x.rate="+rate), lagLog(0, 0, 0).Last(60), nil, Options{Pool: pool.New(1)})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", rate, err, want)
		}
	}
}
