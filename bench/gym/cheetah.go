package main

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/internal/app/sweep"
)

// halfCheetah has a target in minutes, so its runs take turns on two cores.
func halfCheetah(name string) error {
	const level = 2800
	workers, steps := min(runtime.GOMAXPROCS(0), 2), budget(30_000)
	c, err := study.SweepWith(name, forSteps(file(name), 3, steps), sweep.Options{Workers: 1, Cores: workers})
	if err != nil {
		return err
	}
	table := lab.NewTable("HalfCheetah-v5, seed | Last whole episode | Mean of the last three | First reached 2,800 | Minutes in all")
	var late, reached, minutes []float64
	for i, run := range c.Runs {
		var returns []float64
		for _, e := range run.Whole() {
			returns = append(returns, e.Return)
		}
		late = append(late, sweep.Mean(returns[max(len(returns)-3, 0):]).Value)
		reached = append(reached, lab.Reached(run, level))
		minutes = append(minutes, run.Episodes[len(run.Episodes)-1].Seconds/60)
		table.Row("%d | %.0f | %.0f | %s | %.1f", run.Seed, returns[len(returns)-1], late[i], lab.Steps(reached[i]), minutes[i])
	}
	table.Print()

	latest, mean, slowest := slices.Max(reached), sweep.Mean(late), slices.Max(minutes)
	targets.Check(fmt.Sprintf("HalfCheetah-v5, end of the first episode with a return of 2,800 (worst of %d seeds)", len(c.Runs)),
		"within 30,000 real steps", latest <= 30_000, "%s", lab.Steps(latest))
	targets.Check("The same, mean return of the last three episodes", "2,800 or more", mean.Value >= level, "%s", lab.Interval(mean, 0))
	targets.Check(fmt.Sprintf("The same, slowest run of %d steps, one at a time with %d workers", steps, workers),
		"about 15 minutes (under 17)", slowest < 17, "%.1f minutes", slowest)
	return nil
}
