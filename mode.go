package wary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/control/rundir"
)

// A Mode says who moves an action.
type Mode string

// The modes of an action.
const (
	Advise Mode = "advise" // another controller does; wary learns from that, and says what it would do
	Auto   Mode = "auto"   // wary does
)

func (m Mode) check() error {
	if m != Advise && m != Auto {
		return bad.Input("the mode is %.40q; it must be %q or %q", string(m), Advise, Auto)
	}
	return nil
}

// Modes returns each action's mode, in the problem's order.
func (a *Agent) Modes() []Mode {
	if a.observer == nil {
		return nil
	}
	return slices.Clone(a.observer.modes)
}

// SetMode puts the named actions in a mode, or all of them, from the next Step.
//
// An action that goes to Auto moves on from what was last Applied, within its
// max_change. While some are in Auto, plans take the others to stand still. Auto is
// refused while there is neither a model to plan on nor a base policy.
func (a *Agent) SetMode(mode Mode, actions ...string) error {
	if err := cmp.Or(a.usable(), mode.check()); err != nil {
		return err
	}
	if mode == Advise && a.journal.policy != "" {
		return errRunAdvises
	}
	names, modes := a.problem.ActionNames(), a.Modes()
	if len(actions) == 0 {
		actions = names
	}
	for _, name := range actions {
		i := slices.Index(names, name)
		if i < 0 {
			return bad.Input("there is no action %.40q%s", name, bad.Hint(name, names))
		}
		modes[i] = mode
	}
	if slices.Equal(modes, a.observer.modes) {
		return nil
	}
	if why := a.controller.lacks(a.learner.model, a.learner.finding); mode == Auto && why != "" {
		return bad.Input("the mode stays as it is: %s", why)
	}
	return a.enter(modes)
}

var errRunAdvises = bad.Input("a run of episodes applies every action, so none can be in the mode advise; set the mode to auto first")

// enter records new modes, and then takes them up. Control is given up even if
// that cannot be recorded.
func (a *Agent) enter(modes []Mode) error {
	e := rundir.Event{Kind: rundir.ModeEvent, Modes: map[string]string{}, Message: "The mode is " + string(modes[0])}
	var each []string
	for i, name := range a.problem.ActionNames() {
		e.Modes[name], each = string(modes[i]), append(each, fmt.Sprintf("%s for %s", modes[i], name))
	}
	if slices.Contains(modes, Advise) && slices.Contains(modes, Auto) {
		e.Message = "The mode is " + strings.Join(each, ", ")
	}
	err := a.journal.commit(e)
	for i, mode := range modes {
		action := &a.problem.Actions[i]
		if err == nil && mode == Auto && a.observer.modes[i] == Advise && action.MaxChange == 0 && action.Values == nil {
			a.journal.warn("action " + action.Name + " has no max_change, so it may jump as wary takes it over")
		}
		if err == nil || mode == Advise {
			a.observer.modes[i] = mode
		}
	}
	a.learner.vetting = a.learner.vetting || a.learner.model == nil && slices.Contains(modes, Advise) && !a.problem.Planner.AllowUnidentified
	return err
}

// takeUpModes starts from the modes that a resumed run had, if any. Options.Mode
// can lower them, and never raises them.
func (a *Agent) takeUpModes(kept map[string]string, last *rundir.Row) error {
	modes, asked := a.observer.modes, a.options.Mode
	for i, name := range a.problem.ActionNames() {
		if kept != nil && kept[name] != string(Auto) || kept == nil && last.Mode != "" && last.Mode != string(Auto) && a.journal.permitted {
			modes[i] = Advise
		}
	}
	advising := slices.Contains(modes, Advise)
	switch {
	case asked == Auto && advising:
		a.journal.warn("the run was advising when it stopped, and a restart never raises the mode; set it to auto once wary is running")
	case asked != "" && kept == nil, asked == Advise && slices.Contains(modes, Auto):
		return a.enter(slices.Repeat([]Mode{asked}, len(modes)))
	}
	a.learner.vetting = a.learner.vetting || advising && !a.problem.Planner.AllowUnidentified
	return nil
}

// modeOf sums up which actions are advisory, as transitions.csv does.
func modeOf(advisory []bool) string {
	switch {
	case !slices.Contains(advisory, true):
		return string(Auto)
	case slices.Contains(advisory, false):
		return rundir.Mixed
	}
	return string(Advise)
}
