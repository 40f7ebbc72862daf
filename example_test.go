package wary_test

import (
	"context"
	"fmt"
	"log"

	"github.com/wary/wary"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// A thermostat heats a simulated room for 50 steps, and then the planner does.
func ExampleAgent_Step() {
	agent, err := wary.New(&problem.Problem{
		Reward:  "-(next.T - 21)^2",
		States:  []problem.State{{Name: "T"}},
		Actions: []problem.Action{{Name: "power", Range: []float64{0, 100}}},
		Learn:   problem.Learn{Base: map[string]string{"power": "T < 21 ? 100 : 0"}, BaseSteps: 50},
	}, wary.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer agent.Close()

	var d wary.Decision
	temperature := 15.0
	for range 80 {
		if d, err = agent.Step(context.Background(), plant.Observation{State: []float64{temperature}}); err != nil {
			log.Fatal(err)
		}
		temperature += 0.02*d.Action[0] - 0.05*(temperature-5)
	}
	fmt.Printf("the %s holds %.0f degrees\n", d.Source, temperature)
	// Output: the planner holds 21 degrees
}

func ExampleAgent_Run() {
	ctx := context.Background()
	conn, err := plant.Open(ctx, &problem.Problem{
		Plant: problem.Plant{Task: "pendulum", EpisodeSteps: 30},
		Learn: problem.Learn{BaseSteps: 50},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
	agent, err := wary.New(conn.Problem(), wary.Options{Seed: 1})
	if err != nil {
		log.Fatal(err)
	}
	defer agent.Close()

	for e, err := range agent.Run(ctx, conn, 1) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(e.Policy, e.Number, e.Steps)
	}
	// Output:
	// base 1 30
	// base 2 20
	// planner 1 30
}
