package ensemble

import "slices"

// A ForecastTable has the fields of a dynamics.Forecast, and converts to one.
type ForecastTable struct {
	Mean, Aleatoric, Epistemic, Low, High [][]float64
	Members                               [][][]float64
}

// Table returns the forecast of so many states, with a slice for each step.
func (f *Forecast) Table(states int) ForecastTable {
	steps := func(values []float64) [][]float64 { return slices.Collect(slices.Chunk(values, states)) }
	low, high := slices.Clone(f.Mean), slices.Clone(f.Mean)
	for i, band := range f.Band {
		low[i], high[i] = low[i]-band, high[i]+band
	}
	t := ForecastTable{steps(f.Mean), steps(f.Aleatoric), steps(f.Epistemic), steps(low), steps(high), nil}
	for _, path := range f.Members {
		t.Members = append(t.Members, steps(path))
	}
	return t
}
