// Package formula compiles the formulas of a problem file.
//
// A formula becomes a tape: a list of primitive operations, each of which reads
// only earlier ones. Three evaluators walk it: [Formula.Eval] for one row in
// float64, a [Batch] for the planner's rollouts, and an [Expansion] for
// derivatives.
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
}

// A Formula is immutable, and safe for concurrent use.
type Formula struct {
	tape   []node
	result int   // index in tape
	slots  []int // in increasing order
	spare  sync.Pool
}

// Compile returns the formula that src spells. Its errors are [bad.Input].
func Compile(src string, s Scope) (*Formula, error) {
	root, err := parse(src)
	if err != nil {
		return nil, err
	}
	return s.compile(src, func(tr *translator) int { return tr.translate(root) })
}

// compile returns the formula that build puts on a translator's tape.
func (s Scope) compile(src string, build func(*translator) int) (*Formula, error) {
	slots := make(map[string]int, len(s.Names))
	for i, name := range s.Names {
		if name != "" {
			slots[name] = i
		}
	}
	f := new(Formula)
	t := new(tape)
	tr := newTranslator(src, t, func(name string) (int, error) {
		if slot, ok := slots[name]; ok {
			f.slots = append(f.slots, slot)
			return t.variable(slot), nil
		}
		if value, ok := s.Constants[name]; ok {
			return t.constant(value), nil
		}
		return 0, s.unknown(name)
	})
	result := build(tr)
	if tr.err != nil {
		return nil, tr.err
	}
	slices.Sort(f.slots)
	f.tape, f.result, f.slots = t.nodes, result, slices.Compact(f.slots)
	f.spare.New = func() any { return new(make([]float64, len(f.tape))) }
	return f, nil
}

// Names checks the syntax of src and returns the names that it mentions, once
// each, in order of appearance and without backticks.
func Names(src string) ([]string, error) {
	root, err := parse(src)
	if err != nil {
		return nil, err
	}
	var names []string
	slots := map[string]int{}
	t := new(tape)
	tr := newTranslator(src, t, func(name string) (int, error) {
		if _, ok := slots[name]; !ok {
			slots[name] = len(names)
			names = append(names, name)
		}
		return t.variable(slots[name]), nil
	})
	if tr.translate(root); tr.err != nil {
		return nil, tr.err
	}
	return names, nil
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
	for i, n := range f.tape {
		switch n.op {
		case opConstant:
			values[i] = n.value
		case opVariable:
			values[i] = vars[n.slot]
		default:
			values[i] = n.op.apply(values[n.x], values[n.y], values[n.cond])
		}
	}
	return values[f.result]
}

// Slots returns the slots that the formula mentions, in increasing order. The
// caller must not change them.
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
