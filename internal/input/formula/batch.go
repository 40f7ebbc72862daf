package formula

import (
	"math"

	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/base/pool"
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

// A term is a Vec in three words, few enough for the compiler to keep it in
// registers. With batches this short, copying Vecs costs more than the kernels.
type term struct {
	rows          *[]float32 // nil for a scalar
	scale, offset float64
}

func (t term) plus(c float64) term  { return term{t.rows, t.scale, t.offset + c} }
func (t term) times(c float64) term { return term{t.rows, t.scale * c, t.offset * c} }

func (t term) vec() Vec {
	if t.rows == nil {
		return Vec{Offset: t.offset}
	}
	return Vec{*t.rows, t.scale, t.offset}
}

// arg is vec().Arg() with no Vec on the way.
func (t term) arg() kernel.Arg {
	if t.rows == nil {
		return kernel.Arg{Offset: float32(t.offset)}
	}
	return kernel.Arg{X: *t.rows, Scale: float32(t.scale), Offset: float32(t.offset)}
}

// A Batch evaluates a formula on many rows at once. It is not safe for
// concurrent use.
type Batch struct {
	f        *Formula
	terms    []term      // [node]
	rows     [][]float32 // [node][row]: a variable's X, or room for an op's result
	searches *searches
}

// NewBatch returns the workspace for up to maxRows rows. It shares its searches
// of tables with any batches beside it, which must be as large, and be used from
// the same goroutine. Those that are nil do not count.
func (f *Formula) NewBatch(maxRows int, beside ...*Batch) *Batch {
	room := kernel.Make(len(f.tape) * maxRows)
	b := &Batch{f: f, terms: pool.Private[term](len(f.tape)), rows: pool.Private[[]float32](len(f.tape)), searches: new(searches)}
	for _, other := range beside {
		if other != nil {
			b.searches = other.searches
		}
	}
	for i, n := range f.tape {
		b.rows[i], room = room[:maxRows:maxRows], room[maxRows:]
		if n.view != nil && n.view.index != nil {
			n.view.prepare()
			b.searches.grow(maxRows)
		}
	}
	return b
}

// Eval returns the formula's value on rows rows, a multiple of [kernel.Lanes],
// where slot i holds vars[i]. It reads only the slots that the formula uses,
// writes to none, and does not allocate. The result may be a scalar, or share
// its X with a variable; it is valid until the next call.
//
// For u == 0.1 to hold of a discrete action, give that action as it is, with a
// Scale of 1 and no Offset.
func (b *Batch) Eval(vars []Vec, rows int) Vec {
	terms := b.terms
	for i := range b.f.tape {
		switch n, dst := &b.f.tape[i], &b.rows[i]; n.op {
		case opConstant:
			terms[i] = term{offset: n.value}
		case opVariable:
			if v := &vars[n.slot]; v.X == nil {
				terms[i] = term{offset: v.Offset}
			} else {
				*dst, terms[i] = v.X, term{dst, v.Scale, v.Offset}
			}
		default:
			x, y, cond := terms[n.x], terms[n.y], terms[n.cond]
			switch scalar := x.rows == nil && y.rows == nil && cond.rows == nil; {
			case scalar && n.view != nil:
				terms[i] = term{offset: n.view.lookUp(n.op, x.offset, y.offset)}
			case scalar:
				terms[i] = term{offset: n.op.apply(x.offset, y.offset, cond.offset)}
			case n.view != nil:
				*dst = (*dst)[:rows]
				terms[i] = b.lookUpRows(n, dst, x, y)
			default:
				*dst = (*dst)[:rows]
				terms[i] = n.op.applyRows(dst, x, y, cond)
			}
		}
	}
	return terms[b.f.result].vec()
}

// Result returns a result of a [System], after Eval.
func (b *Batch) Result(i int) Vec { return b.terms[b.f.results[i]].vec() }

var unaryKernels = [...]kernel.Unary{
	opAbs: kernel.Abs, opSquare: kernel.Square, opSqrt: kernel.Sqrt, opExp: kernel.Exp, opLog: kernel.Log,
	opSin: kernel.Sin, opCos: kernel.Cos, opTanh: kernel.Tanh, opAtan: kernel.Atan, opWrap: kernel.Wrap,
	opFloor: kernel.Floor, opSign: kernel.Sign,

	// A comparison tests the difference of its operands.
	opGreater: kernel.IsPositive, opAtLeast: kernel.IsNonNegative, opEqual: kernel.IsZero, opUnequal: kernel.IsNonZero,
}

// applyRows is apply where some operand has rows. It may put its result in dst.
func (o op) applyRows(dst *[]float32, x, y, cond term) term {
	switch o {
	case opAdd:
		return add(dst, x, y)
	case opSub:
		return add(dst, x, y.times(-1))
	case opMul:
		if x.rows == nil {
			x, y = y, x
		}
		if y.rows == nil && finite(y.offset) {
			return x.times(y.offset)
		}
		return map2(kernel.Mul, dst, x, y)
	case opDiv:
		if y.rows == nil && finite(1/y.offset) {
			return term{x.rows, x.scale / y.offset, x.offset / y.offset}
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
	case opWithin:
		return clamp(dst, x, y.offset, cond.offset)
	case opGreater, opAtLeast, opEqual, opUnequal:
		return compare(o, dst, x, y)
	case opSin, opCos, opWrap:
		if math.Abs(x.offset) > math.Pi {
			x.offset = wrap(x.offset)
		}
	case opFloor:
		if finite(x.offset) {
			whole := math.Trunc(x.offset)
			return map1(kernel.Floor, dst, x.plus(-whole)).plus(whole)
		}
	}
	return map1(unaryKernels[o], dst, x)
}

func map1(k kernel.Unary, dst *[]float32, x term) term {
	kernel.Map(k, *dst, x.arg())
	return term{dst, 1, 0}
}

func map2(k kernel.Binary, dst *[]float32, x, y term) term {
	kernel.Map2(k, *dst, x.arg(), y.arg())
	return term{dst, 1, 0}
}

func add(dst *[]float32, x, y term) term {
	switch {
	case y.rows == nil:
		return x.plus(y.offset)
	case x.rows == nil:
		return y.plus(x.offset)
	}
	return map2(kernel.Add, dst, term{x.rows, x.scale, 0}, term{y.rows, y.scale, 0}).plus(x.offset + y.offset)
}

// pivot returns an offset to take out of both x and y, where one that they have
// in common would cost precision, and otherwise 0. It prefers a scalar's, which
// then comes through min, max or a choice exactly.
func pivot(x, y term) float64 {
	switch {
	case !(math.Abs(x.offset-y.offset) < min(math.Abs(x.offset), math.Abs(y.offset))):
		return 0
	case x.rows == nil:
		return x.offset
	}
	return y.offset
}

// clamp measures from a bound that is near, so that a level held at 0 is exactly
// 0 under a root. Far from both, it keeps the precision of x.
func clamp(dst *[]float32, x term, low, high float64) term {
	const near = 1000
	p := x.offset
	if math.Abs(p-low) < near {
		p = low
	} else if math.Abs(p-high) < near {
		p = high
	}
	kernel.Clamp(*dst, x.plus(-p).arg(), float32(low-p), float32(high-p))
	return term{dst, 1, p}
}

func choose(dst *[]float32, cond, x, y term) term {
	switch {
	case cond.rows != nil:
	case math.IsNaN(cond.offset):
		return cond
	case cond.offset != 0:
		return x
	default:
		return y
	}
	if cond.scale != 1 || cond.offset != 0 {
		cond = map1(kernel.Copy, dst, cond)
	}
	p := pivot(x, y)
	kernel.Select(*dst, *cond.rows, x.plus(-p).arg(), y.plus(-p).arg())
	return term{dst, 1, p}
}

// compare subtracts before it rounds to float32. That makes NaN of two equal
// infinities, so where both sides may be infinite, a NaN gets a second look.
func compare(o op, dst *[]float32, x, y term) term {
	result := map1(unaryKernels[o], dst, add(dst, x, y.times(-1)))
	mayBeInfinite := func(t term) bool { return t.rows != nil || !finite(t.offset) }
	if mayBeInfinite(x) && mayBeInfinite(y) && math.IsNaN(float64(kernel.Dot(*dst, *dst))) {
		for i, v := range *dst {
			if v != v {
				(*dst)[i] = float32(o.apply(x.vec().at(i), y.vec().at(i), 0))
			}
		}
	}
	return result
}

// pow is exp(y·log x) wherever that is right for every row.
func pow(dst *[]float32, x, y term) term {
	switch {
	case y.rows == nil && finite(y.offset) && y.offset != math.Trunc(y.offset):
		return map1(kernel.Exp, dst, map1(kernel.Log, dst, x).times(y.offset))
	case x.rows == nil && finite(x.offset) && x.offset > 0 && x.offset != 1:
		return map1(kernel.Exp, dst, y.times(math.Log(x.offset)))
	}
	return rowByRow(opPow, dst, x, y)
}

// rowByRow is the slow way, for rare cases that no kernel covers.
func rowByRow(o op, dst *[]float32, x, y term) term {
	for i := range *dst {
		(*dst)[i] = float32(o.apply(x.vec().at(i), y.vec().at(i), 0))
	}
	return term{dst, 1, 0}
}
