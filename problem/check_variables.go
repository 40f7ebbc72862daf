package problem

import (
	"math"
	"slices"
	"unicode/utf8"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/formula"
)

// partial reports whether the plant has yet to supply the states or the actions.
func (p *Problem) partial() bool {
	return p.Plant.Gym != "" && (p.States == nil || p.Actions == nil) || p.Plant.Task != "" && p.States == nil
}

func checkGroupSize(group string, n int) *fault {
	if n > maxVariables {
		return at(group).fault("there are %d; the limit is %d", n, maxVariables)
	}
	return nil
}

func (c *checker) names() {
	for _, g := range c.groups() {
		if c.fault = checkGroupSize(g.key, g.len); c.fault != nil {
			return
		}
	}
	if !c.partial() {
		c.require(c.States != nil, at("state"), `the problem has none; add [[state]] and a line name = "..."`)
		c.require(c.Actions != nil, at("action"), `the problem has none; add [[action]] and a line name = "..."`)
	}
	taken := map[string]string{}
	check := func(group string, names []string) {
		for i, name := range names {
			where := variable(group, i, "").key("name")
			c.require(name != "", where, `every %s needs a line name = "..."`, group)
			c.require(utf8.RuneCountInString(name) <= maxNameLength, where, "is longer than %d characters, the limit", maxNameLength)
			err := formula.CheckName(name)
			c.require(err == nil, where, `%v; a log's heading goes in column = "..."`, err)
			c.require(taken[name] == "", where, "%q is also the name of an earlier %s; rename one", name, taken[name])
			taken[name] = group
		}
	}
	check("state", c.StateNames())
	check("action", c.ActionNames())
	check("disturbance", c.DisturbanceNames())
	check("setpoint", c.SetpointNames())
}

func (c *checker) variables() {
	for i, s := range c.States {
		c.state(variable("state", i, s.Name), s)
	}
	for i, a := range c.Actions {
		c.action(variable("action", i, a.Name), a)
	}
	for i, s := range c.Disturbances {
		c.signal(variable("disturbance", i, s.Name), s)
	}
	for i, s := range c.Setpoints {
		c.signal(variable("setpoint", i, s.Name), s)
	}
}

func (c *checker) source(where place, column, from string) {
	if from != "" {
		c.require(column == "", where.key("from"), "a variable comes from a column or from a formula; remove column or this")
		_, err := formula.Names(from)
		c.require(err == nil, where.key("from"), "%v", err)
	}
}

// interval checks a low and a high end, which may be -inf and inf.
func (c *checker) interval(where place, ends []float64) bool {
	if !c.require(len(ends) == 2, where, "expected two entries, [low, high], found %d", len(ends)) {
		return false
	}
	low, high := ends[0], ends[1]
	if low > high {
		c.fail(where, "the low end, %s, is above the high end, %s; write [low, high]", writeNumber(low), writeNumber(high))
	}
	if !math.IsInf(low, -1) {
		c.finite(where, low)
	}
	if !math.IsInf(high, 1) {
		c.finite(where, high)
	}
	return true
}

func writeNumbers(xs []float64) string { return shorten(list(number, "").write(xs)) }

func (c *checker) state(where place, s State) {
	c.source(where, s.Column, s.From)
	possible := []float64{math.Inf(-1), math.Inf(1)}
	if s.Range != nil && c.interval(where.key("range"), s.Range) {
		c.require(s.Range[0] != s.Range[1], where.key("range"), "the ends are equal, so the state could never change; widen the range or leave it out")
		possible = s.Range
	}
	if s.Start != nil {
		c.finite(where.key("start"), *s.Start)
		c.require(possible[0] <= *s.Start && *s.Start <= possible[1], where.key("start"),
			"%s is outside the range %s", writeNumber(*s.Start), writeNumbers(possible))
	}
	if s.Limit == nil {
		return
	}
	where = where.key("limit")
	ends, setpoints := make([]float64, len(s.Limit)), c.SetpointNames()
	for i, b := range s.Limit {
		ends[i] = b.Value
		if b.Setpoint != "" {
			ends[i] = math.Inf(2*i - 1) // A setpoint moves, so it counts as an open end here.
			if !slices.Contains(setpoints, b.Setpoint) {
				c.fail(where, "an end in quotes names a setpoint, and there is no setpoint %q%s", shorten(b.Setpoint), bad.Hint(b.Setpoint, setpoints))
				return
			}
		}
	}
	if c.interval(where, ends) {
		c.require(ends[0] <= possible[1] && possible[0] <= ends[1], where,
			"lies outside the range %s, so it could never be kept", writeNumbers(possible))
	}
}

func (c *checker) action(where place, a Action) {
	c.source(where, a.Column, a.From)
	c.require(a.Range == nil || a.Values == nil, where.key("values"), "an action has a range or values; remove one")
	if a.Range != nil && c.interval(where.key("range"), a.Range) {
		c.finite(where.key("range"), a.Range...)
	}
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

func (c *checker) signal(where place, s Signal) {
	c.source(where, s.Column, s.From)
	if s.Value != nil {
		c.require(s.Schedule == nil, where.key("schedule"), "give a value or a schedule, not both")
		c.finite(where.key("value"), *s.Value)
	}
	schedule, last := where.key("schedule"), -1
	for i, change := range s.Schedule {
		switch {
		case i == 0 && change.Step != 0:
			c.fail(schedule, "starts at step %d; start it with [0, value]", change.Step)
		case change.Step <= last:
			c.fail(schedule, "entry %d is at step %d, after one at step %d; the steps must rise", i+1, change.Step, last)
		}
		c.within(schedule, float64(change.Step), 0, maxSteps)
		c.finite(schedule, change.Value)
		last = change.Step
	}
	if s.Repeat != 0 {
		c.within(where.key("repeat"), float64(s.Repeat), 0, maxSteps)
		c.require(s.Schedule != nil, where.key("repeat"), "there is no schedule to repeat; add one or remove this")
		c.require(s.Repeat > last, where.key("repeat"), "the schedule would start over at step %d and never reach its change at step %d; raise this", s.Repeat, last)
	}
}
