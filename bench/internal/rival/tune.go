package rival

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"

	"github.com/wary/wary/internal/input/process"
)

var tuningSeeds = []uint64{1_000_001, 1_000_002, 1_000_003}

// A loss says how bad some settings are.
type loss func(settings []float64) float64

// meanOf returns the loss that averages a figure over the tuning episodes.
func meanOf(p *process.Plant, build func([]float64) process.Controller, figure func(process.Score) float64) loss {
	return func(settings []float64) (mean float64) {
		for _, seed := range tuningSeeds {
			mean += figure(p.Test(seed, build(settings))) / float64(len(tuningSeeds))
		}
		return mean
	}
}

// cost is the reward's cost, with a steep price on passing a limit.
func cost(s process.Score) float64 { return s.Cost + 1000*s.Excess }

// best returns the candidate with the least loss.
func (f loss) best(candidates ...[]float64) (best []float64) {
	least := math.Inf(1)
	for _, c := range candidates {
		if value := f(c); value < least {
			best, least = c, value
		}
	}
	return best
}

// minimise runs Nelder and Mead's search from a start, in multiples of its
// values, and starts afresh from the result until that gains under 0.2%.
func (f loss) minimise(start []float64) []float64 {
	scaled := func(x []float64) []float64 { return floats.MulTo(make([]float64, len(x)), x, start) }
	x := make([]float64, len(start))
	floats.AddConst(1, x)
	for least := f(start); ; {
		result, err := optimize.Minimize(
			optimize.Problem{Func: func(x []float64) float64 { return f(scaled(x)) }}, x,
			&optimize.Settings{Converger: &optimize.FunctionConverge{Relative: 1e-3, Iterations: 8 * len(x)}},
			&optimize.NelderMead{SimplexSize: 0.7})
		if err != nil {
			panic(err) // the suite's scores are finite
		}
		if least-result.F < 0.002*math.Abs(least) {
			return scaled(result.X)
		}
		x, least = result.X, result.F
	}
}
