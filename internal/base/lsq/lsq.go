// Package lsq solves ridge regressions a row at a time.
package lsq

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A System holds the normal equations of y ≈ xW.
type System struct {
	xx *mat.SymDense
	xy *mat.Dense
}

// New returns a system with no rows.
func New(inputs, outputs int) *System {
	return &System{mat.NewSymDense(inputs, nil), mat.NewDense(inputs, outputs, nil)}
}

// Affordable returns how many rows of so many inputs take about a tenth of a
// second, and no fewer than determine the solution.
func Affordable(inputs int) int { return max(4e8/(inputs*inputs+200), 4*inputs) }

// Add includes a row.
func (s *System) Add(x, y []float64) {
	xx := s.xx.RawSymmetric()
	for i, v := range x {
		floats.AddScaled(xx.Data[i*xx.Stride+i:][:len(x)-i], v, x[i:])
		floats.AddScaled(s.xy.RawRowView(i), v, y)
	}
}

// Solve returns W, [input][output], for the first so many inputs. The ridge
// must be positive. If the rows were not finite, W is zero.
func (s *System) Solve(inputs int, ridge float64) *mat.Dense {
	_, outputs := s.xy.Dims()
	xx := mat.NewSymDense(inputs, nil)
	xx.CopySym(s.xx)
	for i := range inputs {
		xx.SetSym(i, i, xx.At(i, i)+ridge)
	}
	w := mat.NewDense(inputs, outputs, nil)
	var factor mat.Cholesky
	if factor.Factorize(xx) {
		_ = factor.SolveTo(w, s.xy.Slice(0, inputs, 0, outputs)) // the error is a warning on the condition number
	}
	if sum := mat.Sum(w); sum-sum != 0 {
		w.Zero()
	}
	return w
}
