package nn

import "github.com/wary/wary/internal/base/onnx"

// Export adds some networks of one shape to a graph. It takes their shared inputs,
// [row][input], and returns their outputs, [network][row][output].
func Export(g *onnx.Graph, nets []*Net, x onnx.Value) onnx.Value {
	// affine reads the rows of a layer's weights from first on.
	affine := func(layer, first, inputs int, x onnx.Value, biased bool) onnx.Value {
		var bias, weights []float32
		for _, n := range nets {
			bias = append(bias, n.Layers[layer].Row(0)...)
			for i := range inputs {
				weights = append(weights, n.Layers[layer].Row(1+first+i)...)
			}
		}
		outputs := nets[0].Layers[layer].Out
		y := g.Op("MatMul", x, onnx.Constant(g, weights, len(nets), inputs, outputs))
		if biased {
			y = g.Op("Add", y, onnx.Constant(g, bias, len(nets), 1, outputs))
		}
		return y
	}
	last, inputs, h := len(nets[0].Layers)-1, nets[0].Inputs(), x
	for l, layer := range nets[0].Layers[:last] {
		h = affine(l, 0, layer.In, h, true)
		h = g.Op("Mul", h, g.Op("Sigmoid", h))
	}
	y := affine(last, 0, inputs, x, true)
	if last > 0 {
		y = g.Op("Add", y, affine(last, inputs, nets[0].Last().In-inputs, h, false))
	}
	return y
}
