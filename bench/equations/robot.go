package main

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/bench/internal/rival"
	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/input/process"
	"github.com/wary/wary/plant"
)

// kinematics leaves the robot's speed and its rate of turn to be learned.
var kinematics = []string{
	"state.x.next=x + step*v*cos(th)", "state.y.next=y + step*v*sin(th)", "state.th.next=th + step*w",
	"state.x.input=false", "state.y.input=false", "state.th.input=false",
}

// A lesson is how the robot learns, near the origin of its map.
type lesson struct {
	name     string
	known    []string
	episodes int // of 300 steps
	learn    []string
}

var (
	withKinematics = lesson{"Known kinematics, after 300 steps", kinematics, 1, []string{"learn.base_steps=300"}}
	withNothing    = lesson{"No equations, after 1,800 steps", nil, 6, []string{"learn.base_steps=600", "learn.retrain_every=100"}}
)

func (l lesson) model(seed uint64) (*dynamics.Model, error) {
	p, err := problemOf(process.Robot, slices.Concat(l.known, l.learn, []string{"learn.base=random", "plant.episode_steps=1000"})...)
	if err != nil {
		return nil, err
	}
	d, err := newDriver(p, nil, seed)
	if err != nil {
		return nil, err
	}
	for episode := range uint64(l.episodes) {
		var last process.Reading
		control := d.episode()
		end := process.Robot.Test(100*seed+episode, func(r process.Reading) []float64 { last = r; return control(r) }).Final
		d.step(plant.Observation{State: end, Setpoint: last.Setpoint})
	}
	return d.Model(), d.close()
}

// moved shows a controller a map whose centre is so far east and north.
func moved(control process.Controller, metres float64) process.Controller {
	return func(r process.Reading) []float64 {
		r.State = slices.Concat([]float64{r.State[0] + metres, r.State[1] + metres}, r.State[2:])
		r.Setpoint = [][]float64{{r.Setpoint[0][0] + metres}, {r.Setpoint[1][0] + metres}}
		return control(r)
	}
}

// meanGoals scores a seed's controller on episodes that no lesson has seen.
func meanGoals(seed uint64, control func() process.Controller) (goals float64) {
	const episodes = 3
	for e := range uint64(episodes) {
		goals += float64(process.Robot.Test(lab.TestSeed+100*seed+e, control()).Goals) / episodes
	}
	return goals
}

// goals returns the mean goals of a lesson's frozen models, at each distance.
func (l lesson) goals(distances ...float64) ([]float64, error) {
	p, err := problemOf(process.Robot, l.known...)
	if err != nil {
		return nil, err
	}
	goals := make([]float64, len(distances))
	for seed := range *seeds {
		m, err := l.model(seed)
		if err != nil {
			return nil, err
		}
		for i, metres := range distances {
			d, err := newDriver(p, m, seed)
			if err != nil {
				return nil, err
			}
			goals[i] += meanGoals(seed, func() process.Controller { return moved(d.episode(), metres) }) / float64(*seeds)
			if err := d.close(); err != nil {
				return nil, err
			}
		}
	}
	return goals, nil
}

func goals(targets lab.Targets) error {
	table := lab.NewTable("Goals in an episode | Where it learned | 100 m away | 1,000 km away")
	var all [2][]float64
	for i, l := range []lesson{withKinematics, withNothing} {
		var err error
		if all[i], err = l.goals(0, 100, 1e6); err != nil {
			return err
		}
		table.Row("%s | %.1f | %.1f | %.1f", l.name, all[i][0], all[i][1], all[i][2])
	}
	pursuit := rival.For(process.Robot)[0]
	tuned := pursuit.Tune()
	var pursued []float64
	for seed := range *seeds {
		pursued = append(pursued, meanGoals(seed, func() process.Controller { return pursuit.New(tuned) }))
	}
	table.Row("Tuned %s | %.1f | | ", pursuit.Name, stat.Mean(pursued, nil))
	table.Print()
	near, far := all[0][0]/all[1][0], slices.Min(all[0][1:])/all[0][0]
	targets.Check("Goals with kinematics after 300 steps, over those without after 1,800", "1 or more", near >= 1, "%.2f", near)
	targets.Check("Goals far away, over those where it learned", "0.9 or more", far >= 0.9, "%.2f", far)
	return nil
}
