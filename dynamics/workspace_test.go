package dynamics

import (
	"bytes"
	"errors"
	"io"
	"math"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/problem"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func within(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %g, want %g ± %g", what, got, want, tolerance)
	}
}

func TestWorkspace(t *testing.T) {
	m := learn(t, small(), 600, 600)
	w, err := m.NewWorkspace()
	must(t, err)
	b := Batch{X: []float64{0.3, -0.5}, Input: []float64{0.2, -0.4}, Noise: []float64{0, 2}, State: make([]float64, 2), Variance: make([]float64, 2)}
	a, slopes := make([]float64, 2), make([]float64, 2)
	must(t, w.Jacobian(2, b.X, b.Input, a, slopes))
	must(t, w.Rollout(2, b))
	for i, at := range [][2]float64{{0.3, 0.2}, {-0.5, -0.4}} {
		want := predict(t, m, row(at[0], at[1])).Members[2]
		within(t, "the state", b.State[i], want.Mean[0]+b.Noise[i]*math.Sqrt(want.Variance[0]), 1e-6)
		within(t, "the end", b.X[i], b.State[i], 0)
		within(t, "the variance", b.Variance[i], want.Variance[0], 1e-8)
		within(t, "the slope in the state", a[i], 0.5+2*math.Cos(2*at[0]), 0.3)
		within(t, "the slope in the action", slopes[i], 2*at[1], 0.3)
	}
	if n := testing.AllocsPerRun(5, func() { _, _ = w.Rollout(0, b), w.Jacobian(0, b.X, b.Input, a, slopes) }); n > 0 {
		t.Errorf("%v allocations", n)
	}

	one := func() []float64 { return []float64{0} }
	for want, err := range map[string]error{
		"no member 4":        w.Rollout(4, b),
		"X[0] is NaN":        w.Rollout(0, Batch{X: []float64{math.NaN()}, Input: one()}),
		"Noise[0] is +Inf":   w.Rollout(0, Batch{X: one(), Input: one(), Noise: []float64{math.Inf(1)}}),
		"multiple of 2":      w.Rollout(0, Batch{X: b.X, Input: one()}),
		"for 0 rollouts":     w.Rollout(0, Batch{Input: one()}),
		"State has 2 values": w.Rollout(0, Batch{X: one(), Input: one(), State: b.State}),
		"need 2, 2 and 2":    w.Jacobian(0, b.X, b.Input, one(), slopes),
		"NewWorkspace":       new(Workspace).Rollout(0, b),
	} {
		if !bad.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

// The released model has a window, so x holds more than the states.
func TestRolloutAndForecastFollowPredict(t *testing.T) {
	m, err := Load("../testdata/v1/model.safetensors")
	must(t, err)
	past := []Row{{[]float64{0.55, 0.48}, []float64{-0.4}, []float64{5.5}}, {[]float64{0.74, 0.39}, []float64{0.9}, []float64{6}}}
	f, err := m.Forecast(past[0], past[1], Row{Action: []float64{0.1}, Disturbance: []float64{5}})
	must(t, err)
	w, err := m.NewWorkspace()
	must(t, err)
	x, err := w.Start(past[0], Row{State: past[1].State})
	must(t, err)
	states := make([]float64, 4)
	must(t, w.Rollout(1, Batch{X: x, Input: []float64{0.9, 6, 0.1, 5}, State: states}))
	if len(f.Mean) != 2 || len(f.Members) != m.Members() || w.Size() <= 2 {
		t.Fatalf("%d steps, %d members, and an x of %d", len(f.Mean), len(f.Members), w.Size())
	}
	first := predict(t, m, past...)
	second := predict(t, m, append(past, Row{first.Members[1].Mean, []float64{0.1}, []float64{5}})...)
	for s := range 2 {
		within(t, "the mean", f.Mean[0][s], first.Mean[s], 1e-5)
		within(t, "the aleatoric variance", f.Aleatoric[0][s], first.Aleatoric[s], 1e-7)
		within(t, "the band's middle", f.Low[1][s]+f.High[1][s], 2*f.Mean[1][s], 1e-9)
		within(t, "the forecast", f.Members[1][1][s], second.Members[1].Mean[s], 1e-5)
		within(t, "the rollout", states[2+s], second.Members[1].Mean[s], 1e-5)
	}
	future := Row{Action: []float64{0}, Disturbance: []float64{5}}
	for _, rows := range [][]Row{nil, {future}, {past[0], future, past[1]}, {past[0], {}}} {
		if _, err := m.Forecast(rows...); !bad.IsInput(err) {
			t.Errorf("%v gave %v", rows, err)
		}
	}
}

func TestAnUndefinedEquationIsAnError(t *testing.T) {
	var rows []Row
	for k := range 40 {
		rows = append(rows, row(1+float64(k%3), 0.5))
	}
	m, err := Fit(t.Context(), &problem.Problem{
		States: []problem.State{{Name: "x", Next: "sqrt(x) + u"}}, Actions: []problem.Action{{Name: "u", Range: []float64{0, 1}}},
	}, [][]Row{rows}, Options{Workers: 1})
	must(t, err)
	w, err := m.NewWorkspace()
	must(t, err)
	must(t, w.Rollout(0, Batch{X: []float64{4}, Input: []float64{1, 1}}))
	_, forecast := m.Forecast(row(-1, 0))
	for _, err := range []error{forecast, w.Rollout(0, Batch{X: []float64{4}, Input: []float64{-3, 0}}), w.Jacobian(0, []float64{-1}, []float64{0}, []float64{0}, []float64{0})} {
		if err == nil || !strings.Contains(err.Error(), "equation of x") {
			t.Error(err)
		}
	}
}

func TestReadAndWriteTo(t *testing.T) {
	m := learn(t, small(), 50, 5)
	var file bytes.Buffer
	if n, err := m.WriteTo(&file); err != nil || int(n) != file.Len() {
		t.Fatal(n, err)
	}
	if _, err := Read(bytes.NewReader(file.Bytes()[:file.Len()/2])); !bad.IsInput(err) {
		t.Errorf("half a file gave %v", err)
	}
	if _, err := Read(iotest.ErrReader(io.ErrClosedPipe)); !errors.Is(err, io.ErrClosedPipe) || bad.IsInput(err) {
		t.Errorf("a broken reader gave %v", err)
	}
	again, err := Read(&file)
	must(t, err)
	if got, want := predict(t, again, row(0.1, 0.2)), predict(t, m, row(0.1, 0.2)); !reflect.DeepEqual(got.Members, want.Members) {
		t.Errorf("got %v, want %v", got.Members, want.Members)
	}
}
