package screen

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/base/series"
)

// A sensor is the screen's knowledge of one variable.
type sensor struct {
	*Variable
	profile
	verdict Verdict
	fault   Kind // of the last reading that there was

	last    float64 // reading, sound or not; NaN if none
	trusted float64 // the last sound one; NaN if none
	age     int     // periods since then
	fresh   bool    // the episode has had no sound reading

	recent recent
	jump   jump
	stillness

	reach    float64 // the step that the inputs' unusual moves could still explain
	surprise float64 // of an input: its last step over the largest before
	pushed   bool    // of an input: that step was a good part of its span
}

// A cue is what the rest of a row says about a reading.
type cue struct {
	periods  int
	surprise float64 // the greatest of the inputs'
	pushed   bool    // an action has moved
	modelled bool
	Expectation
}

func newSensor(v *Variable) sensor {
	return sensor{Variable: v, profile: newProfile(v), last: math.NaN(), trusted: math.NaN(), fresh: true}
}

func (c *sensor) restart() {
	c.fresh, c.jump.interrupted, c.recent.count = true, true, 0
	if c.fault == "" && c.repeats == 0 {
		c.recent = recent{}
	}
}

func (c *sensor) read(v float64, by cue) {
	c.verdict, c.surprise, c.pushed = Verdict{}, 0, false
	if !c.Sparse {
		c.age += by.periods
	} else if !math.IsNaN(v) {
		c.age++
	}
	if math.IsNaN(v) {
		return
	}
	if c.reach *= reachDecay; by.surprise > 1 {
		c.reach = max(c.reach, c.stride*min(by.surprise, maxSurprise))
	}
	c.watch(v, by)
	switch {
	case c.impossible(v):
		c.fault, c.jump = Impossible, jump{}
	case c.marker(v):
		c.fault, c.jump = Implausible, jump{}
	case c.fault == Frozen && (c.repeats > 0 || c.jump.readings > 0 && !c.stirs(v)):
	case c.jump.readings > 0 && c.staysAway(v):
		c.weighJump(v)
	case c.Roams && c.fresh && c.low <= c.high && c.beyond(v) > c.span():
		c.low, c.high = v-c.span()/2, v+c.span()/2
		c.trust(v)
	case c.jumps(v):
		c.beginJump(v)
	default:
		if c.trust(v); c.frozen(by) {
			c.freeze()
		}
	}
	c.last, c.verdict.Kind = v, c.fault
}

// trust takes a reading as sound, and learns from it.
func (c *sensor) trust(v float64) {
	if c.age > 1 || c.fresh {
		c.recent.count = 0
	}
	if step := c.distance(v, c.trusted); c.recent.count > 0 && step > 0 {
		c.surprise, c.pushed = step/c.widest, step > c.span()/10
		c.widest = max(c.widest, step)
	}
	if c.Angle && c.recent.count > 0 { // unwrapped
		c.learn(&c.recent, c.recent.values[0]+math.Remainder(v-c.trusted, 2*math.Pi), v == c.trusted)
	} else {
		c.learn(&c.recent, v, v == c.trusted)
	}
	c.fault, c.jump, c.trusted, c.age, c.fresh = "", jump{}, v, 0, false
}

func (c *sensor) distance(a, b float64) float64 {
	if c.Angle {
		return math.Abs(math.Remainder(a-b, 2*math.Pi))
	}
	return math.Abs(a - b)
}

// impossible does not apply to an action, since another controller may have a
// wider range than wary.
func (c *sensor) impossible(v float64) bool {
	if c.Range == nil || c.Angle || c.Role == Action || c.declares(v) {
		return false
	}
	seen := math.Inf(1)
	if c.mature() {
		seen = c.span()
	}
	low, high := series.Possible(c.Range, seen)
	return v < low || v > high
}

func (c *sensor) declares(v float64) bool {
	return c.Range != nil && c.Range[0] <= v && v <= c.Range[1]
}

var (
	markers   = []float64{-999, -999.9, -999.25, -9999, -9999.9, -99999, -999999}
	fullScale = []float64{9999, 9999.9, 99999, 999999, 32767, -32767, -32768, 65535, 3276.7, -3276.8, 6553.5}
)

// IsMarker reports whether v is among the numbers that may stand for a failed sensor.
func IsMarker(v float64) bool {
	return math.Abs(v) >= 999 && (slices.Contains(markers, v) || slices.Contains(fullScale, v))
}

// marker reports whether v is a number that instruments and loggers write in
// place of a reading, and that the variable has come nowhere near.
func (c *sensor) marker(v float64) bool {
	if !IsMarker(v) || c.Role == Action && slices.Contains(fullScale, v) {
		return false
	}
	if c.declares(v) && c.Range[1]-c.Range[0] < 10*math.Abs(v) {
		return false
	}
	return !(math.Abs(v-c.trusted) < math.Abs(v)/2) && !(c.beyond(v) <= min(c.span(), math.Abs(v)/2))
}
