package formula

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/mat"
)

func checkExpansion(t *testing.T, src string, vars []float64) {
	t.Helper()
	checkDerivatives(t, src, compile(t, src, xyz), vars)
}

func checkDerivatives(t *testing.T, src string, f *Formula, vars []float64) {
	t.Helper()
	e := f.NewExpansion()
	e.At([]float64{nan, inf, 0}) // Nothing may linger from an earlier call.
	_, grad, hess := e.At(vars)

	wantGrad := fd.Gradient(nil, f.Eval, vars, &fd.Settings{Formula: fd.Central})
	var wantHess mat.SymDense
	fd.Hessian(&wantHess, f.Eval, vars, &fd.Settings{Formula: fd.Central, Step: 1e-4})
	for i, a := range e.Slots() {
		if !near(grad[i], wantGrad[a], 1e-6) {
			t.Errorf("%s at %v: the slope in slot %d is %v, want %v", src, vars, a, grad[i], wantGrad[a])
		}
		for j, b := range e.Slots() {
			if got := hess[i*len(grad)+j]; !near(got, wantHess.At(a, b), 1e-4) {
				t.Errorf("%s at %v: the curvature in slots %d and %d is %v, want %v", src, vars, a, b, got, wantHess.At(a, b))
			}
		}
	}
}

func TestExpansionMatchesFiniteDifferences(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	for range 600 {
		checkExpansion(t, randomFormula(r, 3, slices.Concat(smooth, kinked)), []float64{r.NormFloat64(), r.NormFloat64(), r.NormFloat64()})
	}
	for _, src := range []string{"atan2(y, x)", "atan2(x, y)", "x^2 + x^3", "y^x", "z^40", "y > 0 ? x*y : log(x) + 1/x + sqrt(z)"} {
		checkExpansion(t, src, []float64{0, 2, -0.9})
	}
}

func TestExpansionIsFiniteAtKinks(t *testing.T) {
	for _, src := range []string{"hypot(x, z)", "sqrt(x^2 + z^2)", "abs(x)^1.5 + abs(z)", "atan2(x, z)"} {
		e := compile(t, src, xyz).NewExpansion()
		_, grad, hess := e.At([]float64{0, nan, 0})
		if !slices.Equal(e.Slots(), []int{0, 2}) || !slices.Equal(slices.Concat(grad, hess), make([]float64, 6)) {
			t.Errorf("%s at 0: slots %v, gradient %v, Hessian %v", src, e.Slots(), grad, hess)
		}
	}
}

func TestANewtonStepLandsOnABluntedKink(t *testing.T) {
	for _, src := range []string{"abs(2*x - 6)", "max(x - 3, 3 - x)", "-min(x - 3, 3 - x)"} {
		f, err := Compile(src, Scope{Names: []string{"x"}})
		if err != nil {
			t.Fatal(err)
		}
		e := f.NewExpansion()
		e.Blunt([]float64{0.1})
		for _, x := range []float64{-5, 2.95, 3, 10} {
			if _, grad, hess := e.At([]float64{x}); !(math.Abs(x-grad[0]/hess[0]-3) < 1e-12) {
				t.Errorf("%s at %g has a slope of %g and a curvature of %g", src, x, grad[0], hess[0])
			}
		}
	}
}
