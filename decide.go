package wary

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/control/plan"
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

// decide fills in the reply: from the planner if it has a model, else from the
// base policy, and from the fallback if either fails or a sensor has.
func (a *Agent) decide(ctx context.Context) error {
	source, why := Base, a.fault
	switch {
	case why != "":
	case a.ready():
		source, why = Planner, a.think(ctx)
	default:
		why = a.habit()
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if why != "" {
		if a.fallback == nil {
			return noAction(why + ", and the actions have no fallback")
		}
		if !a.fallback.Act(a.action, a.vars) {
			return noAction(why + ", and the fallback's formula is not a number")
		}
		source = Fallback
	}
	a.reply.Action, a.reply.Source, a.reply.Reason = a.action, source, why
	a.acted.Source = string(source)
	return nil
}

// ready reports whether the planner has what it needs.
func (a *Agent) ready() bool {
	if a.options.TrueModel {
		return a.planner != nil && a.sim != nil
	}
	return a.planner != nil && a.model != nil && (a.model.Training().Reward || !a.objective.Learned())
}

func (a *Agent) hasBase() bool { return a.options.Base != nil || a.base != nil || a.random != nil }

// think plans, and returns why the plan cannot be trusted, if it cannot.
func (a *Agent) think(ctx context.Context) (why string) {
	in, settings, began := &a.input, &a.problem.Planner, time.Now()
	if settings.Deadline > 0 {
		in.Deadline = began.Add(time.Duration(settings.Deadline * float64(time.Second)))
	}
	in.Seed, in.Past = seed.Mix(a.options.Seed, seed.Decision, a.steps), a.window
	a.disturbances.preview(in.Disturbance, a.step)
	a.setpoints.preview(in.Setpoint, a.step)
	if a.options.TrueModel {
		in.Past.State = a.sim.Full()
	} else {
		a.probe.Offset(a.window, a.unbroken, in.Offset)
	}
	var err error
	a.plan, err = a.planner.Plan(ctx, in)
	if cause := a.panicked.Swap(nil); cause != nil {
		a.plan = nil
		a.warn(*cause)
		return *cause
	}
	if err != nil {
		return err.Error()
	}
	copy(a.action, a.plan.Actions)
	a.reply.ExpectedReturn, a.acted.Expected = a.plan.J, a.plan.J
	if !a.options.TrueModel {
		copy(a.lastInput(), a.action)
		a.reply.Novelty = a.probe.Novelty(a.window)
		if !(a.reply.Novelty < math.MaxFloat32) {
			a.reply.Novelty = math.MaxFloat32
		}
		a.acted.Novelty = a.reply.Novelty
	}
	a.acted.PlanMS = time.Since(began).Seconds() * 1000
	if settings.MaxNovelty > 0 && a.reply.Novelty > settings.MaxNovelty {
		return fmt.Sprintf("novelty is %.3g, above planner.max_novelty of %g", a.reply.Novelty, settings.MaxNovelty)
	}
	return ""
}

// habit follows the base policy, and returns why it cannot, if it cannot.
func (a *Agent) habit() (why string) {
	previous := a.input.Previous
	switch {
	case a.options.Base != nil:
		want := a.callBase()
		if len(want) != len(a.action) || hasNaN(want) {
			return fmt.Sprintf("the base function returned %v for %d actions", want, len(a.action))
		}
		copy(a.action, want)
	case a.base != nil:
		if !a.base.Act(a.action, a.vars) {
			return "a formula of learn.base is not a number"
		}
	case a.random != nil:
		a.random.Act(a.action, a.measured.State, a.measured.Setpoint, previous)
	default:
		return "there is no model yet and no learn.base"
	}
	for i, want := range a.action {
		a.action[i] = plan.Allowed(&a.problem.Actions[i], want, previous[i])
	}
	return ""
}

// A reply is the answer to the last observation.
type reply struct {
	Decision
	Seq   *int64
	err   error
	final bool // a retry gets the same
	seq   int64
}

// answer finishes the reply, and remembers it for a retry and for a restart.
func (a *Agent) answer(err error) (Decision, error) {
	r := &a.reply
	r.err, r.final = err, err == nil || errors.Is(err, ErrNoAction)
	if err == nil && a.dir != nil && !a.trials.running {
		if err := a.dir.SetReply(r); err != nil {
			r.final = false
			return Decision{}, err
		}
	}
	if r.Action != nil {
		copy(a.vars[a.objective.Action():], r.Action)
		a.commanded = true
	}
	return a.handOut(), err
}

// handOut returns the reply with a copy of its action, so that nothing a caller
// writes there reaches the plant or a retry.
func (a *Agent) handOut() Decision {
	d := a.reply.Decision
	if d.Action != nil {
		d.Action = append(a.handed[:0], d.Action...)
	}
	return d
}

func noAction(why string) error { return fmt.Errorf("%w: %s", ErrNoAction, why) }

func hasNaN(values []float64) bool { return slices.ContainsFunc(values, math.IsNaN) }
