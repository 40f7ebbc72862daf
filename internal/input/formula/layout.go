package formula

import "slices"

// A Layout numbers the variables of one step of a problem. Each group takes
// consecutive slots, and the method named after it gives the first:
//
//	State | Action | Disturbance | Setpoint | NextState | NextSetpoint | PrevAction
type Layout struct {
	States, Actions, Disturbances, Setpoints []string

	Step float64 // seconds; 0 if unknown

	Library Library
}

func (l *Layout) State() int        { return 0 }
func (l *Layout) Action() int       { return l.State() + len(l.States) }
func (l *Layout) Disturbance() int  { return l.Action() + len(l.Actions) }
func (l *Layout) Setpoint() int     { return l.Disturbance() + len(l.Disturbances) }
func (l *Layout) NextState() int    { return l.Setpoint() + len(l.Setpoints) }
func (l *Layout) NextSetpoint() int { return l.NextState() + len(l.States) }
func (l *Layout) PrevAction() int   { return l.NextSetpoint() + len(l.Setpoints) }

// Len returns the number of slots.
func (l *Layout) Len() int { return l.PrevAction() + len(l.Actions) }

// RewardScope is the scope of reward and done: every slot.
func (l Layout) RewardScope() Scope {
	s := Scope{Library: l.Library, Names: slices.Concat(
		l.States, l.Actions, l.Disturbances, l.Setpoints,
		prefixed("next.", l.States), prefixed("next.", l.Setpoints), prefixed("prev.", l.Actions),
	)}
	if l.Step > 0 {
		s.Constants = map[string]float64{"step": l.Step}
	}
	return s
}

// PolicyScope is the scope of base and fallback formulas: the slots that are
// known before an action is chosen.
func (l Layout) PolicyScope() Scope {
	s := l.RewardScope()
	clear(s.Names[l.Action():l.Disturbance()])
	clear(s.Names[l.NextState():l.PrevAction()])
	return s
}

func prefixed(prefix string, names []string) []string {
	out := make([]string, len(names))
	for i, name := range names {
		out[i] = prefix + name
	}
	return out
}
