package logs

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/control/assess"
)

// An Evaluation says how far a model can be trusted. It prints, and encodes as JSON,
// as the command's does.
type Evaluation struct {
	Notes
	Trusted int    // steps ahead, up to the last horizon, over which every state is predicted well
	Verdict string // the same in a sentence

	Horizons []int
	Scores   [][]Score // [horizon][state]
	FreeRun  []Score   // [state]: over every step of forecasts as long as the episodes

	Novel   float64 // the share of the rows that lie outside the training data
	Overlap float64 // the share that the model trained on

	report *assess.Report
}

// A Score judges the forecasts of one state. It is NaN where there were no rows to judge.
type Score struct {
	RMSE     float64
	Linear   float64 // the RMSE of a linear model of the same training rows
	Hold     float64 // the RMSE of holding the last value
	Coverage float64 // the share of the rows inside the 90% band
}

// Evaluate scores a model on some files. Rows before Options.From serve as history.
func Evaluate(ctx context.Context, model *dynamics.Model, paths []string, o Options) (*Evaluation, error) {
	m, p, err := o.open(model)
	if err != nil {
		return nil, err
	}
	var horizons []int // nil for the default, even if the options' is empty
	for _, k := range o.Horizons {
		if horizons = append(horizons, k); k < 1 || k > assess.MaxHorizon {
			return nil, bad.Input("%s: %d is not from 1 to %d steps; the free run looks further", bad.Field("Options.Horizons"), k, assess.MaxHorizon)
		}
	}
	r, read, err := assess.Logs(ctx, m, p, paths, o.reading(), pool.New(o.Workers), horizons...)
	if err != nil {
		return nil, err
	}
	e := &Evaluation{
		Notes: notesOf(read), Trusted: r.Trusted, Verdict: r.Verdict, Horizons: r.Horizons,
		FreeRun: scores(r, func(c assess.Curve) assess.Number { return c.Free }),
		Novel:   float64(r.Novel), Overlap: float64(r.Overlap), report: r,
	}
	for _, k := range r.Horizons {
		e.Scores = append(e.Scores, scores(r, func(c assess.Curve) assess.Number { return c.Ahead[k-1] }))
	}
	if r.Overlap >= 0.01 {
		e.Warnings = append(e.Warnings, fmt.Sprintf("about %s of these rows match rows that the model trained on, which flatters it; score another log, or keep rows back with %s",
			r.Overlap.Percent(), bad.Field("Options.From and To")))
	}
	return e, nil
}

func scores(r *assess.Report, at func(assess.Curve) assess.Number) (all []Score) {
	for _, s := range r.States {
		all = append(all, Score{float64(at(s.RMSE)), float64(at(s.Linear)), float64(at(s.Hold)), float64(at(s.Coverage))})
	}
	return all
}

// String returns the effects, the scores and the verdict, as tables and sentences.
func (e *Evaluation) String() string {
	if e.report == nil {
		return e.Verdict
	}
	return e.report.Text()
}

// MarshalJSON implements [json.Marshaler].
func (e *Evaluation) MarshalJSON() ([]byte, error) { return json.Marshal(e.report) }

// A Prediction is a forecast of some rows of a file.
type Prediction struct {
	Notes
	dynamics.Forecast
	Rows []int // the data row of each step
}

// Predict forecasts a log from the data row Options.From, under the log's actions and
// disturbances, for so many steps or, with 0, for 20. It reads no state from that row on,
// and stops where the actions do. The log is one file, or several with different variables.
func Predict(model *dynamics.Model, paths []string, steps int, o Options) (*Prediction, error) {
	m, p, err := o.open(model)
	if err != nil {
		return nil, err
	}
	if steps < 0 {
		return nil, bad.Input("a forecast cannot have %d steps", steps)
	}
	if o.To != 0 {
		return nil, bad.Input("a forecast's steps take the place of Options.To")
	}
	f, err := assess.Predict(m, p, paths, o.Columns, o.From, steps, pool.New(o.Workers))
	if err != nil {
		return nil, err
	}
	return &Prediction{notesOf(f.Log, f.Warnings...), dynamics.Forecast(f.Forecast.Table(len(p.States))), f.Rows}, nil
}
