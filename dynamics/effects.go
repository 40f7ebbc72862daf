package dynamics

import (
	"math"

	"github.com/wary/wary/internal/model/effect"
)

// An Effect is the model's response of one state to a step in one action.
type Effect struct {
	Action, State string

	// Identified is true if the training data could show the effect. Where it is
	// false, the response may have the wrong size or sign. Seen is true if the data
	// also showed that there is one.
	Identified, Seen bool

	// Response is at 5 steps, at 20 and, if the data is long enough, further.
	Response []Response

	// DeadTime is the number of steps in which the state does not yet move, and
	// Settling the step from which it stays within 5% of its end. Each is -1 unless
	// the effect was Seen, and Settling also if the state goes on moving.
	DeadTime, Settling int
}

// A Response is the change in a state some steps after a step in an action, for
// each unit of that step.
type Response struct {
	Steps     int
	Change    float64
	Low, High float64 // a 90% interval; infinite where the data sets no bound
}

// Effects returns the effect of the first action on each state, then that of the
// second, and so on. It is nil for a model from a file of version 1.
func (m *Model) Effects() (effects []Effect) {
	model, err := m.inner()
	if err != nil {
		return nil
	}
	steps := func(n *int) int {
		if n == nil {
			return -1
		}
		return *n
	}
	for _, e := range model.Effects() {
		public := Effect{
			Action: e.Action, State: e.State, Identified: e.Identified, Seen: e.Finding == effect.Seen,
			DeadTime: steps(e.DeadTime), Settling: steps(e.Settling),
		}
		for _, at := range e.Response {
			r := Response{at.Steps, at.Change, math.Inf(-1), math.Inf(1)}
			if at.Interval != nil {
				r.Low, r.High = at.Interval[0], at.Interval[1]
			}
			public.Response = append(public.Response, r)
		}
		effects = append(effects, public)
	}
	return effects
}

// Finding says what the training data left open, and what test would settle it.
// It is empty if the data left nothing open.
func (m *Model) Finding() string {
	model, err := m.inner()
	if err != nil {
		return ""
	}
	return model.Effects().Finding(model.Problem())
}
