package problem

import (
	"maps"
	"slices"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/formula"
)

// opened lets a scope take any name, while some variables are still unknown.
func (c *checker) opened(scope formula.Scope) formula.Scope {
	scope.Open = c.partial()
	return scope
}

func (c *checker) formula(where place, src string, scope formula.Scope) {
	if c.fault == nil {
		_, err := formula.Compile(src, c.opened(scope))
		c.require(err == nil, where, "%v", err)
	}
}

func (c *checker) formulas() {
	scope := c.layout.RewardScope()
	if c.Reward != "" {
		c.formula(at("reward"), c.Reward, scope)
	}
	if c.Done != "" {
		c.formula(at("done"), c.Done, scope)
	}
	if c.Terminal != "" {
		c.formula(at("terminal"), c.Terminal, c.layout.PolicyScope())
	}
}

func (c *checker) constraints() {
	l := c.layout
	scope := l.RewardScope()
	isControlled := func(slot int) bool {
		return slot < l.Disturbance() || l.NextState() <= slot && slot < l.NextSetpoint()
	}
	for i, k := range c.Constraints {
		where := variable("constraint", i, k.Name).key("formula")
		c.require(k.Formula != "", where, `every constraint needs a line such as formula = "next.x + next.y <= 1"`)
		if c.formula(where, k.Formula, scope); c.fault != nil || c.partial() {
			continue
		}
		excesses, err := formula.CompileExcesses(k.Formula, scope)
		c.require(err == nil, where, "%v", err)
		for _, excess := range excesses {
			c.require(slices.ContainsFunc(excess.Slots(), isControlled), where, "an inequality here names no state and no action, so no plan could affect it")
		}
	}
}

func (c *checker) fallbacks() {
	scope := c.layout.PolicyScope()
	some := slices.IndexFunc(c.Actions, func(a Action) bool { return a.Fallback != "" })
	for i, a := range c.Actions {
		where := variable("action", i, a.Name).key("fallback")
		if a.Safe != nil {
			c.allowed(variable("action", i, a.Name).key("safe"), i, *a.Safe)
		}
		switch {
		case a.Fallback != "":
			c.formula(where, a.Fallback, scope)
			if constant, err := formula.Compile(a.Fallback, formula.Scope{Library: scope.Library}); err == nil {
				c.allowed(where, i, constant.Eval(nil))
			}
		case some >= 0:
			c.fail(where, "is missing, though %s has one; give a fallback to every action or to none", c.Actions[some].Name)
		case c.Planner.MaxNovelty > 0:
			c.fail(at("planner.max_novelty"), "past it the fallback acts, and %s has none; give every action a fallback", a.Name)
		}
	}
}

// allowed checks that an action could ever have the value x.
func (c *checker) allowed(where place, action int, x float64) {
	a := c.Actions[action]
	c.finite(where, x)
	if a.MovingRange != nil {
		low, high := c.reach(a.MovingRange[0]), c.reach(a.MovingRange[1])
		c.require(low[0] <= x && x <= high[1], where, "%s is outside the range %s", writeNumber(x), a.writeRange())
	}
	c.require(a.Range == nil || a.Range[0] <= x && x <= a.Range[1], where, "%s is outside the range %s", writeNumber(x), writeNumbers(a.Range))
	c.require(a.Values == nil || slices.Contains(a.Values, x), where, "%s is not one of the values %s", writeNumber(x), writeNumbers(a.Values))
}

func (c *checker) base() {
	if c.Learn.Base == nil {
		return
	}
	where := at("learn.base")
	c.require(!c.Learn.Random, where, "the base policy is random or formulas, not both")
	actions, scope := c.ActionNames(), c.layout.PolicyScope()
	for _, name := range slices.Sorted(maps.Keys(c.Learn.Base)) {
		if actions != nil && !slices.Contains(actions, name) {
			c.fail(where.key(name), "there is no such action%s", bad.Hint(name, actions))
			return
		}
		c.formula(where.key(name), c.Learn.Base[name], scope)
	}
	for _, name := range actions {
		_, ok := c.Learn.Base[name]
		c.require(ok, where, "there is no formula for %s; give one for every action", name)
	}
}

func (c *checker) dither() {
	actions := c.ActionNames()
	for _, name := range slices.Sorted(maps.Keys(c.Learn.Dither)) {
		where := at("learn.dither").key(name)
		if actions != nil && !slices.Contains(actions, name) {
			c.fail(where, "there is no such action%s", bad.Hint(name, actions))
			return
		}
		c.within(where, c.Learn.Dither[name], 0, maxMagnitude)
	}
}
