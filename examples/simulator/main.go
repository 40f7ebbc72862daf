// Simulator plans on models of your own, with nothing learned. It parks a cart whose
// mass is known only roughly, so it gives the agent a simulator for each guess.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/wary/wary"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

type cart struct{ mass float64 }

func (c cart) Step(states, inputs [][]float64) {
	for i, s := range states {
		s[1] += 0.1 * inputs[i][0] / c.mass
		s[0] += 0.1 * s[1]
	}
}

func main() {
	agent, err := wary.New(&problem.Problem{
		Reward:  "-(next.x - 1)^2 - 0.01*force^2",
		States:  []problem.State{{Name: "x"}, {Name: "v"}},
		Actions: []problem.Action{{Name: "force", Range: []float64{-1, 1}}},
	}, wary.Options{
		Simulators: []wary.Simulator{cart{0.8}, cart{1}, cart{1.3}},
		Terminal:   func(s wary.Situation) float64 { return -s.State[1] * s.State[1] },
	})
	if err != nil {
		log.Fatal(err)
	}
	defer agent.Close()

	truth, state := cart{1.1}, []float64{0, 0}
	for step := range 60 {
		d, err := agent.Step(context.Background(), plant.Observation{State: state})
		if err != nil {
			log.Fatal(err)
		}
		truth.Step([][]float64{state}, [][]float64{d.Action})
		fmt.Printf("%2d  %s  x %.3f  v %.3f\n", step, d.Source, state[0], state[1])
	}
}
