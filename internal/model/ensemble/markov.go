package ensemble

import (
	"gonum.org/v1/gonum/floats"

	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/internal/model/nn"
)

// A Markov is the model as a state-space system x' = f(x, input), which is the
// form that a regulator needs. x holds
//
//	the states, in the user's units     these differ from member to member
//	the memory of the states' changes
//	the memory of the inputs            and these do not
//	the delayed inputs, newest first
//
// The memory is normalised. A Markov allocates nothing, and belongs to one goroutine.
type Markov struct {
	r    *Rollout
	tape *nn.Tape
	many *Rollout // for Follow, which makes it at its first call

	// Positions count along x and then the input.
	position []int     // [feature]: where its value comes from
	queue    []int     // [input]: its newest delayed value
	slopes   []float64 // [state][position]: of the normalised changes
	row      []float64 // [position]
	dmoved   []float32 // [state][row]
}

// NewMarkov returns the model's state-space form.
func (m *Model) NewMarkov() *Markov {
	own, shared := m.markovSize()
	n := own + shared
	k := &Markov{
		r: m.NewRollout(1), tape: nn.NewTape(m.members[0], kernel.Lanes), position: make([]int, m.width()),
		slopes: make([]float64, m.states*(n+m.inputs)), row: make([]float64, n+m.inputs), dmoved: kernel.Make(m.states * kernel.Lanes),
	}
	k.r.pass = nn.NewPass(m.members[0], kernel.Lanes, true)
	for i, f := range m.list[:m.inputAt] {
		k.position[i] = f.variable
	}
	for i, feature := range m.remembered {
		k.position[feature] = m.states + i
	}
	at := m.states + len(m.remembered)
	for i := range m.inputs {
		k.queue = append(k.queue, at)
		if k.position[m.inputAt+i] = n + i; m.memory.delay(i) > 0 {
			at += m.memory.delay(i)
			k.position[m.inputAt+i] = at - 1
		}
	}
	return k
}

func (f *features) markovSize() (own, shared int) {
	own = f.states
	for _, feature := range f.remembered {
		if f.list[feature].kind == change {
			own++
		}
	}
	shared = f.states + len(f.remembered) - own
	for _, delay := range f.memory.Delays {
		shared += delay
	}
	return own, shared
}

// Size returns the lengths of x's two parts: a member's own, and what all share.
func (k *Markov) Size() (own, shared int) { return k.r.markovSize() }

// Load writes x at the last row of w, whose input it does not read.
func (k *Markov) Load(x []float64, w Window) {
	r := k.r
	last := len(w.State)/r.states - 1
	r.begin(kernel.Lanes, 0)
	r.load(0, w, last)
	copy(x, w.State[last*r.states:])
	for i, feature := range r.remembered {
		x[r.states+i] = float64(r.x[feature*r.rows])
	}
	for i, at := range k.queue {
		for age := range r.memory.delay(i) {
			x[at+age] = float64(r.input(w, last-1-age, i))
		}
	}
}

// predict returns a member's normalised changes, in every row.
func (k *Markov) predict(member int, x, input []float64) []float32 {
	r := k.r
	r.begin(kernel.Lanes, member)
	r.loadState(0, x[:r.states])
	copy(k.row, x)
	for i, v := range input[:r.inputs] {
		k.row[len(k.row)-r.inputs+i] = float64(r.normalised(r.states+i, v))
	}
	for i := r.inputAt; i < r.width(); i++ {
		r.x[i*r.rows] = float32(k.row[k.position[i]])
	}
	if r.spread(); r.eval != nil {
		r.give(0, input)
	}
	return r.predict()
}

