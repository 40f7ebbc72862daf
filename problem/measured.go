package problem

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/base/bad"
)

// The values of State.Measured.
const (
	Always    = "always"
	Sometimes = "sometimes" // a reading may be missing, or come late
	Never     = "never"     // it follows from its equation, and from the other states' readings
)

// Estimated reports whether a state may be without a reading.
func (s *State) Estimated() bool { return s.Measured == Sometimes || s.Measured == Never }

// Guess returns what a state is taken for until something is known of it: its
// start, or else the middle of its range, or else the possible value nearest to 0.
func (s *State) Guess() float64 {
	switch {
	case s.Start != nil:
		return *s.Start
	case s.Range == nil:
		return 0
	case math.IsInf(s.Range[1]-s.Range[0], 0):
		return min(max(0, s.Range[0]), s.Range[1])
	}
	return (s.Range[0] + s.Range[1]) / 2
}

// Estimates reports whether some state may be without a reading.
func (p *Problem) Estimates() bool {
	return slices.ContainsFunc(p.States, func(s State) bool { return s.Estimated() })
}

func (c *checker) measured(where place, s State) {
	valid := []string{Always, Sometimes, Never}
	if s.Measured != "" && !slices.Contains(valid, s.Measured) {
		c.fail(where.key("measured"), "unknown value %q%s", shorten(s.Measured), bad.Hint(s.Measured, valid))
	}
	if s.Measured == Never {
		c.require(s.Column == "" && s.From == "", where.key("measured"), "a state that is never measured is in no log; remove its column or from")
		c.require(s.StuckAfter == nil, where.key("stuck_after"), "a state that is never measured has no sensor to stick; remove this")
	}
}
