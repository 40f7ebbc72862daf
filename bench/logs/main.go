// Command logs fits and scores models on six public logs, and measures how
// reading and fitting grow with the length of a simulated one.
//
//	go run ./bench/logs -data DIR
//	go run ./bench/logs -million
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/wary/wary/internal/assess"
	"github.com/wary/wary/internal/ensemble"
	"github.com/wary/wary/internal/logs"
	"github.com/wary/wary/internal/pool"
	"github.com/wary/wary/problem"
)

var (
	data      = flag.String("data", "", "the `folder` that holds a folder for each log")
	only      = flag.String("only", "", "run these logs alone: `NAME,...`")
	seeds     = flag.Int("seeds", 1, "average over `N` seeds")
	tankSeeds = flag.Int("tank-seeds", 5, "average Cascaded Tanks over at least `N` seeds")
	workers   = flag.Int("workers", 0, "use `N` cores (default: all)")
	million   = flag.Bool("million", false, "measure simulated logs of 100,000 and 1,000,000 rows")
	settings  []string
)

func main() {
	log.SetFlags(0)
	flag.Func("set", "change a setting: `KEY=VALUE`", func(s string) error { settings = append(settings, s); return nil })
	flag.Parse()
	if *data == "" && !*million || *seeds < 1 {
		flag.Usage()
		os.Exit(2)
	}
	if *data != "" {
		if err := accuracy(); err != nil {
			log.Fatal(err)
		}
	}
	if *million {
		if err := growth(); err != nil {
			log.Fatal(err)
		}
	}
}

// A trial is one fit and its scores.
type trial struct {
	*assess.Report
	history int
	seconds float64
}

func mean(trials []trial, of func(trial) assess.Number) (sum float64) {
	for _, t := range trials {
		sum += float64(of(t))
	}
	return sum / float64(len(trials))
}

func chosen() ([]set, error) {
	if *only == "" {
		return sets, nil
	}
	var some []set
	for name := range strings.SplitSeq(*only, ",") {
		i := slices.IndexFunc(sets, func(s set) bool { return s.name == name })
		if i < 0 {
			return nil, fmt.Errorf("-only: there is no log %q", name)
		}
		some = append(some, sets[i])
	}
	return some, nil
}

func accuracy() error {
	some, err := chosen()
	if err != nil {
		return err
	}
	const last = assess.Horizon - 1
	var ratios, near, far, seconds []float64
	var tankRuns []trial
	fmt.Println("| Log | State | 20 steps | Over reference | Reference ARX | Our ARX | Free run | Our ARX, free | Cover 1 | Cover 20 | History | Fit s |")
	fmt.Println("|---|---|---|---|---|---|---|---|---|---|---|---|")
	for _, s := range some {
		n := *seeds
		if s.name == tanks {
			n = max(n, *tankSeeds)
		}
		trials, err := s.run(n)
		if err != nil {
			return err
		}
		if s.name == tanks {
			tankRuns = trials
		}
		var histories []string
		for _, t := range trials {
			histories = append(histories, fmt.Sprint(t.history))
		}
		took := mean(trials, func(t trial) assess.Number { return assess.Number(t.seconds) })
		var cover1, cover20 []float64
		for i, state := range trials[0].States {
			rmse := mean(trials, func(t trial) assess.Number { return t.States[i].RMSE.Ahead[last] })
			free := mean(trials, func(t trial) assess.Number { return t.States[i].RMSE.Free })
			cover1 = append(cover1, 100*mean(trials, func(t trial) assess.Number { return t.States[i].Coverage.Ahead[0] }))
			cover20 = append(cover20, 100*mean(trials, func(t trial) assess.Number { return t.States[i].Coverage.Ahead[last] }))
			ratios = append(ratios, rmse/s.linear[i])
			fmt.Printf("| %s | %s | %.3g | %.2f | %.3g | %v | %.3g | %v | %.0f%% | %.0f%% | %s | %.1f |\n", s.name, state.Name, rmse, rmse/s.linear[i],
				s.linear[i], state.Linear.Ahead[last], free, state.Linear.Free, cover1[i], cover20[i], strings.Join(histories, ", "), took)
		}
		near, far, seconds = append(near, stat.Mean(cover1, nil)), append(far, stat.Mean(cover20, nil)), append(seconds, took)
	}

	fmt.Println("\n| What | Measured | Target |\n|---|---|---|")
	fmt.Printf("| 20-step RMSE over the reference, geometric mean | %.3f | 0.85 or less |\n", stat.GeometricMean(ratios, nil))
	fmt.Printf("| The same, worst state | %.3f | 1.15 or less |\n", slices.Max(ratios))
	fmt.Printf("| Coverage of the 90%% band at 1 step, mean of the logs | %.1f%% | 80-97%% |\n", stat.Mean(near, nil))
	fmt.Printf("| The same at 20 steps | %.1f%% | 80-97%% |\n", stat.Mean(far, nil))
	fmt.Printf("| Slowest fit | %.1f s | about 10 s or less |\n", slices.Max(seconds))
	if tankRuns != nil {
		fmt.Printf("| Cascaded Tanks, free-run RMSE, mean of %d seeds | %.3f | 0.35 or less |\n",
			len(tankRuns), mean(tankRuns, func(t trial) assess.Number { return t.States[0].RMSE.Free }))
	}
	return nil
}

// run fits and scores a set with so many seeds, as wary fit and wary eval do.
func (s set) run(seeds int) (trials []trial, err error) {
	p, err := problem.Parse(s.name, []byte(s.problem), settings...)
	if err != nil {
		return nil, err
	}
	pattern := filepath.Join(*data, s.name, s.files)
	paths, _ := filepath.Glob(pattern)
	if len(paths) < max(s.test.files[1], 1) {
		return nil, fmt.Errorf("too few files match %s", pattern)
	}
	train, err := logs.Read(p, s.train.of(paths), s.train.options())
	if err != nil {
		return nil, err
	}
	p.Step = train.Step
	if p, err = p.Complete(); err != nil {
		return nil, err
	}
	ctx, cores := context.Background(), pool.New(*workers)
	for seed := range uint64(seeds) {
		began := time.Now()
		m, err := ensemble.Fit(ctx, p, &train.Data, ensemble.Options{Seed: seed, Pool: cores})
		if err != nil {
			return nil, err
		}
		t := trial{history: m.History(), seconds: time.Since(began).Seconds()}
		if t.Report, _, err = assess.Logs(ctx, m, p, s.test.of(paths), s.test.options(), cores); err != nil {
			return nil, err
		}
		trials = append(trials, t)
	}
	return trials, nil
}

func (p part) of(paths []string) []string {
	if p.files[1] == 0 {
		return paths
	}
	return paths[p.files[0]:p.files[1]]
}

func (p part) options() logs.Options {
	return logs.Options{From: p.rows[0], To: p.rows[1], Columns: p.columns}
}
