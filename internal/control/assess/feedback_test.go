package assess

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/ensemble"
)

// loop simulates x' = pole*x + gain*u + noise, under u = -feedback*x + dither.
func loop(gain, feedback, dither, noise float64) *series.Data {
	d, random := &series.Data{States: 1, Inputs: 1}, rand.New(rand.NewPCG(8, 0))
	x := 0.0
	d.Begin([]float64{x})
	for range 1500 {
		u := -feedback*x + dither*(2*random.Float64()-1)
		x = pole*x + gain*u + noise*random.NormFloat64()
		d.Add([]float64{u}, []float64{x}, 0, false)
	}
	return d
}

func TestFeedbackDoesNotFlatterABiasedModel(t *testing.T) {
	rows := loop(1, 0.7, 0.15, 0.2)
	right, biased := Evaluate(fitted(), rows, workers), Evaluate(fit(loop(0.3, 0, 1, 0.2), false, ensemble.Fit), rows, workers)
	if at := Horizon - 1; biased.States[0].RMSE.Ahead[at] > right.States[0].RMSE.Ahead[at] {
		t.Fatal("the plain scores already prefer the right model, so this tests nothing")
	}
	if !right.Feedback || right.Trusted != Horizon {
		t.Errorf("the right model is trusted for %d steps: %s", right.Trusted, right.Verdict)
	}
	if biased.Trusted != 0 || !strings.Contains(biased.Verdict, "its response of x to u") {
		t.Errorf("the biased model is trusted for %d steps: %s", biased.Trusted, biased.Verdict)
	}
}

func TestQuietLogsVouchForLittle(t *testing.T) {
	quiet := loop(1, 0.7, 0, noise)
	if r := Evaluate(fitted(), quiet, workers); r.Trusted != 1 || !strings.Contains(r.Verdict, "cannot vouch") {
		t.Errorf("a model of an open loop is trusted for %d steps: %s", r.Trusted, r.Verdict)
	}
	r := Evaluate(fit(quiet, false, ensemble.Fit), quiet, workers)
	if !r.Unidentified() || r.Trusted != 0 || strings.Contains(r.Verdict, "Trust") || !strings.Contains(r.Finding, "learn.dither = {u = 0.04}") {
		t.Errorf("a model of the same log is trusted for %d steps: %s %s", r.Trusted, r.Verdict, r.Finding)
	}
}
