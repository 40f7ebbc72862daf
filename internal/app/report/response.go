package report

import (
	"fmt"

	"github.com/wary/wary/internal/base/chart"
	"github.com/wary/wary/internal/control/assess"
	"github.com/wary/wary/internal/model/effect"
	"github.com/wary/wary/internal/model/ensemble"
)

// gains is the table of effects, with what the data left open.
func (t *trial) gains() section {
	const most = 120
	effects := t.model.Effects()
	out := section{
		Title: "What each action does", Table: assess.EffectsTable(effects, most),
		Text: "The change in each state for each unit of a step in one action. Check its sign, size and delay against what you know of the plant. " +
			"Members can agree and all be wrong, so the 90% intervals, in brackets, also count what the data leaves open. " + t.scores.Finding,
	}
	if len(effects) > most {
		out.Text += fmt.Sprintf(" The table has %d of the %s effects.", most, thousands(len(effects)))
	}
	return out
}

// stepResponses draws what a step in each action adds to each state.
func (t *trial) stepResponses() section {
	const mostCharts = 36
	p, effects, sample := t.model.Problem(), t.model.Effects(), t.model.Typical()
	out := section{
		Title: "Response to a step in each action",
		Text:  "The change in each state for each unit of the step, with the other inputs held, at typical rows of the training data.",
	}
	actions := shown(p.Actions)
	states := p.States[:min(len(p.States), mostCharts/max(len(actions), 1))]
	if len(actions) < len(p.Actions) || len(states) < len(p.States) {
		out.Text += fmt.Sprintf(" Only the first %s and %s are drawn.", counted(len(actions), "action"), counted(len(states), "state"))
	}
	steps := stepsToDraw(effects)
	clock := newClock("time after the step", p.Step, steps)
	for a, action := range actions {
		if low, high := t.model.Seen(len(p.States) + a); low == high {
			out.Text += fmt.Sprintf(" %s never changed in training, so the model cannot know its effect.", action.Name)
			continue
		}
		for s, response := range t.model.StepResponses(sample, a, steps)[:len(states)] {
			var e effect.Effect
			if effects != nil {
				e = effects[a*len(p.States)+s]
			}
			c := responseChart(clock, response, e)
			c.Y.Label = fmt.Sprintf("%s per unit of %s", withUnit(states[s].Name, states[s].Unit), withUnit(action.Name, action.Unit))
			if e.Finding.Unidentified() {
				c.Y.Label += ": not identified"
			}
			out.Charts = append(out.Charts, c)
		}
	}
	out.Tall = len(out.Charts) == 1
	return out
}

// stepsToDraw returns enough steps to show each response start and, if it does, settle.
func stepsToDraw(effects effect.Table) int {
	steps := 2 * assess.Horizon
	for _, e := range effects {
		if e.Settling != nil {
			steps = max(steps, *e.Settling*5/4)
		} else if e.DeadTime != nil {
			steps = max(steps, 2**e.DeadTime)
		}
	}
	return min(steps, effect.MostSteps)
}

func responseChart(clock clock, r ensemble.StepResponse, e effect.Effect) chart.Chart {
	fromZero := func(path []float64) *chart.Trace {
		path = append([]float64{0}, path...)
		return clock.curve(0, len(path), func(k int) float64 { return path[k] })
	}
	c := chart.Chart{X: clock.Axis}
	for _, path := range r.Members[:min(len(r.Members), mostMembers)] {
		c.Add(fromZero(path).Series("members", chart.Line, "orange thin"))
	}
	class := "blue bold"
	if e.Finding.Unidentified() {
		class = "grey dashed"
	}
	c.Add(fromZero(r.Mean).Series("mean", chart.Line, class))
	for _, at := range e.Response {
		if x := clock.at(at.Steps); at.Interval != nil && at.Steps <= len(r.Mean) {
			c.Add(chart.Series{Name: "90% interval", Mark: chart.Line, Class: "ink", X: []float64{x, x}, Y: at.Interval[:]})
		}
	}
	return c
}
