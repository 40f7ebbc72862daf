package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/wary/wary/internal/input/process"
	"github.com/wary/wary/problem"
)

var tinyModel = []string{"--set", "model.members=2", "--set", "model.hidden=[8]", "--set", "model.history=2"}

// TestCommandsOnLogs shares one model, fitted at twice the log's interval.
func TestCommandsOnLogs(t *testing.T) {
	dir := heaterExample(t)
	decode := func(t *testing.T, into any, args ...string) (stderr string) {
		t.Helper()
		out, stderr := execute(t, dir, 0, append(args, "--json")...)
		if err := json.Unmarshal([]byte(out), into); err != nil {
			t.Fatalf("%v in %s", err, out)
		}
		return stderr
	}
	var fit fitSummary
	notes := decode(t, &fit, slices.Concat([]string{"fit", "heater.toml", "heater.csv", "--rows", ":601", "--set", "step=2", "--out", "m"}, tinyModel)...)
	if fit.Transitions != 300 || *fit.Step != 2 || !strings.Contains(notes, "resampled") || !strings.Contains(notes, "sample of the rows") {
		t.Fatalf("%+v\n%s", fit, notes)
	}

	t.Run("eval", func(t *testing.T) {
		for rows, trainedOn := range map[string]bool{"601:": false, "100:500": true} {
			var got struct{ States map[string]map[string]any }
			if notes := decode(t, &got, "eval", "m", "heater.csv", "--rows", rows); strings.Contains(notes, "trained on") != trainedOn {
				t.Errorf("rows %s:\n%s", rows, notes)
			}
			for _, score := range []string{"rmse", "linear_rmse", "hold_rmse", "coverage90"} {
				for _, ahead := range []string{"1", "20", "free"} {
					curve, _ := got.States["T"][score].(map[string]any)
					if _, ok := curve[ahead].(float64); !ok {
						t.Errorf("no %s at %s in %v", score, ahead, got)
					}
				}
			}
		}
	})
	t.Run("predict", func(t *testing.T) {
		out, _ := execute(t, dir, 0, "predict", "m", "heater.csv", "--from", "701", "--steps", "2")
		if lines := strings.Fields(out); len(lines) != 3 || !strings.HasPrefix(lines[1], "701,") || !strings.HasPrefix(lines[2], "703,") {
			t.Error(out)
		}
	})
	t.Run("simulate", func(t *testing.T) {
		var got struct{ Steps int }
		decode(t, &got, "simulate", "heater", "--set", "step=2", "--model", "m", "--steps", "40", "--out", "run")
		p, err := problem.Load(filepath.Join(dir, "run", "problem.toml"))
		if err != nil || got.Steps != 40 || p.Plant.Task != "" {
			t.Fatalf("%d steps, %+v, %v", got.Steps, p, err)
		}
		if _, err := os.Stat(filepath.Join(dir, "run", "report.html")); err != nil {
			t.Error(err)
		}
		decode(t, &fit, slices.Concat([]string{"fit", "run/problem.toml", "run/transitions.csv", "--out", "again"}, tinyModel)...)
		if fit.Transitions != 40 {
			t.Errorf("from the run's folder: %+v", fit)
		}
	})
	t.Run("mistakes", func(t *testing.T) {
		for line, want := range map[string]string{
			"init heatr": "heater",
			"init heater.csv --set planner.horizon=3":        "only log.*",
			"init heater.csv --set log.time_unit=mss":        "log.time_unit",
			"fit heater.toml heater.csv":                     "--out",
			"fit heater.toml heater.csv --out heater.csv":    "would replace",
			"fit heater.toml heater.csv --out nowhere/m":     "cannot write in nowhere",
			"fit heater.toml heater.csv --out m2 --rows :10": "at least",
			"eval heater.csv m":                              "heater.csv",
			"eval m heater.csv --horizons 1,0":               "--horizons: 0",
			"eval m heater.csv --set step=1":                 "the model's is 2 s",
			"eval m heater.csv --column T=outlet":            `no column "outlet"`,
			"predict m heater.csv":                           "--from",
			"predict m heater.csv --from 5000":               "no row 5000",
			"simulate heater.toml":                           "--model",
			"simulate heater.toml --model m":                 "the model's is 2 s",
			"simulate heater.toml --model m --from 3":        "name one",
			"simulate pendulum --model m":                    "the model's states",
		} {
			if out, message := execute(t, dir, 2, strings.Fields(line)...); out != "" || !strings.Contains(message, want) {
				t.Errorf("wary %s: want %q in:\n%s%s", line, want, out, message)
			}
		}
	})
}

func TestInitPrintsProblemsThatParse(t *testing.T) {
	dir := heaterExample(t)
	for line, step := range map[string]float64{
		"heater": 1, "gym:Reacher-v5": 0, "heater.toml": 1, "heater.toml --set step=5": 5, "heater.csv": 1, "heater.csv --set log.time_unit=min": 60,
	} {
		out, _ := execute(t, dir, 0, strings.Fields("init "+line)...)
		if p, err := problem.Parse(line, []byte(out)); err != nil || p.Step != step || out[0] != '#' {
			t.Errorf("init %s: %v\n%s", line, err, out)
		}
	}
}

// A log made under a controller, with nothing else to move the action.
func TestEveryCommandRepeatsTheFinding(t *testing.T) {
	t.Parallel()
	dir, plant := t.TempDir(), process.Level
	var log bytes.Buffer
	if err := errors.Join(
		plant.WriteCSV(&log, plant.Log(process.Noisy, 0, 400)),
		os.WriteFile(filepath.Join(dir, "log.csv"), log.Bytes(), 0o644),
		os.WriteFile(filepath.Join(dir, "level.toml"), []byte(plant.File()), 0o644),
	); err != nil {
		t.Fatal(err)
	}
	check := func(what, text string) {
		t.Helper()
		if !strings.Contains(text, "effect on L: pump merely follows the state") || !strings.Contains(text, "learn.dither = {pump = 2}") || strings.Contains(text, "Trust") {
			t.Errorf("%s says:\n%.2000s", what, text)
		}
	}
	for _, line := range []string{
		"fit level.toml log.csv --out m " + strings.Join(tinyModel, " "),
		"eval m log.csv", "eval m log.csv --json", "simulate level.toml --model m log.csv --from 50 --steps 3 --out rehearsal",
	} {
		out, notes := execute(t, dir, 0, strings.Fields(line)...)
		check(line, out+notes)
	}
	for _, line := range []string{"run level.toml --set plant.command=['sh'] --model m", "serve level.toml --model m --set action.pump.fallback=default --listen 127.0.0.1:0"} {
		if runtime.GOOS != "windows" {
			_, notes := execute(t, dir, 2, strings.Fields(line)...)
			check(line, notes)
		}
	}
	execute(t, dir, 0, "report", "m", "log.csv")
	for _, name := range []string{"m.html", "rehearsal/report.html"} {
		page, _ := os.ReadFile(filepath.Join(dir, name))
		if check(name, string(page)); !bytes.Contains(page, []byte("verdict poor")) {
			t.Errorf("%s is not red", name)
		}
	}
}
