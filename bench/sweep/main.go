// Command sweep times a sweep of 20 runs on one core and on two.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/wary/wary/internal/sweep"
)

func main() {
	episodes := flag.Int("episodes", 2, "planner episodes in a run")
	flag.Parse()
	if runtime.NumCPU() < 2 {
		log.Fatal("this benchmark needs two cores")
	}
	spec := sweep.Spec{Problem: "pendulum", Vary: []string{"planner.kind=icem,cem"}, To: 10, Episodes: *episodes}
	one, want, err := measure(spec, 1)
	if err != nil {
		log.Fatal(err)
	}
	two, got, err := measure(spec, 2)
	if err != nil {
		log.Fatal(err)
	}
	returns := "identical"
	if !slices.Equal(got, want) {
		returns = "different"
	}
	fmt.Println("| What | Target | Measured |\n|---|---|---|")
	fmt.Printf("| a sweep of 20 runs, two cores against one | 1.8 times as fast | %.2f times: %.1f s against %.1f s |\n", one/two, two, one)
	fmt.Printf("| the returns of its %d episodes | identical | %s |\n", len(want), returns)
}

// measure times a whole sweep, statistics included. The garbage collector is
// held to the same cores as the runs.
func measure(spec sweep.Spec, cores int) (seconds float64, returns []float64, err error) {
	dir, err := os.MkdirTemp("", "wary-sweep")
	if err != nil {
		return 0, nil, err
	}
	defer os.RemoveAll(dir)
	runtime.GOMAXPROCS(cores)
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
