// Command speed measures this machine's multiply-add peak, and the reference
// workloads in wary, JAX and PyTorch.
//
//	go run ./bench/speed -peers DIR
//
// DIR holds peer.py and workloads.json. Every time is a median, and the two sides
// of a ratio are measured one straight after the other.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/internal/app/workload"
	"github.com/wary/wary/internal/base/kernel"
)

var (
	workloads = []string{"small", "pets", "cheetah"}

	chosen  = lab.Only(workloads...)
	peers   = flag.String("peers", "", "the `folder` that holds peer.py and workloads.json")
	python  = flag.String("python", cmp.Or(os.Getenv("WARY_PYTHON"), "python3"), "a `Python` with jax and torch")
	compile = flag.Bool("compile", true, "also plan with torch.compile, which needs a C++ compiler")
	seconds = flag.Float64("seconds", 1.5, "repeat each of wary's jobs for at least `S` seconds")
	rounds  = flag.Int("rounds", 3, "measure each ratio that needs no peer `N` times, and take the median")
	targets = lab.NewTargets()
)

const noBF16 = "this processor has no AVX512-BF16"

func main() { lab.Main(run) }

func run(string) error {
	if *peers != "" {
		if err := checkSizes(); err != nil {
			return err
		}
	}
	peaks()
	for _, part := range []func() error{againstPeers, againstPeak, twoWorkers, growth, steadiness} {
		if err := part(); err != nil {
			return err
		}
	}
	targets.Print()
	fmt.Println("Times are medians. Each ratio comes from its own two timings, taken one after the other.")
	return nil
}

func peaks() {
	table := lab.NewTable("Multiply-add peak, on every core | GFLOP/s")
	table.Row("%s, float32 | %.0f", kernel.Name(), peak(false))
	if kernel.HasBF16() {
		table.Row("%s, bf16 | %.0f", kernel.Name(), peak(true))
	}
	if kernel.Name() != "avx2" && hasAVX2() {
		restore := kernel.Use("avx2")
		table.Row("avx2, float32 | %.0f", peak(false))
		restore()
	}
	table.Print()
}

func hasAVX2() bool { return slices.Contains(kernel.Available(), "avx2") }

func againstPeak() error {
	for _, t := range []struct {
		workload, kernels string
		percent           float64
	}{{"pets", kernel.Name(), 80}, {"cheetah", kernel.Name(), 70}, {"pets", "avx2", 75}} {
		if !chosen(t.workload) {
			continue
		}
		what, target := fmt.Sprintf("`plan %s`, float32, %s kernels", t.workload, t.kernels), fmt.Sprintf("%g%% of their peak", t.percent)
		if t.kernels == "avx2" && !hasAVX2() {
			targets.Skip(what, target, "this processor has no AVX2")
			continue
		}
		restore := kernel.Use(t.kernels)
		ours, limit, err := pair(job{workload: t.workload}.gflops, func() (float64, error) { return peak(false), nil })
		if restore(); err != nil {
			return err
		}
		share := 100 * ours / limit
		targets.Check(what, target, share >= t.percent, "%.1f%%: %.0f of %.0f GFLOP/s", share, ours, limit)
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
