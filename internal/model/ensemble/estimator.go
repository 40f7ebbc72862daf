package ensemble

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/wary/wary/problem"
)

// An Estimator follows a plant whose states are not all measured at each step.
// It is an extended Kalman filter on the model's window, so a reading corrects the
// past that the model remembers as well as the present.
//
// Each member has its own window, and its own constant load on each state. They
// share one covariance, and so one gain. An Estimator allocates nothing, and
// belongs to one goroutine.
type Estimator struct {
	model  *Model
	probe  *Probe
	slopes *windowSlopes
	noise  []float64 // [state][state]: the correlation of a step's noise
	tied   []bool    // [state][state]: one says something of the other
	hidden bool      // some state is never measured

	window  Window      // the members' mean
	own     [][]float64 // [member][row][state]
	loads   [][]float64 // [member][state]: added at each step
	row     int         // steps since Reset
	unknown covariance
	sensors []sensor

	scratch [5][]float64 // [state]
}

// A sensor holds what a state's readings have shown of late.
type sensor struct {
	slot   int     // of the state's present value in the covariance, or none
	silent int     // steps since the last reading
	step   float64 // the deviation of a step's noise

	// Running means of the surprises, in standard deviations, and of their squares.
	bias, square float64
}

const (
	// A load drifts by so much in a step, as a share of the step's noise. It is
	// slight, so that noise is not fed back, until the readings show a load.
	loadDrift = 1.0 / 300
	// An equation learns no load, so any that the data held has gone into its noise.
	knownDrift = 1.0 / 15
	// One on a state whose sensor has failed would show in no reading, so it is
	// taken to drift by this share of the state's typical change.
	unseenDrift = 1.0 / 200
	// The estimate of a known state stays within so many deviations of its sensor's
	// noise from the reading, however well the equation has done so far.
	furthest = 4
	// Lateness is the most steps by which Correct can go back.
	Lateness = 32
)

// NewEstimator returns an estimator, which Reset must start.
func (m *Model) NewEstimator() *Estimator {
	rows, zeros := max(m.History(), Lateness)+1, func() []float64 { return make([]float64, m.states) }
	e := &Estimator{
		model: m, probe: m.NewProbe(), slopes: m.newWindowSlopes(),
		window:  Window{State: make([]float64, rows*m.states), Input: make([]float64, rows*m.inputs)},
		unknown: newCovariance(m.states, rows), sensors: make([]sensor, m.states),
	}
	for range m.Members() {
		e.own, e.loads = append(e.own, make([]float64, rows*m.states)), append(e.loads, zeros())
	}
	for i := range e.scratch {
		e.scratch[i] = zeros()
	}
	for s := range m.states {
		e.hidden = e.hidden || m.unmeasured(s)
	}
	e.noise, e.tied = m.kinship(e.slopes)
	return e
}

// Reset puts the plant at rest under an input. Before the reading it was believed
// to be at a state, give or take a deviation; a NaN in either is no idea. A
// reading's NaN is no reading.
func (e *Estimator) Reset(state, deviation, input, reading []float64) {
	m, first := e.model, e.scratch[0]
	e.row = 0
	e.unknown.clear()
	for s := range first {
		spec, spread := &m.problem.States[s], m.Scale(s)
		switch {
		case state != nil && !math.IsNaN(state[s]):
			first[s] = state[s]
		case spec.Start != nil || spec.Measured == problem.Never:
			first[s] = spec.Guess()
		default:
			first[s] = m.norm.center[s]
		}
		if deviation != nil && deviation[s] > 0 {
			spread = deviation[s]
		}
		e.sensors[s] = sensor{slot: e.unknown.add(cell{0, s}), square: 1}
		*e.unknown.at(e.sensors[s].slot, e.sensors[s].slot) = spread * spread
	}
	for member, own := range e.own {
		clear(e.loads[member])
		for row := range slices.Chunk(own, m.states) {
			copy(row, first)
		}
	}
	for row := range slices.Chunk(e.window.Input, m.inputs) {
		copy(row, input)
	}
	e.read(reading)
}

