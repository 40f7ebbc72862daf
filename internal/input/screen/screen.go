// Package screen finds the readings that no working sensor gave. Logs, live
// control and a resumed run all pass their rows through it, in order.
//
// It judges each variable by its declared range and by its own past, so it needs
// no settings and no model. docs/safety.md states the rules for users.
package screen

import (
	"fmt"
	"math"
	"slices"

	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/problem"
)

// A Role is the kind of a variable.
type Role string

// The roles, in the order in which a row holds them.
const (
	State       Role = "state"
	Action      Role = "action"
	Disturbance Role = "disturbance"
)

// A Variable is one column of the rows.
type Variable struct {
	Role       Role
	Name       string
	Range      []float64 // what is possible or, for an action, what wary may choose; may be nil
	Bounded    bool      // an action has a range, if only one that moves
	Angle      bool
	StuckAfter *int
	Sparse     bool // many rows may have no reading, so it is judged from one reading to the next
	Roams      bool // its level means nothing, as a position's does, so an episode may begin anywhere
}

// Variables lists a problem's states, actions and disturbances.
func Variables(p *problem.Problem) (vars []Variable) {
	for _, s := range p.States {
		roams := s.Input != nil && !*s.Input && !s.Angle
		vars = append(vars, Variable{Role: State, Name: s.Name, Range: s.Range, Angle: s.Angle, StuckAfter: s.StuckAfter, Sparse: s.Estimated(), Roams: roams})
	}
	for _, a := range p.Actions {
		if len(a.Values) > 0 {
			a.Range = []float64{slices.Min(a.Values), slices.Max(a.Values)}
		}
		vars = append(vars, Variable{Role: Action, Name: a.Name, Range: a.Range, Bounded: a.Range != nil || a.MovingRange != nil})
	}
	for _, d := range p.Disturbances {
		vars = append(vars, Variable{Role: Disturbance, Name: d.Name, Range: d.Range, StuckAfter: d.StuckAfter})
	}
	return vars
}

// A Kind says what is wrong with a reading. It is empty for a sound one.
type Kind string

// The kinds of fault.
const (
	Impossible  Kind = "impossible"  // far outside the variable's range
	Implausible Kind = "implausible" // a fault marker, or a jump unlike any before it
	Frozen      Kind = "frozen"      // it does not move when it should
)

// A Verdict judges a variable's last reading, and may revise some before it.
type Verdict struct {
	Kind      Kind
	Condemned int // readings before this one that passed, and are now known to be frozen
	Pardoned  int // readings before this one that were set aside, and proved to be a real jump
}

// An Expectation is what a model predicted of a state's last step. Its deviation
// is infinite if the prediction is not to be judged by.
type Expectation struct{ Change, Deviation float64 }

// A Screen follows some variables from row to row. It does not allocate.
type Screen struct {
	sensors []sensor
}

// New returns a screen that has seen nothing.
func New(vars []Variable) *Screen {
	s := &Screen{make([]sensor, len(vars))}
	for i := range vars {
		s.sensors[i] = newSensor(&vars[i])
	}
	return s
}

// Set makes s a copy of another screen of the same variables, so that a row can
// be judged without being kept.
func (s *Screen) Set(other *Screen) { copy(s.sensors, other.sensors) }

// Rebound takes up new ranges for the actions. What the old ones allowed stays credible.
func (s *Screen) Rebound(vars []Variable) {
	for i := range s.sensors {
		c := &s.sensors[i]
		if c.Variable = &vars[i]; c.Role == Action && c.Range != nil {
			c.low, c.high = min(c.low, c.Range[0]), max(c.high, c.Range[1])
		}
	}
}

// Read judges a row that comes so many periods after the last. A NaN is no
// reading. Expected has an entry for each state, or is empty without a model.
func (s *Screen) Read(row []float64, periods int, expected []Expectation) {
	context := cue{periods: max(periods, 1)}
	for i := range s.sensors { // first the inputs, which may explain what the states do
		if c := &s.sensors[i]; c.Role != State {
			c.read(row[i], cue{periods: context.periods})
			context.surprise = max(context.surprise, c.surprise)
			context.pushed = context.pushed || c.Role == Action && c.pushed
		}
	}
	for i := range s.sensors {
		if c := &s.sensors[i]; c.Role == State {
			if context.modelled = len(expected) > 0 && !c.Sparse; context.modelled {
				context.Expectation = expected[i]
			}
			c.read(row[i], context)
		}
	}
}

