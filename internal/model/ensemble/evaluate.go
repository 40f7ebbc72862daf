package ensemble

import (
	"math"

	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/input/formula"
)

// An evaluation holds what the equations read and give, for the rows of a batch.
// It is nil in a model that has none, and hides nothing.
type evaluation struct {
	precise *formula.Precise
	given   []float64 // [variable][row]: a state's value at z = 0, or an input with no delay
	alike   bool      // every row is as the first, which alone is given

	known     []float32 // [result][row]: the normalised changes, then the derived inputs
	undefined []bool    // [state][row]: its equation gave no number, so it holds its value
}

// bestMember, as a member's number, stands for the best estimate of the parameters.
const bestMember = -1

// newEvaluation returns one for so many rows. Batches that take turns may share an evaluator.
func (m *Model) newEvaluation(rows int, precise *formula.Precise) *evaluation {
	if m.tape == nil && m.unseen == nil {
		return nil
	}
	return &evaluation{
		precise: precise, given: make([]float64, (m.states+m.inputs)*rows),
		known: kernel.Make((m.states + m.derived) * rows), undefined: make([]bool, m.states*rows),
	}
}

func (m *Model) newPrecise(rows int) *formula.Precise {
	if m.tape == nil {
		return nil
	}
	return m.tape.NewPrecise(m.states+m.inputs+len(m.values), rows)
}

// parametersOf returns a member's values of the fitted parameters.
func (m *Model) parametersOf(member int) []float64 {
	if member == bestMember || m.posterior.members == nil {
		return m.values
	}
	return m.posterior.members[member]
}

// floats reports whether a state's z is measured from the start of its rollout. No
// network reads it, so it can keep its precision however far it is from the data.
func (f *features) floats(state int) bool { return f.hidden[state] && !f.isAngle[state] }

// anchor notes the value that a state has just been given in a row.
func (b *batch) anchor(row, s int, value float64) {
	at := s*b.rows + row
	if b.floats(s) {
		b.z[at] = 0
	}
	b.eval.given[at] = value - b.norm.scale[s]*float64(b.z[at])
}

// give notes a row's inputs.
func (b *batch) give(row int, input []float64) {
	for i, v := range input[:b.inputs] {
		b.eval.given[(b.states+i)*b.rows+row] = v
	}
}

// resultUnits returns what turns a result of the equations into a normalised value.
func (m *Model) resultUnits(result int) (center, scale float64) {
	if result < m.states {
		return 0, m.norm.change[result]
	}
	return m.norm.units(m.inputs + result)
}

// compute runs a member's equations on the first so many rows.
func (b *batch) compute(member, rows int) {
	p, variables := b.eval.precise, b.states+b.inputs
	p.Resize(rows)
	for _, slot := range b.tape.Slots() {
		values := p.Var(slot)
		if slot >= variables {
			fill(values, b.parametersOf(member)[slot-variables])
			continue
		}
		if copy(values, b.eval.given[slot*b.rows:]); b.eval.alike {
			fill(values, values[0])
		}
		if slot < b.states {
			for row, z := range b.line(b.z, slot)[:rows] {
				values[row] += b.norm.scale[slot] * float64(z)
			}
		}
	}
	p.Eval()
}

func fill[T any](values []T, value T) {
	for i := range values {
		values[i] = value
	}
}

// evaluate runs a member's equations, once the inputs are loaded. It comes before encode.
func (b *batch) evaluate(member int) {
	if b.tape == nil {
		return
	}
	rows := b.rows
	if b.eval.alike {
		rows = 1
	}
	b.compute(member, rows)
	for i := range b.states + b.derived {
		known := b.line(b.eval.known, i)
		center, scale := b.resultUnits(i)
		for row, v := range b.eval.precise.Result(i) {
			undefined := !finite(v)
			if known[row] = float32(min(max((v-center)/scale, -MaxValue), MaxValue)); undefined {
				known[row] = 0
			}
			if i < b.states {
				b.eval.undefined[i*b.rows+row] = undefined
			}
		}
		fill(known[rows:], known[0])
	}
}

// undefined names the first state whose equation gave no number in a row, if one did.
func (b *batch) undefined(row int) string {
	for s := 0; b.tape != nil && s < b.states; s++ {
		if b.eval.undefined[s*b.rows+row] {
			return b.problem.States[s].Name
		}
	}
	return ""
}

