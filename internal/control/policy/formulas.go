// Package policy holds the ways to act without a plan: formulas, for the base
// policy and the fallback, and a random policy that excites a plant safely.
package policy

import (
	"fmt"
	"math"
	"strconv"

	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/problem"
)

// Formulas give each action by a formula.
type Formulas struct {
	actions  []problem.Action
	formulas []*formula.Formula
}

// Base compiles learn.base. It returns nil if the problem has no such formulas.
func Base(p *problem.Problem, l formula.Layout) (*Formulas, error) {
	return compile(p, l, func(a *problem.Action) string { return p.Learn.Base[a.Name] })
}

// Fallback compiles the actions' fallbacks. It returns nil if they have none.
func Fallback(p *problem.Problem, l formula.Layout) (*Formulas, error) {
	return compile(p, l, func(a *problem.Action) string { return a.Fallback })
}

func compile(p *problem.Problem, l formula.Layout, source func(*problem.Action) string) (*Formulas, error) {
	f := &Formulas{actions: p.Actions}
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

// Act writes each formula's value, held to its action's bounds but not to
// max_change. It reports false if one is NaN.
func (f *Formulas) Act(action, vars []float64) bool {
	for i, compiled := range f.formulas {
		want := compiled.Eval(vars)
		if math.IsNaN(want) {
			return false
		}
		action[i] = plan.Allowed(&f.actions[i], want, math.NaN())
	}
	return true
}

// Rest writes the action of a plant that was just reset and does not say: a
// constant fallback, or else the allowed value nearest to zero.
func Rest(p *problem.Problem, action []float64) {
	for i := range action {
		want, _ := strconv.ParseFloat(p.Actions[i].Fallback, 64)
		action[i] = plan.Allowed(&p.Actions[i], want, math.NaN())
	}
}
