package problem

// StateNames returns the names of the states, in order.
func (p *Problem) StateNames() []string {
	return names(p.States, func(s State) string { return s.Name })
}

// ActionNames returns the names of the actions, in order.
func (p *Problem) ActionNames() []string {
	return names(p.Actions, func(a Action) string { return a.Name })
}

// DisturbanceNames returns the names of the disturbances, in order.
func (p *Problem) DisturbanceNames() []string {
	return names(p.Disturbances, func(s Signal) string { return s.Name })
}

// SetpointNames returns the names of the setpoints, in order.
func (p *Problem) SetpointNames() []string {
	return names(p.Setpoints, func(s Signal) string { return s.Name })
}

func names[V any](variables []V, name func(V) string) []string {
	var out []string
	for _, v := range variables {
		out = append(out, name(v))
	}
	return out
}