// Restart begins an episode, whose first row may lie anywhere. A sensor that is
// at fault stays so while its reading is the same.
func (s *Screen) Restart() {
	for i := range s.sensors {
		s.sensors[i].restart()
	}
}

// Rewind forgets the last readings, and keeps what they showed of each sensor.
func (s *Screen) Rewind() {
	for i := range s.sensors {
		c := &s.sensors[i]
		*c = sensor{Variable: c.Variable, profile: c.profile, last: math.NaN(), trusted: c.trusted, fresh: true}
	}
}

// Study learns how each variable behaves from a model's training rows.
func (s *Screen) Study(d *series.Data) {
	row := make([]float64, len(s.sensors))
	for e := range d.Episodes {
		s.Restart()
		for t := range d.Steps(e) {
			copy(row[copy(row, d.Reading(e, t)):], d.Input(e, t))
			s.Read(row, 1, nil)
		}
	}
	s.Rewind()
}

// Verdict returns the judgement of variable i in the last row.
func (s *Screen) Verdict(i int) Verdict { return s.sensors[i].verdict }

// Describe says what is wrong with variable i in the last row.
func (s *Screen) Describe(i int) string {
	c := &s.sensors[i]
	name, is := string(c.Role), "is"
	if c.Role == Action {
		name, is = "the applied action", "is reported as"
	}
	name += " " + c.Name
	switch {
	case c.fault == Impossible:
		return fmt.Sprintf("%s is %g, far outside its range %v", name, c.last, c.Range)
	case c.fault == Frozen:
		return fmt.Sprintf("%s is frozen at %g, where it should have moved; if it may rest so, set its stuck_after = 0", name, c.last)
	case c.jump.readings == 0:
		return fmt.Sprintf("%s %s %g, which marks a failed sensor", name, is, c.last)
	case c.Role == Action && c.Range != nil:
		return fmt.Sprintf("%s %s %g, far outside its range %v; check its unit", name, is, c.last, c.Range)
	}
	return fmt.Sprintf("%s %s %g, implausibly far from its last sound reading of %g", name, is, c.last, c.trusted)
}

// Variable returns variable i.
func (s *Screen) Variable(i int) *Variable { return s.sensors[i].Variable }

// Trusted returns the last sound reading of variable i, or NaN.
func (s *Screen) Trusted(i int) float64 { return s.sensors[i].trusted }

// Credible reports whether variable i could ever take a value, as in a forecast.
func (s *Screen) Credible(i int, v float64) bool {
	c := &s.sensors[i]
	return !c.impossible(v) && !c.marker(v) && !(c.mature() && c.beyond(v) > wildSizes*c.size())
}

// Freeze declares variable i frozen at its last reading, as a model once did.
func (s *Screen) Freeze(i int) {
	if c := &s.sensors[i]; c.verdict.Kind != Frozen {
		c.freeze()
	}
}

// InDoubt returns the number of the last readings that may yet be condemned.
func (s *Screen) InDoubt() (readings int) {
	for i := range s.sensors {
		if c := &s.sensors[i]; c.mayFreeze() {
			readings = max(readings, c.repeats+1)
		}
	}
	return readings
}

// Times between rows, in periods. Jitter of half a period is common, and a lost
// row makes 2.
const (
	GapAbove    = 1.75
	RepeatBelow = 0.25
)

// Periods rounds the time between two rows, given in periods, to a whole number.
// Only rows that are 1 apart make a transition.
func Periods(elapsed float64) int {
	const longest = 1 << 30
	switch {
	case elapsed < RepeatBelow:
		return 0
	case elapsed <= GapAbove:
		return 1
	}
	return int(min(math.Round(elapsed), longest))
}
