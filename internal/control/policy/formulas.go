// Package policy holds the ways to act without a plan: formulas, for the base
// policy and the fallback, a random policy that excites a plant safely, and a
// test signal to add to a controller. It also holds any action to what is allowed.
package policy

import (
	"fmt"
	"math"

	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/problem"
)

// Formulas give each action by a formula.
type Formulas struct {
	problem   *problem.Problem
	setpoints int // the first slot of them
	formulas  []*formula.Formula
}

// Base compiles learn.base. It returns nil if the problem has no such formulas.
func Base(p *problem.Problem, l formula.Layout) (*Formulas, error) {
	return compile(p, l, func(a *problem.Action) string { return p.Learn.Base[a.Name] })
}

func compile(p *problem.Problem, l formula.Layout, source func(*problem.Action) string) (*Formulas, error) {
	f := &Formulas{problem: p, setpoints: l.Setpoint()}
	for i := range p.Actions {
		text := source(&p.Actions[i])
		if text == "" {
			return nil, nil
		}
		compiled, err := formula.Compile(text, l.PolicyScope())
		if err != nil {
			return nil, fmt.Errorf("action %s: %w", p.Actions[i].Name, err)
		}
		f.formulas = append(f.formulas, compiled)
	}
	return f, nil
}

// Reads reports whether some formula reads one of the marked slots.
func (f *Formulas) Reads(marked []bool) bool {
	for _, compiled := range f.formulas {
		for _, slot := range compiled.Slots() {
			if slot < len(marked) && marked[slot] {
				return true
			}
		}
	}
	return false
}

// Act writes each formula's value, held to its action's bounds but not to
// max_change. It reports false if one is NaN.
func (f *Formulas) Act(action, vars []float64) bool {
	for i, compiled := range f.formulas {
		want := compiled.Eval(vars)
		if math.IsNaN(want) {
			return false
		}
		action[i] = InBounds(f.problem, i, want, vars[f.setpoints:])
	}
	return true
}
