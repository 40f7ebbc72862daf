package valuenet

import (
	"github.com/wary/wary/internal/base/onnx"
	"github.com/wary/wary/internal/model/nn"
)

// Export is [Function.Act] on a graph: from [row][input] to [row][action].
func (f *Function) Export(g *onnx.Graph, x onnx.Value) onnx.Value {
	n := len(f.Inputs)
	var center, scale []float64
	var picks, cosines []int // among the levels, the sines and the cosines
	for i, in := range f.Inputs {
		if center, scale, picks = append(center, in.Center), append(scale, in.Scale), append(picks, i); in.Angle {
			picks[i], cosines = n+i, append(cosines, 2*n+i)
		}
	}
	features := g.Clamp(g.Op("Div", g.Op("Sub", x, g.Floats(center...)), g.Floats(scale...)), g.Floats(-Far), g.Floats(Far))
	if cosines != nil {
		features = g.Pick(g.Join(features, g.Op("Sin", x), g.Op("Cos", x)), append(picks, cosines...)...)
	}
	codes := g.Op("Squeeze", nn.Export(g, []*nn.Net{f.Policy}, features), g.Ints(0))
	shares := g.Op("Mul", g.Op("Add", g.Clamp(codes, g.Floats(-1), g.Floats(1)), g.Floats(1)), g.Floats(0.5))
	var actions []onnx.Value
	for i, a := range f.Actions {
		actions = append(actions, a.export(g, g.Pick(shares, i)))
	}
	return g.Join(actions...)
}

// export is Decode on a graph, from how far the code is along its range.
func (a Action) export(g *onnx.Graph, share onnx.Value) onnx.Value {
	if n := len(a.Values); n > 0 {
		index := g.Op("Add", g.Op("Mul", share, g.Floats(float64(n-1))), g.Floats(0.5))
		return g.Op("Gather", g.Floats(a.Values...), g.Cast(index, onnx.Int64))
	}
	low, high := g.Floats(a.Low), g.Floats(a.High)
	return g.Clamp(g.Op("Add", low, g.Op("Mul", share, g.Floats(a.High-a.Low))), low, high)
}
