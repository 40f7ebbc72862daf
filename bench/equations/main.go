// Command equations measures what known equations give: to the simulated robot, at
// its goals and on a path; to the simulated battery; on the Cascaded Tanks log; and
// how often a fitted parameter's interval holds the truth. It also measures control on
// estimated states: lab with its analyser sending nulls, and plants with a sensor lost.
//
//	go run ./bench/equations -data DIR
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/wary/wary"
	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/input/process"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

var (
	chosen   = lab.Only("robot", "path", "battery", "tanks", "intervals", "lab", "lost")
	data     = flag.String("data", "", "the `folder` that holds cascaded_tanks/dataBenchmark.csv")
	seeds    = flag.Uint64("seeds", 5, "average over `N` seeds")
	settings = lab.Settings()
	cache    = flag.String("cache", "", "keep the models of logs in this `folder`; empty it when the fit changes")
	verbose  = flag.Bool("v", false, "print each episode as it ends")

	ctx = context.Background()
)

func main() { lab.Main(run) }

func run(string) error {
	if *seeds == 0 {
		return errors.New("give at least one seed")
	}
	targets := lab.NewTargets()
	for _, part := range []struct {
		name string
		run  func(lab.Targets) error
	}{{"robot", goals}, {"path", paths}, {"battery", battery}, {"tanks", tanks}, {"intervals", intervals}, {"lab", analyser}, {"lost", lostSensors}} {
		if !chosen(part.name) {
			continue
		}
		if err := part.run(targets); err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
	}
	targets.Print()
	return nil
}

// problemOf returns a plant's problem with some settings, and then those of -set.
func problemOf(p *process.Plant, set ...string) (*problem.Problem, error) {
	return problem.Parse(p.Name, []byte(p.File()), slices.Concat(set, *settings)...)
}

// A driver is an agent that keeps its first error, and the time of each decision.
type driver struct {
	*wary.Agent
	ms  []float64
	err error
}

func newDriver(p *problem.Problem, m *dynamics.Model, seed uint64) (*driver, error) {
	agent, err := wary.New(p, wary.Options{Seed: seed, Workers: 1, Model: m, Logger: slog.New(slog.DiscardHandler)})
	return &driver{Agent: agent}, err
}

func (d *driver) step(o plant.Observation) (decision wary.Decision) {
	if began := time.Now(); d.err == nil {
		decision, d.err = d.Step(ctx, o)
		d.ms = append(d.ms, 1000*time.Since(began).Seconds())
	}
	return decision
}

// episode returns the controller of one episode. After an error it holds the actions.
func (d *driver) episode() process.Controller {
	first := true
	return func(r process.Reading) []float64 {
		decision := d.step(plant.Observation{State: r.State, Setpoint: r.Setpoint, Applied: r.Applied, First: first})
		if first = false; d.err != nil {
			return r.Applied
		}
		return decision.Action
	}
}

func (d *driver) close() error { return errors.Join(d.err, d.Close()) }
