package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/wary/wary/internal/base/chart"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/control/assess"
	"github.com/wary/wary/internal/model/ensemble"
)

func (t *trial) shortRuns() section {
	const runs = 10
	text := fmt.Sprintf("The start of the longest episode. Each forecast begins at a measured row and looks %d steps ahead, knowing the inputs alone.", assess.Horizon)
	return t.bands("Measured against predicted", text+omitted(t.data.States), runs, assess.Horizon)
}

func (t *trial) freeRun() section {
	text := fmt.Sprintf("One forecast of up to %s steps of that episode, which never sees a measured state again.", thousands(mostRows))
	return t.bands("Free run", text, 1, mostRows)
}

// logClock times steps first to last of an episode from the start of its log, and says which rows they are.
func (t *trial) logClock(episode, first, last int) (c clock, rows string) {
	if t.log == nil {
		return newClock("time", t.model.Problem().Step, last), ""
	}
	origin := t.log.Origins[episode]
	rowsPerStep := max(float64(origin.Row[last]-origin.Row[0])/float64(max(last, 1)), 1)
	before := int(math.Round(float64(origin.Row[0]) / rowsPerStep))
	c = newClock("time into the log", t.model.Problem().Step, before+last)
	c.start = before
	return c, fmt.Sprintf(" These are rows %d to %d of %s.", origin.Row[first], origin.Row[last], baseName(origin.Paths[0]))
}

// bands draws so many forecasts of so many steps, end to end.
func (t *trial) bands(title, text string, runs, steps int) section {
	var charts []chart.Chart
	d, e, first := t.data, t.longest, t.firstRow(t.longest)
	last := min(first+runs*steps, d.Steps(e))
	var rows []ensemble.Row
	for row := first; row < last; row += steps {
		rows = append(rows, ensemble.Row{Episode: e, T: row})
	}
	forecasts := t.model.Forecast(t.workers, d, rows, steps)
	clock, where := t.logClock(e, first, last)
	for s, state := range shown(t.model.Problem().States) {
		measured := unwrapped(t.model, d, e, s)
		c := chart.Chart{X: clock.Axis, Y: chart.Axis{Label: withUnit(state.Name, state.Unit)}}
		c.Add(readings(clock, d, e, s, first, last, measured))
		for i, f := range forecasts {
			row := rows[i].T
			turns := measured[row] - d.State(e, row)[s]
			line := chart.Series{Name: "predicted", Mark: chart.Line, Class: "orange"}
			band := chart.Series{Name: "90% band", Mark: chart.Band, Class: "orange"}
			add := func(mean, half float64) {
				line.X, line.Y = append(line.X, clock.at(row+len(line.X))), append(line.Y, mean)
				band.X, band.Y, band.Top = line.X, append(band.Y, mean-half), append(band.Top, mean+half)
			}
			if !state.Estimated() {
				add(measured[row], 0)
			} else {
				add(math.NaN(), 0)
			}
			for j := s; j < len(f.Mean); j += d.States {
				add(f.Mean[j]+turns, f.Band[j])
			}
			c.Add(line)
			c.Add(band)
		}
		charts = append(charts, c)
	}
	return section{Title: title, Text: text + where, Charts: charts, Tall: d.States == 1}.linked(clock.perStep)
}

// readings draws a state's values in rows first to last: as a line or, where some
// are only estimates, as a dot for each reading.
func readings(c clock, d *series.Data, episode, s, first, last int, values []float64) chart.Series {
	dots := chart.Series{Name: "measured", Mark: chart.Dots, Class: "ink"}
	for row := first; row <= last; row++ {
		if !math.IsNaN(d.Reading(episode, row)[s]) {
			dots.X, dots.Y = append(dots.X, c.at(row)), append(dots.Y, values[row])
		}
	}
	if 2*len(dots.X) <= last-first {
		return dots
	}
	return c.curve(first, last+1, func(row int) float64 { return values[row] }).Series("measured", chart.Line, "ink")
}

// byHorizon draws a value of each of so many steps ahead, which it counts from 0.
func byHorizon(name, class string, steps int, value func(k int) float64) chart.Series {
	return clock{perStep: 1}.curve(1, steps+1, func(k int) float64 { return value(k - 1) }).Series(name, chart.Line, class)
}

