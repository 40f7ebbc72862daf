// Package workload times decisions and training steps, through the code that a
// run uses, on made-up data.
package workload

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/wary/wary"
	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/internal/model/nn"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// A Size is a reference workload: plain CEM on a Gaussian ensemble, with a
// quadratic reward.
type Size struct {
	States, Actions, Members                   int
	Hidden                                     []int
	Population, Particles, Horizon, Iterations int
	Batch                                      int
}

// Sizes holds the reference workloads.
var Sizes = map[string]Size{
	"small":   {4, 1, 5, []int{64, 64}, 64, 5, 20, 3, 32},
	"pets":    {4, 1, 5, []int{200, 200, 200, 200}, 350, 20, 15, 5, 256},
	"cheetah": {18, 6, 5, []int{200, 200, 200, 200}, 100, 5, 30, 3, 32},
}

// A Workload is something to time.
type Workload struct {
	Problem *problem.Problem // complete
	Model   *dynamics.Model  // nil for one of the problem's shape
	Batch   int              // rows in a training step; default 64
	Workers int
	Seed    uint64
	Seconds float64       // to spend; default 2
	Idle    time.Duration // between decisions
	Logger  *slog.Logger
}

// AssumedHistory stands for "auto" where there is no model to say.
const AssumedHistory = 8

// Workload returns the size as a problem, with KEY=VALUE settings applied.
func (s Size) Workload(set ...string) (*Workload, error) {
	p := &problem.Problem{
		Model:   problem.Model{Members: s.Members, Hidden: s.Hidden, History: 1},
		Planner: problem.Planner{Kind: "cem", Horizon: s.Horizon, Population: s.Population, Iterations: s.Iterations, Particles: s.Particles},
	}
	var costs []string
	for i := range s.States {
		p.States = append(p.States, problem.State{Name: fmt.Sprint("s", i)})
		costs = append(costs, fmt.Sprintf("next.s%d^2", i))
	}
	for i := range s.Actions {
		p.Actions = append(p.Actions, problem.Action{Name: fmt.Sprint("a", i), Range: []float64{-1, 1}})
		costs = append(costs, fmt.Sprintf("0.01*a%d^2", i))
	}
	p.Reward = "-(" + strings.Join(costs, " + ") + ")"
	p, err := problem.Parse("workload", p.TOML(), set...)
	if err == nil {
		p, err = p.Complete()
	}
	return &Workload{Problem: p, Batch: s.Batch}, err
}

// A Timing describes repeats of one job.
type Timing struct {
	MS          float64 `json:"ms"`     // the median
	GFLOPS      float64 `json:"gflops"` // 0 where the work is not fixed
	Kernel      string  `json:"kernel"`
	P99         float64 `json:"p99_ms"`
	Allocations uint64  `json:"allocations"` // in each, rounded down
	Repeats     int     `json:"repeats"`
}

// model returns the workload's model, or one of the right shape from a brief
// fit to a random walk. Time does not depend on what a model has learned.
func (w *Workload) model(ctx context.Context) (*ensemble.Model, error) {
	if w.Model != nil {
		return (*ensemble.Model)(w.Model), nil
	}
	p := *w.Problem
	p.Model.History, p.Learn.Updates = cmp.Or(p.Model.History, AssumedHistory), 1
	d := &series.Data{States: len(p.States), Inputs: len(p.Actions) + len(p.Disturbances)}
	rng, state, input := seed.Rand(w.Seed), w.start(), make([]float64, d.Inputs)
	d.Begin(state)
	for range 256 {
		for i := range state {
			state[i] += 0.01 * rng.NormFloat64()
		}
		for i := range input {
			input[i] = rng.NormFloat64()
		}
		d.Add(input, state, rng.NormFloat64(), false)
	}
	return ensemble.Refit(ctx, &p, d, nil, ensemble.Options{Seed: w.Seed, Pool: pool.New(w.Workers), Reward: p.Reward == ""})
}

// start returns a state at which the problem's formulas are likely to be defined.
func (w *Workload) start() (state []float64) {
	for _, s := range w.Problem.States {
		state = append(state, *cmp.Or(s.Start, new(1.0)))
	}
	return state
}

