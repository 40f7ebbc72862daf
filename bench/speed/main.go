// Command speed measures this machine's multiply-add peak, and the reference
// workloads in wary, JAX and PyTorch.
//
//	go run ./bench/speed -python PYTHON
//
// Every time is a median, and the two sides of a ratio are measured together.
// GODEBUG=cpu.avx512f=off holds wary and the peers to AVX2.
package main

import (
	"flag"
	"fmt"
	"runtime"
	"time"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/internal/app/workload"
	"github.com/wary/wary/internal/model/nn"
)

var (
	workloads = []string{"small", "pets", "cheetah"}

	chosen  = lab.Only(workloads...)
	python  = flag.String("python", "", "a `Python` with jax and torch, to compare with")
	compile = flag.Bool("compile", true, "also plan with torch.compile, which needs a C++ compiler")
	seconds = flag.Float64("seconds", 1.5, "repeat each of wary's jobs for at least `S` seconds")
	rounds  = flag.Int("rounds", 3, "measure each ratio `N` times, and take the median")
	targets = lab.NewTargets()
)

func main() { lab.Main(run) }

func run(string) error {
	for _, part := range []func() error{againstPeers, againstPeak, twoWorkers, growth, steadiness} {
		if err := part(); err != nil {
			return err
		}
	}
	targets.Print()
	fmt.Println("Times are medians.")
	return nil
}

func againstPeak() error {
	for _, t := range []struct {
		workload  string
		precision nn.Precision
		percent   float64
	}{{"pets", nn.Float32, 80}, {"cheetah", nn.Float32, 75}, {"pets", nn.Fastest, 100}} {
		if !chosen(t.workload) {
			continue
		}
		ours, limit, err := pair(job{workload: t.workload}.in(t.precision).gflops, func() (float64, error) { return peak(), nil })
		if err != nil {
			return err
		}
		what, share := fmt.Sprintf("`plan %s`, %s, share of the float32 peak", t.workload, t.precision), 100*ours/limit
		targets.Check(what, fmt.Sprintf("%g%%", t.percent), share >= t.percent, "%.0f%%: %.0f of %.0f GFLOP/s", share, ours, limit)
	}
	return nil
}

func twoWorkers() error {
	for _, t := range []struct {
		workload string
		times    float64
	}{{"small", 1.6}, {"pets", 1.9}} {
		if !chosen(t.workload) {
			continue
		}
		what, target := fmt.Sprintf("`plan %s`, two workers against one", t.workload), fmt.Sprintf("%g times as fast", t.times)
		if runtime.GOMAXPROCS(0) < 2 {
			targets.Skip(what, target, "there is one core")
			continue
		}
		one, two, err := pair(job{workload: t.workload, workers: 1}.ms, job{workload: t.workload, workers: 2}.ms)
		if err != nil {
			return err
		}
		targets.Check(what, target, one/two >= t.times, "%.2f times: %.3g against %.3g ms", one/two, two, one)
	}
	return nil
}

func growth() error {
	if !chosen("small") {
		return nil
	}
	size := workload.Sizes["small"]
	for _, t := range []struct {
		what, key string
		usual     int
	}{{"population", "planner.population", size.Population}, {"horizon", "planner.horizon", size.Horizon}, {"members", "model.members", size.Members}} {
		large, usual, err := pair(job{workload: "small", set: []string{fmt.Sprint(t.key, "=", 10*t.usual)}}.ms, job{workload: "small"}.ms)
		if err != nil {
			return err
		}
		targets.Check("`plan small`, ten times the "+t.what, "at most 11 times the time", large/usual <= 11, "%.1f times: %.3g against %.3g ms", large/usual, large, usual)
	}
	return nil
}

func steadiness() error {
	if !chosen("small") {
		return nil
	}
	// These run for longer, since a p99 needs hundreds of decisions.
	busy, err := job{workload: "small", seconds: 4 * *seconds}.time()
	if err != nil {
		return err
	}
	bare := jitter(busy.MS, busy.Repeats)
	idle, err := job{workload: "small", seconds: 12 * *seconds, idle: 10 * time.Millisecond}.time()
	if err != nil {
		return err
	}
	const spread = "%.2f: %.3g over %.3g ms, in %d decisions"
	targets.Check("`plan small`, p99 over median", "1.5 or less", busy.P99/busy.MS <= 1.5, spread, busy.P99/busy.MS, busy.P99, busy.MS, busy.Repeats)
	targets.Report("A bare loop of multiply-adds that takes as long, p99 over median", "%.2f", bare)
	targets.Check("`plan small`, allocations in a decision", "0", busy.Allocations == 0, "%d", busy.Allocations)
	targets.Report("`plan small` with 10 ms idle between decisions, p99 over median", spread+"; %d allocations", idle.P99/idle.MS, idle.P99, idle.MS, idle.Repeats, idle.Allocations)
	return nil
}
