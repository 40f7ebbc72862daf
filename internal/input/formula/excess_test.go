package formula

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var plane = Scope{Names: []string{"x", "y"}}

func excessesAt(t *testing.T, src string, vars ...float64) (values []float64) {
	t.Helper()
	excesses, err := CompileExcesses(src, plane)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range excesses {
		values = append(values, f.Eval(vars))
	}
	return values
}

func TestExcesses(t *testing.T) {
	for src, want := range map[string][]float64{
		"x <= y":                      {-1},
		"hypot(x, y) > 7":             {2},
		"0 <= x < 2":                  {-3, 1},
		"(x >= 1 and y <= 1) && x<9":  {-2, 3, -6},
		"x <= 1 or y >= 5":            {1},
		"x <= 0 or x >= 4 and y >= 6": {2},
	} {
		if got := excessesAt(t, src, 3, 4); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", src, got, want)
		}
	}
}

func TestExcessIsPositiveWhereTheConstraintIsFalse(t *testing.T) {
	const src = "-1 <= x*y <= 1 and (x >= 0.5 or y <= 0 and x + y >= -1)"
	holds, err := Compile(src, plane)
	if err != nil {
		t.Fatal(err)
	}
	r := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		vars := []float64{r.NormFloat64(), r.NormFloat64()}
		if worst := slices.Max(excessesAt(t, src, vars...)); (worst > 0) != (holds.Eval(vars) == 0) {
			t.Errorf("at %v the excess is %v, and the formula gives %v", vars, worst, holds.Eval(vars))
		}
	}
}

func TestEachExcessReadsItsOwnSlots(t *testing.T) {
	excesses, err := CompileExcesses("y <= 1 and y + x <= 2", plane)
	if err != nil || !slices.Equal(excesses[0].Slots(), []int{1}) || !slices.Equal(excesses[1].Slots(), []int{0, 1}) {
		t.Errorf("got %v, %v", excesses, err)
	}
}

func TestAConstraintIsAnInequality(t *testing.T) {
	for src, want := range map[string]string{
		"x - 1":         "a constraint is an inequality",
		"x <= 1 and y":  "at character 12",
		"not (x <= 1)":  "a constraint is an inequality",
		"x == y":        "allow a margin",
		"x <= 1 or z>0": `unknown name "z"`,
	} {
		if _, err := CompileExcesses(src, plane); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", src, err, want)
		}
	}
}
