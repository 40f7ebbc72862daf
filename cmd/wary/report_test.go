package main

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/base/testenv"
	"github.com/wary/wary/internal/control/rundir"
)

// pageSays fails the test unless a page holds each text.
func pageSays(t *testing.T, path string, texts ...string) {
	t.Helper()
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range texts {
		if !strings.Contains(string(page), text) {
			t.Errorf("%s lacks %q", path, text)
		}
	}
}

func TestReportCommand(t *testing.T) {
	dir := t.TempDir()
	_, stderr := execute(t, dir, 0, append([]string{"run", "heater", "--episodes", "1", "--out", "run"}, quick...)...)
	if path := filepath.Join("run", "report.html"); !strings.Contains(stderr, path) {
		t.Errorf("%s was not printed: %s", path, stderr)
	}
	pageSays(t, filepath.Join(dir, "run/report.html"), "Learning curve", "T (degC)", "What the members imagine", "Predicted against real", "time per decision (ms)")

	execute(t, dir, 0, "report", "run/model.safetensors")
	pageSays(t, filepath.Join(dir, "run/model.html"), "No log was given")
	if stdout, _ := execute(t, dir, 0, "report", "run/model.safetensors", "run/transitions.csv", "--rows", "50:", "--out", "m.html"); stdout != "m.html\n" {
		t.Errorf("printed %q", stdout)
	}
	pageSays(t, filepath.Join(dir, "m.html"), "judged on rows 50 to", "90% band", "Error by horizon", "Calibration", "aleatoric", "per unit of Q")

	execute(t, dir, 0, "simulate", "heater", "--model", "run/model.safetensors", "--steps", "30", "--out", "rehearsal")
	pageSays(t, filepath.Join(dir, "rehearsal/report.html"), "Every row is simulated", "<dt>simulated steps</dt>")
	if _, stderr := execute(t, dir, 2, "run", "heater", "--out", "rehearsal", "--resume"); !strings.Contains(stderr, "holds a rehearsal") {
		t.Errorf("resuming a rehearsal gave %q", stderr)
	}
	if err := os.Truncate(filepath.Join(dir, "rehearsal/episodes.jsonl"), 0); err != nil { // as after Ctrl-C
		t.Fatal(err)
	}
	execute(t, dir, 0, "report", "rehearsal")
	pageSays(t, filepath.Join(dir, "rehearsal/report.html"), "has not finished", "Every row is simulated")

	execute(t, dir, 0, append([]string{"run", "pendulum", "--true-model", "--episodes", "1", "--out", "true"}, quick...)...)
	pageSays(t, filepath.Join(dir, "true/report.html"), "on the true equations")

	for want, args := range map[string][]string{
		"want the folder of a run": {"absent"},
		"run.json":                 {"."},
		"logs go with a model":     {"run", "run/transitions.csv"},
		"how to read logs":         {"run", "--rows", "1:"},
		"not an HTML file":         {"run", "--out", "run/transitions.csv"},
		"there is no folder":       {"run", "--out", "absent/page.html"},
	} {
		if _, stderr := execute(t, dir, 2, append([]string{"report"}, args...)...); !strings.Contains(stderr, want) {
			t.Errorf("report %v: %q lacks %q", args, stderr, want)
		}
	}
}

func TestReportAfterInterrupt(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send an interrupt to one process")
	}
	dir := t.TempDir()
	c := command(t, dir, append([]string{"run", "pendulum", "--episodes", "100000", "--json", "--out", "run"}, quick...)...)
	stdout, _ := c.StdoutPipe()
	if err := c.Start(); err != nil {
		t.Fatal(err)
	}
	bufio.NewScanner(stdout).Scan()
	execute(t, dir, 0, "report", "run", "--out", "meanwhile.html")
	c.Process.Signal(os.Interrupt)
	if err := c.Wait(); err != nil {
		t.Fatal(err)
	}
	pageSays(t, filepath.Join(dir, "meanwhile.html"), "Learning curve")
	pageSays(t, filepath.Join(dir, "run/report.html"), "Learning curve")
}

func TestReportAfterPlantFails(t *testing.T) {
	dir := t.TempDir()
	const problem = `reward = "-x^2"
state = [{name = "x"}]
action = [{name = "u", range = [0, 1]}]
learn.base = "random"
plant.command = ["sh", "-c", '''for x in 1 2 3 4; do read line; echo "{\"state\": {\"x\": $x}}"; done; exit 3''']`
	testenv.Program(t, "sh")
	if err := os.WriteFile(filepath.Join(dir, "p.toml"), []byte(problem), 0o644); err != nil {
		t.Fatal(err)
	}
	execute(t, dir, 1, "run", "p.toml", "--out", "run")
	pageSays(t, filepath.Join(dir, "run/report.html"), "The planner has not acted.", "<dt>real steps</dt><dd>3</dd>")
}

func TestTensorBoardReadsAResumedRun(t *testing.T) {
	python, dir := testenv.Python(t, "tensorboard"), t.TempDir()
	for _, episodes := range []string{"1", "3"} {
		execute(t, dir, 0, append([]string{"run", "pendulum", "--resume", "--episodes", episodes, "--out", "."}, quick...)...)
	}
	out, err := exec.Command(python, "-c", `
import json, sys
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
run = EventAccumulator(sys.argv[1]).Reload()
print(json.dumps({tag: [[e.step, e.value] for e in run.Scalars(tag)] for tag in run.Tags()["scalars"]}))
`, filepath.Join(dir, "tensorboard")).Output()
	var got map[string][][2]float32
	if err != nil || json.Unmarshal(out, &got) != nil {
		t.Fatal(err, string(out))
	}
	episodes, err := rundir.Episodes[wary.Episode](dir)
	if err != nil || len(episodes) != 4 {
		t.Fatal(err, episodes)
	}
	want := map[string][][2]float32{}
	for _, e := range episodes {
		add := func(tag string, v float64) {
			want[tag] = append(want[tag], [2]float32{float32(e.TotalSteps), float32(v)})
		}
		if add("return/"+string(e.Policy), e.Return); e.Policy == wary.Planner {
			add("planner/optimism", *e.Optimism)
		}
	}
	for tag := range want {
		if !slices.Equal(got[tag], want[tag]) {
			t.Errorf("%s is %v, want %v", tag, got[tag], want[tag])
		}
	}
}

// TestInChromium runs the tests that have a module of their own, for the browser's driver.
func TestInChromium(t *testing.T) {
	testenv.Program(t, "chromium")
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	c := testenv.Tools(t, "test", "-count=1", "./browser")
	c.Env = append(c.Environ(), "WARY_BINARY="+self)
	if out, err := c.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
