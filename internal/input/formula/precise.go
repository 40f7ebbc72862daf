package formula

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A Precise evaluates a system on many rows at once, in float64, and carries
// gradients back through it. It is for rows that may lie far apart, as those of a
// minibatch do, where a [Batch] would have no offset that suits them all.
//
// It allocates nothing, and is not safe for concurrent use.
type Precise struct {
	f               *Formula
	stride, rows    int
	vars, gradients []float64 // [slot][row]
	values, weights []float64 // [node][row]; a weight is the derivative of the loss in a node
}

// NewPrecise returns the workspace for so many slots, and up to maxRows rows.
func (s *System) NewPrecise(slots, maxRows int) *Precise {
	lines := func(n int) []float64 { return make([]float64, n*maxRows) }
	p := &Precise{
		f: s.Formula, stride: maxRows, rows: maxRows,
		vars: lines(slots), gradients: lines(slots), values: lines(len(s.tape)), weights: lines(len(s.tape)),
	}
	for i, n := range s.tape {
		if n.op == opConstant {
			floats.AddConst(n.value, p.line(p.values, i))
		} else if n.view != nil {
			n.view.prepare()
		}
	}
	return p
}

func (p *Precise) line(lines []float64, i int) []float64 { return lines[i*p.stride:][:p.rows] }

// Resize sets the number of rows.
func (p *Precise) Resize(rows int) { p.rows = rows }

// Var returns a slot's rows, for the caller to fill.
func (p *Precise) Var(slot int) []float64 { return p.line(p.vars, slot) }

// Result returns a result's rows, which the caller must not change.
func (p *Precise) Result(i int) []float64 { return p.line(p.values, p.f.results[i]) }

// Eval computes every result.
func (p *Precise) Eval() {
	for i := range p.f.tape {
		n := &p.f.tape[i]
		z, x, y := p.line(p.values, i), p.line(p.values, n.x), p.line(p.values, n.y)
		switch {
		case n.op == opConstant:
		case n.op == opVariable:
			copy(z, p.Var(n.slot))
		case n.op == opAdd:
			floats.AddTo(z, x, y)
		case n.op == opSub:
			floats.SubTo(z, x, y)
		case n.op == opMul:
			floats.MulTo(z, x, y)
		case n.op == opDiv:
			floats.DivTo(z, x, y)
		case n.view != nil:
			for row := range z {
				z[row] = n.view.lookUp(n.op, x[row], y[row])
			}
		default:
			for row, cond := range p.line(p.values, n.cond) {
				z[row] = n.op.apply(x[row], y[row], cond)
			}
		}
	}
}

// Backward follows Eval. It calls seed to add to each result's rows the derivative
// of a loss in them, and then finds the loss's Gradient. Kinks and infinite slopes
// count as in an [Expansion].
func (p *Precise) Backward(seed func(result int, weights []float64)) {
	clear(p.weights)
	for i, node := range p.f.results {
		seed(i, p.line(p.weights, node))
	}
	for i := range slices.Backward(p.f.tape) {
		n, weights := &p.f.tape[i], p.line(p.weights, i)
		if n.op == opVariable {
			copy(p.Gradient(n.slot), weights)
		}
		if n.op <= opVariable || n.op.isStep() {
			continue
		}
		z, x, y, cond := p.line(p.values, i), p.line(p.values, n.x), p.line(p.values, n.y), p.line(p.values, n.cond)
		dx, dy := p.line(p.weights, n.x), p.line(p.weights, n.y)
		for row, w := range weights {
			if w != 0 {
				d := n.partials(x[row], y[row], cond[row], z[row])
				dx[row] += w * orZero(d.x)
				dy[row] += w * orZero(d.y)
			}
		}
	}
}

// Gradient returns the derivative of the loss in a slot's rows.
func (p *Precise) Gradient(slot int) []float64 { return p.line(p.gradients, slot) }
