package task

import "math/rand/v2"

// A Sim runs a task. An episode's start, noise and disturbances depend on its
// seed alone. The slices that a Sim returns are its own: Reset and Step
// overwrite them.
type Sim struct {
	task     *Task
	source   rand.PCG
	rng      *rand.Rand
	step     int
	x        []float64
	measured []float64
	input    []float64 // actions, then disturbances
}

// NewSim returns a simulation at the start of the episode with seed 0.
func (t *Task) NewSim() *Sim {
	s := &Sim{
		task:     t,
		x:        make([]float64, t.Size),
		measured: make([]float64, t.States),
		input:    make([]float64, t.Actions+t.Disturbances),
	}
	s.rng = rand.New(&s.source)
	s.Reset(0)
	return s
}

// Reset starts an episode.
func (s *Sim) Reset(seed uint64) {
	const stream = 0x9e3779b97f4a7c15 // apart from others who are given the same seed
	s.source.Seed(seed, stream)
	s.step = 0
	clear(s.x)
	s.task.Start(s.x, s.rng)
	s.observe()
}

// Step applies an action, under the current Disturbance, for one period.
func (s *Sim) Step(action []float64) {
	copy(s.input[:s.task.Actions], action)
	s.task.Step(s.x, s.input)
	s.step++
	s.observe()
}

func (s *Sim) observe() {
	if s.task.disturb != nil {
		s.task.disturb(s.Disturbance(), s.step, s.rng)
	}
	for i := range s.measured {
		s.measured[i] = s.x[i] + s.task.noise*s.rng.NormFloat64()
	}
}

// Measured returns the states as sensors report them, with noise.
func (s *Sim) Measured() []float64 { return s.measured }

// Disturbance returns the disturbances that will act in the next Step.
func (s *Sim) Disturbance() []float64 { return s.input[s.task.Actions:] }

// Full returns the true full state, as [Task.Step] takes it.
func (s *Sim) Full() []float64 { return s.x }

// Task returns the task that s runs.
func (s *Sim) Task() *Task { return s.task }