func scoreCurve(name, class string, c assess.Curve, factor float64) chart.Series {
	return byHorizon(name, class, len(c.Ahead), func(k int) float64 { return factor * float64(c.Ahead[k]) })
}

func (t *trial) errors() section {
	drawn := *t.scores
	drawn.States = shown(drawn.States)
	out := section{
		Title: "Error by horizon", Text: "Root mean square error, beside a linear model of the same training rows, and beside holding the last value.",
		Table: drawn.Table(), Tall: t.data.States == 1,
	}
	for _, s := range drawn.States {
		c := chart.Chart{X: stepsAhead, Y: chart.Axis{Label: "RMSE of " + withUnit(s.Name, s.Unit), Log: true}}
		c.Add(scoreCurve("hold", "grey dashed", s.Hold, 1))
		c.Add(scoreCurve("linear", "orange", s.Linear, 1))
		c.Add(scoreCurve("model", "blue bold", s.RMSE, 1))
		out.Charts = append(out.Charts, c)
	}
	return out.linked(1)
}

func (t *trial) calibration() section {
	coverage := chart.Chart{X: stepsAhead, Y: chart.Axis{Label: "rows inside the 90% band (%)", Include: []float64{50, 100}}}
	reliability := chart.Chart{X: chart.Axis{Label: "band, 1 step ahead (%)"}, Y: chart.Axis{Label: "rows inside it (%)"}}
	for s, state := range shown(t.scores.States) {
		name, class := "others", "grey thin"
		if s < len(colours) {
			name, class = state.Name, colours[s]
		}
		coverage.Add(scoreCurve(name, class, state.Coverage, 100))

		var needed []float64 // for each start, the narrowest Gaussian band that holds the next row
		for i, f := range t.forecasts {
			if miss := t.model.Difference(s, f.Mean[s], t.data.Reading(t.starts[i].Episode, t.starts[i].T+1)[s]); !math.IsNaN(miss) {
				needed = append(needed, 100*math.Erf(math.Erfinv(0.9)*math.Abs(miss)/f.Band[s]))
			}
		}
		slices.Sort(needed)
		reliability.Add(clock{perStep: 2}.curve(0, 50, func(k int) float64 {
			inside, _ := slices.BinarySearch(needed, 2*float64(k))
			return 100 * float64(inside) / float64(len(needed))
		}).Series(name, chart.Line, class))
	}
	coverage.Add(level("honest", "grey", 90))
	reliability.Add(chart.Series{Name: "honest", Mark: chart.Line, Class: "grey dashed", X: []float64{0, 100}, Y: []float64{0, 100}})
	return section{
		Title: "Calibration", Text: "A band should hold the share of the rows that it claims. Below the dashed line the model is too sure of itself.",
		Charts: []chart.Chart{coverage, reliability}, Tall: true,
	}
}

func (t *trial) uncertainty() section {
	out := section{
		Title: "Epistemic against aleatoric uncertainty", Tall: t.data.States == 1,
		Text: "Epistemic uncertainty is the members' disagreement, which more data shrinks. Aleatoric uncertainty is the plant's noise, which it does not. Both are averaged over the rows.",
	}
	for s, state := range shown(t.scores.States) {
		deviation := func(variance func(*ensemble.Forecast) []float64) func(int) float64 {
			return func(k int) float64 {
				var m mean
				for i := range t.forecasts {
					if v, j := variance(&t.forecasts[i]), k*t.data.States+s; j < len(v) {
						m.add(v[j])
					}
				}
				return math.Sqrt(m.value())
			}
		}
		c := chart.Chart{X: stepsAhead, Y: chart.Axis{Label: "s.d. of " + withUnit(state.Name, state.Unit), Include: []float64{0}}}
		c.Add(byHorizon("epistemic", "orange bold", assess.Horizon, deviation(func(f *ensemble.Forecast) []float64 { return f.Epistemic })))
		c.Add(byHorizon("aleatoric", "blue bold", assess.Horizon, deviation(func(f *ensemble.Forecast) []float64 { return f.Aleatoric })))
		out.Charts = append(out.Charts, c)
	}
	return out.linked(1)
}
