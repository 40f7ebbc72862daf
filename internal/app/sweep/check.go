package sweep

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/wary/wary"
	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// check refuses a setting under which no run could start.
func (m *manifest) check(ctx context.Context, modelPath string) (err error) {
	o := wary.Options{Workers: 1, TrueModel: m.TrueModel, Logger: slog.New(slog.DiscardHandler)}
	if modelPath != "" {
		if o.Model, err = dynamics.Load(modelPath); err != nil {
			return err
		}
	}
	asked := map[string]bool{} // environments, each of which costs a start of Python
	for i := range m.Settings {
		s := &m.Settings[i]
		if s.problem.Plant.Gym != "" {
			key := fmt.Sprint(s.problem.Plant)
			if asked[key] {
				continue
			}
			asked[key] = true
		}
		if err := rehearse(ctx, s.problem, o); err != nil {
			return fmt.Errorf("%s: %w", m.label(s), err)
		}
	}
	return ctx.Err()
}

// rehearse builds an agent and drops it. It starts no plant.command, which may
// be a real rig.
func rehearse(ctx context.Context, p *problem.Problem, o wary.Options) error {
	if p.Plant.Command == nil {
		conn, err := plant.Open(ctx, p)
		if bad.IsInput(err) {
			return err
		} else if err != nil {
			return nil // the machines that do the runs may have the Python that this one lacks
		}
		defer conn.Close()
		p = conn.Problem()
	} else if o.Model == nil && !p.Learn.Random && p.Learn.Base == nil {
		return bad.Input(`the runs have nothing to start from; give --model, or set learn.base to formulas or, if that is safe for this plant, to "random"`)
	}
	agent, err := wary.New(p, o)
	if err != nil {
		return err
	}
	return agent.Close()
}
