package main

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/internal/app/sweep"
)

func hopper(name string) error { return locomotion(name, "Hopper-v5", 1500, budget(50_000)) }

func halfCheetah(name string) error { return locomotion(name, "HalfCheetah-v5", 6500, budget(30_000)) }

// locomotion has a target in minutes, so its runs take turns on two cores.
func locomotion(name, environment string, level float64, steps int) error {
	workers := min(runtime.GOMAXPROCS(0), 2)
	c, err := study.SweepWith(name, forSteps(file(name), 3, steps), sweep.Options{Workers: 1, Cores: workers})
	if err != nil {
		return err
	}
	mean := sweep.Mean(lab.Each(c, lastThree))
	latest := slices.Max(lab.Each(c, func(run sweep.Finished) float64 { return lab.Reached(run, level) }))
	slowest := slices.Max(lab.Each(c, func(run sweep.Finished) float64 { return run.Episodes[len(run.Episodes)-1].Seconds / 60 }))
	targets.Check(fmt.Sprintf("%s, mean return of the last three episodes in %d steps (%d seeds)", environment, steps, mean.N),
		fmt.Sprintf("%g or more", level), mean.Value >= level, "%s", lab.Interval(mean, 0))
	targets.Report(fmt.Sprintf("The same, end of the first episode with a return of %g, at worst", level), "%s", lab.Steps(latest))
	targets.Check(fmt.Sprintf("The same, slowest run, one at a time with %d workers", workers), "30 minutes", slowest <= 30, "%.1f minutes", slowest)
	return nil
}
