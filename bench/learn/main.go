// Command learn measures how well and how soon the built-in tasks are learned.
//
//	go run ./bench/learn
//	go run ./bench/learn -only command -against OTHER_WARY
//	go run ./bench/learn -only swingup,heater -seeds 4 -set planner.horizon=40
package main

import (
	"fmt"
	"math"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/internal/app/sweep"
	"github.com/wary/wary/internal/input/task"
	"github.com/wary/wary/internal/model/nn"
)

var (
	study   = lab.NewStudy()
	chosen  = lab.Only("command", "pendulum", "cartpole", "swingup", "value", "ilqr", "heater", "precision")
	targets = lab.NewTargets()
)

func main() { study.Main(run) }

func run(scratch string) error {
	for _, part := range []struct {
		name string
		run  func() error
	}{
		{"command", func() error { return command(scratch) }},
		{"pendulum", pendulum}, {"cartpole", cartpole}, {"swingup", swingup}, {"value", value},
		{"ilqr", ilqr}, {"heater", heater}, {"precision", precision},
	} {
		if chosen(part.name) {
			if err := part.run(); err != nil {
				return err
			}
		}
	}
	targets.Print()
	fmt.Printf("The tasks are simulated. Seeds 0 to %d; brackets hold 95%% bootstrap intervals.\n", seeds()-1)
	return nil
}

func seeds() int { return study.Seeds(10) }

// spec says how a task is learned. Parts that need the same runs share them.
func spec(task string, set ...string) sweep.Spec {
	s := sweep.Spec{Problem: task, To: seeds(), Set: set}
	switch task {
	case "swingup":
		s.Episodes = 4
	case "heater":
		s.Set = append(s.Set, fmt.Sprint("learn.steps=", heaterSteps))
	default:
		s.Episodes = 5
	}
	return s
}

func pendulum() error {
	s := spec("pendulum")
	learned, err := study.Sweep("pendulum", s)
	if err != nil {
		return err
	}
	s.TrueModel = true
	exact, err := study.Sweep("pendulum-true", s)
	if err != nil {
		return err
	}
	ours, yardstick := lab.Returns(learned, 2, 5), lab.Returns(exact, 2, 5)
	mean, gap := sweep.Mean(ours), lab.Paired(ours, yardstick)
	targets.Check(afterBase(learned)+", mean return of planner episodes 2-5", "above -200", mean.Value > -200, "%s", lab.Interval(mean, 1))
	targets.Check("The same, less that of `--true-model` on the same starts", "within 15", math.Abs(gap.Value) <= 15,
		"%s, from %.1f", lab.Interval(gap, 1), sweep.Mean(yardstick).Value)
	return nil
}

func afterBase(c *sweep.Cell) string {
	return fmt.Sprintf("`%s`, %d base steps", c.Problem.Plant.Task, c.Problem.Learn.BaseSteps)
}

func cartpole() error {
	c, err := study.Sweep("cartpole", spec("cartpole"))
	if err != nil {
		return err
	}
	steps := lab.Median(lab.Each(c, func(run sweep.Finished) float64 { return lab.Reached(run, 200) }))
	mean := sweep.Mean(lab.Returns(c, 3, 5))
	targets.Check("`cartpole`, end of the first episode with a return of 200, median", "within 400 real steps", steps <= 400, "%s", lab.Steps(steps))
	targets.Check("The same, mean return of planner episodes 3-5", "195 or more", mean.Value >= 195, "%s", lab.Interval(mean, 1))
	return nil
}

func swingup() error {
	c, err := study.Sweep("swingup", spec("swingup"))
	if err != nil {
		return err
	}
	mean := sweep.Mean(lab.Returns(c, 4, 4))
	targets.Check(afterBase(c)+", mean return of planner episode 4", "170 or more", mean.Value >= 170, "%s", lab.Interval(mean, 1))
	return nil
}

// value swings up with a horizon that is far too short by itself.
func value() error {
	c, err := study.Sweep("swingup-value", spec("swingup", "planner.horizon=5", "planner.value=learned"))
	if err != nil {
		return err
	}
	mean := sweep.Mean(lab.Returns(c, 4, 4))
	targets.Check("`swingup` with a horizon of 5 and a learned value, mean return of planner episode 4", "170 or more", mean.Value >= 170, "%s", lab.Interval(mean, 1))
	return nil
}

// precision compares the mean return of all planner episodes in float32 and in the fastest precision.
func precision() error {
	const target = "within float32's interval"
	for _, name := range task.Names() {
		what := fmt.Sprintf("`%s` in %s, mean return of all planner episodes", name, nn.Fastest.Resolve())
		if nn.Fastest.Resolve() == nn.Float32 {
			targets.Skip(what, target, "this processor has nothing faster than float32")
			continue
		}
		if seeds() < 2 {
			targets.Skip(what, target, "an interval needs two seeds")
			continue
		}
		full, err := study.Sweep(name+"-float32", spec(name, "planner.precision=float32"))
		if err != nil {
			return err
		}
		half, err := study.Sweep(name+"-fastest", spec(name, "planner.precision=fastest"))
		if err != nil {
			return err
		}
		paired := lab.Paired(lab.Returns(half, 1, math.MaxInt), lab.Returns(full, 1, math.MaxInt))
		targets.Check(what, target, full.Mean.Low <= half.Mean.Value && half.Mean.Value <= full.Mean.High,
			"%s against %s; paired difference %s", lab.Interval(half.Mean, 1), lab.Interval(full.Mean, 1), lab.Interval(paired, 1))
	}
	return nil
}
