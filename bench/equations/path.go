package main

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"

	"github.com/wary/wary"
	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/input/process"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

const (
	points, obstacles = 2000, 50
	mostSteps         = 400
)

// paths times the robot's decisions on a path among obstacles, beside those for one goal.
// Its kinematics are known, and it learned the rest in 300 steps near the origin.
func paths(targets lab.Targets) error {
	var models []*dynamics.Model
	for seed := range *seeds {
		m, err := withKinematics.model(seed)
		if err != nil {
			return err
		}
		models = append(models, m)
	}
	table := lab.NewTable("The map's centre | A decision for one goal | On the path | Ratio | Allocations | Finished | Least clearance | A new path")
	for _, centre := range []place{{0, 0}, {650_000, 9_100_000}} {
		var goalMS, pathMS, replaceMS, allocations, clearances []float64
		var finished int
		for seed, m := range models {
			goal, path, err := race(m, uint64(seed), centre)
			if err != nil {
				return err
			}
			if path.ended {
				finished++
			}
			last := len(path.ms) - 1
			goalMS, pathMS, replaceMS = append(goalMS, goal.ms...), append(pathMS, path.ms[:last]...), append(replaceMS, path.ms[last])
			allocations, clearances = append(allocations, path.allocations...), append(clearances, path.clearance)
		}
		where, ratio, clearance := fmt.Sprintf("(%.0f, %.0f)", centre.x, centre.y), lab.Median(pathMS)/lab.Median(goalMS), slices.Min(clearances)
		table.Row("%s | %.2f ms | %.2f ms | %.2f | %.0f | %d of %d | %.2f m | %.0f ms",
			where, lab.Median(goalMS), lab.Median(pathMS), ratio, lab.Median(allocations), finished, len(models), clearance, lab.Median(replaceMS))
		targets.Check("A decision on the path over one for a goal, at "+where, "2 or less", ratio <= 2, "%.2f", ratio)
		clean := finished == len(models) && clearance > 0
		targets.Check("The path is finished with no collision", "true", clean, "%t", clean)
	}
	table.Print()
	return nil
}

type place struct{ x, y float64 }

// course is most of a lap with five bends. It returns a point at t from 0 to 1, moved
// outwards by some metres.
func course(centre place, t, out float64) []float64 {
	angle := 1.7 * math.Pi * t
	radius := 3 + 0.5*math.Cos(5*angle) + out
	return []float64{centre.x + radius*math.Cos(angle), centre.y + radius*math.Sin(angle)}
}

// followPath turns the robot's problem into one of following the course. Some of
// the obstacles stand on it.
func followPath(p problem.Problem, centre place) *problem.Problem {
	path, rocks := problem.Table{Name: "path", Columns: []string{"x", "y"}}, problem.Table{Name: "rocks", Columns: []string{"x", "y", "r"}}
	for i := range points {
		path.Rows = append(path.Rows, course(centre, float64(i)/(points-1), 0))
	}
	for i := range obstacles {
		out := []float64{0.9, -1, 0.05, 1.1, -0.9}[i%5]
		rocks.Rows = append(rocks.Rows, append(course(centre, float64(i+1)/(obstacles+1), out), 0.1))
	}
	p.Tables = []problem.Table{path, rocks}
	p.Define = map[string]string{
		"s":    "progress(x, y, path.x, path.y)",
		"off":  "distance(x, y, path.x, path.y)",
		"room": "clearance(x, y, rocks.x, rocks.y, rocks.r)",
	}
	p.Reward = "clip(next.s - s, -0.2, 0.2) - 0.5*next.off^2"
	p.Constraints = []problem.Constraint{{Formula: "next.room >= 0.15"}}
	p.Done, p.DoneReward = "next.s > length(path.x, path.y) - 0.2", new(4.0)
	return &p
}

// race drives two robots by turns, so that both meet the same load on the machine. The
// last decision on the path brings a new path and new obstacles.
func race(m *dynamics.Model, seed uint64, centre place) (goal, path *robot, err error) {
	p, err := problemOf(process.Robot, append([]string{"plant.episode_steps=1000"}, kinematics...)...)
	if err != nil {
		return nil, nil, err
	}
	*p.Setpoints[0].Value, *p.Setpoints[1].Value = centre.x-3, centre.y
	if goal, err = newRobot(p, m, seed, centre); err != nil {
		return nil, nil, err
	}
	p = followPath(*p, centre)
	if path, err = newRobot(p, m, seed, centre); err != nil {
		return nil, nil, errors.Join(err, goal.close())
	}
	for len(path.ms) < mostSteps && !path.ended && path.err == nil {
		goal.move()
		path.move()
		path.judge(p.Tables[1].Rows)
	}
	other := followPath(*p, place{centre.x + 0.1, centre.y}).Tables
	path.step(plant.Observation{State: goal.state, First: true, Table: [][][]float64{other[0].Rows, other[1].Rows}})
	return goal, path, errors.Join(goal.close(), path.close())
}

type robot struct {
	*driver
	state       []float64
	ended       bool
	allocations []float64 // of each decision
	clearance   float64
}

func newRobot(p *problem.Problem, m *dynamics.Model, seed uint64, centre place) (*robot, error) {
	d, err := newDriver(p, m, seed)
	d.ms = make([]float64, 0, mostSteps+1)
	return &robot{driver: d, state: append(course(centre, 0, 0), math.Pi/2, 0, 0), clearance: math.Inf(1)}, err
}

func (r *robot) move() {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	d := r.step(plant.Observation{State: r.state})
	runtime.ReadMemStats(&after)
	switch r.ended = d.Ended; {
	case r.err != nil || d.Ended:
	case d.Source != wary.Planner:
		r.err = fmt.Errorf("the planner did not act: %s", d.Reason)
	default:
		r.allocations = append(r.allocations, float64(after.Mallocs-before.Mallocs))
		process.Robot.Step(r.state, d.Action, nil)
	}
}

// judge measures the robot's clearance without wary's formulas.
func (r *robot) judge(rocks [][]float64) {
	for _, p := range rocks {
		r.clearance = min(r.clearance, math.Hypot(r.state[0]-p[0], r.state[1]-p[1])-p[2])
	}
}
