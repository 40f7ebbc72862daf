package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/app/sweep"
	"github.com/wary/wary/internal/base/testenv"
	"github.com/wary/wary/internal/control/rundir"
)

// awkwardFolder would go wrong as shell text, or as a pattern of Slurm's.
const awkwardFolder = `it's "100%j" $HOME; $(echo x)`

// smallSweep is a command for eight runs.
func smallSweep(out string, more ...string) []string {
	return slices.Concat([]string{"sweep", "pendulum", "--seeds", "0:4", "--vary", "model.hidden=[8],[8,8]", "--episodes", "3", "--out", out}, quick, more)
}

// sweepReturns gives the returns of each finished run, by setting and seed.
func sweepReturns(t *testing.T, dir string) map[string][]float64 {
	t.Helper()
	r, err := sweep.Gather(dir)
	if err != nil {
		t.Fatal(err)
	}
	returns := map[string][]float64{}
	for _, c := range r.Cells {
		for _, run := range c.Runs {
			for _, e := range run.Episodes {
				key := fmt.Sprint(c.Label, " ", run.Seed)
				returns[key] = append(returns[key], e.Return)
			}
		}
	}
	return returns
}

func sameSweeps(t *testing.T, dir, reference string) {
	t.Helper()
	if got, want := sweepReturns(t, dir), sweepReturns(t, reference); len(want) != 8 || !maps.EqualFunc(got, want, slices.Equal) {
		t.Errorf("returns are\n%v, want eight runs with\n%v", got, want)
	}
	for _, name := range []string{"summary.csv", "runs.csv", "curves.csv"} {
		got, err := os.ReadFile(filepath.Join(dir, name))
		if want, _ := os.ReadFile(filepath.Join(reference, name)); err != nil || string(got) != string(want) {
			t.Errorf("%s is\n%s(%v), want\n%s", name, got, err, want)
		}
	}
}

