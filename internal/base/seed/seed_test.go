package seed

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/mathext/prng"
	"gonum.org/v1/gonum/stat"
)

func TestScrambleIsSplitMix64(t *testing.T) {
	for _, x := range []uint64{0, 1, 1234567, 1<<64 - 1} {
		if got, want := scramble(x), prng.NewSplitMix64(x).Uint64(); got != want {
			t.Errorf("scramble(%d) = %#x, want %#x", x, got, want)
		}
	}
}

// Seed 1 at step 0 must not be seed 0 at step 1, as it would be with a sum.
func TestPathsDoNotCollide(t *testing.T) {
	seen := map[uint64]bool{}
	for parent := range uint64(20) {
		for a := range 20 {
			seen[Mix(parent, a)] = true
			for b := range 20 {
				seen[Mix(parent, a, b)] = true
			}
		}
	}
	if want := 20 * 20 * 21; len(seen) != want {
		t.Errorf("%d paths gave %d seeds", want, len(seen))
	}
}

func TestUniform(t *testing.T) {
	const n = 10_000
	draws, even := make([]float64, n), make([]float64, n)
	for i := range draws {
		draws[i], even[i] = Uniform(Mix(7, i)), float64(i)/n
	}
	slices.Sort(draws)
	if d := stat.KolmogorovSmirnov(draws, nil, even, nil); d > 0.02 {
		t.Errorf("the Kolmogorov-Smirnov distance is %g", d)
	}
	if top := Uniform(1<<64 - 1); top >= 1 {
		t.Errorf("the greatest draw is %g", top)
	}
}
