package wary

import (
	"fmt"
	"slices"

	"github.com/wary/wary/internal/input/screen"
)

// A Fault is something wrong with a variable's readings, or with the model's
// predictions of a state.
type Fault struct {
	Variable string    `json:"variable"`
	Kind     FaultKind `json:"kind"`
	Message  string    `json:"message"`

	// Step is the step of the episode at which the fault was found, and Cleared
	// the one at which it ended, if it has.
	Step    int  `json:"step"`
	Cleared *int `json:"cleared,omitempty"`
}

func (f *Fault) reason() string { return fmt.Sprintf("since step %d, %s", f.Step, f.Message) }

// A FaultKind says what is wrong.
type FaultKind string

// The kinds of fault. Readings with one of the first three are neither learned
// from nor acted on.
const (
	Impossible  FaultKind = "impossible"  // a reading is far outside its range
	Implausible FaultKind = "implausible" // it is a fault marker, or has jumped as never before
	Frozen      FaultKind = "frozen"      // it does not move when it should
	Silent      FaultKind = "silent"      // a state has had no reading for so long that its estimate is of no use
	Drift       FaultKind = "drift"       // the model keeps missing a state by more than it should
	Mismatch    FaultKind = "mismatch"    // and so badly that the fallback acts, if there is one
)

func (k FaultKind) ofModel() bool { return k == Drift || k == Mismatch }

// An event is a line of faults.jsonl: a fault that begins or ends.
type event struct {
	Row int `json:"row"` // of transitions.csv, from 1
	Fault
}

// alarms holds the faults in force: for a variable, at most one of its readings
// and one of the model.
type alarms struct {
	active  []Fault
	cleared []Fault // at the present step
	events  []event // of the present step
}

func (a *alarms) find(variable string, ofModel bool) int {
	return slices.IndexFunc(a.active, func(f Fault) bool { return f.Variable == variable && f.Kind.ofModel() == ofModel })
}

// begin moves on to another step.
func (a *alarms) begin() { a.cleared, a.events = nil, nil }

// set says what is now wrong with a variable's readings or predictions, where an
// empty kind is nothing. It asks for the message only if that is news.
func (a *alarms) set(now *moment, variable string, ofModel bool, kind FaultKind, message func() string) {
	var f Fault
	switch i := a.find(variable, ofModel); {
	case i < 0 && kind == "", i >= 0 && a.active[i].Kind == kind:
		return
	case kind == "":
		f = a.active[i]
		f.Cleared = new(now.step)
		a.cleared = append(a.cleared, f)
	default:
		f = Fault{Variable: variable, Kind: kind, Message: message(), Step: now.step}
	}
	a.apply(f)
	a.events = append(a.events, event{Row: now.row, Fault: f})
}

// apply takes in a fault that begins or ends. It never writes to a list that has been handed out.
func (a *alarms) apply(f Fault) {
	if i := a.find(f.Variable, f.Kind.ofModel()); i >= 0 {
		a.active = slices.Concat(a.active[:i], a.active[i+1:])
	}
	if f.Cleared == nil {
		a.active = append(slices.Clip(a.active), f)
	}
}

// sensors brings the alarms into line with the screen's verdicts.
func (a *alarms) sensors(now *moment) {
	for i, faulty := range now.faulty {
		if e := now.estimator; i < len(now.state) && e.silent(i) && !faulty {
			a.set(now, now.screen.Variable(i).Name, false, Silent, func() string { return e.describeSilence(i) })
			continue
		}
		var kind screen.Kind
		if faulty {
			kind = now.screen.Verdict(i).Kind
		}
		a.set(now, now.screen.Variable(i).Name, false, FaultKind(kind), func() string { return now.screen.Describe(i) })
	}
}
