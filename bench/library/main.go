// Command library measures what it costs to come in from outside: a planner of the
// user's own against the same one built in, and the Python agent against wary run.
// Run it from the root of the checkout.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/wary/wary"
	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/internal/control/source"
	"github.com/wary/wary/plant"
)

func main() {
	chosen := lab.Only("search", "python")
	lab.Main(func(scratch string) error {
		table := lab.NewTable("A step of | Built in | From outside | Difference | Target | Met")
		defer table.Print()
		for _, task := range []string{"pendulum", "heater"} {
			if !chosen("search") {
				break
			}
			builtIn, own, err := timeSearches(task)
			if err != nil {
				return err
			}
			table.Row("`Scorer`, `%s` | %.2f ms | %.2f ms | %+.0f%% | 10%% | %s", task, builtIn, own, 100*(own/builtIn-1), lab.Met(own <= 1.1*builtIn))
		}
		if !chosen("python") {
			return nil
		}
		return timePython(table, scratch)
	})
}

// shooting is the built-in kind of that name, as a user would write it.
func shooting(population, iterations int) wary.Search {
	var sequences []float64
	scores, source := make([]float64, population), new(rand.PCG)
	return func(s *wary.Scorer) []float64 {
		low, high := s.Bounds()
		if source.Seed(s.Seed(), 0); len(sequences) != population*len(low) {
			sequences = make([]float64, population*len(low))
		}
		for round := range iterations {
			for k := range population {
				for i := range low {
					sequences[k*len(low)+i] = low[i] + (high[i]-low[i])*float64(source.Uint64()>>11)/(1<<53)
				}
			}
			if round == 0 {
				copy(sequences, s.Start())
			}
			s.Score(sequences, scores)
		}
		return nil
	}
}

// timeSearches returns the median milliseconds of a Step, for two agents that take
// turns on one model and the same observations.
func timeSearches(task string) (builtIn, own float64, err error) {
	ctx := context.Background()
	p, err := source.Load(task, []string{"planner.kind=shooting", "planner.value=none", "learn.retrain_every=0"})
	if err != nil {
		return 0, 0, err
	}
	conn, err := plant.Open(ctx, p)
	if err != nil {
		return 0, 0, err
	}
	defer conn.Close()
	p = conn.Problem()
	var agents [2]*wary.Agent
	for i, search := range []wary.Search{nil, shooting(p.Planner.Population, p.Planner.Iterations)} {
		if agents[i], err = wary.New(p, wary.Options{Search: search, Logger: slog.New(slog.DiscardHandler)}); err != nil {
			return 0, 0, err
		}
		defer agents[i].Close()
		for _, err := range agents[i].Run(ctx, conn, 1) {
			if err != nil {
				return 0, 0, err
			}
		}
	}
	var ms [2][]float64
	o, err := conn.Reset(ctx, 1)
	for step := 0; step < 400 && err == nil; step++ {
		var d wary.Decision
		for turn := range agents {
			i, began := (step+turn)%2, time.Now()
			if d, err = agents[i].Step(ctx, o); err != nil || d.Source != wary.Planner {
				return 0, 0, fmt.Errorf("%s, step %d was not planned: %v %s", task, step, err, d.Reason)
			}
			ms[i] = append(ms[i], 1000*time.Since(began).Seconds())
		}
		o, err = conn.Step(ctx, d.Action)
		o.Applied, o.Truncated = d.Action, false
	}
	return lab.Median(ms[0]), lab.Median(ms[1]), err
}

func timePython(table *lab.Table, scratch string) error {
	binary, err := lab.Build(scratch)
	if err != nil {
		return err
	}
	c := exec.Command(cmp.Or(os.Getenv("WARY_PYTHON"), "python3"), "-B", "bench/library/agent.py")
	packages, err := filepath.Abs("python")
	if err != nil {
		return err
	}
	c.Env, c.Stderr = append(c.Environ(), "PYTHONPATH="+packages, "WARY_BINARY="+binary), os.Stderr
	out, err := c.Output()
	if err != nil {
		return err
	}
	var ways map[string]struct {
		MS   [2]float64
		Same bool
	}
	if err := json.Unmarshal(out, &ways); err != nil {
		return err
	}
	for i, policy := range []string{"random", "planned"} {
		for _, name := range []string{"run", "act"} {
			way, builtIn := ways[name], ways["command"].MS[i]
			if !way.Same {
				return fmt.Errorf("in Python, %s took other actions than wary run", name)
			}
			more := way.MS[i] - builtIn
			table.Row("`Agent.%s`, %s | %.2f ms | %.2f ms | %+.2f ms | 0.3 ms | %s", name, policy, builtIn, way.MS[i], more, lab.Met(more < 0.3))
		}
	}
	return nil
}
