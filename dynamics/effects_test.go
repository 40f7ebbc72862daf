package dynamics_test

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/problem"
)

func TestEffectsTravelInTheFile(t *testing.T) {
	// x follows twice a, three steps late. b never moves.
	rng, rows, x, pipe := rand.New(rand.NewPCG(1, 2)), []dynamics.Row(nil), 0.0, make([]float64, 3)
	for t := range 500 {
		pipe = append(pipe, rng.Float64())
		rows = append(rows, dynamics.Row{State: []float64{x}, Action: []float64{pipe[t+3], 7}})
		x += 0.5*(2*pipe[t]-x) + 0.01*rng.NormFloat64()
	}
	fitted, err := dynamics.Fit(t.Context(), &problem.Problem{
		States: []problem.State{{Name: "x"}}, Actions: []problem.Action{{Name: "a"}, {Name: "b"}},
		Model: problem.Model{Members: 2, Hidden: []int{8}, History: 4},
	}, [][]dynamics.Row{rows}, dynamics.Options{})
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "model")
	if err := fitted.Save(path); err != nil {
		t.Fatal(err)
	}
	m, err := dynamics.Load(path)
	if err != nil || !reflect.DeepEqual(m.Effects(), fitted.Effects()) {
		t.Fatalf("%+v became %+v, %v", fitted.Effects(), m.Effects(), err)
	}
	a, b := m.Effects()[0], m.Effects()[1]
	if at := a.Response[0]; !a.Seen || a.DeadTime != 3 || a.Settling != 8 || at.Low > 1.5 || at.High < 1.5 || at.High-at.Low > 0.3 {
		t.Errorf("%+v", a)
	}
	if b.Identified || b.DeadTime != -1 || !math.IsInf(b.Response[0].High, 1) || !strings.Contains(m.Finding(), "b never moves") {
		t.Errorf("%+v: %s", b, m.Finding())
	}
	if old, err := dynamics.Load("../testdata/v1/model.safetensors"); err != nil || old.Effects() != nil || old.Finding() != "" {
		t.Errorf("a model of version 1 has %+v, %v", old.Effects(), err)
	}
}
