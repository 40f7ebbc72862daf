package formula

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/wary/wary/internal/base/bad"
)

var vehicle = Layout{
	States: []string{"x", "v"}, Actions: []string{"u"}, Setpoints: []string{"goal"}, Step: 0.5,
	Library: Library{
		Parameters: map[string]float64{"drag": 0.25},
		Parts: map[string]string{
			"gap": "abs(x - goal)", "cost": "gap^2 + drag*step*v", "effort": "u^2", "gain": "gap - next.gap",
			"safe": "gap <= 3 and v >= 1", "a": "1 + b", "b": "2*next.c", "c": "a", "typo": "x +",
		},
	},
}

// x, v, u, goal, next.x, next.v, next.goal, prev.u
var oneStep = []float64{1, 8, 3, 5, 4, 16, 6, -1}

func TestPartsStandForTheirFormulas(t *testing.T) {
	for src, want := range map[string]float64{
		"gap": 4, "-gap^2": -16, "2*cost": 34, "next.gap": 2, "next.cost": 6, "gain - effort": -7, "drag": 0.25, "safe": 0, "next.safe": 1,
	} {
		if got := compile(t, src, vehicle.RewardScope()).Eval(oneStep); got != want {
			t.Errorf("%s is %v, want %v", src, got, want)
		}
	}
	if got := compile(t, "cost", vehicle.PolicyScope()).Slots(); !slices.Equal(got, []int{0, 1, 3}) {
		t.Errorf("cost reads the slots %v", got)
	}
}

func TestAPartIsComputedOnce(t *testing.T) {
	s := Scope{Names: []string{"x"}, Library: Library{Parts: map[string]string{"p0": "x + 1", "q0": "x <= 1"}}}
	for i := range 60 {
		s.Parts[fmt.Sprint("p", i+1)] = fmt.Sprintf("p%d + p%[1]d", i)
		s.Parts[fmt.Sprint("q", i+1)] = fmt.Sprintf("q%d or q%[1]d", i)
	}
	if f := compile(t, "p60", s); len(f.tape) != 63 || f.Eval([]float64{2}) != 3<<60 {
		t.Errorf("the tape has %d nodes, and gives %v", len(f.tape), f.Eval([]float64{2}))
	}
	if excesses, err := CompileExcesses("q60", s); err != nil || len(excesses[0].tape) != 63 {
		t.Errorf("as a constraint: %v", err)
	}
}

func TestAPartMayStateAConstraint(t *testing.T) {
	excesses, err := CompileExcesses("safe and next.safe and next.gap <= 7", vehicle.RewardScope())
	var got []float64
	for _, f := range excesses {
		got = append(got, f.Eval(oneStep))
	}
	if err != nil || !slices.Equal(got, []float64{1, -1, -5}) {
		t.Errorf("the excesses are %v, %v", got, err)
	}
}

func checkRefused(t *testing.T, src string, s Scope, want string) {
	t.Helper()
	if _, err := Compile(src, s); !bad.IsInput(err) || !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want %q", src, err, want)
	}
}

func TestMistakesInParts(t *testing.T) {
	for src, want := range map[string]string{
		"a":           `in define.c, taken after the step: at character 1 of "a": a is defined by itself: a -> b -> c -> a`,
		"1 + typo":    `in define.typo: at character 4 of "x +": the formula ends too soon`,
		"next.effort": "next.u is not known here",
		"next.gain":   "next.gap has no value a step later",
		"prev.gap":    "prev. is for actions",
		"next.drag":   "next. is for states and setpoints",
		"gapp":        `did you mean "gap"?`,
	} {
		checkRefused(t, src, vehicle.RewardScope(), want)
	}
	checkRefused(t, "effort", vehicle.PolicyScope(), `in define.effort: at character 1 of "u^2": this formula is used before u is chosen`)

	s := Scope{Names: []string{"x"}, Library: Library{Parts: map[string]string{"p0": "x"}}}
	for i := range 100 {
		s.Parts[fmt.Sprint("p", i+1)] = fmt.Sprint("p", i)
	}
	s.Parts["long"], s.Parts["longer"] = "x"+strings.Repeat("+x", 1500), "x"+strings.Repeat("*x", 1500)
	checkRefused(t, "p100", s, "more than 64 deep")
	checkRefused(t, "long + longer", s, "more than 5000 names")
	compile(t, "long + long + p63", s)
}
