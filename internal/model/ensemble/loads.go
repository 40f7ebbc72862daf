package ensemble

import (
	"math"

	"github.com/wary/wary/internal/model/greybox"
)

// The Estimator's loads hardly drift, so that noise is not fed back. They are set
// free when a sensor's surprises keep to one side, and that removes an offset.

// adapt takes in a sensor's surprise, and the deviation that was expected of it.
func (e *Estimator) adapt(s int, surprise, deviation float64) {
	const chance, wild = 2.5, 10 // standard errors that noise may explain; the most that one surprise counts
	own, gap := &e.sensors[s], float64(max(e.sensors[s].silent, 1))
	rate := min(gap/16, 0.25)
	if e.model.exact(s) { // an equation may have been so exact that every load is wild
		deviation = max(deviation, math.Abs(surprise)/wild)
	}
	surprise = min(max(surprise/deviation, -wild), wild)
	own.bias += rate * (surprise - own.bias)
	own.square += rate * (surprise*surprise - own.square)
	excess := own.bias*own.bias - chance*chance*rate/(2-rate)
	if excess <= 0 {
		return
	}
	const kept = 0.01 // of the blame, in case the unmeasured states cannot make up the error
	variance, steps := excess*deviation*deviation, gap/rate
	left := max(1-e.blameUnmeasured(s, variance, int(min(steps, 64))), kept)
	*e.unknown.at(s, s) += left * variance / (steps * steps)
}

// blameUnmeasured frees the unmeasured states that could move state s by some variance
// within so many steps, and returns the share of that which they can. A load that the
// user has named comes first, and then one on a state such as a speed.
func (e *Estimator) blameUnmeasured(s int, variance float64, steps int) (share float64) {
	m := e.model
	if !e.hidden {
		return 0
	}
	ofValue, ofLoad := e.reach(s, steps)
	free := func(slot int, reach, most float64) float64 {
		if !(reach > 0 && reach < MaxValue) {
			return 0
		}
		needed := variance / (reach * reach)
		*e.unknown.at(slot, slot) += min(needed, most*most)
		return min(most*most/needed, 1)
	}
	for h, own := range e.sensors {
		if m.isSource(h) { // which may have stood still in the log
			share += free(own.slot, ofValue[h], max(m.Scale(h), greybox.LikelySpread(m.problem.States[h])))
		}
	}
	named := share >= 1
	for h, own := range e.sensors {
		if m.unmeasured(h) && !m.isSource(h) {
			if free(own.slot, ofValue[h], m.norm.change[h]); !named {
				share += free(h, ofLoad[h], m.norm.change[h])
			}
		}
	}
	return min(share, 1)
}

// reach returns the most by which state s moves within so many steps, for a unit of
// each state and for a unit of its load.
func (e *Estimator) reach(s, steps int) (ofValue, ofLoad []float64) {
	slopes, earlier, sums, ofValue, ofLoad := e.scratch[0], e.scratch[1], e.scratch[2], e.scratch[3], e.scratch[4]
	for _, line := range e.scratch {
		clear(line)
	}
	slopes[s] = 1
	for range steps {
		for from := range slopes {
			earlier[from] = 0
			for to, slope := range slopes {
				earlier[from] += slope * e.slopes.of(to, from, 0, true)
			}
			sums[from] += slopes[from]
			ofValue[from], ofLoad[from] = max(ofValue[from], math.Abs(earlier[from])), max(ofLoad[from], math.Abs(sums[from]))
		}
		slopes, earlier = earlier, slopes
	}
	return ofValue, ofLoad
}
