package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/control/rundir"
)

// An event is something that happened at a row.
type event struct {
	Row   int
	Rows  [2]int // the stretch that it belongs to
	Where string
	Tone  tone
	Text  string
	order int // of its telling
}

// A chronicle finds and keeps a run's events, in bounded space: the first and the
// latest of each kind, so that routine ones never crowd out the rest.
type chronicle struct {
	kinds    map[string][]event
	told     int
	breaches []*breach     // of each state and constraint that has been past its limit
	fallback *event        // under way
	outage   *rundir.Event // of the bus, while it lasts
	outages  int
}

const firstEvents, latestEvents = 10, 30 // of a kind

func (c *chronicle) tell(kind string, e event) {
	if c.kinds == nil {
		c.kinds = map[string][]event{}
	}
	if c.told++; e.Rows[0] == 0 {
		e.Rows = [2]int{e.Row, e.Row}
	}
	e.order = c.told
	if c.kinds[kind] = append(c.kinds[kind], e); len(c.kinds[kind]) > firstEvents+latestEvents {
		c.kinds[kind] = slices.Delete(c.kinds[kind], firstEvents, firstEvents+1)
	}
}

// list returns the events in order, with those still under way and each limit's worst breach.
func (c *chronicle) list() (events []event) {
	events = slices.Concat(slices.Collect(maps.Values(c.kinds))...)
	for _, b := range c.breaches {
		for _, x := range []*excursion{b.worst, b.open} {
			for _, e := range x.events() {
				if !slices.ContainsFunc(events, func(old event) bool { return old.Row == e.Row && old.Text == e.Text }) {
					events = append(events, e)
				}
			}
		}
	}
	if c.fallback != nil {
		events = append(events, c.fallbackEvent())
	}
	slices.SortFunc(events, func(a, b event) int { return cmp.Or(a.Row-b.Row, a.order-b.order, strings.Compare(a.Text, b.Text)) })
	return events
}

// A breach sums up the rows at which a state was past a limit, or a constraint was broken.
type breach struct {
	name        string
	rows, times int
	last        int // row
	open, worst *excursion
}

// An excursion is one unbroken stretch of a breach.
type excursion struct {
	name, unit  string
	start, peak moment
	last        int // row
}

// A moment is a row past a limit.
type moment struct {
	row                  int
	value, bound, excess float64 // a constraint has the excess alone
	constraint           bool
	action               []float64
	actions              []string
}

// add takes in the next row.
func (c *chronicle) add(s *sample) {
	for _, l := range s.limits {
		state := &s.problem.States[l.State]
		if excess := l.Excess(s.State, s.Setpoint); excess > 0 && !s.faulty(state.Name) {
			c.pass(s, state.Name, state.Unit, moment{value: s.State[l.State], bound: l.Bound(s.Setpoint), excess: excess})
		}
	}
	for i, excess := range s.breach {
		if excess > 0 {
			c.pass(s, s.problem.Constraints[i].Name, "", moment{excess: excess, constraint: true})
		}
	}
	for _, b := range c.breaches {
		if b.open != nil && b.last < s.number {
			c.close(b)
		}
	}
	switch acts := s.acting() == wary.Fallback; {
	case acts && c.fallback == nil:
		c.fallback = &event{Row: s.number, Rows: [2]int{s.number, s.number}, Tone: mixed, Text: s.reason}
	case acts:
		c.fallback.Rows[1] = s.number
	case c.fallback != nil:
		c.tell("fallback", c.fallbackEvent())
		c.fallback = nil
	}
}

func (c *chronicle) pass(s *sample, name, unit string, m moment) {
	i := slices.IndexFunc(c.breaches, func(b *breach) bool { return b.name == name })
	if i < 0 {
		i, c.breaches = len(c.breaches), append(c.breaches, &breach{name: name})
	}
	b := c.breaches[i]
	if b.open != nil && s.Step == 0 {
		c.close(b)
	}
	if b.open == nil || m.excess > b.open.peak.excess {
		m.row, m.action, m.actions = s.number, slices.Clone(s.action()), s.problem.ActionNames()
		if b.open == nil {
			b.open, b.times = &excursion{name: name, unit: unit, start: m}, b.times+1
		}
		if b.open.peak = m; b.worst == nil || m.excess > b.worst.peak.excess {
			b.worst = b.open
		}
	}
	b.rows, b.last, b.open.last = b.rows+1, s.number, s.number
}

