package formula

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/expr-lang/expr"

	"github.com/wary/wary/internal/base/bad"
)

var (
	xyz = Scope{Names: []string{"x", "y", "z"}}
	inf = math.Inf(1)
	nan = math.NaN()
)

func compile(t testing.TB, src string, s Scope) *Formula {
	t.Helper()
	f, err := Compile(src, s)
	if err != nil {
		t.Fatalf("Compile(%q): %v", src, err)
	}
	return f
}

func near(got, want, tolerance float64) bool {
	return got == want || math.IsNaN(got) && math.IsNaN(want) ||
		finite(want) && math.Abs(got-want) <= tolerance*max(1, math.Abs(want))
}

func TestFunctionsMatchMath(t *testing.T) {
	of := func(f func(float64) float64) func(x, y float64) float64 {
		return func(x, _ float64) float64 { return f(x) }
	}
	floored := func(x, y float64) float64 { return math.Mod(math.Mod(x, y)+y, y) }
	points := []float64{-7.25, -2.5, -1, -0.5, 0, 0.25, 0.5, 1, 2, 2.5, 1000, nan}
	for src, want := range map[string]func(x, y float64) float64{
		"abs(x)": of(math.Abs), "sqrt(x)": of(math.Sqrt), "exp(x)": of(math.Exp), "log(x)": of(math.Log),
		"log10(x)": of(math.Log10), "sin(x)": of(math.Sin), "cos(x)": of(math.Cos), "tan(x)": of(math.Tan),
		"tanh(x)": of(math.Tanh), "atan(x)": of(math.Atan), "asin(x)": of(math.Asin), "acos(x)": of(math.Acos),
		"floor(x)": of(math.Floor), "ceil(x)": of(math.Ceil), "round(x)": of(math.Round),
		"atan2(x, y)": math.Atan2, "hypot(x, y)": math.Hypot, "pow(x, y)": math.Pow, "x ** y": math.Pow,
		"min(x, y)": math.Min, "max(x, y)": math.Max, "mod(x, y)": floored, "x % y": floored,
		"x^7":     of(func(x float64) float64 { return math.Pow(x, 7) }),
		"x^-2":    of(func(x float64) float64 { return math.Pow(x, -2) }),
		"x^0.5":   of(math.Sqrt),
		"wrap(x)": of(func(x float64) float64 { return math.Atan2(math.Sin(x), math.Cos(x)) }),
	} {
		f := compile(t, src, xyz)
		for _, x := range points {
			for _, y := range points {
				if got := f.Eval([]float64{x, y}); !near(got, want(x, y), 1e-12) {
					t.Errorf("%s at x=%v, y=%v is %v, want %v", src, x, y, got, want(x, y))
				}
			}
		}
	}
}

func TestEval(t *testing.T) {
	vars := []float64{3, -2, nan}
	for src, want := range map[string]float64{
		"-x^2": -9, "2^x^2": 512, "1 + x^2": 10, "2^-y*3": 12, "x - y - 1": 4, "7 / 2": 3.5, ".5 * 1_000": 500,
		"-1 % x": 2, "y < 0 < x": 1, "0 < x < 2": 0, "x > 0 ? 10 : y > 0 ? 20 : 30": 10, "true + true": 2,
		"not (x > 5)": 1, "(not x) == 0": 1, "!x || y": 1, "not x and y": 0, "x && y": 1, "x != y": 1,
		"sign(y) + sign(0)": -1, "clip(x, 0, 1)": 1, "clamp(y, -inf, inf)": -2, "max(y, 1, x)": 3,
		"wrap(pi)": -math.Pi, "x/0 >= inf": 1, "`x` +\n 1": 4,

		"z > 0": nan, "z != 0": nan, "not z": nan, "z ? 1 : 0": nan, "x and z": nan, "z or x": nan,
		"min(x, z)": nan, "sign(z)": nan,
		"x > 0 ? 1 : z": 1, "y > 0 and log(y) > 1": 0, "x or z": 1,
	} {
		if got := compile(t, src, xyz).Eval(vars); !near(got, want, 0) {
			t.Errorf("%s = %v, want %v", src, got, want)
		}
	}
}

func TestLog10OfPowersOfTen(t *testing.T) {
	f := compile(t, "floor(log10(x))", xyz)
	for n := range 16 {
		if got := f.Eval([]float64{math.Pow10(n)}); got != float64(n) {
			t.Errorf("floor(log10(1e%d)) = %v", n, got)
		}
	}
}

