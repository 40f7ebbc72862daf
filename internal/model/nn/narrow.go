package nn

import "github.com/wary/wary/internal/base/kernel"

// narrowRows is the fewest rows that keep the processor busy in a narrow pass.
const narrowRows = 4

// A narrow pass serves rows that would leave most of a vector empty. It lays
// the units across the lanes, and adds the same products in the same order as a
// Pass does, so its results are the same to the bit.
type narrow struct {
	x [][]float32 // [layer][row][1+input]
	y []float32   // [row][unit]
}

func newNarrow(n *Net) (p narrow) {
	widest := 0
	for _, l := range n.Layers {
		x := make([]float32, narrowRows*(1+l.In))
		for row := range narrowRows {
			x[row*(1+l.In)] = 1
		}
		p.x, widest = append(p.x, x), max(widest, l.stride)
	}
	p.y = kernel.Make(narrowRows * widest)
	return p
}

// apply is Pass.Apply for narrowRows rows.
func (p *narrow) apply(n *Net, y, x []float32, stride int) {
	first, last := &n.Layers[0], n.Last()
	for row := range narrowRows {
		in := p.x[0][row*(1+first.In)+1:][:first.In]
		for i := range in {
			in[i] = x[i*stride+row]
		}
		copy(p.x[len(p.x)-1][row*(1+last.In)+1:], in)
	}
	for i := range n.Layers {
		l := &n.Layers[i]
		sums := p.y[:narrowRows*l.stride]
		if kernel.MatMul(sums, l.stride, p.x[i], 1+l.In, 1, l.W, l.stride, narrowRows, 1+l.In, l.stride); l == last {
			break
		}
		kernel.SiLU(sums, sums)
		for row := range narrowRows { // a hidden layer ends the next layer's inputs
			copy(p.x[i+1][(row+1)*(1+n.Layers[i+1].In)-l.Out:], sums[row*l.stride:][:l.Out])
		}
	}
	for row := range narrowRows {
		for o, v := range p.y[row*last.stride:][:last.Out] {
			y[o*stride+row] = v
		}
	}
}
