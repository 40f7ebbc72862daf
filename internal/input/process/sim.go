package process

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/wary/wary/internal/base/seed"
)

// The random streams of one seed.
const (
	testStream = iota
	logStream
	operatorStream
	goalStream
)

// A Reading is all that a controller is told at one step. Its fields mean what
// those of plant.Observation do.
type Reading struct {
	State       []float64
	Disturbance [][]float64 // [variable][steps ahead]
	Setpoint    [][]float64
	Applied     []float64
}

// A Sim runs a plant from its operating point. Noise and upsets depend on the
// seed alone, so that every controller meets the same ones.
type Sim struct {
	Reading // of the present step; Step overwrites its slices

	plant   *Plant
	testing bool // the faults strike
	t       int
	rng     *rand.Rand
	goalRNG *rand.Rand
	reached int // goals
	x       []float64
	input   []float64 // as it acts, after stiction
	wander  []float64
	upset   []float64 // the wander and the fault
}

// Start begins the test episode of a seed. It may be stepped past its end.
func (p *Plant) Start(testSeed uint64) *Sim {
	s := p.start(seed.Mix(testSeed, testStream), 0)
	s.testing = true
	return s
}

func (p *Plant) start(stream uint64, t int) *Sim {
	s := &Sim{
		plant: p, t: t, rng: seed.Rand(stream), goalRNG: seed.Rand(stream, goalStream),
		x: slices.Clone(p.Rest), input: p.RestInput(),
		wander: make([]float64, len(p.Upsets)), upset: make([]float64, len(p.Upsets)),
	}
	if p.place != nil {
		p.place(s.x, s.goalRNG)
	}
	s.State = slices.Clone(s.x[:len(p.Sensors)])
	s.Applied = p.RestInput()[:len(p.Drives)]
	for range p.disturbances {
		s.Disturbance = append(s.Disturbance, make([]float64, 1+p.Preview))
	}
	for range p.setpoints {
		s.Setpoint = append(s.Setpoint, make([]float64, 1+p.Preview))
	}
	s.read()
	return s
}

// True returns the true values of the problem's states, which no controller sees.
func (s *Sim) True() []float64 { return s.x[:len(s.State)] }

// Step applies an action for one period.
func (s *Sim) Step(action []float64) {
	p := s.plant
	copy(s.Applied, action)
	if p.accept != nil {
		p.accept(s.x, s.Applied)
	}
	for a, d := range p.Drives {
		if math.Abs(s.Applied[a]-s.input[a]) > d.Stiction {
			s.input[a] = s.Applied[a]
		}
	}
	for i, u := range p.Upsets {
		s.wander[i] = u.next(s.wander[i], s.rng)
		s.upset[i] = s.wander[i]
		if s.testing && u.fault != nil {
			s.upset[i] += u.fault(s.t)
		}
	}
	p.Step(s.x, s.input, s.upset)
	s.t++
	s.read()
}

func (s *Sim) read() {
	p := s.plant
	for i, sensor := range p.Sensors {
		noise := sensor.Noise * s.rng.NormFloat64()
		if sensor.Every == 0 {
			s.State[i] = quantise(s.x[i]+noise, sensor.Resolution)
		} else if s.t%sensor.Every == 0 {
			s.State[i] = quantise(s.x[sensor.Source]+noise, sensor.Resolution)
		}
	}
	for i, forecast := range s.Disturbance {
		for ahead := range forecast {
			forecast[ahead] = p.disturbances[i](s.t + ahead)
			if p.forecastBias != nil {
				forecast[ahead] += p.forecastBias(i, s.t, ahead)
			}
		}
		s.input[len(p.Drives)+i] = forecast[0]
	}
	if p.goals != nil {
		p.goals(s)
		return
	}
	for i, setpoint := range s.Setpoint {
		for ahead := range setpoint {
			setpoint[ahead] = p.setpoints[i](s.t + ahead)
		}
	}
}

// now returns the present value of each disturbance or setpoint.
func now(signals [][]float64) (values []float64) {
	for _, ahead := range signals {
		values = append(values, ahead[0])
	}
	return values
}
