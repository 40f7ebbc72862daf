package sweep

import (
	"encoding/json"
	"slices"

	"github.com/wary/wary/internal/base/seed"
)

const (
	resamples = 2000
	tail      = resamples / 40 // 2.5%
)

// An Estimate is a statistic of N values, with its 95% percentile bootstrap
// interval (Efron 1979). The same values always give the same interval. One
// value gives none, and Low and High are then Value. With N = 0 all is zero.
type Estimate struct {
	Value, Low, High float64
	N                int
}

// MarshalJSON writes what is undefined as null.
func (e Estimate) MarshalJSON() ([]byte, error) {
	if e.N == 0 {
		return []byte("null"), nil
	}
	out := struct {
		Value float64  `json:"value"`
		Low   *float64 `json:"low"`
		High  *float64 `json:"high"`
		N     int      `json:"n"`
	}{Value: e.Value, N: e.N}
	if e.N > 1 {
		out.Low, out.High = &e.Low, &e.High
	}
	return json.Marshal(out)
}

// Mean estimates the mean.
func Mean(values []float64) Estimate { return bootstrap(values, mean) }

// IQM estimates the interquartile mean (Agarwal et al. 2021): the mean without
// the lowest and the highest quarter, each rounded down to whole values.
func IQM(values []float64) Estimate {
	return bootstrap(values, func(x []float64) float64 {
		slices.Sort(x)
		return mean(x[len(x)/4 : len(x)-len(x)/4])
	})
}

func mean(x []float64) float64 {
	sum := 0.0
	for _, v := range x {
		sum += v
	}
	return sum / float64(len(x))
}

// bootstrap lets the statistic reorder what it is given.
func bootstrap(values []float64, statistic func([]float64) float64) Estimate {
	n := len(values)
	if n == 0 {
		return Estimate{}
	}
	sample := slices.Clone(values)
	value := statistic(sample)
	random := seed.Rand(0)
	results := make([]float64, resamples)
	for i := range results {
		for k := range sample {
			sample[k] = values[random.IntN(n)]
		}
		results[i] = statistic(sample)
	}
	slices.Sort(results)
	return Estimate{Value: value, Low: results[tail], High: results[resamples-1-tail], N: n}
}
