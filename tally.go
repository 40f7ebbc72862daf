package wary

import (
	"math"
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

	PlanMS  *float64 `json:"plan_ms"`           // the median time of a decision
	Horizon int      `json:"horizon,omitempty"` // of the last plan

	// Optimism, for a built-in task, is the mean of each plan's J less the return
	// of the same actions on the true equations.
	Optimism *float64 `json:"optimism"`

	Terminated bool        `json:"terminated"`
	Fallbacks  int         `json:"fallbacks"` // steps at which the fallback acted
	Violations []Violation `json:"violations,omitempty"`

	// Novelty is the greatest of the plans', and NovelSteps counts those above [HighNovelty].
	Novelty    *float64 `json:"novelty"`
	NovelSteps int      `json:"novel_steps"`

	Faults []Fault `json:"faults,omitempty"` // the first 20 that were in force at any step
}

// HighNovelty is well past the edge of the data, at 1. Beyond it, a plan rests on guesses.
const HighNovelty = 3

const maxEpisodeFaults = 20

// A Violation sums up the steps of an episode at which a state was past a limit,
// or a constraint was broken.
type Violation struct {
	State     string  `json:"state"` // or constraint
	Steps     int     `json:"steps"`
	FirstStep int     `json:"first_step"`
	WorstStep int     `json:"worst_step"`
	Worst     float64 `json:"worst"` // how far past, in the units of the state or the formula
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
	for i, excess := range now.breach {
		if excess > 0 {
			t.violate(t.objective.Constraints[i].Name, excess)
		}
	}
	t.noteFaults(now)
	if d.plan == nil {
		return
	}
	if !math.IsNaN(d.novelty) && (t.Novelty == nil || d.novelty > *t.Novelty) {
		t.Novelty = new(d.novelty)
	}
	if d.novelty > HighNovelty {
		t.NovelSteps++
	}
	t.Horizon = len(d.plan.Actions) / len(t.objective.Actions)
	t.times = append(t.times, d.planMS)
	if t.sim != nil {
		t.x = append(t.x[:0], t.sim.Full()...)
		t.optimism += d.plan.J - t.objective.Return(t.sim.Task().Step, t.x, t.vars, t.input, d.plan.Actions)
	}
}

func (t *tally) noteFaults(now *moment) {
	if now.first {
		t.Faults = slices.Clone(now.faults.active)
		return
	}
	for _, e := range now.faults.events {
		i := slices.IndexFunc(t.Faults, func(f Fault) bool {
			return f.Cleared == nil && f.Variable == e.Variable && f.Kind.ofModel() == e.Kind.ofModel()
		})
		if i >= 0 { // it has ended, or become another kind
			t.Faults[i].Cleared = new(now.step)
		}
		if e.Cleared == nil && len(t.Faults) < maxEpisodeFaults {
			t.Faults = append(t.Faults, e.Fault)
		}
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
