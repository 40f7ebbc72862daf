package ensemble

import "github.com/wary/wary/internal/base/kernel"

// A batch is the networks' input for some rows, with the states behind it.
// Training, forecasting and planning all move it forward in the same way.
type batch struct {
	*Model
	rows int
	x    []float32 // [feature][row]
	z    []float32 // [state][row], normalised; an angle is in radians
	eval *evaluation
}

func (m *Model) newBatch(rows int) batch {
	eval := m.newEvaluation(rows, m.newPrecise(min(rows, MaxRows))) // several blocks run as vectors
	return batch{Model: m, rows: rows, x: kernel.Make(m.width() * rows), z: kernel.Make(m.states * rows), eval: eval}
}

func (b *batch) line(x []float32, i int) []float32     { return b.lines(x, i, 1) }
func (b *batch) lines(x []float32, i, n int) []float32 { return x[i*b.rows:][:n*b.rows] }

// load puts the state in row t of w, and the memory of the rows before it, in
// one row of the batch.
func (b *batch) load(row int, w Window, t int) {
	b.loadWindow(row, w, t)
	if len(b.memory.Filters) > 0 {
		b.loadLatent(row, w, t)
	}
}

// loadWindow is load without the latent state.
func (b *batch) loadWindow(row int, w Window, t int) {
	b.loadState(row, w.State[t*b.states:][:b.states])
	for i := b.current; i < b.latentAt; i++ {
		var v float32
		switch f := b.list[i]; {
		case f.kind == level:
			v = b.delayed(w, t-f.lag, f.variable-b.states)
		case t >= f.lag:
			v = b.change(w.State, t-f.lag, f.variable)
		}
		b.x[i*b.rows+row] = v
	}
}

func (b *batch) loadState(row int, state []float64) {
	for s, v := range state {
		if b.isAngle[s] {
			v = Wrap(v)
		}
		if b.z[s*b.rows+row] = b.normalised(s, v); b.eval != nil {
			b.anchor(row, s, state[s])
		}
	}
}

// loadInput puts the inputs that reach the plant at row t of w in one row of the batch.
func (b *batch) loadInput(row int, w Window, t int) {
	for i := range b.inputs {
		b.x[(b.inputAt+i)*b.rows+row] = b.delayed(w, t, i)
	}
	if b.eval != nil && len(w.Input) > 0 {
		b.give(row, w.Input[t*b.inputs:])
	}
}

func (m *Model) delayed(w Window, t, i int) float32 { return m.input(w, t-m.memory.delay(i), i) }

// input returns a normalised input. The first row stands in for earlier ones.
func (m *Model) input(w Window, t, i int) float32 {
	if len(w.Input) == 0 {
		return 0
	}
	return m.normalised(m.states+i, w.Input[max(t, 0)*m.inputs+i])
}

func (b *batch) copyRow(to, from int) {
	for _, x := range [...][]float32{b.x, b.z} {
		for ; len(x) > 0; x = x[b.rows:] {
			x[to] = x[from]
		}
	}
	for v := 0; b.eval != nil && v < b.states+b.inputs; v++ {
		b.eval.given[v*b.rows+to] = b.eval.given[v*b.rows+from]
	}
}

// spread copies row 0 to every row.
func (b *batch) spread() {
	for _, x := range [...][]float32{b.x, b.z} {
		for ; len(x) > 0; x = x[b.rows:] {
			kernel.Map(kernel.Copy, x[:b.rows], kernel.Arg{Offset: x[0]})
		}
	}
	if b.eval != nil {
		b.eval.alike = true
	}
}

// encode completes x from z, once the inputs are loaded and the equations evaluated.
func (b *batch) encode() {
	if b.derived > 0 {
		copy(b.lines(b.x, b.derivedAt, b.derived), b.eval.known[len(b.z):])
	}
	rest := b.x[len(b.z):]
	kernel.Clamp(b.x[:len(b.z)], kernel.Of(b.z), -far, far)
	kernel.Clamp(rest, kernel.Of(rest), -far, far)
	for i, s := range b.angles {
		angle := kernel.Of(b.line(b.z, s))
		kernel.Map(kernel.Sin, b.line(b.x, s), angle)
		kernel.Map(kernel.Cos, b.line(b.x, b.states+i), angle)
	}
	b.hide(b.x)
}

// hide clears the features of hidden variables, or the gradient at them.
func (b *batch) hide(x []float32) {
	for _, i := range b.unseen {
		clear(b.line(x, i))
	}
}

// encodeBackward turns the gradient at x into the gradient at z, which it
// leaves in the first lines of dx and returns.
func (b *batch) encodeBackward(dx []float32) []float32 {
	b.hide(dx)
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
		if to := b.lines(b.x, t.to, t.count); t.keep == 0 {
			copy(to, source)
		} else {
			kernel.Map2(kernel.Add, to, kernel.Arg{X: b.lines(before.x, t.to, t.count), Scale: t.keep}, kernel.Arg{X: source, Scale: t.gain})
		}
	}
}

// rememberBackward carries the gradient at the next step's memory back. It adds
// to the gradient at this step's features, or else at its change of state.
func (b *batch) rememberBackward(dnext, dx, dmoved []float32) {
	add := func(to, d []float32, scale float32) {
		kernel.Map2(kernel.Add, to, kernel.Of(to), kernel.Arg{X: d, Scale: scale})
	}
	for _, t := range b.taps {
		d := b.lines(dnext, t.to, t.count)
		if t.from == lastChange && dmoved != nil {
			add(dmoved, d, t.gain)
		}
		if t.from != lastChange && dx != nil {
			add(b.lines(dx, t.from, t.count), d, t.gain)
		}
		if t.keep != 0 && dx != nil {
			add(b.lines(dx, t.to, t.count), d, t.keep)
		}
	}
}
