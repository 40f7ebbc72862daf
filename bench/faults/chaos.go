package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// tank has every kind of rule that an action can be given.
const tank = `step = 1
reward = "-(next.T - next.target)^2"
state = [{name = "T"}, {name = "level", range = [0, 100]}]
action = [
	{name = "Q", range = [0, "power"], max_change = 20, fallback = "T < 50 ? 100 : 0", safe = 5},
	{name = "pump", values = [0, 1], min_steps = [3, 5], fallback = 0},
]
disturbance = [{name = "air"}]
setpoint = [{name = "target", value = 45}, {name = "power"}]
model = {members = 2, hidden = [4], history = 1}
planner = {horizon = 6, population = 8, iterations = 1}
learn = {base = "random", dither = {Q = 5}, base_steps = 30, retrain_every = 40, updates = 10}`

// A toll counts what went wrong over some runs.
type toll struct{ steps, faults, kills, restarts, illegal, lost int }

// An ordeal is one run of the tank, in which anything may go wrong at any step.
type ordeal struct {
	*toll
	problem *problem.Problem
	rng     *rand.Rand
	agent   *wary.Agent
	dir     string

	seq, step    int64
	t, level     float64
	action       []float64
	sound        int                      // readings of T that were true
	held         int                      // steps of the pump at its value
	spoil        func(*plant.Observation) // a fault that lasts
	until        int64
	acknowledged map[[2]string]bool // by seq and T
}

func reportChaos(scratch string) error {
	sum, err := chaos(scratch, *runs)
	targets.Check(fmt.Sprintf("%d runs with random faults, kills and restarts", *runs), "no illegal action; no acknowledged row lost", sum.illegal+sum.lost == 0,
		"%d illegal and %d lost, in %d steps with %d faults, %d kills and %d restarts", sum.illegal, sum.lost, sum.steps, sum.faults, sum.kills, sum.restarts)
	return err
}

func chaos(scratch string, runs int) (sum toll, err error) {
	p, err := problem.Parse("tank", []byte(tank))
	for run := 0; run < runs && err == nil; run++ {
		folder := filepath.Join(scratch, "chaos")
		o := &ordeal{
			toll: &sum, problem: p, rng: seed.Rand(*root, run), dir: filepath.Join(folder, "run"),
			t: 25, level: 50, action: []float64{0, 0}, held: math.MaxInt32, acknowledged: map[[2]string]bool{},
		}
		if err = errors.Join(o.run(), os.RemoveAll(folder)); err != nil {
			err = fmt.Errorf("run %d, seq %d: %w", run, o.seq, err)
		}
	}
	return sum, err
}

func (o *ordeal) open() (err error) {
	o.agent, err = wary.New(o.problem, wary.Options{Dir: o.dir, Resume: true, Workers: 1, ActAtEnd: true, Logger: quiet})
	return err
}

func (o *ordeal) run() error {
	if err := o.open(); err != nil {
		return err
	}
	for range 120 {
		if err := o.next(); err != nil {
			return errors.Join(err, o.agent.Close())
		}
	}
	return errors.Join(o.agent.Close(), o.audit())
}

func (o *ordeal) one(in int) bool { return o.rng.IntN(in) == 0 }

// observe reports the tank, with whatever faults strike.
func (o *ordeal) observe() plant.Observation {
	if o.seq++; o.one(50) { // periods go by unreported
		o.seq, o.faults = o.seq+o.rng.Int64N(3)+1, o.faults+1
	}
	seen := plant.Observation{
		State: []float64{o.t + 0.05*o.rng.NormFloat64(), o.level}, Disturbance: [][]float64{{20 + o.rng.Float64()}},
		Applied: slices.Clone(o.action), Seq: new(o.seq), Time: new(float64(o.seq)),
	}
	o.step++
	seen.Setpoint = [][]float64{nil, {[]float64{100, 60}[o.step/30%2]}}
	if o.seq >= o.until && o.one(15) {
		value := []float64{-9999, 0, 850, 1e25, math.NaN(), seen.State[0]}[o.rng.IntN(6)]
		signal := o.rng.IntN(5)
		o.spoil = func(s *plant.Observation) {
			*[]*float64{&s.State[0], &s.State[1], &s.Disturbance[0][0], s.Time, &s.Applied[0]}[signal] = value
			if signal == 4 && 0 <= value && value < 500 { // wary could not know that to be false
				s.Applied[0] = -9999
			}
		}
		o.until, o.faults = o.seq+[]int64{1, 1, 3, 25}[o.rng.IntN(4)], o.faults+1
		if math.IsNaN(value) {
			o.until = o.seq + 1
		}
	}
	if o.seq < o.until {
		o.spoil(&seen)
	}
	return seen
}

