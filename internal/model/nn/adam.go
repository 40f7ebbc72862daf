package nn

import (
	"math"

	"github.com/wary/wary/internal/base/kernel"
)

const (
	beta1, beta2 = 0.9, 0.99
	spike        = 3 // a gradient this many times the usual length is cut back to it
)

// Adam is the optimiser of Kingma and Ba (2015), with the decoupled weight
// decay of Loshchilov and Hutter (2019).
type Adam struct {
	Grad []float32 // laid out as the Net's weights, for the caller to fill

	m, v   []float32
	p1, p2 float64 // the betas to the power of the steps taken
	usual  float64 // running mean of the gradient's length
}

// NewAdam returns an optimiser at rest.
func NewAdam(n *Net) *Adam {
	size := len(n.W)
	return &Adam{Grad: kernel.Make(size), m: kernel.Make(size), v: kernel.Make(size), p1: 1, p2: 1}
}

// Step moves the weights against Grad. It skips a gradient that is not finite.
func (a *Adam) Step(n *Net, rate, decay float64) {
	length := math.Sqrt(float64(kernel.Dot(a.Grad, a.Grad)))
	if !(length > 0 && length < math.MaxFloat32) {
		return
	}
	if a.usual == 0 {
		a.usual = length
	}
	scale := min(1, spike*a.usual/length)
	a.usual += 0.05 * (scale*length - a.usual)
	a.p1 *= beta1
	a.p2 *= beta2
	if a.p1 < 1e-30 { // spare the processor subnormal numbers
		a.p1 = 0
	}
	kernel.Adam(n.W, a.Grad, a.m, a.v, kernel.AdamStep{
		Rate:  float32(rate * math.Sqrt(1-a.p2) / (1 - a.p1)),
		Beta1: beta1, Beta2: beta2, Epsilon: 1e-8,
		Decay: float32(rate * decay),
		Scale: float32(scale),
	})
}
