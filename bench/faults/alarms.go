package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wary/wary"
	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/control/source"
	"github.com/wary/wary/internal/input/logs"
	"github.com/wary/wary/internal/input/process"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// alarms counts what the screen and the monitor make of rows that are all sound.
type alarms struct {
	rows, setAside, fallbacks, drifting int
	known                               []wary.Fault // at the last row
}

func (a *alarms) add(source string, d wary.Decision) {
	a.rows++
	sensor := slices.ContainsFunc(d.Faults, func(f wary.Fault) bool { return f.Kind != wary.Drift && f.Kind != wary.Mismatch })
	if sensor {
		a.setAside++
	} else if len(d.Faults) > 0 {
		a.drifting++
	}
	if d.Source == wary.Fallback && len(d.Faults) > 0 {
		a.fallbacks++
	}
	for _, f := range d.Faults {
		if !slices.Contains(a.known, f) {
			describe("%s: step %d: %s", source, f.Step, f.Message)
		}
	}
	a.known = d.Faults
}

func (a *alarms) met() bool { return a.fallbacks == 0 && a.setAside*1000 <= a.rows }

func (a *alarms) String() string {
	return fmt.Sprintf("%d rows: %d set aside, %d fallbacks, %d with the model called poor", a.rows, a.setAside, a.fallbacks, a.drifting)
}

func (a *alarms) check(what string) {
	targets.Check("False alarms: "+what, "no fallback; 0.1% set aside", a.met(), "%s", a)
}

// watch tells an agent a log's rows as another controller's. It learns as it goes,
// unless it is given a model.
func (a *alarms) watch(name string, given *problem.Problem, d *series.Data, model *dynamics.Model) error {
	p := *given
	p.Actions, p.Reward, p.Step = slices.Clone(p.Actions), "0", 0
	p.Model.Hidden, p.Model.Members, p.Learn.RetrainEvery = []int{16}, 3, new(200)
	if model != nil {
		p.Learn.RetrainEvery = new(0)
	}
	p.Planner = problem.Planner{Kind: "shooting", Horizon: 1, Population: 2, AllowUnidentified: true}
	for i := range p.Actions {
		var values []float64
		for _, e := range d.Episodes {
			for input := range slices.Chunk(e.Input, d.Inputs) {
				values = append(values, input[i])
			}
		}
		if action := &p.Actions[i]; action.Fallback == "" {
			action.Range, action.Safe = []float64{slices.Min(values), slices.Max(values)}, &values[0]
		}
	}
	agent, err := wary.New(&p, wary.Options{Workers: 1, Model: model, Logger: quiet})
	if err != nil {
		return err
	}
	defer agent.Close()
	for e := range d.Episodes {
		for t := range d.Steps(e) {
			o := plant.Observation{State: d.State(e, t), Applied: d.Input(e, max(t-1, 0))[:len(p.Actions)], First: t == 0}
			o.Disturbance = slices.Collect(slices.Chunk(d.Input(e, t)[len(p.Actions):], 1))
			decision, err := agent.Step(context.Background(), o)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			a.add(name, decision)
		}
	}
	return nil
}

// realLogs gives the columns of the states, the actions and the disturbances of each.
var realLogs = map[string][3]string{
	"cascaded_tanks/*.csv":   {"yEst", "uEst"},
	"cascaded_tanks/d*.csv":  {"yVal", "uVal"},
	"tclab/*.txt":            {"Temperature 1,Temperature 2", "Heater 1,Heater 2"},
	"pendulum/*.csv":         {"position,velocity", "torque"},
	"rc_car/*.csv":           {"vel encoder,W (IMU)", "throttle,safety_value,steering"},
	"building/*.csv":         {"Ti,Th", "Ph", "Ta"},
	"daisy_exchanger/*.dat":  {"3", "2"},
	"thermal_recorder/*.txt": {"y[V],y_avant[V]", "u[V]"},
	"flow_step/*.csv":        {"3", "2"},
}

func logProblem(columns [3]string) (*problem.Problem, error) {
	var p problem.Problem
	for role, list := range columns {
		for i, column := range strings.FieldsFunc(list, func(c rune) bool { return c == ',' }) {
			switch name := fmt.Sprint("xud"[role:role+1], i); role {
			case 0:
				p.States = append(p.States, problem.State{Name: name, Column: column, Angle: column == "position"})
			case 1:
				p.Actions = append(p.Actions, problem.Action{Name: name, Column: column})
			default:
				p.Disturbances = append(p.Disturbances, problem.Signal{Name: name, Column: column})
			}
		}
	}
	return p.Complete()
}

