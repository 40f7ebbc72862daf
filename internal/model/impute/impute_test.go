package impute

import (
	"math"
	"strings"
	"testing"

	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/problem"
)

const sensorNoise = 0.2

// lag returns a log of x' = 0.9x + u with a reading on every so many rows, and the true path.
func lag(rows, every int) (p *problem.Problem, d *series.Data, truth []float64) {
	rng, e := seed.Rand(1), series.Episode{}
	for t, x, u := 0, 0.0, 0.0; t <= rows; t++ {
		truth, e.State = append(truth, x), append(e.State, math.NaN())
		if t%every == 0 {
			e.State[t] = x + sensorNoise*rng.NormFloat64()
		}
		if rng.IntN(6) == 0 {
			u = 2*rng.Float64() - 1
		}
		x, e.Input = 0.9*x+u+0.05*rng.NormFloat64(), append(e.Input, u)
	}
	e.Input = e.Input[:rows]
	e.Hold(0, 1, 0)
	p = &problem.Problem{States: []problem.State{{Name: "x", Measured: problem.Sometimes}}}
	return p, &series.Data{States: 1, Inputs: 1, Episodes: []series.Episode{e}}, truth
}

func TestADrawFollowsThePlantBetweenReadings(t *testing.T) {
	p, d, truth := lag(3000, 10)
	filled, sensors, err := Fill(p, d, nil)
	if err != nil {
		t.Fatal(err)
	}
	rms := func(d *series.Data) (sum float64) {
		for row, x := range truth {
			sum += math.Pow(d.State(0, row)[0]-x, 2) / float64(len(truth))
		}
		return math.Sqrt(sum)
	}
	if drawn, held := rms(filled), rms(d); drawn > 1.25*sensorNoise || held < 1 {
		t.Errorf("the draw is off by %.3g, and the held readings by %.3g", drawn, held)
	}
	if s := sensors[0]; math.Abs(s.Noise/sensorNoise-1) > 0.25 || s.Silence != 10 {
		t.Errorf("found %+v, want a noise of %g and a silence of 10", s, sensorNoise)
	}
}

func TestDenseReadingsAreKept(t *testing.T) {
	p, d, truth := lag(300, 1)
	d.Reading(0, 100)[0] = math.NaN()
	filled, sensors, err := Fill(p, d, nil)
	if err != nil {
		t.Fatal(err)
	}
	if x := filled.State(0, 100)[0]; filled.State(0, 99)[0] != d.Reading(0, 99)[0] || sensors[0].Noise != 0 || !(math.Abs(x-truth[100]) < 4*sensorNoise) {
		t.Errorf("the gap holds %g for %g, with %+v", x, truth[100], sensors[0])
	}
}

func TestTooFewReadings(t *testing.T) {
	p, d, _ := lag(100, 40)
	if _, _, err := Fill(p, d, nil); err == nil || !strings.Contains(err.Error(), "state x has 3 readings in 101 rows") {
		t.Errorf("got %v", err)
	}
}
