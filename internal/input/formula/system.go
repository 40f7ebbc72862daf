package formula

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// maxSystem is the most operations in a step of a system, once its rates are unrolled.
const maxSystem = 20_000

// Equations are what is known of how a problem's states move.
type Equations struct {
	States   []Equation
	Derived  []string // formulas that are evaluated beside them
	Fitted   []string // parameters that are variables in the states' equations
	Substeps int      // in which a step integrates the rates
}

// An Equation gives a state's next value or its rate of change.
type Equation struct {
	Text  string // empty if there is none
	Rate  bool
	Angle bool      // its change is taken the short way round
	Range []float64 // every equation reads the state as within it; nil for none
}

// A System is equations on one tape, so that the parts they share are computed once.
// Its slots and its results are
//
//	State | Action | Disturbance | Fitted
//	the change of each state in a step | Derived
//
// A change is computed without the state itself wherever that cancels, so it is as
// precise at a map coordinate as at the origin.
type System struct {
	*Formula
	Mentions
	reads [][]int // [result]: slots
}

// Mentions holds the names of a Library that some formulas use.
type Mentions struct{ Parts, Parameters, Tables []string }

// A SystemError is a mistake in the formula of one result.
type SystemError struct {
	Result int
	Err    error
}

func (e *SystemError) Error() string { return e.Err.Error() }
func (e *SystemError) Unwrap() error { return e.Err }

// ErrTooLarge is the error for a system that would take too long to evaluate.
var ErrTooLarge = fmt.Errorf("a step of the equations takes more than %d operations, the limit; simplify them, or lower model.substeps", maxSystem)

// CompileSystem returns the system of some equations. Its errors are of type
// [*SystemError], or [ErrTooLarge].
func (l Layout) CompileSystem(e Equations) (*System, error) {
	scope := l.RewardScope()
	scope.outside = scope.Names[l.Setpoint():]
	scope.Names = slices.Concat(scope.Names[:l.Setpoint()], e.Fitted)
	scope.Parameters = maps.Clone(scope.Parameters)
	for _, name := range e.Fitted {
		delete(scope.Parameters, name)
	}
	c := scope.begin()
	var texts []string
	for _, state := range e.States {
		texts = append(texts, state.Text)
	}
	roots := make([]int, len(e.States)+len(e.Derived))
	for i, text := range append(texts, e.Derived...) {
		if roots[i] = c.constant(0); text == "" {
			continue
		}
		var err error
		c.tokens = 0
		if roots[i], err = c.text(text, false, (*translator).translate); err != nil {
			return nil, &SystemError{i, err}
		}
		if len(c.nodes) > maxSystem {
			return nil, ErrTooLarge
		}
	}

	s := stepper{source: c.nodes, states: e.States, roots: roots[:len(e.States)]}
	results := s.changes(l.Step, max(e.Substeps, 1))
	stated := map[int]int{}
	for i, name := range e.Fitted {
		stated[l.Setpoint()+i] = s.constant(l.Library.Parameters[name])
	}
	results = append(results, s.graft(c.nodes, roots[len(e.States):], stated)...)
	if len(s.nodes) > maxSystem {
		return nil, ErrTooLarge
	}
	system := newSystem(s.nodes, results)
	system.Mentions = c.mentions(e.Fitted, l.Setpoint())
	return system, nil
}

// newSystem keeps the nodes that the results need.
func newSystem(nodes []node, results []int) *System {
	var c compilation
	results = c.graft(nodes, results, nil)
	s := new(System)
	for _, result := range results {
		var slots []int
		for i, needed := range needs(c.nodes, result) {
			if needed && c.nodes[i].op == opVariable {
				slots = append(slots, c.nodes[i].slot)
			}
		}
		s.reads, c.used = append(s.reads, slots), append(c.used, slots...)
	}
	s.Formula = c.finish(results[0])
	s.results = results
	return s
}

// Reads returns the slots on which a result depends. The caller must not change them.
func (s *System) Reads(result int) []int { return s.reads[result] }

// Size returns the number of operations in a step.
func (s *System) Size() int { return len(s.tape) }

func (c *compilation) mentions(fitted []string, firstSlot int) Mentions {
	m := c.mentioned
	for u := range c.parts {
		m.Parts = append(m.Parts, u.part)
	}
	for i, name := range fitted {
		if slices.Contains(c.used, firstSlot+i) {
			m.Parameters = append(m.Parameters, name)
		}
	}
	return m
}

// notInEquations explains why an equation cannot read a name that a reward can.
func notInEquations(name string) error {
	switch prefix, rest, _ := strings.Cut(name, "."); prefix {
	case "next":
		return fmt.Errorf("an equation reads the start of the step, so it cannot use %s; to share the formula of %s, name it under [define]", name, rest)
	case "prev":
		return fmt.Errorf("an equation cannot use %s; add a state with next = %q, and use that", name, rest)
	}
	return errors.New(name + " is a setpoint, which the model does not see; if it acts on the plant, make it a [[disturbance]]")
}

// needs marks the nodes from which some roots are computed.
func needs(nodes []node, roots ...int) []bool {
	needed := make([]bool, len(nodes))
	for _, root := range roots {
		needed[root] = true
	}
	for i, n := range slices.Backward(nodes) {
		if needed[i] && n.op > opVariable {
			needed[n.x], needed[n.y], needed[n.cond] = true, true, true
		}
	}
	return needed
}

// graft copies the computation of some roots from another tape, with nodes of its
// own in place of some slots, and returns the copies of the roots.
func (t *tape) graft(nodes []node, roots []int, slots map[int]int) (copies []int) {
	moved := make([]int, len(nodes))
	for i, needed := range needs(nodes, roots...) {
		switch n := nodes[i]; {
		case !needed:
		case n.op > opVariable:
			n.x, n.y, n.cond = moved[n.x], moved[n.y], moved[n.cond]
			moved[i] = t.push(n)
		default:
			var replaced bool
			if moved[i], replaced = slots[n.slot]; !replaced || n.op == opConstant {
				moved[i] = t.push(n)
			}
		}
	}
	for _, root := range roots {
		copies = append(copies, moved[root])
	}
	return copies
}

// within holds x in a range, if there is one.
func (t *tape) within(x int, bounds []float64) int {
	if bounds == nil || math.IsInf(bounds[0], 0) && math.IsInf(bounds[1], 0) {
		return x
	}
	return t.push(node{op: opWithin, x: x, y: t.constant(bounds[0]), cond: t.constant(bounds[1])})
}
