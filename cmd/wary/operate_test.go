//go:build unix

package main

import (
	"strings"
	"testing"

	"github.com/wary/wary/internal/app/server/drill"
)

func TestCommandsOperateAServer(t *testing.T) {
	t.Parallel()
	dir := tankFolder(t, "")
	s := startServer(t, command(t, dir, "serve", "tank.toml", "--out", "run", "--mode", "advise", "--set", "learn.background=false", "--set", "planner.allow_unidentified=true"))
	says := func(status int, line, want string) {
		t.Helper()
		if out, errs := execute(t, dir, status, append(strings.Fields(line), "--url", s.URL)...); !strings.Contains(out+errs, want) {
			t.Errorf("wary %s: want %q in\n%s%s", line, want, out, errs)
		}
	}
	says(0, "mode", "pump: advise")
	says(2, "mode auto valve", `no action "valve"`)
	says(0, "mode auto pump", "pump: auto")
	says(0, "learning approve", "No model is in use. Refits need approval.")
	for seq, level := 0, 0.0; seq < 70; seq++ {
		r, err := s.Step(seq, level)
		if err != nil {
			t.Fatal(err)
		}
		level = drill.Fill(level, r.Action["pump"])
	}
	says(0, "models", "proposed")
	says(0, "models use 1", "Model 1 is in use")
	says(2, "models use 99", "the kept ones are [1")
	says(0, "models load run/model.safetensors --json", `"origin":"loaded"`)
	says(2, "models load tank.toml", "a model's file")
	says(0, "tune planner.horizon=7 state.level.limit=[-inf,30]", "state.level.limit: [-inf, 45] -> [-inf, 30]")
	says(2, "tune planner.horizon=9 planner.cuation=1", "caution")
	says(0, "tune", "planner.horizon = 7\n")
	says(0, "exclude seq 10 19", "Rows 11 to 20 are kept out of training, which loses 11 transitions.")
	says(2, "exclude time 2026-03-14T09:00 2026-03-14T11:30", "no row")
	if log, err := s.Stop(); err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
	says(1, "mode", "is wary serve listening there?")
}
