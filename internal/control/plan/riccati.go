package plan

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
)

// riccati takes one step back in time. With z = (x, u) of lengths n and m, the
// next state F z, and the value V of that state,
//
//	Q(z) = r(z) + V(F z)    and then    V(x) = max over u of Q(x, u)
//
// all to second order about the nominal trajectory. Matrices are row-major.
type riccati struct {
	n, m    int
	f       []float64 // [n][n+m]
	vx, vxx []float64
	qz, qzz []float64
	bounds  []interval // [m]

	scratch []float64 // [n][n+m]
	h       []float64 // [m][m]: -Quu, damped
	factor  []float64
	free    []int
	rhs     []float64 // [free][n]
}

// An interval bounds the change in one action.
type interval struct {
	low, high               float64
	lowFollows, highFollows int     // the entry of x that moves this end, or -1
	unit                    float64 // half the action's range
}

// A gain corrects an action by k + feedback·dx.
type gain struct {
	k        []float64 // [m]
	feedback []float64 // [m][n]
}

func newGain(n, m int) *gain { return &gain{make([]float64, m), make([]float64, m*n)} }

func newRiccati(n, m int) *riccati {
	zeros := func(n int) []float64 { return make([]float64, n) }
	w := n + m
	unbounded := interval{low: math.Inf(-1), high: math.Inf(1), lowFollows: -1, highFollows: -1, unit: 1}
	return &riccati{
		n: n, m: m, f: zeros(n * w), vx: zeros(n), vxx: zeros(n * n), qz: zeros(w), qzz: zeros(w * w), bounds: slices.Repeat([]interval{unbounded}, m),
		scratch: zeros(max(n, m) * w), h: zeros(m * m), factor: zeros(m * m), free: make([]int, m), rhs: zeros(m * n),
	}
}

func (r *riccati) clear() {
	clear(r.vx)
	clear(r.vxx)
}

func (r *riccati) row(i int) []float64  { return r.f[i*len(r.qz):][:len(r.qz)] }
func (r *riccati) qRow(i int) []float64 { return r.qzz[i*len(r.qz):][:len(r.qz)] }

// propagate sets Q to V(F z). F is mostly zeros, which it skips.
func (r *riccati) propagate() {
	n, w := r.n, len(r.qz)
	fv := r.scratch[:w*n] // Fᵀ Vxx
	clear(fv)
	clear(r.qz)
	clear(r.qzz)
	for i := range n {
		floats.AddScaled(r.qz, r.vx[i], r.row(i))
		for j, f := range r.row(i) {
			if f != 0 {
				floats.AddScaled(fv[j*n:][:n], f, r.vxx[i*n:][:n])
			}
		}
	}
	for i := range n {
		for j, f := range r.row(i) {
			if f != 0 {
				row := r.qRow(j)
				for k := range row {
					row[k] += f * fv[k*n+i]
				}
			}
		}
	}
}

// settle steps back with one F and one reward, which addReward adds to Q, until
// V stops changing or the horizon is long.
func (r *riccati) settle(g *gain, addReward func()) bool {
	const longest = 150
	r.clear()
	for i, before := 0, 0.0; i < longest; i++ {
		r.propagate()
		if addReward(); !r.solve(g, 0) {
			return false
		}
		var size float64 // the logarithm of the diagonal's product, so that units do not matter
		for j := range r.n {
			size += math.Log(math.Abs(r.vxx[j*r.n+j]) + math.SmallestNonzeroFloat32)
		}
		if math.Abs(size-before) < 1e-4 {
			break
		}
		before = size
	}
	return true
}

// derive writes the derivative in z of each slot of a step, once F is set, given
// where x has the states and the action before.
func (r *riccati) derive(along [][]float64, o *Objective, statesAt, previousAt int) {
	for slot, d := range along {
		clear(d)
		switch kind, i := o.variable(slot); kind {
		case stateBefore:
			d[statesAt+i] = 1
		case stateAfter:
			copy(d, r.row(statesAt+i))
		case actionNow:
			d[r.n+i] = 1
		case actionBefore:
			d[previousAt+i] = 1
		}
	}
}

// addExpansion adds a multiple of a function of a step's variables to Q.
func (r *riccati) addExpansion(weight float64, e *expander, vars []float64, along [][]float64) {
	e.expand(vars)
	for i, a := range e.slots {
		floats.AddScaled(r.qz, weight*e.grad[i], along[a])
		for j, b := range e.slots {
			r.addCurvature(weight*e.hess[i*len(e.slots)+j], along[a], along[b])
		}
	}
}

