package wary

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// A moment is what the observer makes of one observation. The other parts read it.
type moment struct {
	rundir.Measured
	*surroundings

	vars     []float64 // the values in the slots of the objective's Layout
	previous []float64 // the action that led here
	excess   []float64 // how far each state is past its limit
	fault    string    // why the readings cannot be true, if they cannot

	tables tableChange

	transition transition // from the moment before
	linked     bool       // the transition is one whole step of the plant, to learn from

	first, ended bool // of an episode
	repeat       bool // it has been kept already
	periods      int  // since the moment before
	steps        int  // transitions of the run so far
	starts       int  // episodes begun so far
	seq          int64
}

func newMoment(l *formula.Layout, s *surroundings) *moment {
	v := make([]float64, l.Len())
	return &moment{
		Measured:     rundir.Measured{State: v[:l.Action()], Disturbance: v[l.Disturbance():l.Setpoint()], Setpoint: v[l.Setpoint():l.NextState()]},
		surroundings: s, vars: v, previous: v[l.PrevAction():], excess: make([]float64, len(l.States)),
		transition: transition{vars: make([]float64, l.Len())},
	}
}

// stamp copies an observation's seq and time.
func (m *moment) stamp(o *plant.Observation) {
	m.Seq, m.Time = nil, math.NaN()
	if o.Seq != nil {
		m.seq, m.Seq = *o.Seq, &m.seq
	}
	if o.Time != nil {
		m.Time = *o.Time
	}
}

// A transition is the step between two moments.
type transition struct {
	vars       []float64 // in the slots of the objective's Layout
	input      []float64 // the part of vars that holds the actions and disturbances
	reward     float64   // the plant's own, or else the formula's; NaN if there is none
	formula    float64
	terminated bool
}

func (t *transition) join(l *formula.Layout, from, to *moment) {
	copy(t.vars, from.vars)
	copy(t.vars[l.Action():], to.previous)
	copy(t.vars[l.NextState():], to.State)
	copy(t.vars[l.NextSetpoint():], to.Setpoint)
	t.input = t.vars[l.Action():l.Setpoint()]
}

// windowRows is enough for the longest history, and for the offset's rows behind it.
const windowRows = ensemble.MaxHistory + ensemble.OffsetRows + 1

// surroundings are the rows before the present moment, and the signals after it.
type surroundings struct {
	window   ensemble.Window // the last windowRows rows
	unbroken int             // transitions since the last start or gap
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
func (s *surroundings) advance(m *moment, o *plant.Observation, lead ensemble.Window) {
	s.disturbances.accept(o.Disturbance, max(m.periods, 1))
	s.setpoints.accept(o.Setpoint, max(m.periods, 1))
	if m.linked {
		s.slide(m.transition.input, m.State)
		s.unbroken++
	} else {
		s.restart(m)
	}
	if m.first {
		s.home = append(s.home[:0], m.State...)
		s.prepend(lead, len(m.State))
	}
	input := s.lastInput()
	copy(input[copy(input, m.previous):], m.Disturbance)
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
	for row := range slices.Chunk(s.window.State, len(m.State)) {
		copy(row, m.State)
	}
	for row := range slices.Chunk(s.window.Input, len(s.lastInput())) {
		copy(row[copy(row, m.previous):], m.Disturbance)
	}
	s.unbroken = 0
}

// prepend slides rows that end at the present into the window.
func (s *surroundings) prepend(lead ensemble.Window, states int) {
	inputs := len(s.lastInput())
	for t := range len(lead.State)/states - 1 {
		copy(s.window.State[len(s.window.State)-states:], lead.State[t*states:])
		s.slide(lead.Input[t*inputs:][:inputs], lead.State[(t+1)*states:][:states])
	}
}
