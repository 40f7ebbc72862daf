package nn

import "github.com/wary/wary/internal/base/kernel"

// roundInt16 rounds the weights that leave each hidden layer.
func roundInt16(n *Net) (weights []*kernel.Int16Weights) {
	for i := 1; i < len(n.Layers); i++ {
		l, width := &n.Layers[i], n.Layers[i-1].Out
		weights = append(weights, kernel.NewInt16Weights(l.W[(1+l.In-width)*l.stride:], 1, l.stride, l.Out, width, l.Row(0)))
	}
	return weights
}

// applyInt16 takes a cache line of rows at a time through every layer, so that
// the activations never leave the first cache.
func (p *Pass) applyInt16(n *Net, y, x []float32, stride, rows int) {
	const lanes = kernel.Lanes
	first, last := &n.Layers[0], n.Last()
	p.Resize(lanes)
	in := p.x[0]
	for row := 0; row < rows; row += lanes {
		for i := range first.In {
			*(*[lanes]float32)(in[(1+i)*lanes:]) = [lanes]float32(x[i*stride+row:])
		}
		kernel.MatMul(p.sums, lanes, first.W, 1, first.stride, in, lanes, first.Out, 1+first.In, lanes)
		for i, weights := range n.int16 {
			width := n.Layers[i].Out
			sums := p.sums[:kernel.Int16Lines(width)*lanes]
			clear(sums[width*lanes:])
			if p.rounded.SiLU(sums, min(rows-row, lanes)); i == len(n.int16)-1 {
				kernel.MatMulInt16(y[row:], stride, weights, p.rounded)
			} else {
				kernel.MatMulInt16(p.sums, lanes, weights, p.rounded)
			}
		}
	}
	// The linear path also carries any NaN in the inputs through.
	kernel.MatMulAdd(y, stride, last.W[last.stride:], 1, last.stride, x, stride, last.Out, first.In, Pad(rows))
}
