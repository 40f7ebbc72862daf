package ensemble

import "github.com/wary/wary/internal/base/kernel"

// far bounds every input of a network, in standard deviations, so that a wild
// reading or a column that used to be constant cannot blow up a prediction.
const far = 30

// The log-variance of a normalised change lies between these.
const logVarMin, logVarMax = -14, 2

// A batch is the networks' input for some rows, with the states behind it.
// Training, forecasting and planning all move it forward in the same way.
type batch struct {
	*Model
	rows int
	x    []float32 // [feature][row]
	z    []float32 // [state][row], normalised; an angle is in radians
}

func (b *batch) line(x []float32, i int) []float32 { return x[i*b.rows:][:b.rows] }

func (m *Model) normalised(variable int, value float64) float32 {
	return float32(min(max((value-m.norm.center[variable])/m.norm.scale[variable], -1e6), 1e6))
}

// change returns the normalised change of a state from row t to the next.
func (m *Model) change(states []float64, t, s int) float32 {
	at := t*m.states + s
	return float32(m.Difference(s, states[at+m.states], states[at]) / m.norm.change[s])
}

// load puts the state in row t of w, and the rows before it, in one row of the batch.
func (b *batch) load(row int, w Window, t int) {
	for s, v := range w.State[t*b.states:][:b.states] {
		if b.isAngle[s] {
			v = Wrap(v)
		}
		b.z[s*b.rows+row] = b.normalised(s, v)
	}
	for lag := 1; lag < b.history; lag++ {
		at := b.lagAt(lag)
		for s := range b.states {
			var change float32
			if t >= lag {
				change = b.change(w.State, t-lag, s)
			}
			b.x[(at+s)*b.rows+row] = change
		}
		b.loadInputAt(at+b.states, row, w, max(t-lag, 0))
	}
}

// loadInput puts the actions and disturbances in row t of w in one row of the batch.
func (b *batch) loadInput(row int, w Window, t int) { b.loadInputAt(b.inputAt(), row, w, t) }

func (b *batch) loadInputAt(feature, row int, w Window, t int) {
	for i, v := range w.Input[t*b.inputs:][:b.inputs] {
		b.x[(feature+i)*b.rows+row] = b.normalised(b.states+i, v)
	}
}

// spread copies row 0 to every row.
func (b *batch) spread() {
	for _, x := range [...][]float32{b.x, b.z} {
		for ; len(x) > 0; x = x[b.rows:] {
			kernel.Map(kernel.Copy, x[:b.rows], kernel.Arg{Offset: x[0]})
		}
	}
}

// encode completes x from z, once the inputs are loaded.
func (b *batch) encode() {
	rest := b.x[len(b.z):]
	kernel.Clamp(b.x[:len(b.z)], kernel.Of(b.z), -far, far)
	kernel.Clamp(rest, kernel.Of(rest), -far, far)
	for i, s := range b.angles {
		angle := kernel.Of(b.line(b.z, s))
		kernel.Map(kernel.Sin, b.line(b.x, s), angle)
		kernel.Map(kernel.Cos, b.line(b.x, b.states+i), angle)
	}
}

// advance makes b the batch that follows from, given the normalised change of
// state, [state][row]. The two may share x.
func (b *batch) advance(from *batch, change []float32) {
	if n := b.rows; b.history > 1 {
		copy(b.x[b.lagAt(2)*n:], from.x[b.lagAt(1)*n:b.lagAt(b.history-1)*n])
		copy(b.x[b.lagAt(1)*n:], change[:b.states*n])
		copy(b.x[(b.lagAt(1)+b.states)*n:], from.x[b.inputAt()*n:b.lagAt(1)*n])
	}
	for s := range b.states {
		step := kernel.Arg{X: b.line(change, s), Scale: b.stride(s)}
		kernel.Map2(kernel.Add, b.line(b.z, s), kernel.Of(b.line(from.z, s)), step)
	}
}

// stride is a state's typical change over its spread.
func (m *Model) stride(s int) float32 { return float32(m.norm.change[s] / m.norm.scale[s]) }

// deviation turns the variance head's outputs into standard deviations. On the
// way it leaves in share, which may be dst, how far each is from the lower bound.
func deviation(dst, share, raw []float32) {
	kernel.Map(kernel.Sigmoid, share, kernel.Of(raw))
	kernel.Map(kernel.Exp, dst, kernel.Arg{X: share, Scale: (logVarMax - logVarMin) / 2, Offset: logVarMin / 2})
}
