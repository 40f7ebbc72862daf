package ensemble

import (
	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/input/formula"
)

// A comparison asks a second member about every step of a rollout.
type comparison struct {
	rival   *Rollout
	members []int
	squares []float32 // [row]: the two members' difference, summed over states
}

// Compare makes every Step from now on measure its Disagreement, which doubles
// the work of the networks.
func (r *Rollout) Compare() {
	blocks := cap(r.blocks)
	r.comparison = &comparison{r.NewRollout(blocks), make([]int, blocks), kernel.Make(blocks * MaxRows)}

}

// compare has each block's next member predict the change that its own just has.
func (r *Rollout) compare(input []formula.Vec, change []float32) {
	c, rival := r.comparison, r.comparison.rival
	if r.steps == 1 {
		c.members = c.members[:0]
		for _, member := range r.blocks {
			c.members = append(c.members, (member+1)%len(r.members))
		}
		rival.nets = r.nets
		rival.begin(r.used, c.members...)
		if copy(rival.origin, r.origin); r.eval != nil {
			rival.startEquations(r.origin)
		}
	}
	copy(rival.x, r.x)
	if copy(rival.z, r.z); r.tape != nil {
		rival.evaluateVectors(input)
	}
	difference := rival.transition()
	kernel.Map2(kernel.Add, difference, kernel.Of(difference), kernel.Arg{X: change, Scale: -1})
	c.squares = c.squares[:r.rows]
	clear(c.squares)
	for s := range r.states {
		kernel.MulAdd(c.squares, r.line(difference, s), r.line(difference, s), c.squares)
	}
}

// Disagreement returns ½ log(1 + d²/u²) for the last step of each row, where d is
// the members' deviation about the next state, judged from two of them, and u is its
// 99th percentile on the training rows. That is the information that seeing the step
// would give, were u the noise. Call it once a step.
func (r *Rollout) Disagreement() formula.Vec {
	u, squares := r.coverage.usual/(2*coverageSlack), r.comparison.squares
	if !(u > 0) { // a model with no data
		u = errorFloor
	}
	kernel.Map(kernel.Log, squares, kernel.Arg{X: squares, Scale: float32(1 / (2 * float64(r.states) * u * u)), Offset: 1})
	return formula.Vec{X: squares, Scale: 0.5}
}

// Place moves some rows to a point of the model's state-space form, after Start.
func (r *Rollout) Place(from, to int, x []float64) {
	for i, v := range x {
		entry := r.Markov(i)
		z := float32((v - entry.Offset) / entry.Scale)
		for row := from; row < to; row++ {
			entry.X[row] = z
		}
	}
}
