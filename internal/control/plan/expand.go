package plan

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/problem"
)

// An expander gives a function's gradient and Hessian in the slots that a plan
// can change: exactly for a formula, and by differences for a Go function.
type expander struct {
	objective *Objective
	eval      func(vars []float64) float64
	exact     *formula.Expansion // nil for a Go function
	slots     []int
	among     []int // where exact has each of them

	grad, hess []float64 // [slot] and [slot][slot]
}

// newExpander expands a formula or, if that is nil, the objective's reward function.
func newExpander(o *Objective, f *formula.Formula) *expander {
	e := &expander{objective: o, eval: o.function}
	if f != nil {
		e.eval, e.exact = f.Eval, f.NewExpansion()
		for i, slot := range f.Slots() {
			if o.controlled(slot) {
				e.slots, e.among = append(e.slots, slot), append(e.among, i)
			}
		}
	} else {
		for slot := range o.Len() {
			if o.controlled(slot) {
				e.slots = append(e.slots, slot)
			}
		}
	}
	e.grad, e.hess = make([]float64, len(e.slots)), make([]float64, len(e.slots)*len(e.slots))
	return e
}

// expand sets grad and hess.
func (e *expander) expand(vars []float64) {
	n := len(e.slots)
	if e.exact != nil {
		_, grad, hess := e.exact.At(vars)
		for i, a := range e.among {
			e.grad[i] = grad[a]
			for j, b := range e.among {
				e.hess[i*n+j] = hess[a*len(grad)+b]
			}
		}
		return
	}
	size := func(slot int) float64 { return 1e-4 * (0.1 + math.Abs(vars[slot])) }
	for i, a := range e.slots {
		ha := size(a)
		e.grad[i] = (e.moved(vars, a, ha, a, 0) - e.moved(vars, a, -ha, a, 0)) / (2 * ha)
		for j, b := range e.slots[:i+1] {
			hb := size(b)
			h := e.moved(vars, a, ha, b, hb) - e.moved(vars, a, ha, b, -hb) - e.moved(vars, a, -ha, b, hb) + e.moved(vars, a, -ha, b, -hb)
			e.hess[i*n+j], e.hess[j*n+i] = h/(4*ha*hb), h/(4*ha*hb)
		}
	}
}

// bridge corrects an expansion in each action with two values, so that it is
// exact at both, for that action and the one before it. It then sees a cost of
// switching, or of being on, however that is written.
func (e *expander) bridge(vars []float64, actions []problem.Action) {
	n := len(e.slots)
	for k := range actions {
		values := actions[k].Values
		if len(values) != 2 {
			continue
		}
		slots := [2]int{e.objective.Action() + k, e.objective.PrevAction() + k}
		var flips, alone [2]float64
		here := e.eval(vars)
		for i, slot := range slots {
			flips[i] = values[1-nearest(values, vars[slot])] - vars[slot]
			alone[i] = e.moved(vars, slot, flips[i], slot, 0) - here
		}
		together := e.moved(vars, slots[0], flips[0], slots[1], flips[1]) - here - alone[0] - alone[1]
		for i, slot := range slots {
			at, other := slices.Index(e.slots, slot), slices.Index(e.slots, slots[1-i])
			if at < 0 {
				continue
			}
			// Any curvature fits two points, so it takes one that keeps the whole concave.
			curvature := min(e.hess[at*n+at]*flips[i]*flips[i], -math.Abs(together))
			e.grad[at], e.hess[at*n+at] = (alone[i]-curvature/2)/flips[i], curvature/(flips[i]*flips[i])
			if other >= 0 {
				e.hess[at*n+other] = together / (flips[0] * flips[1])
			}
		}
	}
}

// moved evaluates the function with two slots moved, which may be the same.
func (e *expander) moved(vars []float64, a int, byA float64, b int, byB float64) float64 {
	wasA, wasB := vars[a], vars[b]
	vars[a] += byA
	vars[b] += byB
	value := e.eval(vars)
	vars[a], vars[b] = wasA, wasB
	return value
}
