package dynamics_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/internal/model/ensemble"
)

// A pin is what a stored model predicted when its format was released.
type pin struct {
	Model          string
	Rows           []dynamics.Row
	Members        []dynamics.Gaussian
	Novelty        float64
	Reward, Ending []float64 // of each member, if the model has those heads
}

func TestPinnedModelsPredictTheSame(t *testing.T) {
	const dir = "../testdata/v1"
	var pins []pin
	text, err := os.ReadFile(filepath.Join(dir, "predictions.json"))
	if err == nil {
		err = json.Unmarshal(text, &pins)
	}
	if err != nil || len(pins) == 0 {
		t.Fatalf("read %d predictions: %v", len(pins), err)
	}
	for _, name := range kernel.Available() {
		t.Run(name, func(t *testing.T) {
			defer kernel.Use(name)()
			for _, want := range pins {
				m, err := dynamics.Load(filepath.Join(dir, want.Model))
				if err != nil {
					t.Fatal(err)
				}
				want.check(t, m)
			}
		})
	}
}

func (want pin) check(t *testing.T, m *dynamics.Model) {
	same := func(what string, got, pinned []float64, absolute, relative float64) {
		if !slices.EqualFunc(got, pinned, func(a, b float64) bool { return scalar.EqualWithinAbsOrRel(a, b, absolute, relative) }) {
			t.Errorf("%s after %v: the %s is %v, and was %v", want.Model, want.Rows, what, got, pinned)
		}
	}
	got, err := m.Predict(want.Rows...)
	if err != nil {
		t.Fatal(err)
	}
	if len(got.Members) != len(want.Members) {
		t.Fatalf("%s has %d members, and had %d", want.Model, len(got.Members), len(want.Members))
	}
	for i, member := range want.Members {
		same("mean", got.Members[i].Mean, member.Mean, 2e-4, 2e-5)
		same("variance", got.Members[i].Variance, member.Variance, 0, 2e-3)
	}
	same("novelty", []float64{got.Novelty}, []float64{want.Novelty}, 0, 2e-3)
	reward, ending := heads((*ensemble.Model)(m), want.Rows[0])
	same("reward", reward, want.Reward, 1e-3, 0)
	same("chance of ending", ending, want.Ending, 1e-3, 0)
}

// heads returns each member's reward and chance of termination, as a planner sees them.
func heads(m *ensemble.Model, row dynamics.Row) (reward, ending []float64) {
	if !m.Training().Reward {
		return nil, nil
	}
	r := m.NewRollout(1)
	for member := range m.Members() {
		r.Start([]int{member}, kernel.Lanes, ensemble.Window{State: row.State, Input: row.Action}, nil)
		r.Step([]formula.Vec{{Offset: row.Action[0]}}, nil)
		v := r.Reward()
		reward, ending = append(reward, v.Offset+v.Scale*float64(v.X[0])), append(ending, float64(r.Ending()[0]))
	}
	return reward, ending
}
