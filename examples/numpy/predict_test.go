package numpy

import (
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/testenv"
)

func TestPredictsWhatWaryDoes(t *testing.T) {
	python := testenv.Python(t, "numpy", "safetensors", "tomllib")
	model, err := dynamics.Load("../../testdata/v1/model.safetensors")
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "model.safetensors") // as this wary writes it
	if err := model.Save(path); err != nil {
		t.Fatal(err)
	}
	for name, window := range map[string][][4]float64{
		"an angle that wraps": {{2.3, 0.7, 0, 5}, {2.7, 0.8, 0.6, 4}, {3.1, 0.85, 0.5, 3}, {-2.75, 0.88, -1, 3.5}},
		"a short history":     {{14, -0.6, -0.3, 7}, {13.7, -0.5, 0.4, 6}},
		"a wild reading":      {{0.5, 1, 1, 500}},
		"a state past range":  {{0, 5, 1, 5}},
	} {
		args, rows := []string{"predict.py", path}, []dynamics.Row{}
		for _, r := range window {
			args = append(args, fmt.Sprintf("%g,%g,%g,%g", r[0], r[1], r[2], r[3]))
			rows = append(rows, dynamics.Row{State: r[:2], Action: r[2:3], Disturbance: r[3:]})
		}
		want, err := model.Predict(rows...)
		if err != nil {
			t.Fatal(err)
		}
		out, err := exec.CommandContext(t.Context(), python, args...).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", name, err, out)
		}
		var bearing, rate float64
		if _, err := fmt.Sscan(string(out), &bearing, &rate); err != nil || !(math.Hypot(bearing-want.Mean[0], rate-want.Mean[1]) < 2e-4) {
			t.Errorf("%s: NumPy gives %s, and wary %v", name, strings.TrimSpace(string(out)), want.Mean)
		}
	}
}
