package main

import (
	"fmt"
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

	// The interval that wary prints, if it gives one, and the true change for
	// each unit of the action, between a step up and a step down.
	interval *[2]float64
	slope    float64
}

func (p point) covered() bool {
	return p.interval != nil && p.interval[0] <= p.slope && p.slope <= p.interval[1]
}

// reach returns half the interval's width, over the truth.
func (p point) reach() float64 {
	if p.interval == nil {
		return math.Inf(1)
	}
	return (p.interval[1] - p.interval[0]) / 2 / math.Abs(p.slope)
}

func (p point) String() string {
	text := fmt.Sprintf("action %d on state %d at %d steps: %.3g, truly %.3g", p.action, p.state, p.steps, p.fitted, p.truth)
	if p.interval != nil {
		text += fmt.Sprintf("; for each unit %.3g, truly %.3g", *p.interval, p.slope)
	}
	return text
}

func (p point) miss() float64 { return math.Abs(p.fitted/p.truth - 1) }

// compare sets a model's step responses beside the true ones. It leaves out those
// under a tenth of the state's largest, by then or by step 20, since a relative
// error says nothing of them.
func compare(p *process.Plant, m *ensemble.Model) (points []point) {
	var truth [][][]float64 // [action][step][state]
	for a := range p.Drives {
		truth = append(truth, p.Response(a, longest))
	}
	largest := func(state, steps int) (size float64) {
		for _, response := range truth {
			for _, row := range response[:steps] {
				size = max(size, math.Abs(row[state]))
			}
		}
		return size
	}
	still := forecast(p, m, p.RestInput())
	for a := range p.Drives {
		input := p.RestInput()
		input[a] += p.Bump(a)
		moved, down := forecast(p, m, input), p.ResponseTo(a, -p.Bump(a), longest)
		for _, steps := range responseSteps {
			for s, v := range truth[a][steps-1] {
				if math.Abs(v) <= largest(s, max(steps, 20))/10 {
					continue
				}
				j := (steps-1)*len(p.Sensors) + s
				at := point{action: a, state: s, steps: steps, truth: v, fitted: moved[j] - still[j], slope: (v - down[steps-1][s]) / 2 / p.Bump(a)}
				for _, printed := range m.Effects()[a*len(p.Sensors)+s].Response {
					if printed.Steps == steps {
						at.interval = printed.Interval
					}
				}
				points = append(points, at)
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
