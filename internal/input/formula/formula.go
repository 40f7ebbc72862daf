// Package formula compiles the formulas of a problem file.
//
// A formula becomes a tape: a list of primitive operations, each of which reads
// only earlier ones. Four evaluators walk it: [Formula.Eval] for one row in
// float64, a [Batch] for the planner's rollouts, an [Expansion] for derivatives,
// and a [Precise] for training on a [System] of equations. The parts that a
// [Library] defines are put on the tape of each formula that uses them, once, and
// its tables are read by operations of their own.
//
// Every value is a number. Comparisons give 1 or 0, and any number but 0 is
// true. A NaN makes the comparisons and conditions that it reaches NaN, so that
// a diverged rollout cannot pass for a good one.
package formula

import (
	"slices"
	"sync"
)

// A Scope holds the names that a formula may use.
type Scope struct {
	Names     []string // slot i is called Names[i]; "" is a slot that may not be used
	Constants map[string]float64
	Library

	// Open gives any other name a new slot, for checking a formula whose
	// variables are not yet known.
	Open bool

	outside []string // names that the problem has, and an equation may not use
}

// A Formula is safe for concurrent use. It changes only with its tables' rows.
type Formula struct {
	tape    []node
	result  int   // index in tape
	slots   []int // in increasing order
	results []int // of a System
	spare   sync.Pool
}

// Compile returns the formula that src spells. Its errors are [bad.Input].
func Compile(src string, s Scope) (*Formula, error) {
	c := s.begin()
	result, err := c.text(src, false, (*translator).translate)
	if err != nil {
		return nil, err
	}
	return c.finish(result), nil
}

// Names checks the syntax of src and returns the names that it mentions, once
// each, in order of appearance and without backticks.
func Names(src string) ([]string, error) {
	c := Scope{Open: true}.begin()
	if _, err := c.text(src, false, (*translator).translate); err != nil {
		return nil, err
	}
	return c.scope.Names, nil
}

// Eval returns the formula's value where slot i holds vars[i]. It does not
// allocate.
func (f *Formula) Eval(vars []float64) float64 {
	var stack [128]float64
	if len(f.tape) <= len(stack) {
		return f.run(stack[:], vars)
	}
	values := f.spare.Get().(*[]float64)
	defer f.spare.Put(values)
	return f.run(*values, vars)
}

// run leaves the value of every node in values.
func (f *Formula) run(values, vars []float64) float64 {
	for i := range f.tape {
		switch n := &f.tape[i]; {
		case n.op == opConstant:
			values[i] = n.value
		case n.op == opVariable:
			values[i] = vars[n.slot]
		case n.view != nil:
			values[i] = n.view.lookUp(n.op, values[n.x], values[n.y])
		default:
			values[i] = n.op.apply(values[n.x], values[n.y], values[n.cond])
		}
	}
	return values[f.result]
}

// Slots returns the slots that the formula and its defined parts mention, in
// increasing order. The caller must not change them.
func (f *Formula) Slots() []int { return f.slots }

// Uses reports whether the formula mentions a slot.
func (f *Formula) Uses(slot int) bool {
	_, found := slices.BinarySearch(f.slots, slot)
	return found
}

// HasSlope reports whether the formula may have a derivative other than zero in
// any of the chosen slots. It is false where they reach the result only through
// steps: comparisons, conditions, floor, sign and the like.
func (f *Formula) HasSlope(slots func(slot int) bool) bool {
	sloped := make([]bool, len(f.tape))
	isZero := func(i int) bool { return f.tape[i].op == opConstant && f.tape[i].value == 0 }
	for i, n := range f.tape {
		switch {
		case n.op == opVariable:
			sloped[i] = slots(n.slot)
		case n.op == opConstant, n.op.isStep(), n.op == opMul && (isZero(n.x) || isZero(n.y)):
		default:
			sloped[i] = sloped[n.x] || sloped[n.y]
		}
	}
	return sloped[f.result]
}
