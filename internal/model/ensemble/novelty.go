package ensemble

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/nn"
)

// coverage describes where the training data lies. Novelty is the greater of
// two ratios, each about 1 at the data's edge: the distance to the nearest
// landmark over the radius, and the members' disagreement over the usual.
type coverage struct {
	landmarks []float32 // [landmark][the features of the current row]
	radius    float64
	usual     float64
}

// New rows from the same process fall a little further out than the training rows.
const coverageSlack = 1.5

// survey runs the members over a sample of the training rows, to measure their
// residuals and the coverage.
func (m *Model) survey(p *pool.Pool, d *series.Data, starts []start) {
	starts = atMost(starts, 4096)
	rows, size := nn.Pad(len(starts)), m.states*len(m.members)
	here := kernel.Make(m.current * rows)        // [feature][row]
	changes := make([]float32, len(starts)*size) // [row][member][state]
	rollouts := make([]*Rollout, p.Workers())
	p.Do((rows+MaxRows-1)/MaxRows, pool.Func(func(worker, task int) {
		if rollouts[worker] == nil {
			rollouts[worker] = m.NewRollout(1)
		}
		r, from := rollouts[worker], task*MaxRows
		some := starts[from:min(from+MaxRows, len(starts))]
		r.begin(nn.Pad(len(some)), 0)
		r.gather(d, some)
		for member := range m.members {
			r.blocks[0] = member
			change := r.predict()
			for row := range some {
				for s := range m.states {
					changes[(from+row)*size+member*m.states+s] = change[s*r.rows+row]
				}
			}
		}
		for row, at := range some {
			r.loadGiven(row, at.window(d), int(at.t))
		}
		r.hide(r.x)
		for i := range m.current {
			copy(here[i*rows+from:], r.line(r.x, i))
		}
	}))

	squares, disagreements := make([]float64, size), make([]float64, len(starts))
	for row, at := range starts {
		change := changes[row*size:][:size]
		disagreements[row] = m.disagreement(change)
		for i, c := range change {
			miss := float64(c - m.change(at.window(d).State, int(at.t), i%m.states))
			squares[i] += miss * miss / float64(len(starts))
		}
	}
	m.residual = make([]float32, size)
	for i, square := range squares {
		m.residual[i] = float32(max(math.Sqrt(square), math.Exp(logVarMin/2)))
	}
	m.coverage.usual = max(2*coverageSlack*quantile(disagreements, 0.99), 2*errorFloor)
	m.coverage.landmarks, m.coverage.radius = landmarks(here, rows, min(max(len(starts)/8, 2), 256))
	m.coverage.radius = max(coverageSlack*m.coverage.radius, 0.25)
}

// landmarks picks points, each the farthest from those before it (Gonzalez
// 1985), and returns them with the distance within which they cover the rest.
func landmarks(points []float32, rows, count int) (picked []float32, radius float64) {
	nearest, distance, term := kernel.Make(rows), kernel.Make(rows), kernel.Make(rows)
	kernel.Map(kernel.Copy, nearest, kernel.Arg{Offset: math.MaxFloat32})
	next := 0
	for range count {
		clear(distance)
		for feature := range slices.Chunk(points, rows) {
			picked = append(picked, feature[next])
			kernel.Map(kernel.Copy, term, kernel.Arg{X: feature, Scale: 1, Offset: -feature[next]})
			kernel.MulAdd(distance, term, term, distance)
		}
		kernel.Map2(kernel.Min, nearest, kernel.Of(nearest), kernel.Of(distance))
		farthest := float32(-1)
		for row, d := range nearest {
			if d > farthest {
				next, farthest = row, d
			}
		}
	}
	return picked, math.Sqrt(float64(nearest[next]))
}

// disagreement is the RMS over states of the standard deviation of the
// members' normalised changes, which are given as [member][state].
func (m *Model) disagreement(changes []float32) float64 {
	var sum float64
	for s := range m.states {
		var spread moments
		for i := s; i < len(changes); i += m.states {
			spread.add(float64(changes[i]))
		}
		sum += spread.variance()
	}
	return math.Sqrt(sum / float64(m.states))
}

// novelty judges row 0 of an encoded batch.
func (b *batch) novelty(changes []float32) float64 {
	width, nearest := b.current, float32(math.MaxFloat32)
	for rest := b.coverage.landmarks; len(rest) > 0; rest = rest[width:] {
		var distance float32
		for i, v := range rest[:width] {
			d := v - b.x[i*b.rows]
			distance += d * d
		}
		if distance < nearest {
			nearest = distance
		}
	}
	return max(math.Sqrt(float64(nearest))/b.coverage.radius, b.disagreement(changes)/b.coverage.usual)
}

// loadGiven replaces the delayed inputs of an encoded row with those given at
// row t. Novelty judges an action when it is chosen, not when it arrives.
func (b *batch) loadGiven(row int, w Window, t int) {
	for i := range b.memory.Delays {
		if b.sees(b.inputAt + i) {
			b.x[(b.inputAt+i)*b.rows+row] = min(max(b.input(w, t, i), -far), far)
		}
	}
}
