package report

import (
	"github.com/wary/wary/internal/base/chart"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/ensemble"
)

// mostMembers are drawn in a fan.
const mostMembers = 10

// Futures draws, for each state, every member's forecast from some rows of the
// first episode in d, beside what really followed.
func Futures(m *ensemble.Model, d *series.Data, from []int, steps int) (charts []chart.Chart) {
	var rows []ensemble.Row
	for _, t := range from {
		rows = append(rows, ensemble.Row{T: t})
	}
	forecasts := m.Forecast(pool.New(1), d, rows, steps)
	first, last := from[0], min(from[len(from)-1]+steps, d.Steps(0))
	clock := futuresClock(m, d, from, steps)

	for s, state := range shown(m.Problem().States) {
		measured := unwrapped(m, d, 0, s)
		c := chart.Chart{X: clock.Axis, Y: chart.Axis{Label: withUnit(state.Name, state.Unit)}}
		c.Add(clock.curve(0, last-first+1, func(k int) float64 { return measured[first+k] }).Series("real", chart.Line, "ink wide"))
		starts := chart.Series{Mark: chart.Dots, Class: "ink"}
		for i, t := range from {
			turns := measured[t] - d.State(0, t)[s]
			for _, path := range forecasts[i].Members[:min(len(forecasts[i].Members), mostMembers)] {
				c.Add(clock.curve(t-first, t-first+len(path)/d.States+1, func(k int) float64 {
					if k -= t - first; k > 0 {
						return path[(k-1)*d.States+s] + turns
					}
					return measured[t]
				}).Series("imagined", chart.Line, "orange thin"))
			}
			starts.X, starts.Y = append(starts.X, clock.at(t-first)), append(starts.Y, measured[t])
		}
		c.Add(starts)
		charts = append(charts, c)
	}
	return charts
}

func futuresClock(m *ensemble.Model, d *series.Data, from []int, steps int) clock {
	return newClock("time", m.Problem().Step, min(from[len(from)-1]+steps, d.Steps(0))-from[0])
}

// unwrapped returns a state in each row of an episode, with no jumps of 2π.
func unwrapped(m *ensemble.Model, d *series.Data, episode, s int) []float64 {
	values := make([]float64, d.Steps(episode)+1)
	for t := range values {
		if values[t] = d.State(episode, t)[s]; t > 0 && m.Problem().States[s].Angle {
			values[t] = values[t-1] + ensemble.Wrap(values[t]-values[t-1])
		}
	}
	return values
}
