package ensemble

import (
	"math"

	"github.com/wary/wary/internal/base/kernel"
)

// Widening returns the factor by which calibration widens a state's band, so
// many steps ahead.
func (m *Model) Widening(ahead, state int) float64 { return m.widening(ahead, state) }

// Center returns a variable's mean in the training rows. It counts as Seen does.
func (m *Model) Center(variable int) float64 { return m.norm.center[variable] }

// RewardSeen returns the least and the greatest reward in the model's sample of
// its training rows, and the standard error of the reward that it learned. The
// model must have that head.
func (m *Model) RewardSeen() (low, high, standardError float64) {
	const checked = 256
	d := m.Sample()
	r, every := m.NewRollout(1, false), d.Len()/checked+1
	var seen, miss moments
	for _, e := range d.Episodes {
		for t, reward := range e.Reward {
			if math.IsNaN(reward) {
				continue
			}
			if seen.add(reward); int(seen.n)%every != 0 {
				continue
			}
			w := Window{e.State, e.Input}
			r.begin(kernel.Lanes, int(miss.n)%len(m.members))
			r.load(0, w, t)
			r.loadInput(0, w, t)
			r.predict()
			learned := r.Reward()
			miss.add(learned.Scale*float64(learned.X[0]) + learned.Offset - reward)
		}
	}
	if seen.n == 0 {
		return math.Inf(-1), math.Inf(1), 0
	}
	return seen.low, seen.high, math.Sqrt(miss.variance() / seen.n)
}
