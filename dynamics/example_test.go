package dynamics_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/problem"
)

func ExampleFit() {
	// A simulated log of a tank that loses a tenth of its level at each step.
	var rows []dynamics.Row
	for t, level := 0.0, 5.0; t < 200; t++ {
		inflow := 0.5 + 0.5*math.Sin(t*t/50)
		rows = append(rows, dynamics.Row{State: []float64{level}, Action: []float64{inflow}})
		level += inflow - 0.1*level
	}
	model, err := dynamics.Fit(context.Background(), &problem.Problem{
		States:  []problem.State{{Name: "level"}},
		Actions: []problem.Action{{Name: "inflow"}},
		Model:   problem.Model{Members: 3, Hidden: []int{8}, History: 1},
	}, [][]dynamics.Row{rows}, dynamics.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, level := range []float64{5, 50} {
		next, err := model.Predict(dynamics.Row{State: []float64{level}, Action: []float64{0.7}})
		if err != nil {
			log.Fatal(err)
		}
		if next.Novelty > 1 {
			fmt.Println(level, "is outside the data")
		} else {
			fmt.Printf("%g goes to %.1f\n", level, next.Mean[0])
		}
	}
	// Output:
	// 5 goes to 5.2
	// 50 is outside the data
}
