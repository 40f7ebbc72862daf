package report

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/control/source"
	"github.com/wary/wary/plant"
)

// wonRun is a run whose planner beat the base policy, with nothing amiss.
func wonRun(t *testing.T) string {
	const rows = `1,0,,,20,1,40,5,-10,0,base,base,,,,1,auto,base,5
1,1,,,21,1,40,,,,,,,,,,,,
2,0,,,20,1,40,5,-1,0,planner,planner,-1,0.5,1,1,auto,planner,5
2,1,,,21,1,40,,,,,,,,,,,,
`
	episodes := []wary.Episode{{Policy: wary.Base, Steps: 1, TotalSteps: 1, Return: -10}, {Policy: wary.Planner, Steps: 1, TotalSteps: 2, Return: -1}}
	return folder(t, "heater", rows, episodes)
}

func said(v verdict) string { return v.Headline + " " + strings.Join(v.Reasons, " ") }

func TestVerdictIsNoGreenerThanTheRun(t *testing.T) {
	start, stop := rundir.Event{Row: 1, Kind: rundir.StartEvent}, rundir.Event{Row: 4, Kind: rundir.StopEvent}
	crash := rundir.Event{Row: 4, Kind: rundir.FailureEvent, Message: "The run failed: the plant exited"}
	for _, c := range []struct {
		events  []rundir.Event
		warning string
		tone    tone
		text    string
	}{
		{[]rundir.Event{start, stop}, "", good, "beats"},
		{[]rundir.Event{start, stop}, "check step", mixed, "check step"},
		{[]rundir.Event{start, {Row: 2, Kind: rundir.BusEvent, Status: rundir.BusLate}, stop}, "", mixed, "did not hear"},
		{[]rundir.Event{start}, "", mixed, "has not ended"},
		{[]rundir.Event{start, start, stop}, "", mixed, "killed 1 time"},
		{[]rundir.Event{start, {Row: 4, Kind: rundir.InterruptEvent}}, "", mixed, "interrupted"},
		{[]rundir.Event{start, crash}, "the plant exited", poor, "the plant exited"},
		{[]rundir.Event{start, crash, start, stop}, "", mixed, "failed 1 time"},
	} {
		dir := wonRun(t)
		info, p, _ := rundir.Inspect(dir)
		d := must(rundir.Open(dir, p, info, true))
		for _, e := range c.events {
			must(0, d.AddEvent(e))
		}
		must(0, errors.Join(d.Close(), rundir.Warn(dir, c.warning)))
		if v := must(readRecord(dir)).verdict(); v.Tone != c.tone || strings.Count(said(v), c.text) != 1 {
			t.Errorf("after %v the verdict is %s: %s\nwant %s, with %q once", c.events, v.Tone, said(v), c.tone, c.text)
		}
	}
}

// serve steps an agent with a base policy through some temperatures.
func serve(t *testing.T, dir string, log *slog.Logger, temperatures []float64, set ...string) {
	p := must(source.Load("heater", append(set, "state.T.range=[0, 150]", "action.Q.fallback=0")))
	p.Plant.Task = ""
	a := must(wary.New(p, wary.Options{Dir: dir, Resume: dir != "", Logger: log}))
	for _, v := range temperatures {
		must(a.Step(context.Background(), plant.Observation{State: []float64{v}}))
	}
	must(0, a.Close())
}

var silent = slog.New(slog.DiscardHandler)

func TestEachRowIsJudgedByItsOwnLimit(t *testing.T) {
	dir := t.TempDir()
	serve(t, dir, silent, []float64{44, 46, 47, 44}, "state.T.limit=[0, 45]")
	serve(t, dir, silent, []float64{48, 49, 48}, "state.T.limit=[0, 50]")
	if text := said(must(readRecord(dir)).verdict()); !strings.Contains(text, "past its limit at 2 steps, at worst by 2 degC") {
		t.Error(text)
	}
}

func TestImpossibleReadingIsAFaultAndNoBreach(t *testing.T) {
	dir := t.TempDir()
	serve(t, dir, silent, []float64{44, 45, 9999, 9999, 44, 45, 44, 45})
	r := must(readRecord(dir))
	text := said(r.verdict())
	if !strings.Contains(text, "1 fault, in T") || !strings.Contains(text, "The fallback acted") || !strings.Contains(text, "T kept to its limit") {
		t.Error(text)
	}
	whole, _, _ := r.timeline()
	for _, s := range whole.Charts[0].Series {
		for _, v := range s.Y {
			if v > 150 {
				t.Fatalf("%q is drawn at %v, which flattens the chart", s.Name, v)
			}
		}
	}
}
