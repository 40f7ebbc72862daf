package effect

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/wary/wary/problem"
)

const (
	convincing = 5    // standard errors, or a test as unlikely to pass by chance
	rounding   = 0.01 // of an action's usual change: less movement of its own is arithmetic
	exact      = 1e-3 // of a state's usual change: no model is believed to predict better
	bold       = 0.1  // of an action's range: movement that is too large to be noise
)

// identify fills in the findings, and the linear responses.
func (s *Study) identify(actions []problem.Action, steps int) {
	all := func(f Finding) []Finding { return slices.Repeat([]Finding{f}, len(s.states)) }
	s.Findings = slices.Repeat([][]Finding{all(Untested)}, len(actions))
	history, lags := s.history(), spans(min(s.spansEach(), 12), s.reach)
	const spare = 8 // rows beyond the columns
	if columns := len(history) + max(len(lags), 2)*len(actions); columns+spare > len(s.rows) || columns > 2*mostColumns {
		return
	}
	s.Linear = s.respond(steps)

	own, columns := s.ownMovement(history), history
	for _, x := range own {
		columns = append(columns, s.past(x, lags)...)
	}
	fit := regress(columns, s.lagged(s.changes, 0))
	misses := fit.residuals(len(columns))
	for a, x := range own {
		switch {
		case s.scale[len(s.states)+a] == 0:
			s.Findings[a] = all(Constant)
		case s.tied(a):
			s.Findings[a] = all(Tied)
		case squares(x) == 0:
			s.Findings[a] = all(Feedback)
		default:
			first := len(history) + a*len(lags)
			s.Findings[a] = s.answers(a, x, fit, misses, first, first+len(lags))
			if !slices.Contains(s.Findings[a], Seen) && rms(x)*s.scale[len(s.states)+a] < bold*width(&actions[a]) {
				s.Findings[a] = all(Feedback)
			}
		}
	}
}

// answers says which states answer an action's own movement, whose past is in
// columns from:to of the fit.
func (s *Study) answers(action int, own signal, fit *regression, misses [][]float64, from, to int) []Finding {
	predicts, modulated := make([]bool, len(s.states)), make([]bool, len(s.states))
	z := make([]float64, len(s.states))
	s.Z = append(s.Z, z)
	for i, explained := range fit.explained(from, to) {
		noise := squares(misses[i]) + exact*exact*squares(fit.targets[i])
		z[i] = significance(explained, noise, float64(to-from), float64(len(s.rows)-len(fit.columns)))
		predicts[i] = z[i] > convincing
		modulated[i] = noise > 0 && s.modulated(own, misses[i], noise)
	}
	// That test misses an effect that passes through another state, and may credit
	// one action with another's. Once the movement is known to be real, the step
	// responses tell better where it goes.
	if slices.Contains(predicts, true) {
		if responds := s.Linear.responds(action); slices.Contains(responds, true) {
			predicts = responds
		}
	}
	findings := make([]Finding, len(s.states))
	for i := range findings {
		if findings[i] = NoneSeen; predicts[i] || modulated[i] {
			findings[i] = Seen
		}
	}
	return findings
}

// width returns the distance between an action's bounds, which may be infinite.
func width(a *problem.Action) float64 {
	for _, bounds := range [][]float64{a.Values, a.Range} {
		if len(bounds) > 1 {
			return floats.Max(bounds) - floats.Min(bounds)
		}
	}
	return math.Inf(1)
}

// slow is the time constant of the filters that stand in for an integrator.
func (r *record) slow() float64 { return float64(r.reach) / 2 }

// history returns the columns that describe the states and disturbances up to each row.
func (r *record) history() [][]float64 {
	measured := slices.Concat(r.states, r.disturbances)
	columns := append(r.lagged(r.circle, 0), r.column(func(int) float64 { return 1 }))
	lags := spans(min(r.spansEach(), 24), r.reach)
	for _, x := range measured {
		columns = append(columns, r.past(x, lags)...)
	}
	if len(lags) > 1 {
		columns = append(columns, r.smoothed(measured, r.slow())...)
	}
	return columns
}

// ownMovement returns what the history leaves unexplained of each action.
//
// An integrator is the action's last value plus a little of the state or, where
// that value is noisy, the same with both filtered. No more of the action's past
// is used, since it would explain away a smooth or periodic test signal.
func (r *record) ownMovement(history [][]float64) (own []signal) {
	last := r.lagged(r.actions, 1)
	fit := regress(slices.Concat(history, last, r.smoothed(r.actions, r.slow())), r.lagged(r.actions, 0))
	for a, left := range fit.residuals(len(fit.columns)) {
		x := make(signal, len(r.age))
		change := floats.Distance(fit.targets[a], last[a], 2)
		if change == 0 { // it was set as each episode began, and answers nothing
			copy(x, r.actions[a])
		} else if floats.Norm(left, 2) > rounding*change {
			for i, t := range r.rows {
				x[t] = left[i]
			}
		}
		own = append(own, x)
	}
	return own
}

// tied reports whether an action is a blend of the others but for noise, and
// notes the likest. Noise on two copies of one signal would pass the test of
// significance, since their mean is a better copy than either.
func (s *Study) tied(a int) bool {
	if len(s.actions) == 1 {
		return false
	}
	likeness := 0.0
	for b, other := range s.actions {
		if c := math.Abs(floats.Dot(s.actions[a], other)); b != a && c >= likeness {
			s.Partner[a], likeness = b, c
		}
	}
	others := slices.Delete(slices.Clone(s.actions), a, a+1)
	left := regress(others, s.actions[a:a+1]).residuals(len(others))[0]
	const slight, white = 0.2, 0.3
	return rms(left) < rounding || rms(left) < slight && stat.Correlation(left[1:], left[:len(left)-1], nil) < white
}

// significance is the F test of some columns, as the number of standard errors
// that chance would exceed as rarely.
func significance(explained, left, columns, freedom float64) float64 {
	if !(explained > 0) {
		return 0
	}
	chance := mathext.RegIncBeta(freedom/2, columns/2, left/(left+explained))
	return -distuv.UnitNormal.Quantile(min(max(chance/2, 1e-300), 0.5))
}

// modulated looks for an effect whose sign depends on the state, as a thrust's
// does on the heading: does the movement times some state explain the misses of
// the next two rows? Such products are spiky, so the standard error is White's.
func (r *record) modulated(own signal, misses []float64, noise float64) bool {
	const mostStates = 32
	factors := slices.Concat(r.circle, r.states)
	product := make([]float64, len(r.rows))
	for lag := range 2 {
		for _, factor := range factors[:min(len(factors), mostStates)] {
			for i, t := range r.rows {
				product[i] = factor[t] * own[t-min(lag, r.age[t])]
			}
			size := squares(product)
			slope := floats.Dot(product, misses) / size
			if !(slope*slope*size > convincing*convincing*noise/float64(len(r.rows))) {
				continue
			}
			var variance float64
			for i, x := range product {
				term := x * (misses[i] - slope*x) / size
				variance += term * term
			}
			if slope*slope > convincing*convincing*variance {
				return true
			}
		}
	}
	return false
}
