package lab

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"path/filepath"
	"slices"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/sweep"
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
	dir := filepath.Join(s.out, name)
	spec.Set = slices.Concat(*s.Set, spec.Set)
	err := sweep.Run(context.Background(), dir, spec, sweep.Options{Progress: func(p sweep.Progress) {
		if p.Done == p.Total {
			log.Printf("%s: done", name)
		}
	}})
	if err != nil {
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

// Each returns one figure for each run.
func Each(c *sweep.Cell, figure func(sweep.Finished) float64) (figures []float64) {
	for _, run := range c.Runs {
		figures = append(figures, figure(run))
	}
	return figures
}

// Returns gives each run's mean return over its planner episodes first to last.
func Returns(c *sweep.Cell, first, last int) []float64 {
	return Each(c, func(run sweep.Finished) float64 {
		sum, n := 0.0, 0.0
		for _, e := range run.Episodes {
			if e.Policy == wary.Planner && first <= e.Number && e.Number <= last {
				sum, n = sum+e.Return, n+1
			}
		}
		return sum / n
	})
}

// Reached returns the real steps at the end of a run's first episode with at
// least that return, or infinity if it has none.
func Reached(run sweep.Finished, level float64) float64 {
	for _, e := range run.Episodes {
		if e.Return >= level {
			return float64(e.TotalSteps)
		}
	}
	return math.Inf(1)
}

// Steps spells what [Reached] returns.
func Steps(reached float64) string {
	if math.IsInf(reached, 1) {
		return "never"
	}
	return fmt.Sprintf("%.0f steps", reached)
}

// Median returns the middle value, or the mean of the middle two.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Paired estimates the mean of a less b, seed by seed.
func Paired(a, b []float64) sweep.Estimate {
	d := slices.Clone(a)
	for i := range d {
		d[i] -= b[i]
	}
	return sweep.Mean(d)
}

// Interval spells an estimate with so many decimals, and its interval if it has one.
func Interval(e sweep.Estimate, decimals int) string {
	if e.N < 2 {
		return fmt.Sprintf("%.*f", decimals, e.Value)
	}
	return fmt.Sprintf("%.*f (%.*f to %.*f)", decimals, e.Value, decimals, e.Low, decimals, e.High)
}