// randomFormula fills each # of a random template with a smaller formula.
func randomFormula(r *rand.Rand, depth int, templates []string) string {
	if depth == 0 {
		return []string{"x", "y", "z", "x", "y", "0.7", "2.0"}[r.IntN(7)]
	}
	src := templates[r.IntN(len(templates))]
	for strings.Contains(src, "#") {
		src = strings.Replace(src, "#", randomFormula(r, r.IntN(depth), templates), 1)
	}
	return src
}

func TestEvalMatchesExprsInterpreter(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	templates := []string{
		"# + #", "# - #", "# * #", "# / (1 + abs(#))", "- #", "(#)", "(#)^2", "abs(#)**1.5", "min(#, #)", "max(#, #, #)",
		"floor(#)", "ceil(#)", "(# < # ? # : #)", "(# >= # or not (# > #) and # != # ? # : #)",
	}
	for range 500 {
		src := randomFormula(r, 5, templates)
		x, y, z := r.NormFloat64(), r.NormFloat64(), r.NormFloat64()
		want, err := expr.Eval(src, map[string]any{"x": x, "y": y, "z": z})
		if err != nil {
			t.Fatal(err)
		}
		if got := compile(t, src, xyz).Eval([]float64{x, y, z}); !near(got, want.(float64), 1e-9) {
			t.Errorf("%s = %v, want %v", src, got, want)
		}
	}
}

var heater = Layout{States: []string{"T", "E"}, Actions: []string{"Q"}, Disturbances: []string{"flow"}, Setpoints: []string{"target"}}

func TestErrors(t *testing.T) {
	for src, want := range map[string]string{
		" ":             "is empty",
		"T - targte":    `at character 5 of "T - targte": unknown name "targte"; did you mean "target"?`,
		"1 + nxt.T":     `at character 5 of "1 + nxt.T": unknown name "nxt.T"; did you mean "next.T"?`,
		"next.Q":        "next. is for states and setpoints",
		"prev.T":        "prev. is for actions",
		"T * step":      "the problem sets none",
		"sqr(T)":        `did you mean "sqrt"?`,
		"arctan(T)":     `did you mean "atan"?`,
		"sum(T)":        `unknown function "sum"`,
		"sin + 1":       "write sin(x)",
		"clip(T, 1)":    "write clip(x, low, high)",
		"T // 2":        `at character 3 of "T // 2": a formula has no //`,
		"T /* a */ + 1": "no comments",
		"not T > 5":     "write not (a > b)",
		"T = 5":         "compare with ==",
		"T | abs()":     "write or",
		"1 if T else 0": "write condition ? a : b",
		"T ?: 1":        "missing between ? and :",
		"T[0]":          "group with (",
		"T − 1":         `at character 3 of "T − 1": "−" is not part of a formula; write a plain -`,
		"2T":            "write a product as 2*x",
		"2 T":           `an operator is missing before "T"`,
		"2(T)":          `an operator is missing before "("`,
		"0,5 * T":       "write decimals with a point",
		"1e999":         "too large",
		"(T + 1":        `at character 1 of "(T + 1": this ( is never closed`,
		"T + 1)":        "closes nothing",
		"T +":           "ends too soon",
		"T + * 2":       `unexpected "*"`,
		"'T'":           "holds no text",
		"`T":            "never closed",
		"nil":           "not a number, a name or a function",
		"next.T.x":      "a dot goes between two names",
		"T + sqrt(-1)":  "the result is not a number",

		strings.Repeat("(", 65) + "T" + strings.Repeat(")", 65): "more than 64 deep",
		strings.Repeat("-", 5000) + "T":                         "the limit is 5000",
		strings.Repeat("T", 40000):                              "the limit is 32768",
	} {
		_, err := Compile(src, heater.RewardScope())
		if !bad.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("Compile(%.40q): %v, want %q", src, err, want)
		}
	}
}

func TestFormulasAtTheLimits(t *testing.T) {
	for src, want := range map[string]float64{
		strings.Repeat("-", maxTokens-1) + "x":                                      -3,
		strings.Repeat("x<=", maxTokens/2-1) + "x":                                  1,
		strings.Repeat("(0 < ", maxDepth) + "x" + strings.Repeat(" < 5)", maxDepth): 1,
	} {
		if got := compile(t, src, xyz).Eval([]float64{3}); got != want {
			t.Errorf("%.40s = %v, want %v", src, got, want)
		}
	}
}

