package plan

import (
	"math"
	"slices"
)

// A relief damps the states of a learned model that grow by themselves, beyond
// any action's reach. The cosine of a small angle is one: in the data it falls
// ever faster, but only because the angle grows.
//
// Such growth is either fatal or an artefact, so nothing is lost by planning as
// if it were an artefact. Left alone, it would wreck the rollouts, and the
// regulator would chase it through a chance slope, with an enormous gain.
type relief struct {
	states []int
	gain   []float32 // [those states][x]: each step adds gain · (x − center) to them
	center []float64

	riccati *riccati
	trial   *gain
}

func newRelief(l *linear, center []float64) *relief {
	states, m := len(l.scorer.model.Scale), len(l.scorer.model.Scale)+len(l.scorer.objective.Actions)
	return &relief{
		states: make([]int, 0, states), gain: make([]float32, 0, states*len(center)), center: center,
		riccati: newRiccati(l.n, m), trial: newGain(l.n, m),
	}
}

// find picks the states out, and takes their growth out of the linear model.
//
// It gives each state a weak action of its own, and finds the regulator of least
// effort. The states that need relief are those whose own action it relies on.
func (r *relief) find(l *linear, spreads []float64) {
	const weak, kept = 0.01, 0.5
	c, states := r.riccati, len(l.scorer.model.Scale)
	actions := c.m - states
	r.states, r.gain = r.states[:0], r.gain[:0]
	if l.scorer.model.fitted == nil || !l.unstable() {
		return
	}
	var strongest float64
	clear(c.f)
	for i := range l.n {
		copy(c.row(i), l.row(i))
		for a := range actions {
			if c.row(i)[c.n+a] = l.b[i*len(l.input)+a] * spreads[states+a]; i < states {
				strongest = max(strongest, math.Abs(c.row(i)[c.n+a])/spreads[i])
			}
		}
	}
	for s := range states {
		c.row(s)[c.n+actions+s] = weak * strongest * spreads[s]
	}
	settled := c.settle(r.trial, func() {
		for s := range states {
			c.qRow(s)[s] -= 1e-4 / (spreads[s] * spreads[s])
		}
		for i := c.n; i < c.n+c.m; i++ {
			c.qRow(i)[i]--
		}
	})
	for s := 0; settled && s < states; s++ {
		// Alone, a growth of a takes a gain of a − 1/a.
		a, own := l.row(s)[s], -c.row(s)[c.n+actions+s]*r.trial.feedback[(actions+s)*c.n+s]
		if a > leastGrowth && own > (a-1/a)/2 {
			r.states = append(r.states, s)
		}
	}
	for _, s := range r.states {
		for i := range r.center {
			var gain float64
			if slices.Contains(r.states, i) {
				gain = -l.row(s)[i]
			}
			if i == s {
				gain += kept
			}
			r.gain = append(r.gain, float32(gain))
		}
	}
	for _, s := range r.states {
		for i := range l.n {
			l.row(s)[i], l.row(i)[s] = 0, 0
		}
		clear(l.b[s*len(l.input):][:len(l.input)])
		l.row(s)[s] = kept
	}
}
