package ensemble

import (
	"math"

	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/internal/model/nn"
)

// MaxRows is the most rows in a block of a Rollout.
const MaxRows = 48

// reach is how far a rollout may stray beyond its start and the training data,
// in multiples of the data's span. One member that diverged would otherwise
// swamp the mean of the returns.
const reach = 3

// A Rollout carries blocks of rows side by side, step by step, each through its
// own member. It allocates nothing, and belongs to one goroutine.
type Rollout struct {
	batch
	vectors vectors
	apart   bool // the rows set out from different places
	pass    *nn.Pass
	nets    []*nn.Net // the members, perhaps rounded
	blocks  []int     // the member of each
	used    int       // rows of each block; the rest pad it to whole vectors

	rings [][]float32 // [input]: a ring of lines, one for each step of its delay
	steps int         // since Start

	comparison *comparison // nil unless asked for

	before    []float32 // z before the last step
	out       []float32 // [output][row] of the last step
	std       []float32 // [state][row]
	noise     []float32 // [state][row]
	inBlock   []float32 // [block][row]: 1 or 0
	low, high []float32 // [state]: bounds on z
	origin    []float64 // [state]: the value at z = 0, whole turns of an angle included
	offset    []float32 // [state]: added to each normalised change
}

// Blocks returns the most blocks that a Rollout should carry. They share the
// cost of all but the networks, which pays while their weights stay in cache.
func (m *Model) Blocks() int {
	const cache = 256 << 10
	return min(max(cache/(4*len(m.members[0].W)), 1), 8)
}

// NewRollout returns a rollout in float32, for up to so many blocks.
func (m *Model) NewRollout(blocks int) *Rollout {
	lines := func(n int) []float32 { return kernel.Make(n * blocks * MaxRows) }
	r := &Rollout{
		batch: m.newBatch(blocks * MaxRows), vectors: m.newVectors(blocks * MaxRows),
		pass: nn.NewPass(m.members[0], MaxRows, false), nets: m.members, blocks: make([]int, blocks),

		before: lines(m.states), out: lines(m.outputs), std: lines(m.states), noise: lines(m.states), inBlock: lines(blocks),
		low: make([]float32, m.states), high: make([]float32, m.states),
		origin: make([]float64, m.states), offset: make([]float32, m.states),
	}
	for _, delay := range m.memory.Delays {
		r.rings = append(r.rings, lines(delay))
	}
	return r
}

// In returns r, which from now on runs the networks in a precision.
func (r *Rollout) In(p nn.Precision) *Rollout {
	nets, ok := r.rounded.Load(p)
	if !ok {
		var rounded []*nn.Net
		for _, net := range r.members {
			rounded = append(rounded, nn.Round(net, p))
		}
		nets, _ = r.rounded.LoadOrStore(p, rounded)
	}
	r.nets = nets.([]*nn.Net)
	return r
}

// Start gives each of the members a block of so many rows, and puts every row
// at the last state of w. Blocks are padded to whole vectors, with rows that
// mean nothing. An offset, if any, is added to each state at each step.
func (r *Rollout) Start(members []int, rows int, w Window, offset []float64) {
	last := len(w.State)/r.states - 1
	r.begin(rows, members...)
	r.load(0, w, last)
	r.spread()
	r.steps = 0
	for i, delay := range r.memory.Delays {
		for age := range delay {
			kernel.Map(kernel.Copy, r.waiting(i, age), kernel.Arg{Offset: r.input(w, last-1-age, i)})
		}
	}
	for s := range r.states {
		r.low[s], r.high[s] = r.bounds(s, r.line(r.z, s)[:1])
	}
	for _, s := range r.angles {
		angle := w.State[last*r.states+s]
		r.origin[s] = angle - Wrap(angle)
	}
	if r.eval != nil {
		r.startEquations(w.State[last*r.states:])
	}
	for s, v := range offset {
		r.offset[s] = float32(v / r.norm.change[s])
	}
	clear(r.inBlock[:len(members)*r.rows])
	for block := range members {
		kernel.Map(kernel.Copy, r.line(r.inBlock, block)[block*nn.Pad(rows):][:nn.Pad(rows)], kernel.Arg{Offset: 1})
	}
}

// waiting returns a delayed input as it was given 1+age steps ago.
func (r *Rollout) waiting(input, age int) []float32 {
	delay := r.memory.Delays[input]
	return r.line(r.rings[input], (r.steps+delay-1-age)%delay)
}

// begin readies the rollout for rows that the caller loads, and then fences.
func (r *Rollout) begin(rows int, members ...int) {
	r.blocks, r.used, r.rows = append(r.blocks[:0], members...), rows, len(members)*nn.Pad(rows)
	r.x, r.z, r.before = r.x[:r.width()*r.rows], r.z[:r.states*r.rows], r.before[:r.states*r.rows]
	copy(r.origin, r.norm.center)
	clear(r.offset)
	if r.apart = false; r.eval != nil {
		r.eval.alike = false
	}
}

func (r *Rollout) fence() {
	r.apart = true
	for s := range r.states {
		r.low[s], r.high[s] = r.bounds(s, r.line(r.z, s))
	}
}

