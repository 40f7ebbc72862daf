package wary_test

import (
	"context"
	"log/slog"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/control/source"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// toyProblem is small enough that an episode takes a few milliseconds.
const toyProblem = `
	reward = "-(next.x - next.target)^2"
	state = [{name = "x"}]
	action = [{name = "u", range = [-1, 1]}]
	setpoint = [{name = "target", value = 2}]
	plant = {episode_steps = 60}
	model = {members = 2, hidden = [8], history = 1}
	planner = {horizon = 8, population = 32}
	learn = {base = "random", base_steps = 60, retrain_every = 30, updates = 50}`

// A toy is the plant x' = 0.9x + u[t-delay], which starts from 0.
type toy struct {
	delay  int
	report func(o *plant.Observation) // changes an observation; may be nil

	x       float64
	actions []float64 // of this episode
	stopped []float64
}

func (p *toy) observe() (plant.Observation, error) {
	o := plant.Observation{State: []float64{p.x}}
	if p.report != nil {
		p.report(&o)
	}
	return o, nil
}

func (p *toy) Reset(context.Context, uint64) (plant.Observation, error) {
	p.x, p.actions = 0, nil
	return p.observe()
}

func (p *toy) Step(_ context.Context, action []float64) (plant.Observation, error) {
	p.x, p.actions = 0.9*p.x, append(p.actions, action[0])
	if t := len(p.actions) - 1 - p.delay; t >= 0 {
		p.x += p.actions[t]
	}
	return p.observe()
}

func (p *toy) Stop(action []float64) error {
	p.stopped = slices.Clone(action)
	return nil
}

// A subject is an agent under test, with what it logged and the steps of its
// last episode under Run.
type subject struct {
	*wary.Agent
	t         *testing.T
	log       strings.Builder
	states    []float64 // the first state
	decisions []wary.Decision
}

func toyAgent(t *testing.T, o wary.Options, set ...string) *subject {
	t.Helper()
	p, err := problem.Parse("toy", []byte(toyProblem), set...)
	if err != nil {
		t.Fatal(err)
	}
	return agentFor(t, p, o)
}

// taskAgent opens a built-in task.
func taskAgent(t *testing.T, name string, o wary.Options, set ...string) (*subject, plant.Plant) {
	t.Helper()
	p, err := source.Load(name, set)
	if err != nil {
		t.Fatal(err)
	}
	conn, err := plant.Open(t.Context(), p)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return agentFor(t, conn.Problem(), o), conn
}

func agentFor(t *testing.T, p *problem.Problem, o wary.Options) *subject {
	t.Helper()
	s, also := &subject{t: t}, o.OnStep
	o.Workers = max(o.Workers, 1)
	o.Logger = slog.New(slog.NewTextHandler(&s.log, nil))
	o.OnStep = func(seen plant.Observation, d wary.Decision) {
		if seen.First {
			s.states, s.decisions = nil, nil
		}
		d.Action = slices.Clone(d.Action)
		if s.states, s.decisions = append(s.states, seen.State[0]), append(s.decisions, d); also != nil {
			also(seen, d)
		}
	}
	var err error
	if s.Agent, err = wary.New(p, o); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

// play runs to so many episodes of the planner, and returns those of both policies.
func (s *subject) play(p plant.Plant, episodes int) (all []wary.Episode) {
	s.t.Helper()
	for e, err := range s.Run(s.t.Context(), p, episodes) {
		if err != nil {
			s.t.Fatal(err)
		}
		all = append(all, e)
	}
	return all
}

// failure returns the error that ends a run.
func (s *subject) failure(ctx context.Context, p plant.Plant) (err error) {
	for _, err = range s.Run(ctx, p, 1) {
	}
	return err
}

// tell steps the agent, which must accept the observation.
func (s *subject) tell(o plant.Observation) wary.Decision {
	s.t.Helper()
	d, err := s.Step(s.t.Context(), o)
	if err != nil {
		s.t.Fatal(err)
	}
	d.Action, d.Excess = slices.Clone(d.Action), slices.Clone(d.Excess)
	return d
}

// settles checks the RMS distance from a target over the last episode's last 20 steps.
func (s *subject) settles(target, tolerance float64) {
	s.t.Helper()
	var sum float64
	for _, x := range s.states[len(s.states)-20:] {
		sum += (x - target) * (x - target) / 20
	}
	if !(math.Sqrt(sum) <= tolerance) {
		s.t.Errorf("it ends %.3g from %g, want at most %g: %.6g", math.Sqrt(sum), target, tolerance, s.states)
	}
}

func seeing(x float64) plant.Observation { return plant.Observation{State: []float64{x}} }
