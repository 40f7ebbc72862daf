package wary

import (
	"fmt"
	"math"
)

// The monitor compares each transition with the model's prediction of it. It
// tells a model that is somewhat off, which the planner's offset can make up
// for, from one that no longer describes the plant.
type monitor struct {
	states []residuals

	distrusted model // the one in use when the mismatch began; nil if there is none
	since      int   // transitions of the run at that time
	endedAt    int   // and when the last mismatch ended
	repeats    int   // mismatches in close succession, less one
}

// residuals sums up the errors in one state. The counts rise at each step that
// gives evidence, and fall at each that does not, so that no single row matters.
type residuals struct {
	kind        FaultKind
	mean        float64 // of the last few errors
	size        float64 // their mean size
	deviation   float64 // that the model allowed for
	novel       bool    // the severe errors began outside the model's data
	drift, lost float64 // evidence of Drift and of Mismatch, in steps
	calmAt      int     // transitions when there was last no sign of either
}

const (
	driftSteps    = 20
	mismatchSteps = 12
	retrySteps    = 100 // after which a model that has not changed is tried again
	closeSteps    = 300 // after a mismatch, within which another doubles that wait
)

// check takes in a moment's transition, which the model m has predicted.
// Saturated says that an action was at a bound.
func (mo *monitor) check(m *learnedModel, from, now *moment, saturated bool, a *alarms) {
	mayRetry := mo.distrusted != model(m) || now.steps-mo.since >= retrySteps<<min(mo.repeats, 10)
	lost := false
	for s := range mo.states {
		if now.screen.Variable(s).Sparse {
			continue // the estimator answers its surprises
		}
		r, expected := &mo.states[s], now.expected[s]
		change := m.ensemble.Difference(s, now.readings[s], from.readings[s])
		if r.lost == 0 && math.Abs(change-expected.Change) > severe(expected.Deviation, m.strides[s]) {
			r.novel = m.noveltyBefore(now) > 2
		}
		r.add(change-expected.Change, change, expected.Deviation, m.strides[s], saturated)
		if r.drift == 0 && r.lost == 0 {
			r.calmAt = now.steps
		}
		switch {
		case r.lost >= mismatchSteps, r.kind == Mismatch && (r.lost > 0 || !mayRetry):
			r.kind, lost = Mismatch, true
		case r.drift >= driftSteps, r.kind != "" && r.drift > 0:
			r.kind = Drift
		default:
			r.kind = ""
		}
		name := now.screen.Variable(s).Name
		a.set(now, name, true, r.kind, func() string { return r.describe(name) })
	}
	switch {
	case lost && mo.distrusted == nil:
		mo.begin(m, now.steps)
	case !lost && mo.distrusted != nil:
		mo.distrusted, mo.endedAt = nil, now.steps
	}
}

func (mo *monitor) begin(m model, steps int) {
	if mo.repeats++; mo.endedAt == 0 || steps-mo.endedAt > closeSteps {
		mo.repeats = 0
	}
	mo.distrusted, mo.since = m, steps
}

// acquit forgets the evidence against the model, whose errors were a frozen sensor's.
func (mo *monitor) acquit() {
	clear(mo.states)
	mo.distrusted = nil
}

// onset returns the count of transitions after which the present severe errors
// began, or 0 if there are none.
func (mo *monitor) onset(steps int) (onset int) {
	for _, r := range mo.states {
		if r.lost >= 2 {
			onset = max(onset, r.calmAt, steps-2*driftSteps, 1)
		}
	}
	return onset
}

// severe returns the least error that counts towards a mismatch.
func severe(deviation, stride float64) float64 { return max(5*deviation, 1.5*stride) }

// add takes in one error. Deviation is what the model itself allowed for, and
// stride is the state's usual change in a step.
func (r *residuals) add(miss, change, deviation, stride float64, saturated bool) {
	r.deviation = deviation
	size, bound, weight := math.Abs(miss), severe(deviation, stride), 1.0
	switch {
	case size > max(10*deviation, 12*stride):
		weight = 2
	case r.novel: // errors are to be expected there, until a refit
		weight = 0.25
	}

	// A steady error does no harm while the actions have room to make up for it.
	harmful := saturated || math.Abs(miss-r.mean) > bound/2
	switch {
	case size > bound && size > math.Abs(change)/2 && harmful:
		r.lost = min(r.lost+weight, mismatchSteps)
	case size < bound || r.kind != Mismatch:
		r.lost = max(r.lost-1, 0)
	}
	if size > max(2.5*deviation, stride/4) {
		r.drift = min(r.drift+1, driftSteps)
	} else {
		r.drift = max(r.drift-1, 0)
	}
	r.mean += (miss - r.mean) / 4
	r.size += (size - r.size) / 8
}

func (r *residuals) describe(state string) string {
	what := "is predicting state " + state + " poorly"
	if r.kind == Mismatch {
		what = "no longer predicts state " + state
	}
	return fmt.Sprintf("the model %s: it misses by %.3g a step, where it expects %.3g; the plant, a load or an actuator may have changed", what, r.size, r.deviation)
}

// restore takes up a fault of the model that was in force when a run stopped.
func (mo *monitor) restore(state int, kind FaultKind, m model, steps int) {
	r := &mo.states[state]
	if r.kind, r.drift = kind, driftSteps; kind == Mismatch {
		if r.lost = mismatchSteps; mo.distrusted == nil {
			mo.begin(m, steps)
		}
	}
}
