package rundir

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/wary/wary/problem"
)

// A Row is a line of transitions.csv. A number that is not known is NaN.
//
// A row is written in two parts. What was measured goes to disk at once, which
// completes the transition before it. What was done is known only at the next
// measurement, since the plant may have applied something else.
type Row struct {
	Measured
	Acted
}

// Clone returns a copy that shares nothing with the row.
func (r *Row) Clone() Row {
	c := *r
	for _, values := range []*[]float64{&c.State, &c.Readings, &c.Disturbance, &c.Setpoint, &c.Action, &c.Advised} {
		*values = slices.Clone(*values)
	}
	if c.Age = slices.Clone(c.Age); c.Seq != nil {
		c.Seq = new(*c.Seq)
	}
	return c
}

// Measured is the first part of a row.
type Measured struct {
	Episode, Step int // an unbroken run of rows, from 1; the step of the schedules
	Seq           *int64
	Time          float64

	State, Disturbance, Setpoint []float64

	// These are nil if every state is measured always. Otherwise State holds
	// estimates of the others.
	Readings []float64 // [state], as they came
	Age      []int     // [state]: the steps by which each was late
}

// Acted is the second part of a row. An episode's last row has a nil Action.
type Acted struct {
	Action     []float64
	Reward     float64
	Terminated bool
	Source     string  // base, planner, fallback or External; empty if the agent had no action
	Policy     string  // base or planner: the kind of episode, outside serve
	Expected   float64 // the plan's J
	Novelty    float64
	PlanMS     float64
	NoLearn    bool // the plant asked to keep the step out of training

	// What wary answered. A row may have these without an Action, and one of version 1 has none.
	Mode    string    // auto, advise or mixed
	Adviser string    // base, planner or fallback
	Advised []float64 // nil if it had no action
}

// External is the source of an action that another controller chose, while wary advised.
const External = "external"

// Mixed is the mode of a row at which wary moved only some of the actions.
const Mixed = "mixed"

// Planned reports whether the planner answered, even if only with advice.
func (a *Acted) Planned() bool { return a.Source == "planner" || a.Adviser == "planner" }

// columns lays a row out.
type columns struct {
	names     []string
	counts    [4]int // states, disturbances, setpoints, actions
	estimated []int  // the states that have an estimate and an age, after the setpoints
	later     string // the headings that version 2 added
}

const (
	leading  = "run.episode,run.step,run.seq,run.time,"
	trailing = ",run.reward,run.terminated,run.source,run.policy,run.expected,run.novelty,run.plan_ms"
)

func newColumns(p *problem.Problem) columns {
	c := columns{
		names:  slices.Concat(p.StateNames(), p.DisturbanceNames(), p.SetpointNames()),
		counts: [4]int{len(p.States), len(p.Disturbances), len(p.Setpoints), len(p.Actions)},
	}
	for i, s := range p.States {
		if s.Estimated() {
			c.names, c.estimated = append(c.names, s.Name+".estimate", s.Name+".age"), append(c.estimated, i)
		}
	}
	c.names = append(c.names, p.ActionNames()...)
	c.later = ",run.learn,run.mode,run.adviser"
	for _, a := range p.Actions {
		c.later += "," + a.Name + ".advised"
	}
	return c
}

func (c columns) version1() columns {
	c.later = ""
	return c
}

// header needs no quoting, and is safe in a spreadsheet: names are identifiers.
func (c columns) header() string { return leading + strings.Join(c.names, ",") + trailing + c.later }
func (c columns) measured() int  { return strings.Count(leading, ",") + len(c.names) - c.counts[3] }
func (c columns) acted() int {
	return c.counts[3] + strings.Count(trailing, ",") + strings.Count(c.later, ",")
}

// mend keeps a torn line's first part if that is whole: it ends in a comma.
func (c columns) mend(torn []byte) []byte {
	cells := bytes.SplitN(torn, []byte(","), c.measured()+1)
	if len(cells) <= c.measured() {
		return nil
	}
	return c.appendActed(slices.Clone(torn[:len(torn)-len(cells[c.measured()])]), nil)
}

// appendActed ends a row. Done may be nil, or have no Action.
func (c columns) appendActed(line []byte, done *Acted) []byte {
	blank := func(cells int) {
		for range cells {
			line = append(line, ',')
		}
	}
	words := func(cells ...string) {
		for _, cell := range cells {
			line = append(append(line, cell...), ',')
		}
	}
	switch {
	case done == nil:
		blank(c.acted())
	case done.Action == nil:
		blank(c.counts[3] + strings.Count(trailing, ",") + 1)
	default:
		line = appendNumbers(appendNumbers(line, 64, done.Action...), 64, done.Reward)
		words(digit(done.Terminated), done.Source, done.Policy)
		line = appendNumbers(line, 32, done.Expected, done.Novelty, done.PlanMS)
		words(digit(!done.NoLearn))
	}
	if done != nil {
		words(done.Mode, done.Adviser)
		line = appendNumbers(line, 64, done.Advised...)
		blank(c.counts[3] - len(done.Advised))
	}
	line[len(line)-1] = '\n'
	return line
}

func digit(b bool) string {
	if b {
		return "1"
	}
	return "0"
}

func appendNumbers(line []byte, bits int, values ...float64) []byte {
	for _, v := range values {
		if !math.IsNaN(v) {
			line = strconv.AppendFloat(line, v, 'g', -1, bits)
		}
		line = append(line, ',')
	}
	return line
}

// Record ends the last row with what was done, which may be nil or have no
// Action, and starts the next row. It writes both or neither.
func (d *Dir) Record(done *Acted, m *Measured) error {
	line := d.line[:0]
	if d.open {
		line = d.columns.appendActed(line, done)
	}
	line = append(strconv.AppendInt(line, int64(m.Episode), 10), ',')
	line = append(strconv.AppendInt(line, int64(m.Step), 10), ',')
	if m.Seq != nil {
		line = strconv.AppendInt(line, *m.Seq, 10)
	}
	line = appendNumbers(append(line, ','), 64, m.Time)
	readings := m.State
	if m.Readings != nil {
		readings = m.Readings
	}
	for _, values := range [...][]float64{readings, m.Disturbance, m.Setpoint} {
		line = appendNumbers(line, 64, values...)
	}
	for s := range m.Readings {
		if d.problem.States[s].Estimated() {
			if line = appendNumbers(line, 64, m.State[s]); m.Age[s] > 0 {
				line = strconv.AppendInt(line, int64(m.Age[s]), 10)
			}
			line = append(line, ',')
		}
	}
	d.line = line
	err := d.transitions.append(line)
	d.open = d.open || err == nil
	return err
}

// Rescued reports whether another program deleted or replaced transitions.csv,
// which was then put back.
func (d *Dir) Rescued() bool { return d.transitions.rescued }

// EndEpisode leaves the last row without an action. Answered, which may be nil,
// has the advice that was given for it.
func (d *Dir) EndEpisode(answered *Acted) error {
	if !d.open {
		return nil
	}
	err := d.transitions.append(d.columns.appendActed(d.line[:0], answered))
	d.open = err != nil
	return err
}
