package plan

import (
	"cmp"

	"github.com/wary/wary/problem"
)

// A Horizon is how far plans look ahead.
type Horizon struct {
	Steps   int
	Reason  string // why, if the problem left the choice to the model
	Warning string // if the problem set one that is too short for the model
}

// The shortest and the longest horizon that is chosen.
const shortestHorizon, longestHorizon = 20, 200

// LongestHorizon returns the most steps that a problem's plans can have.
func LongestHorizon(p *problem.Problem) int {
	return cmp.Or(p.Planner.Horizon, max(longestHorizon, p.Planner.Hold))
}

// UsualHorizon returns the horizon that applies until there is a model.
func UsualHorizon(p *problem.Problem) int {
	return cmp.Or(p.Planner.Horizon, max(shortestHorizon, p.Planner.Hold))
}

// HorizonFor returns the horizon of a problem's plans on a model.
func HorizonFor(p *problem.Problem, _ Model) Horizon {
	return Horizon{Steps: UsualHorizon(p)}
}
