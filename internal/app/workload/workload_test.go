package workload

import (
	"math"
	"testing"
)

func TestCountsOperationsAsThePeersDo(t *testing.T) {
	w, err := Sizes["small"].Workload()
	if err != nil {
		t.Fatal(err)
	}
	w.Seconds = 1e-9
	const perRow = 2 * (5*64 + 64*64 + 64*8)
	plan, err := w.Plan(t.Context())
	if want := perRow * 64 * 5 * 20 * 3.0; err != nil || math.Abs(plan.GFLOPS*plan.MS*1e6/want-1) > 1e-9 {
		t.Errorf("a decision: %+v, %v; want %g operations", plan, err, want)
	}
	train, err := w.Train(t.Context())
	if want := 3 * perRow * 5 * 32.0; err != nil || math.Abs(train.GFLOPS*train.MS*1e6/want-1) > 1e-9 {
		t.Errorf("a training step: %+v, %v; want %g operations", train, err, want)
	}
}
