package plan

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/gonum"
)

// A qp is a convex quadratic programme whose constraints all have a price:
//
//	minimise  ½ xᵀHx + g·x + Σ price · max(0, sign · row·x − bound)
//
// So it always has a solution, and a constraint that is priced above its
// multiplier holds exactly. It is solved by Mehrotra's interior-point method
// (Nocedal and Wright, section 16.6), which expects values near 1.
type qp struct {
	n     int
	h, g  []float64 // h is [n][n], and positive definite
	rows  []row     // the first n pick out one unknown each
	sides []side    // the first 2n bound them, from below and from above
	x     []float64

	room, system, dx, residual []float64
}

// A row is a linear function of the unknowns from some index on.
type row struct {
	from int
	a    []float64

	value, step, sum float64 // the solver's
}

// A side is one constraint on a row.
type side struct {
	row                int
	sign, bound, price float64
	multiplier         float64

	slack, over                float64 // how far it is inside the bound, and outside
	dSlack, dOver, dMultiplier float64
	weight, pull               float64
}

// binds reports whether the solution lies on the side.
func (s *side) binds() bool { return s.slack < min(s.multiplier, 1e-4) }

// hard is the price of a constraint that must hold.
const hard = 1e7

// newQP returns room for n unknowns, and so many rows besides, each with two sides.
func newQP(n, rows int) *qp {
	zeros := func(n int) []float64 { return make([]float64, n) }
	return &qp{
		n: n, h: zeros(n * n), g: zeros(n), x: zeros(n), rows: make([]row, 0, n+rows), sides: make([]side, 0, 2*(n+rows)),
		room: zeros(n + rows*n)[:0], system: zeros(n * n), dx: zeros(n), residual: zeros(n),
	}
}

// clear removes the objective and the rows, and bounds every unknown to 0.
func (q *qp) clear() {
	clear(q.h)
	clear(q.g)
	q.rows, q.sides, q.room = q.rows[:0], q.sides[:0], q.room[:0]
	for i := range q.n {
		q.addRow(i, i+1)[0] = 1
		q.addSide(-1, 0, hard)
		q.addSide(1, 0, hard)
	}
}

func (q *qp) bound(i int, low, high float64) { q.sides[2*i].bound, q.sides[2*i+1].bound = -low, high }

func (q *qp) bounds(i int) (low, high float64) { return -q.sides[2*i].bound, q.sides[2*i+1].bound }

// addRow returns a new row's coefficients, which are zero, for the caller to fill.
func (q *qp) addRow(from, to int) []float64 {
	q.room = q.room[:len(q.room)+to-from]
	a := q.room[len(q.room)-(to-from):]
	clear(a)
	q.rows = append(q.rows, row{from: from, a: a})
	return a
}

// addSide constrains the last row.
func (q *qp) addSide(sign, bound, price float64) {
	q.sides = append(q.sides, side{row: len(q.rows) - 1, sign: sign, bound: bound, price: price})
}

func (r *row) at(x []float64) float64 { return floats.Dot(r.a, x[r.from:][:len(r.a)]) }

// curvature returns ½ xᵀHx.
func (q *qp) curvature(x []float64) (sum float64) {
	for i, v := range x {
		sum += v * floats.Dot(q.h[i*q.n:][:q.n], x) / 2
	}
	return sum
}

// cost returns the objective at x, which must meet the hard constraints.
func (q *qp) cost(x []float64) float64 {
	cost := floats.Dot(q.g, x) + q.curvature(x)
	for i := range q.sides {
		if s := &q.sides[i]; s.price < hard {
			cost += s.price * max(s.sign*q.rows[s.row].at(x)-s.bound, 0)
		}
	}
	return cost
}

// solve sets x and the multipliers, and reports whether it could.
func (q *qp) solve() bool {
	const iterations, precision = 50, 1e-8
	if q.solveFreely() {
		return true
	}
	clear(q.x)
	for i := range q.sides {
		s := &q.sides[i]
		s.multiplier, s.slack = min(1, s.price/2), max(s.bound, 1)
		s.over = min(1/(s.price-s.multiplier), 1)
	}
	left := 1.0 // the share of the first residuals that remains
	for range iterations {
		gap := q.gap(0)
		if gap < precision && left < precision || !q.factor() {
			break
		}
		q.direction(0, false)
		centring := q.gap(min(q.longestStep(), 1)) / gap
		q.direction(centring*centring*centring*gap, true)
		length := min(0.995*q.longestStep(), 1)
		floats.AddScaled(q.x, length, q.dx)
		for i := range q.sides {
			s := &q.sides[i]
			s.slack, s.over, s.multiplier = s.slack+length*s.dSlack, s.over+length*s.dOver, s.multiplier+length*s.dMultiplier
		}
		left *= 1 - length
	}
	for i, v := range q.x { // the method only nears a bound, and an action should rest on it
		switch low, high := q.bounds(i); {
		case q.sides[2*i].binds():
			q.x[i] = low
		case q.sides[2*i+1].binds():
			q.x[i] = high
		default:
			q.x[i] = min(max(v, low), high)
		}
	}
	return finite(floats.Sum(q.x))
}

