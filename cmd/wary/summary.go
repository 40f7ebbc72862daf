package main

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/wary/wary"
	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/app/report"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

// summarise ends a run with what was learned, beside the base policy.
func summarise(p *problem.Problem, episodes []wary.Episode, progress wary.Progress) {
	base, planner := report.Returns(p, episodes, wary.Base), report.Returns(p, episodes, wary.Planner)
	if len(episodes) == 0 {
		console.note("%s, and no new episode.", counted(progress.Steps, "real step"))
		return
	}
	console.note("\n%s, %s and %.1f s. A higher return is better.", counted(progress.Steps, "real step"), counted(progress.Fits, "fit"), episodes[len(episodes)-1].Seconds)
	if len(base) > 0 {
		console.note("Before learning, with %s: %s.", report.BaseName(p), describeReturns(base))
	}
	switch {
	case len(planner) == 0:
		console.note("The planner has no complete episode to judge by.")
	case p.Planner.Kind == "base":
		console.note("With %s: %s.", report.BaseName(p), describeReturns(planner))
	default:
		console.note("With the planner: %s.", describeReturns(planner))
		if len(planner) > 1 && (p.Plant.Task != "" || p.Plant.Gym != "") {
			console.note("Each episode has its own start, so a lower return need not mean a worse model.")
		}
	}
}

// noteParameters gives the parameters that the last model has fitted, if any.
func noteParameters(m *dynamics.Model) {
	if m == nil {
		return
	}
	for _, k := range (*ensemble.Model)(m).Parameters() {
		console.note("The parameter %s is %.3g, with a 90%% interval of %.3g to %.3g.", k.Name, k.Value, k.Interval[0], k.Interval[1])
	}
}

func describeReturns(returns []float64) string {
	if len(returns) == 1 {
		return fmt.Sprintf("a return of %.5g", returns[0])
	}
	return fmt.Sprintf("a mean return of %.5g over %d episodes (%.5g to %.5g)", stat.Mean(returns, nil), len(returns), slices.Min(returns), slices.Max(returns))
}

// suggest says what to try after a run that was not kept.
func suggest(p *problem.Problem, trueModel bool) {
	console.note("\nTo try next:\n  --out DIR         keep the run, with a report to open in a browser")
	if p.Plant.Task != "" && !trueModel {
		console.note("  --true-model      see what the real equations earn from the same starts")
	}
	if p.Plant.Task != "" {
		console.note("  wary init LOG     draft a problem file for a plant of your own")
	} else {
		console.note("  --episodes N      learn for longer")
	}
}
