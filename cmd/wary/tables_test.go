//go:build unix

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The manual's example, on the pendulum's two states.
func TestRunsAndSweepsOutliveTheFileOfATable(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	says := func(status int, want string, args ...string) {
		t.Helper()
		if stdout, stderr := execute(t, dir, status, args...); !strings.Contains(stdout+stderr, want) {
			t.Errorf("wary %v should say %q:\n%s%s", args, want, stdout, stderr)
		}
	}
	write("p.toml", `state = [{name = "x"}, {name = "y"}]
action = [{name = "u", range = [-2, 2]}]
plant.task = "pendulum"
`+blocks(t, "docs/problem-file.md", "toml")[1])
	path := "x,y\n" + strings.Repeat("0,0\n", 30)
	sweep := slices.Concat([]string{"sweep", "p.toml", "--seeds=0:1", "--vary=parameter.pull.value=0.5,2", "--episodes=1", "--out=sweep"}, quick)
	write("path.csv", path+"100,0\n")
	says(0, "planner", quickRun("p.toml", "--episodes=1", "--out=run")...)
	says(0, "parameter.pull.value=2", sweep...)

	write("path.csv", path+"200,0\n")
	says(0, "table.path.rows from (31, with checksum", quickRun("p.toml", "--episodes=2", "--out=run", "--resume")...)
	says(2, "the settings differ", sweep...)

	for _, name := range []string{"path.csv", "sweep/setting-1"} {
		if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	says(2, "name the folder's problem.toml", quickRun("p.toml", "--episodes=3", "--out=run", "--resume")...)
	says(0, "planner        3", "run", "run/problem.toml", "--episodes=3", "--out=run", "--resume")
	says(0, "report.html", "report", "run")
	says(0, "2 of 2", "sweep", "--out=sweep")
}
