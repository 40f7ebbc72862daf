package lab

import (
	"math"
	"testing"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/app/sweep"
)

func ExampleTargets() {
	targets := NewTargets()
	targets.Check("speed", "2 times", false, "%.1f times", 1.5)
	targets.Skip("bf16", "3 times", "no hardware")
	targets.Print()
	// Output:
	// | What | Target | Measured | Met |
	// |---|---|---|---|
	// | speed | 2 times | 1.5 times | **no** |
	// | bf16 | 3 times | not measured: no hardware |  |
}

func TestFiguresOfARun(t *testing.T) {
	run := sweep.Finished{Episodes: []wary.Episode{
		{Policy: wary.Base, Number: 2, TotalSteps: 100, Return: 1},
		{Policy: wary.Planner, Number: 1, TotalSteps: 200, Return: 10},
		{Policy: wary.Planner, Number: 2, TotalSteps: 300, Return: 30},
		{Policy: wary.Planner, Number: 3, TotalSteps: 400, Return: 20},
		{Policy: wary.Planner, Number: 4, TotalSteps: 500, Return: 40},
	}}
	if got := Returns(&sweep.Cell{Runs: []sweep.Finished{run}}, 2, 3)[0]; got != 25 {
		t.Errorf("planner episodes 2-3 average %g, want 25", got)
	}
	soon, never := Reached(run, 30), Reached(run, 41)
	if soon != 300 || !math.IsInf(never, 1) {
		t.Errorf("reached 30 at %g and 41 at %g", soon, never)
	}
	if got := Median([]float64{never, 100, soon, 200}); got != 250 {
		t.Errorf("the median is %g, want 250: a seed that never gets there counts as the slowest", got)
	}
}

func TestAPlainTableHasNoTargets(t *testing.T) {
	targets := NewTargets()
	targets.Check("Time", "under 2 s", false, "%d s", 3)
	targets.Report("Memory", "%d MB", 28)
	for plain, want := range map[bool]string{
		false: "| What | Target | Measured | Met |\n|---|---|---|---|\n| Time | under 2 s | 3 s | **no** |\n| Memory |  | 28 MB |  |\n\n",
		true:  "| What | Measured |\n|---|---|\n| Time | 3 s |\n| Memory | 28 MB |\n\n",
	} {
		if got := targets.markdown(plain); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
}
