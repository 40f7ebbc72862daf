package screen

import "math"

const (
	strides   = 6  // a jump is longer than so many of the largest step
	wildSizes = 20 // a wild one is longer than so many times the variable's size

	// After an input moves further than it ever has, a state may do so in
	// proportion, for as long as a dead time might last.
	maxSurprise = 100
	reachDecay  = 0.9

	// Patience is the number of readings after which a jump to a level that then
	// stands still is taken as real, unless a model objects. It is longer for a
	// wild level, and for any new one while a model could yet object.
	Patience     = 12
	wildPatience = 100
)

// A jump is a run of readings that have left the last sound one too abruptly.
// They are set aside until they come back, or prove to be the plant's own doing.
type jump struct {
	readings int
	landing  float64 // the first of them
	length   float64
	least    float64 // movement that shows life
	wild     bool
	stirred  bool // they have since moved, by more than noise
	varied   bool // they are not all the same

	interrupted bool // an episode has begun since, so that a move proves nothing
}

// jumps reports whether v is too far from the last sound reading.
func (c *sensor) jumps(v float64) bool {
	size, step := c.size(), c.distance(v, c.trusted)
	switch {
	case size == 0:
		return c.Role != Action && !c.Angle && c.isWild(step)
	case c.Role == Action && c.Range != nil:
		return c.beyond(v) > 5*c.span() && !(step <= c.size())
	case c.Role == Action || c.fresh:
		return !c.Angle && c.beyond(v) > wildSizes*size && !(step <= size) && (c.mature() || c.offZero())
	case c.Angle:
		return c.mature() && step > max(strides*c.stride, 1)+c.drift()
	case c.isWild(step) && (c.offZero() || !c.mature()):
		return true
	case v == 0 && c.dropsOut(step):
		return true
	case !c.mature():
		return false
	}
	least := c.span() / 4
	if c.span() < 10*c.stride { // the span may be nothing but noise
		least = max(least, math.Abs(c.trusted)/10)
	}
	return step > max(strides*max(c.stride, c.reach), least)+c.drift()
}

// dropsOut reports whether a step to exactly 0 is more like a lost reading than a
// real one. It takes less than any other jump.
func (c *sensor) dropsOut(step float64) bool {
	flag := c.size() == 1
	return !c.readsZero && !flag && c.offZero() && (c.mature() || c.beyond(0) > c.span()) && step > 1.5*max(c.stride, c.reach)+c.drift()
}

// offZero reports whether the readings keep well clear of zero, so that their
// magnitude says something of their scale.
func (c *sensor) offZero() bool {
	clearance := max(c.span()/10, c.stride)
	if !c.mature() { // a few readings of noise about zero may all have one sign
		clearance = max(clearance, 5*c.widest)
	}
	return c.low <= c.high && c.beyond(0) > clearance
}

// drift is how far the plant may have gone while there was no sound reading.
func (c *sensor) drift() float64 { return float64(c.age-1) * c.stride }

func (c *sensor) beginJump(v float64) {
	length := c.distance(v, c.trusted)
	if math.IsNaN(length) {
		length = c.beyond(v)
	}
	c.fault, c.jump = Implausible, jump{readings: 1, landing: v, length: length, wild: c.isWild(length)}
	if c.expected, c.steps = 0, 0; !c.fresh { // else the plant may have been put there
		c.jump.least = length / 50
	}
}

// isWild reports whether a step is out of all proportion to the variable. Near
// zero, its size so far says much less.
func (c *sensor) isWild(step float64) bool {
	size := c.size()
	if size == 0 && !c.fresh {
		size = math.Abs(c.trusted)
	}
	if !c.offZero() {
		size *= 50
	}
	return size > 0 && step > wildSizes*size
}

// staysAway reports whether v carries on from the readings since a jump.
func (c *sensor) staysAway(v float64) bool {
	if c.jump.interrupted {
		return !c.stirs(v)
	}
	return c.repeats > 0 || c.distance(v, c.last) < max(c.distance(v, c.trusted), c.jump.length/2)
}

// stirs reports whether v has left the landing of a jump.
func (c *sensor) stirs(v float64) bool {
	return c.distance(v, c.jump.landing) > max(8*c.recent.noise, c.jump.least)
}

// weighJump decides whether the readings since a jump are real. A sensor that has
// died stands still, and a plant that was knocked goes on moving.
func (c *sensor) weighJump(v float64) {
	j := &c.jump
	j.readings, j.wild = j.readings+1, j.wild || c.isWild(c.distance(v, c.trusted))
	j.stirred, j.varied = j.stirred || c.stirs(v), j.varied || c.repeats == 0
	mayDie := c.StuckAfter == nil || *c.StuckAfter > 0
	silent := mayDie && !j.varied && (j.wild || c.Role == State && c.lively())

	var real bool
	switch {
	case c.Role == Action:
		real = j.readings >= 3 && (j.varied || !c.Bounded)
	case c.Role == Disturbance && !j.wild:
		real = true
	case j.stirred && j.wild:
		real = j.readings >= Patience/2
	case j.stirred:
		real = j.readings >= 3
	case j.readings < Patience:
	case silent || mayDie && c.overdue():
		c.fault = Frozen
		return
	default:
		strange := j.wild || mayDie && c.steps > 0 && c.beyond(j.landing) > c.span()/2
		real = !strange || j.readings >= wildPatience
	}
	if c.fault = Implausible; real {
		c.verdict.Pardoned, c.readsZero = j.readings-1, c.readsZero || j.landing == 0
		if !c.Angle {
			c.low, c.high = min(c.low, v), max(c.high, v)
		}
		if !j.wild && !c.fresh {
			c.stride = max(c.stride, j.length/strides*2) // so that its like passes, and little more
		}
		c.trust(v)
	}
}
