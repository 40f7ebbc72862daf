package report

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/control/assess"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

// The plant is x' = x/2 + u + noise of s.d. 0.05, so the charts have known answers.
func TestModelCharts(t *testing.T) {
	rng, d, x := rand.New(rand.NewPCG(1, 1)), &series.Data{States: 1, Inputs: 1}, 0.0
	d.Begin([]float64{x})
	for range 800 {
		u := 2*rng.Float64() - 1
		x = x/2 + u + 0.05*rng.NormFloat64()
		d.Add([]float64{u}, []float64{x}, math.NaN(), false)
	}
	p := &problem.Problem{
		States: []problem.State{{Name: "x"}}, Actions: []problem.Action{{Name: "u"}},
		Model: problem.Model{Members: 2, Hidden: []int{16}, History: 1},
	}
	workers := pool.New(1)
	m := must(ensemble.Fit(t.Context(), must(p.Complete()), d, ensemble.Options{Pool: workers}))
	trial := trial{model: m, data: d, scores: assess.Evaluate(m, d, workers), workers: workers}
	trial.forecast()
	near := func(what string, got, want, tolerance float64) {
		if !(math.Abs(got-want) <= tolerance) {
			t.Errorf("%s is %.3f, want %.3f", what, got, want)
		}
	}

	mean := trial.stepResponses().Charts[0].Series[m.Members()]
	for k, want := range map[int]float64{0: 0, 1: 1, 2: 1.5, 40: 2} {
		near("the response", mean.Y[k], want, 0.25)
	}
	near("the noise", trial.uncertainty().Charts[0].Series[1].Y[0], 0.05, 0.025)
	near("the share inside a 50% band", trial.calibration().Charts[1].Series[0].Y[25], 50, 20)

	free := trial.freeRun().Charts[0].Series
	for i, predicted := range free[1].Y {
		near("the free run", predicted, d.State(0, int(free[1].X[i]))[0], 0.4)
	}
	fan := Futures(m, d, []int{10, 30}, 20)[0].Series
	for _, member := range fan[1 : len(fan)-1] {
		for i, imagined := range member.Y {
			near("a member's future", imagined, fan[0].Y[int(member.X[i])], 0.4)
		}
	}
}
