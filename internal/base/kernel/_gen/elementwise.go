package main

import (
	"math"
	"strings"
)

// network emits the kernels that run over whole layers.
func (g *gen) network() {
	kernel := func(name, params string, stores ...*value) {
		g.install(name, g.elementwise(name, params, g.heavy, stores...))
	}

	const inFlight = 4 // of SiLU, which is one long chain
	y, slope := g.silu("x")
	g.install("silu", g.elementwise("silu", "dst, x []float32", inFlight, store("dst", y)))
	g.install("siluSlope", g.elementwise("siluSlope", "dst, slope, x []float32", inFlight, store("dst", y), store("slope", slope)))

	power := fma(div(num(-1), add(g.roughExpNeg(load("x")), num(1))), param("scale"), sub(num(0), param("offset")))
	g.install("expSigmoid", g.elementwise("expSigmoid", "dst, x []float32, scale, offset float32", inFlight, store("dst", g.roughExpNeg(power))))

	kernel("normal", "dst []float32, id []uint32, key0, key1 uint32", store("dst", normal(load("id"))))

	grad := mul(load("grad"), param("s_Scale"))
	average := func(old, sample, beta *value) *value { return fma(old, beta, mul(sample, sub(num(1), beta))) }
	m := average(load("m"), grad, param("s_Beta1"))
	v := average(load("v"), mul(grad, grad), param("s_Beta2"))
	step := g.roughDiv(mul(m, sub(num(0), param("s_Rate"))), add(sqrt(v), param("s_Epsilon")))
	w := fma(load("w"), sub(num(1), param("s_Decay")), step)
	kernel("adam", "w, grad, m, v []float32, s AdamStep", store("w", w), store("m", m), store("v", v))
}

// silu returns x·s and its derivative s + x·s·(1-s), where s is the sigmoid.
func (g *gen) silu(slice string) (y, slope *value) {
	x := load(slice)
	e := g.roughExpNeg(x)
	if len(g.vectors) <= 16 {
		x = reload(slice)
	}
	d := add(e, num(1))
	y = div(x, d) // a rough quotient would show in the fourth digit of a prediction
	// 1-s is e·s, which does not cancel. The bound keeps it from being ∞·0.
	return y, g.roughDiv(fma(y, atMost(e, num(math.MaxFloat32)), num(1)), d)
}

func (g *gen) siluPack() {
	lo, _ := g.silu("lo")
	hi, _ := g.silu("hi")
	round := func(x *value) *value {
		tie := and(shiftRight(x, 16), word(1))
		return ifEqual(x, x, addInt(addInt(x, word(0x7fff)), tie), word(0x7fc00000))
	}
	pair := or(shiftRight(round(lo), 16), and(round(hi), word(0xffff0000)))
	if g.has("pack") {
		pair = op("pack", lo, hi)
	}
	g.install("siluPack", g.elementwise("siluPack", "dst, lo, hi []float32", g.heavy, store("dst", pair)))
}

// normal is explained at its twin.
func normal(id *value) *value {
	mix := func(h *value) *value {
		h = mulInt(xor(h, shiftRight(h, 16)), word(0x85ebca6b))
		h = mulInt(xor(h, shiftRight(h, 13)), word(0xc2b2ae35))
		return xor(h, shiftRight(h, 16))
	}
	h := mix(xor(mix(addInt(shiftRight(id, 1), param("key0"))), param("key1")))
	uniform := fma(toFloat(shiftRight(h, 1)), num(0x1p-31), num(0x1p-32))
	angle := mul(toFloat(mulInt(h, word(0x9e3779b9))), num(math.Pi*0x1p-32))
	radius := sqrt(mul(logNormal(uniform), num(-2)))
	return xor(mul(radius, sinNear0(angle)), shiftLeft(id, 31))
}

// formulas emits the kernels that reward formulas are made of.
func (g *gen) formulas() {
	kernel := func(field, params string, result *value) {
		name := strings.NewReplacer("[", "", "]", "").Replace(field)
		g.install(field, g.elementwise(name, params, g.light, store("dst", result)))
	}
	unary := func(name string, result *value) { kernel("unary["+name+"]", "dst []float32, x Arg", result) }
	binary := func(name string, result *value) { kernel("binary["+name+"]", "dst []float32, x, y Arg", result) }
	x, y, zero, one := operand("x"), operand("y"), num(0), num(1)

	unary("Copy", x)
	unary("Abs", abs(x))
	unary("Square", mul(x, x))
	unary("Sqrt", sqrt(x))
	unary("Exp", g.exp(x))
	unary("Log", logarithm(x))
	unary("Sin", periodic(x, sinNear0))
	unary("Cos", periodic(x, cosNear0))
	unary("Tanh", tanh(x))
	unary("Sigmoid", g.sigmoid(x))
	unary("Floor", floor(x))
	unary("Sign", ifLess(zero, x, one, ifLess(x, zero, num(-1), x)))
	unary("Wrap", wrap(x))
	unary("Atan", atan(x))
	unary("IsPositive", keepNaN(x, ifLess(zero, x, one, zero)))
	unary("IsNonNegative", keepNaN(x, ifLess(x, zero, zero, one)))
	unary("IsZero", keepNaN(x, ifEqual(x, zero, one, zero)))
	unary("IsNonZero", keepNaN(x, ifEqual(x, zero, zero, one)))

	binary("Add", add(x, y))
	binary("Mul", mul(x, y))
	binary("Div", div(x, y))
	binary("Min", keepNaN(y, atMost(x, y)))
	binary("Max", keepNaN(y, atLeast(x, y)))

	kernel("mulAdd", "dst, x, y, z []float32", fma(load("x"), load("y"), load("z")))
	kernel("clamp", "dst []float32, x Arg, lo, hi float32", atMost(atLeast(x, param("lo")), param("hi")))
	cond := load("cond")
	kernel("choose", "dst, cond []float32, x, y Arg", keepNaN(cond, ifEqual(cond, zero, y, x)))
}
