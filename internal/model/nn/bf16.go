package nn

import (
	"math"

	"github.com/wary/wary/internal/base/kernel"
)

func half(width int) int { return (width + 1) / 2 }

// roundBF16 rounds the weights between hidden layers to pairs of bfloat16. Unit
// i pairs with unit i+half, so packing is elementwise. The first and last layers,
// and every sum, stay in float32.
func roundBF16(n *Net) [][]float32 {
	weights := make([][]float32, len(n.Layers))
	for i := 1; i < len(n.Layers)-1; i++ {
		l := &n.Layers[i]
		h := half(l.In)
		w := kernel.Make((1 + h) * l.stride)
		for o, bias := range l.Row(0) {
			// Both halves meet a one, so the second can carry what the first drops.
			coarse := math.Float32frombits(math.Float32bits(bias) &^ 0xffff)
			w[o] = kernel.PackBF16(coarse, bias-coarse)
			for r := 1; r <= h; r++ {
				var partner float32
				if r+h <= l.In {
					partner = l.Row(r + h)[o]
				}
				w[r*l.stride+o] = kernel.PackBF16(l.Row(r)[o], partner)
			}
		}
		weights[i] = w
	}
	return weights
}

func (p *Pass) activateBF16(n *Net) {
	rows, last := p.rows, len(n.Layers)-1
	p.affine(p.sums, rows, &n.Layers[0], p.x[0])
	x, y := p.x[1], p.sums
	fill(x[:rows], kernel.PackBF16(1, 1))
	for i := 1; i < last; i++ {
		l := &n.Layers[i]
		size := half(l.In) * rows
		clear(p.sums[l.In*rows : 2*size])
		kernel.SiLUPack(x[rows:][:size], p.sums[:size], p.sums[size:2*size])
		if i == last-1 {
			y = p.hidden(i)
		}
		kernel.MatMulBF16(y, rows, n.bf16[i], 1, l.stride, x, rows, l.Out, 1+half(l.In), rows)
	}
	fill(x[:rows], 1)
	kernel.SiLU(y, y)
}
