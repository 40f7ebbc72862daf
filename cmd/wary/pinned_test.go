//go:build unix

package main

import (
	"encoding/csv"
	"io/fs"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wary/wary/internal/app/server/drill"
)

// A pinned is a copy of the files that one version of the formats wrote.
type pinned struct {
	*testing.T
	dir string
}

func copyPinned(t *testing.T, version string) pinned {
	t.Parallel()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../testdata/"+version)); err != nil {
		t.Fatal(err)
	}
	return pinned{t, dir}
}

func (p pinned) wary(line string) string {
	p.Helper()
	out, _ := execute(p, p.dir, 0, strings.Fields(line)...)
	return out
}

func (p pinned) read(name string) string {
	p.Helper()
	text, err := fs.ReadFile(os.DirFS(p.dir), name)
	if err != nil {
		p.Fatal(err)
	}
	return string(text)
}

func (p pinned) contains(text string, parts ...string) {
	p.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			p.Errorf("%q is not in:\n%.500s", part, text)
		}
	}
}

func TestPinnedProblem(t *testing.T) {
	p := copyPinned(t, "v1")
	p.contains(p.wary("simulate problem.toml --model model.safetensors --steps 10"), "Simulated 10 steps", "bearing follows target")
	p.contains(p.wary("fit problem.toml log.csv --rows :60 --set model.members=2 --out new.safetensors"), "59 transitions", "history 3")
}

// predicts checks a forecast against the one in a file.
func (p pinned) predicts(arguments, file string) {
	got, _ := csv.NewReader(strings.NewReader(p.wary("predict " + arguments))).ReadAll()
	want, _ := csv.NewReader(strings.NewReader(p.read(file))).ReadAll()
	if len(want) < 10 || len(got) != len(want) || !slices.Equal(got[0], want[0]) {
		p.Fatalf("the forecast is %v", got)
	}
	for step := 1; step < len(want); step++ {
		for i, name := range want[0] {
			if step > 1 && strings.Contains(name, "_") && !strings.HasSuffix(name, "_epistemic") {
				continue // the noise is sampled after the first step
			}
			now, err := strconv.ParseFloat(got[step][i], 64)
			then, _ := strconv.ParseFloat(want[step][i], 64)
			if err != nil || !(math.Abs(now-then) <= 1e-4*float64(step)) {
				p.Errorf("step %d: %s is %s, and was %s", step, name, got[step][i], want[step][i])
			}
		}
	}
}

func TestPinnedModelForecastsTheSame(t *testing.T) {
	p := copyPinned(t, "v1")
	p.predicts("model.safetensors log.csv --from 200 --steps 25", "forecast.csv")
	p.wary("report model.safetensors log.csv --rows 200:")
	p.contains(p.read("model.html"), "bearing (rad)")
}

func TestPinnedRunResumes(t *testing.T) {
	p := copyPinned(t, "v1")
	p.wary("report run")
	p.contains(p.read("run/report.html"), "T (degC)", "2,436")

	rows, episodes := p.read("run/transitions.csv"), p.read("run/episodes.jsonl")
	p.contains(p.wary("run run/problem.toml --out run --resume --episodes 2 --json"), `"episode":2,"steps":20,"total_steps":60`)
	rows = strings.Replace(strings.ReplaceAll(rows, "\n", ",,,,\n"), ",,,,\n", ",run.learn,run.mode,run.adviser,Q.advised\n", 1)
	if !strings.HasPrefix(p.read("run/transitions.csv"), rows) || !strings.HasPrefix(p.read("run/episodes.jsonl"), episodes) {
		t.Error("resuming changed what the run held")
	}
	p.contains(p.wary("fit run/problem.toml run/transitions.csv --out new.safetensors"), "60 transitions")
}

// servesOn resumes the served tank, which must plan its next step and keep its rows.
func (p pinned) servesOn(seq int) (log string) {
	before, _ := drill.Transitions(filepath.Join(p.dir, "served"))
	s := startServer(p.T, command(p.T, p.dir, "serve", "served/problem.toml", "--out", "served", "--resume"))
	if r, err := s.Step(seq-2, 20); err != nil || r.Status != http.StatusConflict {
		p.Errorf("an old seq gave %+v, %v", r, err)
	}
	if r, err := s.Step(seq, 20); err != nil || r.Source != "planner" {
		p.Errorf("the next step gave %+v, %v", r, err)
	}
	log, err := s.Stop()
	if after, _ := drill.Transitions(filepath.Join(p.dir, "served")); err != nil || len(before) < seq-2 || !slices.Equal(after, before) {
		p.Errorf("%d transitions became %d, and the server ended with %v", len(before), len(after), err)
	}
	return log
}

func TestPinnedServerResumes(t *testing.T) {
	p := copyPinned(t, "v1")
	p.contains(p.servesOn(30), `"mode":"auto"`)
}

func TestPinnedVersion2(t *testing.T) {
	p := copyPinned(t, "v2")
	p.predicts("model.safetensors log.csv --from 201 --steps 10", "forecast.csv")
	p.predicts("heater.safetensors heater.csv --from 240 --steps 10", "heater-forecast.csv")
	p.contains(p.wary("simulate problem.toml --model model.safetensors --steps 5"), "Simulated 5 steps")
	p.contains(p.wary("run run/problem.toml --out run --resume --episodes 2 --json"), `"episode":2,"steps":20,"total_steps":60`)
	p.contains(p.servesOn(36), `"mode":"advise"`)
	p.contains(p.read("served/problem.toml"), "caution = 0.5")
	p.contains(p.read("served/report.html"), "Rows 5 to 8", "Model 2")
}

func TestPinnedSweepResumes(t *testing.T) {
	p := copyPinned(t, "v1")
	p.wary("sweep --out sweep")
	p.contains(p.read("sweep/summary.csv"), "\n0,cem,1,0,0,-86.34076759152211,", "\n1,mppi,1,0,0,")
}

func TestNewerFormatsAreRefused(t *testing.T) {
	p := copyPinned(t, "v1")
	for _, c := range []struct{ file, version, line string }{
		{"model.safetensors", `"version":"1`, "eval model.safetensors log.csv"},
		{"problem.toml", "format = 1", "fit problem.toml log.csv --out new.safetensors"},
		{"run/run.json", `"format":1`, "run run/problem.toml --out run --resume"},
		{"sweep/sweep.json", `"format": 1`, "sweep --out sweep"},
	} {
		newer := strings.Replace(p.read(c.file), c.version, strings.TrimSuffix(c.version, "1")+"9", 1)
		if err := os.WriteFile(filepath.Join(p.dir, c.file), []byte(newer), 0o644); err != nil {
			t.Fatal(err)
		}
		_, message := execute(t, p.dir, 2, strings.Fields(c.line)...)
		p.contains(message, " 9, and this wary reads up to ")
	}
}
