package kernel

import "math"

// twins returns the plain Go set: the fallback, and the definition that the
// assembly is tested against.
func twins() *set {
	return &set{
		name:        "go",
		matMul:      panels{matMulGo},
		matMulBF16:  panels{matMulBF16Go},
		transpose:   transposeGo,
		dot:         dotGo,
		silu:        siluGo,
		siluSlope:   siluSlopeGo,
		expSigmoid:  expSigmoidGo,
		siluPack:    siluPackGo,
		normal:      normalGo,
		adam:        adamGo,
		matMulInt16: [...]func([]float32, []uint32, []uint32, []float32, int, int, int){matMulInt16Go(Lanes / 2), matMulInt16Go(Lanes)},
		siluInt16:   [...]func([]uint32, []float32, []float32){siluInt16Go(Lanes / 2), siluInt16Go(Lanes)},
		unary: [...]func([]float32, Arg){
			Copy:          each(func(x float64) float64 { return x }),
			Abs:           each(math.Abs),
			Square:        each(func(x float64) float64 { return x * x }),
			Sqrt:          each(math.Sqrt),
			Exp:           each(math.Exp),
			Log:           each(math.Log),
			Sin:           each(math.Sin),
			Cos:           each(math.Cos),
			Tanh:          each(math.Tanh),
			Sigmoid:       each(sigmoid),
			Floor:         each(math.Floor),
			Sign:          each(bySign(-1, 0, 1)),
			Wrap:          each(func(x float64) float64 { return math.Remainder(x, 2*math.Pi) }),
			Atan:          each(math.Atan),
			IsPositive:    each(bySign(0, 0, 1)),
			IsNonNegative: each(bySign(0, 1, 1)),
			IsZero:        each(bySign(0, 1, 0)),
			IsNonZero:     each(bySign(1, 0, 1)),
		},
		binary: [...]func([]float32, Arg, Arg){
			Add: each2(func(x, y float32) float32 { return x + y }),
			Mul: each2(func(x, y float32) float32 { return x * y }),
			Div: each2(func(x, y float32) float32 { return x / y }),
			Min: each2(func(x, y float32) float32 { return min(x, y) }),
			Max: each2(func(x, y float32) float32 { return max(x, y) }),
		},
		mulAdd: mulAddGo,
		clamp:  clampGo,
		choose: chooseGo,
		peak:   peakGo,
	}
}

func matMulGo(c, a, b []float32, ldc, am, ak, ldb, m, k int, add bool) {
	for i := range m {
		for j := 0; j < Lanes; j += 8 {
			var s0, s1, s2, s3, s4, s5, s6, s7 float32 // an array would live in memory
			for p := range k {
				x, y := a[i*am+p*ak], (*[8]float32)(b[p*ldb+j:])
				s0, s1, s2, s3 = s0+x*y[0], s1+x*y[1], s2+x*y[2], s3+x*y[3]
				s4, s5, s6, s7 = s4+x*y[4], s5+x*y[5], s6+x*y[6], s7+x*y[7]
			}
			row := c[i*ldc+j:][:8]
			for l, s := range [...]float32{s0, s1, s2, s3, s4, s5, s6, s7} {
				if add {
					s += row[l]
				}
				row[l] = s
			}
		}
	}
}

func matMulBF16Go(c, a, b []float32, ldc, am, ak, ldb, m, k int, _ bool) {
	for i := range m {
		var sums [Lanes]float32
		for p := range k {
			xlo, xhi := unpackBF16(a[i*am+p*ak])
			for j, word := range b[p*ldb:][:Lanes] {
				ylo, yhi := unpackBF16(word)
				sums[j] = sums[j] + xhi*yhi + xlo*ylo
			}
		}
		copy(c[i*ldc:], sums[:])
	}
}

func unpackBF16(word float32) (lo, hi float32) {
	bits := math.Float32bits(word)
	return math.Float32frombits(bits << 16), math.Float32frombits(bits &^ 0xffff)
}

func matMulInt16Go(columns int) func(c []float32, a, b []uint32, unit []float32, ldc, m, pairs int) {
	return func(c []float32, a, b []uint32, unit []float32, ldc, m, pairs int) {
		for i := range m {
			tile, row := a[i/int16Height*int16Height*(pairs+3)+int16Height:], i%int16Height
			floats := tile[pairs*int16Height+2*row:]
			for j := range columns {
				var sum int32
				for p := range pairs {
					x, y := tile[p*int16Height+row], b[p*Lanes+j]
					sum += int32(int16(x))*int32(int16(y)) + int32(x)>>16*(int32(y)>>16)
				}
				c[i*ldc+j] = fma(float32(sum)*unit[j], math.Float32frombits(floats[0]), math.Float32frombits(floats[1]))
			}
		}
	}
}

func siluInt16Go(columns int) func(dst []uint32, unit, x []float32) {
	return func(dst []uint32, unit, x []float32) {
		for j := range columns {
			top := float32(0.25) // SiLU is never below -0.28
			for i := j; i < len(x); i += Lanes {
				top = max(top, x[i])
			}
			unit[j] = math.Float32frombits(math.Float32bits(top)&0x7f800000) * 2 / (1 << int16Bits)
			round := func(x float32) int16 { return int16(math.RoundToEven(float64(silu(x) / unit[j]))) }
			for p := range len(x) / (2 * Lanes) {
				dst[p*Lanes+j] = joinInt16(round(x[2*p*Lanes+j]), round(x[(2*p+1)*Lanes+j]))
			}
		}
	}
}

