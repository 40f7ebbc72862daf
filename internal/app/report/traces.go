package report

import (
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/wary/wary/internal/base/chart"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

// traces follows a problem's variables over time.
type traces struct {
	problem                                  *problem.Problem
	states, actions, disturbances, setpoints []chart.Trace
}

func newTraces(p *problem.Problem) traces {
	room := func(n int) []chart.Trace { return make([]chart.Trace, min(n, mostVariables)) }
	return traces{p, room(len(p.States)), room(len(p.Actions)), room(len(p.Disturbances)), room(len(p.Setpoints))}
}

func (t *traces) add(x float64, row *rundir.Row) {
	for s, v := range shown(row.State) {
		if t.problem.States[s].Angle {
			v = ensemble.Wrap(v)
		}
		t.states[s].Add(x, v)
	}
	for i, v := range shown(row.Action) {
		t.actions[i].Add(x, v)
	}
	for i, v := range shown(row.Disturbance) {
		t.disturbances[i].Add(x, v)
	}
	for i, v := range shown(row.Setpoint) {
		t.setpoints[i].Add(x, v)
	}
}

// charts draws each state with its limits and targets, then the other variables.
func (t *traces) charts(x chart.Axis, weight string) (charts []chart.Chart) {
	p, placed := t.problem, map[string]bool{}
	for s, state := range shown(p.States) {
		c := chart.Chart{X: x, Y: chart.Axis{Label: withUnit(state.Name, state.Unit)}}
		for i, setpoint := range shown(p.Setpoints) {
			switch name := setpoint.Name; {
			case slices.ContainsFunc(state.Limit, func(b problem.Bound) bool { return b.Setpoint == name }):
				c.Add(t.setpoints[i].Series("limit "+name, chart.Stairs, "red dashed"))
			case subtracts(p.Reward, state.Name, name) || subtracts(p.Reward, name, state.Name):
				c.Add(t.setpoints[i].Series(name, chart.Stairs, "green "+weight))
			default:
				continue
			}
			placed[setpoint.Name] = true
		}
		for _, b := range state.Limit {
			if b.Setpoint == "" {
				c.Add(level("limit", "red", b.Value))
			}
		}
		measured := t.states[s].Series("", chart.Line, "ink "+weight)
		if state.Angle && weight == "" {
			measured = breakAtWraps(measured)
		}
		c.Add(measured)
		charts = append(charts, c)
	}
	input := func(label string, span []float64, trace *chart.Trace, colour string) {
		c := chart.Chart{X: x, Y: chart.Axis{Label: label, Include: span}}
		c.Add(trace.Series("", chart.Stairs, colour+" "+weight))
		charts = append(charts, c)
	}
	for i, a := range shown(p.Actions) {
		input("action "+withUnit(a.Name, a.Unit), a.Range, &t.actions[i], "blue")
	}
	for i, d := range shown(p.Disturbances) {
		input("disturbance "+withUnit(d.Name, d.Unit), nil, &t.disturbances[i], "purple")
	}
	for i, s := range shown(p.Setpoints) {
		if !placed[s.Name] {
			input("setpoint "+withUnit(s.Name, s.Unit), nil, &t.setpoints[i], "green")
		}
	}
	return charts
}

// subtracts reports whether a formula holds a - b. That tells a target, which
// belongs on its state's chart, from a price, which does not.
func subtracts(formula, a, b string) bool {
	return regexp.MustCompile(fmt.Sprintf(`\b%s\s*-\s*(next\.)?%s\b`, regexp.QuoteMeta(a), regexp.QuoteMeta(b))).MatchString(formula)
}

// breakAtWraps lifts the pen where an angle crosses ±π.
func breakAtWraps(s chart.Series) chart.Series {
	for i := len(s.Y) - 1; i > 0; i-- {
		if math.Abs(s.Y[i]-s.Y[i-1]) > math.Pi {
			s.X, s.Y = slices.Insert(s.X, i, s.X[i]), slices.Insert(s.Y, i, math.NaN())
		}
	}
	return s
}
