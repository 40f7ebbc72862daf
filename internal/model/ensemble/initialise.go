package ensemble

import (
	"github.com/wary/wary/internal/base/seed"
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
