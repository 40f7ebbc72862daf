package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

const ulp = 0x1p-23

var specials = []float32{
	0, float32(math.Copysign(0, -1)), 1, -1, 0.5, math.Pi, -math.Pi, 1e-42, -1e-42, 88.7, 88.8, -88.8, -103, -200,
	1e30, -1e30, math.MaxFloat32, -math.MaxFloat32, inf, -inf, nan, math.Float32frombits(1<<31 - 1),
}

// inputs returns the special values, and numbers of every size.
func inputs(rng *rand.Rand) []float32 {
	x := slices.Clone(specials)
	for len(x) < 1<<16 {
		x = append(x, float32(rng.NormFloat64()*math.Pow(10, float64(rng.IntN(6)-1))))
		if anyBits := math.Float32frombits(rng.Uint32()); len(x)%4 == 0 {
			x = append(x, anyBits)
		}
	}
	return x[:1<<16]
}

func indicator(test func(x float64) bool) func(float64) float64 {
	return func(x float64) float64 {
		switch {
		case x != x:
			return x
		case test(x):
			return 1
		}
		return 0
	}
}

var unaryCases = [unaries]struct {
	name               string
	want               func(float64) float64
	relative, absolute float64
}{
	Copy:          {"Copy", func(x float64) float64 { return x }, 0, 0},
	Abs:           {"Abs", math.Abs, 0, 0},
	Square:        {"Square", func(x float64) float64 { return x * x }, ulp / 2, 1e-45},
	Sqrt:          {"Sqrt", math.Sqrt, ulp / 2, 0},
	Exp:           {"Exp", math.Exp, 2 * ulp, 2e-45},
	Log:           {"Log", math.Log, 2 * ulp, 0},
	Sin:           {"Sin", math.Sin, 0, 4e-7},
	Cos:           {"Cos", math.Cos, 0, 4e-7},
	Tanh:          {"Tanh", math.Tanh, 3 * ulp, 0},
	Sigmoid:       {"Sigmoid", func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }, 3 * ulp, 1e-38},
	Floor:         {"Floor", math.Floor, 0, 0},
	Sign:          {"Sign", func(x float64) float64 { return max(-1, min(1, x*1e100)) }, 0, 0},
	Wrap:          {"Wrap", func(x float64) float64 { return math.Atan2(math.Sincos(x)) }, 0, 4e-7},
	Atan:          {"Atan", math.Atan, 2 * ulp, 0},
	IsPositive:    {"IsPositive", indicator(func(x float64) bool { return x > 0 }), 0, 0},
	IsNonNegative: {"IsNonNegative", indicator(func(x float64) bool { return x >= 0 }), 0, 0},
	IsZero:        {"IsZero", indicator(func(x float64) bool { return x == 0 }), 0, 0},
	IsNonZero:     {"IsNonZero", indicator(func(x float64) bool { return x != 0 }), 0, 0},
}

func TestMapAgainstFloat64(t *testing.T) {
	onEverySet(t, func(t *testing.T, rng *rand.Rand) {
		x := inputs(rng)
		y := Make(len(x))
		for op, c := range unaryCases {
			Map(Unary(op), y, Of(x))
			bound := map[Unary]float32{Sin: 1, Cos: 1, Wrap: math.Pi}[Unary(op)]
			for i, got := range y {
				size, want := math.Abs(float64(x[i])), c.want(float64(x[i]))
				ok := near(got, want, c.relative, c.absolute)
				if bound > 0 && want == want {
					atSeam := Unary(op) == Wrap && math.Pi-math.Abs(want) < size*ulp &&
						near(max(got, -got), math.Pi, 0, size*ulp)
					ok = (ok || atSeam || size > 1e4) && max(got, -got) <= bound
				}
				if !ok {
					t.Errorf("%s(%g) = %g, want %g", c.name, x[i], got, want)
					break
				}
			}
		}
	})
}

var binaryCases = [binaries]struct {
	name string
	want func(x, y float64) float64
}{
	Add: {"Add", func(x, y float64) float64 { return x + y }},
	Mul: {"Mul", func(x, y float64) float64 { return x * y }},
	Div: {"Div", func(x, y float64) float64 { return x / y }},
	Min: {"Min", func(x, y float64) float64 { return min(x, y) }},
	Max: {"Max", func(x, y float64) float64 { return max(x, y) }},
}

func TestSpecialValues(t *testing.T) {
	onEverySet(t, func(t *testing.T, _ *rand.Rand) {
		dst := Make(2 * Lanes)
		for _, x := range specials {
			xs := slices.Repeat([]float32{x}, len(dst))
			for _, y := range specials {
				check := func(name string, want float32) {
					if got := dst[len(dst)-1]; !near(got, float64(want), 0, 0) {
						t.Errorf("%s of %g and %g is %g, want %g", name, x, y, got, want)
					}
				}
				for op, c := range binaryCases {
					Map2(Binary(op), dst, Of(xs), Arg{Offset: y})
					check(c.name, float32(c.want(float64(x), float64(y)+0))) // an Arg drops the sign of zero
				}
				if y == y {
					Clamp(dst, Of(xs), -inf, y)
					check("Clamp", min(x, y))
				}
				Select(dst, xs, Arg{Offset: y}, Arg{Offset: 7})
				switch {
				case x != x:
					check("Select", nan)
				case x == 0:
					check("Select", 7)
				default:
					check("Select", y)
				}
			}
		}
	})
}
