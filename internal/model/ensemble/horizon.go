package ensemble

// WithHorizon returns the same model, with a note of the steps that its problem
// plans over. A model keeps no reward from which to work that out later.
func (m *Model) WithHorizon(steps int) *Model {
	noted := m.Subset(0, len(m.members))
	noted.training, noted.problem.Planner.Horizon = m.training, steps
	return noted
}