// bounds returns the least and greatest z for rollouts from the given starts.
func (m *Model) bounds(s int, starts []float32) (low, high float32) {
	switch {
	case m.isAngle[s] || m.floats(s):
		return -math.MaxFloat32, math.MaxFloat32
	case m.exact(s):
		return m.rangeFrom(s, m.norm.center[s])
	}
	low, high = m.normalised(s, m.norm.low[s]), m.normalised(s, m.norm.high[s])
	margin := reach * max(high-low, 1)
	for _, z := range starts {
		if z < low {
			low = z
		} else if z > high {
			high = z
		}
	}
	low, high = low-margin, high+margin
	if possible := m.problem.States[s].Range; possible != nil {
		a, b := m.normalised(s, possible[0]), m.normalised(s, possible[1])
		low, high = min(max(low, a), b), max(min(high, b), a)
	}
	return low, high
}

// Step applies the actions and disturbances. Noise holds standard normal draws,
// [block][state], which a block's rows share; nil follows the members' means.
func (r *Rollout) Step(input []formula.Vec, noise []float32) {
	if noise != nil {
		kernel.MatMul(r.noise, r.rows, noise, 1, r.states, r.inBlock, r.rows, r.states, len(r.blocks), r.rows)
		noise = r.noise
	}
	r.Scatter(input, noise)
}

// Scatter is Step with draws for each row, [state][row].
func (r *Rollout) Scatter(input []formula.Vec, noise []float32) {
	for i := range input {
		v, center, scale := &input[i], r.norm.center[r.states+i], r.norm.scale[r.states+i]
		to := r.line(r.x, r.inputAt+i)
		if delay := r.memory.delay(i); delay > 0 {
			oldest := r.waiting(i, delay-1)
			copy(to, oldest)
			to = oldest
		}
		kernel.Map(kernel.Copy, to, kernel.Arg{X: v.X, Scale: float32(v.Scale / scale), Offset: float32((v.Offset - center) / scale)})
	}
	if r.steps++; r.tape != nil {
		r.evaluateVectors(input)
	}
	change := r.transition()
	if r.comparison != nil {
		r.compare(input, change)
	}
	if noise != nil {
		kernel.MulAdd(change, r.deviations(), noise, change)
	}
	for s, offset := range r.offset {
		if offset != 0 {
			kernel.Map(kernel.Copy, r.line(change, s), kernel.Arg{X: r.line(change, s), Scale: 1, Offset: offset})
		}
	}
	r.move(change)
}

// move adds a normalised change to the states, within the fence.
func (r *Rollout) move(change []float32) {
	from := r.batch
	r.z, r.before = r.before, r.z
	r.advance(&from, change)
	for s := range r.states {
		z := r.line(r.z, s)
		kernel.Clamp(z, kernel.Of(z), r.low[s], r.high[s])
	}
	if r.apart {
		r.keepRanges()
	}
}

// predict returns the mean normalised change, [state][row], of one block whose
// inputs are loaded.
func (r *Rollout) predict() []float32 {
	r.evaluate(r.blocks[0])
	return r.transition()
}

// transition runs the networks, and adds what the equations gave.
func (r *Rollout) transition() []float32 {
	if r.HasNetworks() {
		r.encode()
		for block, member := range r.blocks {
			first := block * r.rows / len(r.blocks)
			r.pass.Apply(r.nets[member], r.out[first:], r.x[first:], r.rows, r.used)
		}
	}
	r.addKnown(r.out)
	return r.out[:len(r.z)]
}

// deviations returns the standard deviations that go with the last prediction.
func (r *Rollout) deviations() []float32 {
	std := r.std[:len(r.z)]
	if r.gaussian {
		kernel.ExpSigmoid(std, r.out[len(std):], (logVarMax-logVarMin)/2, logVarMin/2) // a quicker deviation
	}
	rows := r.rows / len(r.blocks)
	for s := range r.states {
		if r.gaussian && (r.tape == nil || !r.exact(s)) {
			continue
		}
		for block, member := range r.blocks {
			kernel.Map(kernel.Copy, r.line(std, s)[block*rows:][:rows], kernel.Arg{Offset: r.residual[member*r.states+s]})
		}
	}
	return std
}

// State returns a state in every row. It stays valid through the next Step,
// so that a reward can read both ends of a transition.
func (r *Rollout) State(s int) formula.Vec {
	return formula.Vec{X: r.line(r.z, s), Scale: r.norm.scale[s], Offset: r.origin[s]}
}

// Reward returns the learned reward of the last step. The model must have that head.
func (r *Rollout) Reward() formula.Vec {
	reward := r.line(r.out, r.reward)
	kernel.Clamp(reward, kernel.Of(reward), -far, far)
	return formula.Vec{X: reward, Scale: r.norm.reward[1], Offset: r.norm.reward[0]}
}

// Ending returns the chance that the last step terminated, or nil if the model
// has no such head. Call it once a step.
func (r *Rollout) Ending() []float32 {
	if r.ending == 0 {
		return nil
	}
	chance := r.line(r.out, r.ending)
	kernel.Map(kernel.Sigmoid, chance, kernel.Of(chance))
	return chance
}
