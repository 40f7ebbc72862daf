package ensemble

import "github.com/wary/wary/internal/base/kernel"

// far bounds every feature, in standard deviations, so that a wild reading or a
// column that used to be constant cannot blow up a prediction.
const far = 30

// A feature is one input of the networks.
type feature struct {
	kind     kind
	variable int // counting the states, then the inputs
	lag      int // rows before the current one
}

type kind int

const (
	level  kind = iota // a variable's normalised value
	sine               // of an angle
	cosine             // of an angle
	change             // the normalised change of a state that followed a row
)

// features lays out what the networks see: the current row, and then a memory
// of the rows before it. This file alone knows their order.
type features struct {
	states, inputs, history int
	angles                  []int
	isAngle                 []bool

	list    []feature
	inputAt int   // the current row's first input
	current int   // features of the current row, which come first
	taps    []tap // in an order that lets the memory move on in place
}

// A tap moves some consecutive features of the memory on by a step.
type tap struct {
	to, from, count int
}

// lastChange, as the source of a tap, is the step's own change of state.
const lastChange = -1

func newFeatures(isAngle []bool, inputs, history int) features {
	f := features{states: len(isAngle), inputs: inputs, history: history, isAngle: isAngle}
	add := func(k kind, from, to, lag int) (at int) {
		at = len(f.list)
		for v := from; v < to; v++ {
			f.list = append(f.list, feature{k, v, lag})
		}
		return at
	}
	width := f.states + inputs
	add(level, 0, f.states, 0)
	for s, angle := range isAngle {
		if angle {
			f.angles, f.list[s].kind = append(f.angles, s), sine
			add(cosine, s, s+1, 0)
		}
	}
	f.inputAt = add(level, f.states, width, 0)
	f.current = len(f.list)
	for lag := 1; lag < history; lag++ {
		add(change, 0, f.states, lag)
		add(level, f.states, width, lag)
	}
	if history > 1 {
		f.taps = append(f.taps,
			tap{to: f.current + width, from: f.current, count: (history - 2) * width},
			tap{to: f.current, from: lastChange, count: f.states},
			tap{to: f.current + f.states, from: f.inputAt, count: inputs})
	}
	return f
}

func (f *features) width() int { return len(f.list) }

// A batch is the networks' input for some rows, with the states behind it.
// Training, forecasting and planning all move it forward in the same way.
type batch struct {
	*Model
	rows int
	x    []float32 // [feature][row]
	z    []float32 // [state][row], normalised; an angle is in radians
}

func (b *batch) line(x []float32, i int) []float32     { return b.lines(x, i, 1) }
func (b *batch) lines(x []float32, i, n int) []float32 { return x[i*b.rows:][:n*b.rows] }

// load puts the state in row t of w, and the memory of the rows before it, in
// one row of the batch.
func (b *batch) load(row int, w Window, t int) {
	for s, v := range w.State[t*b.states:][:b.states] {
		if b.isAngle[s] {
			v = Wrap(v)
		}
		b.z[s*b.rows+row] = b.normalised(s, v)
	}
	for i := b.current; i < len(b.list); i++ {
		var v float32
		switch f := b.list[i]; {
		case f.kind == level:
			v = b.input(w, t-f.lag, f.variable-b.states)
		case t >= f.lag:
			v = b.change(w.State, t-f.lag, f.variable)
		}
		b.x[i*b.rows+row] = v
	}
}

// loadInput puts the actions and disturbances in row t of w in one row of the batch.
func (b *batch) loadInput(row int, w Window, t int) {
	for i := range b.inputs {
		b.x[(b.inputAt+i)*b.rows+row] = b.input(w, t, i)
	}
}

// input returns a normalised input. The first row stands in for earlier ones.
func (m *Model) input(w Window, t, i int) float32 {
	return m.normalised(m.states+i, w.Input[max(t, 0)*m.inputs+i])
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

// encodeBackward turns the gradient at x into the gradient at z, which it
// leaves in the first lines of dx and returns.
func (b *batch) encodeBackward(dx []float32) []float32 {
	for i, s := range b.angles {
		sin, cos := b.line(b.x, s), b.line(b.x, b.states+i)
		dsin, dcos := b.line(dx, s), b.line(dx, b.states+i)
		kernel.Map2(kernel.Mul, dcos, kernel.Of(dcos), kernel.Arg{X: sin, Scale: -1})
		kernel.MulAdd(dsin, dsin, cos, dcos)
	}
	return dx[:len(b.z)]
}

// remember fills b's memory from the batch before it, and the change of state
// between them, [state][row]. The two may share x.
func (b *batch) remember(before *batch, moved []float32) {
	for _, t := range b.taps {
		source := moved
		if t.from != lastChange {
			source = before.x[t.from*b.rows:]
		}
		copy(b.lines(b.x, t.to, t.count), source)
	}
}

// rememberBackward carries the gradient at the next step's memory back. It adds
// to the gradient at this step's features, or else at its change of state.
func (b *batch) rememberBackward(dnext, dx, dmoved []float32) {
	for _, t := range b.taps {
		d := kernel.Of(b.lines(dnext, t.to, t.count))
		switch {
		case t.from == lastChange && dmoved != nil:
			kernel.Map2(kernel.Add, dmoved, kernel.Of(dmoved), d)
		case t.from != lastChange && dx != nil:
			into := b.lines(dx, t.from, t.count)
			kernel.Map2(kernel.Add, into, kernel.Of(into), d)
		}
	}
}
