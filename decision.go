package wary

import (
	"errors"

	"github.com/wary/wary/plant"
)

// A Decision is the answer to an observation. Its slices belong to the agent,
// and are valid until its next Step.
type Decision struct {
	// Action is finite and within its bounds. It is nil if the episode Ended,
	// unless the agent has [Options.ActAtEnd].
	Action []float64 `json:"action"`
	Source Source    `json:"source"`
	Reason string    `json:"reason,omitempty"` // why the fallback acts

	// ExpectedReturn is the members' mean of the plan's summed rewards. Novelty
	// judges the state with the planned action: about 1 is the edge of the data.
	// Both are 0 without a plan.
	ExpectedReturn float64 `json:"expected_return"`
	Novelty        float64 `json:"novelty"`

	// Excess is how far each state is beyond its limit, or 0.
	Excess []float64 `json:"excess"`

	// Ended is set if the observation or the done formula ended the episode.
	// The next observation starts another.
	Ended bool `json:"ended"`
}

// A Source says what chose an action.
type Source string

// The sources of an action.
const (
	Base     Source = "base"
	Planner  Source = "planner"
	Fallback Source = "fallback"
)

// ErrNoAction is Step's error when it has no model, base policy or fallback
// that can give an action.
var ErrNoAction = errors.New("no action to give")

// A reply is the answer to the last observation, kept for a retry. Its exported
// fields are the format of reply.json.
type reply struct {
	Decision
	Seq *int64

	err    error
	final  bool      // a retry gets the same
	action []float64 // the caller's copy
}

// answers reports whether o repeats the observation that r answered.
func (r *reply) answers(o *plant.Observation) bool {
	return r.final && r.Seq != nil && o.Seq != nil && *o.Seq == *r.Seq
}

// handOut returns the reply with a copy of its action, so that nothing a caller
// writes there reaches the plant or a retry.
func (r *reply) handOut() (Decision, error) {
	d := r.Decision
	if d.Action != nil {
		r.action = append(r.action[:0], d.Action...)
		d.Action = r.action
	}
	return d, r.err
}

// answer completes a decision, and remembers it for a retry and for a restart.
func (a *Agent) answer(now *moment, d decision, err error) (Decision, error) {
	d.Excess, d.Ended = now.excess, now.ended
	r := &a.reply
	r.Decision, r.Seq, r.err, r.final = d.Decision, now.Seq, err, err == nil || errors.Is(err, ErrNoAction)
	a.journal.note(&d)
	if err == nil {
		if err := a.journal.saveReply(r); err != nil {
			r.final = false
			return Decision{}, err
		}
	}
	a.observer.commanded(d.Action)
	return r.handOut()
}
