// Package arx is the linear baseline: a least-squares autoregressive model with
// exogenous inputs. It shares nothing with the ensemble but the data.
package arx

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/wary/wary/internal/base/lsq"
	"github.com/wary/wary/internal/base/series"
)

// MaxLags is the longest window that Fit considers.
const MaxLags = 8

// A Model predicts the next state from a constant and the last Lags rows.
// Angles are unwrapped, and otherwise treated as any number.
type Model struct {
	Lags          int
	Angle         []bool    // [state]
	Center, Scale []float64 // [states, then inputs]
	W             []float64 // [1 + Lags*variables][state], newest row first
}

// Fit picks the number of lags by the 20-step error on the last quarter of the
// data, and then fits all of it.
func Fit(d *series.Data, angle []bool) *Model {
	width := d.States + d.Inputs
	m := &Model{Lags: min(MaxLags, max(400/width, 1)), Angle: angle}
	type row struct{ e, t int }
	var rows []row
	every := d.Len()/min(lsq.Affordable(1+m.Lags*width), 100_000) + 1
	for e, n := 0, 0; e < len(d.Episodes); e++ {
		for t := range d.Steps(e) {
			if n++; n%every == 0 {
				rows = append(rows, row{e, t})
			}
		}
	}
	column := make([]float64, len(rows))
	for v := range width {
		for i, r := range rows {
			if v < d.States {
				column[i] = d.State(r.e, r.t)[v]
			} else {
				column[i] = d.Input(r.e, r.t)[v-d.States]
			}
		}
		mean, std := stat.PopMeanStdDev(column, nil)
		if !(std > 1e-12*math.Abs(mean)) {
			std = 1
		}
		m.Center, m.Scale = append(m.Center, mean), append(m.Scale, std)
	}

	most := m.Lags
	system := lsq.New(1+most*width, d.States)
	x, y := make([]float64, 1+most*width), make([]float64, d.States)
	short := d.Len() < 4*most*len(d.Episodes)
	include := func(rows []row) {
		m.Lags = most
		for _, r := range rows {
			if r.t < most-1 && !short {
				continue
			}
			m.window(x, d, r.e, r.t)
			for s := range y {
				y[s] = x[1+s] + m.difference(s, d.State(r.e, r.t+1)[s], d.State(r.e, r.t)[s])/m.Scale[s]
			}
			system.Add(x, y)
		}
	}
	solve := func(lags int) {
		m.Lags, m.W = lags, system.Solve(1+lags*width, 1e-10*float64(len(rows))).RawMatrix().Data
	}

	cut := len(rows) * 3 / 4
	include(rows[:cut])
	best, least := 1, math.Inf(1)
	for lags := 1; lags <= most; lags++ {
		solve(lags)
		var miss float64
		for i := cut; i < len(rows); i += 1 + len(rows)/2000 {
			r := rows[i]
			steps := min(20, d.Steps(r.e)-r.t)
			for s, v := range m.Forecast(d, r.e, r.t, steps)[(steps-1)*d.States:] {
				miss += math.Pow(m.difference(s, v, d.State(r.e, r.t+steps)[s])/m.Scale[s], 2)
			}
		}
		if miss < least {
			best, least = lags, miss
		}
	}
	include(rows[cut:])
	solve(best)
	return m
}

func (m *Model) difference(s int, a, b float64) float64 {
	if m.Angle[s] {
		return math.Remainder(a-b, 2*math.Pi)
	}
	return a - b
}

// window fills x with a one and the normalised rows up to t, newest first.
func (m *Model) window(x []float64, d *series.Data, e, t int) {
	x[0] = 1
	now := d.State(e, t)
	for lag := range m.Lags {
		row := x[1+lag*len(m.Scale):][:len(m.Scale)]
		for s, v := range d.State(e, max(t-lag, 0)) {
			row[s] = now[s] + m.difference(s, v, now[s])
		}
		copy(row[d.States:], d.Input(e, max(t-lag, 0)))
		floats.Sub(row, m.Center)
		floats.Div(row, m.Scale)
	}
}

// Forecast returns the states, [step][state], that follow row t of episode e
// under the episode's inputs.
func (m *Model) Forecast(d *series.Data, e, t, steps int) []float64 {
	width := len(m.Scale)
	x, next := make([]float64, 1+m.Lags*width), make([]float64, d.States)
	m.window(x, d, e, t)
	path := slices.Grow([]float64(nil), steps*d.States)
	for k := range steps {
		for i, v := range d.Input(e, t+k) {
			x[1+d.States+i] = (v - m.Center[d.States+i]) / m.Scale[d.States+i]
		}
		clear(next)
		for i, v := range x {
			floats.AddScaled(next, v, m.W[i*d.States:][:d.States])
		}
		copy(x[1+width:], x[1:])
		for s, z := range next {
			x[1+s] = z
			path = append(path, m.Center[s]+m.Scale[s]*z)
		}
	}
	return path
}
