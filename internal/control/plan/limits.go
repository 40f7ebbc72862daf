package plan

import (
	"fmt"
	"math"
	"slices"

	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/problem"
)

// A Limit keeps one state on one side of a bound.
type Limit struct {
	State int
	Sign  float64 // 1 for an upper limit, -1 for a lower

	value    float64
	setpoint int // -1 for the value
}

// Bound returns the limit, given the setpoints.
func (l Limit) Bound(setpoint []float64) float64 {
	if l.setpoint >= 0 {
		return setpoint[l.setpoint]
	}
	return l.value
}

// Excess returns how far the state is past the limit; inside, it is negative.
func (l Limit) Excess(state, setpoint []float64) float64 {
	return l.Sign * (state[l.State] - l.Bound(setpoint))
}

// A Constraint is a limit on several variables at once.
type Constraint struct {
	Name  string
	parts []*formula.Formula // the excess of each inequality that must hold
}

// Excess returns how far a step is from meeting the constraint, in the units of
// its formula. Where the step meets it, that is 0 or less.
func (c Constraint) Excess(vars []float64) float64 {
	excess := math.Inf(-1)
	for _, part := range c.parts {
		excess = max(excess, part.Eval(vars))
	}
	return excess
}

func (o *Objective) addLimits(p *problem.Problem) error {
	for s, state := range p.States {
		for end, b := range state.Limit {
			if b.Setpoint != "" || !math.IsInf(b.Value, 0) {
				o.Limits = append(o.Limits, Limit{s, float64(2*end - 1), b.Value, slices.Index(o.Setpoints, b.Setpoint)})
			}
		}
	}
	for _, c := range p.Constraints {
		parts, err := formula.CompileExcesses(c.Formula, o.RewardScope())
		if err != nil {
			return fmt.Errorf("constraint %s: %w", c.Name, err)
		}
		o.Constraints, o.inequalities = append(o.Constraints, Constraint{c.Name, parts}), append(o.inequalities, parts...)
	}
	return nil
}

// limits counts what a plan must keep to: the states' limits, and then the
// constraints' inequalities. From here on, "limit" means either.
func (o *Objective) limits() int { return len(o.Limits) + len(o.inequalities) }

// measureLimits sets the unit of each limit's excess. For a state that is its
// spread. For an inequality it is the most that one variable's spread can
// change it, so that the way in which it is written does not matter.
func (s *scorer) measureLimits() {
	o, vars := s.objective, s.vars
	for i, l := range o.Limits {
		s.units[i] = s.model.Scale[l.State]
	}
	if len(o.inequalities) > 0 {
		o.fillAtRest(vars, s.in, 0, s.now(), s.in.Previous)
	}
	for i, part := range o.inequalities {
		here, unit := part.Eval(vars), 0.0
		for _, slot := range part.Slots() {
			was := vars[slot]
			for _, sign := range [...]float64{1, -1} {
				vars[slot] = was + sign*s.spread(slot)
				if change := math.Abs(part.Eval(vars) - here); finite(change) {
					unit = max(unit, change)
				}
			}
			vars[slot] = was
		}
		if unit == 0 {
			unit = 1
		}
		s.units[len(o.Limits)+i] = unit
	}
}

// spread returns a typical change in a variable, or 0 if no plan changes it.
func (s *scorer) spread(slot int) float64 {
	switch kind, i := s.objective.variable(slot); kind {
	case stateBefore, stateAfter:
		return s.model.Scale[i]
	case actionNow, actionBefore:
		low, high := Bounds(&s.space.actions[i])
		return high/2 - low/2
	}
	return 0
}
