package rival

import (
	"math"

	"gonum.org/v1/gonum/mat"
)

// boxQP minimises x'Hx/2 + g'x between bounds that hold 0, by the primal
// active-set method. H is positive definite.
func boxQP(h *mat.SymDense, g *mat.VecDense, low, high []float64) []float64 {
	x := make([]float64, len(low))
	side := make([]float64, len(x)) // -1 or 1 for a variable that is held at a bound
	slope := mat.NewVecDense(len(x), nil)
	for settled := false; ; {
		slope.MulVec(h, mat.NewVecDense(len(x), x))
		slope.AddVec(slope, g)
		if settled {
			worst, pull := -1, 1e-9
			for i := range x {
				if inward := side[i] * slope.AtVec(i); inward > pull {
					worst, pull = i, inward
				}
			}
			if worst < 0 {
				return x
			}
			side[worst] = 0
		}
		step := newton(h, slope, side)
		share, blocked := 1.0, -1
		for i, d := range step {
			if d == 0 {
				continue
			}
			if reach := (clip(x[i]+d, low[i], high[i]) - x[i]) / d; reach < share && (x[i]+d < low[i] || x[i]+d > high[i]) {
				share, blocked = max(reach, 0), i
			}
		}
		for i, d := range step {
			x[i] += share * d
		}
		if settled = blocked < 0; !settled {
			side[blocked] = math.Copysign(1, step[blocked])
		}
	}
}

// newton returns the step to the minimum over the variables that are not held.
func newton(h *mat.SymDense, slope *mat.VecDense, side []float64) []float64 {
	reduced, downhill := mat.NewSymDense(len(side), nil), mat.NewVecDense(len(side), nil)
	reduced.CopySym(h)
	downhill.ScaleVec(-1, slope)
	for i := range side {
		if side[i] != 0 {
			for j := range side {
				reduced.SetSym(i, j, 0)
			}
			reduced.SetSym(i, i, 1)
			downhill.SetVec(i, 0)
		}
	}
	var factors mat.Cholesky
	var step mat.VecDense
	if !factors.Factorize(reduced) || factors.SolveVecTo(&step, downhill) != nil {
		panic("rival: the plan's cost has no single minimum")
	}
	return step.RawVector().Data
}
