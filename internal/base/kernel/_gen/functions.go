package main

import "math"

// interpolate returns the coefficients of a polynomial that meets f at the Chebyshev
// nodes between lo and hi, which comes close to the best one of that degree.
func interpolate(degree int, lo, hi float64, f func(float64) float64) []float64 {
	nodes, c := make([]float64, degree+1), make([]float64, degree+1)
	for i := range nodes {
		nodes[i] = (lo+hi)/2 + (hi-lo)/2*math.Cos(math.Pi*(float64(i)+0.5)/float64(degree+1))
		c[i] = f(nodes[i])
	}
	// Newton's divided differences, then the change to powers of x.
	for k := range degree {
		for i := degree; i > k; i-- {
			c[i] = (c[i] - c[i-1]) / (nodes[i] - nodes[i-k-1])
		}
	}
	for k := degree - 1; k >= 0; k-- {
		for i := k; i < degree; i++ {
			c[i] -= nodes[k] * c[i+1]
		}
	}
	return c
}

// polynomial approximates f(x) between lo and hi.
func polynomial(x *value, degree int, lo, hi float64, f func(float64) float64) *value {
	c := interpolate(degree, lo, hi, f)
	sum := num(c[degree])
	for i := degree - 1; i >= 0; i-- {
		sum = fma(sum, x, num(c[i]))
	}
	return sum
}

// odd approximates an odd function of slope 1 at zero, for |x| up to limit, as
// x + x³·P(x²), which keeps small results accurate.
func odd(x *value, degree int, limit float64, f func(float64) float64) *value {
	square := mul(x, x)
	p := polynomial(square, degree, 0, limit*limit, func(z float64) float64 {
		return (f(math.Sqrt(z))/math.Sqrt(z) - 1) / z
	})
	return fma(mul(p, square), x, x)
}

func abs(x *value) *value                   { return and(x, word(1<<31-1)) }
func signBit(x *value) *value               { return and(x, word(1<<31)) }
func clamp(x *value, lo, hi float64) *value { return atMost(atLeast(x, num(lo)), num(hi)) }
func keepNaN(x, otherwise *value) *value    { return ifEqual(x, x, otherwise, x) }

// Adding rounder to a small float leaves the nearest integer in its low bits.
const rounder = 3 << 22

// reduce splits x into n·period + r, with n whole and |r| up to half a period.
// The lowest bit of parity is that of n.
func reduce(x *value, period float64) (n, r, parity *value) {
	parity = fma(x, num(1/period), num(rounder))
	n = sub(parity, num(rounder))
	high := float64(float32(period))
	return n, fma(n, num(high-period), fma(n, num(-high), x)), parity
}

// pow2 returns 2ⁿ for a whole n from -126 to 127, with 0 just below and +Inf
// just above.
func pow2(n *value) *value { return shiftLeft(add(n, num(rounder+127)), 23) }

// expm1Near0 is exp(r) - 1 for |r| up to ln(2)/2.
func expm1Near0(r *value) *value {
	p := polynomial(r, 4, -0.35, 0.36, func(r float64) float64 { return (math.Expm1(r) - r) / (r * r) })
	return fma(mul(p, r), r, r)
}

func (g *gen) exp(x *value) *value {
	n, r, _ := reduce(clamp(x, -105, 89), math.Ln2)
	y := add(expm1Near0(r), num(1))
	if g.has("scale") {
		return op("scale", y, n)
	}
	half := floor(mul(n, num(0.5))) // 2ⁿ itself may be out of range
	return mul(mul(y, pow2(half)), pow2(sub(n, half)))
}

func (g *gen) sigmoid(x *value) *value {
	return div(num(1), add(g.exp(mul(x, num(-1))), num(1)))
}

// tanh is u/(u+2) with u = exp(2|x|) - 1, which does not cancel near zero.
func tanh(x *value) *value {
	a := atMost(abs(x), num(10))
	n, r, _ := reduce(add(a, a), math.Ln2)
	scale := pow2(n)
	u := fma(expm1Near0(r), scale, sub(scale, num(1)))
	return or(div(u, add(u, num(2))), signBit(x))
}

// logNormal is ln(x) for a positive, finite and normal x. It splits x into
// 2ᵉ·(1+f) with 1+f between √½ and √2.
func logNormal(x *value) *value {
	low := math.Float32bits(math.Sqrt2 / 2)
	bits := addInt(x, word(math.Float32bits(1)-low))
	e := sub(toFloat(shiftRight(bits, 23)), num(127))
	f := sub(addInt(and(bits, word(1<<23-1)), word(low)), num(1))
	p := polynomial(f, 8, math.Sqrt2/2-1, math.Sqrt2-1, func(f float64) float64 { return (math.Log1p(f) - f) / (f * f) })
	return fma(e, num(math.Ln2), fma(mul(p, f), f, f))
}

func logarithm(x *value) *value {
	const tiny, boost = 0x1p-126, 0x1p23
	y := logNormal(ifLess(x, num(tiny), mul(x, num(boost)), x))
	y = sub(y, ifLess(x, num(tiny), num(23*math.Ln2), num(0)))
	y = ifLess(x, num(math.Inf(1)), y, x)
	y = ifEqual(x, num(0), num(math.Inf(-1)), y)
	return ifLess(x, num(0), word(0x7fc00000), y)
}

// quarterTurn is π/2, with room for the rounding in reduce.
const quarterTurn = 1.575

// periodic extends f from [-π/2, π/2] by f(x+π) = -f(x).
func periodic(x *value, f func(r *value) *value) *value {
	_, r, parity := reduce(x, math.Pi)
	return xor(clamp(f(clamp(r, -quarterTurn, quarterTurn)), -1, 1), shiftLeft(parity, 31))
}

func sinNear0(r *value) *value { return odd(r, 3, quarterTurn, math.Sin) }

func cosNear0(r *value) *value {
	square := mul(r, r)
	p := polynomial(square, 4, 0, quarterTurn*quarterTurn, func(z float64) float64 { return (math.Cos(math.Sqrt(z)) - 1) / z })
	return fma(p, square, num(1))
}

func wrap(x *value) *value {
	_, r, _ := reduce(x, 2*math.Pi)
	return clamp(r, -math.Pi, math.Pi)
}

// atan uses atan(a) = π/2 - atan(1/a) above 1.
func atan(x *value) *value {
	a := abs(x)
	y := odd(div(atMost(a, num(1)), atLeast(a, num(1))), 7, 1, math.Atan)
	return or(ifLess(num(1), a, sub(num(math.Pi/2), y), y), signBit(x))
}

// roughExpNeg is exp(-x) within 1e-5, as 2^⌊t⌋ times a polynomial in the rest of t.
func (g *gen) roughExpNeg(x *value) *value {
	t := mul(x, num(-math.Log2E))
	exp2 := func(f *value) *value { return polynomial(f, 4, 0, 1, math.Exp2) }
	if g.has("scale") {
		return op("scale", exp2(op("fraction", t)), t)
	}
	t = clamp(t, -127, 128)
	n := floor(t)
	return mul(exp2(sub(t, n)), pow2(n))
}

// roughDiv is x/y within 2⁻¹⁴.
func (g *gen) roughDiv(x, y *value) *value {
	if g.has("reciprocal") {
		return mul(x, op("reciprocal", y))
	}
	return div(x, y)
}
