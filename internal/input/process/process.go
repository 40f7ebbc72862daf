// Package process is a suite of simulated process plants, for tests and
// benchmarks. Each has noisy and quantised sensors, unmeasured upsets, a problem
// file, a scored test episode and several kinds of log. All of it is seeded.
//
// Defaults are chosen on one half of the suite. The other is held out.
package process

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/wary/wary/problem"
)

// All lists the suite: the half on which defaults are chosen, then the rest.
var All = []*Plant{
	Quad, CSTR, House, Battery, TwoDelays, Level, Paper,
	Crane, Column, Drum, Exchanger, Blend, Lab, Robot,
}

// A Plant is one simulated process. Its full state x holds the true values of
// the problem's states, then the hidden ones.
type Plant struct {
	Name    string
	HeldOut bool // no default may be chosen on it
	file    string

	// Step advances x in place by one period. The input is the actions, then the
	// measured disturbances. It is not random, and does not allocate.
	Step func(x, input, upset []float64)

	Rest    []float64 // x at the operating point
	Ambient []float64 // the measured disturbances there
	Sensors []Sensor  // one for each of the problem's states
	Drives  []Drive   // one for each action
	Upsets  []Upset
	Loops   []Loop // the controller under which its closed-loop logs are made

	// Usual and Rows describe the log from which its model for control is fitted.
	Usual LogKind
	Rows  int

	// Preview is the number of steps for which setpoints and forecasts are known
	// ahead. Only the priced plants have any.
	Preview int

	setpoints    []signal // of the test episode
	disturbances []signal
	forecastBias func(disturbance, t, ahead int) float64

	hold        int  // the mean steps between moves in an open-loop test
	integrating bool // each such move must be taken back, or the plant drifts away

	accept func(x, action []float64)         // cuts an action to what the plant can do, which it reports
	place  func(x []float64, rng *rand.Rand) // draws a start, where that is not Rest
	goals  func(s *Sim)                      // sets the setpoints, where they depend on the state
}

// A Sensor reads one state.
type Sensor struct {
	Noise      float64 // standard deviation
	Resolution float64 // 0 for none

	// An analyser reads x[Source] on every so many steps, and holds its result.
	Every, Source int
}

// A Drive describes one action.
type Drive struct {
	Rest     float64 // at the operating point
	Swing    float64 // how far from Rest an open-loop test moves it
	Dither   float64 // the size of the test signal in a closed loop
	Stiction float64 // a smaller move has no effect, and nothing reports that
	MinSteps []int   // of an on/off action: the fewest steps off, and on
}

// An Upset is an unmeasured disturbance. It wanders about zero as a first-order
// autoregression, or it jumps between levels with the same spread and memory.
type Upset struct {
	Spread float64 // standard deviation
	Memory float64 // the share that is left after a step

	jumps bool
	fault signal // added in the test episode alone; may be nil
}

func (u Upset) next(value float64, rng *rand.Rand) float64 {
	if !u.jumps {
		return u.Memory*value + u.Innovation()*rng.NormFloat64()
	}
	if rng.Float64() < u.Memory {
		return value
	}
	return math.Sqrt(3) * u.Spread * (2*rng.Float64() - 1)
}

// Innovation returns the standard deviation of what each step adds.
func (u Upset) Innovation() float64 { return u.Spread * math.Sqrt(1-u.Memory*u.Memory) }

// Find returns the plant of that name, or nil.
func Find(name string) *Plant {
	for _, p := range All {
		if p.Name == name {
			return p
		}
	}
	return nil
}

// Problem returns the plant's complete problem, with settings changed as by
// --set. It panics if they are wrong.
func (p *Plant) Problem(set ...string) *problem.Problem {
	return must(must(problem.Parse(p.Name, []byte(p.File()), set...)).Complete())
}

// File returns the plant's problem file. It turns refits off, because the suite
// judges the model that a log gave.
func (p *Plant) File() string {
	return p.file + "learn.background = false\nlearn.retrain_every = 0\n"
}

// Priced reports whether the plant is run for profit, and follows no setpoint.
func (p *Plant) Priced() bool { return p.Preview > 0 }

// RestInput returns the actions and disturbances at the operating point.
func (p *Plant) RestInput() []float64 {
	var input []float64
	for _, d := range p.Drives {
		input = append(input, d.Rest)
	}
	return append(input, p.Ambient...)
}

// Bump returns the size of the step in an action that [Plant.Response] makes.
func (p *Plant) Bump(action int) float64 { return 2 * p.Drives[action].Dither }

// Response returns what a step in one action adds to each state's reading, from
// the operating point and without noise or upsets, as [step][state]. Row 0 is one
// step later. An analyser's reading is the mean over the phases of its cycle.
func (p *Plant) Response(action, steps int) [][]float64 {
	return p.ResponseTo(action, p.Bump(action), steps)
}

// ResponseTo is [Plant.Response] for a step of any size.
func (p *Plant) ResponseTo(action int, size float64, steps int) [][]float64 {
	still, moved := slices.Clone(p.Rest), slices.Clone(p.Rest)
	rest, bumped := p.RestInput(), p.RestInput()
	bumped[action] += size
	calm := make([]float64, len(p.Upsets))
	response := make([][]float64, steps)
	for t := range response {
		response[t] = make([]float64, len(p.Sensors))
	}
	for t := range response {
		p.Step(still, rest, calm)
		p.Step(moved, bumped, calm)
		for s, sensor := range p.Sensors {
			if sensor.Every == 0 {
				response[t][s] = moved[s] - still[s]
			}
			for _, held := range response[t:min(t+sensor.Every, steps)] {
				held[s] += (moved[sensor.Source] - still[sensor.Source]) / float64(sensor.Every)
			}
		}
	}
	return response
}

// A signal is a value that depends on the step alone.
type signal func(t int) float64

// schedule maps each step at which a signal changes to its value from then on.
// It is 0 before the first.
type schedule map[int]float64

func (s schedule) at(t int) float64 {
	latest := -1
	for from := range s {
		if latest < from && from <= t {
			latest = from
		}
	}
	return s[latest]
}

// delay puts a value into a line, and returns the one from len(line) steps ago.
func delay(line []float64, in float64) float64 {
	out := line[len(line)-1]
	copy(line[1:], line)
	line[0] = in
	return out
}

// lag moves x for one step towards a value, with a time constant in steps.
func lag(x *float64, towards, constant float64) { *x += (towards - *x) / constant }

// filled returns the head followed by n copies of a value.
func filled(head []float64, n int, value float64) []float64 {
	return append(head, slices.Repeat([]float64{value}, n)...)
}

func clip(v, low, high float64) float64 { return min(max(v, low), high) }

// quantise rounds to a multiple of the resolution, unless that is 0.
func quantise(v, resolution float64) float64 {
	if resolution == 0 {
		return v
	}
	return math.Round(v/resolution) / (1 / resolution) // so that 0.3 prints as 0.3
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
