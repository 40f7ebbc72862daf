// Command logs fits and scores models on six public logs, and measures how
// reading and fitting grow with the length of a simulated one.
//
//	go run ./bench/logs -data DIR
//	go run ./bench/logs -million
//	go run ./bench/logs -long
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/control/assess"
	"github.com/wary/wary/internal/input/logs"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

var (
	data      = flag.String("data", "", "the `folder` that holds a folder for each log")
	chosen    = lab.Only(names()...)
	seeds     = flag.Int("seeds", 5, "average over `N` seeds")
	workers   = flag.Int("workers", 0, "use `N` cores (default: all)")
	million   = flag.Bool("million", false, "measure simulated logs of 100,000 and 1,000,000 rows")
	historian = flag.Bool("long", false, "measure simulated long logs of 1,000,000 and 10,000,000 rows")
	child     = flag.String("read", "", "only read a `file` that -long wrote")
	settings  = lab.Settings()
)

func main() { lab.Main(run) }

func run(scratch string) error {
	if *child != "" {
		return readTags(*child)
	}
	if *data == "" && !*million && !*historian || *seeds < 1 {
		return errors.New("give -data DIR, -million or -long, and at least one seed; -help lists the flags")
	}
	if *historian { // these two first, while this process is small
		if err := long(scratch); err != nil {
			return err
		}
	}
	if *million {
		if err := growth(scratch); err != nil {
			return err
		}
	}
	if *data == "" {
		return nil
	}
	return accuracy()
}

// A trial is one fit and its scores.
type trial struct {
	*assess.Report
	seconds float64
}

func mean(trials []trial, of func(trial) assess.Number) (sum float64) {
	for _, t := range trials {
		sum += float64(of(t))
	}
	return sum / float64(len(trials))
}

func names() (all []string) {
	for _, s := range sets {
		all = append(all, s.name)
	}
	return all
}

func accuracy() error {
	const last = assess.Horizon - 1
	var ratios, near, far, seconds []float64 // the first three by state
	var tankRuns []trial
	table := lab.NewTable("Log | State | 20 steps | Over reference | Reference ARX | Our ARX | Free run | Our ARX, free | Cover 1 | Cover 20 | Fit s")
	for _, s := range sets {
		if !chosen(s.name) {
			continue
		}
		trials, err := s.run(*seeds)
		if err != nil {
			return err
		}
		if s.name == tanks {
			tankRuns = trials
		}
		took := mean(trials, func(t trial) assess.Number { return assess.Number(t.seconds) })
		for i, state := range trials[0].States {
			rmse := mean(trials, func(t trial) assess.Number { return t.States[i].RMSE.Ahead[last] })
			free := mean(trials, func(t trial) assess.Number { return t.States[i].RMSE.Free })
			cover1 := 100 * mean(trials, func(t trial) assess.Number { return t.States[i].Coverage.Ahead[0] })
			cover20 := 100 * mean(trials, func(t trial) assess.Number { return t.States[i].Coverage.Ahead[last] })
			ratios, near, far = append(ratios, rmse/s.linear[i]), append(near, cover1), append(far, cover20)
			table.Row("%s | %s | %.3g | %.2f | %.3g | %v | %.3g | %v | %.0f%% | %.0f%% | %.1f", s.name, state.Name, rmse, rmse/s.linear[i],
				s.linear[i], state.Linear.Ahead[last], free, state.Linear.Free, cover1, cover20, took)
		}
		seconds = append(seconds, took)
	}
	table.Print()

	typical, worst, slowest := stat.GeometricMean(ratios, nil), slices.Max(ratios), slices.Max(seconds)
	cover1, cover20 := stat.Mean(near, nil), stat.Mean(far, nil)
	targets := lab.NewTargets()
	targets.Check("20-step RMSE over the reference, geometric mean", "0.72 or less", typical <= 0.72, "%.3f", typical)
	targets.Check("The same, worst state", "1.05 or less", worst <= 1.05, "%.3f", worst)
	targets.Check("Coverage of the 90% band at 1 step, mean of the states", "80-97%", 80 <= cover1 && cover1 <= 97, "%.1f%%", cover1)
	targets.Check("The same at 20 steps", "80-97%", 80 <= cover20 && cover20 <= 97, "%.1f%%", cover20)
	targets.Check("The same, worst state", "70% or more", slices.Min(far) >= 70, "%.1f%%", slices.Min(far))
	targets.Check("Slowest fit", "about 10 s or less (under 12)", slowest < 12, "%.1f s", slowest)
	if tankRuns != nil {
		free := mean(tankRuns, func(t trial) assess.Number { return t.States[0].RMSE.Free })
		targets.Check(fmt.Sprintf("Cascaded Tanks, free-run RMSE, mean of %d seeds", len(tankRuns)), "under 0.30", free < 0.30, "%.3f", free)
	}
	targets.Print()
	return nil
}

// run fits and scores a set with so many seeds, as wary fit and wary eval do.
func (s set) run(seeds int) (trials []trial, err error) {
	p, err := problem.Parse(s.name, []byte(s.problem), *settings...)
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
		t := trial{seconds: time.Since(began).Seconds()}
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
