//go:build unix

package main

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wary/wary/internal/app/server/drill"
)

func TestKillLosesNothing(t *testing.T) {
	for name, kill := range map[string]func(*drill.Killer) (drill.Toll, error){"serve": (*drill.Killer).Serve, "run": (*drill.Killer).Run} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			toll, err := kill(&drill.Killer{
				Command: func(args ...string) *exec.Cmd { return command(t, dir, args...) },
				Dir:     dir, Kills: 6, Rand: rand.New(rand.NewPCG(1, 2)),
			})
			if err != nil || toll.Acknowledged == 0 || toll.Lost > 0 || toll.False > 0 {
				t.Errorf("%+v, error %v", toll, err)
			}
		})
	}
}

// cramped stands in for a full disk: no file may grow past 2,048 bytes.
func cramped(c *exec.Cmd) *exec.Cmd {
	c.Path, c.Args = "/bin/sh", slices.Concat([]string{"sh", "-c", `ulimit -f 4 && exec "$@"`, "sh"}, c.Args)
	return c
}

func TestFullDiskRefusesAStep(t *testing.T) {
	dir := tankFolder(t, "")
	args := []string{"serve", "tank.toml", "--out", "run", "--resume", "--set", "planner.kind=base"}
	s := startServer(t, cramped(command(t, dir, args...)))
	var made []drill.Transition
	for seq, level := 0, 1.0; ; seq++ {
		r, err := s.Step(seq, level)
		if err != nil || seq > 1000 {
			t.Fatalf("step %d: %v", seq, err)
		}
		if r.Status != http.StatusOK {
			if r.Status != 500 || !strings.Contains(r.Error, "transitions.csv") || !strings.Contains(r.Error, "--resume") {
				t.Errorf("a full disk gave %+v", r)
			}
			break
		}
		made = append(made, drill.Transition{Level: level, Pump: r.Action["pump"], Next: drill.Fill(level, r.Action["pump"])})
		level = made[seq].Next
	}
	if health, err := http.Get(s.URL + "/healthz"); err != nil || health.Body.Close() != nil || health.StatusCode != 503 {
		t.Errorf("/healthz gave %v, %v", health, err)
	}
	_, _ = s.Stop() // there may be no room to end the last row

	if log, err := startServer(t, command(t, dir, args...)).Stop(); err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
	if kept, err := drill.Transitions(filepath.Join(dir, "run")); err != nil || !slices.Equal(kept, made[:len(made)-1]) {
		t.Errorf("the folder holds\n%v, %v\nafter\n%v", kept, err, made)
	}
}

func TestFullDiskStopsARun(t *testing.T) {
	for file, baseSteps := range map[string]string{"transitions.csv": "40", "model.safetensors": "8"} {
		dir := t.TempDir()
		args := slices.Concat([]string{"run", "pendulum", "--out", "run", "--resume", "--episodes", "1"}, quick, []string{"--set", "learn.base_steps=" + baseSteps})
		c := cramped(command(t, dir, args...))
		if out, _ := c.CombinedOutput(); c.ProcessState.ExitCode() != 1 || !bytes.Contains(out, []byte(file)) || !bytes.Contains(out, []byte("file too large")) {
			t.Fatalf("with no room for %s: %v\n%s", file, c.ProcessState, out)
		}
		path := filepath.Join(dir, "run", "transitions.csv")
		before, _ := os.ReadFile(path)
		execute(t, dir, 0, args...)
		if after, _ := os.ReadFile(path); bytes.Count(before, []byte("\n")) < 9 || len(after) <= len(before) || !bytes.HasPrefix(after, before) {
			t.Errorf("resuming turned\n%s\ninto\n%s", before, after)
		}
	}
}

func TestInterruptSendsTheFallback(t *testing.T) {
	dir := tankFolder(t, `
[plant]
command = ["sh", "-c", '''
sleep 600 & echo $$ $! > pids
while read -r request; do echo "$request" >> requests; echo '{"state": {"level": 1}}'; sleep 0.01; done
''']`)
	c := command(t, dir, "run", "tank.toml", "--out", "run", "--episodes", "1000", "--set", "action.pump.fallback=7.25")
	c.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := c.Start(); err != nil {
		t.Fatal(err)
	}
	lines := func(name string) []string {
		text, _ := os.ReadFile(filepath.Join(dir, name))
		return strings.Split(strings.TrimSpace(string(text)), "\n")
	}
	awaitThat(t, "the plant has stepped", func() bool { return len(lines("requests")) > 3 })
	if err := errors.Join(syscall.Kill(-c.Process.Pid, syscall.SIGINT), c.Wait()); err != nil { // as a terminal does, to the whole group
		t.Fatal(err)
	}
	requests := lines("requests")
	if last := requests[len(requests)-1]; !strings.Contains(last, `"pump": 7.25`) {
		t.Errorf("the plant's last request was %s", last)
	}
	for pid := range strings.FieldsSeq(lines("pids")[0]) {
		n, _ := strconv.Atoi(pid)
		awaitThat(t, "process "+pid+" has ended", func() bool {
			stat, _ := os.ReadFile("/proc/" + pid + "/stat") // a container may never reap an orphan
			return syscall.Kill(n, 0) != nil || bytes.Contains(stat, []byte(") Z "))
		})
	}
	if kept, err := drill.Transitions(filepath.Join(dir, "run")); err != nil || len(kept) < 2 {
		t.Errorf("the folder holds %v, %v", kept, err)
	}
}

func awaitThat(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatal("gave up waiting until " + what)
		}
	}
}
