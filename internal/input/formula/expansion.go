package formula

import (
	"math"
	"slices"
)

// An Expansion finds a formula's exact first and second derivatives. It is not
// safe for concurrent use.
//
// Gradients run forward along the tape. The Hessian is then the sum, over the
// nodes, of each node's own curvature along its operands' gradients, weighted by
// the derivative of the result in that node. So no node stores a matrix.
type Expansion struct {
	f        *Formula
	values   []float64  // [node]
	partials []partials // [node]
	weights  []float64  // [node]: the derivative of the result in the node
	grads    []float64  // [node][slot]
	hess     []float64  // [slot][slot]
	widths   []float64  // [slot]; nil leaves kinks sharp
}

// partials are the derivatives of one op in its operands.
type partials struct{ x, y, xx, xy, yy float64 }

// NewExpansion returns the workspace for f's derivatives.
func (f *Formula) NewExpansion() *Expansion {
	nodes, n := len(f.tape), len(f.slots)
	return &Expansion{
		f:        f,
		values:   make([]float64, nodes),
		partials: make([]partials, nodes),
		weights:  make([]float64, nodes),
		grads:    make([]float64, nodes*n),
		hess:     make([]float64, n*n),
	}
}

// Slots returns the slots that the formula uses, in increasing order. The caller
// must not change them.
func (e *Expansion) Slots() []int { return e.f.slots }

// At returns the formula's value and derivatives over the n [Expansion.Slots]:
// grad[i] and hess[i*n+j], valid until the next call. It does not allocate. At
// a kink or a step it takes one side, and an infinite slope, as of sqrt at 0,
// counts as none.
func (e *Expansion) At(vars []float64) (value float64, grad, hess []float64) {
	value = e.f.run(e.values, vars)
	e.forward()
	e.backward()
	return value, e.grad(e.f.result), e.hess
}

// Blunt makes At see the kinks of abs, min and max coming, as iteratively
// reweighted least squares does. Each gets the curvature with which a Newton step
// would land on it, and is rounded off within the given widths of the
// [Expansion.Slots]. The caller may go on changing them.
func (e *Expansion) Blunt(widths []float64) { e.widths = widths }

// blunted takes min and max as the mean of their operands, less or plus half their distance.
func (e *Expansion) blunted(n node, sharp partials) partials {
	other := 1.0
	if n.op == opAbs {
		other = 0
	}
	gap, width := e.values[n.x]-other*e.values[n.y], 0.0
	for i, w := range e.widths {
		width += w * math.Abs(e.grad(n.x)[i]-other*e.grad(n.y)[i])
	}
	if width == 0 || !finite(gap) {
		return sharp
	}
	c := 1 / max(math.Abs(gap), width)
	switch n.op {
	case opAbs:
		return partials{x: c * gap, xx: c}
	case opMin:
		c = -c
	}
	return partials{x: (1 + c*gap) / 2, y: (1 - c*gap) / 2, xx: c / 2, xy: -c / 2, yy: c / 2}
}

func (e *Expansion) grad(node int) []float64 {
	n := len(e.f.slots)
	return e.grads[node*n : (node+1)*n]
}

func (e *Expansion) forward() {
	clear(e.grads)
	for i, n := range e.f.tape {
		switch n.op {
		case opConstant:
		case opVariable:
			j, _ := slices.BinarySearch(e.f.slots, n.slot)
			e.grad(i)[j] = 1
		default:
			d := n.partials(e.values[n.x], e.values[n.y], e.values[n.cond], e.values[i])
			if e.widths != nil && (n.op == opAbs || n.op == opMin || n.op == opMax) {
				d = e.blunted(n, d)
			}
			d = partials{orZero(d.x), orZero(d.y), orZero(d.xx), orZero(d.xy), orZero(d.yy)}
			e.partials[i] = d
			addScaled(e.grad(i), d.x, e.grad(n.x))
			addScaled(e.grad(i), d.y, e.grad(n.y))
		}
	}
}

func (e *Expansion) backward() {
	clear(e.hess)
	clear(e.weights)
	e.weights[e.f.result] = 1
	for i, n := range slices.Backward(e.f.tape) {
		w, d := e.weights[i], e.partials[i]
		if w == 0 {
			continue
		}
		e.weights[n.x] += w * d.x
		e.weights[n.y] += w * d.y
		x, y := e.grad(n.x), e.grad(n.y)
		e.addOuter(w*d.xx, x, x)
		e.addOuter(w*d.xy, x, y)
		e.addOuter(w*d.xy, y, x)
		e.addOuter(w*d.yy, y, y)
	}
}

// addOuter adds c·x·yᵀ to the Hessian.
func (e *Expansion) addOuter(c float64, x, y []float64) {
	if c == 0 {
		return
	}
	for i, xi := range x {
		addScaled(e.hess[i*len(y):], c*xi, y)
	}
}

// addScaled skips a factor of zero, which keeps the work sparse and keeps the
// overflows of a branch that was not taken out of the result.
func addScaled(dst []float64, c float64, x []float64) {
	if c == 0 {
		return
	}
	for i, xi := range x {
		dst[i] += c * xi
	}
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func orZero(x float64) float64 {
	if finite(x) {
		return x
	}
	return 0
}

func (n *node) partials(x, y, cond, z float64) partials {
	if n.view != nil {
		return n.view.partials(n.op, x, y)
	}
	return n.op.partials(x, y, cond, z)
}

// partials returns the derivatives of z = o.apply(x, y, cond).
func (o op) partials(x, y, cond, z float64) partials {
	switch o {
	case opAdd:
		return partials{x: 1, y: 1}
	case opSub:
		return partials{x: 1, y: -1}
	case opMul:
		return partials{x: y, y: x, xy: 1}
	case opDiv:
		return partials{x: 1 / y, y: -z / y, xy: -1 / (y * y), yy: 2 * z / (y * y)}
	case opPow:
		ln, below := math.Log(x), math.Pow(x, y-1)
		return partials{x: y * below, y: z * ln, xx: y * (y - 1) * math.Pow(x, y-2), xy: below * (1 + y*ln), yy: z * ln * ln}
	case opMin, opMax, opWithin:
		return either(z == x)
	case opSelect:
		return either(cond != 0)
	case opAbs:
		return partials{x: opSign.apply(x, x, x)}
	case opSquare:
		return partials{x: 2 * x, xx: 2}
	case opSqrt:
		return partials{x: 0.5 / z, xx: -0.25 / (x * z)}
	case opExp:
		return partials{x: z, xx: z}
	case opLog:
		return partials{x: 1 / x, xx: -1 / (x * x)}
	case opSin:
		return partials{x: math.Cos(x), xx: -z}
	case opCos:
		return partials{x: -math.Sin(x), xx: -z}
	case opTanh:
		return partials{x: 1 - z*z, xx: -2 * z * (1 - z*z)}
	case opAtan:
		slope := 1 / (1 + x*x)
		return partials{x: slope, xx: -2 * x * slope * slope}
	case opWrap:
		return partials{x: 1}
	}
	return partials{}
}

// either returns the derivatives of an op that passes on one of its operands.
func either(first bool) partials {
	if first {
		return partials{x: 1}
	}
	return partials{y: 1}
}
