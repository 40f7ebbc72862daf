package formula

import "slices"

// A stepper turns the states' equations into their changes over one step.
type stepper struct {
	tape
	source []node // the equations as they were written
	states []Equation
	roots  []int // [state], in source
}

// changes returns a node for each state.
func (s *stepper) changes(step float64, substeps int) []int {
	changes := slices.Repeat([]int{s.constant(0)}, len(s.states))
	start := s.moved(changes)
	next := s.graft(s.source, s.roots, start)
	if slices.ContainsFunc(s.states, func(e Equation) bool { return e.Rate }) {
		for i := 0; i < substeps && len(s.nodes) <= maxSystem; i++ {
			changes = s.rungeKutta(changes, step/float64(substeps))
		}
	}
	for i, e := range s.states {
		if e.Text == "" || e.Rate {
			continue
		}
		c := canceller{tape: &s.tape, state: start[i], raw: s.variable(i), angle: e.Angle, done: map[int]int{}}
		if changes[i] = c.minus(next[i]); e.Angle {
			changes[i] = s.unary(opWrap, changes[i])
		}
	}
	return changes
}

// moved returns, by slot, the states as the equations read them after some changes.
func (s *stepper) moved(changes []int) map[int]int {
	states := map[int]int{}
	for i, e := range s.states {
		states[i] = s.within(s.plus(s.variable(i), 1, changes[i]), e.Range)
	}
	return states
}

// rungeKutta adds a step of the classical fourth-order method to the changes so
// far. The inputs, and the states that have no rate, hold their values.
func (s *stepper) rungeKutta(changes []int, h float64) []int {
	along := func(from []int, time float64, rates []int) []int {
		to := slices.Clone(from)
		for i, e := range s.states {
			if e.Rate {
				to[i] = s.plus(from[i], time, rates[i])
			}
		}
		return to
	}
	rates := slices.Clone(s.roots)
	for i, e := range s.states {
		if !e.Rate { // any rate will do, since along ignores it
			rates[i] = s.roots[slices.IndexFunc(s.states, func(e Equation) bool { return e.Rate })]
		}
	}
	trial, sum := changes, changes
	for _, stage := range [...]struct{ weight, ahead float64 }{{1. / 6, 0.5}, {1. / 3, 0.5}, {1. / 3, 1}, {1. / 6, 0}} {
		slopes := s.graft(s.source, rates, s.moved(trial))
		sum, trial = along(sum, stage.weight*h, slopes), along(changes, stage.ahead*h, slopes)
	}
	return sum
}

// plus returns x + c·y, with no operation that would do nothing.
func (t *tape) plus(x int, c float64, y int) int {
	zero := t.constant(0)
	if c == 0 || y == zero {
		return x
	}
	if c != 1 {
		y = t.mul(t.constant(c), y)
	}
	if x == zero {
		return y
	}
	return t.add(x, y)
}

// A canceller subtracts a state from its next value, symbolically where it can.
type canceller struct {
	*tape
	state, raw int // as the equation reads it, and before its range is applied
	angle      bool
	done       map[int]int // what cancel returned
}

const stuck = -1

func (c *canceller) minus(i int) int {
	if rest := c.cancel(i); rest != stuck {
		return rest
	}
	return c.sub(i, c.raw)
}

// cancel returns node i less the state, or stuck if the state is no term of it.
func (c *canceller) cancel(i int) (rest int) {
	if rest, ok := c.done[i]; ok {
		return rest
	}
	switch n := c.nodes[i]; {
	case i == c.state:
		rest = c.constant(0)
	case n.op == opAdd && c.cancel(n.x) != stuck:
		rest = c.plus(c.cancel(n.x), 1, n.y)
	case n.op == opAdd && c.cancel(n.y) != stuck:
		rest = c.plus(c.cancel(n.y), 1, n.x)
	case n.op == opSub && c.cancel(n.x) != stuck:
		rest = c.sub(c.cancel(n.x), n.y)
	case n.op == opWrap && c.angle:
		rest = c.cancel(n.x)
	case n.op != opMin && n.op != opMax && n.op != opSelect, c.cancel(n.x) == stuck && c.cancel(n.y) == stuck:
		rest = stuck
	case n.op == opSelect:
		rest = c.choose(n.cond, c.minus(n.x), c.minus(n.y))
	default:
		rest = c.binary(n.op, c.minus(n.x), c.minus(n.y))
	}
	c.done[i] = rest
	return rest
}
