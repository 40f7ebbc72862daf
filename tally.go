package wary

import (
	"slices"

	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/input/task"
)

// An Episode sums up one trial. A figure that is undefined is nil.
type Episode struct {
	Policy     Source  `json:"policy"`  // Base while data for the first fit is gathered, then Planner
	Number     int     `json:"episode"` // from 1 for each policy
	Steps      int     `json:"steps"`
	TotalSteps int     `json:"total_steps"` // of the run so far
	Return     float64 `json:"return"`      // of the plant's own reward if it sends one, else of the problem's
	Seconds    float64 `json:"seconds"`     // of the run so far

	PlanMS *float64 `json:"plan_ms"` // the median time of a decision

	// Optimism, for a built-in task, is the mean of each plan's J less the return
	// of the same actions on the true equations.
	Optimism *float64 `json:"optimism"`

	Terminated bool        `json:"terminated"`
	Fallbacks  int         `json:"fallbacks"` // steps at which the fallback acted
	Violations []Violation `json:"violations,omitempty"`
}

// A Violation sums up the steps of an episode at which a state was past a limit.
type Violation struct {
	State     string  `json:"state"`
	Steps     int     `json:"steps"`
	FirstStep int     `json:"first_step"`
	WorstStep int     `json:"worst_step"`
	Worst     float64 `json:"worst"` // how far past, in the state's units
}

// A tally adds up an episode as it goes.
type tally struct {
	Episode
	objective *plan.Objective
	input     *plan.Input
	sim       *task.Sim // the plant, if it is a built-in task

	times    []float64
	optimism float64
	x, vars  []float64
}

func newTally(a *Agent, policy Source, sim *task.Sim) *tally {
	return &tally{
		Episode:   Episode{Policy: policy, Number: a.trials.finished[policy] + 1},
		objective: a.observer.objective, input: &a.controller.input, sim: sim, vars: make([]float64, a.observer.objective.Len()),
	}
}

func (t *tally) add(now *moment, d *decision) {
	if !now.first {
		t.Steps++
	}
	if !wild(now.transition.reward) {
		t.Return += now.transition.reward
	}
	if d.Source == Fallback {
		t.Fallbacks++
	}
	for s, excess := range now.excess {
		if excess > 0 {
			t.violate(t.objective.States[s], excess)
		}
	}
	if d.plan == nil {
		return
	}
	t.times = append(t.times, d.planMS)
	if t.sim != nil {
		t.x = append(t.x[:0], t.sim.Full()...)
		t.optimism += d.plan.J - t.objective.Return(t.sim.Task().Step, t.x, t.vars, t.input, d.plan.Actions)
	}
}

func (t *tally) violate(state string, excess float64) {
	i := slices.IndexFunc(t.Violations, func(v Violation) bool { return v.State == state })
	if i < 0 {
		i, t.Violations = len(t.Violations), append(t.Violations, Violation{State: state, FirstStep: t.Steps})
	}
	v := &t.Violations[i]
	if v.Steps++; excess > v.Worst {
		v.Worst, v.WorstStep = excess, t.Steps
	}
}

func (t *tally) total(last *moment) Episode {
	t.TotalSteps, t.Terminated = last.steps, last.transition.terminated
	if n := len(t.times); n > 0 {
		slices.Sort(t.times)
		t.PlanMS = new(t.times[n/2])
		if t.sim != nil && !wild(t.optimism) {
			t.Optimism = new(t.optimism / float64(n))
		}
	}
	return t.Episode
}
