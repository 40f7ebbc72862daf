package ensemble

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A cell is one state in one row.
type cell struct{ row, state int }

var (
	free = cell{-1, -1} // marks a slot that holds nothing
	load = cell{-2, -1} // and one that holds the load on the state of its number
)

// none stands for the slot of a value that is known exactly.
const none = -1

// A covariance is that of the loads and of the cells that are not known exactly.
// Each has a slot. The row and the column of a free slot are zero.
type covariance struct {
	slots   []cell
	cells   int // in the slots
	loads   int
	stride  int
	entries []float64
	scratch [2][]float64
}

func newCovariance(states, rows int) covariance {
	const affordable = 400 // a step costs the square of this for each state
	n := min(states*(rows+2), max(affordable, 3*states))
	return covariance{
		slots: slices.Repeat([]cell{load}, n)[:states], loads: states, stride: n,
		entries: make([]float64, n*n), scratch: [2][]float64{make([]float64, n), make([]float64, n)},
	}
}

func (c *covariance) at(i, j int) *float64 { return &c.entries[i*c.stride+j] }
func (c *covariance) line(i int) []float64 { return c.entries[i*c.stride:][:len(c.slots)] }

func (c *covariance) clear() {
	clear(c.entries[:len(c.slots)*c.stride])
	c.slots, c.cells = c.slots[:c.loads], 0
}

// add returns the slot of a new cell, which has no variance yet.
func (c *covariance) add(new cell) int {
	slot := slices.Index(c.slots, free)
	if slot < 0 {
		slot, c.slots = len(c.slots), append(c.slots, free)
	}
	c.slots[slot] = new
	c.cells++
	return slot
}

func (c *covariance) remove(slot int) {
	clear(c.line(slot))
	for i := range c.slots {
		*c.at(i, slot) = 0
	}
	c.slots[slot] = free
	c.cells--
}

// forget takes some cells as known from now on.
func (c *covariance) forget(old func(cell) bool) {
	for slot, at := range c.slots {
		if at.row >= 0 && old(at) {
			c.remove(slot)
		}
	}
}

// makeRoom forgets the oldest rows until so many more cells fit.
func (c *covariance) makeRoom(cells int) {
	for c.loads+c.cells+cells > c.stride {
		oldest := -1
		for _, at := range c.slots {
			if at.row >= 0 && (oldest < 0 || at.row < oldest) {
				oldest = at.row
			}
		}
		c.forget(func(at cell) bool { return at.row == oldest })
	}
}

// weights returns a zero for each slot, for combine.
func (c *covariance) weights() []float64 {
	clear(c.scratch[0])
	return c.scratch[0][:len(c.slots)]
}

// combine adds a cell that is a weighted sum of the others, and returns its slot.
func (c *covariance) combine(new cell, weights []float64) int {
	sum := c.scratch[1][:len(weights)]
	clear(sum)
	for i, w := range weights {
		if w != 0 {
			floats.AddScaled(sum, w, c.line(i))
		}
	}
	slot := c.add(new)
	for i, v := range sum {
		*c.at(slot, i), *c.at(i, slot) = v, v
	}
	*c.at(slot, slot) = floats.Dot(sum, weights)
	return slot
}

// observe takes in a reading of one slot, with noise of some variance, and returns
// how far each slot moves for a unit of surprise.
func (c *covariance) observe(slot int, noise float64) (gains []float64) {
	gains, with := c.weights(), c.scratch[1][:len(c.slots)]
	copy(with, c.line(slot))
	variance := with[slot] + noise
	if sum := floats.Sum(with); !(variance > 0) || sum-sum != 0 { // it overflowed, as an unstable plant's may
		for i := range c.slots {
			clear(c.line(i))
		}
		gains[slot] = 1
		return gains
	}
	floats.ScaleTo(gains, 1/variance, with)
	for i, gain := range gains {
		if gain != 0 {
			floats.AddScaled(c.line(i), -gain, with)
		}
	}
	return gains
}
