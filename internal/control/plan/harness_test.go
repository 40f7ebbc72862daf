package plan

import (
	"math"
	"slices"
	"testing"

	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

// basic is the problem that each test changes with its settings.
const basic = `
	reward = "-(next.x - 1)^2"
	state = [{name = "x"}]
	action = [{name = "u", range = [-1, 1]}]
	setpoint = [{name = "target", value = 0}]
	planner = {horizon = 8}`

const twoActions = `
	reward = "-(next.x - 1)^2"
	state = [{name = "x"}]
	action = [{name = "u", range = [-1, 1]}, {name = "v", range = [-1, 1]}]
	planner = {horizon = 8}`

// moves is the member x' = x + k u.
func moves(k float64) Equations { return func(x, u []float64) { x[0] += k * u[0] } }

func complete(t *testing.T, text string, set ...string) *problem.Problem {
	t.Helper()
	p, err := problem.Parse("test", []byte(text), set...)
	if err == nil {
		p, err = p.Complete()
	}
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// A rig is a planner with its input. It starts from zeros, on the model moves(1).
type rig struct {
	*Planner
	t       *testing.T
	problem *problem.Problem
	in      Input
	steps   int
}

func newRig(t *testing.T, text string, set ...string) *rig {
	t.Helper()
	return rigFor(t, complete(t, text, set...), nil, 1)
}

func rigFor(t *testing.T, p *problem.Problem, reward func([]float64) float64, workers int) *rig {
	t.Helper()
	o, err := NewObjective(p, reward)
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{t: t, problem: p}
	if r.Planner, err = New(p, o, pool.New(workers)); err != nil {
		t.Fatal(err)
	}
	zeros, horizon := func(n int) []float64 { return make([]float64, n) }, LongestHorizon(p)
	r.in = Input{
		Past:     ensemble.Window{State: zeros(len(p.States)), Input: zeros(len(p.Actions) + len(p.Disturbances))},
		Held:     slices.Repeat([]int{1000}, len(p.Actions)),
		Previous: zeros(len(p.Actions)), Disturbance: zeros(horizon * len(p.Disturbances)), Setpoint: zeros((horizon + 1) * len(p.Setpoints)),
	}
	return r.on(moves(1))
}

func (r *rig) on(members ...Equations) *rig {
	return r.using(Exact(len(r.problem.States), len(r.in.Past.Input), members...))
}

func (r *rig) using(m Model) *rig {
	if err := r.Use(m); err != nil {
		r.t.Fatal(err)
	}
	return r
}

// decide returns a copy of the next plan.
func (r *rig) decide() Plan {
	r.t.Helper()
	r.in.Seed++
	p, err := r.Plan(r.t.Context(), &r.in)
	if err != nil {
		r.t.Fatal(err)
	}
	return Plan{slices.Clone(p.Actions), p.J, p.FirstJ, p.Tied}
}

// settle plans from one state until the warm start has had its effect.
func (r *rig) settle() Plan {
	for range 10 {
		r.decide()
	}
	return r.decide()
}

// drive controls a plant, and returns the first state after each step and the
// actions, [step][action].
func (r *rig) drive(plant Equations, steps int) (x, u []float64) {
	r.t.Helper()
	for range steps {
		for i := range r.in.Setpoint {
			n := len(r.problem.Setpoints)
			r.in.Setpoint[i], _ = r.problem.Setpoints[i%n].At(r.steps + i/n)
		}
		for i, u := range r.decide().Actions[:len(r.in.Previous)] {
			if r.in.Held[i]++; u != r.in.Previous[i] {
				r.in.Previous[i], r.in.Held[i] = u, 1
			}
		}
		plant(r.in.Past.State, r.in.Previous)
		x, u = append(x, r.in.Past.State[0]), append(u, r.in.Previous...)
		r.steps++
	}
	return x, u
}

// score scores coded sequences as one batch, and returns their J and their scores.
func (r *rig) score(sequences ...sequence) (j, score []float64) {
	c := r.scorer.space.newCandidates(len(sequences))
	for k, u := range sequences {
		c.set(k, u)
	}
	r.scorer.space.begin(&r.in, nil)
	r.scorer.begin(r.t.Context(), &r.in)
	r.scorer.score(c)
	for _, t := range r.scorer.terms[:c.count] {
		j = append(j, t.j)
	}
	return j, c.score
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %g, want %g ± %g", what, got, want, tolerance)
	}
}