// solveFreely tries the minimum without constraints, which is often enough.
func (q *qp) solveFreely() bool {
	copy(q.system, q.h)
	if !cholesky(q.system, q.n) {
		return false
	}
	floats.ScaleTo(q.x, -1, q.g)
	substitute(q.system, q.x)
	for i := range q.sides {
		s := &q.sides[i]
		if s.multiplier = 0; !(s.sign*q.rows[s.row].at(q.x) <= s.bound) {
			return false
		}
	}
	return true
}

// gap returns the mean product of a distance and its multiplier, after a step of some length.
func (q *qp) gap(length float64) (gap float64) {
	for i := range q.sides {
		s := q.sides[i]
		if length > 0 {
			s.slack, s.over, s.multiplier = s.slack+length*s.dSlack, s.over+length*s.dOver, s.multiplier+length*s.dMultiplier
		}
		gap += s.slack*s.multiplier + s.over*(s.price-s.multiplier)
	}
	return gap / float64(2*len(q.sides))
}

// factor forms Newton's system in x alone, and factors it.
func (q *qp) factor() bool {
	copy(q.system, q.h)
	for i := range q.rows {
		r := &q.rows[i]
		r.value, r.sum = r.at(q.x), 0
	}
	for i := range q.sides {
		s := &q.sides[i]
		s.weight = 1 / (s.over/(s.price-s.multiplier) + s.slack/s.multiplier)
		q.rows[s.row].sum += s.weight
	}
	for _, r := range q.rows {
		for i, v := range r.a {
			if v != 0 {
				floats.AddScaled(q.system[(r.from+i)*q.n+r.from:][:i+1], r.sum*v, r.a[:i+1])
			}
		}
	}
	for i := range q.n {
		q.residual[i] = q.g[i] + floats.Dot(q.h[i*q.n:][:q.n], q.x)
	}
	return cholesky(q.system, q.n)
}

// direction finds Newton's step towards a gap. If told to correct, it
// allows for the second-order terms of the step before.
func (q *qp) direction(gap float64, correct bool) {
	for i := range q.rows {
		q.rows[i].sum = 0
	}
	for i := range q.sides {
		s, r := &q.sides[i], &q.rows[q.sides[i].row]
		inside, outside := gap, gap
		if correct {
			inside, outside = gap-s.dSlack*s.dMultiplier, gap+s.dOver*s.dMultiplier
		}
		s.dSlack, s.dOver = inside/s.multiplier-s.slack, outside/(s.price-s.multiplier)-s.over
		s.pull = s.sign*r.value - s.bound + s.slack + s.dSlack - s.over - s.dOver
		r.sum += s.sign * (s.multiplier + s.weight*s.pull)
	}
	floats.ScaleTo(q.dx, -1, q.residual)
	for _, r := range q.rows {
		floats.AddScaled(q.dx[r.from:][:len(r.a)], -r.sum, r.a)
	}
	substitute(q.system, q.dx)
	for i := range q.rows {
		q.rows[i].step = q.rows[i].at(q.dx)
	}
	for i := range q.sides {
		s := &q.sides[i]
		s.dMultiplier = s.weight * (s.sign*q.rows[s.row].step + s.pull)
		s.dSlack -= s.slack * s.dMultiplier / s.multiplier
		s.dOver += s.over * s.dMultiplier / (s.price - s.multiplier)
	}
}

// longestStep returns the length at which a distance or a multiplier would reach 0.
func (q *qp) longestStep() float64 {
	var fastest float64
	for i := range q.sides {
		s := &q.sides[i]
		fastest = max(fastest, -s.dSlack/s.slack, -s.dOver/s.over, -s.dMultiplier/s.multiplier, s.dMultiplier/(s.price-s.multiplier))
	}
	return 1 / fastest
}

// cholesky replaces the lower triangle of a matrix by L, where the matrix is LLᵀ.
// It fails unless that is positive definite. The unblocked routine allocates nothing.
func cholesky(a []float64, n int) bool { return gonum.Implementation{}.Dpotf2(blas.Lower, n, a, n) }

// substitute replaces b by the x for which LLᵀx = b.
func substitute(l, b []float64) {
	n := len(b)
	factor, x := blas64.Triangular{Uplo: blas.Lower, Diag: blas.NonUnit, N: n, Stride: n, Data: l}, blas64.Vector{N: n, Inc: 1, Data: b}
	blas64.Trsv(blas.NoTrans, factor, x)
	blas64.Trsv(blas.Trans, factor, x)
}

// makeDefinite adds the least of a rising series of multiples of a diagonal to
// h that makes it positive definite, starting from the first, and leaves its
// Cholesky factor in l.
func makeDefinite(h, l, diagonal []float64, first float64) bool {
	n := len(diagonal)
	for add := first; add < math.MaxFloat32; add *= 4 {
		for i, d := range diagonal {
			h[i*n+i] += add * d
		}
		if copy(l, h[:n*n]); cholesky(l, n) {
			return true
		}
	}
	return false
}
