package plant

import (
	"context"
	"fmt"
	"math"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/problem"
)

// A Conn is a plant that a problem names. One to a process is also a [Stopper].
type Conn interface {
	Plant
	// Problem returns the problem with its defaults filled in, and with what a
	// Gymnasium environment says of itself.
	Problem() *problem.Problem
	// Close ends the plant and any process that it started.
	Close() error

	sealed() // so that later releases may add methods
}

// Open starts the built-in task, command or Gymnasium environment that p.Plant
// names. It does not change p. Cancelling ctx after Open returns has no effect:
// the plant lives until Close.
func Open(ctx context.Context, p *problem.Problem) (Conn, error) {
	switch {
	case p == nil:
		return nil, bad.Input("the problem is nil")
	case p.Plant.Gym != "":
		return openGym(ctx, p)
	case p.Plant.Task != "":
		return openTask(p)
	case len(p.Plant.Command) > 0:
		return openCommand(p)
	}
	return nil, bad.Input(`the problem has no plant to control: under [plant], give command = ["python3", "rig.py"], gym = "Pendulum-v1" or task = "heater"`)
}

func checkAction(p *problem.Problem, action []float64) error {
	if len(action) != len(p.Actions) {
		return fmt.Errorf("the plant takes %d actions and was given %d", len(p.Actions), len(action))
	}
	for i, v := range action {
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return fmt.Errorf("action %s is %v, and was not applied", p.Actions[i].Name, v)
		}
	}
	return nil
}
