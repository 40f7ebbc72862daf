package numpy

import (
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/testenv"
	"github.com/wary/wary/internal/input/process"
	"github.com/wary/wary/internal/model/ensemble"
)

func TestPredictsWhatWaryDoes(t *testing.T) {
	python := testenv.Python(t, "numpy", "safetensors", "tomllib")
	model, err := dynamics.Load("../../testdata/v1/model.safetensors")
	if err != nil {
		t.Fatal(err)
	}
	for name, window := range map[string][][4]float64{
		"an angle that wraps": {{2.3, 0.7, 0, 5}, {2.7, 0.8, 0.6, 4}, {3.1, 0.85, 0.5, 3}, {-2.75, 0.88, -1, 3.5}},
		"a short history":     {{14, -0.6, -0.3, 7}, {13.7, -0.5, 0.4, 6}},
		"a wild reading":      {{0.5, 1, 1, 500}},
		"a state past range":  {{0, 5, 1, 5}},
	} {
		var rows []dynamics.Row
		for _, r := range window {
			rows = append(rows, dynamics.Row{State: r[:2], Action: r[2:3], Disturbance: r[3:]})
		}
		compare(t, python, name, model, rows)
	}
}

func TestFiltersAndDelays(t *testing.T) {
	python, plant := testenv.Python(t, "numpy", "safetensors", "tomllib"), process.TwoDelays
	log := plant.Log(process.OpenLoop, 1, plant.Rows)
	model, err := ensemble.Refit(t.Context(), plant.Problem("model.hidden=[4]"), log, nil, ensemble.Options{Pool: pool.New(1)})
	if err != nil {
		t.Fatal(err)
	}
	if memory := model.Memory(); memory.Filters == nil || memory.Delays == nil {
		t.Fatalf("the memory is %+v", memory)
	}
	var rows []dynamics.Row
	for row := range 60 {
		if rows = append(rows, dynamics.Row{State: log.State(0, row), Action: log.Input(0, row)}); row == 3 || row == 59 {
			compare(t, python, fmt.Sprint(len(rows), " rows"), (*dynamics.Model)(model), rows)
		}
	}
}

// compare runs predict.py on a model of two states, as this wary writes it.
func compare(t *testing.T, python, name string, model *dynamics.Model, rows []dynamics.Row) {
	t.Helper()
	args := []string{"predict.py", filepath.Join(t.TempDir(), "model.safetensors")}
	if err := model.Save(args[1]); err != nil {
		t.Fatal(err)
	}
	for _, row := range rows {
		values := fmt.Sprint(slices.Concat(row.State, row.Action, row.Disturbance))
		args = append(args, strings.ReplaceAll(strings.Trim(values, "[]"), " ", ","))
	}
	want, err := model.Predict(rows...)
	if err != nil {
		t.Fatal(err)
	}
	out, err := exec.CommandContext(t.Context(), python, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", name, err, out)
	}
	var first, second float64
	if _, err := fmt.Sscan(string(out), &first, &second); err != nil || !(math.Hypot(first-want.Mean[0], second-want.Mean[1]) < 2e-4) {
		t.Errorf("%s: NumPy gives %s, and wary %v", name, strings.TrimSpace(string(out)), want.Mean)
	}
}
