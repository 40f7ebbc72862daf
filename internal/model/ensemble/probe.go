package ensemble

import (
	"github.com/wary/wary/internal/base/kernel"
)

// A Probe questions the model about the last row of a window. It allocates
// nothing, and belongs to one goroutine.
type Probe struct {
	r       *Rollout
	changes []float32 // [member][state]
	misses  []float32 // [state][row]
}

// NewProbe returns a probe.
func (m *Model) NewProbe() *Probe {
	r := m.NewRollout(1)
	return &Probe{
		r:       r,
		changes: make([]float32, len(m.members)*m.states), misses: kernel.Make(m.states * kernel.Lanes),
	}
}

// aim puts the window's last row in every row of the batch, and returns its state.
func (p *Probe) aim(member int, w Window) []float64 {
	r := p.r
	last := len(w.State)/r.states - 1
	r.begin(kernel.Lanes, member)
	r.load(0, w, last)
	r.loadInput(0, w, last)
	r.spread()
	return w.State[last*r.states:]
}

// Next writes one member's mean for the next state, held within the state's
// range. Variance may be nil.
func (p *Probe) Next(member int, w Window, mean, variance []float64) {
	r := p.r
	now := p.aim(member, w)
	change := r.predict()
	for s := range mean {
		mean[s] = r.possible(s, now[s]+r.norm.change[s]*float64(change[s*r.rows]))
	}
	if variance != nil {
		std := r.deviations()
		for s := range variance {
			deviation := r.norm.change[s] * float64(std[s*r.rows])
			variance[s] = deviation * deviation
		}
	}
}

// Undefined names a state whose equation gave no number in the last call of Next,
// and which therefore held its value. It is empty if there was none.
func (p *Probe) Undefined() string { return p.r.undefined(0) }

// Novelty is about 1 at the edge of the training data, and grows beyond it.
// Nothing is new to equations alone.
func (p *Probe) Novelty(w Window) float64 {
	r := p.r
	if !r.HasNetworks() {
		return 0
	}
	p.aim(0, w)
	for member := range r.members {
		r.blocks[0] = member
		change := r.predict()
		for s := range r.states {
			p.changes[member*r.states+s] = change[s*r.rows]
		}
	}
	r.loadGiven(0, w, len(w.State)/r.states-1)
	return r.novelty(p.changes)
}

// OffsetRows is the number of recent transitions that Offset reads.
const OffsetRows = kernel.Lanes

// Offset writes the constant error that the ensemble made on the last so many
// transitions of w. Added to its rollouts, this acts as an integrator does, and
// removes a steady offset. An error that the scatter could explain is shrunk to
// zero, so that noise is not fed back.
func (p *Probe) Offset(w Window, transitions int, offset []float64) {
	const fewest = 4
	r, n := p.r, min(transitions, OffsetRows)
	clear(offset)
	if n < fewest {
		return
	}
	last := len(w.State)/r.states - 1
	r.begin(kernel.Lanes, 0)
	for row := range r.rows {
		t := last - 1 - min(row, n-1)
		r.load(row, w, t)
		r.loadInput(row, w, t)
		for s := range r.states {
			p.misses[s*r.rows+row] = r.change(w.State, t, s)
		}
	}
	for r.blocks[0] = range r.members {
		kernel.Map2(kernel.Add, p.misses, kernel.Of(p.misses), kernel.Arg{X: r.predict(), Scale: -1 / float32(len(r.members))})
	}
	for s := range offset {
		var miss moments
		for _, v := range r.line(p.misses, s)[:n] {
			miss.add(float64(v))
		}
		doubt := 4 * miss.squares / float64(n*(n-1)) // two standard errors, squared
		if square := miss.mean * miss.mean; square > doubt {
			offset[s] = (1 - doubt/square) * miss.mean * r.norm.change[s]
		}
	}
}
