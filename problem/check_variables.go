package problem

import (
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"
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
	if c.fault = checkGroupSize("define", len(c.Define)); c.fault != nil {
		return
	}
	if !c.partial() {
		c.require(c.States != nil, at("state"), `the problem has none; add [[state]] and a line name = "..."`)
		c.require(c.Actions != nil, at("action"), `the problem has none; add [[action]] and a line name = "..."`)
	}
	taken := map[string]string{}
	checkOne := func(where place, group, name string) {
		c.require(name != "", where, `every %s needs a line name = "..."`, group)
		c.require(utf8.RuneCountInString(name) <= maxNameLength, where, "is longer than %d characters, the limit", maxNameLength)
		switch err := formula.CheckName(name); group {
		case "constraint", "input": // no formula names one
		case "parameter", "table", "defined part":
			c.require(err == nil, where, "%v", err)
		default:
			c.require(err == nil, where, `%v; a log's heading goes in column = "..."`, err)
		}
		c.require(!strings.ContainsFunc(name, unicode.IsControl), where, "holds a control character")
		c.require(taken[name] == "", where, "%q is also the name of an earlier %s; rename one", name, taken[name])
		taken[name] = group
	}
	check := func(group string, names []string) {
		for i, name := range names {
			checkOne(variable(group, i, "").key("name"), group, name)
		}
	}
	check("state", c.StateNames())
	check("action", c.ActionNames())
	check("disturbance", c.DisturbanceNames())
	check("setpoint", c.SetpointNames())
	check("parameter", names(c.Parameters, func(k Parameter) string { return k.Name }))
	check("table", names(c.Tables, func(t Table) string { return t.Name }))
	for _, name := range c.partNames() {
		checkOne(at("define").key(name), "defined part", name)
	}
	// A constraint or an input may well be named after the part or the table that it reads.
	maps.DeleteFunc(taken, func(_, group string) bool { return group == "table" || group == "defined part" })
	check("constraint", names(c.Constraints, func(k Constraint) string { return k.Name }))
	check("input", names(c.Inputs, func(d DerivedInput) string { return d.Name }))
}

func (c *checker) variables() {
	for i, s := range c.States {
		c.state(variable("state", i, s.Name), s)
	}
	for i, a := range c.Actions {
		c.action(variable("action", i, a.Name), a)
	}
	for i, s := range c.Disturbances {
		c.signal(variable("disturbance", i, s.Name), "disturbance", s)
	}
	for i, s := range c.Setpoints {
		where := variable("setpoint", i, s.Name)
		c.signal(where, "setpoint", s)
		c.require(s.StuckAfter == nil, where.key("stuck_after"), "a setpoint has no sensor to stick; remove this")
		c.require(s.Input == nil, where.key("input"), "the model sees no setpoint; remove this")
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
	c.logged(where, s.Shift, s.Fill, s.MaxAge)
	c.stuckAfter(where, s.StuckAfter)
	c.measured(where, s)
	possible := c.possible(where, "state", s.Range)
	if s.Start != nil {
		c.inside(where.key("start"), *s.Start, possible)
	}
	if where = where.key("limit"); s.Limit != nil && c.bounds(where, s.Limit) {
		c.require(c.reach(s.Limit[0])[0] <= possible[1] && possible[0] <= c.reach(s.Limit[1])[1], where,
			"lies outside the range %s, so it could never be kept", writeNumbers(possible))
	}
}

// possible checks the range of a measured variable, and returns it, with open
// ends if there is none.
func (c *checker) possible(where place, kind string, ends []float64) []float64 {
	if ends == nil || !c.interval(where.key("range"), ends) {
		return []float64{math.Inf(-1), math.Inf(1)}
	}
	c.require(ends[0] != ends[1], where.key("range"), "the ends are equal, so the %s could never change; widen the range or leave it out", kind)
	return ends
}

func (c *checker) inside(where place, x float64, ends []float64) {
	c.finite(where, x)
	if x < ends[0] || x > ends[1] {
		c.fail(where, "%s is outside the range %s", writeNumber(x), writeNumbers(ends))
	}
}

func (c *checker) stuckAfter(where place, steps *int) {
	if steps != nil && *steps != 0 {
		c.require(2 <= *steps && *steps <= maxSteps, where.key("stuck_after"), "must be from 2 to %d steps, or 0 for never, found %d", maxSteps, *steps)
	}
}

// bounds checks a low and a high end, either of which may name a setpoint.
func (c *checker) bounds(where place, bounds []Bound) bool {
	ends, setpoints := make([]float64, len(bounds)), c.SetpointNames()
	for i, b := range bounds {
		ends[i] = b.Value
		if b.Setpoint != "" {
			ends[i] = math.Inf(2*i - 1) // A setpoint moves, so it counts as an open end here.
			if !slices.Contains(setpoints, b.Setpoint) {
				c.fail(where, "an end in quotes names a setpoint, and there is no setpoint %q%s", shorten(b.Setpoint), bad.Hint(b.Setpoint, setpoints))
				return false
			}
		}
	}
	return c.interval(where, ends)
}

// reach returns the least and the most that a bound can be.
func (c *checker) reach(b Bound) []float64 {
	if b.Setpoint == "" {
		return []float64{b.Value, b.Value}
	}
	if ends := c.Setpoints[c.setpointIndex(b.Setpoint)].Range; len(ends) == 2 {
		return ends
	}
	return []float64{math.Inf(-1), math.Inf(1)}
}

func (c *checker) signal(where place, kind string, s Signal) {
	c.source(where, s.Column, s.From)
	c.logged(where, s.Shift, s.Fill, s.MaxAge)
	c.stuckAfter(where, s.StuckAfter)
	possible := c.possible(where, kind, s.Range)
	if s.Value != nil {
		c.require(s.Schedule == nil, where.key("schedule"), "give a value or a schedule, not both")
		c.inside(where.key("value"), *s.Value, possible)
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
		c.inside(schedule, change.Value, possible)
		last = change.Step
	}
	if s.Repeat != 0 {
		c.within(where.key("repeat"), float64(s.Repeat), 0, maxSteps)
		c.require(s.Schedule != nil, where.key("repeat"), "there is no schedule to repeat; add one or remove this")
		c.require(s.Repeat > last, where.key("repeat"), "the schedule would start over at step %d and never reach its change at step %d; raise this", s.Repeat, last)
	}
}
