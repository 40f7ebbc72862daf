// Command ensemble compares one network with ensembles on each built-in task,
// with scarce and with ample data. The model is frozen after the base steps.
//
//	go run ./bench/ensemble
//	go run ./bench/ensemble -only target
package main

import (
	"flag"
	"fmt"
	"math"
	"strings"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/internal/app/sweep"
	"github.com/wary/wary/internal/input/task"
)

var (
	study    = lab.NewStudy()
	chosen   = lab.Only(append(task.Names(), "target")...)
	episodes = flag.Int("episodes", 3, "planner episodes in a run")
)

// The base steps that count as scarce, and as ample.
var scarce = map[string]int{"pendulum": 30, "cartpole": 20, "swingup": 60, "heater": 60}

const ample = 1000

// A variant is a way to model and to plan.
type variant struct {
	noise    string
	members  int
	resample bool
	caution  float64
}

// Each head's single network comes before its ensembles.
var variants = []variant{
	{"none", 1, false, 0}, {"none", 5, false, 0}, {"none", 5, true, 0}, {"none", 5, false, 1},
	{"gaussian", 1, false, 0}, {"gaussian", 5, false, 0}, {"gaussian", 5, true, 0}, {"gaussian", 5, false, 1},
}

func (v variant) String() string {
	words := []string{"squared error", "one network"}
	if v.noise == "gaussian" {
		words[0] = "Gaussian"
	}
	if v.members > 1 {
		words[1] = fmt.Sprint(v.members, " members")
	}
	if v.resample {
		words = append(words, "resampled")
	}
	if v.caution != 0 {
		words = append(words, fmt.Sprint("caution ", v.caution))
	}
	return strings.Join(words, ", ")
}

// An outcome has a figure for each seed.
type outcome struct{ returns, optimism []float64 }

func (v variant) try(task string, baseSteps int) (outcome, error) {
	name := fmt.Sprintf("%s-%d-%s", task, baseSteps, strings.NewReplacer(", ", "-", " ", "-").Replace(v.String()))
	c, err := study.Sweep(name, sweep.Spec{Problem: task, To: study.Seeds(10), Episodes: *episodes, Set: []string{
		fmt.Sprint("learn.base_steps=", baseSteps), "learn.retrain_every=0",
		fmt.Sprint("model.noise=", v.noise), fmt.Sprint("model.members=", v.members),
		fmt.Sprint("model.resample=", v.resample), fmt.Sprint("planner.caution=", v.caution),
	}})
	if err != nil {
		return outcome{}, err
	}
	return outcome{lab.Returns(c, 1, math.MaxInt), lab.Each(c, optimism)}, nil
}

// optimism is the mean over a run's decisions.
func optimism(run sweep.Finished) float64 {
	sum, decisions := 0.0, 0.0
	for _, e := range run.Episodes {
		if e.Optimism != nil {
			sum, decisions = sum+*e.Optimism*float64(e.Steps), decisions+float64(e.Steps)
		}
	}
	return sum / decisions
}

func main() { study.Main(run) }

func run(string) error {
	for _, name := range task.Names() {
		if !chosen(name) {
			continue
		}
		for _, baseSteps := range []int{scarce[name], ample} {
			if err := compare(name, baseSteps); err != nil {
				return err
			}
		}
	}
	if chosen("target") {
		if err := target(); err != nil {
			return err
		}
	}
	fmt.Printf("The tasks are simulated. Means over %d planner episodes and seeds 0 to %d; brackets hold 95%% bootstrap intervals.\n", *episodes, study.Seeds(10)-1)
	fmt.Println("A gain is over one network with the same head, on the same data and starts. It is bold where its interval excludes 0.")
	return nil
}

func compare(task string, baseSteps int) error {
	table := lab.NewTable(fmt.Sprintf("`%s`, %d steps of data | Return | Gain | Optimism", task, baseSteps))
	var single outcome
	for _, v := range variants {
		o, err := v.try(task, baseSteps)
		if err != nil {
			return err
		}
		gain := ""
		if v.members == 1 {
			single = o
		} else {
			d := lab.Paired(o.returns, single.returns)
			if gain = lab.Interval(d, 1); d.N > 1 && (d.Low > 0 || d.High < 0) {
				gain = "**" + gain + "**"
			}
		}
		table.Row("%v | %s | %s | %s", v, lab.Interval(sweep.Mean(o.returns), 1), gain, lab.Interval(sweep.Mean(o.optimism), 2))
	}
	table.Print()
	return nil
}

func target() error {
	const task, baseSteps = "swingup", 60
	single, err := variant{noise: "none", members: 1}.try(task, baseSteps)
	if err != nil {
		return err
	}
	five, err := variant{noise: "none", members: 5}.try(task, baseSteps)
	if err != nil {
		return err
	}
	ours, theirs, gain := sweep.Mean(five.optimism), sweep.Mean(single.optimism), lab.Paired(five.returns, single.returns)
	targets := lab.NewTargets()
	targets.Check("`swingup`, squared error, frozen after 60 base steps: mean optimism of 5 members against one network",
		"at most half, in absolute value", math.Abs(ours.Value) <= math.Abs(theirs.Value)/2, "%s against %s", lab.Interval(ours, 2), lab.Interval(theirs, 2))
	targets.Check("The same, mean return", "higher", gain.Value > 0,
		"%.1f against %.1f; gain %s", sweep.Mean(five.returns).Value, sweep.Mean(single.returns).Value, lab.Interval(gain, 1))
	targets.Print()
	return nil
}
