package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSiLUInInt16(t *testing.T) {
	onEverySet(t, func(t *testing.T, rng *rand.Rand) {
		const k = 24
		b := NewInt16Columns(k)
		for size := 1e-3; size < 1e29; size *= 1.1 {
			x, n := random(t, rng, k*Lanes), 1+rng.IntN(Lanes)
			for i := range x {
				x[i] *= float32(size * float64(1+i%Lanes) / Lanes)
			}
			b.SiLU(x, n)
			for j := range n {
				greatest := 0.25
				for p := range k {
					greatest = max(greatest, float64(x[p*Lanes+j]))
				}
				for p := range k {
					whole, want := int16(b.words[p/2*Lanes+j]>>(p%2*16)), float64(silu(x[p*Lanes+j]))
					if got := float32(whole) * b.unit[j]; !near(got, want, 0, 1e-4+2*greatest/(1<<int16Bits)) || max(whole, -whole) > 1<<int16Bits {
						t.Fatalf("SiLU(%g) is %d units of %g, want %g", x[p*Lanes+j], whole, b.unit[j], want)
					}
				}
			}
		}
	})
}

func TestInt16ProductsEqualTheirTwin(t *testing.T) {
	onEverySet(t, func(t *testing.T, rng *rand.Rand) {
		for _, m := range []int{1, 2, 3, 4, 5, 8, 9, 12, 13, 16, 17, 29, 43} {
			for _, k := range []int{1, 7, 8, 9, 40} {
				n, ldc := 1+rng.IntN(Lanes), Lanes+rng.IntN(3)
				a, b := NewInt16Weights(random(t, rng, m*k), 1, m, m, k, random(t, rng, m)), NewInt16Columns(k)
				b.SiLU(random(t, rng, Int16Lines(k)*Lanes), n)
				got := random(t, rng, (m-1)*ldc+Lanes)
				want := slices.Clone(got)
				MatMulInt16(got, ldc, a, b)
				restore := Use("go")
				MatMulInt16(want, ldc, a, b)
				restore()
				for i := range m { // the spare columns may hold anything
					copy(want[i*ldc+n:i*ldc+Lanes], got[i*ldc+n:])
				}
				if !sameBits(got, want) {
					t.Fatalf("at m, k, n = %d, %d, %d: got %v, want %v", m, k, n, got, want)
				}
			}
		}
	})
}

// The worst case has every activation at the top of its range, and weights of one sign.
func TestInt16SumsCannotOverflow(t *testing.T) {
	onEverySet(t, func(t *testing.T, _ *rand.Rand) {
		top := math.Nextafter32(64, 0)
		for _, k := range []int{1, 7, 8, 9, 200, 1001, 4096} {
			for _, weight := range []float32{0, 3, -1e-6} {
				a, b, c := NewInt16Weights([]float32{weight}, 0, 0, 1, k, []float32{0}), NewInt16Columns(k), Make(Lanes)
				b.SiLU(slices.Repeat([]float32{top}, Int16Lines(k)*Lanes), Lanes)
				MatMulInt16(c, Lanes, a, b)
				if want := float64(k) * float64(weight*top); !near(c[0], want, 0.01, 0) {
					t.Errorf("%d weights of %g give %g, want %g", k, weight, c[0], want)
				}
			}
		}
	})
}
