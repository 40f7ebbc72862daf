package kernel

// An Arg is the operand Scale*X[i] + Offset, rounded once. With a nil X it is
// the constant Offset.
type Arg struct {
	X             []float32
	Scale, Offset float32
}

// Of returns x as an operand.
func Of(x []float32) Arg { return Arg{X: x, Scale: 1} }

var zeros [Lanes]float32

// resolve returns a in the form that a set expects for a call of length n: X
// is either long enough, or one vector of zeros to be read over and over.
func (a Arg) resolve(n int) Arg {
	if len(a.X) >= n {
		return a
	}
	if a.X != nil {
		panic("kernel: an operand is too short")
	}
	return Arg{X: zeros[:], Offset: a.Offset}
}

// Unary is a function for [Map]. Unless noted, results are within a few units
// in the last place.
type Unary uint8

// Sin, Cos and Wrap are within 4e-7, plus the rounding of their input, up to
// 1e4, and stay in range beyond. The four tests give 1 or 0, and NaN for NaN.
const (
	Copy Unary = iota
	Abs
	Square
	Sqrt
	Exp
	Log
	Sin
	Cos
	Tanh
	Sigmoid
	Floor
	Sign
	Wrap // an angle, into [-π, π]
	Atan
	IsPositive
	IsNonNegative
	IsZero
	IsNonZero
	unaries
)

// Binary is a function for [Map2].
type Binary uint8

// Subtraction is Add with a Scale of -1.
const (
	Add Binary = iota
	Mul
	Div
	Min
	Max
	binaries
)

// Map sets dst[i] = op(x[i]).
func Map(op Unary, dst []float32, x Arg) {
	if n := len(dst); work(n, n) {
		active.unary[op](dst, x.resolve(n))
	}
}

// Map2 sets dst[i] = op(x[i], y[i]).
func Map2(op Binary, dst []float32, x, y Arg) {
	if n := len(dst); work(n, n) {
		active.binary[op](dst, x.resolve(n), y.resolve(n))
	}
}

// MulAdd sets dst[i] = x[i]*y[i] + z[i].
func MulAdd(dst, x, y, z []float32) {
	if work(len(dst), min(len(x), len(y), len(z))) {
		active.mulAdd(dst, x, y, z)
	}
}

// Clamp sets dst[i] = min(max(x[i], lo), hi). The bounds may be infinite, but
// not NaN.
func Clamp(dst []float32, x Arg, lo, hi float32) {
	if n := len(dst); work(n, n) {
		active.clamp(dst, x.resolve(n), lo, hi)
	}
}

// Select sets dst[i] to y[i] where cond[i] is zero, to NaN where it is NaN, and
// to x[i] elsewhere. The branch not taken may be NaN.
func Select(dst, cond []float32, x, y Arg) {
	if n := len(dst); work(n, len(cond)) {
		active.choose(dst, cond, x.resolve(n), y.resolve(n))
	}
}
