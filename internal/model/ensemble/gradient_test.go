package ensemble

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/wary/wary/internal/base/kernel"
)

// The loss weights each step's and each state's squared error by a running
// figure. Whatever those weights are, its gradient must be a positive mixture of
// the errors' own gradients, which finite differences give.
func TestRolloutGradient(t *testing.T) {
	defer kernel.Use("go")()
	const rollout, h = 4, 0.01
	d := spin(1, 1, 9, 9, 9, 9) // some rollouts run off an episode's end
	for i, memory := range append(slices.Clone(memories), Memory{Window: 2}, Memory{Window: 2}) {
		transition := transitions[max(i+1-len(memories), 0)]
		m := untrained(t, d, memory, append([]string{"model.noise=none", "model.hidden=[5,4]"}, transition...)...)
		net := m.members[0]
		l := m.newLearner(net, rand.New(rand.NewPCG(1, 0)), kernel.Lanes, rollout)
		l.use(d, allStarts(d, 0))
		l.draw(0)
		l.gradient(rollout)
		grad := net.Clone()
		copy(grad.W, l.adam.Grad)

		errorsAt := func(w *float32, value float32) (squares []float64) {
			defer func(old float32) { *w = old }(*w)
			*w = value
			l.gradient(rollout)
			for _, step := range l.steps {
				for miss := range slices.Chunk(step.miss, kernel.Lanes) {
					squares = append(squares, float64(kernel.Dot(miss, miss)))
				}
			}
			return squares
		}
		var got, slopes []float64
		for i, layer := range net.Layers {
			for r := range 1 + layer.In {
				for o, w := range layer.Row(r) {
					above, below := errorsAt(&layer.Row(r)[o], w+h), errorsAt(&layer.Row(r)[o], w-h)
					for k := range above {
						slopes = append(slopes, (above[k]-below[k])/(2*h))
					}
					got = append(got, float64(grad.Layers[i].Row(r)[o]))
				}
			}
		}
		each, total := withoutZeroColumns(mat.NewDense(len(got), rollout*m.states, slopes)), mat.NewVecDense(len(got), got)
		var weights, rest mat.VecDense
		if err := weights.SolveVec(each, total); err != nil {
			t.Fatal(err)
		}
		rest.MulVec(each, &weights)
		rest.SubVec(&rest, total)
		if share := rest.Norm(2) / total.Norm(2); !(share < 5e-4) || mat.Min(&weights) <= 0 {
			t.Errorf("%v: weights of %.3g leave %.2g of the gradient unexplained", memory, weights.RawVector().Data, share)
		}
	}
}

// withoutZeroColumns leaves out the errors that no weight affects, as in the first step of a known state.
func withoutZeroColumns(a *mat.Dense) mat.Matrix {
	rows, columns := a.Dims()
	var kept []float64
	for j := range columns {
		if mat.Norm(a.ColView(j), 1) > 0 {
			kept = append(kept, mat.Col(nil, j, a)...)
		}
	}
	return mat.NewDense(len(kept)/rows, rows, kept).T()
}
