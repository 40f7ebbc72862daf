package ensemble

import (
	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/base/lsq"
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/nn"
)

// How much a member's random hidden layers add to its linear path at first.
const (
	// A fit that stops early should begin as good as the linear model.
	faint = 0.1
	// Whatever few rows leave undecided keeps its first value, so the members
	// must begin apart if they are to disagree there. Much more than this, and a
	// short training cannot undo it where there are rows.
	bold = 0.25
)

// randomize gives each member its own random hidden layers.
func (m *Model) randomize(parent uint64, gain float64) {
	m.members = make([]*nn.Net, m.problem.Model.Members)
	for i := range m.members {
		net := m.newNet()
		net.Randomize(seed.Rand(parent, i, 0), gain)
		bias := net.Last().Row(0)
		for s := m.states; m.gaussian && s < 2*m.states; s++ {
			bias[s] = 1 // a deviation of a third of the typical change
		}
		if m.ending > 0 {
			bias[m.ending] = -3
		}
		m.members[i] = net
	}
}

// initialise starts every member from the linear model of the same rows.
func (m *Model) initialise(d *series.Data, starts []start, parent uint64) {
	m.randomize(parent, bold)
	m.fitLinear(d, starts, m.members...)
}

// fitLinear sets the networks' linear paths by least squares, so that training
// begins from a linear model and has only to improve on it.
func (m *Model) fitLinear(d *series.Data, starts []start, nets ...*nn.Net) {
	features := m.width()
	system := lsq.New(1+features, m.states)
	b := batch{Model: m, rows: kernel.Lanes, x: kernel.Make(features * kernel.Lanes), z: kernel.Make(m.states * kernel.Lanes)}
	x, y := make([]float64, 1+features), make([]float64, m.states)
	x[0] = 1
	for starts = atMost(starts, min(lsq.Affordable(features), 20_000)); len(starts) > 0; {
		some := starts[:min(b.rows, len(starts))]
		starts = starts[len(some):]
		b.gather(d, some)
		b.encode()
		for row, at := range some {
			for i := range features {
				x[1+i] = float64(b.x[i*b.rows+row])
			}
			for s := range y {
				y[s] = float64(m.change(at.window(d).State, int(at.t), s))
			}
			system.Add(x, y)
		}
	}
	linear := system.Solve(1+features, 1)
	for _, net := range nets {
		for r := range 1 + features {
			for s, w := range linear.RawRowView(r) {
				net.Last().Row(r)[s] = float32(w)
			}
		}
	}
}
