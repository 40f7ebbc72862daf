package effect

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/problem"
)

// A Table has an effect for each action and state: the first action's on every
// state, then the second's. A nil Table claims nothing.
type Table []Effect

// An Effect is a model's response of one state to a step in one action, with
// what its training data showed of that.
type Effect struct {
	Action     string  `json:"action"`
	State      string  `json:"state"`
	Finding    Finding `json:"finding"`
	Identified bool    `json:"identified"` // the finding is Seen, NoneSeen or Known

	// Response is at 5 steps, at 20, and then as far ahead as the data warrants, if that is further.
	Response []Point `json:"response"`

	// The timing is in steps, and nil unless the effect was Seen, or is Known and not zero.
	DeadTime *int `json:"dead_time"` // in which the state does not yet move
	Settling *int `json:"settling"`  // from which it stays within 5% of its end; nil if it goes on moving

	With   string  `json:"with,omitempty"`   // the action to which this one is Tied
	Dither float64 `json:"dither,omitempty"` // a test signal that would suit an unidentified action
}

// A Point is the change in a state some steps after a step in an action, for each unit of that step.
type Point struct {
	Steps    int         `json:"steps"`
	Change   float64     `json:"change"`
	Interval *[2]float64 `json:"interval"` // 90%; nil where the data puts no bound on it
}

// Unidentified reports whether the data showed no action's effect on some state
// that p is to control, and left one open. A state that every action was seen to
// leave alone does not count, unless all are such.
func (t Table) Unidentified(p *problem.Problem) bool { return t.blind(p) != nil }

// Untested reports whether the data was too short to show any action's effect on
// some state that p is to control.
func (t Table) Untested(p *problem.Problem) bool {
	return slices.ContainsFunc(controlled(p), func(state string) bool { return !t.none(state, Untested) && t.none(state, Seen, Known) })
}

// none reports whether no effect on a state, or on any for "", has one of some findings.
func (t Table) none(state string, findings ...Finding) bool {
	return !slices.ContainsFunc(t, func(e Effect) bool {
		return (state == "" || e.State == state) && slices.Contains(findings, e.Finding)
	})
}

// blind returns the states that make a model unidentified.
func (t Table) blind(p *problem.Problem) (states []string) {
	if t == nil || t.none("", Constant, Feedback, Tied, Faint) && !t.none("", Seen, Untested, Known) {
		return nil
	}
	for _, state := range controlled(p) {
		if t.none(state, Seen, Untested, Known) {
			states = append(states, state)
		}
	}
	return states
}

// controlled returns the states that p's reward, limits and ending read. With no
// formula for the reward, that may be any.
func controlled(p *problem.Problem) (states []string) {
	sources, layout := []string{p.Reward, p.Terminal, p.Done}, p.Layout()
	for _, c := range p.Constraints {
		sources = append(sources, c.Formula)
	}
	var read []int // slots
	for _, source := range sources {
		if f, err := formula.Compile(source, layout.RewardScope()); err == nil { // one that is empty reads nothing
			read = append(read, f.Slots()...)
		}
	}
	for i, s := range p.States {
		if p.Reward == "" || s.Limit != nil || slices.Contains(read, layout.State()+i) || slices.Contains(read, layout.NextState()+i) {
			states = append(states, s.Name)
		}
	}
	return states
}

// Finding says what the data left open and what test would settle it, in
// clauses that start in lower case and have no full stop. It is empty if nothing
// was left open, and never if the model is Unidentified.
func (t Table) Finding(p *problem.Problem) string {
	if gap := t.Gap(p); gap != "" {
		return gap + "; " + t.Remedy()
	}
	return ""
}

// Gap is the first half of the Finding: what the data left open.
func (t Table) Gap(p *problem.Problem) string {
	var actions, causes []string
	for _, e := range t.open() {
		actions = append(actions, e.Action)
		switch e.Finding {
		case Constant:
			causes = append(causes, e.Action+" never moves")
		case Feedback:
			causes = append(causes, e.Action+" merely follows the state, as under a controller")
		case Faint:
			causes = append(causes, e.Action+" moves so little that it may be noise, and shows in no state")
		case Tied:
			causes = append(causes, e.Action+" only moves with "+e.With)
		}
	}
	blind := t.blind(p)
	switch {
	case blind != nil && actions == nil:
		return "the training data shows no action's effect on " + list(blind, "or") + ", though the actions move freely"
	case blind != nil:
		return fmt.Sprintf("the training data does not identify any action's effect on %s: %s", list(blind, "or"), list(causes, "and"))
	case actions != nil:
		return fmt.Sprintf("the training data does not identify the effect of %s: %s", list(actions, "or"), list(causes, "and"))
	}
	return ""
}

// Remedy is the second half of the Finding: the test that would settle it.
func (t Table) Remedy() string {
	var sizes []string
	for _, e := range t.open() {
		sizes = append(sizes, e.Action+" = "+strconv.FormatFloat(e.Dither, 'f', -1, 64))
	}
	if sizes == nil {
		return "check the columns, and record the plant for longer, with each action held for longer"
	}
	return fmt.Sprintf("record the plant with a test signal added to its controller's output, as learn.dither = {%s} does to learn.base, and fit again", strings.Join(sizes, ", "))
}

// open returns an effect of each unidentified action.
func (t Table) open() []Effect {
	open := slices.DeleteFunc(slices.Clone(t), func(e Effect) bool { return !e.Finding.Unidentified() })
	return slices.CompactFunc(open, func(a, b Effect) bool { return a.Action == b.Action })
}

// list joins the first few items as prose does.
func list(items []string, conjunction string) string {
	const most = 4
	if len(items) > most {
		items = append(slices.Clone(items[:most-1]), fmt.Sprint(len(items)-most+1, " more"))
	}
	last := len(items) - 1
	if last == 0 {
		return items[0]
	}
	return strings.Join(items[:last], ", ") + " " + conjunction + " " + items[last]
}

// Describes reports whether a table from a file is whole, and of p's variables.
func (t Table) Describes(p *problem.Problem) bool {
	if len(t) != len(p.Actions)*len(p.States) {
		return false
	}
	for i, e := range t {
		if e.Action != p.Actions[i/len(p.States)].Name || e.State != p.States[i%len(p.States)].Name ||
			e.With != "" && !slices.Contains(p.ActionNames(), e.With) ||
			!e.Finding.Unidentified() && !slices.Contains([]Finding{Seen, NoneSeen, Untested, Known}, e.Finding) ||
			len(e.Response) == 0 || !slices.EqualFunc(e.Response, t[0].Response, func(a, b Point) bool { return a.Steps == b.Steps }) ||
			slices.ContainsFunc(e.Response, func(at Point) bool { return at.Steps < 1 || at.Steps > MostSteps }) {
			return false
		}
	}
	return true
}
