package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

func TestSiLU(t *testing.T) {
	onEverySet(t, func(t *testing.T, rng *rand.Rand) {
		x := inputs(rng)
		y, same, slope, packed := Make(len(x)), Make(len(x)), Make(len(x)), Make(len(x)-Lanes)
		SiLU(y, x)
		SiLUSlope(same, slope, x)
		SiLUPack(packed, x, x[1:])
		for i := range packed {
			v := float64(x[i])
			s := 1 / (1 + math.Exp(-v))
			if !near(y[i], v*s, 2e-5, 1e-35) || !near(same[i], float64(y[i]), 0, 0) {
				t.Fatalf("SiLU(%g) = %g, and %g with its slope, want %g", v, y[i], same[i], v*s)
			}
			if want := s * (1 + v*(1-s)); !math.IsInf(v, 0) && !near(slope[i], want, 0, 2e-4) {
				t.Fatalf("the slope at %g is %g, want %g", v, slope[i], want)
			}
			lo, hi := unpackBF16(packed[i])
			wantLo, wantHi := unpackBF16(PackBF16(y[i], y[i+1]))
			if !near(lo, float64(wantLo), 0, 2e-38) || !near(hi, float64(wantHi), 0, 2e-38) {
				t.Fatalf("SiLUPack(%g, %g) = %g, %g, want %g, %g", v, x[i+1], lo, hi, wantLo, wantHi)
			}
		}
	})
}

func TestAdam(t *testing.T) {
	onEverySet(t, func(t *testing.T, rng *rand.Rand) {
		for _, n := range lengths[1:] {
			w, g, m, v := random(t, rng, n), random(t, rng, n), random(t, rng, n), random(t, rng, n)
			Map(Square, v, Of(v))
			g[0], m[0], v[0], g[1] = 0, 0, 0, nan
			w0, m0, v0 := slices.Clone(w), slices.Clone(m), slices.Clone(v)
			Adam(w, g, m, v, AdamStep{Rate: 0.1, Beta1: 0.9, Beta2: 0.75, Epsilon: 0.01, Decay: 0.02, Scale: 0.5})
			for i := range w {
				grad := 0.5 * float64(g[i])
				wantM, wantV := 0.9*float64(m0[i])+0.1*grad, 0.75*float64(v0[i])+0.25*grad*grad
				step := 0.1 * wantM / (math.Sqrt(wantV) + 0.01)
				wantW := 0.98*float64(w0[i]) - step
				if !near(m[i], wantM, 0, 1e-6) || !near(v[i], wantV, 1e-6, 0) || !near(w[i], wantW, 0, 1e-6+1e-4*math.Abs(step)) {
					t.Fatalf("element %d of %d: w, m, v = %g, %g, %g, want %g, %g, %g", i, n, w[i], m[i], v[i], wantW, wantM, wantV)
				}
			}
		}
	})
}

const sampleSize = 1 << 16

// draws returns Normal's values for the ids first, first+2, ...
func draws(key uint64, first uint32) []float64 {
	id, z := make([]uint32, sampleSize), Make(sampleSize)
	for i := range id {
		id[i] = first + 2*uint32(i)
	}
	Normal(z, id, key)
	return widen(z)
}

func TestNormalDistribution(t *testing.T) {
	onEverySet(t, func(t *testing.T, _ *rand.Rand) {
		z := draws(0, 0)
		if !slices.EqualFunc(z, draws(0, 1), func(a, b float64) bool { return a == -b }) {
			t.Error("odd ids do not mirror even ones")
		}
		for i, moment := range []struct{ mean, variance float64 }{{0, 1}, {1, 2}, {0, 15}, {3, 96}} {
			got := stat.MomentAbout(float64(i+1), z, 0, nil)
			if math.Abs(got-moment.mean) > 4*math.Sqrt(moment.variance/sampleSize) {
				t.Errorf("moment %d is %g, want %g", i+1, got, moment.mean)
			}
		}
		slices.Sort(z)
		for i, v := range z { // Kolmogorov-Smirnov, at 0.1%
			if gap := distuv.UnitNormal.CDF(v) - float64(i)/sampleSize; math.Abs(gap) > 1.95/math.Sqrt(sampleSize) {
				t.Fatalf("the distribution function is off by %g at %g", gap, v)
			}
		}
	})
}

func TestNormalIndependence(t *testing.T) {
	square := func(z []float64) []float64 {
		squares := make([]float64, len(z))
		for i, v := range z {
			squares[i] = v * v
		}
		return squares
	}
	onEverySet(t, func(t *testing.T, _ *rand.Rand) {
		z := draws(0, 0)
		for _, other := range []struct {
			key   uint64
			first uint32
		}{{0, 2}, {0, 4}, {0, 32}, {0, 1 << 20}, {0, 1 << 31}, {1, 0}, {1, 2}, {2, 0}, {1 << 32, 0}, {1 << 63, 0}} {
			w := draws(other.key, other.first)
			r, r2 := stat.Correlation(z, w, nil), stat.Correlation(square(z), square(w), nil)
			if !(max(math.Abs(r), math.Abs(r2)) < 4/math.Sqrt(sampleSize)) {
				t.Errorf("%+v: the correlation is %g, and %g between squares", other, r, r2)
			}
		}
	})
}
