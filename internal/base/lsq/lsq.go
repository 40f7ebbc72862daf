// Package lsq solves linear regressions a row at a time: with a ridge, or under
// a prior that it learns.
package lsq

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A System holds the normal equations of y ≈ xW.
type System struct {
	xx   *mat.SymDense
	xy   *mat.Dense
	yy   []float64 // [output]
	rows int
}

// New returns a system with no rows.
func New(inputs, outputs int) *System {
	return &System{xx: mat.NewSymDense(inputs, nil), xy: mat.NewDense(inputs, outputs, nil), yy: make([]float64, outputs)}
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
	for i, v := range y {
		s.yy[i] += v * v
	}
	s.rows++
}

// Rows returns the number of rows that were added.
func (s *System) Rows() int { return s.rows }

// Without returns the system of the rows that are not in a part of them.
func (s *System) Without(part *System) *System {
	rest := New(s.xy.Dims())
	floats.SubTo(rest.xx.RawSymmetric().Data, s.xx.RawSymmetric().Data, part.xx.RawSymmetric().Data)
	rest.xy.Sub(s.xy, part.xy)
	floats.SubTo(rest.yy, s.yy, part.yy)
	rest.rows = s.rows - part.rows
	return rest
}

// Select returns the system of the same rows with only some of the inputs.
func (s *System) Select(inputs []int) *System {
	part := New(len(inputs), len(s.yy))
	part.xx.SubsetSym(s.xx, inputs)
	for i, input := range inputs {
		part.xy.SetRow(i, s.xy.RawRowView(input))
	}
	copy(part.yy, s.yy)
	part.rows = s.rows
	return part
}

// Squares returns the sum of one output's squared residuals under its weights.
func (s *System) Squares(output int, weights []float64) float64 {
	w := mat.NewVecDense(len(weights), weights)
	return max(s.yy[output]-2*mat.Dot(w, s.xy.ColView(output))+mat.Inner(w, s.xx, w), 0)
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
