//go:build unix

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	plc "github.com/wary/wary/internal/app/bus/rig"
	"github.com/wary/wary/internal/control/rundir"
)

// await waits for the PLC to come to a state.
func await(t *testing.T, r *plc.Rig, what string, met func(plc.Scan) bool) {
	t.Helper()
	if _, err := r.Await(met); err != nil {
		t.Fatalf("%s: %v", what, err)
	}
}

func TestServeDrivesEachBusThroughACrash(t *testing.T) {
	const password = "open sesame"
	for _, kind := range []string{plc.Modbus, plc.MQTT, plc.OPCUA} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			dir, tags := t.TempDir(), plc.TagsFor(kind)
			config, flags := plc.Config{Kind: kind, Tags: tags.All()}, []string{"--set=planner.kind=base", "--set=learn.base.Q='42'"}
			if kind != plc.Modbus {
				config.Password, flags = password, append(flags, "--set=bus.user=wary")
			}
			if kind == plc.OPCUA {
				flags = append(flags, "--set=bus.security=none")
			}
			r := plc.Start(plc.Serve(t, config), tags, 200*time.Millisecond, false)
			defer r.Stop()
			if err := os.WriteFile(filepath.Join(dir, "oven.toml"), plc.Problem, 0o644); err != nil {
				t.Fatal(err)
			}
			c := command(t, dir, slices.Concat([]string{"serve", "oven.toml", "--mode=auto", "--out=run"}, r.Flags(), flags)...)
			c.Env = append(os.Environ(), "WARY_BUS_PASSWORD="+password)

			r.Allow(false)
			s := startServer(t, c)
			await(t, r, "three heartbeats", func(s plc.Scan) bool { return s.Heartbeat > 3 })
			if slices.ContainsFunc(r.Scans(), func(s plc.Scan) bool { return s.Command != 0 || s.Heartbeat > 255 }) {
				t.Error("wary wrote a command, or claimed the heater, with no permission")
			}
			driven := func(s plc.Scan) bool { return s.Remote && s.Power == 42 }
			r.Allow(true)
			await(t, r, "the takeover", driven)
			if _, err := r.Crash(0); err != nil {
				t.Fatal(err)
			}
			await(t, r, "control after the crash", driven)

			if reply, err := s.Step(0, 0); err != nil || reply.Status != http.StatusConflict {
				t.Errorf("a step over HTTP gives %+v, %v", reply, err)
			}
			shown := fetch(t, s.URL+"/healthz") + fetch(t, s.URL+"/metrics")
			if !strings.Contains(shown, `"bus":{"status":`) || !strings.Contains(shown, "\nwary_bus_missed_total ") || strings.Contains(shown, "missed_total 0\n") {
				t.Errorf("the health and the metrics show no missed period:\n%s", shown)
			}
			log, err := s.Stop()
			if err != nil {
				t.Fatalf("%v\n%s", err, log)
			}
			await(t, r, "the release", func(s plc.Scan) bool { return s.Heartbeat < 256 })

			run := filepath.Join(dir, "run")
			if a, err := r.Audit(run); err != nil || a.Rows < 4 || a.AcrossCrashes > 0 {
				t.Errorf("the audit finds %+v, %v", a, err)
			}
			var statuses []rundir.BusStatus
			for e := range rundir.Events(run) {
				if e.Kind == rundir.BusEvent {
					statuses = append(statuses, e.Status)
				}
			}
			if lost := slices.Index(statuses, rundir.BusDisconnected); lost < 0 || !slices.Contains(statuses[lost:], rundir.BusOK) {
				t.Errorf("the events have the statuses %v", statuses)
			}
			files, _ := filepath.Glob(filepath.Join(run, "*"))
			for _, file := range files {
				text, _ := os.ReadFile(file)
				shown += string(text)
			}
			if strings.Contains(shown+log, "sesame") {
				t.Error("the password is in the log, a page or the folder")
			}
		})
	}
}

func TestTheManualCommissionsTheSimulatedPLC(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	port, err := plc.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("go", "build", "-o", dir, "../../examples/plc").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	address := fmt.Sprint("127.0.0.1:", port)
	text := strings.Replace(manual(t, "examples/plc/oven.toml"), "127.0.0.1:5020", address, 1) +
		"[model]\nmembers = 2\nhidden = [8]\nhistory = 2\n[learn]\nupdates = 30\n"
	if err := os.WriteFile(filepath.Join(dir, "oven.toml"), []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	oven := exec.CommandContext(ctx, filepath.Join(dir, "plc"), "-listen", address)
	oven.Dir = dir
	out, err := oven.StdoutPipe()
	if err := errors.Join(err, oven.Start()); err != nil {
		t.Fatal(err)
	}
	defer func() { cancel(); _ = oven.Wait() }()
	lines := bufio.NewScanner(out)
	says := func(start string) {
		t.Helper()
		for lines.Scan() {
			if strings.HasPrefix(lines.Text(), start) {
				return
			}
		}
		t.Fatalf("the PLC never says %q", start)
	}
	says("A simulated oven")

	var url string
	for _, line := range shown(t, "docs/commissioning.md") {
		c := typed(t, dir, line)
		c.Env = append(os.Environ(), "WARY_URL="+url)
		if strings.HasPrefix(line, "serve") {
			s := startServer(t, c)
			defer s.Stop()
			if url = s.URL; !strings.Contains(fetch(t, url+"/healthz"), `"mode":"advise"`) {
				t.Error("the server does not start in advise")
			}
		} else if out, err := c.CombinedOutput(); err != nil {
			t.Fatalf("wary %s: %v\n%s", line, err, out)
		}
		switch line {
		case "mode auto":
			says("wary")
		case "mode advise":
			says("PLC")
		}
	}
}

func fetch(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
