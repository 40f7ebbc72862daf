package assess

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/input/logs"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

// A Prediction is a forecast of some rows of a log.
type Prediction struct {
	Log      *logs.Log
	Warnings []string // besides the log's

	Rows     []int // the data row of each step
	Forecast ensemble.Forecast
}

// Predict forecasts a log from a data row on, under the log's inputs, for so
// many steps or, with 0, for Horizon. It reads no state at or after that row.
func Predict(m *ensemble.Model, p *problem.Problem, paths []string, columns map[string]string, from, steps int, workers *pool.Pool) (*Prediction, error) {
	if from < 1 {
		return nil, bad.Input("%s: a forecast starts from the state in the row before, so give 1 or more", bad.Field("Options.From = %d", from))
	}
	l, err := logs.Read(p, paths, logs.Options{Columns: columns, Anchor: from, Blind: true})
	if err != nil {
		return nil, err
	}
	f := &Prediction{Log: l}
	l = l.Extended()
	e, t, err := l.Find(from)
	if err != nil {
		return nil, err
	}
	if t == 0 || slices.ContainsFunc(l.Data.State(e, t-1), math.IsNaN) {
		return nil, bad.Input("%s: row %d starts an episode, or follows a missing value, so there is no state a step before it to forecast from; give another row", paths[0], from)
	}
	rows := l.Origins[e].Row[t:]
	if steps > len(rows) {
		f.Warnings = append(f.Warnings, fmt.Sprintf("the log's actions reach only %s, to row %d; add rows of actions to forecast further", duration(len(rows), 0), rows[len(rows)-1]))
	}
	if needed := m.Memory().Lead() + 1; t < needed {
		f.Warnings = append(f.Warnings, fmt.Sprintf("the model reads %d past rows and the episode has %d before row %d, so its first stands in for the rest", needed, t, from))
	}
	for _, row := range rows[:min(cmp.Or(steps, Horizon), len(rows))] {
		f.Rows = append(f.Rows, int(row))
	}
	f.Forecast = m.Forecast(workers, &l.Data, []ensemble.Row{{Episode: e, T: t - 1}}, len(f.Rows))[0]
	if state := f.Forecast.Undefined; state != "" {
		f.Warnings = append(f.Warnings, fmt.Sprintf("the equation of %s gives no number at some steps, where it is taken to hold its value", state))
	}
	return f, nil
}
