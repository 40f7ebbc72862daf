// Command gym measures learning on ten Gymnasium environments. It needs a Python
// with gymnasium and mujoco, on the PATH or in WARY_PYTHON.
//
//	go run ./bench/gym
//	go run ./bench/gym -only reacher -seeds 2
package main

import (
	"flag"
	"fmt"
	"math"
	"path/filepath"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/internal/app/sweep"
)

var (
	study    = lab.NewStudy()
	chosen   = lab.Only("pendulum", "cartpole", "inverted-pendulum", "double-pendulum", "reacher", "mountain-car", "acrobot", "mountain-car-continuous", "hopper", "half-cheetah")
	examples = flag.String("examples", "examples/gym", "the `folder` of problem files")
	fraction = flag.Float64("fraction", 1, "spend this `share` of each target's steps and episodes, for a quick look")
	targets  = lab.NewTargets()
)

func main() { study.Main(run) }

func run(string) error {
	for _, part := range []struct {
		name string
		run  func(name string) error
	}{
		{"pendulum", pendulum}, {"cartpole", cartpole},
		{"inverted-pendulum", invertedPendulum}, {"double-pendulum", doublePendulum},
		{"reacher", reacher}, {"mountain-car", sparse("MountainCar-v0", -120, 3000)}, {"acrobot", sparse("Acrobot-v1", -90, 4000)},
		{"mountain-car-continuous", sparse("MountainCarContinuous-v0", 90, 6000)}, {"hopper", hopper}, {"half-cheetah", halfCheetah},
	} {
		if chosen(part.name) {
			if err := part.run(part.name); err != nil {
				return err
			}
		}
	}
	targets.Print()
	fmt.Println("The environments are simulated, and returns are their own. Brackets hold 95% bootstrap intervals.")
	return nil
}

func file(name string) string { return filepath.Join(*examples, name+".toml") }

func budget(full int) int { return max(int(math.Round(*fraction*float64(full))), 1) }

// forSteps learns for so many real steps, whatever the problem's file says.
func forSteps(problem string, seeds, steps int) sweep.Spec {
	return sweep.Spec{Problem: problem, To: study.Seeds(seeds), Set: []string{fmt.Sprint("learn.steps=", steps)}}
}

// unaided learns an environment with no file, and scores the frozen model.
func unaided(name, problem string, steps, episodes int) (what string, mean sweep.Estimate, err error) {
	learning, err := study.Sweep(name, forSteps(problem, 5, steps))
	if err != nil {
		return "", mean, err
	}
	tests, err := study.Frozen(name, problem, learning, episodes)
	if err != nil {
		return "", mean, err
	}
	what = fmt.Sprintf("`%s`, no file, frozen after %d real steps, mean return of %d new episodes (%d seeds)", problem, steps, episodes, len(tests.Runs))
	return what, sweep.Mean(lab.Returns(tests, 1, episodes)), nil
}

func pendulum(name string) error {
	what, mean, err := unaided(name, "gym:Pendulum-v1", budget(1500), budget(5))
	if err == nil {
		targets.Check(what, "above -200", mean.Value > -200, "%s", lab.Interval(mean, 1))
	}
	return err
}

func cartpole(name string) error {
	what, mean, err := unaided(name, "gym:CartPole-v1", budget(3000), budget(3))
	if err == nil {
		targets.Check(what, "475 or more", mean.Value >= 475, "%s", lab.Interval(mean, 1))
	}
	return err
}

// sparse learns an environment whose reward is flat, with no file. A target allows so
// many steps, and a run takes 1,500.
func sparse(environment string, level float64, within int) func(name string) error {
	return func(name string) error {
		steps := budget(1500)
		c, err := study.Sweep(name, forSteps("gym:"+environment, 5, steps))
		if err != nil {
			return err
		}
		mean := sweep.Mean(lab.Each(c, lastThree))
		targets.Check(fmt.Sprintf("`gym:%s`, no file, mean return of the last three episodes in %d steps (%d seeds)", environment, steps, mean.N),
			fmt.Sprintf("%g within %d steps", level, within), mean.Value >= level, "%s", lab.Interval(mean, 1))
		return nil
	}
}

// lastThree is the mean return of a run's last whole episodes.
func lastThree(run sweep.Finished) float64 {
	var returns []float64
	for _, e := range run.Whole() {
		returns = append(returns, e.Return)
	}
	return sweep.Mean(returns[max(len(returns)-3, 0):]).Value
}

func invertedPendulum(name string) error {
	return balance(name, "InvertedPendulum-v5", 1000, 2000, 0.5)
}

func doublePendulum(name string) error {
	return balance(name, "InvertedDoublePendulum-v5", 9000, 5000, 0.8)
}

// balance checks that a share of the seeds earn some return within so many real steps.
func balance(name, environment string, level float64, within int, share float64) error {
	c, err := study.Sweep(name, forSteps(file(name), 5, budget(within)))
	if err != nil {
		return err
	}
	reached, count := lab.Each(c, func(run sweep.Finished) float64 { return lab.Reached(run, level) }), 0
	for _, steps := range reached {
		if steps <= float64(within) {
			count++
		}
	}
	targets.Check(fmt.Sprintf("%s, end of the first episode with a return of %g (median of %d seeds)", environment, level, len(reached)),
		fmt.Sprintf("within %d real steps, in %g%% of seeds", within, 100*share), float64(count) >= share*float64(len(reached)),
		"%s; %d of %d seeds got there", lab.Steps(lab.Median(reached)), count, len(reached))
	return nil
}

func reacher(name string) error {
	first, last := budget(21), budget(30)
	c, err := study.Sweep(name, sweep.Spec{Problem: file(name), To: study.Seeds(5), Episodes: last, Set: []string{"learn.steps=default"}})
	if err != nil {
		return err
	}
	mean := sweep.Mean(lab.Returns(c, first, last))
	targets.Check(fmt.Sprintf("Reacher-v5, mean return of planner episodes %d-%d (%d seeds)", first, last, mean.N),
		"-5.5 or better", mean.Value >= -5.5, "%s", lab.Interval(mean, 2))
	return nil
}
