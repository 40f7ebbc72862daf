package problem

import (
	"cmp"
	"errors"
	"slices"

	"github.com/wary/wary/internal/input/formula"
)

// Known reports whether the state has an equation and no residual, so that no
// network has a part in it.
func (s *State) Known() bool { return s.equation() != "" && !s.Residual }

func (s *State) equation() string { return cmp.Or(s.Next, s.Rate) }

// Known reports whether every state is. Such a problem can be controlled with no data.
func (p *Problem) Known() bool {
	return len(p.States) > 0 && !slices.ContainsFunc(p.States, func(s State) bool { return !s.Known() })
}

// Fitted returns the parameters that have a range, in order.
func (p *Problem) Fitted() (fitted []Parameter) {
	for _, k := range p.Parameters {
		if k.Range != nil {
			fitted = append(fitted, k)
		}
	}
	return fitted
}

// System compiles a complete problem's equations and derived inputs, and returns
// nil if it has none. It is for wary's own packages, and may change between releases.
func (p *Problem) System() (*formula.System, error) {
	e := formula.Equations{
		Derived:  names(p.Inputs, func(d DerivedInput) string { return d.Formula }),
		Fitted:   names(p.Fitted(), func(k Parameter) string { return k.Name }),
		Substeps: p.Model.Substeps,
	}
	if e.Derived == nil && !slices.ContainsFunc(p.States, func(s State) bool { return s.equation() != "" }) {
		return nil, nil
	}
	for _, s := range p.States {
		if s.Angle {
			s.Range = nil
		}
		e.States = append(e.States, formula.Equation{Text: s.equation(), Rate: s.Rate != "", Angle: s.Angle, Range: s.Range})
	}
	return p.Layout().CompileSystem(e)
}

func (c *checker) equations() {
	var places []place // of the system's results
	for i, s := range c.States {
		where := variable("state", i, s.Name)
		c.require(s.Next == "" || s.Rate == "", where.key("rate"), "a state has a next value or a rate; remove one")
		c.require(s.Rate == "" || c.Step > 0 || c.partial(), where.key("rate"), "a rate is for each second, and the problem sets no step; add a line such as step = 0.5")
		c.require(!s.Residual || s.equation() != "", where.key("residual"), "a residual is what an equation misses; add next or rate, or remove this")
		c.require(s.Measured != Never || s.Known(), where.key("measured"), "a state that is never measured needs its equation, with no residual; add next or rate")
		if places = append(places, where.key("next")); s.Rate != "" {
			places[i] = where.key("rate")
		}
	}
	for i, d := range c.Inputs {
		where := variable("input", i, d.Name).key("formula")
		c.require(d.Formula != "", where, `every input needs a line such as formula = "x - y"`)
		places = append(places, where)
	}
	if c.fault != nil || c.partial() {
		return
	}
	_, err := c.System()
	where := at("state")
	if e, ok := errors.AsType[*formula.SystemError](err); ok {
		where = places[e.Result]
	}
	c.require(err == nil, where, "%v", err)
}
