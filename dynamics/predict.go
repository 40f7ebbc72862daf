package dynamics

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/ensemble"
)

// A Prediction is the distribution of the next state: an equal mixture of the
// members' Gaussians. Each slice has a value for each state.
type Prediction struct {
	Members []Gaussian

	Mean      []float64
	Aleatoric []float64 // the plant's noise: the mean of the members' variances
	Epistemic []float64 // the model's ignorance: the variance of the members' means

	// Entropy is the mixture's, in nats. Information is the part of it that
	// comes from the members' differences, from 0 to ln(members). Both use the
	// pairwise Bhattacharyya bound of Kolchinsky and Tracey (2017).
	Entropy, Information float64

	// Novelty is about 1 at the edge of the training data, and grows beyond it.
	Novelty float64

	model *ensemble.Model // knows which states are angles
}

// A Gaussian is one member's prediction, with independent states.
type Gaussian struct {
	Mean, Variance []float64
}

// Predict returns the distribution of the state that follows the last of some
// consecutive rows. With fewer than History rows, the first stands in for the
// earlier ones. An angle comes back within a step of the last row's, unwrapped.
// A state that is not always measured may be NaN, and is estimated from all the rows.
func (m *Model) Predict(rows ...Row) (*Prediction, error) {
	if len(rows) == 0 {
		return nil, bad.Input("a prediction needs at least one row")
	}
	model, err := m.inner()
	if err != nil {
		return nil, err
	}
	w, err := lastRows(model, rows, true)
	if err != nil {
		return nil, err
	}
	zeros := func() []float64 { return make([]float64, len(rows[len(rows)-1].State)) }
	probe, n := model.NewProbe(), float64(model.Members())
	p := &Prediction{Mean: zeros(), Aleatoric: zeros(), Epistemic: zeros(), Novelty: probe.Novelty(w), model: model}
	for i := range model.Members() {
		g := Gaussian{zeros(), zeros()}
		if probe.Next(i, w, g.Mean, g.Variance); probe.Undefined() != "" {
			return nil, bad.Input("the equation of %s gives no number at the last row", probe.Undefined())
		}
		floats.AddScaled(p.Mean, 1/n, g.Mean)
		floats.AddScaled(p.Aleatoric, 1/n, g.Variance)
		p.Members = append(p.Members, g)
	}
	for _, g := range p.Members {
		var overlap float64
		for _, other := range p.Members {
			overlap += math.Exp(-bhattacharyya(g, other)) / n
		}
		p.Information -= math.Log(overlap) / n
		for s, mean := range g.Mean {
			p.Epistemic[s] += (mean - p.Mean[s]) * (mean - p.Mean[s]) / n
			p.Entropy += math.Log(2*math.Pi*math.E*g.Variance[s]) / 2 / n
		}
	}
	p.Information = max(p.Information, 0)
	p.Entropy += p.Information
	return p, nil
}

// lastRows returns the rows that a prediction reads, with estimates for the
// states that were not measured.
func lastRows(m *ensemble.Model, rows []Row, lastActs bool) (ensemble.Window, error) {
	p := m.Problem()
	if !p.Estimates() {
		return window(p, rows, max(len(rows)-m.History(), 0), lastActs)
	}
	all, err := window(p, rows, 0, lastActs)
	if err != nil {
		return all, err
	}
	d := &series.Data{States: len(p.States), Inputs: len(p.Actions) + len(p.Disturbances), Episodes: []series.Episode{episode(p, all)}}
	w := m.WindowAt(d, ensemble.Row{T: len(rows) - 1})
	if lastActs {
		w.Input = append(w.Input, d.Input(0, len(rows)-1)...)
	}
	return w, nil
}

func bhattacharyya(a, b Gaussian) (distance float64) {
	for s := range a.Mean {
		gap, sum := a.Mean[s]-b.Mean[s], a.Variance[s]+b.Variance[s]
		distance += gap*gap/(4*sum) + math.Log(sum/(2*math.Sqrt(a.Variance[s])*math.Sqrt(b.Variance[s])))/2
	}
	return distance
}

// LogDensity returns the logarithm of the mixture's density at a next state, or
// NaN if that has the wrong length. An angle may be wrapped or not.
func (p *Prediction) LogDensity(next []float64) float64 {
	if len(next) != len(p.Mean) || len(p.Members) == 0 {
		return math.NaN()
	}
	each := make([]float64, len(p.Members))
	for i, g := range p.Members {
		for s, v := range next {
			miss := v - g.Mean[s]
			if p.model != nil {
				miss = p.model.Difference(s, v, g.Mean[s])
			}
			each[i] -= (miss*miss/g.Variance[s] + math.Log(2*math.Pi*g.Variance[s])) / 2
		}
	}
	return floats.LogSumExp(each) - math.Log(float64(len(each)))
}
