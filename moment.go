package wary

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/control/policy"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/internal/input/screen"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// A moment is what the observer makes of one observation. The other parts read it.
type moment struct {
	// Its place in the run.
	row     int // observations so far
	steps   int // transitions so far
	starts  int // episodes begun so far
	stretch int // numbers the unbroken runs of rows
	step    int // of the episode, which the schedules count
	periods int // since the moment before
	seq     *int64
	number  int64 // where seq points
	time    float64

	first, ended bool // of an episode
	repeat       bool // it has been kept already
	showPlan     bool
	noLearn      bool   // from the transition that led here
	withheld     bool   // the plant's permission
	advisory     []bool // [action]: it is not wary's to move

	// What was read: the states, the actions that led here, and the disturbances.
	readings []float64
	age      []int                // [state]: the steps by which its reading is late
	unread   []bool               // [state]: it has had no reading in the episode, so that its value is a guess
	expected []screen.Expectation // of the states; empty if no model predicted them
	screen   *screen.Screen       // as it stands after the readings
	faulty   []bool               // [reading]
	unusable []bool               // [reading]: no formula may read it: it is faulty, unread or long silent
	blind    int                  // moments in succession with a faulty state or disturbance

	// What may be acted on: the values in the slots of the objective's Layout,
	// with an estimate in place of each faulty or missing reading.
	vars                                   []float64
	state, disturbance, setpoint, previous []float64 // parts of vars

	held   []int     // steps for which each previous action has had its value
	excess []float64 // how far each state is past its limit
	breach []float64 // how far the step that led here was past each constraint
	tables tableChange

	transition transition // from the moment before
	continues  bool       // it is one whole step of the plant, under a known action
	linked     bool       // and every reading in it is sound, so that it is learned from
	condemned  int        // earlier transitions that prove to have had a frozen reading
	doubted    int        // the last transitions, which may yet prove so

	*surroundings
	faults    *alarms
	estimator *estimator
	veto      string // why only the fallback may act, if that is so
	changedAt int    // transitions before the model began to miss badly, if it does
}

func newMoment(p *problem.Problem, l *formula.Layout, s *surroundings, faults *alarms, e *estimator) *moment {
	v, readings := make([]float64, l.Len()), l.Setpoint()
	return &moment{
		readings: make([]float64, readings), faulty: make([]bool, readings), screen: screen.New(screen.Variables(p)),
		expected: make([]screen.Expectation, 0, len(l.States)), excess: make([]float64, len(l.States)),
		age: make([]int, len(l.States)), unread: make([]bool, len(l.States)), unusable: make([]bool, readings), estimator: e,
		advisory: make([]bool, len(p.Actions)), breach: make([]float64, len(p.Constraints)), held: slices.Repeat([]int{forever}, len(p.Actions)),
		vars: v, state: v[:l.Action()], disturbance: v[l.Disturbance():l.Setpoint()], setpoint: v[l.Setpoint():l.NextState()], previous: v[l.PrevAction():],
		transition: transition{vars: make([]float64, l.Len()), input: make([]float64, readings-len(l.States))}, surroundings: s, faults: faults,
	}
}

// stamp copies an observation's seq, its time and what it asks for.
func (m *moment) stamp(o *plant.Observation) {
	m.seq, m.time, m.showPlan, m.noLearn, m.withheld = nil, math.NaN(), o.Plan, o.NoLearn, o.Withheld
	if o.Seq != nil {
		m.number, m.seq = *o.Seq, &m.number
	}
	if o.Time != nil {
		m.time = *o.Time
	}
}

// forever is more steps than any action need be held.
const forever = 1 << 30

// heldBefore returns the steps for which action i has already had a value.
func (m *moment) heldBefore(p *problem.Problem, i int, value float64) int {
	if !policy.Same(&p.Actions[i], value, m.previous[i]) {
		return 0
	}
	return m.held[i]
}

// read returns the readings by role.
func (m *moment) read() (state, action, disturbance []float64) {
	s, d := len(m.state), len(m.readings)-len(m.disturbance)
	return m.readings[:s], m.readings[s:d], m.readings[d:]
}

// measured returns the first part of the moment's row. It shares the moment's slices.
func (m *moment) measured() rundir.Measured {
	state, _, disturbance := m.read()
	row := rundir.Measured{Episode: m.stretch, Step: m.step, Seq: m.seq, Time: m.time, State: state, Disturbance: disturbance, Setpoint: m.setpoint}
	if m.estimator.wanted {
		row.State, row.Readings, row.Age = m.state, state, m.age
	}
	return row
}

func (m *moment) soundState() bool { return !slices.Contains(m.faulty[:len(m.state)], true) }

// A transition is the step between two moments.
type transition struct {
	vars       []float64 // in the slots of the objective's Layout
	input      []float64 // the actions and disturbances, as a model sees them
	reward     float64   // the plant's own, or else the formula's; NaN if there is none
	formula    float64
	terminated bool
}

func (t *transition) join(p *problem.Problem, l *formula.Layout, from, to *moment) {
	copy(t.vars, from.vars)
	copy(t.vars[l.Action():], to.previous)
	copy(t.vars[l.NextState():], to.state)
	copy(t.vars[l.NextSetpoint():], to.setpoint)
	inputBetween(p, t.input, from, to)
}

// inputBetween writes the actions and disturbances of the step between two moments.
// Under planner.delay an action is its mean over the step or, if it has a list of
// values, that of the greater part. So a model never learns the delay, for which
// the planner allows.
func inputBetween(p *problem.Problem, input []float64, from, to *moment) {
	copy(input[copy(input, to.previous):], from.disturbance)
	for i := 0; p.Planner.Delay > 0 && from.linked && i < len(p.Actions); i++ {
		if share := p.Planner.Delay / p.Step; len(p.Actions[i].Values) == 0 {
			input[i] += share * (from.previous[i] - input[i])
		} else if share > 0.5 {
			input[i] = from.previous[i]
		}
	}
}