// Step writes a member's mean for the next x, with the states held within their
// ranges. An offset, if any, is added to each state. It may write over x.
func (k *Markov) Step(member int, x, input, offset, next []float64) {
	r := k.r
	moved := k.predict(member, x, input)
	for s, v := range offset {
		moved[s*r.rows] += float32(v / r.norm.change[s])
	}
	for s := range r.states {
		next[s] = r.possible(s, k.row[s]+r.norm.change[s]*float64(moved[s*r.rows]))
	}
	for _, t := range r.taps {
		for i := range t.count {
			if !r.sees(t.to + i) {
				continue
			}
			source := float64(moved[i%r.states*r.rows])
			if t.from != lastChange {
				source = k.row[k.position[t.from+i]]
			}
			to := k.position[t.to+i]
			next[to] = float64(t.keep)*k.row[to] + float64(t.gain)*source
		}
	}
	for i, at := range k.queue {
		if delay := r.memory.delay(i); delay > 0 {
			next[at] = k.row[len(k.row)-r.inputs+i]
			copy(next[at+1:at+delay], k.row[at:])
		}
	}
}

// Jacobian writes the derivatives of Step, before the ranges are applied: a is
// [next x][x], and b is [next x][input].
func (k *Markov) Jacobian(member int, x, input, a, b []float64) {
	r, n := k.r, len(k.row)-k.r.inputs
	k.predict(member, x, input)
	k.differentiate(member)
	clear(k.row)
	emit := func(to int) {
		copy(a[to*n:][:n], k.row)
		floats.DivTo(b[to*r.inputs:][:r.inputs], k.row[n:], r.norm.scale[r.states:])
		clear(k.row)
	}
	slope := func(s int) []float64 { return k.slopes[s*len(k.row):][:len(k.row)] }
	for s := range r.states {
		floats.ScaleTo(k.row, r.norm.change[s], slope(s))
		k.row[s]++
		emit(s)
	}
	for _, t := range r.taps {
		for i := range t.count {
			if !r.sees(t.to + i) {
				continue
			}
			if t.from == lastChange {
				floats.ScaleTo(k.row, float64(t.gain), slope(i))
			} else {
				k.row[k.position[t.from+i]] = float64(t.gain)
			}
			k.row[k.position[t.to+i]] += float64(t.keep)
			emit(k.position[t.to+i])
		}
	}
	for i, at := range k.queue {
		for from, age := n+i, 0; age < r.memory.delay(i); from, age = at+age, age+1 {
			k.row[from] = 1
			emit(at + age)
		}
	}
}

// differentiate fills slopes after a prediction. Each row of the batch carries
// one state's gradient back.
func (k *Markov) differentiate(member int) {
	r, net := k.r, k.r.members[member]
	clear(k.slopes)
	for first := 0; first < r.states; first += r.rows {
		count := min(r.rows, r.states-first)
		clear(k.tape.Output())
		for row := range count {
			k.tape.Output()[(first+row)*r.rows+row] = 1
		}
		r.addKnownBackward(k.tape.Output(), k.dmoved)
		k.tape.Backward(net, r.pass)
		dx := k.tape.Inputs(net)
		dz := r.encodeBackward(dx)
		r.evaluateBackward(member, k.dmoved, dx)
		for row := range count {
			slope := k.slopes[(first+row)*len(k.row):]
			for s := range r.states {
				slope[s] = float64(dz[s*r.rows+row]) / r.norm.scale[s]
			}
			for i := r.inputAt; i < r.width(); i++ {
				slope[k.position[i]] += float64(dx[i*r.rows+row])
			}
			for v := r.states; r.tape != nil && v < r.states+r.inputs; v++ {
				slope[len(k.row)-r.inputs+v-r.states] += r.eval.precise.Gradient(v)[row] * r.norm.scale[v]
			}
		}
	}
}

// Markov returns entry i of the model's state-space form, in every row. The
// next Step overwrites all but the states.
func (r *Rollout) Markov(i int) formula.Vec {
	if i < r.states {
		return r.State(i)
	}
	if i -= r.states; i < len(r.remembered) {
		return formula.Vec{X: r.line(r.x, r.remembered[i]), Scale: 1}
	}
	input, age := 0, i-len(r.remembered)
	for ; age >= r.memory.delay(input); input++ {
		age -= r.memory.delay(input)
	}
	return formula.Vec{X: r.waiting(input, age), Scale: 1}
}
