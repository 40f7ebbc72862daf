package plan

import (
	"gonum.org/v1/gonum/floats"

	"github.com/wary/wary/internal/model/ensemble"
)

// A landing is the Input as it will be when a decision takes effect, some share of
// a step after its reading. Until then the last action stays in force.
type landing struct {
	markov Markov
	in     Input
	past   ensemble.Window

	x, input, next, after []float64
}

func newLanding(s *scorer) *landing {
	n, o := s.size-len(s.objective.Actions), s.objective
	return &landing{
		markov: s.model.NewMarkov(), x: make([]float64, n), next: make([]float64, n),
		input: make([]float64, len(o.Actions)+len(o.Disturbances)), after: make([]float64, len(s.model.Scale)),
	}
}

// at moves every row of the past that share of the way to the next, the last of
// which the members predict. For a linear plant, the result is a past that it could have had.
func (l *landing) at(s *scorer, in *Input, share float64) *Input {
	states, inputs := len(l.after), len(l.input)
	copy(l.input[copy(l.input, in.Previous):], in.Disturbance)
	l.markov.Load(l.x, in.Past)
	copy(l.after, l.x)
	for member := range s.model.Members {
		l.markov.Step(member, l.x, l.input, in.Offset, l.next)
		for i := range l.after {
			l.after[i] += s.difference(i, l.next[i], l.x[i]) / float64(s.model.Members)
		}
	}
	if !finite(floats.Sum(l.after)) {
		return in
	}
	state := append(append(l.past.State[:0], in.Past.State...), l.after...)
	for i, later := range state[states:] {
		state[i] += share * s.difference(i%states, later, state[i])
	}
	input := append(append(l.past.Input[:0], in.Past.Input[:len(in.Past.Input)-inputs]...), l.input...)
	for i, later := range input[inputs:] {
		input[i] += share * (later - input[i])
	}
	l.in, l.past = *in, ensemble.Window{State: state, Input: input}
	l.in.Past = ensemble.Window{State: state[:len(state)-states], Input: input}
	return &l.in
}
