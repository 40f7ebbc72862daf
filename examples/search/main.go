// Search drives wary's scorer with a planner of your own: predictive sampling, which
// tries noise about the last plan. It holds a simulated tank on a learned model.
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"github.com/wary/wary"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

func sample(s *wary.Scorer) []float64 {
	random, start := rand.New(rand.NewPCG(s.Seed(), 0)), s.Start()
	sequences, scores := make([]float64, 64*len(start)), make([]float64, 64)
	for i := range sequences { // each is noisier than the one before
		sequences[i] = start[i%len(start)] + random.NormFloat64()*float64(i/len(start))/200
	}
	s.Score(sequences, scores)
	return nil // for the best that was scored
}

func main() {
	agent, err := wary.New(&problem.Problem{
		Reward:  "-(next.level - 2)^2",
		States:  []problem.State{{Name: "level"}},
		Actions: []problem.Action{{Name: "pump", Range: []float64{0, 1}}},
		Planner: problem.Planner{Horizon: 8},
		Learn:   problem.Learn{Random: true, BaseSteps: 50},
	}, wary.Options{Search: sample})
	if err != nil {
		log.Fatal(err)
	}
	defer agent.Close()

	for step, level := 0, 1.0; step < 100; step++ {
		d, err := agent.Step(context.Background(), plant.Observation{State: []float64{level}})
		if err != nil {
			log.Fatal(err)
		}
		level += 0.5*d.Action[0] - 0.2*math.Sqrt(max(level, 0))
		fmt.Printf("%2d  %-7s  level %.2f\n", step, d.Source, level)
	}
}