// Step applies an input, and takes in the reading that followed.
func (e *Estimator) Step(input, reading []float64) {
	m, w := e.model, e.window
	copy(w.Input[len(w.Input)-m.inputs:], input)
	if e.unknown.cells > 0 {
		e.slopes.take(w)
	}
	e.predict()
	copy(w.Input, w.Input[m.inputs:])
	e.propagate()
	e.row++
	e.unknown.forget(func(c cell) bool {
		age := e.row - c.row
		return age >= m.History() && (age >= Lateness || m.problem.States[c.state].Measured != problem.Sometimes)
	})
	e.read(reading)
}

// predict moves each member's window on by a step.
func (e *Estimator) predict() {
	m, next, each, variance := e.model, e.scratch[0], e.scratch[1], e.scratch[2]
	clear(variance)
	for member, own := range e.own {
		e.probe.Next(member, Window{own, e.window.Input}, next, each)
		floats.AddScaled(variance, 1/float64(len(e.own)), each)
		now := own[copy(own, own[m.states:]):]
		for s, v := range next {
			if v = m.possible(s, v+e.loads[member][s]); math.Abs(v) <= MaxValue {
				now[s] = v
			}
		}
	}
	for s := range e.sensors {
		e.sensors[s].silent++
		least := 1e-3 * m.norm.change[s]
		if e.sensors[s].step = cmp.Or(m.processNoise(s), math.Sqrt(variance[s])); !(e.sensors[s].step > least) {
			e.sensors[s].step = least
		}
	}
}

// propagate adds the new row's states to the covariance.
func (e *Estimator) propagate() {
	m, c := e.model, &e.unknown
	c.makeRoom(m.states)
	for s := range e.sensors {
		slopes := c.weights()
		slopes[s] = 1 // of its load
		for i := m.states; i < len(slopes); i++ {
			if from := c.slots[i]; from != free && from.row <= e.row {
				slopes[i] = e.slopes.of(s, from.state, e.row-from.row, from.row == 0)
			}
		}
		e.sensors[s].slot = c.combine(cell{e.row + 1, s}, slopes)
	}
	for s, own := range e.sensors {
		for r, other := range e.sensors {
			*c.at(own.slot, other.slot) += e.noise[s*m.states+r] * own.step * other.step
		}
		drift := loadDrift * own.step
		switch {
		case !m.problem.States[s].Estimated() && own.silent > 1:
			drift = unseenDrift * m.norm.change[s]
		case m.isSource(s):
			drift = 0
		case m.processNoise(s) > 0:
			drift = knownDrift * own.step
		}
		*c.at(s, s) += drift * drift
	}
}

// read takes in the present row's readings.
func (e *Estimator) read(reading []float64) {
	for s, v := range reading {
		if own := &e.sensors[s]; !math.IsNaN(v) {
			e.observe(own.slot, v)
			if own.silent = 0; e.model.sensorNoise(s) == 0 {
				own.slot = none
			}
		}
	}
	e.average()
}

// Correct takes in a reading of a state that is measured sometimes, as it was so
// many steps ago. It reports whether it could: that row may be forgotten, or known.
func (e *Estimator) Correct(age, state int, value float64) bool {
	slot, own := slices.Index(e.unknown.slots, cell{e.row - age, state}), &e.sensors[state]
	if age > e.row || slot < 0 {
		return false
	}
	e.observe(slot, value)
	if own.silent = min(own.silent, age); age == 0 && e.model.sensorNoise(state) == 0 {
		own.slot = none
	}
	e.average()
	return true
}

// observe corrects all that is unknown by a reading of one cell.
func (e *Estimator) observe(slot int, value float64) {
	m, c := e.model, &e.unknown
	read, noise := c.slots[slot], m.sensorNoise(c.slots[slot].state)
	deviation := math.Sqrt(max(*c.at(slot, slot), 0) + noise*noise)
	gains := c.observe(slot, noise*noise)
	var mean float64
	for member, own := range e.own {
		surprise := m.Difference(read.state, value, own[e.index(read)])
		mean += surprise / float64(len(e.own))
		floats.AddScaled(e.loads[member], surprise, gains[:m.states])
		for i := m.states; i < len(gains); i++ {
			if to := c.slots[i]; to != free {
				e.set(own, to, m.possible(to.state, own[e.index(to)]+gains[i]*surprise))
			}
		}
		if left := m.Difference(read.state, value, own[e.index(read)]); noise == 0 {
			e.set(own, read, value)
		} else if m.exact(read.state) && math.Abs(left) > furthest*noise {
			e.set(own, read, m.possible(read.state, value-math.Copysign(furthest*noise, left)))
		}
	}
	if noise == 0 {
		c.remove(slot)
	}
	if 2*e.row > m.History() && deviation > 0 { // until then a made-up past causes surprises
		e.adapt(read.state, mean, deviation)
	}
}

