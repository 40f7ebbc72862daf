// Plant hands an agent a plant and a reward written in Go. It learns to park a
// simulated cart at the origin.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/wary/wary"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

type cart struct{ x, v float64 }

func (c *cart) Reset(context.Context, uint64) (plant.Observation, error) {
	c.x, c.v = 1, 0
	return plant.Observation{State: []float64{c.x, c.v}}, nil
}

func (c *cart) Step(_ context.Context, force []float64) (plant.Observation, error) {
	c.v += 0.1 * (force[0] - 0.5*c.v)
	c.x += 0.1 * c.v
	return plant.Observation{State: []float64{c.x, c.v}}, nil
}

func main() {
	agent, err := wary.New(&problem.Problem{
		States:  []problem.State{{Name: "x"}, {Name: "v"}},
		Actions: []problem.Action{{Name: "force", Range: []float64{-1, 1}}},
		Plant:   problem.Plant{EpisodeSteps: 50},
		Learn:   problem.Learn{Random: true, BaseSteps: 50},
	}, wary.Options{Reward: func(t wary.Transition) float64 { return -t.NextState[0] * t.NextState[0] }})
	if err != nil {
		log.Fatal(err)
	}
	defer agent.Close()

	for e, err := range agent.Run(context.Background(), new(cart), 2) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s episode %d: return %.1f\n", e.Policy, e.Number, e.Return)
	}
}
