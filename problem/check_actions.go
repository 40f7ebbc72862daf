package problem

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/base/bad"
)

func (c *checker) action(where place, a Action) {
	c.source(where, a.Column, a.From)
	c.logged(where, a.Shift, a.Fill, a.MaxAge)
	c.require(a.Range == nil && a.MovingRange == nil || a.Values == nil, where.key("values"), "an action has a range or values; remove one")
	if a.Range != nil && c.interval(where.key("range"), a.Range) {
		c.finite(where.key("range"), a.Range...)
	}
	if a.MovingRange != nil {
		c.movingRange(where.key("range"), a)
	}
	if a.MinSteps != nil {
		c.minSteps(where.key("min_steps"), a)
	}
	c.signs(where, a)
	c.require(len(a.Values) <= maxValues, where.key("values"), "there are %d, and the limit is %d; use a range", len(a.Values), maxValues)
	c.finite(where.key("values"), a.Values...)
	c.within(where.key("max_change"), a.MaxChange, 0, maxMagnitude)
	if a.MaxChange > 0 && len(a.Values) > 1 {
		gap := math.Inf(1)
		for i, v := range a.Values[1:] {
			gap = min(gap, v-a.Values[i])
		}
		const rounding = 1e-9 // 0.3 - 0.2 is not quite 0.1
		c.require(a.MaxChange >= gap*(1-rounding), where.key("max_change"),
			"%s is less than every gap between the values, so the action could never change; raise it or leave it out", writeNumber(a.MaxChange))
	}
}

func (c *checker) movingRange(where place, a Action) {
	c.require(a.Range == nil, where, "an action has a Range or a MovingRange; remove one")
	if !c.bounds(where, a.MovingRange) {
		return
	}
	low, high := a.MovingRange[0], a.MovingRange[1]
	c.require(low.Setpoint != "" || high.Setpoint != "", where, "neither end of the MovingRange names a setpoint; use Range")
	c.finite(where, low.Value, high.Value)
}

func (c *checker) minSteps(where place, a Action) {
	c.require(a.Values != nil, where, "is for an action with values, such as values = [0, 1]; for one with a range, use max_change")
	c.require(len(a.MinSteps) == len(a.Values), where, "has %d entries for %d values; give a number of steps for each", len(a.MinSteps), len(a.Values))
	for _, n := range a.MinSteps {
		c.within(where, float64(n), 0, maxSteps)
	}
}

// signs checks the states that an action raises and lowers.
func (c *checker) signs(where place, a Action) {
	states, seen := c.StateNames(), map[string]bool{}
	check := func(where place, names []string) {
		for _, name := range names {
			if c.fault == nil && states != nil && !slices.Contains(states, name) {
				c.fail(where, "there is no state %q%s", shorten(name), bad.Hint(name, states))
			}
			c.require(!seen[name], where, "%q is named twice in raises and lowers; keep one", shorten(name))
			seen[name] = true
		}
	}
	check(where.key("raises"), a.Raises)
	check(where.key("lowers"), a.Lowers)
}
