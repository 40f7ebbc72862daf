package policy

import (
	"math"
	"slices"
	"strconv"

	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/problem"
)

// InBounds returns the nearest value to want that action i may ever take while
// the setpoints are as given.
func InBounds(p *problem.Problem, i int, want float64, setpoints []float64) float64 {
	low, high := p.ActionRange(i, setpoints)
	return plan.AllowedWithin(&p.Actions[i], low, high, want, math.NaN())
}

// Restrain holds an action to its bounds, to max_change and to min_steps. Held
// gives the steps for which each of the previous actions has stood.
func Restrain(p *problem.Problem, action, previous []float64, held []int, setpoints []float64) {
	for i, want := range action {
		steps := 0
		if p.Actions[i].MinSteps != nil {
			steps = held[i]
		}
		action[i] = Restrained(p, i, want, previous[i], steps, setpoints)
	}
}

// Restrained is Restrain for action i alone.
func Restrained(p *problem.Problem, i int, want, previous float64, held int, setpoints []float64) float64 {
	a := &p.Actions[i]
	if a.MinSteps != nil {
		if at := nearest(a, previous); held < a.MinSteps[slices.Index(a.Values, at)] {
			want = at
		}
	}
	low, high := p.ActionRange(i, setpoints)
	return plan.AllowedWithin(a, low, high, want, previous)
}

// Same reports whether an action counts as unchanged between two values. A plant
// may report one of a list of values a little off.
func Same(a *problem.Action, x, y float64) bool {
	return x == y || len(a.Values) > 0 && nearest(a, x) == nearest(a, y)
}

func nearest(a *problem.Action, v float64) float64 { return plan.Allowed(a, v, math.NaN()) }

// Rest writes the action of a plant that was just reset and does not say: a
// constant fallback, or else the allowed value nearest to zero.
func Rest(p *problem.Problem, action []float64) {
	setpoints := make([]float64, len(p.Setpoints))
	for i := range setpoints {
		setpoints[i], _ = p.Setpoints[i].At(0)
	}
	for i := range action {
		want, _ := strconv.ParseFloat(p.Actions[i].Fallback, 64)
		action[i] = InBounds(p, i, want, setpoints)
	}
}
