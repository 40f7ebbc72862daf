package main

import (
	"encoding/json"
	"fmt"
	"log"
	"math"
	"strings"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/bench/peers"
	"github.com/wary/wary/internal/app/workload"
	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/model/nn"
)

// A peer is one way in which bench/peers/ensemble.py can do a job.
type peer struct {
	name, library  string
	bf16, compiled bool
}

func rivals() []peer {
	all := []peer{{"JAX", "jax", false, false}, {"PyTorch", "torch", false, false}}
	if *compile {
		all = append(all, peer{"PyTorch compiled", "torch", false, true})
	}
	for _, p := range all {
		if kernel.HasBF16() {
			all = append(all, peer{p.name + " bf16", p.library, true, p.compiled})
		}
	}
	return all
}

func (p peer) ms(j job) (float64, error) {
	size, err := json.Marshal(workload.Sizes[j.workload])
	if err != nil {
		return 0, err
	}
	args := []string{p.library, j.verb(), string(size), "--seconds", fmt.Sprint(*seconds)}
	if p.bf16 {
		args = append(args, "--bf16")
	}
	if p.compiled {
		args = append(args, "--compile")
	}
	return peers.Time(*python, "ensemble.py", args...)
}

// Each race has a goal: how many times as fast as the fastest peer wary should be.
// Training is in float32 on both sides, and planning in any precision.
var races = []struct {
	job
	goal float64
}{
	{job{workload: "small"}, 6}, {job{workload: "pets"}, 2.5}, {job{workload: "cheetah"}, 2.5},
	{job{workload: "small", train: true}, 2}, {job{workload: "pets", train: true}, 2}, {job{workload: "cheetah", train: true}, 2.5},
}

// race returns a cell for each peer, and the place of the fastest that counts, or -1.
func race(j job) (cells []string, best int) {
	best, fastest := -1, math.Inf(1)
	for i, p := range rivals() {
		if *python == "" || p.compiled && j.train {
			cells = append(cells, cell(0))
			continue
		}
		ms, err := p.ms(j)
		if err != nil {
			log.Printf("%s, %v: %v", p.name, j, err)
			cells = append(cells, "failed")
			continue
		}
		if cells = append(cells, cell(ms)); !(j.train && p.bf16) && ms < fastest {
			best, fastest = i, ms
		}
	}
	return cells, best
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
	heading := fmt.Sprint("Milliseconds | wary, float32 | wary, fastest: ", nn.Fastest.Resolve())
	for _, p := range rivals() {
		heading += " | " + p.name
	}
	table := lab.NewTable(heading + " | Times as fast as the best peer")
	for _, r := range races {
		if !chosen(r.workload) {
			continue
		}
		cells, best := race(r.job)
		quickest := r.in(nn.Fastest)
		if r.train {
			quickest = r.in(nn.Float32)
		}
		// The machine's speed wanders, so the best peer and wary are timed again, by turns.
		ours, theirs, err := pair(quickest.ms, func() (float64, error) {
			if best < 0 {
				return 0, nil
			}
			return rivals()[best].ms(r.job)
		})
		full, fastest := ours, 0.0
		if err == nil && !r.train {
			fastest = ours
			full, err = r.in(nn.Float32).ms()
		}
		if err != nil {
			return err
		}
		if best >= 0 {
			cells[best] = cell(theirs)
		}
		log.Printf("%v: done", r.job)
		table.Row("%v | %s | %s | %s | %s", r.job, cell(full), cell(fastest), strings.Join(cells, " | "), cell(theirs/ours))
		if target := fmt.Sprintf("%g times the fastest peer", r.goal); theirs == 0 {
			targets.Skip(r.String(), target, "no peer ran; see -python")
		} else {
			targets.Check(r.String(), target, theirs/ours >= r.goal, "%.2f times", theirs/ours)
		}
	}
	table.Print()
	return nil
}
