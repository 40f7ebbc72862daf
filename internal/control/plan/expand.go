package plan

import (
	"math"

	"github.com/wary/wary/internal/input/formula"
)

// An expander gives a function's gradient and Hessian in the slots that a plan
// can change: exactly for a formula, and by differences for a Go function.
type expander struct {
	eval  func(vars []float64) float64
	exact *formula.Expansion // nil for a Go function
	slots []int
	among []int // where exact has each of them

	grad, hess []float64 // [slot] and [slot][slot]
}

// newExpander expands a formula or, if that is nil, the objective's reward function.
func newExpander(o *Objective, f *formula.Formula) *expander {
	e := &expander{eval: o.function}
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

// moved evaluates the function with two slots moved, which may be the same.
func (e *expander) moved(vars []float64, a int, byA float64, b int, byB float64) float64 {
	wasA, wasB := vars[a], vars[b]
	vars[a] += byA
	vars[b] += byB
	value := e.eval(vars)
	vars[a], vars[b] = wasA, wasB
	return value
}
