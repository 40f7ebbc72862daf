package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/internal/app/workload"
	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/model/nn"
)

// A job is a decision, or a training step, of a reference workload.
type job struct {
	workload string
	train    bool
	set      []string
	workers  int     // default: all
	seconds  float64 // default: -seconds
	idle     time.Duration
}

func (j job) verb() string {
	if j.train {
		return "train"
	}
	return "plan"
}

func (j job) in(p nn.Precision) job {
	j.set = []string{fmt.Sprint("planner.precision=", p)}
	return j
}

func (j job) String() string { return "`" + j.verb() + " " + j.workload + "`" }

func (j job) time() (workload.Timing, error) {
	w, err := workload.Sizes[j.workload].Workload(j.set...)
	if err != nil {
		return workload.Timing{}, err
	}
	w.Workers, w.Seconds, w.Idle = j.workers, cmp.Or(j.seconds, *seconds), j.idle
	if j.train {
		return w.Train(context.Background())
	}
	return w.Plan(context.Background())
}

func (j job) ms() (float64, error) {
	t, err := j.time()
	return t.MS, err
}

func (j job) gflops() (float64, error) {
	t, err := j.time()
	return t.GFLOPS, err
}

// pair measures two figures by turns, and returns the round with the median ratio.
func pair(first, second func() (float64, error)) (a, b float64, err error) {
	all := make([][2]float64, max(*rounds, 1))
	for i := range all {
		if a, err = first(); err != nil {
			return 0, 0, err
		}
		if b, err = second(); err != nil {
			return 0, 0, err
		}
		all[i] = [2]float64{a, b}
	}
	slices.SortFunc(all, func(x, y [2]float64) int { return cmp.Compare(x[0]/x[1], y[0]/y[1]) })
	return all[len(all)/2][0], all[len(all)/2][1], nil
}

// peak returns the GFLOP/s of independent multiply-adds on all cores at once: the
// sum of each core's median over short bursts.
func peak() (gflops float64) {
	const burst = 1 << 22 // rounds; some tens of milliseconds
	rates := make([][]float64, runtime.GOMAXPROCS(0))
	var cores sync.WaitGroup
	start := time.Now()
	for core := range rates {
		cores.Go(func() {
			for rates[core] == nil || time.Since(start).Seconds() < *seconds {
				began := time.Now()
				flops := kernel.Peak(burst, false)
				rates[core] = append(rates[core], flops/time.Since(began).Seconds()/1e9)
			}
		})
	}
	cores.Wait()
	for _, bursts := range rates {
		gflops += lab.Median(bursts)
	}
	return gflops
}

// jitter returns the p99 over the median of a job that is only multiply-adds,
// lasts so many milliseconds, and needs every core: the machine's own unsteadiness.
func jitter(ms float64, repeats int) float64 {
	const trial = 1 << 20
	began := time.Now()
	kernel.Peak(trial, false)
	rounds := int(trial * ms / 1000 / time.Since(began).Seconds())
	workers, times := pool.New(0), make([]float64, repeats)
	for i := range times {
		began = time.Now()
		workers.Do(workers.Workers(), pool.Func(func(int, int) { kernel.Peak(rounds, false) }))
		times[i] = time.Since(began).Seconds()
	}
	slices.Sort(times)
	return times[repeats*99/100] / times[repeats/2]
}
