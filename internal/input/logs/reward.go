package logs

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/wary/wary/internal/input/table"
)

// A pair is a state and the setpoint that it should follow.
type pair struct{ state, setpoint *guess }

// loop returns the words of a heading that name its loop: "TIC 101" for "TIC-101.PV" and "TIC-101.SP".
func loop(h table.Heading) []string {
	const parts = "setpoint sp set point target ref reference desired soll sollwert consigne pv y ist istwert measured actual value data"
	return slices.DeleteFunc(words(h.Stem), func(w string) bool { return slices.Contains(strings.Fields(parts), w) })
}

// affinity is above 0 if a setpoint's name or values show that it is a state's.
func affinity(s, setpoint *guess, alone bool) float64 {
	own, named := loop(setpoint.Heading), loop(s.Heading)
	within := len(own) > 0 && !slices.ContainsFunc(own, func(w string) bool {
		return !slices.ContainsFunc(named, func(n string) bool { return n == w || len(w) > 2 && w[0] > '9' && strings.HasPrefix(n, w) })
	})
	near := 0.25 - s.distance(setpoint)
	switch {
	case s.Unit != "" && setpoint.Unit != "" && table.Fold(s.Unit) != table.Fold(setpoint.Unit) && !within:
		return 0
	case within:
		return 1 + 1/float64(len(named)) + max(near, 0)
	case alone && (len(own) == 0 || len(named) == 0):
		return 1
	}
	return near
}

// pairUp gives each setpoint the state that it is likeliest to be for, if there is one.
func pairUp(states, setpoints []*guess) (pairs []pair) {
	type match struct {
		pair
		affinity float64
	}
	var matches []match
	for _, s := range states {
		for _, setpoint := range setpoints {
			if a := affinity(s, setpoint, len(states)+len(setpoints) == 2); a > 0 {
				matches = append(matches, match{pair{s, setpoint}, a})
			}
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(b.affinity, a.affinity) })
	for _, m := range matches {
		if !slices.ContainsFunc(pairs, func(p pair) bool { return p.state == m.state || p.setpoint == m.setpoint }) {
			pairs = append(pairs, m.pair)
		}
	}
	return pairs
}

// writeReward writes a reward, and returns the setpoints: the log's and, if it needs one, its own.
func (d *draft) writeReward(taken names) []*guess {
	states, setpoints := d.with(state), d.with(setpoint)
	pairs := pairUp(states, setpoints)
	d.printf("\n")
	for _, g := range setpoints {
		if !slices.ContainsFunc(pairs, func(p pair) bool { return p.setpoint == g }) {
			d.printf("# The log does not show which state the setpoint %s is for, so the reward leaves it out.\n", g.name)
		}
	}
	if pairs == nil {
		middle := roundTo(states[0].lo/2+states[0].hi/2, 3)
		pairs = []pair{{states[0], &guess{name: taken.from("target", ""), spread: spread{lo: middle, hi: middle}}}}
		setpoints = append(setpoints, pairs[0].setpoint)
	}
	var costs, aims []string
	for _, p := range pairs {
		miss := fmt.Sprintf("next.%s - %s", p.state.name, p.setpoint.name)
		if p.state.isAngle() {
			miss = "wrap(" + miss + ")"
		}
		costs, aims = append(costs, "("+miss+")^2"), append(aims, p.state.name+" at "+p.setpoint.name)
	}
	for _, g := range d.with(action) {
		// Swinging an action across its range costs as much as missing by a tenth of the state's.
		if weight := 0.01 * math.Pow((pairs[0].state.hi-pairs[0].state.lo)/(g.hi-g.lo), 2); weight > 0 && weight < math.MaxFloat32 {
			costs = append(costs, fmt.Sprintf("%g*(%s - prev.%[2]s)^2", roundTo(weight, 1), g.name))
		}
	}
	d.printf("# A guess: hold %s, and move the actions gently.\n", strings.Join(aims, " and "))
	d.printf("reward = \"-%s\"\n", strings.Join(costs, " - "))
	return setpoints
}
