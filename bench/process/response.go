package main

import (
	"math"

	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/input/process"
	"github.com/wary/wary/internal/model/ensemble"
)

// Responses are compared so many steps after the action's. The last is for the
// plants whose dead time hides the others.
var responseSteps = []int{5, 20, 40}

const longest = 40

// A point is one action's effect on one state, so many steps on.
type point struct {
	action, state, steps int
	truth, fitted        float64
}

func (p point) miss() float64 { return math.Abs(p.fitted/p.truth - 1) }

// compare sets a model's step responses beside the true ones. It leaves out those
// under a tenth of the state's largest, of which a relative error says nothing.
func compare(p *process.Plant, m *ensemble.Model) (points []point) {
	var truth [][][]float64 // [action][step][state]
	largest := make([]float64, len(p.Sensors))
	for a := range p.Drives {
		truth = append(truth, p.Response(a, longest))
		for _, row := range truth[a] {
			for s, v := range row {
				largest[s] = max(largest[s], math.Abs(v))
			}
		}
	}
	still := forecast(p, m, p.RestInput())
	for a := range p.Drives {
		input := p.RestInput()
		input[a] += p.Bump(a)
		moved := forecast(p, m, input)
		for _, steps := range responseSteps {
			for s, v := range truth[a][steps-1] {
				if at := (steps-1)*len(largest) + s; math.Abs(v) >= largest[s]/10 {
					points = append(points, point{a, s, steps, v, moved[at] - still[at]})
				}
			}
		}
	}
	return points
}

// forecast returns the model's mean path, [step][state], when an input is held
// after a long rest.
func forecast(p *process.Plant, m *ensemble.Model, input []float64) []float64 {
	rest := p.Rest[:len(p.Sensors)]
	d := &series.Data{States: len(rest), Inputs: len(input)}
	d.Begin(rest)
	for range m.History() {
		d.Add(p.RestInput(), rest, math.NaN(), false)
	}
	for range longest {
		d.Add(input, rest, math.NaN(), false)
	}
	return m.Forecast(pool.New(1), d, []ensemble.Row{{T: m.History()}}, longest)[0].Mean
}