// addCurvature adds weight * a bᵀ to Qzz.
func (r *riccati) addCurvature(weight float64, a, b []float64) {
	for i, v := range a {
		if v*weight != 0 {
			floats.AddScaled(r.qRow(i), v*weight, b)
		}
	}
}

// solve maximises Q over the action, writes the gain, and sets V. The damping
// is relative to Q's own size over the actions' ranges.
func (r *riccati) solve(g *gain, damping float64) bool {
	n, m := r.n, r.m
	var size float64
	for i, b := range r.bounds {
		size = max(size, math.Abs(r.qRow(n + i)[n+i])*b.unit*b.unit, math.Abs(r.qz[n+i])*b.unit)
	}
	for i, b := range r.bounds {
		floats.ScaleTo(r.h[i*m:][:m], -1, r.qRow(n + i)[n:])
		if b.low == b.high || size == 0 { // it cannot move, or nothing depends on it
			r.h[i*m+i] = max(r.h[i*m+i], 1)
		} else {
			r.h[i*m+i] += (damping + 1e-9) * size / (b.unit * b.unit)
		}
	}
	if !r.boxedStep(g.k) || !r.feedback(g) {
		return false
	}
	r.value(g)
	return true
}

// boxedStep minimises kᵀHk/2 - Qu·k within the bounds, a coordinate at a time.
func (r *riccati) boxedStep(k []float64) bool {
	clear(k)
	for sweep, moved := 0, 1.0; sweep < 200 && moved > 1e-9; sweep++ {
		moved = 0
		for i, b := range r.bounds {
			h := r.h[i*r.m:][:r.m]
			if !(h[i] > 0) {
				return false
			}
			next := min(max(k[i]+(r.qz[r.n+i]-floats.Dot(h, k))/h[i], b.low), b.high)
			if next != k[i] {
				moved, k[i] = max(moved, math.Abs(next-k[i])/b.unit), next
			}
		}
	}
	return !floats.HasNaN(k)
}

// feedback solves H K = Qux for the actions that are not at a bound.
func (r *riccati) feedback(g *gain) bool {
	n, m, free := r.n, r.m, r.free[:0]
	clear(g.feedback)
	for i, b := range r.bounds {
		switch {
		case g.k[i] > b.low && g.k[i] < b.high:
			free = append(free, i)
		case g.k[i] == b.low && b.lowFollows >= 0:
			g.feedback[i*n+b.lowFollows] = 1
		case g.k[i] == b.high && b.highFollows >= 0:
			g.feedback[i*n+b.highFollows] = 1
		}
	}
	if len(free) == 0 {
		return true
	}
	for a, i := range free {
		rhs := r.rhs[a*n:][:n]
		copy(rhs, r.qRow(n + i)[:n])
		for j := range m {
			floats.AddScaled(rhs, -r.h[i*m+j], g.feedback[j*n:][:n])
		}
		for b, j := range free {
			r.factor[a*m+b] = r.h[i*m+j]
		}
	}
	factor, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Upper, N: len(free), Stride: m, Data: r.factor})
	if !ok {
		return false
	}
	lapack64.Potrs(factor, blas64.General{Rows: len(free), Cols: n, Stride: n, Data: r.rhs})
	for a, i := range free {
		copy(g.feedback[i*n:], r.rhs[a*n:][:n])
	}
	return true
}

// value substitutes u = k + K x in Q.
func (r *riccati) value(g *gain) {
	n := r.n
	for i := range n {
		copy(r.vxx[i*n:][:n], r.qRow(i))
	}
	copy(r.vx, r.qz)
	for a := range r.m {
		qux, quu, feedback := r.qRow(n + a)[:n], r.qRow(n + a)[n:], g.feedback[a*n:][:n]
		floats.AddScaled(r.vx, g.k[a], qux)
		floats.AddScaled(r.vx, r.qz[n+a]+floats.Dot(quu, g.k), feedback)
		mixed := r.scratch[:n] // Quu K + 2 Qux; the half that is not symmetric cancels below
		floats.ScaleTo(mixed, 2, qux)
		for b, v := range quu {
			floats.AddScaled(mixed, v, g.feedback[b*n:][:n])
		}
		for i, v := range feedback {
			floats.AddScaled(r.vxx[i*n:][:n], v, mixed)
		}
	}
	for i := range n {
		for j := range i {
			mean := (r.vxx[i*n+j] + r.vxx[j*n+i]) / 2
			r.vxx[i*n+j], r.vxx[j*n+i] = mean, mean
		}
	}
}
