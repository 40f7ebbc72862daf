package plan

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/input/formula"
)

// An expander gives a function's gradient and Hessian in the slots that a plan
// can change: exactly for a formula, and by differences for a Go function.
type expander struct {
	scorer    *scorer
	objective *Objective
	eval      func(vars []float64) float64
	exact     *formula.Expansion // nil for a Go function
	slots     []int
	among     []int     // where exact has each of them
	widths    []float64 // over which it rounds a kink off

	grad, hess []float64 // [slot] and [slot][slot]
	sizes      []float64 // [slot]: of the differences; 0 where there is none
}

func newExpander(s *scorer, of expression) *expander {
	o := s.objective
	e := &expander{scorer: s, objective: o, eval: of.Eval}
	if f, ok := of.(*formula.Formula); ok {
		e.exact = f.NewExpansion()
		e.widths = make([]float64, len(f.Slots()))
		e.exact.Blunt(e.widths)
		for i, slot := range f.Slots() {
			if o.controlled(slot) {
				e.slots, e.among = append(e.slots, slot), append(e.among, i)
			}
		}
	} else {
		for slot := range o.Len() {
			if o.controlled(slot) && of.Uses(slot) {
				e.slots = append(e.slots, slot)
			}
		}
	}
	e.grad, e.hess = make([]float64, len(e.slots)), make([]float64, len(e.slots)*len(e.slots))
	e.sizes = make([]float64, len(e.slots))
	return e
}

// expand sets grad and hess.
func (e *expander) expand(vars []float64) {
	n := len(e.slots)
	if e.exact != nil {
		for i, a := range e.among {
			e.widths[a] = 0.003 * e.scorer.spread(e.slots[i])
		}
		_, grad, hess := e.exact.At(vars)
		for i, a := range e.among {
			e.grad[i] = grad[a]
			for j, b := range e.among {
				e.hess[i*n+j] = hess[a*len(grad)+b]
			}
		}
		return
	}
	e.difference(vars)
}

// difference expands a Go function, in the slots on which it is seen to depend.
// It does not try a discrete action between its values.
func (e *expander) difference(vars []float64) {
	n, here := len(e.slots), e.eval(vars)
	clear(e.grad)
	clear(e.hess)
	for i, a := range e.slots {
		kind, k := e.objective.variable(a)
		ha := 1e-3 * e.scorer.spread(a)
		if e.sizes[i] = 0; ha == 0 || (kind == actionNow || kind == actionBefore) && len(e.scorer.space.actions[k].Values) > 0 {
			continue
		}
		up, down := e.moved(vars, a, ha, a, 0)-here, e.moved(vars, a, -ha, a, 0)-here
		if up == 0 && down == 0 || !finite(up+down) {
			continue
		}
		e.sizes[i], e.grad[i], e.hess[i*n+i] = ha, (up-down)/(2*ha), (up+down)/(ha*ha)
		for j, hb := range e.sizes[:i] {
			if b := e.slots[j]; hb > 0 {
				both := e.moved(vars, a, ha, b, hb) + e.moved(vars, a, -ha, b, -hb) - 2*here
				e.hess[i*n+j] = (both - up - down - e.hess[j*n+j]*hb*hb) / (2 * ha * hb)
				e.hess[j*n+i] = e.hess[i*n+j]
			}
		}
	}
}

// bridge corrects an expansion in each action with two values, so that it is
// exact at both, for that action and the one before it. It then sees a cost of
// switching, or of being on, however that is written.
func (e *expander) bridge(vars []float64) {
	n, actions := len(e.slots), e.scorer.space.actions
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