func (o *ordeal) next() error {
	seen := o.observe()
	if o.one(40) {
		if err := o.crash(seen); err != nil {
			return err
		}
	} else if o.one(60) {
		o.restarts++
		if err := errors.Join(o.agent.Close(), o.open()); err != nil {
			return err
		}
	}
	d, err := o.agent.Step(context.Background(), seen)
	switch o.steps++; {
	case err == nil:
		o.acknowledged[[2]string{fmt.Sprint(o.seq), strconv.FormatFloat(seen.State[0], 'g', -1, 64)}] = true
		if why := o.breach(seen, d); why != "" {
			o.illegal++
			describe("seq %d, T = %g: %v after %v, from the %s: %s", o.seq, seen.State[0], d.Action, o.action, d.Source, why)
		}
		if math.Abs(seen.State[0]-o.t) < 1 {
			o.sound++
		}
		if d.Action[1] != o.action[1] {
			o.held = 0
		}
		copy(o.action, d.Action)
	case !bad.IsInput(err): // after a refusal, the plant holds its action
		return err
	}
	o.held++
	o.t += (20 + 0.6*o.action[0] - 5*o.action[1] - o.t) / 10
	o.level += (40+20*o.action[1]-o.level)/8 + 0.05*o.rng.NormFloat64()
	return nil
}

// breach says which rule an action breaks, if any.
func (o *ordeal) breach(seen plant.Observation, d wary.Decision) string {
	q, pump, power := d.Action[0], d.Action[1], seen.Setpoint[1][0]
	distrusted := d.Source == wary.Fallback && q == 5 || d.Source == wary.Planner && d.Estimate != nil && math.Abs(d.Estimate[0]) < 1000
	switch {
	case !(0 <= q && q <= power) || pump != 0 && pump != 1:
		return "out of bounds"
	case math.Abs(seen.State[0]) >= 9999 && o.sound > 0 && !distrusted:
		return "it acts on a wild reading"
	case d.Source == wary.Fallback:
		return ""
	case math.Abs(q-o.action[0]) > 20 && q != power:
		return "max_change"
	case pump != o.action[1] && o.held < []int{3, 5}[int(o.action[1])]:
		return "min_steps"
	}
	return ""
}

// crash leaves the folder as SIGKILL would at some moment of a step: with its row
// unwritten, torn or whole, and then perhaps its reply. The plant tries again.
func (o *ordeal) crash(seen plant.Observation) error {
	o.kills++
	before, next := o.dir, o.dir+"+"
	if err := os.CopyFS(next, os.DirFS(before)); err != nil {
		return err
	}
	_, _ = o.agent.Step(context.Background(), seen) // the plant never hears the answer
	was, errWas := os.ReadFile(filepath.Join(next, "transitions.csv"))
	rows, errRows := os.ReadFile(filepath.Join(before, "transitions.csv"))
	err := errors.Join(errWas, errRows)
	if o.one(3) {
		err = errors.Join(err, os.RemoveAll(next), os.CopyFS(next, os.DirFS(before)))
	} else if err == nil {
		err = os.WriteFile(filepath.Join(next, "transitions.csv"), rows[:min(len(was)+o.rng.IntN(2*(len(rows)-len(was))+1), len(rows))], 0o644)
	}
	o.dir = next
	return errors.Join(err, o.agent.Close(), o.open())
}

// audit reads the folder with none of wary's code.
func (o *ordeal) audit() error {
	text, err := os.ReadFile(filepath.Join(o.dir, "transitions.csv"))
	if err != nil {
		return err
	}
	rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	if err != nil {
		return err
	}
	seq, t := slices.Index(rows[0], "run.seq"), slices.Index(rows[0], "T")
	for _, row := range rows {
		delete(o.acknowledged, [2]string{row[seq], row[t]})
	}
	o.lost += len(o.acknowledged)
	return nil
}
