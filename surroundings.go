package wary

import (
	"slices"

	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// windowRows is enough for the longest history, and for the offset's rows behind it.
const windowRows = ensemble.MaxHistory + ensemble.OffsetRows + 1

// surroundings are the rows before the present moment, and the signals after it.
type surroundings struct {
	window   ensemble.Window // the last windowRows rows, with estimates for faulty readings
	restarts int             // of the window
	unbroken int             // its last transitions that can be trusted
	home     []float64       // the state at which the episode began

	disturbances, setpoints signals
}

func newSurroundings(p *problem.Problem) *surroundings {
	return &surroundings{
		window: ensemble.Window{
			State: make([]float64, windowRows*len(p.States)),
			Input: make([]float64, windowRows*(len(p.Actions)+len(p.Disturbances))),
		},
		disturbances: newSignals("disturbance", p.Disturbances), setpoints: newSignals("setpoint", p.Setpoints),
	}
}

// advance moves on to a new moment. Lead, if it has rows, comes before an episode.
func (s *surroundings) advance(last, m *moment, o *plant.Observation, lead ensemble.Window) {
	passed := 1
	if !m.first {
		passed = max(m.step-last.step, 1)
	}
	s.disturbances.accept(o.Disturbance, passed)
	s.setpoints.accept(o.Setpoint, passed)
	if m.continues {
		s.realign(last, m)
		s.slide(m.transition.input, m.state)
	} else {
		s.restart(m)
	}
	const brief = 3 // faulty rows that the model's offset may reach across
	if s.unbroken++; !m.continues || m.blind > brief || m.condemned > 0 {
		s.unbroken = 0
	}
	if m.first {
		s.home = append(s.home[:0], m.state...)
		s.prepend(lead, len(m.state))
	}
	input := s.lastInput()
	copy(input[copy(input, m.previous):], m.disturbance)
}

// realign shifts the past of a state whose readings are sound again, so that the
// model does not take the error of the estimates for a sudden move.
func (s *surroundings) realign(last, m *moment) {
	for i, v := range m.state {
		if !last.faulty[i] || m.faulty[i] {
			continue
		}
		shift := v - last.state[i]
		if len(m.expected) > 0 {
			shift -= m.expected[i].Change
		}
		for at := i; at < len(s.window.State); at += len(m.state) {
			s.window.State[at] += shift
		}
	}
}

func (s *surroundings) lastInput() []float64 {
	return s.window.Input[len(s.window.Input)/windowRows*(windowRows-1):]
}

func (s *surroundings) slide(input, next []float64) {
	w := s.window
	copy(s.lastInput(), input)
	copy(w.Input, w.Input[len(input):])
	copy(w.State[copy(w.State, w.State[len(next):]):], next)
}

// restart begins an unbroken run of rows, whose first stands in for its past.
func (s *surroundings) restart(m *moment) {
	for row := range slices.Chunk(s.window.State, len(m.state)) {
		copy(row, m.state)
	}
	for row := range slices.Chunk(s.window.Input, len(s.lastInput())) {
		copy(row[copy(row, m.previous):], m.disturbance)
	}
	s.restarts++
}

// prepend slides rows that end at the present into the window.
func (s *surroundings) prepend(lead ensemble.Window, states int) {
	inputs := len(s.lastInput())
	for t := range len(lead.State)/states - 1 {
		copy(s.window.State[len(s.window.State)-states:], lead.State[t*states:])
		s.slide(lead.Input[t*inputs:][:inputs], lead.State[(t+1)*states:][:states])
	}
}
