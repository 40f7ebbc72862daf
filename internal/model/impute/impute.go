// Package impute fills the gaps in a state that is measured only sometimes.
//
// It fits a small linear model to the state by the exact likelihood of its
// readings, and draws the whole path from that model's posterior. A draw, unlike
// an interpolation or a smoothed mean, is as rough as the plant, and no step of it
// gives away the next. So a fit may take it for measured (Rubin 1987).
package impute

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/problem"
)

// FewestReadings is the fewest from which a state's path can be drawn.
const FewestReadings = 5

// A Sensor is what the data showed of a state's readings. It is zero for a learned
// state with no gaps.
type Sensor struct {
	Noise   float64 `json:"noise"`             // a reading's deviation from the drawn path; 0 if that passes through them
	Process float64 `json:"process,omitempty"` // the deviation of a step from the state's equation, if it is known
	Silence int     `json:"silence"`           // the most steps between readings
	Log     bool    `json:"log"`               // the small model is of the state's logarithm, as suits many a concentration
	Shape   Shape   `json:"shape"`
}

// Fill returns d with a drawn path for each state that is measured sometimes.
// Earlier, which may be nil, is where the search for each one's shape begins.
func Fill(p *problem.Problem, d *series.Data, earlier []Sensor) (*series.Data, []Sensor, error) {
	return fill(p, d, earlier, true)
}

// Refill is Fill with the shapes as they were found, and so much quicker.
func Refill(p *problem.Problem, d *series.Data, sensors []Sensor) (*series.Data, error) {
	filled, _, err := fill(p, d, sensors, false)
	return filled, err
}

func fill(p *problem.Problem, d *series.Data, earlier []Sensor, search bool) (*series.Data, []Sensor, error) {
	if !d.Estimated() {
		return d, nil, nil
	}
	filled := d.Snapshot()
	for e := range filled.Episodes {
		own := &filled.Episodes[e]
		own.Readings, own.State = own.Measured(), slices.Clone(own.State)
	}
	var whole []int // the states that a path may depend on: those with no gaps, or none left
	for s := range p.States {
		if !p.States[s].Estimated() {
			whole = append(whole, s)
		}
	}
	sensors := make([]Sensor, d.States)
	copy(sensors, earlier)
	for s := range p.States {
		state := &p.States[s]
		if state.Measured != problem.Sometimes {
			continue
		}
		r := newRecord(filled, s, state.Angle, sensors[s].Log)
		switch {
		case r.readings == len(r.values):
			sensors[s] = Sensor{}
		case r.readings < FewestReadings && state.Known(): // its equation fills the gaps
			sensors[s] = Sensor{Silence: r.silence}
			continue
		case r.readings < FewestReadings:
			return nil, nil, bad.Input("state %s has %d readings in %d rows, and a fit needs at least %d; check its column, or record for longer",
				state.Name, r.readings, len(r.values), FewestReadings)
		default:
			r.regressors = newRegressors(p, filled, whole)
			fitted := r.fit(sensors[s].Shape, search)
			if other := newRecord(filled, s, state.Angle, !r.log); search && other.log != r.log {
				const clearly = 3 // nats
				other.regressors = r.regressors
				if rival := other.fit(fitted.Shape, true); rival.likelihood > fitted.likelihood+clearly {
					r, fitted = other, rival
				}
			}
			sensors[s] = r.fill(filled, s, state, fitted)
		}
		whole = append(whole, s)
	}
	return filled, sensors, nil
}

// A record is one state's readings, normalised, with the episodes end to end.
type record struct {
	values        []float64 // [row]; NaN for none
	first         []bool    // [row]: it begins an episode
	readings      int
	silence       int
	center, scale float64
	angle, log    bool
	stretch       float64 // the mean logarithm of the slope of a value by its reading
	regressors
}

// newRecord takes the readings' logarithms if it is asked to, and can.
func newRecord(d *series.Data, state int, angle, log bool) *record {
	r := &record{angle: angle}
	var found []float64
	for e := range d.Episodes {
		last, silent := math.NaN(), 0
		for t := range d.Steps(e) + 1 {
			v := d.Reading(e, t)[state]
			if silent++; !math.IsNaN(v) {
				if angle && !math.IsNaN(last) {
					v = last + math.Remainder(v-last, 2*math.Pi)
				}
				found, last, r.silence, silent = append(found, v), v, max(r.silence, silent), 0
			}
			r.values, r.first = append(r.values, v), append(r.first, t == 0)
		}
	}
	r.readings = len(found)
	r.log = log && !angle && !slices.ContainsFunc(found, func(v float64) bool { return v <= 0 })
	for i := 0; r.log && i < len(found); i++ {
		found[i] = math.Log(found[i])
		r.stretch -= found[i] / float64(len(found))
	}
	r.center, r.scale = spread(found)
	r.stretch -= math.Log(r.scale)
	for i, v := range r.values {
		if r.log {
			v = math.Log(v)
		}
		r.values[i] = (v - r.center) / r.scale
	}
	return r
}

// spread returns the mean and the deviation or, for a constant, something far smaller than it.
func spread(values []float64) (center, scale float64) {
	center, scale = stat.PopMeanStdDev(values, nil)
	if !(scale > 1e-9*math.Abs(center)) {
		scale = 1e-6 * max(math.Abs(center), 1e-6)
	}
	return center, scale
}

// fill writes a drawn path into d.
func (r *record) fill(d *series.Data, s int, state *problem.State, m model) Sensor {
	sensor := Sensor{Noise: math.Sqrt(m.Sensor) / math.Exp(r.stretch), Silence: r.silence, Log: r.log, Shape: m.Shape}

	// Where most rows have a reading, the path keeps them, noise and all: the
	// model's own memory filters that better than so small a model could.
	dense := 2*r.readings > len(r.values)
	from := 0
	for e := range d.Episodes {
		rng := seed.Rand(seed.Impute, s, e)
		for t, z := range r.draw(m.Shape, m.weights, from, from+d.Steps(e)+1, rng) {
			v := r.center + r.scale*z
			if r.log {
				v = math.Exp(min(v, 69))
			}
			if dense {
				v = noisy(d.Reading(e, t)[s], v, sensor.Noise, rng)
			} else if state.Range != nil && !state.Angle {
				v = min(max(v, state.Range[0]), state.Range[1])
			}
			d.State(e, t)[s] = v
		}
		from += d.Steps(e) + 1
	}
	if dense {
		sensor.Noise = 0
	}
	return sensor
}

// noisy returns a reading or, if there is none, one that a sensor might have given.
func noisy(reading, truth, noise float64, rng *rand.Rand) float64 {
	if math.IsNaN(reading) {
		return truth + noise*rng.NormFloat64()
	}
	return reading
}
