package formula

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wary/wary/internal/base/kernel"
)

// raw returns one vector's worth of rows that cycle through the values.
func raw(values ...float32) Vec {
	return Vec{X: slices.Repeat(values, kernel.Lanes)[:kernel.Lanes], Scale: 1}
}

// randomVecs returns x and y with rows, and a scalar z.
func randomVecs(r *rand.Rand, rows int) []Vec {
	vecs := []Vec{{kernel.Make(rows), 0.8, 0.3}, {kernel.Make(rows), -1.5, r.NormFloat64()}, {Offset: r.NormFloat64()}}
	for i := range rows {
		vecs[0].X[i], vecs[1].X[i] = float32(r.NormFloat64()), float32(r.NormFloat64())
	}
	return vecs
}

func checkBatch(t *testing.T, src string, vecs []Vec, rows int, agree func(got, want float64) bool) {
	t.Helper()
	f := compile(t, src, xyz)
	before := slices.Concat(vecs[0].X, vecs[1].X)
	b := f.NewBatch(48)
	b.Eval([]Vec{{}, raw(1), raw(2)}, 16) // Nothing may linger from an earlier call.
	got := b.Eval(vecs, rows)
	if !slices.EqualFunc(before, slices.Concat(vecs[0].X, vecs[1].X), func(a, b float32) bool { return math.Float32bits(a) == math.Float32bits(b) }) {
		t.Fatalf("%s wrote to its variables", src)
	}
	for i := range rows {
		vars := []float64{vecs[0].at(i), vecs[1].at(i), vecs[2].at(i)}
		if want := f.Eval(vars); !agree(got.at(i), want) {
			t.Errorf("%s at %v is %v, want %v", src, vars, got.at(i), want)
			return
		}
	}
}

func within(tolerance float64) func(got, want float64) bool {
	return func(got, want float64) bool { return near(got, want, tolerance) }
}

func onEachKernel(t *testing.T, test func(t *testing.T)) {
	for _, name := range kernel.Available() {
		t.Run(name, func(t *testing.T) {
			defer kernel.Use(name)()
			test(t)
		})
	}
}

// smooth are templates that neither jump nor magnify rounding errors much.
var smooth = []string{
	"(# + #)", "(# - #)", "(# * #)", "(# / (1 + (#)^2))", "-#", "(#)^2", "tanh(#)^3", "sqrt(1 + (#)^2)", "exp(sin(#))",
	"log(2 + cos(#))", "log10(2 + sin(#))", "atan(#)", "tan(tanh(#))", "asin(0.9*sin(#))", "acos(0.9*cos(#))",
	"hypot(#, 1)", "(2 + sin(#))^1.5", "2^cos(#)", "(2 + sin(#))^tanh(#)", "atan2(2 + sin(#), #)", "(2 + cos(#))^-2",
}

var kinked = []string{"abs(#)", "min(#, #)", "max(#, #)", "clip(#, -1, 1)", "(x > y ? # : #)", "(z > 0 ? # : #)", "wrap(3*x)", "(y % 0.9)"}

func TestBatchMatchesEval(t *testing.T) {
	onEachKernel(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(3, 4))
		for i := range 600 {
			rows := 16 * (1 + i%3)
			checkBatch(t, randomFormula(r, 3, slices.Concat(smooth, kinked)), randomVecs(r, rows), rows, within(1e-4))
		}
		for _, src := range []string{
			"floor(3*x + 7.2)", "ceil(x)", "round(2*y)", "sign(x - z)", "x < y and y <= z or not (x >= 1)",
			"x - 1 ? 3 : 4", "(x > 0 ? 0.3 : 0.4) == 0.3", "atan2(x, y)", "max(x - 0.5, 0) > 0", "min(x + 9, 9.1) != 9.1",
		} {
			checkBatch(t, src, randomVecs(r, 48), 48, within(1e-5))
		}
	})
}

func TestBatchAtInfinitiesAndNaN(t *testing.T) {
	special := []float32{float32(-inf), -2, 0, 0.5, 1, 3, float32(inf), float32(nan)}
	onEachKernel(t, func(t *testing.T) {
		for _, src := range []string{
			"x + y", "x - y", "x * y", "x / y", "y / x", "min(x, y)", "max(y, x)", "x < y", "x <= y", "x == y", "x != y",
			"x ? y : 1", "y ? x : 2", "x and y", "x or y", "floor(x + y)", "2^x", "abs(x)^1.5", "sin(x + y)",
		} {
			for _, y := range special {
				checkBatch(t, src, []Vec{raw(special...), raw(y), {}}, 16, within(1e-5))
				checkBatch(t, src, []Vec{raw(special...), {Offset: float64(y)}, {}}, 16, within(1e-5))
			}
		}
	})
}

func TestBatchKeepsPrecisionFarFromZero(t *testing.T) {
	vecs := randomVecs(rand.New(rand.NewPCG(5, 6)), 32)
	vecs[0].Offset, vecs[1].Offset, vecs[2].Offset = 1e7, 1e7+0.2, 1e7+0.1
	for _, src := range []string{
		"-(x - z)^2", "x - y", "(x + y)/2", "x > z", "x <= y", "clip(x, z - 0.5, z + 0.5)", "min(x, y)",
		"x > y ? x : z", "sin(x)", "wrap(y)", "floor(x)",
	} {
		checkBatch(t, src, vecs, 32, func(got, want float64) bool { return math.Abs(got-want) < 1e-5 })
	}
}

func TestBatchComparesDiscreteActionsExactly(t *testing.T) {
	got := compile(t, "(x == 0.1) + 2*(x == z)", xyz).NewBatch(16).Eval([]Vec{raw(0.1, 0.3), {}, {Offset: 0.3}}, 16)
	if got.at(0) != 1 || got.at(1) != 2 {
		t.Errorf("got %v and %v, want 1 and 2", got.at(0), got.at(1))
	}
}

func BenchmarkBatch(b *testing.B) {
	batch := compile(b, "-(wrap(x)^2 + 0.1*y^2 + 0.001*(x - z)^2)", xyz).NewBatch(48)
	vecs := randomVecs(rand.New(rand.NewPCG(7, 8)), 48)
	for b.Loop() {
		batch.Eval(vecs, 48)
	}
}
