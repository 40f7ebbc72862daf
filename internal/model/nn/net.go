// Package nn is a multilayer perceptron with SiLU units and a linear path from
// its inputs straight to its outputs, with its gradients and Adam.
//
// A batch is stored [feature][row], so that rows lie across the vector lanes
// and a layer of any width needs no padding. The number of rows is a multiple
// of kernel.Lanes.
package nn

import (
	"math"
	"math/rand/v2"

	"github.com/wary/wary/internal/base/kernel"
)

// A Net is a network's weights. Its last layer reads the inputs and then the
// last hidden layer, which makes the linear path part of one matrix product.
type Net struct {
	Layers []Layer
	W      []float32 // every layer's weights, end to end

	// One of these is set in a view from Round.
	bf16  [][]float32            // [layer][1+half][stride]
	int16 []*kernel.Int16Weights // [hidden layer]
}

// A Layer is a view of some of a Net's weights.
type Layer struct {
	In, Out int
	W       []float32 // [1+In][stride]: the bias, then a row for each input
	stride  int
	offset  int // of W in the Net's
}

// Row returns the weights from one input to every output; row 0 is the bias.
func (l *Layer) Row(i int) []float32 { return l.W[i*l.stride:][:l.Out] }

// New returns a network whose weights are all zero.
func New(in int, hidden []int, out int) *Net {
	n := new(Net)
	size, width := 0, in
	add := func(in, out int) {
		l := Layer{In: in, Out: out, stride: Pad(out), offset: size}
		n.Layers = append(n.Layers, l)
		size += (1 + in) * l.stride
	}
	for _, h := range hidden {
		add(width, h)
		width = h
	}
	if len(hidden) > 0 {
		width += in
	}
	add(width, out)
	n.bind(kernel.Make(size))
	return n
}

func (n *Net) bind(w []float32) {
	n.W = w
	for i := range n.Layers {
		l := &n.Layers[i]
		l.W = w[l.offset:][:(1+l.In)*l.stride]
	}
}

// Pad rounds a count up to whole vectors.
func Pad(n int) int { return (n + kernel.Lanes - 1) / kernel.Lanes * kernel.Lanes }

// Inputs returns the number of inputs.
func (n *Net) Inputs() int { return n.Layers[0].In }

// Last returns the output layer. Its rows 1 to Inputs are the linear path.
func (n *Net) Last() *Layer { return &n.Layers[len(n.Layers)-1] }

// Clone returns a copy that shares nothing.
func (n *Net) Clone() *Net {
	c := &Net{Layers: append([]Layer(nil), n.Layers...)}
	c.bind(kernel.Make(len(n.W)))
	copy(c.W, n.W)
	return c
}

// Randomize draws the hidden layers' weights, and the weights from them to the
// outputs scaled by outputGain. It leaves the linear path alone.
func (n *Net) Randomize(rng *rand.Rand, outputGain float64) {
	for i := range n.Layers {
		l := &n.Layers[i]
		first, gain := 0, 1.0
		if l == n.Last() {
			first, gain = 1+n.Inputs(), outputGain
		}
		for r := first; r <= l.In; r++ {
			for o := range l.Out {
				l.Row(r)[o] = float32(rng.NormFloat64() * gain / math.Sqrt(float64(1+l.In-first)))
			}
		}
	}
}

// Substitute rewrites the weights for an input whose old value is now
// scale*new + shift, so that the network computes what it did.
func (n *Net) Substitute(input int, scale, shift float32) {
	readers := []*Layer{&n.Layers[0], n.Last()}
	for _, l := range readers[:min(2, len(n.Layers))] {
		bias, row := l.Row(0), l.Row(1+input)
		for o, w := range row {
			bias[o] += w * shift
			row[o] = w * scale
		}
	}
}

// Rescale rewrites the weights so that an output becomes scale*old + shift.
func (n *Net) Rescale(output int, scale, shift float32) {
	l := n.Last()
	for r := range 1 + l.In {
		l.Row(r)[output] *= scale
	}
	l.Row(0)[output] += shift
}
