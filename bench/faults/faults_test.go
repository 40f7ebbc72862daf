package main

import (
	"os"
	"slices"
	"testing"

	"github.com/wary/wary/internal/input/process"
)

func TestMain(m *testing.M) {
	small = append(small, "model.history=2", "learn.updates=40", "planner.horizon=20")
	os.Exit(m.Run())
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func TestASpikeLeavesNoTrace(t *testing.T) {
	r := must(newRig("level"))(t)
	if ratios := must(r.spikes(2))(t); slices.Max(ratios) > 1.2 {
		t.Errorf("the errors are %.2f times those of a clean run", ratios)
	}
}

func TestADeadSensorGetsTheFallback(t *testing.T) {
	r := must(newRig("cstr"))(t)
	for how, name := range failures {
		if d := must(r.kill(how, 30))(t); d.delay > 20 || d.lapses > 0 || d.learned > 0 {
			t.Errorf("the sensor %s: %+v", name, d)
		}
	}
}

func TestSoundLogsRaiseNoAlarm(t *testing.T) {
	var a alarms
	for _, p := range process.All {
		if err := a.watch(p.Name, p.Problem(small...), p.Log(p.Usual, 1, 300), nil); err != nil {
			t.Fatal(err)
		}
	}
	if !a.met() {
		t.Error(&a)
	}
}

func TestFaultsKillsAndRestarts(t *testing.T) {
	if sum := must(chaos(t.TempDir(), 10))(t); sum.illegal+sum.lost > 0 || sum.kills < 10 || sum.faults < 40 {
		t.Errorf("%+v", sum)
	}
}
