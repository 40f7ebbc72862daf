package nn

import "github.com/wary/wary/internal/base/kernel"

// A Tape carries a loss's gradient back through a recorded Pass.
type Tape struct {
	rows   int
	dy     [][]float32 // [layer][stride][row]; the padding stays zero
	dx     []float32   // [input][row]
	turned []float32   // one layer's dy as [row][stride]
}

// NewTape returns space for exactly so many rows.
func NewTape(n *Net, rows int) *Tape {
	t := &Tape{rows: rows, dx: kernel.Make(n.Inputs() * rows)}
	widest := 0
	for _, l := range n.Layers {
		t.dy = append(t.dy, kernel.Make(l.stride*rows))
		widest = max(widest, l.stride)
	}
	t.turned = kernel.Make(widest * rows)
	return t
}

// Output returns the gradient at the outputs, [output][row], for the caller to fill.
func (t *Tape) Output() []float32 { return t.dy[len(t.dy)-1] }

// Backward finds the gradient at every hidden layer.
func (t *Tape) Backward(n *Net, p *Pass) {
	for i := len(n.Layers) - 1; i > 0; i-- {
		l, width := &n.Layers[i], n.Layers[i-1].Out
		d := t.dy[i-1][:width*t.rows]
		kernel.MatMul(d, t.rows, l.W[(1+l.In-width)*l.stride:], l.stride, 1, t.dy[i], t.rows, width, l.Out, t.rows)
		kernel.Map2(kernel.Mul, d, kernel.Of(d), kernel.Of(p.slope[i-1][:len(d)]))
	}
}

// Inputs returns the gradient at the inputs, [input][row], after Backward.
func (t *Tape) Inputs(n *Net) []float32 {
	l := n.Last()
	kernel.MatMul(t.dx, t.rows, l.W[l.stride:], l.stride, 1, t.Output(), t.rows, n.Inputs(), l.Out, t.rows)
	if len(n.Layers) > 1 {
		l = &n.Layers[0]
		kernel.MatMulAdd(t.dx, t.rows, l.W[l.stride:], l.stride, 1, t.dy[0], t.rows, l.In, l.Out, t.rows)
	}
	return t.dx
}

// Weights writes the gradient at the weights to grad, which is laid out as
// n.W, or adds it to what is there. It follows Backward.
func (t *Tape) Weights(grad []float32, n *Net, p *Pass, add bool) {
	product := kernel.MatMul
	if add {
		product = kernel.MatMulAdd
	}
	for i := range n.Layers {
		l := &n.Layers[i]
		kernel.Transpose(t.turned, l.stride, t.dy[i], t.rows, l.stride, t.rows)
		product(grad[l.offset:], l.stride, p.x[i], t.rows, 1, t.turned, l.stride, 1+l.In, t.rows, l.stride)
	}
}
