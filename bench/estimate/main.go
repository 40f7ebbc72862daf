// Command estimate measures control on estimated states, on the simulated process
// plants: lab with its analyser sending nulls, and other plants with a sensor lost.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/wary/wary"
	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/input/process"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

var (
	chosen   = lab.Only("lab", "lost")
	settings = lab.Settings()
	seeds    = flag.Int("seeds", 5, "run `N` seeds, from 0")
	cache    = flag.String("cache", "", "keep fitted models in this `folder`; empty it when the fit changes")
	verbose  = flag.Bool("v", false, "print each run as it ends")
)

func main() {
	lab.Main(func(string) error {
		if *seeds < 1 {
			return errors.New("-seeds must be at least 1")
		}
		targets := lab.NewTargets()
		for _, part := range []struct {
			name string
			run  func(lab.Targets) error
		}{{"lab", analyser}, {"lost", lostSensors}} {
			if chosen(part.name) {
				if err := part.run(targets); err != nil {
					return err
				}
			}
		}
		targets.Print()
		fmt.Printf("The plants are simulated. Seeds 0 to %d.\n", *seeds-1)
		return nil
	})
}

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
	m, err := ensemble.Fit(context.Background(), p, d, ensemble.Options{Seed: seed, Pool: pool.New(1)})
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
	agent, err := wary.New(p, wary.Options{Seed: seed, Workers: 1, Model: (*dynamics.Model)(m), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return t, err
	}
	defer agent.Close()
	t.Score = sim.Test(seed, func(r process.Reading) []float64 {
		if err != nil {
			return r.Applied
		}
		o := plant.Observation{State: append([]float64(nil), r.State...), Disturbance: r.Disturbance, Setpoint: r.Setpoint, Applied: r.Applied}
		tamper(len(t.decisions), &o)
		var d wary.Decision
		if d, err = agent.Step(context.Background(), o); err != nil {
			return r.Applied
		}
		t.decisions = append(t.decisions, d)
		return d.Action
	})
	return t, err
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
