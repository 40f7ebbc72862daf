//go:build unix

package main

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wary/wary/internal/app/server/drill"
)

// tankFolder returns a folder that holds tank.toml, with more added to it.
func tankFolder(t *testing.T, more string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "tank.toml"), []byte(drill.Tank+more), 0o644); err != nil {
		t.Fatal(err)
	}
	return dir
}

func startServer(t *testing.T, c *exec.Cmd) *drill.Server {
	t.Helper()
	s, err := drill.Start(c)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestServeLogsJSONAndStopsCleanly(t *testing.T) {
	s := startServer(t, command(t, tankFolder(t, ""), "serve", "tank.toml"))
	if r, err := s.Step(0, 5); err != nil || r.Source != "base" || r.Action["pump"] != 100 {
		t.Errorf("the first step gave %+v, %v", r, err)
	}
	log, err := s.Stop()
	if err != nil || !strings.Contains(log, "--out") || !strings.Contains(log, `"stopped"`) {
		t.Errorf("SIGTERM gave %v\n%s", err, log)
	}
	for line := range strings.Lines(log) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}
}

func TestServeWritesItsReportAtACleanStop(t *testing.T) {
	dir := tankFolder(t, "")
	s := startServer(t, command(t, dir, "serve", "tank.toml", "--out", "run"))
	for seq := range 3 {
		if _, err := s.Step(seq, 5); err != nil {
			t.Error(err)
		}
	}
	if log, err := s.Stop(); err != nil || !strings.Contains(log, `"path":"run/report.html"`) {
		t.Fatalf("SIGTERM gave %v\n%s", err, log)
	}
	pageSays(t, filepath.Join(dir, "run/report.html"), "stepped by its caller")
}

func TestServeNeverInheritsRandomActions(t *testing.T) {
	dir := t.TempDir()
	for _, c := range []struct {
		args []string
		want int
	}{
		{[]string{"heater"}, 503},
		{[]string{"run/problem.toml"}, 503},
		{[]string{"heater", "--set", "learn.base=random"}, 200},
	} {
		s := startServer(t, command(t, dir, slices.Concat([]string{"serve", "--out", "run", "--resume"}, c.args)...))
		r, err := http.Post(s.URL+"/v1/step", "", strings.NewReader(`{"state": {"T": 20}}`))
		if err != nil {
			t.Fatal(err)
		}
		r.Body.Close()
		if log, err := s.Stop(); err != nil || r.StatusCode != c.want {
			t.Errorf("%v: status %d, exit %v\n%s", c.args, r.StatusCode, err, log)
		}
	}
}

func TestServeTakesItsTokenFromTheEnvironment(t *testing.T) {
	c := command(t, tankFolder(t, ""), "serve", "tank.toml")
	c.Env = append(c.Environ(), "WARY_TOKEN=s3cret")
	s := startServer(t, c)
	r, err := s.Step(0, 5)
	if log, _ := s.Stop(); err != nil || r.Status != 401 || strings.Contains(log, "s3cret") {
		t.Errorf("a step without the token gave %+v, %v\n%s", r, err, log)
	}
}

func TestServeRefusesToStart(t *testing.T) {
	dir := tankFolder(t, "")
	refused := func(want string, args ...string) {
		t.Helper()
		if _, stderr := execute(t, dir, 2, slices.Concat([]string{"serve", "--listen", "127.0.0.1:0"}, args)...); !strings.Contains(stderr, want) {
			t.Errorf("%v: want %q in\n%s", args, want, stderr)
		}
	}
	s := startServer(t, command(t, dir, "serve", "tank.toml", "--out", "run"))
	refused("another process is using run", "tank.toml", "--out", "run", "--resume")
	refused("choose another --listen", "tank.toml", "--out", "unmade", "--listen", strings.TrimPrefix(s.URL, "http://"))
	if _, err := s.Stop(); err != nil {
		t.Fatal(err)
	}
	refused("--resume", "tank.toml", "--out", "run")
	refused("variables", "heater", "--out", "run", "--resume")
	refused("give a token", "tank.toml", "--out", "unmade", "--listen", ":0")
	refused("HOST:PORT", "tank.toml", "--listen", "8080")
	refused("learn.base", "heater", "--out", "unmade", "--set", "planner.kind=base")
	if _, err := os.Stat(filepath.Join(dir, "unmade")); err == nil {
		t.Error("a server that did not start made its folder")
	}
}
