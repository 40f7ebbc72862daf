package sweep

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

func TestMeanMatchesNormalTheory(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	x := make([]float64, 400)
	for i := range x {
		x[i] = -150 + 30*random.NormFloat64()
	}
	e := Mean(x)
	mean, sd := stat.MeanStdDev(x, nil)
	half := distuv.UnitNormal.Quantile(0.975) * stat.StdErr(sd, float64(len(x)))
	// A 90% interval would be 16% narrower.
	if math.Abs(e.Value-mean) > 1e-9 || math.Abs(e.Low-(mean-half)) > 0.08*half || math.Abs(e.High-(mean+half)) > 0.08*half {
		t.Errorf("got %+v, want %v ± %v", e, mean, half)
	}
	if again := Mean(x); again != e {
		t.Errorf("%+v and then %+v", e, again)
	}
}

func TestEstimatesByHand(t *testing.T) {
	// Of the 27 resamples, one has mean 0 and one has mean 9: each above 2.5%.
	if got, want := Mean([]float64{0, 3, 9}), (Estimate{4, 0, 9, 3}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	for want, x := range map[float64][]float64{
		4.5: {1000, 3, -1000, 6, 1, 4, 5, 9},
		4:   {7, 100, 2, 3, 0},
		2:   {0, 1, 5},
	} {
		before := slices.Clone(x)
		if got := IQM(x); got.Value != want || got.Low > want || got.High < want || !slices.Equal(x, before) {
			t.Errorf("IQM(%v) = %+v, want %v, and left %v", before, got, want, x)
		}
	}
}

func TestUndefinedIsNull(t *testing.T) {
	got, err := json.Marshal([]Estimate{Mean(nil), IQM([]float64{2})})
	if want := `[null,{"value":2,"low":null,"high":null,"n":1}]`; err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}