func pollUntil(t *testing.T, what string, every time.Duration, done func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(2 * time.Minute); !done(); time.Sleep(every) {
		if time.Now().After(giveUp) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func TestSweep(t *testing.T) {
	dir := t.TempDir()
	local := filepath.Join(dir, "local")
	table, _ := execute(t, dir, 0, smallSweep(local)...)
	for _, want := range []string{"model.hidden=[8,8]", "4/4", "interquartile mean", "paired difference"} {
		if !strings.Contains(table, want) {
			t.Errorf("no %q in\n%s", want, table)
		}
	}

	if page, err := os.ReadFile(filepath.Join(local, rundir.ReportFile)); !strings.Contains(string(page), "model.hidden=[8,8]") {
		t.Errorf("the report does not name the settings: %v", err)
	}

	t.Run("a run is what wary run gives", func(t *testing.T) {
		execute(t, dir, 0, "report", filepath.Join(local, "setting-1", "seed-3"))
		out, _ := execute(t, dir, 0, slices.Concat([]string{"run", "pendulum", "--seed", "3", "--episodes", "3", "--json"}, quick, []string{"--set", "model.hidden=[8,8]"})...)
		var want []float64
		for line := range strings.Lines(out) {
			var e wary.Episode
			if err := json.Unmarshal([]byte(line), &e); err != nil {
				t.Fatal(err)
			}
			want = append(want, e.Return)
		}
		if got := sweepReturns(t, local)["model.hidden=[8,8] 3"]; len(got) != 4 || !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})

	t.Run("shards at once", func(t *testing.T) {
		var shards []*exec.Cmd
		for _, part := range []string{"0/3", "2/3"} {
			shards = append(shards, command(t, dir, smallSweep(awkwardFolder, "--shard", part)...))
			if err := shards[len(shards)-1].Start(); err != nil {
				t.Fatal(err)
			}
		}
		for _, c := range shards {
			if err := c.Wait(); err != nil {
				t.Fatal(err)
			}
		}
		out, _ := execute(t, dir, 1, "sweep", "--out", awkwardFolder, "--gather")
		if !strings.Contains(out, "missing: model.hidden=[8,8], seeds [0 3]") {
			t.Errorf("the missing shard is not listed:\n%s", out)
		}
		execute(t, dir, 0, "sweep", "--out", awkwardFolder, "--shard", "1/3")
		execute(t, dir, 0, "sweep", "--out", awkwardFolder, "--gather")
		sameSweeps(t, filepath.Join(dir, awkwardFolder), local)
	})

	t.Run("killed half way", func(t *testing.T) {
		out := filepath.Join(dir, "killed")
		c := command(t, dir, smallSweep(out, "--workers", "1")...)
		if err := c.Start(); err != nil {
			t.Fatal(err)
		}
		pollUntil(t, "the fifth run's first fit", time.Millisecond, func() bool {
			_, err := os.Stat(filepath.Join(out, "setting-0", "seed-2", rundir.ModelFile))
			return err == nil
		})
		c.Process.Kill()
		c.Wait()

		// A run that is repeated loses its mark.
		r, err := sweep.Gather(out)
		if err != nil {
			t.Fatal(err)
		}
		finished := slices.Concat(r.Cells[0].Runs, r.Cells[1].Runs)
		for _, run := range finished {
			if err := os.WriteFile(filepath.Join(run.Dir, "mark"), nil, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		_, progress := execute(t, dir, 0, smallSweep(out)...)
		marks, _ := filepath.Glob(filepath.Join(out, "*", "*", "mark"))
		if ran := strings.Count(progress, " of 8: "); len(finished) < 4 || ran != 8-len(finished) || len(marks) != len(finished) {
			t.Errorf("%d runs had finished, %d of them are untouched, and %d more ran", len(finished), len(marks), ran)
		}
		sameSweeps(t, out, local)
	})

	t.Run("changed settings", func(t *testing.T) {
		for want, change := range map[string][]string{
			"horizon = 8, but this command has horizon = 9":   {"--set", "planner.horizon=9"},
			"no caution, but this command has caution = 1":    {"--set", "planner.caution=1"},
			"--episodes 3, but this command has --episodes 4": {"--episodes", "4"},
			"--seeds 0:5":       {"--seeds", "0:5"},
			"--true-model=true": {"--true-model"},
			"4 settings":        {"--vary", "planner.hold=1,2"},
		} {
			if _, message := execute(t, dir, 2, smallSweep(local, change...)...); !strings.Contains(message, want) {
				t.Errorf("%v: no %q in %s", change, want, message)
			}
		}
	})

	t.Run("json of the last episode", func(t *testing.T) {
		out, _ := execute(t, dir, 0, "sweep", "--out", local, "--gather", "--last", "1", "--json")
		var first struct {
			Setting string
			Paired  *struct{}
			Runs    []struct{ Score float64 }
		}
		if err := json.NewDecoder(strings.NewReader(out)).Decode(&first); err != nil {
			t.Fatal(err)
		}
		if want := sweepReturns(t, local)[first.Setting+" 0"][3]; first.Runs[0].Score != want || first.Paired != nil {
			t.Errorf("got %+v, want a score of %v and no pairs", first, want)
		}
	})
}

func TestSweepListsFailures(t *testing.T) {
	python := testenv.Python(t)
	rig, err := filepath.Abs("../../examples/rig/problem.toml")
	if err != nil {
		t.Fatal(err)
	}
	out, _ := execute(t, t.TempDir(), 1, append([]string{"sweep", rig, "--seeds", "0:1", "--episodes", "1", "--out", "s",
		"--vary", fmt.Sprintf(`plant.command=["./no such rig"],[%q,"rig.py"]`, python)}, quick...)...)
	if !strings.Contains(out, `failed: plant.command=["./no such rig"], seed 0: `) || !strings.Contains(out, "0/1") || !strings.Contains(out, "1/1") {
		t.Errorf("want one run failed and one finished:\n%s", out)
	}
}

func TestSweepRefusesBeforeRunning(t *testing.T) {
	dir := t.TempDir()
	for args, want := range map[string]string{
		"pendulum":            "--seeds 0:10",
		"pendulum --seeds 3:": "with an end",
		"--seeds 0:2":         "need a PROBLEM",
		"--gather":            "holds no sweep",
		"pendulum --seeds 0:2 --vary planner.horizn=5,9":          "--vary planner.horizn=5",
		"pendulum --seeds 0:2 --vary planner.kind=cem,best":       "--vary planner.kind=best",
		"pendulum --seeds 0:5001 --vary planner.hold=1,2":         "limit of 10000 runs",
		"pendulum --seeds 0:2 --set reward=default":               "needs a reward formula",
		"pendulum --seeds 0:2 --model m --vary model.members=1,2": "would change nothing",
		"pendulum --seeds 0:2 --shard 2/2":                        "from 0 to N-1",
		"pendulum --seeds 0:2 --sbatch=--time=5":                  "need --slurm",
		"pendulum --seeds 0:2 --slurm --sbatch=--array=0-3":       "--tasks",
	} {
		if _, message := execute(t, dir, 2, strings.Fields("sweep --out s "+args)...); !strings.Contains(message, want) {
			t.Errorf("%s: no %q in %s", args, want, message)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("a refused sweep left %v", left)
	}
}
