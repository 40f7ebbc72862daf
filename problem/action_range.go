package problem

import (
	"math"
	"slices"
)

// ActionRange returns the least and the most that an action of a checked problem
// may be while the setpoints have the given values. Only a MovingRange reads
// them. It does not allocate.
//
// An end that names a setpoint keeps within that setpoint's Range. Where the
// ends cross, they meet at the one that is a number or, if neither is, at the
// low end. An action with no range and no values has open ends.
func (p *Problem) ActionRange(action int, setpoints []float64) (low, high float64) {
	a := &p.Actions[action]
	switch {
	case len(a.Values) > 0:
		return slices.Min(a.Values), slices.Max(a.Values)
	case len(a.Range) > 0:
		return a.Range[0], a.Range[1]
	case len(a.MovingRange) == 0:
		return math.Inf(-1), math.Inf(1)
	}
	low, high = p.end(a.MovingRange[0], setpoints), p.end(a.MovingRange[1], setpoints)
	if a.MovingRange[1].Setpoint == "" {
		return min(low, high), high
	}
	return low, max(low, high)
}

func (p *Problem) end(b Bound, setpoints []float64) float64 {
	if b.Setpoint == "" {
		return b.Value
	}
	i := p.setpointIndex(b.Setpoint)
	if ends := p.Setpoints[i].Range; len(ends) > 0 {
		return min(max(setpoints[i], ends[0]), ends[1])
	}
	return setpoints[i]
}

func (p *Problem) setpointIndex(name string) int {
	return slices.IndexFunc(p.Setpoints, func(s Signal) bool { return s.Name == name })
}
