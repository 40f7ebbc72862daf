// Package effect decides from a log alone whether it shows what each action
// does, and how precisely.
//
// Under a controller an action answers the states, so that it moves with them
// whatever its effect is. Only the movement that is its own, which the states'
// past does not explain, can tell cause from effect (Ljung, System
// Identification, chapter 13). Noise on the logged action looks like such
// movement, but does nothing. So an action is identified if it has movement of
// its own, and that movement helps to predict some state.
//
// Everything here is linear least squares, and owes nothing to the ensemble.
package effect

import (
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/problem"
)

// A Finding says what a log shows of one action's effect on one state.
type Finding string

// The findings. The last four are causes for which an action is unidentified,
// and hold for every state alike.
const (
	Seen     Finding = "seen"      // the action's own movement shows in the state
	NoneSeen Finding = "none_seen" // it has such movement, and the state does not answer
	Untested Finding = "untested"  // there are too few rows to tell
	Known    Finding = "known"     // the problem's equations give it, whatever the log shows

	Constant Finding = "constant" // it never moves
	Feedback Finding = "feedback" // it only answers the states and disturbances, but for what may be noise
	Tied     Finding = "tied"     // it only moves with other actions
	Faint    Finding = "faint"    // it moves little, and that shows in no state
)

// Unidentified reports whether the log leaves the effect open.
func (f Finding) Unidentified() bool {
	return f == Constant || f == Feedback || f == Tied || f == Faint
}

// A Study is the analysis of one log.
type Study struct {
	Findings [][]Finding // [action][state]
	Partner  []int       // [action]: the action that a Tied one is most like
	Linear   *Linear     // nil if there are too few rows for so many variables
	Closed   bool        // some action answers the states, whatever else it does

	*record
}

// Examine studies d, which holds p's variables and at least one transition. It
// follows step responses for so many steps.
func Examine(p *problem.Problem, d *series.Data, steps int) *Study {
	var isAngle []bool
	for _, s := range p.States {
		isAngle = append(isAngle, s.Angle)
	}
	actions := len(p.Actions)
	episodes := liveliest(d, actions, mostRows(d.States+d.Inputs))
	s := &Study{record: newRecord(episodes, d.States, actions, d.Inputs, isAngle), Partner: make([]int, actions)}
	s.identify(p.Actions, steps)
	return s
}

// The columns of a regression are limited by the rows, and by time.
const (
	rowsPerColumn = 4
	usualColumns  = 160
	fewestSpans   = 4 // of each variable, however many there are: enough for a PID controller
	mostColumns   = 1024
)

// mostRows keeps a regression to a few tenths of a second.
func mostRows(variables int) int {
	columns := min(max(usualColumns, fewestSpans*variables), mostColumns)
	return max(800e6/(columns*columns), rowsPerColumn*columns)
}

// spansEach returns how many spans of each variable's past a regression can afford,
// with so many rows for each column.
func (r *record) spansEach(rowsEach int) int {
	variables := len(r.scale)
	columns := min(max(usualColumns, (1+fewestSpans)*variables), mostColumns, len(r.rows)/rowsEach)
	return max(columns/variables-1, 1)
}