func (c *chronicle) close(b *breach) {
	for i, e := range b.open.events() {
		c.tell(fmt.Sprint("breach ", i), e)
	}
	b.open = nil
}

// events tells of an excursion's start and, if that is another row, of its peak.
func (x *excursion) events() []event {
	if x == nil {
		return nil
	}
	e := event{Row: x.start.row, Rows: [2]int{x.start.row, x.last}, Tone: poor}
	what := fmt.Sprintf("%s passed its limit of %s", x.name, withValue(x.start.bound, x.unit))
	if x.start.constraint {
		what = "The constraint " + x.name + " was broken"
	}
	e.Text = fmt.Sprintf("%s, for %s: %s.", what, counted(x.last-x.start.row+1, "step"), x.describe(x.start))
	if x.peak.row == x.start.row {
		return []event{e}
	}
	peak := e
	peak.Row, peak.Text = x.peak.row, fmt.Sprintf("The breach of %s peaked: %s.", x.name, x.describe(x.peak))
	return []event{e, peak}
}

func (x *excursion) describe(m moment) string {
	const mostActions = 6
	text := strings.TrimSpace(number(m.excess)+" "+x.unit) + " past"
	if !m.constraint {
		text = fmt.Sprintf("%s = %s, %s", x.name, precise(m.value), text)
	}
	for i, v := range m.action[:min(len(m.action), mostActions)] {
		text += fmt.Sprintf(", %s = %s", m.actions[i], precise(v))
	}
	return text
}

// precise writes a value as the cursor does: to six digits, or to the unit if that is more.
func precise(v float64) string {
	text := strconv.FormatFloat(v, 'g', 6, 64)
	if strings.Contains(text, "e+0") {
		text = strconv.FormatFloat(v, 'f', 2, 64)
	}
	return strings.Replace(text, "-", "−", 1)
}

func withValue(v float64, unit string) string { return strings.TrimSpace(precise(v) + " " + unit) }

func (c *chronicle) fallbackEvent() event {
	e := *c.fallback
	if e.Text != "" {
		e.Text = ": " + e.Text
	}
	e.Text = "The fallback acted for " + counted(e.Rows[1]-e.Rows[0]+1, "step") + e.Text + "."
	return e
}

func (c *chronicle) tellFault(f faultLine) {
	e := event{Row: f.Row, Tone: mixed, Text: sentence(f.Message)}
	if f.Cleared != nil {
		e.Tone, e.Text = neutral, fmt.Sprintf("The fault in %s (%s) cleared.", f.Variable, f.Kind)
	}
	c.tell("fault "+string(e.Tone), e)
}

func (c *chronicle) tellChange(e rundir.Event) {
	t := neutral
	switch e.Kind {
	case rundir.FallbackEvent:
		return // the rows tell of it
	case rundir.FailureEvent:
		t = poor
	case rundir.InterruptEvent:
		t = mixed
	case rundir.BusEvent:
		if c.outage = nil; e.Status != rundir.BusOK {
			t, c.outage, c.outages = mixed, &e, c.outages+1
		}
	case rundir.StartEvent:
		c.outage = nil
	}
	c.tell(string(e.Kind), event{Row: e.Row, Tone: t, Text: sentence(e.Message)})
}

// sentence ends a message with a full stop, and cuts the middle out of a long one.
// It adds no capital, since a message may begin with a variable's name.
func sentence(message string) string {
	const longest = 600
	if runes := []rune(message); len(runes) > longest {
		message = string(runes[:longest/3]) + " … " + string(runes[len(runes)-2*longest/3:])
	}
	return strings.TrimSuffix(strings.TrimSpace(message), ".") + "."
}
