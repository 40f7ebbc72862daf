package main

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// TestMain lets the test binary stand in for wary, for its children too.
func TestMain(m *testing.M) {
	if os.Getenv("WARY_TEST_AS_MAIN") != "" {
		main()
		return
	}
	os.Setenv("WARY_TEST_AS_MAIN", "1")
	os.Exit(m.Run())
}

// command prepares wary to run in a folder.
func command(t testing.TB, dir string, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	c := exec.CommandContext(t.Context(), self, args...)
	c.Dir = dir
	return c
}

// execute runs wary, and fails the test unless it exits with the given status.
func execute(t testing.TB, dir string, status int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errs bytes.Buffer
	c := command(t, dir, args...)
	c.Stdout, c.Stderr = &out, &errs
	if err := c.Run(); c.ProcessState == nil {
		t.Fatal(err)
	}
	if got := c.ProcessState.ExitCode(); got != status {
		t.Fatalf("wary %s: exit status %d, want %d\n%s%s", strings.Join(args, " "), got, status, &out, &errs)
	}
	return out.String(), errs.String()
}

// quick shrinks a built-in task until a run takes a few hundredths of a second.
var quick = []string{
	"--set", "model.hidden=[16]", "--set", "model.members=2", "--set", "learn.updates=30", "--set", "learn.base_steps=40",
	"--set", "learn.retrain_every=20", "--set", "planner.population=16", "--set", "planner.horizon=8", "--set", "plant.episode_steps=40",
}

// heaterExample returns a copy of the tutorial's folder.
func heaterExample(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../examples/heater")); err != nil {
		t.Fatal(err)
	}
	return dir
}