// index returns where a cell stands in a window.
func (e *Estimator) index(c cell) int {
	return len(e.window.State) - (1+e.row-c.row)*e.model.states + c.state
}

// set changes a cell of a window. The first row stands in for those before it.
func (e *Estimator) set(window []float64, c cell, value float64) {
	for i := e.index(c); i >= 0 && math.Abs(value) <= MaxValue; i -= e.model.states {
		if window[i] = value; c.row > 0 {
			break
		}
	}
}

// average takes the members' mean, which is exact where they agree.
func (e *Estimator) average() {
	for i, first := range e.own[0] {
		var sum float64
		for _, own := range e.own[1:] {
			sum += own[i] - first
		}
		e.window.State[i] = first + sum/float64(len(e.own))
	}
}

// Window returns the members' mean of the recent rows. Its last input may be written to.
func (e *Estimator) Window() Window { return e.window }

// State returns the members' mean of the present state.
func (e *Estimator) State() []float64 { return e.window.State[len(e.window.State)-e.model.states:] }

// Offset writes the members' mean of the loads, which a rollout should add at each step.
func (e *Estimator) Offset(offset []float64) {
	clear(offset)
	for _, loads := range e.loads {
		floats.AddScaled(offset, 1/float64(len(e.loads)), loads)
	}
}

// Silence returns the steps since a state's last reading, or since Reset.
func (e *Estimator) Silence(state int) int { return e.sensors[state].silent }

// Deviation returns the standard deviation of a state's estimate.
func (e *Estimator) Deviation(state int) float64 {
	variance, at := e.unexplained(state), len(e.window.State)-e.model.states+state
	for _, own := range e.own {
		variance += math.Pow(own[at]-e.window.State[at], 2) / float64(len(e.own))
	}
	if variance < MaxValue*MaxValue {
		return math.Sqrt(variance)
	}
	return MaxValue
}

// unexplained returns the filter's variance of a state, widened if the sensors
// that it rests on have lately been more surprising than they should.
func (e *Estimator) unexplained(state int) float64 {
	slot, widest := e.sensors[state].slot, 1.0
	if slot == none {
		return 0
	}
	for s, own := range e.sensors {
		if own.silent == 0 && e.tied[state*e.model.states+s] {
			widest = max(widest, own.square)
		}
	}
	return widest * max(*e.unknown.at(slot, slot), 0)
}

// Starts writes how far from the mean each member's rollout should start,
// [member][state]. To the members' own differences it adds a fan as wide as the
// filter's doubt of a silent sensor, so that a plan keeps further from its limits.
func (e *Estimator) Starts(starts []float64) {
	m, members := e.model, float64(len(e.own))
	for s, mean := range e.State() {
		doubt := min(math.Sqrt(e.unexplained(s)), m.Scale(s))
		if math.IsNaN(doubt) {
			doubt = 0
		} else if m.unmeasured(s) { // whose start may be far surer than the filter takes it for
			doubt = min(doubt, m.Scale(s)/10)
		}
		for member, own := range e.own {
			place := math.Sqrt2 * math.Cos(math.Pi*(float64(member)+0.5)/members) // of mean 0 and variance 1
			starts[member*m.states+s] = m.possible(s, own[len(own)-m.states+s]+place*doubt) - mean
		}
	}
}

// Watched reports whether a state is related to one that has been read lately.
func (e *Estimator) Watched(state int) bool {
	for s, own := range e.sensors {
		if s != state && e.tied[state*e.model.states+s] && own.silent <= min(e.model.Silence(s), e.row-1) {
			return true
		}
	}
	return false
}

// Useful returns the deviation up to which an estimate can stand in for a sensor.
func (e *Estimator) Useful(state int) float64 {
	return max(e.model.Scale(state)/2, 3*e.sensors[state].step, 3*e.model.sensorNoise(state))
}
