package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/internal/app/server"
	"github.com/wary/wary/internal/app/server/drill"
)

const (
	period  = 20 * time.Millisecond
	watched = 5 // periods from each change
)

// A tank posts its level once a period. Its own controller is a relay.
type tank struct {
	server.Client
	noise       *rand.Rand
	seq         int
	level, pump float64
}

// step returns how long the answer took, and how far wary moved the pump.
func (t *tank) step() (took time.Duration, move float64, err error) {
	var reply struct {
		Action   map[string]float64
		Advisory []string
	}
	t.seq++
	began := time.Now()
	err = t.Call(context.Background(), "POST", "/v1/step", map[string]any{
		"seq": t.seq, "state": map[string]float64{"level": t.level}, "applied": map[string]float64{"pump": t.pump},
	}, &reply)
	took = time.Since(began)
	if reply.Advisory == nil {
		move, t.pump = math.Abs(reply.Action["pump"]-t.pump), reply.Action["pump"]
	} else if t.pump = 40 * t.noise.Float64(); t.level < 20 {
		t.pump += 60
	}
	t.level = drill.Fill(t.level, t.pump) + 0.1*t.noise.NormFloat64()
	return took, move, err
}

func (t *tank) ask(method, path string, body any) error {
	return t.Call(context.Background(), method, path, body, new(any))
}

// A tally sums up the periods that follow one kind of change.
type tally struct {
	name   string
	change func(n int) error
	ms     []float64
	missed int
	move   float64
}

// changes makes each kind in turn, at a random moment of a period, while the
// default model and planner are at work and refits go on.
func changes(dir string, times int, set []string) (err error) {
	binary, err := lab.Build(dir)
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "tank.toml"), []byte(drill.Tank), 0o644)
	}
	if err != nil {
		return err
	}
	c := exec.Command(binary, "serve", "tank.toml", "--out", "changes", "--mode", "advise")
	c.Dir, c.Args = dir, append(c.Args, lab.Flags(append([]string{
		"model=default", "planner=default", "planner.horizon=20", "learn.base_steps=200", "learn.retrain_every=10", "learn.updates=default",
		fmt.Sprint("action.pump.max_change=", maxChange),
	}, set...))...)
	s, err := drill.Start(c)
	if err != nil {
		return err
	}
	defer func() {
		if log, stopped := s.Stop(); err != nil || stopped != nil {
			err = fmt.Errorf("%w\n%s", errors.Join(err, stopped), log)
		}
	}()
	t := &tank{Client: server.Client{URL: s.URL}, noise: rand.New(rand.NewPCG(1, 0))}
	for health := (drill.Health{}); health.Fits < 2 && err == nil; time.Sleep(period / 4) {
		if _, _, err = t.step(); err == nil {
			health, err = s.Health()
		}
	}
	tallies := []*tally{
		{name: "none", change: func(int) error { return nil }},
		{name: "to `auto`", change: func(int) error { return t.ask("PUT", "/v1/mode", map[string]string{"mode": "auto"}) }},
		{name: "reward, limit, setpoint and caution", change: func(n int) error {
			return t.ask("PATCH", "/v1/settings", map[string]any{
				"reward": fmt.Sprintf("-(next.level - target)^2 - %d*0.001*(pump - prev.pump)^2", 1+n%2), "state.level.limit": []any{"-inf", 40 + n%2},
				"setpoint.target.value": 15 + 10*(n%2), "planner.caution": n % 2,
			})
		}},
		{name: "the first model put back", change: func(int) error { return t.ask("POST", "/v1/models/1/use", nil) }},
		{name: "to `advise`", change: func(int) error { return t.ask("PUT", "/v1/mode", map[string]string{"mode": "advise"}) }},
	}
	tick := time.NewTicker(period)
	defer tick.Stop()
	for n := 0; n < times*len(tallies) && err == nil; n++ {
		err = tallies[n%len(tallies)].watch(t, tick, n/len(tallies))
	}
	health, unread := s.Health()
	if err = errors.Join(err, unread); err != nil {
		return err
	}
	table := lab.NewTable("Change | Periods | Median answer | Longest | Missed | Largest move | Met")
	for _, k := range tallies {
		table.Row("%s | %d | %.1f ms | %.1f ms | %d | %.3g | %s", k.name, len(k.ms), lab.Median(k.ms), slices.Max(k.ms), k.missed, k.move, lab.Met(k.missed == 0 && k.move <= maxChange))
	}
	table.Print()
	fmt.Printf("%d refits ended meanwhile.\n\n", health.Fits+health.Rejected)
	return nil
}

// watch makes the change, and steps until it has been answered and a few periods are over.
func (k *tally) watch(t *tank, tick *time.Ticker, n int) error {
	changed := make(chan error, 1)
	time.AfterFunc(time.Duration(t.noise.Float64()*float64(period)), func() { changed <- k.change(n) })
	for i := 0; i < watched || len(changed) == 0; i++ {
		<-tick.C
		took, move, err := t.step()
		if err != nil {
			return err
		}
		if k.ms, k.move = append(k.ms, took.Seconds()*1000), max(k.move, move); took > period {
			k.missed++
		}
	}
	return <-changed
}
