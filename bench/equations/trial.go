package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/wary/wary"
	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/input/process"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

func progress(format string, args ...any) {
	if *verbose {
		log.Printf(format, args...)
	}
}

// fit returns the model of a log, which the cache may hold under a name.
func fit(name string, p *problem.Problem, d *series.Data, seed uint64) (*ensemble.Model, error) {
	path := filepath.Join(*cache, fmt.Sprintf("%s-%d.safetensors", name, seed))
	if *cache != "" {
		if m, err := ensemble.Load(path); err == nil {
			return m, nil
		}
	}
	m, err := ensemble.Fit(ctx, p, d, ensemble.Options{Seed: seed, Pool: pool.New(1)})
	if err != nil || *cache == "" {
		return m, err
	}
	return m, errors.Join(os.MkdirAll(*cache, 0o777), m.Save(path))
}

// A trial is a test episode under wary, whose observations may be tampered with.
type trial struct {
	process.Score
	decisions []wary.Decision // whose slices are stale
}

func runTrial(sim *process.Plant, p *problem.Problem, m *ensemble.Model, seed uint64, tamper func(step int, o *plant.Observation)) (t trial, err error) {
	d, err := newDriver(p, (*dynamics.Model)(m), seed)
	if err != nil {
		return t, err
	}
	t.Score = sim.TestFor(p.Plant.EpisodeSteps, seed, func(r process.Reading) []float64 {
		o := plant.Observation{State: slices.Clone(r.State), Disturbance: r.Disturbance, Setpoint: r.Setpoint, Applied: r.Applied}
		tamper(len(t.decisions), &o)
		decision := d.step(o)
		if t.decisions = append(t.decisions, decision); d.err != nil {
			return r.Applied
		}
		return decision.Action
	})
	return t, d.close()
}

// fallbacks counts the steps from:to at which the planner did not act.
func (t *trial) fallbacks(from, to int) (n int) {
	for _, d := range t.decisions[from:to] {
		if d.Source != wary.Planner {
			n++
		}
	}
	return n
}
