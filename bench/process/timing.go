package main

import (
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/bench/peers"
	"github.com/wary/wary/internal/input/process"
	"github.com/wary/wary/internal/model/ensemble"
)

// The decisions that are timed are dompc.py's: 200, from the first change of setpoint.
const timedHorizon, untimed, timed = 60, 20, 200

// timing sets a decision on the quadruple tank beside do-mpc's.
func timing(store *cache) error {
	if !slices.Contains(plants, process.Quad) {
		return nil
	}
	m, err := store.model(process.Quad, process.Quad.Usual, 0)
	if err != nil {
		return err
	}
	table, targets := lab.NewTable(fmt.Sprintf("A decision on `quad`, %d steps ahead | Median | Slowest | Allocations, median", timedHorizon)), lab.NewTargets()
	var ms, allocations []float64
	for _, workers := range slices.Compact([]int{1, runtime.GOMAXPROCS(0)}) {
		if ms, allocations, err = timeDecisions(m, workers); err != nil {
			return err
		}
		table.Row("wary, `--workers %d` | %.2f ms | %.2f ms | %.0f", workers, lab.Median(ms), slices.Max(ms), lab.Median(allocations))
	}
	const what, target = "A decision against do-mpc's", "4 times as fast"
	if *python == "" {
		targets.Skip(what, target, "-python was not given")
	} else {
		theirs, err := peers.Time(*python, "dompc.py", fmt.Sprint(timedHorizon))
		if err != nil {
			return err
		}
		table.Row("do-mpc, on the true equations and state | %.2f ms | | ", theirs)
		targets.Check(what, target, theirs >= 4*lab.Median(ms), "%.1f times", theirs/lab.Median(ms))
	}
	allocating := len(slices.DeleteFunc(slices.Clone(allocations), func(n float64) bool { return n == 0 }))
	targets.Check("Its allocations, median", "0", lab.Median(allocations) == 0, "%.0f; %d of %d steps allocate, as the kept rows grow", lab.Median(allocations), allocating, timed)
	table.Print()
	targets.Print()
	return nil
}

// timeDecisions measures the whole of Agent.Step.
func timeDecisions(m *ensemble.Model, workers int) (ms, allocations []float64, err error) {
	prob, err := problemOf(process.Quad, fmt.Sprint("planner.horizon=", timedHorizon))
	if err != nil {
		return nil, nil, err
	}
	d, sim := newDriver(prob, m, 0, workers), process.Quad.Start(0)
	var before, after runtime.MemStats
	for range untimed + timed {
		runtime.ReadMemStats(&before)
		began := time.Now()
		action := d.decide(sim.Reading)
		took := time.Since(began)
		runtime.ReadMemStats(&after)
		ms, allocations = append(ms, 1000*took.Seconds()), append(allocations, float64(after.Mallocs-before.Mallocs))
		sim.Step(action)
	}
	if err = d.close(); err == nil && d.planned < len(ms) {
		err = fmt.Errorf("the planner did not make every decision: %s", d.refusal)
	}
	return ms[untimed:], allocations[untimed:], err
}
