package ensemble

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"slices"

	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/impute"
	"github.com/wary/wary/problem"
)

// fillGaps returns d with a path drawn through the gaps of each state that is
// measured sometimes. The previous model may be nil.
func fillGaps(p *problem.Problem, d *series.Data, previous *Model) (*series.Data, []impute.Sensor, error) {
	if previous == nil {
		return impute.Fill(p, d, nil)
	}
	return impute.Fill(p, d, previous.sensors)
}

// sensorNoise returns the deviation of a reading from the state that the model
// predicts. It is 0 where the model predicts the readings themselves.
func (m *Model) sensorNoise(state int) float64 {
	if m.sensors == nil {
		return 0
	}
	return m.sensors[state].Noise
}

// Silence returns the most steps between a state's readings in the training
// data, or 0 if it had one in every row.
func (m *Model) Silence(state int) int {
	if m.sensors == nil {
		return 0
	}
	return m.sensors[state].Silence
}

// Filled returns d as a fit would see it, with a likely path through each gap.
// That path depends on later readings, so no forecast from it may be scored.
func (m *Model) Filled(d *series.Data) *series.Data {
	if filled, err := impute.Refill(m.problem, d, m.sensors); err == nil {
		return filled
	}
	return d // it has too few readings, and the last one stands
}

// A follower takes an estimator through the rows of some data.
type follower struct {
	*Estimator
	data *series.Data
	at   Row
}

func (m *Model) newFollower(d *series.Data) *follower {
	return &follower{m.NewEstimator(), d, Row{Episode: -1}}
}

// goTo takes in the readings up to a row, and none after it.
func (f *follower) goTo(to Row) {
	d, e, lead := f.data, to.Episode, MaxHistory+10*Lateness
	for s, state := range f.model.problem.States {
		if lead = max(lead, 4*f.model.Silence(s)); state.Measured == problem.Never {
			lead = max(lead, 10_000)
		}
	}
	if f.at.Episode != e || f.at.T > to.T || f.at.T < to.T-lead {
		f.at = Row{e, max(to.T-lead, 0)}
		f.Reset(nil, nil, d.Input(e, max(min(f.at.T, d.Steps(e)-1), 0)), d.Reading(e, f.at.T))
	}
	for ; f.at.T < to.T; f.at.T++ {
		f.Step(d.Input(e, f.at.T), d.Reading(e, f.at.T+1))
	}
}

// WindowAt returns the rows that a prediction from a row of d reads, as the
// readings up to that row show them. The last has no input.
func (m *Model) WindowAt(d *series.Data, at Row) Window {
	if !d.Estimated() {
		rows := d.Slice(at.Episode, max(at.T-MaxHistory, 0), at.T)
		return Window{rows.State, rows.Input}
	}
	f := m.newFollower(d)
	f.goTo(at)
	return Window{f.window.State, f.window.Input[:len(f.window.Input)-m.inputs]}
}

// forecastEstimated is Forecast for data with gaps. Each forecast starts from what
// the readings up to its row say.
func (m *Model) forecastEstimated(p *pool.Pool, d *series.Data, rows []Row, steps, particles int) []Forecast {
	f, known := m.newFollower(d), &series.Data{States: d.States, Inputs: d.Inputs}
	starts, doubts := make([]start, len(rows)), make([]float64, 0, len(rows)*m.states)
	for i, at := range rows {
		f.goTo(at)
		w, ahead := f.Window(), min(steps, d.Steps(at.Episode)-at.T)
		past := len(w.State)/m.states - 1
		known.Episodes = append(known.Episodes, series.Episode{
			State: slices.Concat(w.State, make([]float64, ahead*m.states)), // a forecast reads no later state
			Input: slices.Concat(w.Input[:past*m.inputs], d.Slice(at.Episode, at.T, at.T+ahead).Input),
		})
		starts[i] = start{int32(i), int32(past), int32(past + ahead)}
		for s := range m.states {
			doubts = append(doubts, math.Hypot(f.Deviation(s), m.sensorNoise(s)))
		}
	}
	forecasts := m.forecast(p, known, starts, steps, particles)
	for i := range forecasts {
		own := &forecasts[i]
		own.Known = known.Episodes[i]
		for j := range own.Band {
			doubt := doubts[i*m.states+j%m.states]
			own.Aleatoric[j], own.Band[j] = own.Aleatoric[j]+doubt*doubt, math.Hypot(own.Band[j], normal90*doubt)
		}
	}
	return forecasts
}

// encodeGaps adds the sample's readings and the sensors to a file.
func (m *Model) encodeGaps(w writer, meta map[string]string, sample *series.Data) error {
	if sample.Estimated() {
		var readings []float64
		for _, e := range sample.Episodes {
			readings = append(readings, e.Measured()...)
		}
		put(w, "sample.readings", readings, len(readings)/m.states, m.states)
	}
	if m.sensors == nil {
		return nil
	}
	text, err := json.Marshal(m.sensors)
	meta["sensors"] = string(text)
	return err
}

// decodeGaps takes them from a file, if it has them.
func (m *Model) decodeGaps(r *reader, meta map[string]string) error {
	readings := get[float64](r, "sample.readings", func(v float64) bool { return !math.IsInf(v, 0) }, -1, m.states)
	for i := 0; readings != nil && i < len(m.data.Episodes); i++ {
		e := &m.data.Episodes[i]
		if r.require(len(e.State) <= len(readings), "sample.readings") {
			e.Readings, readings = slices.Clip(readings[:len(e.State)]), readings[len(e.State):]
		}
	}
	err := json.Unmarshal([]byte(cmp.Or(meta["sensors"], "null")), &m.sensors)
	if err != nil || m.sensors != nil && len(m.sensors) != m.states || slices.ContainsFunc(m.sensors, func(s impute.Sensor) bool { return min(s.Noise, s.Process) < 0 || max(s.Noise, s.Process) > MaxValue }) {
		return errors.New("its sensors cannot be read, or are not those of its states")
	}
	return r.err
}
