package problem

import (
	"maps"
	"slices"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/formula"
)

func (p *Problem) layout() formula.Layout {
	return formula.Layout{
		States:       p.StateNames(),
		Actions:      p.ActionNames(),
		Disturbances: p.DisturbanceNames(),
		Setpoints:    p.SetpointNames(),
		Step:         p.Step,
	}
}

// formula checks src: only its syntax, while some variables are still unknown.
func (c *checker) formula(where place, src string, scope formula.Scope) {
	var err error
	switch {
	case c.fault != nil:
	case c.partial():
		_, err = formula.Names(src)
	default:
		_, err = formula.Compile(src, scope)
	}
	c.require(err == nil, where, "%v", err)
}

func (c *checker) formulas() {
	scope := c.layout().RewardScope()
	if c.Reward != "" {
		c.formula(at("reward"), c.Reward, scope)
	}
	if c.Done != "" {
		c.formula(at("done"), c.Done, scope)
	}
}

func (c *checker) fallbacks() {
	scope := c.layout().PolicyScope()
	some := slices.IndexFunc(c.Actions, func(a Action) bool { return a.Fallback != "" })
	for i, a := range c.Actions {
		where := variable("action", i, a.Name).key("fallback")
		switch {
		case a.Fallback != "":
			c.formula(where, a.Fallback, scope)
			if constant, err := formula.Compile(a.Fallback, formula.Scope{}); err == nil {
				c.allowed(where, a, constant.Eval(nil))
			}
		case some >= 0:
			c.fail(where, "is missing, though %s has one; give a fallback to every action or to none", c.Actions[some].Name)
		case c.Planner.MaxNovelty > 0:
			c.fail(at("planner.max_novelty"), "past it the fallback acts, and %s has none; give every action a fallback", a.Name)
		}
	}
}

func (c *checker) allowed(where place, a Action, x float64) {
	c.finite(where, x)
	c.require(a.Range == nil || a.Range[0] <= x && x <= a.Range[1], where, "%s is outside the range %s", writeNumber(x), writeNumbers(a.Range))
	c.require(a.Values == nil || slices.Contains(a.Values, x), where, "%s is not one of the values %s", writeNumber(x), writeNumbers(a.Values))
}

func (c *checker) base() {
	if c.Learn.Base == nil {
		return
	}
	where := at("learn.base")
	c.require(!c.Learn.Random, where, "the base policy is random or formulas, not both")
	actions, scope := c.ActionNames(), c.layout().PolicyScope()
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
