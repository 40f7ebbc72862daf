package screen

import (
	"math"
	"slices"
)

const (
	fewestRepeats  = 8  // that make a fault when a model expects a move
	unusualRepeats = 14 // that make one in a sensor which seldom repeats
	memory         = 20 // steps over which the expected moves are summed
)

// stillness follows a run of equal readings, or the readings since a jump.
type stillness struct {
	repeats int
	arrived bool // at this reading by an ordinary step
	pushes  int  // moves of the actions since then

	steps     int     // that a model has predicted since then
	expected  float64 // the sum of its predictions, fading, and less its bias
	deviation float64 // of its last one
	bias      float64 // its usual error, as from a load that nothing measures
}

// watch takes note of whether a reading repeats the last.
func (c *sensor) watch(v float64, by cue) {
	if v == c.last {
		if c.repeats++; by.pushed && c.repeats > 1 {
			c.pushes++
		}
	} else {
		c.endRun(v)
	}
	if !by.modelled {
		return
	}
	c.steps, c.deviation = c.steps+1, by.Deviation
	known := !math.IsInf(by.Deviation, 1)
	if known {
		c.expected += by.Change - c.bias - c.expected/memory
	}
	if known && c.fault == "" && !c.fresh {
		miss := by.Change - (v - c.last)
		c.bias += min(max(miss-c.bias, -c.stride), c.stride) / 50
	}
	if c.repeats == 0 && c.jump.readings == 0 {
		c.steps, c.expected = 0, 0
	}
}

// endRun learns from a run of repeats that ends as a rest does, with a small step.
func (c *sensor) endRun(v float64) {
	gently := c.distance(v, c.last) <= c.widest || !c.mature()
	if c.repeats > 0 && gently && c.jump.readings == 0 && c.last == c.trusted {
		long := c.repeats >= fewestRepeats
		c.restsAtZero = c.restsAtZero || long && c.last == 0
		if runs := c.longRuns[:]; !c.atStop(c.last) && c.last != 0 && c.repeats > runs[2] {
			runs[2] = c.repeats
			slices.SortFunc(runs, func(a, b int) int { return b - a })
		}
		if long && c.atExtreme(c.last) {
			c.stop = c.last
		}
	}
	if r := &c.recent; c.fault == "" {
		for range min(c.repeats, 32) {
			r.repetition += (1 - r.repetition) / 32
		}
		r.repetition -= r.repetition / 32
	}
	c.repeats, c.pushes, c.arrived = 0, 0, c.fault == "" && !c.fresh
}

// frozen judges a reading that is otherwise sound.
func (c *sensor) frozen(by cue) bool {
	switch {
	case c.StuckAfter != nil:
		return c.repeats > 0 && *c.StuckAfter > 0 && c.repeats+1 >= *c.StuckAfter
	case c.repeats < fewestRepeats || !c.mayFreeze():
		return false
	case by.modelled && c.overdue() && (c.continuous || c.repeats > 2*c.longRuns[0]):
		return true
	case c.trusted == 0 || !c.lively() || c.repeats < max(unusualRepeats, 2*c.longRuns[2]):
		return false
	case c.noisy():
		return true
	}
	// With no noise to go by, it must have stopped dead although it is being driven.
	r := &c.recent
	if by.modelled {
		return r.speed > 10*c.resolution && math.Abs(c.expected) > r.speed+3*c.deviation
	}
	return r.speed > 10*c.resolution && c.pushes >= 2
}

// mayFreeze reports whether the present reading would be a fault if it lasted.
func (c *sensor) mayFreeze() bool {
	switch {
	case c.Role == Action || c.fault != "" || c.repeats == 0:
		return false
	case c.StuckAfter != nil:
		return *c.StuckAfter > 0
	case c.Role == Disturbance && !c.noisy():
		return false
	}
	return c.mature() && !((c.arrived || c.beyond(c.trusted) == 0) && c.atStop(c.trusted))
}

func (c *sensor) freeze() {
	if c.fault == "" {
		c.verdict.Condemned = c.repeats
	}
	c.fault, c.verdict.Kind = Frozen, Frozen
}

// overdue reports whether the model has expected a move that the sensor could
// not have missed.
func (c *sensor) overdue() bool {
	return math.Abs(c.expected) > 3*c.resolution+3*c.deviation*math.Sqrt(float64(min(c.steps, memory/2))) && c.steps > 0
}

// lively reports whether the reading changed at most steps of late.
func (c *sensor) lively() bool {
	return c.mature() && c.recent.speed > 0 && c.recent.repetition < 0.35
}

// noisy reports whether the reading has jittered by more than its resolution,
// and by too little for that to be the plant's own movement.
func (c *sensor) noisy() bool {
	r := &c.recent
	return r.roughness > 0.15 && r.noise < max(c.span()/20, math.Abs(c.trusted)/100)
}

// atStop reports whether a variable may well stay at v however it is driven, as a
// full tank or a parked car does.
func (c *sensor) atStop(v float64) bool {
	if c.Range != nil && (v <= c.Range[0] || v >= c.Range[1]) {
		return true
	}
	return v == c.stop || v == 0 && c.restsAtZero || c.atExtreme(v) && oneDigit(v)
}

func (c *sensor) atExtreme(v float64) bool { return !c.Angle && (v <= c.low || v >= c.high) }

// oneDigit reports whether v is as round as 0, 5, 10 or 200.
func oneDigit(v float64) bool {
	if v == 0 {
		return true
	}
	digits := math.Abs(v) / math.Pow(10, math.Floor(math.Log10(math.Abs(v))))
	return math.Abs(digits-math.Round(digits)) < 1e-9
}
