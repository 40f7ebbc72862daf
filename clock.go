package wary

import (
	"errors"
	"math"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/screen"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// ErrStale is Step's error for a Seq older than the last, unless the observation is First.
var ErrStale = errors.New("stale seq")

// A clock counts the periods between observations, by their seq and their time.
type clock struct {
	problem *problem.Problem
	warn    warnFunc

	seq      int64 // of the last observation, if it was numbered
	numbered bool
	first    bool    // it began an episode
	time     float64 // of the last observation, or NaN
	period   float64 // seconds between observations; 0 until known
	gaps     int     // in a row
	uneven   int     // intervals well off the period, less those that are not

	// The schedules count from the last time that agreed with the one before it,
	// so that a single wrong time does not move them for good.
	anchor struct {
		time        float64
		step, since int // its step, and the observations after it
	}
}

func newClock(p *problem.Problem, warn warnFunc) clock {
	c := clock{problem: p, warn: warn, period: p.Step}
	c.set(math.NaN(), 0)
	return c
}

func (c *clock) set(time float64, step int) {
	c.time, c.anchor.time, c.anchor.step, c.anchor.since = time, time, step, 0
}

// check lets a plant that has started over count from anywhere.
func (c *clock) check(o *plant.Observation) error {
	if c.numbered && o.Seq != nil && *o.Seq < c.seq && !o.First {
		return bad.Input("%w: %d is older than %d, the last one answered; if the plant has started over, send first = true", ErrStale, *o.Seq, c.seq)
	}
	return nil
}

// repeats reports whether an observation is the last one again.
func (c *clock) repeats(o *plant.Observation) bool {
	return c.numbered && o.Seq != nil && *o.Seq == c.seq && (c.first || !o.First)
}

func (c *clock) skips(seq *int64) bool { return c.numbered && seq != nil && *seq != c.seq+1 }

// read returns the number of periods since the last observation, where anything
// but 1 is a gap, and the step that the schedules have reached from the last one.
func (c *clock) read(o *plant.Observation, last int) (periods, step int) {
	if c.skips(o.Seq) {
		periods = screen.Periods(float64(uint64(*o.Seq - c.seq)))
		return periods, last + max(periods, 1)
	}
	if o.Time == nil || math.IsNaN(c.time) || c.period == 0 && *o.Time > c.time {
		return 1, last + 1
	}
	if c.period == 0 {
		return 0, last + 1
	}
	periods = screen.Periods((*o.Time - c.time) / c.period)
	counted, timed := c.anchor.since+1, screen.Periods((*o.Time-c.anchor.time)/c.period)
	const credible = 10 // periods; a longer gap that seq denies waits for the next time to confirm it
	if c.numbered && o.Seq != nil && periods > credible && timed > counted+credible {
		timed = 0
	}
	return periods, c.anchor.step + max(counted, timed)
}

// tick moves on to a moment. It follows the period where the problem gives no
// step, and says so when the intervals do not suit it.
func (c *clock) tick(m *moment) {
	interval, step := m.time-c.time, c.problem.Step
	if c.gaps++; m.periods == 1 {
		c.gaps = 0
	}
	if c.anchor.since++; c.gaps == 0 || c.gaps > 2 || c.skips(m.seq) || math.IsNaN(interval) {
		c.set(m.time, m.step)
	}
	c.seq, c.numbered, c.first, c.time = m.number, m.seq != nil, m.first, m.time
	if m.first {
		return
	}
	if m.periods == 1 && step > 0 && math.Abs(interval/step-1) > 0.3 {
		c.uneven++
	} else {
		c.uneven = max(c.uneven-1, 0)
	}
	switch {
	case c.uneven == 20:
		c.warn("observations are more than 30% off a step apart, yet count as that far apart; check step", "step", step, "interval", interval)
	case c.gaps == 5 && interval > 0 && step > 0:
		c.warn("observations do not come a step apart, so nothing is learned from them; check step", "step", step, "interval", interval)
	case c.gaps == 5 && !(interval > 0):
		c.warn("seq does not rise by 1, or time does not rise, so nothing is learned from the observations")
	case !(interval > 0) || step > 0:
	case c.period == 0 || c.gaps > 2:
		c.period = interval
	case m.periods == 1:
		c.period += (interval - c.period) / 10
	}
}
