package effect

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/wary/wary/problem"
)

const (
	convincing = 5    // standard errors, or a test as unlikely to pass by chance
	exact      = 1e-3 // of a state's usual change: no model is believed to predict better
)

// identify fills in the findings, and the linear responses.
func (s *Study) identify(actions []problem.Action, steps int) {
	all := func(f Finding) []Finding { return slices.Repeat([]Finding{f}, len(s.states)) }
	s.Findings = slices.Repeat([][]Finding{all(Untested)}, len(actions))
	const mostSpans, spareRows = 12, 8
	t := trial{record: s.record, history: s.history(), lags: spans(min(s.spansEach(rowsPerColumn), mostSpans), s.reach)}
	columns := 1 + len(t.history.columns) + max(len(t.lags), len(t.history.spans), 2)*len(actions)
	if t.freedom = len(s.rows) - columns; t.freedom < spareRows || columns > 2*mostColumns {
		return
	}
	model := s.fitLinear()
	s.Linear, t.misses = s.respond(model, steps), model.misses
	s.Closed = t.closed()
	for a, m := range s.movements(t.history, actions) {
		var tied bool
		switch s.Partner[a], tied = s.partner(a); {
		case s.scale[len(s.states)+a] == 0:
			s.Findings[a] = all(Constant)
		case tied:
			s.Findings[a] = all(Tied)
		case m.signal == nil:
			s.Findings[a] = all(Feedback)
		default:
			if s.Findings[a] = t.answers(a, m, s.Linear.responds(a)); !slices.Contains(s.Findings[a], Seen) {
				s.Findings[a] = all(t.silence(m))
			}
		}
	}
}

// A trial tests whether the states answer the actions' movements.
type trial struct {
	*record
	history history
	lags    []span      // of a movement
	freedom int         // the rows less the columns, at the least
	misses  [][]float64 // [state]: the linear model's errors
}

// answers says which states answer an action's movement, given those that respond
// to it in the linear model. That model follows an effect through other states,
// but is to be believed only once the movement is known not to be noise.
func (t trial) answers(action int, m movement, responds []bool) []Finding {
	seen := responds
	if found := slices.Contains(responds, true); !found || !m.deliberate {
		if predicts := t.predicts(action, m); !found || !slices.Contains(predicts, true) {
			seen = predicts
		}
	}
	isCause := m.free || slices.Contains(seen, true)
	findings := make([]Finding, len(seen))
	for s := range findings {
		if findings[s] = NoneSeen; seen[s] || isCause && t.modulated(m.signal, s) {
			findings[s] = Seen
		}
	}
	return findings
}

// predicts says which states' changes an action's movement helps to predict,
// beyond what the history and the other actions do.
func (t trial) predicts(action int, m movement) (helps []bool) {
	columns, others := slices.Concat(t.ones(), t.history.columns), t.lags
	if len(t.history.spans) > len(others) {
		others = t.history.spans
	}
	for other, x := range t.actions {
		if other != action {
			columns = append(columns, t.past(x, others)...)
		}
	}
	without := len(columns)
	fit := regress(append(columns, t.past(m.signal, t.lags)...), t.lagged(t.changes, 0))
	before, freedom := fit.residuals(without), float64(len(t.rows)-len(fit.columns))
	for s, after := range fit.residuals(len(fit.columns)) {
		// In a long log even a by-product of logging a controller is significant. So
		// unless the movement is ample, it must at some time stand out from the noise.
		const standsOut = 0.65
		part, noise := floats.SubTo(before[s], before[s], after), t.noise(s, after)
		helps = append(helps, significance(squares(part), noise, float64(len(t.lags)), freedom) > convincing &&
			(m.ample || peak(part) > standsOut*math.Sqrt(noise/freedom)))
	}
	return helps
}

// closed reports whether some action answers some state's misses.
func (t trial) closed() bool {
	for _, u := range t.actions {
		after := func(miss, steps int) (float64, bool) {
			if row := t.rows[miss] + steps; row < len(u) && t.age[row] >= steps {
				return u[row], true
			}
			return 0, false
		}
		if slices.ContainsFunc(t.misses, func(misses []float64) bool { return Answers(misses, after) }) {
			return true
		}
	}
	return false
}

// noise returns the sum of a state's squared misses.
func (r *record) noise(state int, misses []float64) float64 {
	return squares(misses) + exact*exact*squares(r.changes[state])
}

// silence explains a movement that no state answers.
func (t trial) silence(m movement) Finding {
	const enough = 200 // rows
	switch {
	case !m.free:
		return Feedback
	case !m.deliberate:
		return Faint
	case t.freedom < enough:
		return Untested
	}
	return NoneSeen
}

// peak returns the greatest RMS of a few consecutive values.
func peak(x []float64) (greatest float64) {
	const few = 32
	for from := 0; from == 0 || from+few <= len(x); from += few / 4 {
		greatest = max(greatest, rms(x[from:min(from+few, len(x))]))
	}
	return greatest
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

// significance is the F test of some columns, as the number of standard errors
// that chance would exceed as rarely.
func significance(explained, left, columns, freedom float64) float64 {
	if !(explained > 0 && left > 0) {
		return 0
	}
	chance := mathext.RegIncBeta(freedom/2, columns/2, left/(left+explained))
	return -distuv.UnitNormal.Quantile(min(max(chance/2, 1e-300), 0.5))
}

// modulated looks for an effect whose sign depends on the state, as a thrust's
// does on the heading: does the movement times some state explain the misses of
// the next two rows? Such products are spiky, so the standard error is White's.
func (t trial) modulated(movement signal, state int) bool {
	const mostFactors = 32
	factors, misses := slices.Concat(t.circle, t.states), t.misses[state]
	usual, product := t.noise(state, misses)/float64(t.freedom), make([]float64, len(t.rows))
	for lag := range 2 {
		for _, factor := range factors[:min(len(factors), mostFactors)] {
			for i, row := range t.rows {
				product[i] = factor[row] * movement[row-min(lag, t.age[row])]
			}
			size := squares(product)
			slope := floats.Dot(product, misses) / size
			if !(slope*slope*size > convincing*convincing*usual) {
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
