package plan

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// A convex programme's solution is the point that meets the KKT conditions.
func TestQPMeetsKKT(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for trial := range 200 {
		n, rows := 1+rng.IntN(20), rng.IntN(30)
		q := newQP(n, rows)
		q.clear()
		for range rng.IntN(n + 1) { // of any rank, down to a linear programme
			v := normals(rng, n)
			for i := range n {
				floats.AddScaled(q.h[i*n:][:n], v[i], v)
			}
		}
		copy(q.g, normals(rng, n))
		for i := range n {
			q.h[i*n+i] += 1e-6
			low := -2 * rng.Float64()
			q.bound(i, low, low+float64(rng.IntN(4))) // some are fixed
		}
		for range rows {
			copy(q.addRow(0, 1+rng.IntN(n)), normals(rng, n))
			q.addSide(1, rng.NormFloat64(), math.Pow(10, 5*rng.Float64()-2))
		}
		if !q.solve() {
			t.Fatalf("trial %d failed", trial)
		}
		slope, gap, size := make([]float64, n), 0.0, 1.0
		for i := range n {
			slope[i] = q.g[i] + floats.Dot(q.h[i*n:][:n], q.x)
		}
		for _, s := range q.sides {
			r := q.rows[s.row]
			floats.AddScaled(slope[r.from:][:len(r.a)], s.sign*s.multiplier, r.a)
			over := s.sign*r.at(q.x) - s.bound
			if s.multiplier < 0 || s.multiplier > s.price || s.price == hard && over > 1e-12 {
				t.Fatalf("trial %d: %+v is over by %g", trial, s, over)
			}
			if gap -= s.multiplier * over; over > 1e-12 {
				gap += s.price * over
			}
			size = max(size, s.multiplier)
		}
		if worst := floats.Norm(slope, math.Inf(1)); worst > 1e-5*size || gap > 1e-5*size {
			t.Errorf("trial %d: the slope is %g and the gap %g, with multipliers up to %g", trial, worst, gap, size)
		}
	}
}

func normals(rng *rand.Rand, n int) []float64 {
	v := make([]float64, n)
	for i := range v {
		v[i] = rng.NormFloat64()
	}
	return v
}
