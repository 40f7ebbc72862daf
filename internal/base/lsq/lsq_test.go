package lsq

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// A ridge regression is plain least squares with √ridge·I below the rows.
func TestAgainstQR(t *testing.T) {
	const rows, inputs, outputs, ridge = 40, 5, 2, 0.3
	rng := rand.New(rand.NewPCG(1, 0))
	noise := func(int, int, float64) float64 { return rng.NormFloat64() }
	x, y := mat.NewDense(rows, inputs, nil), mat.NewDense(rows, outputs, nil)
	x.Apply(noise, x)
	y.Apply(noise, y)
	s := New(inputs, outputs)
	for i := range rows {
		s.Add(x.RawRowView(i), y.RawRowView(i))
	}
	for used := 1; used <= inputs; used++ {
		a, b := mat.NewDense(rows+used, used, nil), mat.NewDense(rows+used, outputs, nil)
		a.Copy(x)
		b.Copy(y)
		for i := range used {
			a.Set(rows+i, i, math.Sqrt(ridge))
		}
		var want mat.Dense
		if err := want.Solve(a, b); err != nil {
			t.Fatal(err)
		}
		if got := s.Solve(used, ridge); !mat.EqualApprox(got, &want, 1e-10) {
			t.Errorf("%d inputs: got\n%v\nwant\n%v", used, mat.Formatted(got), mat.Formatted(&want))
		}
	}
}

func TestRowsThatAreNotFiniteGiveZero(t *testing.T) {
	for _, row := range [][3]float64{{math.NaN(), 1, 1}, {math.Inf(1), 1, 1}, {1, 1, math.NaN()}} {
		s := New(2, 1)
		s.Add(row[:2], row[2:])
		if w := s.Solve(2, 1); !mat.Equal(w, mat.NewDense(2, 1, nil)) {
			t.Errorf("row %v gave %v", row, w.RawMatrix().Data)
		}
	}
}
