// Package task holds the built-in tasks. Each is a problem file, which gives
// its variables and reward, and the equations that simulate it.
package task

import (
	_ "embed"
	"math/rand/v2"

	"github.com/wary/wary/internal/base/bad"
)

// A Task is a simulated plant's definition. Its full state x holds the measured
// states in the problem's order, then any hidden ones.
type Task struct {
	Name         string
	Period       float64 // seconds that a Step lasts
	States       int     // measured states
	Size         int     // len(x)
	Actions      int
	Disturbances int

	// Start draws an episode's first x.
	Start func(x []float64, rng *rand.Rand)
	// Step advances x in place by the true equations, without noise or
	// allocation. The input is the actions, then the disturbances.
	Step func(x, input []float64)

	noise   float64                                               // standard deviation of a measurement
	disturb func(disturbance []float64, step int, rng *rand.Rand) // updates in place; nil with none
	file    string
}

var (
	//go:embed pendulum.toml
	pendulumFile string
	//go:embed cartpole.toml
	cartpoleFile string
	//go:embed swingup.toml
	swingupFile string
	//go:embed heater.toml
	heaterFile string
)

var tasks = []*Task{&pendulum, &cartpole, &swingup, &heater}

// Find returns the task of that name.
func Find(name string) (*Task, error) {
	for _, t := range tasks {
		if t.Name == name {
			return t, nil
		}
	}
	return nil, bad.Input("there is no built-in task %q%s", name, bad.Hint(name, Names()))
}

// Names lists the tasks, easiest first.
func Names() []string {
	names := make([]string, len(tasks))
	for i, t := range tasks {
		names[i] = t.Name
	}
	return names
}

// File returns the task's problem file.
func (t *Task) File() []byte { return []byte(t.file) }

func uniform(rng *rand.Rand, lo, hi float64) float64 { return lo + (hi-lo)*rng.Float64() }

func clip(v, lo, hi float64) float64 { return min(max(v, lo), hi) }
