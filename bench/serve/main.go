// Command serve measures the latency of wary serve on loopback, at 100 requests
// a second: first with a model that stays as it is, then with refits running.
package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/internal/app/server/drill"
)

const period = 10 * time.Millisecond

// settings give the tank the default model and planner.
var settings = []string{
	"model.members=5", "model.hidden=[64,64]", "planner.horizon=20", "planner.population=64",
	"learn.base_steps=200", "learn.updates=500",
}

func main() {
	requests := flag.Int("requests", 3000, "requests to time in each case")
	set := lab.Settings()
	lab.Main(func(scratch string) error { return run(scratch, max(*requests, 1), append(settings, *set...)) })
}

func run(dir string, requests int, set []string) error {
	wary, err := lab.Build(dir)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "tank.toml"), []byte(drill.Tank), 0o644); err != nil {
		return err
	}
	var results [2]result
	for every := range results { // never, and then one refit after another
		c := exec.Command(wary, "serve", "tank.toml", "--out", fmt.Sprint("run", every), "--set", fmt.Sprint("learn.retrain_every=", every))
		c.Args, c.Dir = append(c.Args, lab.Flags(set)...), dir
		s, err := drill.Start(c)
		if err != nil {
			return err
		}
		results[every], err = measure(s, requests)
		if text, stopped := s.Stop(); err != nil || stopped != nil {
			return fmt.Errorf("%w\n%s", errors.Join(err, stopped), text)
		}
	}
	idle, busy := results[0], results[1]
	target := max(3*idle.quantile(0.5), 5)
	table := lab.NewTable("Refits | Requests | Fits finished | Median | p99 | Worst | Target for p99 | Met")
	table.Row("none | %v | | ", idle)
	table.Row("back to back | %v | %.2f ms: 3 times the idle median, or 5 ms | %s", busy, target, lab.Met(busy.quantile(0.99) <= target))
	table.Print()
	return nil
}

type result struct {
	ms   []float64 // sorted
	fits int
}

func (r result) quantile(q float64) float64 { return r.ms[min(int(q*float64(len(r.ms))), len(r.ms)-1)] }

func (r result) String() string {
	return fmt.Sprintf("%d | %d | %.2f ms | %.2f ms | %.2f ms", len(r.ms), r.fits, r.quantile(0.5), r.quantile(0.99), r.quantile(1))
}

// measure times the round trips of a simulated tank, once the planner has taken over.
func measure(s *drill.Server, requests int) (r result, err error) {
	tick, noise := time.NewTicker(period), rand.New(rand.NewPCG(1, 0))
	defer tick.Stop()
	for seq, level := 0, 0.0; len(r.ms) < requests; seq++ {
		<-tick.C
		began := time.Now()
		reply, err := s.Step(seq, level)
		took := time.Since(began)
		if err != nil || reply.Status != http.StatusOK {
			return r, fmt.Errorf("step %d failed: %v %s", seq, err, reply.Error)
		}
		if reply.Source == "planner" {
			r.ms = append(r.ms, took.Seconds()*1000)
		}
		level = drill.Fill(level, reply.Action["pump"]) + 0.1*noise.NormFloat64()
	}
	slices.Sort(r.ms)
	health, err := s.Health()
	r.fits = health.Fits + health.Rejected - 1 // the first came before the timing
	return r, err
}
