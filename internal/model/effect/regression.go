package effect

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A regression is the least-squares fit of some targets to the same columns. It
// keeps the Cholesky factor of the normal equations, from which come standard
// errors, and the fit to any number of the leading columns.
type regression struct {
	columns, targets [][]float64

	inverse  *mat.TriDense // U⁻¹, where UᵀU = XᵀX
	loadings *mat.Dense    // U⁻ᵀXᵀY, [column][target]: its squares are what each column explains
}

func regress(columns, targets [][]float64) *regression {
	n := len(columns)
	xx, xy := mat.NewSymDense(n, nil), mat.NewDense(n, len(targets), nil)
	const block = 512 // rows that stay in cache
	for from := 0; from < len(columns[0]); from += block {
		to := min(from+block, len(columns[0]))
		for i, x := range columns {
			for j, other := range columns[i:] {
				xx.SetSym(i, i+j, xx.At(i, i+j)+floats.Dot(x[from:to], other[from:to]))
			}
			for j, y := range targets {
				xy.Set(i, j, xy.At(i, j)+floats.Dot(x[from:to], y[from:to]))
			}
		}
	}
	const ridge = 1e-10 // for columns that repeat, or are zero
	for i := range n {
		xx.SetSym(i, i, xx.At(i, i)*(1+ridge)+ridge)
	}
	r := &regression{columns, targets, mat.NewTriDense(n, mat.Upper, nil), &mat.Dense{}}
	var factor mat.Cholesky
	if factor.Factorize(xx) { // or else the columns explain nothing
		_ = r.inverse.InverseTri(factor.RawU()) // the error is a warning on the condition number
	}
	r.loadings.Mul(r.inverse.T(), xy)
	return r
}

// weights returns the fit to so many leading columns, as [column][target].
func (r *regression) weights(columns int) *mat.Dense {
	var w mat.Dense
	w.Mul(r.inverse.SliceTri(0, columns), r.loadings.Slice(0, columns, 0, len(r.targets)))
	return &w
}

// residuals returns what so many leading columns leave of each target.
func (r *regression) residuals(columns int) [][]float64 {
	w, left := r.weights(columns), make([][]float64, len(r.targets))
	for j, y := range r.targets {
		left[j] = slices.Clone(y)
		for i, x := range r.columns[:columns] {
			floats.AddScaled(left[j], -w.At(i, j), x)
		}
	}
	return left
}

// deviation returns the standard error of a prediction from so many leading columns.
func (r *regression) deviation(target, columns int) float64 {
	y, loadings := r.targets[target], mat.Col(nil, target, r.loadings)
	left := max(squares(y)-squares(loadings[:columns]), 0)
	return math.Sqrt(left / float64(len(y)-columns))
}

func squares(x []float64) float64 { return floats.Dot(x, x) }

func rms(x []float64) float64 { return math.Sqrt(squares(x) / float64(len(x))) }
