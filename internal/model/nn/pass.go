package nn

import (
	"math"

	"github.com/wary/wary/internal/base/kernel"
)

// A Pass holds one batch's activations. It serves any network of one shape.
type Pass struct {
	shape []Layer
	rows  int
	// x[l] is layer l's input below a row of ones. The last layer's buffer is
	// the first's, extended by the last hidden layer.
	x     [][]float32
	slope [][]float32 // of each hidden layer's SiLU; nil unless a Tape will follow
	out   []float32

	// For a pass that does not record:
	sums    []float32 // a hidden layer before it is rounded
	rounded *kernel.Int16Columns
	narrow  narrow
}

// NewPass returns space for up to maxRows rows. A pass that records can be
// followed by a backward pass.
func NewPass(n *Net, maxRows int, record bool) *Pass {
	last := len(n.Layers) - 1
	p := &Pass{shape: n.Layers, x: make([][]float32, last+1), out: kernel.Make(n.Last().Out * maxRows)}
	widest := 0
	for _, l := range n.Layers[:last] {
		widest = max(widest, l.Out)
		if record {
			p.slope = append(p.slope, kernel.Make(l.Out*maxRows))
		}
	}
	p.x[0] = kernel.Make((1 + n.Last().In) * maxRows)
	for l := 1; l < last; l++ {
		if l > 2 && !record { // two buffers in turn stay in cache
			p.x[l] = p.x[l-2]
		} else {
			p.x[l] = kernel.Make((1 + widest) * maxRows)
		}
	}
	p.x[last] = p.x[0]
	if !record {
		p.sums = kernel.Make(kernel.Int16Lines(1+widest) * maxRows)
		p.rounded, p.narrow = kernel.NewInt16Columns(widest), newNarrow(n)
	}
	p.Resize(maxRows)
	return p
}

// Resize sets the number of rows, and leaves the inputs undefined.
func (p *Pass) Resize(rows int) {
	if rows == p.rows {
		return
	}
	p.rows = rows
	for _, x := range p.x {
		fill(x[:rows], 1)
	}
}

func fill(x []float32, v float32) { kernel.Map(kernel.Copy, x, kernel.Arg{Offset: v}) }

// Input returns the inputs, [input][row], for the caller to fill.
func (p *Pass) Input() []float32 { return p.x[0][p.rows:][:p.shape[0].In*p.rows] }

// hidden returns where hidden layer l's activations go.
func (p *Pass) hidden(l int) []float32 {
	below := 1
	if l+2 == len(p.shape) {
		below += p.shape[0].In
	}
	return p.x[l+1][below*p.rows:][:p.shape[l].Out*p.rows]
}

// Forward runs a float32 network on Input and returns its outputs, [output][row].
func (p *Pass) Forward(n *Net) []float32 {
	out := p.out[:n.Last().Out*p.rows]
	p.activate(n)
	p.affine(out, p.rows, n.Last(), p.x[0])
	return out
}

// Apply runs a network on any number of rows of a wider batch, whose lines are
// stride apart. It reads the inputs from x, and writes the outputs to y. What it
// leaves in the rest of the last vector is undefined, and so is Input.
//
// Where the last rows are all alike, they share one pass. That is so of nudged
// copies of a plan, until the step at which each is nudged.
func (p *Pass) Apply(n *Net, y, x []float32, stride, rows int) {
	last := lastDistinct(x, stride, n.Inputs(), rows)
	p.apply(n, y, x, stride, last+1)
	for o := 0; last+1 < rows && o < n.Last().Out; o++ {
		line := y[o*stride:][last:rows]
		for row := range line {
			line[row] = line[0]
		}
	}
}

// lastDistinct returns the first row that every later row equals.
func lastDistinct(x []float32, stride, lines, rows int) (first int) {
	for i := 0; i < lines && first < rows-1; i++ {
		line, row := x[i*stride:][:rows], rows-1
		for last := math.Float32bits(line[row]); row > first && math.Float32bits(line[row-1]) == last; {
			row--
		}
		first = row
	}
	return first
}

func (p *Pass) apply(n *Net, y, x []float32, stride, rows int) {
	if n.int16 != nil {
		p.applyInt16(n, y, x, stride, rows)
		return
	}
	if left := rows % kernel.Lanes; left <= kernel.Lanes/2 && p.slope == nil && n.bf16 == nil && len(n.Layers) > 1 {
		for row := rows - left; row < rows; row += narrowRows {
			p.narrow.apply(n, y[row:], x[row:], stride)
		}
		if rows -= left; rows == 0 {
			return
		}
	}
	p.Resize(Pad(rows))
	for i := range n.Inputs() {
		copy(p.x[0][(1+i)*p.rows:][:p.rows], x[i*stride:])
	}
	p.activate(n)
	p.affine(y, stride, n.Last(), p.x[0])
}

// activate runs the hidden layers.
func (p *Pass) activate(n *Net) {
	if n.bf16 != nil {
		p.activateBF16(n)
		return
	}
	for l := range len(n.Layers) - 1 {
		h := p.hidden(l)
		p.affine(h, p.rows, &n.Layers[l], p.x[l])
		if p.slope == nil {
			kernel.SiLU(h, h)
		} else {
			kernel.SiLUSlope(h, p.slope[l][:len(h)], h)
		}
	}
}

func (p *Pass) affine(y []float32, stride int, l *Layer, x []float32) {
	kernel.MatMul(y, stride, l.W, 1, l.stride, x, p.rows, l.Out, 1+l.In, p.rows)
}
