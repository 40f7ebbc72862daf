package report

import (
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/base/chart"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

// A strip is one chart of a timeline: what it draws of each row.
type strip struct {
	axis   chart.Axis
	pens   []*pen
	shades []*shade
}

// A pen draws one value of each row.
type pen struct {
	chart.Series
	read  func(*sample) float64
	angle bool
	known bool // ahead of time, so that it goes on beside a plan

	exact []point     // in the timeline's exact ranges
	trace chart.Trace // the extremes of all rows
}

type point struct{ row, value float64 }

// A shade tints the rows at which something holds.
type shade struct {
	name, class string
	holds       func(*sample) bool
	spans       [][2]int
}

func (t *strip) draw(name string, mark chart.Mark, class string, read func(*sample) float64) *pen {
	t.pens = append(t.pens, &pen{Series: chart.Series{Name: name, Mark: mark, Class: class}, read: read})
	return t.pens[len(t.pens)-1]
}

func (t *strip) tint(name, class string, holds func(*sample) bool) {
	t.shades = append(t.shades, &shade{name: name, class: class, holds: holds})
}

func (t *strip) tintFaults(name string) {
	t.tint("faulty reading", "orange", func(s *sample) bool { return s.faulty(name) })
}

// variableStrips lays out each state with its limits and targets, then the
// actions, the disturbances, and the setpoints that belong to no state.
func variableStrips(p *problem.Problem, advice bool) (strips []*strip) {
	placed := map[string]bool{}
	for i := range shown(p.States) {
		strips = append(strips, stateStrip(p, i, placed))
	}
	for i := range shown(p.Actions) {
		strips = append(strips, actionStrip(&p.Actions[i], i, advice))
	}
	for i, d := range shown(p.Disturbances) {
		t := &strip{axis: chart.Axis{Label: "disturbance " + withUnit(d.Name, d.Unit)}}
		t.draw(d.Name, chart.Stairs, "purple", func(s *sample) float64 { return s.sound(d.Name, s.Disturbance[i]) }).known = true
		t.tintFaults(d.Name)
		strips = append(strips, t)
	}
	for i, setpoint := range shown(p.Setpoints) {
		if !placed[setpoint.Name] {
			t := &strip{axis: chart.Axis{Label: "setpoint " + withUnit(setpoint.Name, setpoint.Unit)}}
			t.draw(setpoint.Name, chart.Stairs, "green", func(s *sample) float64 { return s.Setpoint[i] }).known = true
			strips = append(strips, t)
		}
	}
	return strips
}

func stateStrip(p *problem.Problem, i int, placed map[string]bool) *strip {
	state := p.States[i]
	t := &strip{axis: chart.Axis{Label: withUnit(state.Name, state.Unit)}}
	for j, setpoint := range shown(p.Setpoints) {
		name := setpoint.Name
		if slices.ContainsFunc(state.Limit, func(b problem.Bound) bool { return b.Setpoint == name }) {
			placed[name] = true
		} else if tracks(p, state.Name, name) {
			placed[name] = true
			t.draw(name, chart.Stairs, "green", func(s *sample) float64 { return s.Setpoint[j] }).known = true
		}
	}
	for _, sign := range []float64{-1, 1} {
		t.draw("limit", chart.Stairs, "red dashed", func(s *sample) float64 {
			for _, l := range s.limits {
				if l.State == i && l.Sign == sign {
					return l.Bound(s.Setpoint)
				}
			}
			return math.NaN()
		}).known = true
	}
	wrapped := func(v float64) float64 {
		if state.Angle {
			return ensemble.Wrap(v)
		}
		return v
	}
	value := func(s *sample) float64 { return wrapped(s.sound(state.Name, s.State[i])) }
	if state.Estimated() {
		t.draw("estimated", chart.Line, "grey", value).angle = state.Angle
		t.draw("measured", chart.Dots, "ink thin", func(s *sample) float64 { return wrapped(s.sound(state.Name, s.Readings[i])) })
	} else {
		t.draw("measured", chart.Line, "ink", value).angle = state.Angle
	}
	t.tintFaults(state.Name)
	t.tint("past its limit", "red", func(s *sample) bool {
		for _, l := range s.limits {
			if l.State == i && l.Excess(s.State, s.Setpoint) > 0 && !s.faulty(state.Name) {
				return true
			}
		}
		return false
	})
	return t
}

func actionStrip(a *problem.Action, i int, advice bool) *strip {
	t := &strip{axis: chart.Axis{Label: "action " + withUnit(a.Name, a.Unit), Include: a.Range}}
	of := func(action []float64) float64 {
		if action == nil {
			return math.NaN()
		}
		return action[i]
	}
	if advice {
		t.draw("advised", chart.Stairs, "sky", func(s *sample) float64 { return of(s.Advised) })
	}
	t.draw("applied", chart.Stairs, "blue", func(s *sample) float64 { return of(s.action()) })
	t.tint("fallback", "orange", func(s *sample) bool { return s.acting() == wary.Fallback })
	return t
}

// decisionStrips follows the reward, and each plan's novelty and time.
func decisionStrips() (reward, novelty, time *strip) {
	setting := func(v float64) float64 {
		if v == 0 {
			return math.NaN()
		}
		return v
	}
	reward = &strip{axis: chart.Axis{Label: "reward"}}
	reward.draw("earned", chart.Line, "blue thin", func(s *sample) float64 { return s.Reward })

	novelty = &strip{axis: chart.Axis{Label: "novelty, where 1 is the edge of the data", Include: []float64{0, 1}}}
	novelty.draw("novelty", chart.Line, "purple thin", func(s *sample) float64 { return s.Novelty })
	novelty.draw("max_novelty", chart.Stairs, "red dashed", func(s *sample) float64 { return setting(s.problem.Planner.MaxNovelty) })

	time = &strip{axis: chart.Axis{Label: "time per decision (ms)", Log: true}}
	time.draw("time", chart.Line, "blue thin", func(s *sample) float64 { return s.PlanMS })
	time.draw("deadline", chart.Stairs, "red dashed", func(s *sample) float64 { return setting(1000 * s.problem.Planner.Deadline) })
	return reward, novelty, time
}

// tracks reports whether the reward, or a part that it may use, subtracts a state
// and a setpoint. That tells a target, which belongs on its state's chart, from a price.
func tracks(p *problem.Problem, state, setpoint string) bool {
	difference := regexp.MustCompile(fmt.Sprintf(`\b%s\s*-\s*(next\.)?%s\b|\b%[2]s\s*-\s*(next\.)?%[1]s\b`, regexp.QuoteMeta(state), regexp.QuoteMeta(setpoint)))
	for _, part := range p.Define {
		if difference.MatchString(part) {
			return true
		}
	}
	return difference.MatchString(p.Reward)
}
