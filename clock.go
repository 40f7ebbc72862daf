package wary

import (
	"errors"
	"math"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// ErrStale is Step's error for a Seq older than the last.
var ErrStale = errors.New("stale seq")

// A clock counts the periods between observations, by their seq and their time.
type clock struct {
	problem *problem.Problem
	warn    warnFunc

	seq      int64 // of the last observation, if it was numbered
	numbered bool
	time     float64 // of the last observation, or NaN
	period   float64 // seconds between observations; 0 until known
	gaps     int     // in a row
}

func newClock(p *problem.Problem, warn warnFunc) clock {
	return clock{problem: p, warn: warn, time: math.NaN(), period: p.Step}
}

func (c *clock) check(o *plant.Observation) error {
	if c.numbered && o.Seq != nil && *o.Seq < c.seq {
		return bad.Input("%w: %d is older than %d, the last one answered", ErrStale, *o.Seq, c.seq)
	}
	return nil
}

func (c *clock) repeats(o *plant.Observation) bool {
	return c.numbered && o.Seq != nil && *o.Seq == c.seq
}

// elapsed returns the number of periods since the last observation. Anything
// but 1 is a gap.
func (c *clock) elapsed(o *plant.Observation) int {
	const longest = 1 << 30
	if c.numbered && o.Seq != nil && *o.Seq != c.seq+1 {
		return int(min(uint64(*o.Seq-c.seq), longest))
	}
	if o.Time == nil || math.IsNaN(c.time) {
		return 1
	}
	interval := *o.Time - c.time
	if c.period == 0 && interval > 0 {
		return 1
	}
	if interval <= 0 {
		return 0
	}
	return int(min(math.Round(interval/c.period), longest))
}

// tick moves on to a moment. It follows the period where the problem gives no
// step, and says so when gaps leave nothing to learn from.
func (c *clock) tick(m *moment) {
	interval, step := m.Time-c.time, c.problem.Step
	c.seq, c.numbered, c.time = m.seq, m.Seq != nil, m.Time
	if m.first {
		return
	}
	if c.gaps++; m.periods == 1 {
		c.gaps = 0
	}
	switch {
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
