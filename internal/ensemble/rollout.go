package ensemble

import (
	"math"

	"github.com/wary/wary/internal/formula"
	"github.com/wary/wary/internal/kernel"
	"github.com/wary/wary/internal/nn"
)

// MaxRows is the most rows that a Rollout carries at once.
const MaxRows = 48

// reach is how far a rollout may stray beyond its start and the training data,
// in multiples of the data's span. One member that diverged would otherwise
// swamp the mean of the returns.
const reach = 3

// A Rollout carries some rows through one member, step by step. It allocates
// nothing, and belongs to one goroutine.
type Rollout struct {
	batch
	pass   *nn.Pass
	bf16   bool
	member int

	before    []float32 // z before the last step
	out       []float32 // the member's last outputs
	std       []float32 // [state][row]
	low, high []float32 // [state]: bounds on z
	origin    []float64 // [state]: the value at z = 0, whole turns of an angle included
	offset    []float32 // [state]: added to each normalised change
}

// NewRollout returns a rollout, in bfloat16 if asked and the processor has it.
func (m *Model) NewRollout(bf16 bool) *Rollout {
	r := &Rollout{
		batch: batch{Model: m, z: kernel.Make(m.states * MaxRows)},
		pass:  nn.NewPass(m.members[0], MaxRows, false),
		bf16:  bf16 && kernel.HasBF16(),

		before: kernel.Make(m.states * MaxRows), std: kernel.Make(m.states * MaxRows),
		low: make([]float32, m.states), high: make([]float32, m.states),
		origin: make([]float64, m.states), offset: make([]float32, m.states),
	}
	if r.bf16 {
		m.packing.Do(func() {
			for _, net := range m.members {
				m.packed = append(m.packed, nn.Pack(net))
			}
		})
	}
	return r
}

// Start puts every row at the last state of w. An offset, if any, is added to
// each state at each step.
func (r *Rollout) Start(member, rows int, w Window, offset []float64) {
	last := len(w.State)/r.states - 1
	r.begin(member, rows)
	r.load(0, w, last)
	r.spread()
	r.fence()
	for _, s := range r.angles {
		angle := w.State[last*r.states+s]
		r.origin[s] = angle - Wrap(angle)
	}
	for s, v := range offset {
		r.offset[s] = float32(v / r.norm.change[s])
	}
}

// begin readies the rollout for rows that the caller loads, and then fences.
func (r *Rollout) begin(member, rows int) {
	r.member, r.rows = member, rows
	r.pass.Resize(rows)
	r.x, r.z, r.before = r.pass.Input(), r.z[:r.states*rows], r.before[:r.states*rows]
	copy(r.origin, r.norm.center)
	clear(r.offset)
}

func (r *Rollout) fence() {
	for s := range r.states {
		r.low[s], r.high[s] = r.bounds(s, r.line(r.z, s))
	}
}

// bounds returns the least and greatest z for rollouts from the given starts.
func (m *Model) bounds(s int, starts []float32) (low, high float32) {
	if m.isAngle[s] {
		return -math.MaxFloat32, math.MaxFloat32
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

// Step applies the actions and disturbances. Noise holds a standard normal draw
// for each state, which all rows share; nil follows the member's mean.
func (r *Rollout) Step(input []formula.Vec, noise []float32) {
	for i, v := range input {
		center, scale := r.norm.center[r.states+i], r.norm.scale[r.states+i]
		v.Scale, v.Offset = v.Scale/scale, (v.Offset-center)/scale
		kernel.Map(kernel.Copy, r.line(r.x, r.inputAt()+i), v.Arg())
	}
	change := r.predict()
	if noise != nil {
		r.deviations()
	}
	for s, offset := range r.offset {
		extra := kernel.Arg{Offset: offset}
		if noise != nil {
			extra.X, extra.Scale = r.line(r.std, s), noise[s]
		}
		kernel.Map2(kernel.Add, r.line(change, s), kernel.Of(r.line(change, s)), extra)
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
}

// predict returns the member's mean normalised change, [state][row].
func (r *Rollout) predict() []float32 {
	r.encode()
	if r.bf16 {
		r.out = r.pass.ForwardPacked(r.packed[r.member])
	} else {
		r.out = r.pass.Forward(r.members[r.member])
	}
	return r.out[:len(r.z)]
}

// deviations returns the standard deviations that go with the last prediction.
func (r *Rollout) deviations() []float32 {
	std := r.std[:len(r.z)]
	if r.gaussian {
		deviation(std, std, r.out[len(std):2*len(std)])
		return std
	}
	for s := range r.states {
		kernel.Map(kernel.Copy, r.line(std, s), kernel.Arg{Offset: r.residual[r.member*r.states+s]})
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
