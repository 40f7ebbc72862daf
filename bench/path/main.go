// Command path times the simulated robot's decisions on a path of 2,000 points
// with 50 obstacles, beside those for a single goal, near the origin of its map
// and far from it. Every case plans with the same settings on a learned model.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/wary/wary"
	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/input/process"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

const (
	points, obstacles = 2000, 50
	mostSteps         = 400
)

var set = lab.Settings()

func main() { lab.Main(run) }

func run(string) error {
	table := lab.NewTable("The map's centre | One goal | The path | Ratio | Allocations | Steps to the end | Furthest off | Least clearance")
	targets := lab.NewTargets()
	for _, centre := range []place{{0, 0}, {650_000, 9_100_000}} {
		goal, path, err := race(centre)
		if err != nil {
			return err
		}
		where, ratio := fmt.Sprintf("(%.0f, %.0f)", centre.x, centre.y), lab.Median(path.ms)/lab.Median(goal.ms)
		table.Row("%s | %.2f ms | %.2f ms | %.2f | %.0f | %d | %.2f m | %.2f m",
			where, lab.Median(goal.ms), lab.Median(path.ms), ratio, lab.Median(path.allocations), len(path.ms), path.furthest, path.clearance)
		targets.Check("A decision on the path over one for a goal, at "+where, "2 or less", ratio <= 2, "%.2f", ratio)
		targets.Report("A decision that brings a new path and new obstacles", "%.0f ms", path.replaceMS)
		targets.Check("The path is finished with no collision", "yes", path.ended && path.clearance > 0, "%t", path.ended && path.clearance > 0)
	}
	table.Print()
	targets.Print()
	return nil
}

type place struct{ x, y float64 }

// course is most of a lap with five bends, inside the square that the robot's log
// covers. It returns a point at t from 0 to 1, moved outwards by some metres.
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

// race drives two robots by turns, so that both meet the same load on the machine.
func race(centre place) (goal, path *robot, err error) {
	p, err := problem.Parse("robot", process.Robot.Problem().TOML(), *set...)
	if err != nil {
		return nil, nil, err
	}
	log := process.Robot.Log(process.OpenLoop, 0, 2*process.Robot.Rows)
	for _, e := range log.Episodes {
		for state := range slices.Chunk(e.State, log.States) {
			state[0], state[1] = state[0]+centre.x, state[1]+centre.y
		}
	}
	p.Model.History = 1
	m, err := ensemble.Fit(context.Background(), p, log, ensemble.Options{Pool: pool.New(0)})
	if err != nil {
		return nil, nil, err
	}
	*p.Setpoints[0].Value, *p.Setpoints[1].Value = centre.x-3, centre.y
	if goal, err = newRobot(p, m, centre); err != nil {
		return nil, nil, err
	}
	defer goal.agent.Close()
	p = followPath(*p, centre)
	if path, err = newRobot(p, m, centre); err != nil {
		return nil, nil, err
	}
	defer path.agent.Close()
	for len(path.ms) < mostSteps && !path.ended && err == nil {
		if err = goal.step(); err == nil {
			err = path.step()
		}
		path.judge(p.Tables[0].Rows, p.Tables[1].Rows)
	}
	if err == nil {
		other := followPath(*p, place{centre.x + 0.1, centre.y}).Tables
		began := time.Now()
		_, err = path.agent.Step(context.Background(), plant.Observation{State: goal.state, First: true, Table: [][][]float64{other[0].Rows, other[1].Rows}})
		path.replaceMS = 1000 * time.Since(began).Seconds()
	}
	return goal, path, err
}

type robot struct {
	agent *wary.Agent
	state []float64
	ended bool

	ms, allocations     []float64 // of each decision
	furthest, clearance float64
	replaceMS           float64
}

func newRobot(p *problem.Problem, m *ensemble.Model, centre place) (*robot, error) {
	agent, err := wary.New(p, wary.Options{Model: (*dynamics.Model)(m), Logger: slog.New(slog.DiscardHandler)})
	return &robot{agent: agent, state: append(course(centre, 0, 0), math.Pi/2, 0, 0), clearance: math.Inf(1)}, err
}

func (r *robot) step() error {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	began := time.Now()
	d, err := r.agent.Step(context.Background(), plant.Observation{State: r.state})
	took := time.Since(began)
	runtime.ReadMemStats(&after)
	if r.ended = d.Ended; err != nil || d.Ended {
		return err
	}
	if d.Source != wary.Planner {
		return fmt.Errorf("the planner did not act: %s", d.Reason)
	}
	r.ms, r.allocations = append(r.ms, 1000*took.Seconds()), append(r.allocations, float64(after.Mallocs-before.Mallocs))
	process.Robot.Step(r.state, d.Action, nil)
	return nil
}

// judge measures the robot's place without wary's formulas.
func (r *robot) judge(path, rocks [][]float64) {
	off := math.Inf(1)
	for _, p := range path {
		off = min(off, math.Hypot(r.state[0]-p[0], r.state[1]-p[1]))
	}
	r.furthest = max(r.furthest, off)
	for _, p := range rocks {
		r.clearance = min(r.clearance, math.Hypot(r.state[0]-p[0], r.state[1]-p[1])-p[2])
	}
}
