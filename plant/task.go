package plant

import (
	"context"
	"reflect"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/task"
	"github.com/wary/wary/problem"
)

// simulated is a built-in task as a plant. It sends no reward or termination:
// those come from the problem's formulas, as they would for a real plant.
type simulated struct {
	problem *problem.Problem
	sim     *task.Sim
	obs     Observation // views of sim's slices
}

func openTask(p *problem.Problem) (Conn, error) {
	t, err := task.Find(p.Plant.Task)
	if err != nil {
		return nil, err
	}
	if len(p.States) == 0 {
		if p, err = inherit(*p, t); err != nil {
			return nil, err
		}
	}
	if len(p.States) != t.States || len(p.Actions) != t.Actions || len(p.Disturbances) != t.Disturbances {
		return nil, bad.Input("the %s task has %d states, %d actions and %d disturbances, but the problem names %d, %d and %d; start from `wary init %[1]s`",
			t.Name, t.States, t.Actions, t.Disturbances, len(p.States), len(p.Actions), len(p.Disturbances))
	}
	if p.Step != 0 && p.Step != t.Period {
		return nil, bad.Input("step is %g, but the equations of the %s task advance by %g s; to plan in longer steps, set planner.hold", p.Step, t.Name, t.Period)
	}
	if p, err = p.Complete(); err != nil {
		return nil, err
	}
	s := &simulated{problem: p, sim: t.NewSim()}
	s.obs.State = s.sim.Measured()
	for i := range t.Disturbances {
		s.obs.Disturbance = append(s.obs.Disturbance, s.sim.Disturbance()[i:i+1:i+1])
	}
	return s, nil
}

// inherit takes from a task's file whatever p leaves out.
func inherit(p problem.Problem, t *task.Task) (*problem.Problem, error) {
	file, err := problem.Parse(t.Name, t.File())
	if err != nil {
		return nil, err
	}
	underlay(reflect.ValueOf(&p).Elem(), reflect.ValueOf(file).Elem())
	return &p, nil
}

func underlay(top, below reflect.Value) {
	for i := range top.NumField() {
		if field := top.Field(i); field.Kind() == reflect.Struct {
			underlay(field, below.Field(i))
		} else if field.IsZero() {
			field.Set(below.Field(i))
		}
	}
}

func (s *simulated) Reset(ctx context.Context, seed uint64) (Observation, error) {
	if err := ctx.Err(); err != nil {
		return Observation{}, err
	}
	s.sim.Reset(seed)
	obs := s.obs
	obs.First = true
	obs.Applied = make([]float64, len(s.problem.Actions)) // every task starts with its actuators off
	return obs, nil
}

func (s *simulated) Step(ctx context.Context, action []float64) (Observation, error) {
	if err := ctx.Err(); err != nil {
		return Observation{}, err
	}
	if err := checkAction(s.problem, action); err != nil {
		return Observation{}, err
	}
	s.sim.Step(action)
	return s.obs, nil
}

// Sim lets the agent plan on the true equations, and measure its optimism.
func (s *simulated) Sim() *task.Sim { return s.sim }

func (s *simulated) Problem() *problem.Problem { return s.problem }

func (s *simulated) Close() error { return nil }

func (*simulated) sealed() {}
