package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/wary/wary/internal/base/chart"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/control/assess"
	"github.com/wary/wary/internal/model/ensemble"
)

// stepResponses draws what a step in each action adds to each state: a forecast
// with the step, less one with every input held.
func (t *trial) stepResponses() section {
	const steps, mostCharts = 2 * assess.Horizon, 36
	p, row := t.model.Problem(), t.typicalRow()
	input := t.data.Input(t.longest, row)
	held := t.hold(row, input, steps)
	clock := newClock("time after the step", p.Step, steps)
	out := section{
		Title: "Response to a step in each action",
		Text:  "From a typical row, one action takes a step and the other inputs are held. Each line is the change from holding them all. Check its sign, size and delay against what you know of the plant.",
	}
	actions := shown(p.Actions)
	states := p.States[:min(len(p.States), mostCharts/max(len(actions), 1))]
	if len(actions) < len(p.Actions) || len(states) < len(p.States) {
		out.Text += fmt.Sprintf(" Only the first %s and %s are drawn.", counted(len(actions), "action"), counted(len(states), "state"))
	}
	for a, action := range actions {
		moved := slices.Clone(input)
		if moved[a] = t.stepTo(a, input[a]); moved[a] == input[a] {
			out.Text += fmt.Sprintf(" %s never changed in training, so the model cannot know its effect.", action.Name)
			continue
		}
		stepped := t.hold(row, moved, steps)
		for s, state := range states {
			change := func(with, without []float64) *chart.Trace {
				return clock.curve(0, steps+1, func(k int) float64 {
					if k == 0 {
						return 0
					}
					return with[(k-1)*len(p.States)+s] - without[(k-1)*len(p.States)+s]
				})
			}
			label := fmt.Sprintf("change in %s as %s goes from %s to %s %s", withUnit(state.Name, state.Unit), action.Name, number(input[a]), number(moved[a]), action.Unit)
			c := chart.Chart{X: clock.Axis, Y: chart.Axis{Label: strings.TrimSpace(label)}}
			for i := range min(t.model.Members(), mostMembers) {
				c.Add(change(stepped.Members[i], held.Members[i]).Series("members", chart.Line, "orange thin"))
			}
			c.Add(change(stepped.Mean, held.Mean).Series("mean", chart.Line, "blue bold"))
			out.Charts = append(out.Charts, c)
		}
	}
	out.Tall = len(out.Charts) == 1
	return out
}

// typicalRow returns the row of the longest episode that is nearest its mean state.
func (t *trial) typicalRow() int {
	d, e, first := t.data, t.longest, t.firstRow(t.longest)
	centre := make([]mean, d.States)
	for i, v := range d.Episodes[e].State {
		centre[i%d.States].add(v)
	}
	best, nearest := first, math.Inf(1)
	for row := first; row < d.Steps(e); row++ {
		var distance float64
		for s, v := range d.State(e, row) {
			distance += math.Abs(v-centre[s].value()) / t.model.Scale(s)
		}
		if distance < nearest {
			best, nearest = row, distance
		}
	}
	return best
}

// stepTo moves an action a quarter of its range in training, towards the middle
// or, if it has a list of values, to the nearest on that side.
func (t *trial) stepTo(action int, from float64) float64 {
	low, high := t.model.Seen(t.data.States + action)
	size := math.Copysign((high-low)/4, (low+high)/2-from)
	to, nearest := from+size, math.Inf(1)
	for _, v := range t.model.Problem().Actions[action].Values {
		if distance := math.Abs(v - from); (v-from)*size > 0 && distance < nearest {
			to, nearest = v, distance
		}
	}
	return to
}

// hold forecasts from a row of the longest episode under a constant input.
func (t *trial) hold(row int, input []float64, steps int) ensemble.Forecast {
	past := t.data.Slice(t.longest, max(row+1-t.model.History(), 0), row)
	d := &series.Data{States: t.data.States, Inputs: t.data.Inputs, Episodes: []series.Episode{past}}
	start := ensemble.Row{T: d.Steps(0)}
	for range steps {
		d.Add(input, d.State(0, start.T), math.NaN(), false) // a forecast reads no later state
	}
	return t.model.Forecast(t.workers, d, []ensemble.Row{start}, steps)[0]
}
