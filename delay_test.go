package wary_test

import (
	"context"
	"math"
	"testing"

	"github.com/wary/wary"
	"github.com/wary/wary/plant"
)

// A tardy plant is x' = 0.9x + u, where each action lands 0.8 of a step late.
type tardy struct{ x, before float64 }

func (p *tardy) Reset(context.Context, uint64) (plant.Observation, error) {
	*p = tardy{}
	return plant.Observation{State: []float64{0}}, nil
}

func (p *tardy) Step(_ context.Context, u []float64) (plant.Observation, error) {
	p.x, p.before = 0.9*p.x+0.8*p.before+0.2*u[0], u[0]
	return plant.Observation{State: []float64{p.x}}, nil
}

func (*tardy) Stop([]float64) error { return nil }

// prompt is the same plant with no delay.
type prompt struct{}

func (prompt) Step(states, inputs [][]float64) {
	for i, x := range states {
		x[0] = 0.9*x[0] + inputs[i][0]
	}
}

func TestAStatedDelayIsPlannedFor(t *testing.T) {
	for name, o := range map[string]wary.Options{"a given model": {Simulators: []wary.Simulator{prompt{}}}, "a learned model": {}} {
		ringing := func(delay string) (worst float64) {
			a, p := toyAgent(t, o, "step=0.5", "planner.delay="+delay, "setpoint.target.schedule=[[0,2],[150,1]]", "setpoint.target.value=default", "plant.episode_steps=default"), &tardy{}
			now, _ := p.Reset(t.Context(), 0)
			for step := range 170 {
				d, err := a.Step(t.Context(), now)
				if err != nil {
					t.Fatal(err)
				}
				if now, _ = p.Step(t.Context(), d.Action); step > 151 {
					worst = max(worst, math.Abs(p.x-1))
				}
			}
			return worst
		}
		if with, without := ringing("0.4"), ringing("default"); with > 0.03 || without < 5*with {
			t.Errorf("%s: after a change of setpoint the worst error is %.3f, and %.3f if the delay is not stated", name, with, without)
		}
	}
}