func transposeGo(dst, src []float32, ldd, lds, n int) {
	for j := range n {
		for i := range Lanes {
			dst[j*ldd+i] = src[i*lds+j]
		}
	}
}

func dotGo(x, y []float32) float32 {
	var sum float64
	for i := range x {
		sum += float64(x[i]) * float64(y[i])
	}
	return float32(sum)
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func silu(x float32) float32 { return float32(float64(x) * sigmoid(float64(x))) }

func siluGo(dst, x []float32) {
	for i := range dst {
		dst[i] = silu(x[i])
	}
}

func siluSlopeGo(dst, slope, x []float32) {
	for i := range dst {
		s := sigmoid(float64(x[i]))
		y := float64(x[i]) * s
		dst[i], slope[i] = float32(y), float32(s+y*(1-s))
	}
}

func expSigmoidGo(dst, x []float32, scale, offset float32) {
	for i := range dst {
		dst[i] = float32(math.Exp(float64(scale)*sigmoid(float64(x[i])) + float64(offset)))
	}
}

func siluPackGo(dst, lo, hi []float32) {
	for i := range dst {
		dst[i] = PackBF16(silu(lo[i]), silu(hi[i]))
	}
}

// normalGo is the Box-Muller transform of a hashed counter. The key enters
// twice, so that two keys differ by more than a shift of the counter. The angle
// is the hash times 2³²/φ, which spreads (radius, angle) as an even lattice,
// and half a turn of it gives a sine every value that a whole turn would.
func normalGo(dst []float32, id []uint32, key0, key1 uint32) {
	for i := range dst {
		h := mix(mix(id[i]>>1+key0) ^ key1)
		uniform := (float32(h>>1) + 0.5) / (1 << 31)
		angle := float64(int32(h*0x9e3779b9)) * (math.Pi / (1 << 32))
		z := float32(math.Sqrt(-2*math.Log(float64(uniform))) * math.Sin(angle))
		if id[i]&1 != 0 {
			z = -z
		}
		dst[i] = z
	}
}

// mix is the finaliser of MurmurHash3.
func mix(h uint32) uint32 {
	h = (h ^ h>>16) * 0x85ebca6b
	h = (h ^ h>>13) * 0xc2b2ae35
	return h ^ h>>16
}

func adamGo(w, g, m, v []float32, s AdamStep) {
	for i := range w {
		grad := s.Scale * g[i]
		m[i] = s.Beta1*m[i] + (1-s.Beta1)*grad
		v[i] = s.Beta2*v[i] + (1-s.Beta2)*grad*grad
		w[i] = w[i]*(1-s.Decay) - s.Rate*m[i]/(float32(math.Sqrt(float64(v[i])))+s.Epsilon)
	}
}

func fma(x, y, z float32) float32 { return float32(float64(x)*float64(y) + float64(z)) }

// at returns element i of a resolved operand.
func (a Arg) at(i int) float32 { return fma(a.Scale, a.X[min(i, len(a.X)-1)], a.Offset) }

func each(f func(float64) float64) func([]float32, Arg) {
	return func(dst []float32, x Arg) {
		for i := range dst {
			dst[i] = float32(f(float64(x.at(i))))
		}
	}
}

func each2(f func(x, y float32) float32) func([]float32, Arg, Arg) {
	return func(dst []float32, x, y Arg) {
		for i := range dst {
			dst[i] = f(x.at(i), y.at(i))
		}
	}
}

func bySign(negative, zero, positive float64) func(float64) float64 {
	return func(x float64) float64 {
		switch {
		case x < 0:
			return negative
		case x == 0:
			return zero
		case x > 0:
			return positive
		}
		return x
	}
}

func mulAddGo(dst, x, y, z []float32) {
	for i := range dst {
		dst[i] = fma(x[i], y[i], z[i])
	}
}

func clampGo(dst []float32, x Arg, lo, hi float32) {
	for i := range dst {
		dst[i] = min(max(x.at(i), lo), hi)
	}
}

func chooseGo(dst, cond []float32, x, y Arg) {
	for i := range dst {
		switch c := cond[i]; {
		case c == 0:
			dst[i] = y.at(i)
		case c == c:
			dst[i] = x.at(i)
		default:
			dst[i] = c
		}
	}
}

func peakGo(rounds int) (flopsPerRound int) {
	var s0, s1, s2, s3, s4, s5, s6, s7, s8, s9 float32 = 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
	x := 1 / float32(rounds+1)
	for range rounds {
		s0, s1, s2, s3, s4 = s0*x+x, s1*x+x, s2*x+x, s3*x+x, s4*x+x
		s5, s6, s7, s8, s9 = s5*x+x, s6*x+x, s7*x+x, s8*x+x, s9*x+x
	}
	if s0+s1+s2+s3+s4+s5+s6+s7+s8+s9 < 0 {
		return 0 // never, but the compiler must now do the sums
	}
	return 20
}
