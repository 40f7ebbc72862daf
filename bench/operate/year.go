package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"

	"github.com/wary/wary"
	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/internal/app/server/drill"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

const day = 24 * 60

// year steps an agent with a small model, which is refitted daily. Each day has a new
// setpoint, each week a day of advice, and each month goes back to an older model.
func year(scratch string, days int, set []string) (err error) {
	p, err := problem.Parse("tank.toml", []byte(drill.Tank), append([]string{
		"step=60", "learn.base_steps=200", fmt.Sprint("learn.retrain_every=", day), fmt.Sprint("action.pump.max_change=", maxChange),
	}, set...)...)
	if err != nil {
		return err
	}
	dir := filepath.Join(scratch, "year")
	agent, err := wary.New(p, wary.Options{Dir: dir, Workers: 1, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, agent.Close()) }()

	table := lab.NewTable("Day | Refits in use | Live heap | Kept models | Their files | transitions.csv")
	noise, level, pump := rand.New(rand.NewPCG(1, 0)), 0.0, 0.0
	for today := 1; today <= days; today++ {
		if err := operate(agent, today, 10+20*noise.Float64()); err != nil {
			return err
		}
		for range day {
			d, err := agent.Step(context.Background(), plant.Observation{State: []float64{level}, Applied: []float64{pump}})
			if err != nil {
				return err
			}
			if pump = 100 * noise.Float64(); d.Applies(0) {
				pump = d.Action[0]
			}
			level = drill.Fill(level, pump) + 0.1*noise.NormFloat64()
		}
		if (days-today)%(days/4) == 0 && today >= days/4 {
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			table.Row("%d | %d | %.1f MB | %d | %.1f MB | %.0f MB", today, agent.Progress().Fits, float64(memory.HeapAlloc)/1e6, len(agent.Models()),
				megabytes(filepath.Join(dir, rundir.ModelsDir, "*")), megabytes(filepath.Join(dir, rundir.TransitionsFile)))
		}
	}
	table.Print()
	return nil
}

func operate(agent *wary.Agent, today int, target float64) error {
	mode := wary.Auto
	if today%7 == 1 {
		mode = wary.Advise
	}
	err := errors.Join(agent.SetMode(mode), agent.Tune(fmt.Sprint("setpoint.target.value=", target)))
	if kept := agent.Models(); today%30 == 0 && len(kept) > 0 {
		err = errors.Join(err, agent.UseModel(kept[len(kept)/2].Number))
	}
	return err
}

func megabytes(pattern string) (size float64) {
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			size += float64(info.Size()) / 1e6
		}
	}
	return size
}
