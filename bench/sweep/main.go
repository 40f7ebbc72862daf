// Command sweep times a sweep of 20 runs on one core and on two.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/internal/app/sweep"
)

var episodes = flag.Int("episodes", 2, "planner episodes in a run")

func main() { lab.Main(run) }

func run(scratch string) error {
	if runtime.NumCPU() < 2 {
		return errors.New("this benchmark needs two cores")
	}
	spec := sweep.Spec{Problem: "pendulum", Vary: []string{"planner.kind=icem,cem"}, To: 10, Episodes: *episodes}
	one, want, err := measure(filepath.Join(scratch, "one"), spec, 1)
	if err != nil {
		return err
	}
	two, got, err := measure(filepath.Join(scratch, "two"), spec, 2)
	if err != nil {
		return err
	}
	same, returns := slices.Equal(got, want), "identical"
	if !same {
		returns = "different"
	}
	targets := lab.NewTargets()
	targets.Check("A sweep of 20 runs, two cores against one", "1.8 times as fast", one/two >= 1.8, "%.2f times: %.1f s against %.1f s", one/two, two, one)
	targets.Check(fmt.Sprintf("The returns of its %d episodes", len(want)), "identical", same, "%s", returns)
	targets.Print()
	return nil
}

// measure times a whole sweep, statistics included. The garbage collector is
// held to the same cores as the runs.
func measure(dir string, spec sweep.Spec, cores int) (seconds float64, returns []float64, err error) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
	began := time.Now()
	if err := sweep.Run(context.Background(), dir, spec, sweep.Options{}); err != nil {
		return 0, nil, err
	}
	results, err := sweep.Gather(dir)
	if err != nil {
		return 0, nil, err
	}
	seconds = time.Since(began).Seconds()
	for _, c := range results.Cells {
		if len(c.Failures) > 0 {
			return 0, nil, fmt.Errorf("%s: %s", c.Label, c.Failures[0].Cause)
		}
		for _, run := range c.Runs {
			for _, e := range run.Episodes {
				returns = append(returns, e.Return)
			}
		}
	}
	return seconds, returns, nil
}
