package logs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/table"
	"github.com/wary/wary/problem"
)

// Roles name the columns or tags whose roles the user knows. With a state and an
// action among them, a draft leaves out all others.
type Roles struct{ States, Actions, Disturbances, Setpoints []string }

// A draft is a problem file in the making.
type draft struct {
	strings.Builder
	surveys []*survey
	guesses []*guess
	aligned bool    // variables have their own times
	period  float64 // the step; 0 if unknown
}

// Draft returns a commented problem file for a log in one or more files, with the
// columns that it found and its guesses at their roles. The settings are the user's, and stand.
func Draft(paths []string, settings problem.Log, known Roles) (toml string, err error) {
	var only []string
	if known.States != nil && known.Actions != nil {
		only = slices.Concat(known.States, known.Actions, known.Disturbances, known.Setpoints)
	}
	d := new(draft)
	for _, path := range paths {
		s, err := surveyFile(path, settings, only)
		if err != nil {
			return "", err
		}
		d.add(s, len(paths) > 1)
	}
	if err := d.guess(known); err != nil {
		return "", err
	}
	taken := names{}
	for _, g := range d.variables() {
		// A bad cell would only fail the fit, so say so now.
		if err := cmp.Or(g.column.Bad, g.unordered); err != nil {
			return "", err
		}
		g.from.doubts.Decimal = cmp.Or(g.from.doubts.Decimal, g.column.Guess.Decimal)
		g.name = taken.from(strings.TrimSuffix(g.Stem, " ValueY"), fmt.Sprintf("%s%d", g.role, g.index+1))
	}
	d.findPeriod()
	d.writeSurvey()
	d.writeVariables(d.writeReward(taken))
	d.writeLog()
	return d.String(), nil
}

// add takes in a file's columns, unless earlier files have them all.
func (d *draft) add(s *survey, several bool) {
	var fresh []*guess
	for _, g := range s.guesses {
		if several && s.long == nil && g.index == s.loneValue() && len(s.table.Headings) <= 3 {
			g.Name, g.Stem, g.reference = s.stem(), s.stem(), s.stem()
		}
		if !slices.ContainsFunc(d.guesses, func(old *guess) bool { return old.reference == g.reference }) {
			fresh = append(fresh, g)
		}
	}
	if d.surveys == nil || slices.ContainsFunc(fresh, func(g *guess) bool { return g.role == "" && g.n > 0 }) {
		d.surveys, d.guesses = append(d.surveys, s), append(d.guesses, fresh...)
		d.aligned = len(d.surveys) > 1 || s.long != nil || s.pens != nil
	}
}

// guess gives every column a role.
func (d *draft) guess(known Roles) error {
	first := d.surveys[0]
	for _, s := range d.surveys {
		if d.aligned && s.time == nil && s.rows > 0 {
			return s.untimed()
		}
	}
	if err := compare(d.guesses, d.aligned); err != nil {
		return err
	}
	for i, list := range [][]string{known.States, known.Actions, known.Disturbances, known.Setpoints} {
		for _, name := range list {
			if err := d.assign([]role{state, action, disturbance, setpoint}[i], name); err != nil {
				return err
			}
		}
	}
	for _, g := range d.guesses {
		if first.time == nil && g.role == "" && g.changes == 0 && g.lo > 0 && g.lo < 1e6 && periodName.MatchString(table.Fold(g.Stem)) {
			d.period = g.lo
			g.set(unused, "the step")
		}
	}
	if guessRoles(d.guesses); hasRole(d.guesses, state) && hasRole(d.guesses, action) {
		return nil
	}
	return bad.Input("%s: a log needs two columns of numbers besides the time: a state and an action; "+
		"if other files hold them, name those too, and if each row has one tag's value, set log.tag", first.path)
}

// assign gives a role to the column that the user named.
func (d *draft) assign(r role, name string) error {
	for _, s := range d.surveys {
		index, err := s.names().Find(name)
		if err != nil {
			return err
		}
		for _, g := range d.guesses {
			switch {
			case g.from != s || g.index != index:
			case g.why == asNamed:
				return bad.Input("--%s %s: it is named twice; give it one role", r, name)
			case g.n == 0:
				return cmp.Or(g.column.Bad, bad.Input("%s: %s has no numbers", s.path, s.describe(g.column)))
			default:
				g.set(r, asNamed)
				return nil
			}
		}
	}
	return bad.Input("%s: no column or tag %q for --%s%s", d.surveys[0].path, name, r, d.surveys[0].names().Hint(name))
}

// findPeriod takes the step from the rows or, if the states do not fill them, from the fastest state.
func (d *draft) findPeriod() {
	s, states := d.surveys[0], d.with(state)
	if s.time == nil {
		return
	}
	if !d.aligned && !slices.ContainsFunc(d.variables(), func(g *guess) bool { return g.scattered }) {
		var err error
		if d.period, err = s.pace(0); err != nil {
			s.settings.Time, s.settings.TimeUnit = noTime, ""
			s.warnf("the times repeat, so rows count as one step apart")
		}
		return
	}
	if slices.ContainsFunc(states, func(g *guess) bool { return g.ticking }) {
		states = slices.DeleteFunc(states, func(g *guess) bool { return !g.ticking })
	}
	for _, g := range states {
		if g.interval > 0 && g.interval < 1e8 {
			d.period = min(cmp.Or(d.period, g.interval), g.interval)
		}
	}
}

func (d *draft) variables() []*guess { return d.with(state, action, disturbance, setpoint) }

func (d *draft) with(roles ...role) []*guess {
	return slices.DeleteFunc(slices.Clone(d.guesses), func(g *guess) bool { return !slices.Contains(roles, g.role) })
}