func TestNames(t *testing.T) {
	got, err := Names("`vel encoder` * pi + max(θ, next.T, max) - θ / `a // b`")
	if want := []string{"vel encoder", "θ", "next.T", "max", "a // b"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}

func TestEveryAllowedNameCompiles(t *testing.T) {
	for _, name := range []string{"T", "θ_2", "_x", "温度", "min", "count", "len", "b", "e", "note", "index"} {
		if err := CheckName(name); err != nil {
			t.Error(err)
		}
		f := compile(t, fmt.Sprintf("not (%s > 9) ? min(%[1]s, 9) + next.%[1]s : 0", name), Scope{Names: []string{name, "next." + name}})
		if got := f.Eval([]float64{1, 2}); got != 3 {
			t.Errorf("with a variable %s: got %v, want 3", name, got)
		}
	}
	for _, name := range append([]string{"2x", "a b", "a.b", "pi", "inf", "step", "next", "prev"}, keywords...) {
		if CheckName(name) == nil {
			t.Errorf("%q is allowed as a name", name)
		}
	}
}

func TestLayout(t *testing.T) {
	l := heater
	l.Step = 3
	names := l.RewardScope().Names
	for name, slot := range map[string]int{
		"T": l.State(), "Q": l.Action(), "flow": l.Disturbance(), "target": l.Setpoint(),
		"next.T": l.NextState(), "next.target": l.NextSetpoint(), "prev.Q": l.PrevAction(),
	} {
		if names[slot] != name {
			t.Errorf("slot %d is %q, want %q", slot, names[slot], name)
		}
	}
	if got, want := l.PolicyScope().Names, []string{"T", "E", "", "flow", "target", "", "", "", "prev.Q"}; !slices.Equal(got, want) || l.Len() != len(want) {
		t.Errorf("the policy's scope is %q of %d, want %q", got, l.Len(), want)
	}
	if got := compile(t, "2*step", l.PolicyScope()).Eval(nil); got != 6 {
		t.Errorf("2*step = %v, want 6", got)
	}
}

func TestUsesAndHasSlope(t *testing.T) {
	for _, c := range []struct {
		src         string
		uses, slope bool
	}{
		{"y", false, false}, {"x^2", true, true}, {"x % 2", true, true}, {"y > 0 ? x : 1", true, true},
		{"x > 0 ? y : 1", true, false}, {"y*floor(x) + sign(x) + round(x)", true, false},
		{"x and y", true, false}, {"0*x", true, false},
	} {
		f := compile(t, c.src, xyz)
		if uses, slope := f.Uses(0), f.HasSlope(func(slot int) bool { return slot == 0 }); uses != c.uses || slope != c.slope {
			t.Errorf("%s: uses x %v, has a slope in x %v", c.src, uses, slope)
		}
	}
}

func TestCommonSubexpressionsAreShared(t *testing.T) {
	if f := compile(t, "sin(x + 2*3) * sin(x + 6)", xyz); len(f.tape) != 7 { // x, 2, 3, 6, +, sin, *
		t.Errorf("the tape has %d nodes, want 7", len(f.tape))
	}
}

func TestEvaluatorsDoNotAllocate(t *testing.T) {
	f := compile(t, "x > y ? -(x - z)^2 : exp(x*y) + x^y", xyz)
	b, e, vars, vecs := f.NewBatch(48), f.NewExpansion(), []float64{1, 2, 3}, randomVecs(rand.New(rand.NewPCG(1, 2)), 48)
	if n := testing.AllocsPerRun(10, func() { f.Eval(vars); b.Eval(vecs, 48); e.At(vars) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzCompile(f *testing.F) {
	for _, src := range []string{"-(x - y)^2 % 3", "x < y <= z ? atan2(x, y) : `z`", "not (x or y) && clip(x, -inf, 1e3)", "next.x // 2"} {
		f.Add(src, 1.5, -2.0)
	}
	f.Fuzz(func(t *testing.T, src string, x, y float64) {
		_, syntaxErr := Names(src)
		formula, err := Compile(src, xyz)
		if err != nil {
			if !bad.IsInput(err) {
				t.Fatalf("not an input error: %v", err)
			}
			return
		}
		if syntaxErr != nil {
			t.Fatalf("Names refuses what Compile takes: %v", syntaxErr)
		}
		want := formula.Eval([]float64{x, y, 1})
		if got, _, _ := formula.NewExpansion().At([]float64{x, y, 1}); !near(got, want, 0) {
			t.Errorf("the expansion gives %v, and Eval %v", got, want)
		}
		b := formula.NewBatch(16)
		if got := b.Eval([]Vec{{Offset: x}, {Offset: y}, {Offset: 1}}, 16).at(0); !near(got, want, 0) {
			t.Errorf("a batch of scalars gives %v, and Eval %v", got, want)
		}
		rows := b.Eval([]Vec{raw(float32(x)), raw(float32(y)), {Offset: 1}}, 16)
		if !near(rows.at(15), rows.at(0), 0) {
			t.Errorf("equal rows give %v and %v", rows.at(0), rows.at(15))
		}
	})
}
