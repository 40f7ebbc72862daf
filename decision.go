package wary

import (
	"errors"
	"slices"
)

// A Decision is the answer to an observation. Its slices belong to the agent,
// and are valid until its next Step.
type Decision struct {
	// Action is finite and within its bounds. It is nil if the episode Ended,
	// unless the agent has [Options.ActAtEnd], and if the Source is None.
	Action []float64 `json:"action"`
	Source Source    `json:"source"`
	Reason string    `json:"reason,omitempty"` // why the fallback acts, or nothing does

	// Advisory marks the actions that must not be applied: those in the mode Advise,
	// or all of them if the plant Withheld its permission. It is nil if there are none.
	Advisory []bool `json:"advisory,omitempty"`

	// Row numbers the run's observations from 1, as the rows of transitions.csv.
	Row int `json:"row,omitempty"`

	// ExpectedReturn is the members' mean of the plan's summed rewards. Novelty
	// judges the state with the planned action: about 1 is the edge of the data.
	// Both are 0 without a plan.
	ExpectedReturn float64 `json:"expected_return"`
	Novelty        float64 `json:"novelty"`

	// Excess is how far each state is beyond its limit, or 0.
	Excess []float64 `json:"excess"`

	// ConstraintExcess is the same for each constraint, over the step that led here.
	ConstraintExcess []float64 `json:"constraint_excess,omitempty"`

	// Estimate is each state as the decision took it, and Deviation its standard
	// deviation, which is 0 for an exact reading. Both are nil unless a model had
	// to estimate some state.
	Estimate  []float64 `json:"estimate,omitempty"`
	Deviation []float64 `json:"deviation,omitempty"`

	// Tied is set if every plan that was tried did equally well, so that the
	// action says nothing about what is best.
	Tied bool `json:"tied,omitempty"`

	// Plan is nil unless the observation asked for it, and a plan was made.
	Plan *Plan `json:"plan,omitempty"`

	// Faults lists what is wrong now, and Cleared what has just come right.
	Faults  []Fault `json:"faults,omitempty"`
	Cleared []Fault `json:"cleared,omitempty"`

	// Ended is set if the observation or the done formula ended the episode.
	// The next observation starts another.
	Ended bool `json:"ended"`
}

// Applies reports whether the plant is to apply one of the actions.
func (d *Decision) Applies(action int) bool {
	return action < len(d.Action) && (action >= len(d.Advisory) || !d.Advisory[action])
}

// A Plan is the actions that a decision looks ahead to, and what the model expects of them.
type Plan struct {
	Actions [][]float64 `json:"actions"` // [step][action], from this step to the horizon

	// The states after each of those steps, [step][state]: the members' mean,
	// and the ends of the 90% band.
	Mean [][]float64 `json:"mean"`
	Low  [][]float64 `json:"low"`
	High [][]float64 `json:"high"`
}

// A Source says what chose an action.
type Source string

// The sources of an action.
const (
	Base     Source = "base"
	Planner  Source = "planner"
	Fallback Source = "fallback"
	None     Source = "none" // wary only advises, and has no advice
)

// ErrNoAction is Step's error when it has no model, base policy or fallback
// that can give an action, and some action is its to move.
var ErrNoAction = errors.New("no action to give")

// A reply is the answer to the last observation, kept for a retry. Its exported
// fields are the format of reply.json.
type reply struct {
	Decision
	Seq *int64

	// A restart needs these, and transitions.csv does not yet have them.
	InForce                           []float64 // the action, even if this reply has none
	Held                              []int     // the steps for which it had stood before
	GivenDisturbances, GivenSetpoints []bool    // by the plant, in place of the problem's

	err      error
	final    bool      // a retry gets the same
	action   []float64 // the caller's copy
	advisory []bool
}

// handOut returns the reply with a copy of its action, so that nothing a caller
// writes there reaches the plant or a retry.
func (r *reply) handOut() (Decision, error) {
	d := r.Decision
	if d.Action != nil {
		r.action = append(r.action[:0], d.Action...)
		d.Action = r.action
	}
	if d.Advisory != nil {
		r.advisory = append(r.advisory[:0], d.Advisory...)
		d.Advisory = r.advisory
	}
	return d, r.err
}

// answer completes a decision, and remembers it for a retry and for a restart.
func (a *Agent) answer(now *moment, d decision, err error) (Decision, error) {
	d.Excess, d.ConstraintExcess = now.excess, now.breach
	d.Faults, d.Cleared, d.Ended = now.faults.active, now.faults.cleared, now.ended
	if e := now.estimator; e.active {
		d.Estimate, d.Deviation = e.value, e.deviation
	}
	if d.Row = now.row; slices.Contains(now.advisory, true) {
		d.Advisory = now.advisory
	}
	r := &a.reply
	r.Decision, r.Seq, r.err, r.final = d.Decision, now.seq, err, err == nil || errors.Is(err, ErrNoAction)
	r.InForce, r.Held = append(r.InForce[:0], now.previous...), r.Held[:0]
	for i := range r.InForce {
		if d.Applies(i) {
			r.InForce[i] = d.Action[i]
		}
		r.Held = append(r.Held, now.heldBefore(a.problem, i, r.InForce[i]))
	}
	r.GivenDisturbances, r.GivenSetpoints = now.disturbances.overridden(r.GivenDisturbances), now.setpoints.overridden(r.GivenSetpoints)
	a.journal.note(&d)
	if r.final {
		if err := a.journal.saveReply(r); err != nil {
			r.final = false
			return Decision{}, err
		}
	}
	a.post(now, &d, err)
	a.observer.commanded(&d.Decision)
	return r.handOut()
}
