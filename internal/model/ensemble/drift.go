package ensemble

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/base/lsq"
	"github.com/wary/wary/internal/model/nn"
)

// A drift is an unmeasured disturbance of which a fixed share is left after each
// step. A prediction that rejects it is blind to any variable that fades at that
// rate: the polynomials of the linear path have a common root there.
//
// Least squares alone puts that root somewhere else in each polynomial. The settled
// gain is the ratio of two such near-zeros, and from a log under a controller it
// comes out at any size, or unstable. Stating the root keeps the settled gain that
// the quicker responses imply.
type drift struct {
	x        [][]float64 // [variable]: a regression's inputs while that variable alone fades
	y        []float64   // [variable]: the change that must be predicted then
	evidence float64     // what it adds to the regression's
}

// likeliestDrift returns the drift that a state's rows call for, which may be none.
func (m *Model) likeliestDrift(state int, prior, posterior lsq.Normal) (best drift) {
	if m.History() == 1 || len(m.angles) > 0 || m.tape != nil || m.unseen != nil { // the features must tell all
		return best
	}
	// Most plants drift, so a drift is favoured by so many nats. The slowest filter
	// would bring the slow roots back, and forfeits that.
	odds := 3.0
	if len(m.memory.Filters) == len(timeConstants) {
		odds = 0
	}
	for _, share := range []float64{1, 0.995, 0.99, 0.98, 0.97, 0.95, 0.9} {
		d := drift{y: make([]float64, m.states+m.inputs)}
		d.y[state] = (share - 1) / float64(m.stride(state))
		for variable := range d.y {
			d.x = append(d.x, m.fading(variable, share))
		}
		_, before := prior.Given(d.x, d.y)
		_, after := posterior.Given(d.x, d.y)
		if d.evidence = after - before + odds; d.evidence > best.evidence { // the Savage-Dickey ratio
			best = d
		}
	}
	return best
}

// fading returns a zero and the features, when one variable has been fading for
// ever, and is now a unit from its center.
func (m *Model) fading(variable int, share float64) []float64 {
	x := make([]float64, 1+m.width())
	for i, f := range m.list {
		if f.variable != variable {
			continue
		}
		size := math.Pow(share, -float64(f.lag))
		if f.kind == change {
			size *= (share - 1) / float64(m.stride(variable))
		}
		if f.filter > 0 {
			keep := math.Exp(-1 / m.memory.Filters[f.filter-1])
			left := math.Pow(keep/share, float64(m.memory.span())) // of where the filter started
			if sum := (1 - left) / (share - keep); f.kind == level {
				size *= (1-keep)*sum + left
			} else {
				size *= math.Sqrt(1-keep*keep) * sum
			}
		}
		x[1+i] = size
	}
	return x
}

// lacking returns how far the members' mean is from rejecting a state's drift,
// across the middle of the data.
func (m *Model) lacking(state int, d drift) []float64 {
	pass, lacks := nn.NewPass(m.members[0], kernel.Lanes, false), make([]float64, len(d.y))
	for variable, x := range d.x {
		step := 0.5 / (floats.Norm(x, math.Inf(1)) + 1e-9)
		for i, v := range x[1:] {
			pass.Input()[i*kernel.Lanes], pass.Input()[i*kernel.Lanes+1] = float32(step*v), float32(-step*v)
		}
		lacks[variable] = d.y[variable]
		for _, net := range m.members {
			ends := pass.Forward(net)[state*kernel.Lanes:]
			lacks[variable] -= float64(ends[0]-ends[1]) / (2 * step * float64(len(m.members)))
		}
	}
	return lacks
}
