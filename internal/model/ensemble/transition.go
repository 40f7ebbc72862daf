package ensemble

import "github.com/wary/wary/internal/base/kernel"

// heads lays out the networks' outputs: the normalised changes of state, then
// if present their log-variances before bounding, the reward, and the log-odds
// of termination.
type heads struct {
	gaussian       bool
	reward, ending int // output numbers; 0 for no such head
	outputs        int
}

func newHeads(states int, gaussian, reward, ending bool) heads {
	h := heads{gaussian: gaussian, outputs: states}
	if gaussian {
		h.outputs *= 2
	}
	if reward {
		h.reward, h.outputs = h.outputs, h.outputs+1
	}
	if ending {
		h.ending, h.outputs = h.outputs, h.outputs+1
	}
	return h
}

// change returns the normalised change of a state from row t to the next,
// which is what the model predicts.
func (m *Model) change(states []float64, t, s int) float32 {
	at := t*m.states + s
	return float32(m.Difference(s, states[at+m.states], states[at]) / m.norm.change[s])
}

// possible holds a state within its range.
func (m *Model) possible(s int, value float64) float64 {
	if r := m.problem.States[s].Range; r != nil && !m.isAngle[s] {
		return min(max(value, r[0]), r[1])
	}
	return value
}

// stride is a state's typical change over its spread.
func (m *Model) stride(s int) float32 { return float32(m.norm.change[s] / m.norm.scale[s]) }

// advance makes b the batch that follows another, given the normalised change
// of state, [state][row]. The two may share x.
func (b *batch) advance(before *batch, moved []float32) {
	b.remember(before, moved)
	for s := range b.states {
		step := kernel.Arg{X: b.line(moved, s), Scale: b.stride(s)}
		kernel.Map2(kernel.Add, b.line(b.z, s), kernel.Of(b.line(before.z, s)), step)
	}
}

// advanceBackward writes the gradient at the change of state, given those at
// the states and the features that follow it.
func (b *batch) advanceBackward(dmoved, dz, dnext []float32) {
	clear(dmoved)
	b.rememberBackward(dnext, nil, dmoved)
	for s := range b.states {
		d := b.line(dmoved, s)
		kernel.Map2(kernel.Add, d, kernel.Arg{X: b.line(dz, s), Scale: b.stride(s)}, kernel.Of(d))
	}
}

// The log-variance of a normalised change lies between these.
const logVarMin, logVarMax = -14, 2

// deviation turns the variance head's outputs into standard deviations. On the
// way it leaves in share how far each is from the lower bound.
func deviation(dst, share, raw []float32) {
	kernel.Map(kernel.Sigmoid, share, kernel.Of(raw))
	kernel.Map(kernel.Exp, dst, kernel.Arg{X: share, Scale: (logVarMax - logVarMin) / 2, Offset: logVarMin / 2})
}
