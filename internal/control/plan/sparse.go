package plan

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/wary/wary/internal/base/lsq"
	"github.com/wary/wary/internal/base/series"
)

// A rewardSummary sums up what the steps of the data earn, but for those that end an episode.
type rewardSummary struct {
	mean, deviation float64
	flat            bool // they hardly ever tell one state from another
	found           bool // some step stands out from the rest, or has ended an episode
}

func (r rewardSummary) unit() float64 {
	if unit := max(r.deviation, math.Abs(r.mean)/10); unit > 0 {
		return unit
	}
	return 1
}

// rewardOf returns what a transition of the data earns under the present objective.
func (spec *GuideSpec) rewardOf(d *series.Data, e, t int) float64 {
	o := spec.Objective
	if rewards := d.Episodes[e].Reward; o.Learned() && rewards != nil {
		return rewards[t]
	}
	vars := make([]float64, o.Len())
	copy(vars, d.State(e, t))
	copy(vars[o.Action():], d.Input(e, t))
	copy(vars[o.Setpoint():], spec.Setpoints)
	copy(vars[o.NextState():], d.State(e, t+1))
	copy(vars[o.NextSetpoint():], spec.Setpoints)
	copy(vars[o.PrevAction():], d.Input(e, max(t-1, 0))[:len(o.Actions)])
	return o.Reward(vars, false)
}

// survey judges the data's rewards.
func (spec *GuideSpec) survey(d *series.Data) (r rewardSummary) {
	var earned []float64
	var taken [][]float64
	eachTransition(d, 4096, func(e, t int) {
		if reward := spec.rewardOf(d, e, t); finite(reward) && !(d.Episodes[e].Terminated && t == d.Steps(e)-1) {
			earned, taken = append(earned, reward), append(taken, d.Input(e, t)[:len(spec.Objective.Actions)])
		}
	})
	r.found = slices.ContainsFunc(d.Episodes, func(e series.Episode) bool { return e.Terminated })
	if len(earned) == 0 {
		return r
	}
	r.mean, r.deviation = stat.PopMeanStdDev(earned, nil)
	sorted := slices.Sorted(slices.Values(earned))
	tail, last := len(sorted)/20, len(sorted)-1
	if sorted[tail] == sorted[last-tail] {
		r.flat, r.found = true, r.found || sorted[last] > sorted[tail]
	} else {
		r.flat = onlyCostsEffort(earned, taken, r.deviation)
	}
	return r
}

// onlyCostsEffort reports whether the actions, their sizes and their squares explain the rewards.
func onlyCostsEffort(earned []float64, taken [][]float64, deviation float64) bool {
	terms := 1 + 3*len(taken[0])
	if len(earned) < 4*terms {
		return false
	}
	row := make([]float64, 0, terms)
	expand := func(actions []float64) []float64 {
		row = append(row[:0], 1)
		for _, a := range actions {
			row = append(row, a, math.Abs(a), a*a)
		}
		return row
	}
	system := lsq.New(terms, 1)
	for i, actions := range taken {
		system.Add(expand(actions), earned[i:i+1])
	}
	weights := mat.Col(nil, 0, system.Solve(terms, 1e-6))
	for i, actions := range taken {
		if math.Abs(floats.Dot(expand(actions), weights)-earned[i]) > 1e-3*deviation {
			return false
		}
	}
	return true
}
