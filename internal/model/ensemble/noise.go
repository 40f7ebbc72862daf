package ensemble

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/impute"
	"github.com/wary/wary/problem"
)

// A learned state's memory filters its sensor. An equation has no memory, so the
// Estimator must be told how much of its error is the sensor's and how much the plant's.

// Filters reports whether some reading is worth less than the Estimator's value.
func (m *Model) Filters() bool {
	return slices.ContainsFunc(m.sensors, func(s impute.Sensor) bool { return s.Noise > 0 })
}

// Unfiltered returns the share of a step's error variance that gets through the
// Estimator, in the known state that it filters most. It is 1 if there is none.
func (m *Model) Unfiltered() float64 {
	share := 1.0
	for s, sensor := range m.sensors {
		if m.exact(s) && sensor.Noise > 0 {
			share = min(share, math.Pow(sensor.Process/(float64(m.residual[s])*m.norm.change[s]), 2))
		}
	}
	return share
}

// processNoise returns the deviation of a known state's step, or 0 if the model's
// own error stands for it.
func (m *Model) processNoise(state int) float64 {
	if m.sensors == nil {
		return 0
	}
	return m.sensors[state].Process
}

func (m *Model) unmeasured(state int) bool { return m.problem.States[state].Measured == problem.Never }

// isSource reports whether a state is never measured, and nothing else moves it.
// That is how a user names a load.
func (m *Model) isSource(state int) bool {
	return m.unmeasured(state) && !slices.ContainsFunc(m.tape.Reads(state), func(slot int) bool {
		return slot != state && slot < m.states+m.inputs
	})
}

// assumeNoise stands in for data. An unmeasured state that was worked out from
// exact readings would magnify any noise in them, so they are taken to have some.
func (m *Model) assumeNoise() {
	const sensor, process, source = 1.0 / 10, 1.0 / 100, 1.0 / 300 // of a typical change; the last, of the spread
	if !slices.ContainsFunc(m.problem.States, func(s problem.State) bool { return s.Measured == problem.Never }) {
		return
	}
	m.sensors = make([]impute.Sensor, m.states)
	for s, change := range m.norm.change {
		switch m.sensors[s].Process = process * change; {
		case m.isSource(s):
			m.sensors[s].Process = source * m.Scale(s)
		case !m.unmeasured(s):
			m.sensors[s].Noise = sensor * change
		}
	}
}

// separateNoise finds both noises of each known state from the last rows of d.
func (m *Model) separateNoise(d *series.Data) {
	var known []int
	for s := range m.states {
		if m.exact(s) {
			known = append(known, s)
		}
	}
	rows := min(d.Len(), impute.AffordableRows(len(known)))
	if known == nil || rows < MinRows {
		return
	}
	found := impute.Separate(m.linearise(d.Last(rows), known), len(known))
	sensors := make([]impute.Sensor, m.states)
	copy(sensors, m.sensors)
	for i, s := range known {
		unit := m.noiseUnit(s)
		sensors[s].Noise, sensors[s].Process = unit*found[i].Noise, unit*found[i].Process
	}
	if m.sensors = sensors; !m.Filters() && !m.problem.Estimates() {
		m.sensors = nil
	}
}

// noiseUnit is a state's typical change, even if the data has none.
func (m *Model) noiseUnit(state int) float64 {
	if m.isSource(state) {
		return max(m.norm.change[state], m.Scale(state)/30)
	}
	return m.norm.change[state]
}

// linearise returns the equations of the known states along the rows of d.
func (m *Model) linearise(d *series.Data, known []int) (rows []impute.Row) {
	n := len(known)
	p := m.newPrecise(n) // each of whose rows carries one state's gradient back
	for i, value := range m.values {
		fill(p.Var(m.states+m.inputs+i), value)
	}
	for e := range d.Episodes {
		for t := range d.Steps(e) + 1 {
			row := impute.Row{Reading: make([]float64, n)}
			for i, s := range known {
				row.Reading[i] = m.Difference(s, d.Reading(e, t)[s], d.State(e, t)[s]) / m.noiseUnit(s)
			}
			if t > 0 {
				for slot, v := range slices.Concat(d.State(e, t-1), d.Input(e, t-1)) {
					fill(p.Var(slot), v)
				}
				p.Eval()
				p.Backward(func(result int, weights []float64) {
					if i := slices.Index(known, result); i >= 0 {
						weights[i]++
					}
				})
				row.Predicted, row.Slopes = make([]float64, n), make([]float64, n*n)
				for i, s := range known {
					next := m.possible(s, d.State(e, t-1)[s]+p.Result(s)[0])
					row.Predicted[i] = m.Difference(s, next, d.State(e, t)[s]) / m.noiseUnit(s)
					for j, by := range known {
						row.Slopes[i*n+j] = p.Gradient(by)[i] * m.noiseUnit(by) / m.noiseUnit(s)
					}
					row.Slopes[i*n+i]++
				}
			}
			rows = append(rows, row)
		}
	}
	return rows
}
