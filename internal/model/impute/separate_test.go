package impute

import (
	"math"
	"testing"

	"github.com/wary/wary/internal/base/seed"
)

// A position is read, and its speed, which the noise drives, is not.
func TestSeparateTellsTheSensorFromThePlant(t *testing.T) {
	const process = 0.1
	for _, noise := range []float64{0, 0.3, 1} {
		rng, rows := seed.Rand(1), make([]Row, 600)
		var x, v float64
		for i := range rows {
			rows[i] = Row{Reading: []float64{x + noise*rng.NormFloat64(), math.NaN()}, Predicted: []float64{0, 0}, Slopes: []float64{0.9, 1, 0, 0.8}}
			x, v = 0.9*x+v, 0.8*v+process*rng.NormFloat64()
		}
		rows[0].Predicted = nil
		if found := Separate(rows, 2); math.Abs(found[0].Noise-noise) > 0.3*noise || math.Abs(found[1].Process/process-1) > 0.3 || found[1].Noise != 0 {
			t.Errorf("for a sensor's noise of %g, found %+v", noise, found)
		}
	}
}
