package dynamics

import (
	"slices"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/ensemble"
)

// A Forecast is the states over some steps. Each field but the last is [step][state].
type Forecast struct {
	Mean      [][]float64
	Aleatoric [][]float64 // the variance due to the plant's noise
	Epistemic [][]float64 // the variance of the members' paths
	Low, High [][]float64 // the ends of the calibrated 90% band

	Members [][][]float64 // [member][step][state]: each one's path without noise
}

// Forecast follows the inputs of some consecutive rows. The rows of the past come
// first, and those of the future have a nil State. Its first step is the state after
// the last row of the past, and its last the state after the last row of all.
func (m *Model) Forecast(rows ...Row) (*Forecast, error) {
	model, err := m.inner()
	if err != nil {
		return nil, err
	}
	past := slices.IndexFunc(rows, func(r Row) bool { return r.State == nil })
	if past < 0 {
		past = len(rows)
	}
	if past == 0 {
		return nil, bad.Input("a forecast needs a first row that has a State")
	}
	whole := append(slices.Clone(rows), Row{})
	for t := past; t < len(whole); t++ {
		if whole[t].State != nil {
			return nil, bad.Input("row %d has a State, after row %d which has none", t, past)
		}
		whole[t].State = rows[past-1].State // never read
	}
	p := model.Problem()
	w, err := window(p, whole, 0, false)
	if err != nil {
		return nil, err
	}
	d := &series.Data{States: len(p.States), Inputs: len(w.Input) / len(rows), Episodes: []series.Episode{episode(p, w)}}
	f := model.Forecast(pool.New(1), d, []ensemble.Row{{T: past - 1}}, len(whole)-past)[0]
	if f.Undefined != "" {
		return nil, bad.Input("the equation of %s gives no number at a step of the forecast", f.Undefined)
	}
	return new(Forecast(f.Table(d.States))), nil
}
