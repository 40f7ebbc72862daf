package formula

import "math"

// A function puts a call on the tape.
type function struct {
	least, most int // arguments
	usage       string
	build       func(t *tape, args []int) int
}

var functions = map[string]function{
	"abs":   primitive(opAbs),
	"sqrt":  primitive(opSqrt),
	"exp":   primitive(opExp),
	"log":   primitive(opLog),
	"sin":   primitive(opSin),
	"cos":   primitive(opCos),
	"tanh":  primitive(opTanh),
	"atan":  primitive(opAtan),
	"wrap":  primitive(opWrap),
	"floor": primitive(opFloor),
	"sign":  primitive(opSign),
	"log10": ofOne((*tape).log10),
	"tan":   ofOne((*tape).tan),
	"asin":  ofOne((*tape).asin),
	"acos":  ofOne((*tape).acos),
	"ceil":  ofOne((*tape).ceil),
	"round": ofOne((*tape).round),
	"pow":   ofTwo("x, y", (*tape).pow),
	"mod":   ofTwo("x, y", (*tape).mod),
	"hypot": ofTwo("x, y", (*tape).hypot),
	"atan2": ofTwo("y, x", (*tape).atan2),
	"min":   ofMany(opMin),
	"max":   ofMany(opMax),
	"clip":  clip,
	"clamp": clip,
}

// usage returns the arguments of a function of either sort, if there is one.
func usage(name string) (string, bool) {
	if f, ok := functions[name]; ok {
		return f.usage, true
	}
	f, ok := tableFunctions[name]
	return f.usage, ok
}

var operators = map[string]func(t *tape, x, y int) int{
	"+":   (*tape).add,
	"-":   (*tape).sub,
	"*":   (*tape).mul,
	"/":   (*tape).div,
	"%":   (*tape).mod,
	"^":   (*tape).pow,
	"**":  (*tape).pow,
	"and": (*tape).and,
	"&&":  (*tape).and,
	"or":  (*tape).or,
	"||":  (*tape).or,
	"<":   (*tape).less,
	"<=":  func(t *tape, x, y int) int { return t.binary(opAtLeast, y, x) },
	">":   func(t *tape, x, y int) int { return t.binary(opGreater, x, y) },
	">=":  func(t *tape, x, y int) int { return t.binary(opAtLeast, x, y) },
	"==":  func(t *tape, x, y int) int { return t.binary(opEqual, x, y) },
	"!=":  func(t *tape, x, y int) int { return t.binary(opUnequal, x, y) },
}

var constants = map[string]float64{"pi": math.Pi, "inf": math.Inf(1)}

func primitive(o op) function {
	return ofOne(func(t *tape, x int) int { return t.unary(o, x) })
}

func ofOne(build func(t *tape, x int) int) function {
	return function{1, 1, "x", func(t *tape, args []int) int { return build(t, args[0]) }}
}

func ofTwo(usage string, build func(t *tape, x, y int) int) function {
	return function{2, 2, usage, func(t *tape, args []int) int { return build(t, args[0], args[1]) }}
}

func ofMany(o op) function {
	return function{2, math.MaxInt, "x, y, ...", func(t *tape, args []int) int {
		x := args[0]
		for _, y := range args[1:] {
			x = t.binary(o, x, y)
		}
		return x
	}}
}

var clip = function{3, 3, "x, low, high", func(t *tape, args []int) int {
	return t.binary(opMin, t.binary(opMax, args[0], args[1]), args[2])
}}

func (t *tape) add(x, y int) int  { return t.binary(opAdd, x, y) }
func (t *tape) sub(x, y int) int  { return t.binary(opSub, x, y) }
func (t *tape) mul(x, y int) int  { return t.binary(opMul, x, y) }
func (t *tape) div(x, y int) int  { return t.binary(opDiv, x, y) }
func (t *tape) less(x, y int) int { return t.binary(opGreater, y, x) }
func (t *tape) neg(x int) int     { return t.sub(t.constant(0), x) }

func (t *tape) not(x int) int { return t.binary(opEqual, x, t.constant(0)) }

// and, like or, ignores y where x settles the answer, so that x can guard it.
func (t *tape) and(x, y int) int { return t.choose(x, t.truth(y), t.constant(0)) }
func (t *tape) or(x, y int) int  { return t.choose(x, t.constant(1), t.truth(y)) }

func (t *tape) truth(x int) int {
	if t.nodes[x].op.isComparison() {
		return x
	}
	return t.binary(opUnequal, x, t.constant(0))
}

func (t *tape) ceil(x int) int { return t.neg(t.unary(opFloor, t.neg(x))) }

// round takes halves away from zero.
func (t *tape) round(x int) int {
	return t.mul(t.unary(opSign, x), t.unary(opFloor, t.add(t.unary(opAbs, x), t.constant(0.5))))
}

// mod is the floored modulus: it has the sign of y.
func (t *tape) mod(x, y int) int { return t.sub(x, t.mul(y, t.unary(opFloor, t.div(x, y)))) }

func (t *tape) pow(x, y int) int {
	const mostByMultiplying = 32
	n, known := t.known(y)
	switch {
	case known && n == 0.5:
		return t.unary(opSqrt, x)
	case !known || n != math.Trunc(n) || n == 0 || math.Abs(n) > mostByMultiplying:
		return t.binary(opPow, x, y)
	case n < 0:
		return t.div(t.constant(1), t.power(x, int(-n)))
	}
	return t.power(x, int(n))
}

// power returns x to the n, for n ≥ 1, by repeated squaring.
func (t *tape) power(x, n int) int {
	switch {
	case n == 1:
		return x
	case n%2 == 1:
		return t.mul(x, t.power(x, n-1))
	}
	return t.unary(opSquare, t.power(x, n/2))
}

func (t *tape) hypot(x, y int) int {
	return t.unary(opSqrt, t.add(t.unary(opSquare, x), t.unary(opSquare, y)))
}

// log10 multiplies by a factor one unit in the last place above 1/ln 10, so
// that floor(log10(1000)) is 3.
func (t *tape) log10(x int) int {
	return t.mul(t.unary(opLog, x), t.constant(math.Nextafter(math.Log10E, 1)))
}

func (t *tape) tan(x int) int { return t.div(t.unary(opSin, x), t.unary(opCos, x)) }

func (t *tape) asin(x int) int {
	one := t.constant(1)
	return t.unary(opAtan, t.div(x, t.unary(opSqrt, t.mul(t.sub(one, x), t.add(one, x)))))
}

func (t *tape) acos(x int) int { return t.sub(t.constant(math.Pi/2), t.asin(x)) }

// atan2 divides by the larger coordinate, so that it has derivatives on both
// axes.
func (t *tape) atan2(y, x int) int {
	zero := t.constant(0)
	halfTurn := t.choose(t.less(y, zero), t.constant(-math.Pi), t.constant(math.Pi))
	steep := t.sub(t.mul(halfTurn, t.constant(0.5)), t.unary(opAtan, t.div(x, y)))
	slope := t.choose(x, t.div(y, x), zero)
	shallow := t.add(t.unary(opAtan, slope), t.mul(t.less(x, zero), halfTurn))
	return t.choose(t.less(t.unary(opAbs, x), t.unary(opAbs, y)), steep, shallow)
}
