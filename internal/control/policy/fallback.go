package policy

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/problem"
)

// A Fallback acts when nothing else can be trusted. A nil one gives no action.
type Fallback struct {
	formulas *Formulas
	names    []string // of the slots
	readings [][]int  // [action]: the slots of the states and disturbances that its formula reads
}

// NewFallback compiles the actions' fallbacks. It returns nil if they have none.
func NewFallback(p *problem.Problem, l formula.Layout) (*Fallback, error) {
	formulas, err := compile(p, l, func(a *problem.Action) string { return a.Fallback })
	if formulas == nil {
		return nil, err
	}
	f := &Fallback{formulas: formulas, names: slices.Concat(l.States, l.Actions, l.Disturbances)}
	for _, compiled := range formulas.formulas {
		f.readings = append(f.readings, slices.DeleteFunc(slices.Clone(compiled.Slots()), func(slot int) bool { return slot >= l.Setpoint() }))
	}
	return f, nil
}

// Act writes each action's fallback, held to its bounds but not to max_change or
// min_steps. Where a formula reads a slot that is faulty, or is not a number, the
// action's safe value stands in; the error says if there is none.
func (f *Fallback) Act(action, vars []float64, faulty []bool) error {
	return f.act(action, vars, faulty, false)
}

// Unattended is Act for an action that will stand while nobody reads the plant.
// It takes the safe value for any formula that depends on a reading, if there is one.
func (f *Fallback) Unattended(action, vars []float64, faulty []bool) error {
	return f.act(action, vars, faulty, true)
}

func (f *Fallback) act(action, vars []float64, faulty []bool, unattended bool) error {
	if f == nil {
		return errors.New("the actions have no fallback")
	}
	for i, compiled := range f.formulas.formulas {
		a, want := &f.formulas.problem.Actions[i], compiled.Eval(vars)
		unsound := slices.IndexFunc(f.readings[i], func(slot int) bool { return faulty[slot] })
		switch {
		case a.Safe != nil && (unsound >= 0 || math.IsNaN(want) || unattended && len(f.readings[i]) > 0):
			want = *a.Safe
		case unsound >= 0:
			return fmt.Errorf("the fallback of %s reads %s, and the action has no safe value", a.Name, f.names[f.readings[i][unsound]])
		case math.IsNaN(want):
			return errors.New("the fallback's formula is not a number")
		}
		action[i] = InBounds(f.formulas.problem, i, want, vars[f.formulas.setpoints:])
	}
	return nil
}

// Weaknesses describes each fallback that a faulty sensor would disable.
func (f *Fallback) Weaknesses() (texts []string) {
	if f == nil {
		return nil
	}
	for i, a := range f.formulas.problem.Actions {
		if a.Safe == nil && len(f.readings[i]) > 0 {
			texts = append(texts, fmt.Sprintf("the fallback of %s reads %s, so there will be no action if that reading fails; give %[1]s a safe value", a.Name, f.names[f.readings[i][0]]))
		}
	}
	return texts
}
