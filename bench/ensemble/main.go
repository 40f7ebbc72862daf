// Command ensemble compares one network with the ensemble while both learn online,
// with equal rollouts. The sparse tasks need a Python with gymnasium, on the PATH or
// in WARY_PYTHON.
//
//	go run ./bench/ensemble
//	go run ./bench/ensemble -only swingup -seeds 5
package main

import (
	"flag"
	"fmt"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/internal/app/sweep"
)

var (
	chosen  = lab.Only("swingup", "cartpole", "pendulum", "mountain-car", "acrobot", "exploration")
	set     = lab.Settings()
	seeds   = flag.Int("seeds", 20, "run `N` seeds, from 0")
	table   = lab.NewTable("Task | Measure | One network | Five members | Difference")
	targets = lab.NewTargets()
)

// A measure is one figure of a run.
type measure struct {
	name     string
	decimals int
	of       func(outcome) float64
}

var (
	meanReturn = measure{"Mean return", 1, func(o outcome) float64 { return o.meanReturn }}
	pastLimit  = measure{"Steps past the limit", 1, func(o outcome) float64 { return o.pastLimit }}
	optimism   = measure{"Optimism", 1, func(o outcome) float64 { return o.optimism }}
	falls      = measure{"Episodes that end in a fall", 2, func(o outcome) float64 { return o.endings }}
	lastFalls  = measure{"Runs whose last episode does, %", 0, func(o outcome) float64 { return percent(o.lastEnded) }}
	firstGoal  = measure{"Steps to a first success", 0, func(o outcome) float64 { return o.steps }}
	noGoal     = measure{"Runs with none, %", 0, func(o outcome) float64 { return percent(!o.lastEnded) }}
)

func percent(yes bool) float64 {
	if yes {
		return 100
	}
	return 0
}

// sparse is a run that stops at its first success, with a small model and search.
func sparse(id string) trial {
	return trial{problem: "gym:" + id, untilEnding: true, set: []string{
		"learn.base_steps=100", "learn.steps=1000", "model.hidden=[32,32]", "planner.horizon=15", "planner.population=32",
	}}
}

func main() { lab.Main(run) }

func run(string) error {
	for _, c := range []struct {
		part, name string
		trial      trial
		measures   []measure
	}{
		{"swingup", "`swingup`", trial{problem: "swingup", episodes: 2, set: []string{"learn.base_steps=60", "state.x.limit=[-0.6, 0.6]"}}, []measure{pastLimit, meanReturn, optimism}},
		{"cartpole", "`cartpole`", trial{problem: "cartpole", episodes: 2, set: []string{"learn.base_steps=20"}}, []measure{falls, lastFalls, meanReturn}},
		{"pendulum", "`pendulum`", trial{problem: "pendulum", episodes: 1, set: []string{"learn.base_steps=30"}}, []measure{meanReturn}},
		{"mountain-car", "MountainCar-v0", sparse("MountainCar-v0"), []measure{firstGoal, noGoal}},
		{"acrobot", "Acrobot-v1", sparse("Acrobot-v1"), []measure{firstGoal, noGoal}},
	} {
		if chosen(c.part) {
			if err := compare(c.name, c.trial, c.measures); err != nil {
				return err
			}
		}
	}
	if table.Print(); chosen("exploration") {
		if err := exploreOtherwise(); err != nil {
			return err
		}
	}
	targets.Print()
	fmt.Printf("The tasks are simulated. Means over seeds 0 to %d; brackets hold 95%% bootstrap intervals of the paired difference.\n", *seeds-1)
	return nil
}

func figures(outcomes []outcome, m measure) (all []float64) {
	for _, o := range outcomes {
		all = append(all, m.of(o))
	}
	return all
}

func compare(name string, t trial, measures []measure) error {
	single, err := t.repeat("model.members=1", "planner.particles=5")
	if err != nil {
		return err
	}
	five, err := t.repeat()
	if err != nil {
		return err
	}
	for i, m := range measures {
		theirs, ours := figures(single, m), figures(five, m)
		a, b, d := sweep.Mean(theirs).Value, sweep.Mean(ours).Value, lab.Paired(ours, theirs)
		difference := lab.Interval(d, m.decimals)
		switch m.name {
		case pastLimit.name:
			targets.Check(name+", steps past the limit", "at most half, with an interval below 0", b <= a/2 && d.High < 0, "%.1f against %.1f; %s", b, a, difference)
		case firstGoal.name:
			targets.Check(name+", steps to a first success", "fewer, with an interval below 0", d.High < 0, "%s", difference)
		}
		if d.N > 1 && (d.Low > 0 || d.High < 0) {
			difference = "**" + difference + "**"
		}
		table.Row("%s | %s | %.*f | %.*f | %s", []string{name, ""}[min(i, 1)], m.name, m.decimals, a, m.decimals, b, difference)
	}
	return nil
}

// exploreOtherwise tries the sparse tasks without curiosity.
func exploreOtherwise() error {
	table := lab.NewTable("Steps to a first success | MountainCar-v0 | Acrobot-v1")
	for _, way := range []struct {
		name      string
		set       []string
		oneMember bool
	}{
		{"Random actions, each held for a while", []string{"planner.kind=base"}, false},
		{"Optimism: `caution = -1`", []string{"planner.curiosity=0", "planner.caution=-1"}, false},
		{"One member an episode, with its learned value", []string{"planner.curiosity=0", "planner.value=learned", "planner.particles=5", "learn.retrain_every=0"}, true},
	} {
		cells := []any{way.name}
		for _, id := range []string{"MountainCar-v0", "Acrobot-v1"} {
			t := sparse(id)
			t.oneMember = way.oneMember
			outcomes, err := t.repeat(way.set...)
			if err != nil {
				return err
			}
			cells = append(cells, lab.Interval(sweep.Mean(figures(outcomes, firstGoal)), 0))
		}
		table.Row("%s | %s | %s", cells...)
	}
	table.Print()
	return nil
}