// addKnown turns the networks' outputs into the normalised changes.
func (b *batch) addKnown(out []float32) {
	for s, share := range b.norm.learned {
		change, known := b.line(out, s), b.line(b.eval.known, s)
		if share == 0 {
			copy(change, known)
		} else {
			kernel.Map2(kernel.Add, change, kernel.Arg{X: change, Scale: float32(share)}, kernel.Of(known))
		}
	}
}

// addKnownBackward turns the gradient at the changes into that at the networks'
// outputs. It keeps the former in dmoved.
func (b *batch) addKnownBackward(dout, dmoved []float32) {
	for s, share := range b.norm.learned {
		d := b.line(dout, s)
		copy(b.line(dmoved, s), d)
		kernel.Map(kernel.Copy, d, kernel.Arg{X: d, Scale: float32(share)})
	}
}

// evaluateBackward follows encodeBackward. It carries the gradients at the changes
// and at the derived inputs back through the equations, and adds to that at z.
func (b *batch) evaluateBackward(member int, dmoved, dx []float32) {
	if b.tape == nil {
		return
	}
	b.compute(member, b.rows)
	b.eval.precise.Backward(func(result int, weights []float64) {
		d := dmoved[min(result, b.states)*b.rows:]
		if result >= b.states {
			d = b.line(dx, b.derivedAt+result-b.states)
		}
		_, scale := b.resultUnits(result)
		for row := range weights {
			weights[row] += float64(d[row]) / scale
		}
	})
	for s := range b.states {
		dz := b.line(dx, s)
		for row, d := range b.eval.precise.Gradient(s) {
			dz[row] += float32(d * b.norm.scale[s])
		}
	}
}

// vectors runs the equations for a planner, whose rows all set out from one place.
type vectors struct {
	batch      *formula.Batch
	vars       []formula.Vec
	parameters []float32 // [parameter][row]: the member's, less the best estimate
}

func (m *Model) newVectors(rows int) vectors {
	if m.tape == nil {
		return vectors{}
	}
	return vectors{m.tape.NewBatch(rows), make([]formula.Vec, m.states+m.inputs+len(m.values)), kernel.Make(len(m.values) * rows)}
}

// startEquations puts the origin of each floating state at the start, and gives
// each block its member's parameters.
func (r *Rollout) startEquations(state []float64) {
	for s, value := range state {
		if r.floats(s) {
			r.origin[s] = value
			r.low[s], r.high[s] = r.rangeFrom(s, value)
		}
	}
	rows := r.rows / len(r.blocks)
	for i, best := range r.values {
		line := r.line(r.vectors.parameters, i)
		for block, member := range r.blocks {
			fill(line[block*rows:][:rows], float32(r.parametersOf(member)[i]-best))
		}
		r.vectors.vars[r.states+r.inputs+i] = formula.Vec{X: line, Scale: 1, Offset: best}
	}
}

// evaluateVectors is evaluate for a rollout since Start. What is not a number stays
// so, and the planner drops that plan.
func (r *Rollout) evaluateVectors(input []formula.Vec) {
	v := &r.vectors
	for s := range r.states {
		v.vars[s] = r.State(s)
	}
	copy(v.vars[r.states:], input)
	v.batch.Eval(v.vars, r.rows)
	for i := range r.states + r.derived {
		result := v.batch.Result(i)
		center, scale := r.resultUnits(i)
		result.Scale, result.Offset = result.Scale/scale, (result.Offset-center)/scale
		kernel.Map(kernel.Copy, r.line(r.eval.known, i), result.Arg())
	}
}

// rangeFrom returns the bounds on z of a state that the data does not fence, given
// its value at z = 0.
func (m *Model) rangeFrom(s int, origin float64) (low, high float32) {
	ends := [2]float64{math.Inf(-1), math.Inf(1)}
	copy(ends[:], m.problem.States[s].Range)
	z := func(end float64) float32 { return float32(min(max((end-origin)/m.norm.scale[s], -MaxValue), MaxValue)) }
	return z(ends[0]), z(ends[1])
}

// keepRanges holds each floating state within its range, in rows that set out from
// different places.
func (r *Rollout) keepRanges() {
	for s := range r.states {
		if !r.floats(s) || r.problem.States[s].Range == nil {
			continue
		}
		z := r.line(r.z, s)
		for row := range z {
			low, high := r.rangeFrom(s, r.eval.given[s*r.rows+row])
			z[row] = min(max(z[row], low), high)
		}
	}
}