// flops counts one row's matrix products, without the biases and the linear path.
func flops(m *ensemble.Model) float64 {
	p, total := m.Problem(), 0
	in, out := (m.Memory().Window+len(m.Memory().Filters))*(len(p.States)+len(p.Actions)+len(p.Disturbances)), len(p.States)
	if m.Gaussian() {
		out *= 2
	}
	for _, width := range append(slices.Clone(p.Model.Hidden), out) {
		total, in = total+2*in*width, width
	}
	return float64(total)
}

// Plan times whole decisions: all of Agent.Step.
func (w *Workload) Plan(ctx context.Context) (Timing, error) {
	m, err := w.model(ctx)
	if err != nil {
		return Timing{}, err
	}
	p := *w.Problem
	p.Learn.RetrainEvery, p.Planner.MaxNovelty, p.DoneReward = new(0), 0, cmp.Or(p.DoneReward, new(0.0))
	if w.Model == nil { // a made-up model has no settling time to go by
		p.Planner.Horizon = plan.UsualHorizon(&p)
	}
	p.Planner.AllowUnidentified = true
	p.States, p.Actions = slices.Clone(p.States), slices.Clone(p.Actions)
	for i := range p.States { // the state never moves, which must not hand control to a fallback
		p.States[i].StuckAfter = new(0)
	}
	for i := range p.Actions {
		p.Actions[i].Fallback, p.Actions[i].Safe = "", nil
	}
	if why := nn.Precision(p.Planner.Precision).Lacking(); why != "" && w.Logger != nil {
		w.Logger.Warn(why + ", so float32 is timed")
	}
	quiet := slog.New(slog.DiscardHandler) // there is no plant for the agent's warnings to be about
	agent, err := wary.New(&p, wary.Options{Model: (*dynamics.Model)(m), Workers: w.Workers, Seed: w.Seed, Logger: quiet})
	if err != nil {
		return Timing{}, err
	}
	defer agent.Close()
	o := plant.Observation{State: w.start(), Disturbance: unset(p.Disturbances), Setpoint: unset(p.Setpoints)}
	if p.Reward == "" {
		o.Reward = new(0.0)
	}
	particles := m.Members()
	if m.Gaussian() {
		particles *= (p.Planner.Particles + particles - 1) / particles
	}
	rows := p.Planner.Population * particles * p.Planner.Horizon
	switch p.Planner.Kind {
	case "auto": // its work varies from one decision to the next
		rows = 0
	case "ilqr":
	default:
		rows *= p.Planner.Iterations
	}
	return w.time(flops(m)*float64(rows), 1, func() error {
		d, err := agent.Step(ctx, o)
		if d.Ended {
			_, err = agent.Step(ctx, o)
		}
		return err
	})
}

// unset gives a value to each signal that the problem leaves to the plant.
func unset(signals []problem.Signal) [][]float64 {
	lists := make([][]float64, len(signals))
	for i := range signals {
		if _, ok := signals[i].At(0); !ok {
			lists[i] = []float64{1}
		}
	}
	return lists
}

// Train times a step of Adam for every member. A backward pass counts as two
// forward passes.
func (w *Workload) Train(ctx context.Context) (Timing, error) {
	const together = 50
	m, err := w.model(ctx)
	if err != nil {
		return Timing{}, err
	}
	batch := cmp.Or(w.Batch, 64)
	drill := m.Benchmark(ctx, pool.New(w.Workers), batch)
	return w.time(3*flops(m)*float64(m.Members()*batch), together, func() error { return drill(together) })
}

// time repeats a job that does so many steps, after one run to warm up.
func (w *Workload) time(flops, steps float64, job func() error) (Timing, error) {
	const fewest, most = 7, 100_000
	if err := job(); err != nil {
		return Timing{}, err
	}
	times := make([]float64, 0, most)
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	for start := time.Now(); len(times) < fewest || len(times) < most && time.Since(start).Seconds() < cmp.Or(w.Seconds, 2); {
		time.Sleep(w.Idle)
		began := time.Now()
		if err := job(); err != nil {
			return Timing{}, err
		}
		times = append(times, time.Since(began).Seconds()*1000/steps)
	}
	runtime.ReadMemStats(&after)
	slices.Sort(times)
	n := len(times)
	return Timing{times[n/2], flops / times[n/2] / 1e6, kernel.Name(), times[n*99/100], (after.Mallocs - before.Mallocs) / uint64(n), n}, nil
}
