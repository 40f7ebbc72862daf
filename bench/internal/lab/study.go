package lab

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"path/filepath"
	"slices"
	"sync"

	"github.com/wary/wary/internal/app/sweep"
	"github.com/wary/wary/internal/control/rundir"
)

// A Study is the sweeps of a learning benchmark.
type Study struct {
	Set *[]string

	seeds int
	out   string
}

// NewStudy declares the flags -seeds, -set and -out.
func NewStudy() *Study {
	s := &Study{Set: Settings()}
	flag.IntVar(&s.seeds, "seeds", 0, "run `N` seeds, from 0 (default: as many as each target names)")
	flag.StringVar(&s.out, "out", "", "keep the runs in this `folder`, and do only those that it lacks (default: a temporary one)")
	return s
}

// Main is [Main] for a study.
func (s *Study) Main(run func(scratch string) error) {
	Main(func(scratch string) error {
		s.out = cmp.Or(s.out, scratch)
		return run(scratch)
	})
}

// Seeds returns the number of seeds to run for a target that names so many.
func (s *Study) Seeds(named int) int { return cmp.Or(s.seeds, named) }

// Sweep returns the runs of one setting, after doing those that the folder of
// that name lacks. The spec's own settings override -set. A failed run is an error.
func (s *Study) Sweep(name string, spec sweep.Spec) (*sweep.Cell, error) {
	return s.SweepWith(name, spec, sweep.Options{})
}

// SweepWith is Sweep with a say in how the cores are shared.
func (s *Study) SweepWith(name string, spec sweep.Spec, o sweep.Options) (*sweep.Cell, error) {
	dir := filepath.Join(s.out, name)
	spec.Set = slices.Concat(*s.Set, spec.Set)
	o.Progress = func(p sweep.Progress) {
		if p.Done == p.Total {
			log.Printf("%s: done", name)
		}
	}
	if err := sweep.Run(context.Background(), dir, spec, o); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	results, err := sweep.Gather(dir)
	if err != nil {
		return nil, err
	}
	cell := &results.Cells[0]
	if len(cell.Failures) > 0 {
		return nil, fmt.Errorf("%s, seed %d: %s", name, cell.Failures[0].Seed, cell.Failures[0].Cause)
	}
	return cell, nil
}

// TestSeed plus a run's seed gives starts that its learning never saw.
const TestSeed = 1_000_000

// Frozen tests the last model of each run on so many new episodes, with no
// refits. A sweep starts from one model, so each has its own; they run side by side.
func (s *Study) Frozen(name, problem string, learning *sweep.Cell, episodes int) (*sweep.Cell, error) {
	tests := &sweep.Cell{Problem: learning.Problem, Runs: make([]sweep.Finished, len(learning.Runs))}
	errs := make([]error, len(learning.Runs))
	var sweeps sync.WaitGroup
	for i, run := range learning.Runs {
		sweeps.Go(func() {
			c, err := s.Sweep(fmt.Sprint(name, "-frozen-", run.Seed), sweep.Spec{
				Problem: problem, Model: filepath.Join(run.Dir, rundir.ModelFile), Set: []string{"learn.retrain_every=0", "learn.steps=default"},
				From: TestSeed + run.Seed, To: TestSeed + run.Seed + 1, Episodes: episodes,
			})
			if errs[i] = err; err == nil {
				tests.Runs[i] = c.Runs[0]
			}
		})
	}
	sweeps.Wait()
	return tests, cmp.Or(errs...)
}
