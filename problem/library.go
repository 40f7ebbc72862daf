package problem

import (
	"errors"
	"maps"
	"slices"

	"github.com/wary/wary/internal/input/formula"
)

// Layout returns the names that a complete problem's formulas may use. It is for
// wary's own packages, and may change between releases.
func (p *Problem) Layout() formula.Layout {
	library := formula.Library{Parts: p.Define, Parameters: map[string]float64{}}
	for _, parameter := range p.Parameters {
		library.Parameters[parameter.Name] = *parameter.Value
	}
	for _, t := range p.Tables {
		library.Tables = append(library.Tables, &formula.Table{Name: t.Name, Columns: t.Columns, Rows: t.Rows})
	}
	return formula.Layout{
		States:       p.StateNames(),
		Actions:      p.ActionNames(),
		Disturbances: p.DisturbanceNames(),
		Setpoints:    p.SetpointNames(),
		Step:         p.Step,
		Library:      library,
	}
}

func (p *Problem) partNames() []string { return slices.Sorted(maps.Keys(p.Define)) }

func (c *checker) parameters() {
	for i, parameter := range c.Parameters {
		where := variable("parameter", i, parameter.Name)
		possible := c.possible(where, "parameter", parameter.Range)
		c.finite(where.key("range"), parameter.Range...)
		if c.require(parameter.Value != nil, where.key("value"), "every parameter needs a line such as value = 0.2, or a range in which to fit it") {
			c.inside(where.key("value"), *parameter.Value, possible)
		}
	}
	fitted := len(c.Fitted())
	c.require(fitted <= maxFitted, at("parameter"), "%d have a range to be fitted in, and the limit is %d", fitted, maxFitted)
}

// parts checks each defined part, used or not. A mistake is placed in the part
// that holds it, and not in one that uses that.
func (c *checker) parts() {
	scope := c.opened(c.layout.RewardScope())
	for _, name := range c.partNames() {
		where := at("define").key(name)
		_, err := formula.Compile(name, scope)
		if e, ok := errors.AsType[*formula.PartError](err); ok && !e.Next {
			where, err = at("define").key(e.Part), e.Err
		}
		if !c.require(err == nil, where, "%v", err) {
			return
		}
	}
}
