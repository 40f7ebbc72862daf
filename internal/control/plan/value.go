package plan

import (
	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/input/formula"
)

// A value is what the state at the horizon's end is worth beyond it. That state,
// x, is the model's state-space form and then the last action. With
// y = weights · (x − center), the value is y itself if it is linear, and
// otherwise −½‖y‖².
type value struct {
	linear  bool
	center  []float64
	weights []float32 // [y][x]
}

func newValue(size int, linear bool) *value {
	rows := size
	if linear {
		rows = 1
	}
	return &value{linear, make([]float64, size), make([]float32, rows*size)}
}

// count returns the length of y, which is 0 for no value.
func (v *value) count() int {
	if v == nil {
		return 0
	}
	return len(v.weights) / len(v.center)
}

// x returns an entry of x after a step, or before the first, given the action
// that led there.
func (t *tile) x(i int, action []formula.Vec) formula.Vec {
	if n := t.scorer.size - len(t.objective.Actions); i >= n {
		return action[i-n]
	}
	return t.rollout.Markov(i)
}

// deviate returns weights · (x − center) in every row, as [y][row].
func (t *tile) deviate(weights []float32, center []float64, action []formula.Vec) []float32 {
	states := t.scorer.space.problem.States
	for i, c := range center {
		x, line := t.x(i, action), t.deviation[i*t.rows:][:t.rows]
		x.Offset -= c
		op := kernel.Copy
		if i < len(states) && states[i].Angle {
			op = kernel.Wrap
		}
		kernel.Map(op, line, x.Arg())
	}
	count := len(weights) / len(center)
	kernel.MatMul(t.product, t.rows, weights, len(center), 1, t.deviation, t.rows, count, len(center), t.rows)
	return t.product[:count*t.rows]
}

// measureValue values the state in which each rollout ends.
func (t *tile) measureValue(v *value) {
	y := t.deviate(v.weights, v.center, t.inputs())
	for i := range v.count() {
		line := y[i*t.rows:][:t.rows]
		if t.batch.trace != nil {
			t.keep(&t.batch.trace.end, 0, i, formula.Vec{X: line, Scale: 1}, 0)
		}
		if !v.linear {
			kernel.Map2(kernel.Mul, line, kernel.Of(line), kernel.Arg{X: line, Scale: -0.5})
		}
		kernel.Map2(kernel.Add, t.beyond, kernel.Of(t.beyond), kernel.Of(line))
	}
}
