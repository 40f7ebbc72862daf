package formula

import (
	"math"

	"github.com/wary/wary/internal/kernel"
)

// A Vec is the values Scale*X[i] + Offset or, with a nil X, the scalar Offset.
//
// Only X is float32. Scale and Offset stay apart from it for as long as they
// can, so that a state that swings by 1 around 1e7, less its target, keeps its
// precision, and so that arithmetic with scalars costs no pass over the rows.
type Vec struct {
	X             []float32
	Scale, Offset float64
}

// Arg returns v as a kernel's operand.
func (v Vec) Arg() kernel.Arg {
	return kernel.Arg{X: v.X, Scale: float32(v.Scale), Offset: float32(v.Offset)}
}

func (v Vec) at(row int) float64 {
	if v.X == nil {
		return v.Offset
	}
	return v.Scale*float64(v.X[row]) + v.Offset
}

func (v Vec) plus(c float64) Vec  { return Vec{v.X, v.Scale, v.Offset + c} }
func (v Vec) times(c float64) Vec { return Vec{v.X, v.Scale * c, v.Offset * c} }

// A Batch evaluates a formula on many rows at once. It is not safe for
// concurrent use.
type Batch struct {
	f       *Formula
	values  []Vec     // [node]
	scratch []float32 // [node][row]
}

// NewBatch returns the workspace for up to maxRows rows.
func (f *Formula) NewBatch(maxRows int) *Batch {
	return &Batch{f: f, values: make([]Vec, len(f.tape)), scratch: kernel.Make(len(f.tape) * maxRows)}
}

// Eval returns the formula's value on rows rows, a multiple of [kernel.Lanes],
// where slot i holds vars[i]. It reads only the slots that the formula uses,
// writes to none, and does not allocate. The result may be a scalar, or share
// its X with a variable; it is valid until the next call.
//
// For u == 0.1 to hold of a discrete action, give that action as it is, with a
// Scale of 1 and no Offset.
func (b *Batch) Eval(vars []Vec, rows int) Vec {
	for i := range b.f.tape {
		switch n := &b.f.tape[i]; n.op {
		case opConstant:
			b.values[i] = Vec{Offset: n.value}
		case opVariable:
			b.values[i] = vars[n.slot]
		default:
			x, y, cond := b.values[n.x], b.values[n.y], b.values[n.cond]
			if x.X == nil && y.X == nil && cond.X == nil {
				b.values[i] = Vec{Offset: n.op.apply(x.Offset, y.Offset, cond.Offset)}
			} else {
				b.values[i] = n.op.applyRows(b.scratch[i*rows:(i+1)*rows], x, y, cond)
			}
		}
	}
	return b.values[b.f.result]
}

var unaryKernels = [...]kernel.Unary{
	opAbs: kernel.Abs, opSquare: kernel.Square, opSqrt: kernel.Sqrt, opExp: kernel.Exp, opLog: kernel.Log,
	opSin: kernel.Sin, opCos: kernel.Cos, opTanh: kernel.Tanh, opAtan: kernel.Atan, opWrap: kernel.Wrap,
	opFloor: kernel.Floor, opSign: kernel.Sign,

	// A comparison tests the difference of its operands.
	opGreater: kernel.IsPositive, opAtLeast: kernel.IsNonNegative, opEqual: kernel.IsZero, opUnequal: kernel.IsNonZero,
}

