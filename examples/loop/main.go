// Loop steps an agent from a control loop of your own. A thermostat heats a
// simulated room until the agent has learned enough to take over.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/wary/wary"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

func thermostat(now wary.Situation) []float64 {
	if now.State[0] < 21 {
		return []float64{100}
	}
	return []float64{0}
}

func main() {
	agent, err := wary.New(&problem.Problem{
		Reward:  "-(next.T - 21)^2",
		States:  []problem.State{{Name: "T"}},
		Actions: []problem.Action{{Name: "power", Range: []float64{0, 100}}},
		Learn:   problem.Learn{BaseSteps: 50},
	}, wary.Options{Base: thermostat})
	if err != nil {
		log.Fatal(err)
	}
	defer agent.Close()

	temperature := 15.0
	for step := range 100 {
		d, err := agent.Step(context.Background(), plant.Observation{State: []float64{temperature}})
		if err != nil {
			log.Fatal(err)
		}
		temperature += 0.02*d.Action[0] - 0.05*(temperature-5)
		fmt.Printf("%2d  %-7s  power %5.1f  T %.2f\n", step, d.Source, d.Action[0], temperature)
	}
}
