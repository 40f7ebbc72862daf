package formula

import "math"

// An op is a primitive operation. Every other function is built from these, in
// functions.go, so that the evaluators need know no more.
type op uint8

const (
	opConstant op = iota
	opVariable

	opAdd
	opSub
	opMul
	opDiv
	opPow
	opMin
	opMax
	opSelect
	opWithin // x, held between the constants y and cond

	opAbs
	opSquare
	opSqrt
	opExp
	opLog
	opSin
	opCos
	opTanh
	opAtan
	opWrap

	// These read a table, as do opLength and opDirection. See lookup.go.
	opInterpolate
	opDistance
	opProgress
	opCrossTrack

	// The steps: from here on, every op is piecewise constant.
	opLength
	opDirection
	opFloor
	opSign
	opGreater
	opAtLeast
	opEqual
	opUnequal
)

func (o op) isStep() bool       { return o >= opLength }
func (o op) isComparison() bool { return o >= opGreater }

// apply defines each op that reads no table. The other evaluators are tested against it.
func (o op) apply(x, y, cond float64) float64 {
	switch o {
	case opAdd:
		return x + y
	case opSub:
		return x - y
	case opMul:
		return x * y
	case opDiv:
		return x / y
	case opPow:
		return math.Pow(x, y)
	case opMin:
		return min(x, y)
	case opMax:
		return max(x, y)
	case opSelect:
		switch {
		case math.IsNaN(cond):
			return cond
		case cond != 0:
			return x
		}
		return y
	case opWithin:
		return min(max(x, y), cond)
	case opAbs:
		return math.Abs(x)
	case opSquare:
		return x * x
	case opSqrt:
		return math.Sqrt(x)
	case opExp:
		return math.Exp(x)
	case opLog:
		return math.Log(x)
	case opSin:
		return math.Sin(x)
	case opCos:
		return math.Cos(x)
	case opTanh:
		return math.Tanh(x)
	case opAtan:
		return math.Atan(x)
	case opWrap:
		return wrap(x)
	case opFloor:
		return math.Floor(x)
	case opSign:
		return truth(x > 0, x, x) - truth(x < 0, x, x)
	case opGreater:
		return truth(x > y, x, y)
	case opAtLeast:
		return truth(x >= y, x, y)
	case opEqual:
		return truth(x == y, x, y)
	case opUnequal:
		return truth(x != y, x, y)
	}
	panic("formula: not an operation")
}

// truth returns the outcome of comparing x and y as a number.
func truth(holds bool, x, y float64) float64 {
	switch {
	case math.IsNaN(x) || math.IsNaN(y):
		return math.NaN()
	case holds:
		return 1
	}
	return 0
}

// wrap returns the same angle in [-π, π).
func wrap(x float64) float64 {
	if x = math.Remainder(x, 2*math.Pi); x == math.Pi {
		return -x
	}
	return x
}

// A node is one operation on earlier nodes of its tape. The operands that its
// op does not have repeat x, so that an evaluator can read all three.
type node struct {
	op         op
	x, y, cond int
	slot       int     // of a variable
	value      float64 // of a constant
	view       *view   // of an op that reads a table
}

// A tape is a formula under construction. Its methods take and return indices
// of nodes. They fold constants, and never add a node that is there already.
type tape struct {
	nodes []node
	index map[node]int
}

func (t *tape) push(n node) int {
	if n.op > opVariable && n.view == nil {
		x, xKnown := t.known(n.x)
		y, yKnown := t.known(n.y)
		cond, condKnown := t.known(n.cond)
		if xKnown && yKnown && condKnown {
			return t.constant(n.op.apply(x, y, cond))
		}
	}
	if i, ok := t.index[n]; ok {
		return i
	}
	if t.index == nil {
		t.index = map[node]int{}
	}
	t.index[n] = len(t.nodes)
	t.nodes = append(t.nodes, n)
	return len(t.nodes) - 1
}

// known returns the value of node i, if it is a constant.
func (t *tape) known(i int) (float64, bool) {
	return t.nodes[i].value, t.nodes[i].op == opConstant
}

func (t *tape) constant(value float64) int {
	if value == 0 {
		value = 0 // The index cannot tell -0 from 0, so keep to one of them.
	}
	return t.push(node{op: opConstant, value: value})
}

func (t *tape) variable(slot int) int     { return t.push(node{op: opVariable, slot: slot}) }
func (t *tape) unary(o op, x int) int     { return t.push(node{op: o, x: x, y: x, cond: x}) }
func (t *tape) binary(o op, x, y int) int { return t.push(node{op: o, x: x, y: y, cond: x}) }

// choose returns cond ? x : y.
func (t *tape) choose(cond, x, y int) int {
	return t.push(node{op: opSelect, x: x, y: y, cond: cond})
}
