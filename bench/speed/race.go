package main

import (
	"fmt"
	"log"
	"strings"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/internal/base/kernel"
)

// A goal is how many times as fast as the fastest peer wary should be.
type goal struct {
	times        float64
	bf16         bool // wary's precision
	anyPrecision bool // the peers'
}

var races = []struct {
	job
	goals []goal
}{
	{job{workload: "small"}, []goal{{times: 5, anyPrecision: true}}},
	{job{workload: "pets"}, []goal{{times: 1.5}, {times: 2.5, bf16: true, anyPrecision: true}}},
	{job{workload: "cheetah"}, []goal{{times: 1.5}, {times: 2.2, bf16: true, anyPrecision: true}}},
	{job{workload: "small", train: true}, []goal{{times: 2}, {times: 1.3, anyPrecision: true}}},
	{job{workload: "pets", train: true}, []goal{{times: 2}}},
	{job{workload: "cheetah", train: true}, []goal{{times: 1.5}}},
}

// A heat is a peer's time, and wary's straight after it, in ms. Zero is not measured.
type heat struct {
	peer               string
	theirs, ours, bf16 float64
}

func (h *heat) timeWary(j job) (err error) {
	if h.ours, err = j.ms(); err != nil || j.train || !kernel.HasBF16() {
		return err
	}
	j.set = []string{"planner.precision=bf16"}
	h.bf16, err = j.ms()
	return err
}

// race returns a cell for each peer, and the heats of the fastest in float32 and
// in any precision. To save time, wary runs only after a peer that takes the lead.
func race(j job) (cells []string, fastest32, fastest heat, err error) {
	for _, p := range rivals {
		if *peers == "" || p.compiled && (j.train || !*compile) || p.bf16 && !kernel.HasBF16() {
			cells = append(cells, cell(0))
			continue
		}
		ms, failure := p.ms(j)
		if failure != nil {
			log.Printf("%s, %v: %v", p.name, j, failure)
			cells = append(cells, "failed")
			continue
		}
		if cells = append(cells, cell(ms)); fastest.peer == "" || ms < fastest.theirs {
			fastest = heat{peer: p.name, theirs: ms}
			if err := fastest.timeWary(j); err != nil {
				return nil, fastest32, fastest, err
			}
		}
		if !p.bf16 {
			fastest32 = fastest
		}
	}
	if fastest.peer == "" {
		err = fastest.timeWary(j)
	}
	return cells, fastest32, fastest, err
}

func cell(ms float64) string {
	switch {
	case ms == 0:
		return "-"
	case ms >= 100:
		return fmt.Sprintf("%.0f", ms)
	}
	return fmt.Sprintf("%.3g", ms)
}

func againstPeers() error {
	heading := "Milliseconds | wary | wary bf16"
	for _, p := range rivals {
		heading += " | " + p.name
	}
	table := lab.NewTable(heading)
	for _, r := range races {
		if !chosen(r.workload) {
			continue
		}
		cells, fastest32, fastest, err := race(r.job)
		if err != nil {
			return err
		}
		log.Printf("%v: done", r.job)
		table.Row("%v | %s | %s | %s", r.job, cell(fastest.ours), cell(fastest.bf16), strings.Join(cells, " | "))
		for _, g := range r.goals {
			g.judge(r.job, fastest32, fastest)
		}
	}
	table.Print()
	return nil
}

func (g goal) judge(j job, fastest32, fastest heat) {
	h, target := fastest32, fmt.Sprintf("%g times the fastest float32 peer", g.times)
	if g.anyPrecision {
		h, target = fastest, fmt.Sprintf("%g times the fastest peer", g.times)
	}
	ours, what := h.ours, fmt.Sprint(j, ", float32")
	if g.bf16 {
		ours, what = h.bf16, fmt.Sprint(j, ", bf16")
	}
	switch {
	case g.bf16 && !kernel.HasBF16():
		targets.Skip(what, target, noBF16)
	case *peers == "":
		targets.Skip(what, target, "-peers was not given")
	case h.peer == "":
		targets.Skip(what, target, "no peer ran")
	default:
		targets.Check(what, target, h.theirs/ours >= g.times, "%.2f times: %s against %s ms (%s)", h.theirs/ours, cell(ours), cell(h.theirs), h.peer)
	}
}
