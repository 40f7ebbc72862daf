package greybox

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// residual returns an error with the fit's noise added.
func (f *fit) residual(p *point, e, t, s int, miss float64) float64 {
	if f.noise == nil {
		return miss
	}
	return miss + math.Sqrt(p.variance[s])*f.noise[e][t*f.data.States+s]
}

// squares returns the sum of each state's squared errors.
func (f *fit) squares(p *point) []float64 {
	squares := make([]float64, f.data.States)
	for e := range f.data.Episodes {
		f.eachMiss(p, e, 1, func(t, s int, miss []float64) {
			r := f.residual(p, e, t, s, miss[0])
			squares[s] += r * r
		})
	}
	return squares
}

// setVariance estimates the errors' variances, given their squares.
func (f *fit) setVariance(p *point, squares []float64) {
	const exact, rough = 1e-3, 0.3 // least errors, in strides: at all, and with few readings to spare
	var all int
	for _, s := range f.modelled {
		all += f.readings[s]
	}
	unknowns := len(f.shared) + len(f.modelled)*len(p.starts)
	for _, s := range f.modelled {
		spare, least := float64(f.readings[s]*(all-unknowns))/float64(max(all, 1)), exact*f.stride[s]
		if spare < 5 {
			spare, least = max(spare, 1), rough*f.stride[s]
		}
		if p.variance[s] = max(squares[s]/spare, least*least); math.IsNaN(p.variance[s]) {
			p.variance[s] = largest * largest
		}
	}
}

// prior returns the sum of the unknowns' squared distances from their centres, in spreads.
func (f *fit) prior(p *point) (sum float64) {
	square := func(x float64) float64 { return x * x }
	for i, u := range f.shared {
		sum += square((p.shared[i] - u.center) / u.spread)
	}
	for e, start := range p.starts {
		for i, guess := range f.guess(f.data, e) {
			sum += square((start[i] - guess) / f.initial[i].spread)
		}
	}
	return sum
}

// cost is what minimise lowers.
func (f *fit) cost(p *point, squares []float64) float64 {
	cost := f.prior(p)
	for _, s := range f.modelled {
		cost += squares[s] / p.variance[s]
	}
	return cost
}

// misfit returns the negative logarithm of the posterior, at a point whose
// variances are its own, less a constant.
func (f *fit) misfit(p *point) float64 {
	sum := f.prior(p)
	for _, s := range f.modelled {
		sum += float64(f.readings[s]) * math.Log(p.variance[s])
	}
	return sum / 2
}

// minimise moves p downhill by the method of Levenberg and Marquardt. It may
// estimate the variances afresh after each step.
func (f *fit) minimise(p *point, reweigh bool) {
	const steps, settled, stuck = 100, 0.01, 1e6
	damping, squares := 1e-3, f.squares(p)
	for range steps {
		if f.ctx.Err() != nil {
			return
		}
		system, before, gain := f.linearise(p), f.cost(p, squares), 0.0
		for ; ; damping *= 8 {
			if damping > stuck {
				return
			}
			next := f.step(p, system, damping)
			tried := f.squares(next)
			if gain = before - f.cost(next, tried); gain >= 0 {
				*p, squares = *next, tried
				break
			}
		}
		if reweigh {
			f.setVariance(p, squares)
		}
		if gain < settled {
			return
		}
		damping /= 10
	}
}

// normal holds the normal equations of a Gauss-Newton step. Each episode's initial
// values are eliminated from them, so their size does not grow with the log.
type normal struct {
	shared [][]float64   // upper triangle, with the right-hand side as a last column
	starts [][][]float64 // [episode]: the eliminated rows, which have their own columns first

	steepness []float64 // [unknown]: the sum of the errors' squared slopes
}

func matrix(rows, columns int) (m [][]float64) {
	for range rows {
		m = append(m, make([]float64, columns))
	}
	return m
}

func (f *fit) linearise(p *point) normal {
	local, all := len(f.modelled), len(f.modelled)+len(f.shared)
	a, row := matrix(all, all+1), make([]float64, all+1)
	addPrior := func(i int, distance, spread float64) {
		a[i][i] += 1 / (spread * spread)
		a[i][all] += distance / (spread * spread)
	}
	n := normal{steepness: make([]float64, all)}
	for e := range f.data.Episodes {
		copy(a, matrix(local, all+1))
		for i, guess := range f.guess(f.data, e) {
			addPrior(i, guess-p.starts[e][i], f.initial[i].spread)
		}
		f.eachMiss(p, e, f.lanes(), func(t, s int, miss []float64) {
			for i, h := range f.nudge {
				row[i] = f.difference(s, miss[0], miss[1+i]) / h
				n.steepness[i] += row[i] * row[i] / p.variance[s]
			}
			row[all] = f.residual(p, e, t, s, miss[0])
			for i := range a {
				floats.AddScaled(a[i][i:], row[i]/p.variance[s], row[i:])
			}
		})
		for k, pivot := range a[:local] {
			for i := k + 1; i < all; i++ {
				floats.AddScaled(a[i][i:], -pivot[i]/pivot[k], pivot[i:])
			}
		}
		n.starts = append(n.starts, slices.Clone(a[:local]))
	}
	for i, u := range f.shared {
		addPrior(local+i, u.center-p.shared[i], u.spread)
		n.shared = append(n.shared, a[local+i][local:])
	}
	return n
}

// solve returns the damped solution for some of the shared unknowns, given a
// right-hand side for all of them. The rest are 0, as all are if there is no solution.
func (n normal) solve(free []int, damping float64, side func(i int) float64) []float64 {
	solution := make([]float64, len(n.shared))
	if len(free) == 0 {
		return solution
	}
	// Scaled to a unit diagonal, the equations do not depend on the user's units.
	unit := func(i int) float64 { return math.Sqrt(n.shared[i][i]) }
	a, x := mat.NewSymDense(len(free), nil), mat.NewVecDense(len(free), nil)
	for r, i := range free {
		for c, j := range free[r:] {
			a.SetSym(r, r+c, n.shared[i][j]/unit(i)/unit(j))
		}
		a.SetSym(r, r, 1+damping)
		x.SetVec(r, side(i)/unit(i))
	}
	var factor mat.Cholesky
	if math.IsNaN(mat.Sum(a)+mat.Sum(x)) || !factor.Factorize(a) {
		return solution
	}
	_ = factor.SolveVecTo(x, x) // the error is a warning on the condition number
	for r, i := range free {
		solution[i] = x.AtVec(r) / unit(i)
	}
	return solution
}

// step returns the point that a damped step leads to. An unknown that presses on
// a bound stays there.
func (f *fit) step(p *point, n normal, damping float64) *point {
	pull := func(i int) float64 { return n.shared[i][len(n.shared)] }
	var free []int
	for i, u := range f.shared {
		if x := p.shared[i]; !f.frozen && !(x <= u.low && pull(i) < 0) && !(x >= u.high && pull(i) > 0) {
			free = append(free, i)
		}
	}
	next, local := p.clone(), len(f.modelled)
	move := make([]float64, local+len(f.shared))
	for i, by := range n.solve(free, damping, pull) {
		next.shared[i] = f.shared[i].clip(p.shared[i] + by)
		move[local+i] = next.shared[i] - p.shared[i]
	}
	for e, rows := range n.starts {
		for i, row := range slices.Backward(rows) {
			move[i] = (row[len(move)]/(1+damping) - floats.Dot(row[i+1:len(move)], move[i+1:])) / row[i]
			next.starts[e][i] = f.initial[i].clip(p.starts[e][i] + move[i])
		}
	}
	return next
}
