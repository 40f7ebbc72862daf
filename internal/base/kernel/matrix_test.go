package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func widen(x []float32) []float64 {
	wide := make([]float64, len(x))
	for i, v := range x {
		wide[i] = float64(v)
	}
	return wide
}

// dense copies a strided matrix for gonum.
func dense(x []float32, rows, rowStride, cols, colStride int, read func(float32) float32) *mat.Dense {
	d := mat.NewDense(rows, cols, nil)
	d.Apply(func(i, j int, _ float64) float64 { return float64(read(x[i*rowStride+j*colStride])) }, d)
	return d
}

func TestProductsAgainstGonum(t *testing.T) {
	whole := func(x float32) float32 { return x }
	low := func(x float32) float32 { return math.Float32frombits(math.Float32bits(x) << 16) }
	high := func(x float32) float32 { return math.Float32frombits(math.Float32bits(x) >> 16 << 16) }
	products := []struct {
		name  string
		run   func(c []float32, ldc int, a []float32, am, ak int, b []float32, ldb, m, k, n int)
		parts []func(float32) float32
		keeps float64 // of the old c
	}{
		{"MatMul", MatMul, []func(float32) float32{whole}, 0},
		{"MatMulAdd", MatMulAdd, []func(float32) float32{whole}, 1},
		{"MatMulBF16", MatMulBF16, []func(float32) float32{low, high}, 0},
	}
	onEverySet(t, func(t *testing.T, rng *rand.Rand) {
		for _, p := range products {
			operand := func(n int) []float32 {
				x := random(t, rng, n)
				if len(p.parts) == 2 {
					for i := range x {
						x[i] = PackBF16(float32(rng.NormFloat64()), x[i])
					}
				}
				return x
			}
			for _, m := range []int{1, 3, 4, 6, 8, 11, 13, 23} {
				for _, n := range lengths[1:] {
					k, ldb, ldc := 1+rng.IntN(20), n+rng.IntN(3), n+rng.IntN(3)
					am, ak := 1, m+rng.IntN(3)
					if rng.IntN(2) == 0 {
						am, ak = k+rng.IntN(3), 1
					}
					a, b, c := operand((m-1)*am+(k-1)*ak+1), operand((k-1)*ldb+n), random(t, rng, (m-1)*ldc+n)
					old := slices.Clone(c)
					p.run(c, ldc, a, am, ak, b, ldb, m, k, n)

					var want, term mat.Dense
					want.Scale(p.keeps, dense(old, m, ldc, n, 1, whole))
					for _, part := range p.parts {
						term.Mul(dense(a, m, am, k, ak, part), dense(b, k, ldb, n, 1, part))
						want.Add(&want, &term)
					}
					if !mat.EqualApprox(dense(c, m, ldc, n, 1, whole), &want, 1e-5) {
						t.Fatalf("%s is wrong at m, k, n = %d, %d, %d", p.name, m, k, n)
					}

					for i := range m {
						for j := 0; j < n; j += Lanes {
							p.run(old[i*ldc+j:], ldc, a[i*am:], am, ak, b[j:], ldb, 1, k, Lanes)
						}
					}
					if !sameBits(c, old) {
						t.Fatalf("%s at m, k, n = %d, %d, %d depends on the tile, or wrote between rows", p.name, m, k, n)
					}
				}
			}
		}
	})
}

func TestTranspose(t *testing.T) {
	onEverySet(t, func(t *testing.T, rng *rand.Rand) {
		for _, m := range lengths[1:4] {
			for _, n := range lengths[1:5] {
				lds, ldd := n+rng.IntN(3), m+rng.IntN(3)
				src, dst := random(t, rng, (m-1)*lds+n), random(t, rng, (n-1)*ldd+m)
				want := slices.Clone(dst)
				for i := range m {
					for j := range n {
						want[j*ldd+i] = src[i*lds+j]
					}
				}
				if Transpose(dst, ldd, src, lds, m, n); !sameBits(dst, want) {
					t.Errorf("wrong at %d×%d", m, n)
				}
			}
		}
	})
}

func TestDot(t *testing.T) {
	onEverySet(t, func(t *testing.T, rng *rand.Rand) {
		for _, n := range lengths {
			x, y := random(t, rng, n), random(t, rng, n)
			if got, want := Dot(x, y), floats.Dot(widen(x), widen(y)); !near(got, want, 0, 1e-5) {
				t.Errorf("length %d: got %g, want %g", n, got, want)
			}
		}
	})
}

func TestPackBF16(t *testing.T) {
	for bits, want := range map[uint32]uint32{
		0x3f807fff: 0x3f80, 0x3f808001: 0x3f81, // nearest
		0x3f808000: 0x3f80, 0xbf818000: 0xbf82, // ties
		0x7f7fffff: 0x7f80, 0x7fffffff: 0x7fc0, // overflow, NaN
	} {
		if got := math.Float32bits(PackBF16(math.Float32frombits(bits), 2)); got != 0x4000<<16|want {
			t.Errorf("%#x packs to %#x, want a low half of %#x", bits, got, want)
		}
	}
}