// applyRows is apply where some operand has rows. It may put its result in dst.
func (o op) applyRows(dst []float32, x, y, cond Vec) Vec {
	switch o {
	case opAdd:
		return add(dst, x, y)
	case opSub:
		return add(dst, x, y.times(-1))
	case opMul:
		if x.X == nil {
			x, y = y, x
		}
		if y.X == nil && finite(y.Offset) {
			return x.times(y.Offset)
		}
		return map2(kernel.Mul, dst, x, y)
	case opDiv:
		if y.X == nil && finite(1/y.Offset) {
			return Vec{x.X, x.Scale / y.Offset, x.Offset / y.Offset}
		}
		return map2(kernel.Div, dst, x, y)
	case opPow:
		return pow(dst, x, y)
	case opMin:
		p := pivot(x, y)
		return map2(kernel.Min, dst, x.plus(-p), y.plus(-p)).plus(p)
	case opMax:
		p := pivot(x, y)
		return map2(kernel.Max, dst, x.plus(-p), y.plus(-p)).plus(p)
	case opSelect:
		return choose(dst, cond, x, y)
	case opGreater, opAtLeast, opEqual, opUnequal:
		return compare(o, dst, x, y)
	case opSin, opCos, opWrap:
		if math.Abs(x.Offset) > math.Pi {
			x.Offset = wrap(x.Offset)
		}
	case opFloor:
		if finite(x.Offset) {
			whole := math.Trunc(x.Offset)
			return map1(kernel.Floor, dst, x.plus(-whole)).plus(whole)
		}
	}
	return map1(unaryKernels[o], dst, x)
}

func map1(k kernel.Unary, dst []float32, x Vec) Vec {
	kernel.Map(k, dst, x.Arg())
	return Vec{X: dst, Scale: 1}
}

func map2(k kernel.Binary, dst []float32, x, y Vec) Vec {
	kernel.Map2(k, dst, x.Arg(), y.Arg())
	return Vec{X: dst, Scale: 1}
}

func add(dst []float32, x, y Vec) Vec {
	switch {
	case y.X == nil:
		return x.plus(y.Offset)
	case x.X == nil:
		return y.plus(x.Offset)
	}
	return map2(kernel.Add, dst, Vec{X: x.X, Scale: x.Scale}, Vec{X: y.X, Scale: y.Scale}).plus(x.Offset + y.Offset)
}

// pivot returns an offset to take out of both x and y, where one that they have
// in common would cost precision, and otherwise 0. It prefers a scalar's, which
// then comes through min, max or a choice exactly.
func pivot(x, y Vec) float64 {
	switch {
	case !(math.Abs(x.Offset-y.Offset) < min(math.Abs(x.Offset), math.Abs(y.Offset))):
		return 0
	case x.X == nil:
		return x.Offset
	}
	return y.Offset
}

func choose(dst []float32, cond, x, y Vec) Vec {
	switch {
	case cond.X != nil:
	case math.IsNaN(cond.Offset):
		return cond
	case cond.Offset != 0:
		return x
	default:
		return y
	}
	if cond.Scale != 1 || cond.Offset != 0 {
		cond = map1(kernel.Copy, dst, cond)
	}
	p := pivot(x, y)
	kernel.Select(dst, cond.X, x.plus(-p).Arg(), y.plus(-p).Arg())
	return Vec{dst, 1, p}
}

// compare subtracts before it rounds to float32. That makes NaN of two equal
// infinities, so where both sides may be infinite, a NaN gets a second look.
func compare(o op, dst []float32, x, y Vec) Vec {
	result := map1(unaryKernels[o], dst, add(dst, x, y.times(-1)))
	mayBeInfinite := func(v Vec) bool { return v.X != nil || !finite(v.Offset) }
	if mayBeInfinite(x) && mayBeInfinite(y) && math.IsNaN(float64(kernel.Dot(dst, dst))) {
		return rowByRow(o, dst, x, y)
	}
	return result
}

// pow is exp(y·log x) wherever that is right for every row.
func pow(dst []float32, x, y Vec) Vec {
	switch {
	case y.X == nil && finite(y.Offset) && y.Offset != math.Trunc(y.Offset):
		return map1(kernel.Exp, dst, map1(kernel.Log, dst, x).times(y.Offset))
	case x.X == nil && finite(x.Offset) && x.Offset > 0 && x.Offset != 1:
		return map1(kernel.Exp, dst, y.times(math.Log(x.Offset)))
	}
	return rowByRow(opPow, dst, x, y)
}

// rowByRow is the slow way, for rare cases that no kernel covers.
func rowByRow(o op, dst []float32, x, y Vec) Vec {
	for i := range dst {
		dst[i] = float32(o.apply(x.at(i), y.at(i), 0))
	}
	return Vec{X: dst, Scale: 1}
}
