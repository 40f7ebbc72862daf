package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/testenv"
	"github.com/wary/wary/problem"
)

func quickRun(args ...string) []string { return slices.Concat([]string{"run"}, quick, args) }

func TestRunPrintsALineOfJSONAnEpisode(t *testing.T) {
	run := func(args ...string) (lines []map[string]any, returns string) {
		stdout, _ := execute(t, t.TempDir(), 0, quickRun(append(args, "pendulum", "--episodes", "2", "--json")...)...)
		for text := range strings.Lines(stdout) {
			var line map[string]any
			if err := json.Unmarshal([]byte(text), &line); err != nil {
				t.Fatalf("%q: %v", text, err)
			}
			lines, returns = append(lines, line), returns+fmt.Sprintln(line["return"])
		}
		return lines, returns
	}
	lines, returns := run("--seed", "3", "--workers", "1")
	var got string
	for _, line := range lines {
		got += fmt.Sprintln(line["policy"], line["episode"], line["steps"], line["total_steps"])
		for key, defined := range map[string]bool{"return": true, "seconds": true, "plan_ms": line["policy"] == "planner", "optimism": line["policy"] == "planner"} {
			value, present := line[key]
			if _, number := value.(float64); !present || number != defined {
				t.Errorf("%s is wrong in %v", key, line)
			}
		}
	}
	if want := "base 1 40 40\nplanner 1 40 80\nplanner 2 40 120\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if _, same := run("--seed", "3", "--workers", "3"); same != returns {
		t.Errorf("with other workers the returns are\n%sand not\n%s", same, returns)
	}
	if lines, _ := run("--true-model"); len(lines) != 2 || lines[0]["policy"] != "planner" {
		t.Errorf("on the true equations: %v", lines)
	}
}

func TestRunPrintsATableAndViolations(t *testing.T) {
	stdout, stderr := execute(t, t.TempDir(), 0, quickRun("heater", "--episodes", "1", "--set", "state.T.limit=[-inf,10]", "--set", "model.history=1")...)
	for _, want := range []string{"policy ", "\nbase ", "\nplanner ", "T was past its limit at 41 steps from step 0"} {
		if !strings.Contains(stdout, want) {
			t.Errorf("no %q in\n%s", want, stdout)
		}
	}
	for _, want := range []string{"80 real steps", "Before learning, with random actions: a return of", "With the planner: a return of", "To try next"} {
		if !strings.Contains(stderr, want) {
			t.Errorf("no %q in the summary\n%s", want, stderr)
		}
	}
}

func TestRunExitStatus(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "typo.toml"), []byte("plant.task = 'pendulum'\nplanner.horizn = 5\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	for want, args := range map[string][]string{
		"Usage":                   {},
		`did you mean "pendulum"`: {"pendulm"},
		"typo.toml:2":             {"typo.toml"},
		"--episodes":              {"pendulum", "--episodes", "-1"},
		`did you mean "icem"`:     {"pendulum", "--set", "planner.kind=icen"},
		`did you mean "omega"`:    {"pendulum", "--set", "reward=-omga^2"},
		"give --out":              {"pendulum", "--resume"},
		"not a model file":        {"pendulum", "--model", "typo.toml"},
		"slope":                   {"pendulum", "--set", "planner.kind=ilqr", "--set", "reward=1"},
	} {
		if stdout, stderr := execute(t, dir, 2, append([]string{"run"}, args...)...); stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%v: printed %q and %q, want %q", args, stdout, stderr, want)
		}
	}
	if _, stderr := execute(t, dir, 1, quickRun("pendulum", "--set", "reward=log(-1 - u^2)")...); !strings.Contains(stderr, "no candidate plan") {
		t.Errorf("with a reward that is never defined: %q", stderr)
	}
}

func TestRunKeepsWhatItLearnedOnInterrupt(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Go cannot send an interrupt on Windows")
	}
	dir := t.TempDir()
	c := command(t, dir, quickRun("pendulum", "--episodes", "1000000", "--json", "--out", "kept")...)
	var stderr strings.Builder
	c.Stderr = &stderr
	pipe, err := c.StdoutPipe()
	if err == nil {
		err = c.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(pipe); lines.Scan() && !strings.Contains(lines.Text(), "planner"); {
	}
	if err := c.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	_, _ = io.Copy(io.Discard, pipe)
	if err := c.Wait(); err != nil || !strings.Contains(stderr.String(), "--resume") {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	model := filepath.Join(dir, "kept", "model.safetensors")
	if _, err := dynamics.Load(model); err != nil {
		t.Fatal(err)
	}
	if stdout, _ := execute(t, dir, 0, quickRun("pendulum", "--episodes", "1", "--json", "--model", model)...); strings.Contains(stdout, "base") {
		t.Errorf("with a model there should be no base steps:\n%s", stdout)
	}
}

func TestAModelOverrulesItsSettingsAloud(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	args := append([]string{"run", "pendulum", "--episodes=1"}, quick...)
	execute(t, dir, 0, slices.Concat(args, []string{"--out=first"})...)
	_, said := execute(t, dir, 0, slices.Concat(args, []string{"--model=first/model.safetensors", "--set=model.history=9"})...)
	if strings.Count(said, "warning") != 1 || !strings.Contains(said, "model.history = 9 has no effect") {
		t.Errorf("it says %q", said)
	}
}

func TestWarningsReachTheReport(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	execute(t, dir, 0, append([]string{"run", "cartpole", "--episodes=1", "--set=reward=-1", "--out=run"}, quick...)...)
	pageSays(t, filepath.Join(dir, "run/report.html"), "ending one early looks best")
}

func TestInitListsAnEnvironmentsVariables(t *testing.T) {
	t.Parallel()
	testenv.Python(t, "gymnasium")
	text, _ := execute(t, "../../plant/testdata", 0, "init", "gym:custom:Echo-v0")
	if p, err := problem.Parse("draft", []byte(text)); err != nil || len(p.States) != 4 || p.States[3].Unit != "sum" {
		t.Errorf("%v\n%s", err, text)
	}
	execute(t, "", 2, "init", "gym:Nope-v0")
}