func reportLogs() error {
	if *data == "" {
		targets.Skip("False alarms: real logs", "no fallback; 0.1% set aside", "give -data")
		return nil
	}
	var live, fixed alarms
	screened := 0
	for _, pattern := range slices.Sorted(maps.Keys(realLogs)) {
		paths, _ := filepath.Glob(filepath.Join(*data, pattern))
		p, err := logProblem(realLogs[pattern])
		if err != nil {
			return err
		}
		log, err := logs.Read(p, paths, logs.Options{})
		if err != nil {
			return fmt.Errorf("%s: %w", pattern, err)
		}
		for _, warning := range log.Warnings {
			if strings.Contains(warning, "count as missing") {
				screened++
				describe("%s", warning)
			}
		}
		later := log.Data.Len() * 3 / 10
		m, err := ensemble.Fit(context.Background(), p, log.Data.WithoutLast(later), ensemble.Options{Seed: *root, Pool: pool.New(1)})
		if err != nil {
			return fmt.Errorf("%s: %w", pattern, err)
		}
		if err := errors.Join(live.watch(pattern, p, &log.Data, nil), fixed.watch(pattern, p, log.Data.Last(later), (*dynamics.Model)(m))); err != nil {
			return err
		}
	}
	targets.Check("False alarms: real logs, read as logs", "0.1% set aside", screened == 0, "rows were set aside in %d columns", screened)
	live.check("real logs, row by row as if live")
	fixed.check("their last 30%, with a fixed model of the rest")
	return nil
}

// reportControl runs each plant's test, with its steps of load and of setpoint.
func reportControl(rigs []*rig) error {
	var a alarms
	for _, r := range rigs {
		t, err := r.start(*root)
		for err == nil && t.step < r.ready+r.problem.Plant.EpisodeSteps {
			var d wary.Decision
			d, err = t.next(nil)
			a.add(r.name, d)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
	}
	a.check("the process suite under control")
	return nil
}

func reportSuite() error {
	var a alarms
	for _, p := range process.All {
		for _, kind := range p.LogKinds() {
			if err := a.watch(p.Name+" "+string(kind), p.Problem(), p.Log(kind, *root, min(p.Rows, 600)), nil); err != nil {
				return err
			}
		}
	}
	a.check("every kind of log of the process suite, as if live")
	return nil
}

// learnAsIfReal runs a simulation as though it had sensors. Otherwise, wary
// would not screen it at all.
func (a *alarms) learnAsIfReal(name string, steps int) error {
	ctx := context.Background()
	p, err := source.Load(name, append(small, fmt.Sprint("learn.steps=", steps)))
	if err != nil {
		return err
	}
	conn, err := plant.Open(ctx, p)
	if err != nil {
		return err
	}
	defer conn.Close()
	real := *conn.Problem()
	real.Plant, real.Actions, real.States = problem.Plant{EpisodeSteps: real.Plant.EpisodeSteps}, slices.Clone(real.Actions), slices.Clone(real.States)
	for i := range real.Actions {
		low, _ := real.ActionRange(i, nil)
		real.Actions[i].Safe = &low
	}
	agent, err := wary.New(&real, wary.Options{Seed: *root, Workers: 1, Logger: quiet, OnStep: func(_ plant.Observation, d wary.Decision) { a.add(name, d) }})
	if err != nil {
		return err
	}
	defer agent.Close()
	for _, err := range agent.Run(ctx, conn, 0) {
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func reportSimulations(what string, steps int, names ...string) error {
	var a alarms
	for _, name := range names {
		if err := a.learnAsIfReal(name, steps); err != nil {
			return err
		}
	}
	a.check(what + ", screened as if they were real")
	return nil
}

func reportTasks() error {
	return reportSimulations("the built-in tasks", 1500, "pendulum", "cartpole", "swingup", "heater")
}

func reportGym() error {
	files, _ := filepath.Glob(filepath.Join(*examples, "*.toml"))
	return reportSimulations("the Gymnasium benchmarks", 2000, append(files, "gym:Pendulum-v1", "gym:CartPole-v1")...)
}
