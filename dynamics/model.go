// Package dynamics fits, stores and questions an ensemble of neural networks
// that predict a plant's next state. Values are in the user's units, and in the
// order in which the problem lists its variables.
package dynamics

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

// A Model is a fitted ensemble, from [Fit], [Load] or an agent. It never
// changes, and is safe for concurrent use. A nil or zero Model gives errors.
type Model ensemble.Model

func (m *Model) inner() (*ensemble.Model, error) {
	if inner := (*ensemble.Model)(m); inner != nil && inner.Members() > 0 {
		return inner, nil
	}
	return nil, bad.Input("the model has not been fitted")
}

// A Row holds a measured state, and what acted on the plant from that moment.
type Row struct {
	State, Action, Disturbance []float64
}

// Options are the settings of a fit that are not the problem's.
type Options struct {
	Seed    uint64
	Workers int // default: one a core; the result does not depend on it
}

// Fit trains an ensemble on episodes of consecutive rows. An episode's last row
// needs only its state, and a state that is not always measured may be NaN.
// It chooses the history and when to stop on held-out
// blocks of time, and takes seconds.
func Fit(ctx context.Context, p *problem.Problem, episodes [][]Row, o Options) (*Model, error) {
	p, err := p.Complete()
	if err != nil {
		return nil, err
	}
	if len(p.States) == 0 || len(p.Actions) == 0 {
		return nil, bad.Input("the problem lists no states or no actions; take it from plant.Open, which asks the plant")
	}
	d := &series.Data{States: len(p.States), Inputs: len(p.Actions) + len(p.Disturbances)}
	for e, rows := range episodes {
		if len(rows) < 2 {
			continue
		}
		w, err := window(p, rows, 0, false)
		if err != nil {
			return nil, fmt.Errorf("episode %d: %w", e, err)
		}
		d.Episodes = append(d.Episodes, episode(p, w))
	}
	m, err := ensemble.Fit(ctx, p, d, ensemble.Options{Seed: o.Seed, Pool: pool.New(o.Workers)})
	if err != nil {
		return nil, err
	}
	return (*Model)(m), nil
}

// episode returns a window's rows, in which a NaN is no reading.
func episode(p *problem.Problem, w ensemble.Window) series.Episode {
	e := series.Episode{State: w.State, Input: w.Input}
	for s, state := range p.States {
		if state.Estimated() {
			e.Hold(s, len(p.States), state.Guess())
		}
	}
	return e
}

// window checks the rows from first on, and lays them end to end.
func window(p *problem.Problem, rows []Row, first int, lastActs bool) (w ensemble.Window, err error) {
	add := func(to []float64, t int, field string, values []float64, want int) []float64 {
		if err == nil && len(values) != want {
			err = bad.Input("row %d: %s has %d values, and the problem has %d", t, field, len(values), want)
		} else if err == nil && slices.ContainsFunc(values, wild) {
			err = bad.Input("row %d: %s is %v; values must be finite, and at most %g", t, field, values, ensemble.MaxValue)
		}
		return append(to, values...)
	}
	for t := first; t < len(rows); t++ {
		row := rows[t]
		w.State = add(w.State, t, "State", readings(p, row.State, 0), len(p.States))
		copy(w.State[len(w.State)-len(row.State):], readings(p, row.State, math.NaN()))
		if lastActs || t < len(rows)-1 {
			w.Input = add(w.Input, t, "Action", row.Action, len(p.Actions))
			w.Input = add(w.Input, t, "Disturbance", row.Disturbance, len(p.Disturbances))
		}
	}
	return w, err
}

// readings returns a row's states, with a mark in place of those that were not measured.
func readings(p *problem.Problem, states []float64, mark float64) []float64 {
	if !p.Estimates() || len(states) != len(p.States) {
		return states
	}
	marked := slices.Clone(states)
	for s, state := range p.States {
		if state.Measured == problem.Never || state.Estimated() && math.IsNaN(states[s]) {
			marked[s] = mark
		}
	}
	return marked
}

// Load reads a model's file.
func Load(path string) (*Model, error) {
	m, err := ensemble.Load(path)
	return (*Model)(m), err
}

// Read is [Load] for a reader, such as one of an embedded file.
func Read(r io.Reader) (*Model, error) {
	m, err := ensemble.Read(r)
	return (*Model)(m), err
}

// WriteTo writes the file that [Model.Save] would.
func (m *Model) WriteTo(w io.Writer) (int64, error) {
	model, err := m.inner()
	if err != nil {
		return 0, err
	}
	data, err := model.Encode()
	if err != nil {
		return 0, err
	}
	n, err := w.Write(data)
	return int64(n), err
}

// Save writes one safetensors file, which it replaces atomically. The file
// holds a sample of the training rows: share it as you would the logs.
func (m *Model) Save(path string) error {
	model, err := m.inner()
	if err != nil {
		return err
	}
	return model.Save(path)
}

// History returns the number of rows that a prediction reads. A latent state
// and dead times can make that far more than the problem's model.history.
func (m *Model) History() int {
	model, err := m.inner()
	if err != nil {
		return 0
	}
	return model.History()
}

// Members returns the number of members.
func (m *Model) Members() int {
	model, err := m.inner()
	if err != nil {
		return 0
	}
	return model.Members()
}

// Problem returns a copy of the problem that the model carries: its step, variables,
// equations and log settings. It has no reward, setpoints, limits or plant.
func (m *Model) Problem() (*problem.Problem, error) {
	model, err := m.inner()
	if err != nil {
		return nil, err
	}
	return model.Problem().Complete()
}
