package main

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wary/wary/internal/input/logs"
	"github.com/wary/wary/internal/input/process"
	"github.com/wary/wary/problem"
)

func TestExportedFilesAreReadWhole(t *testing.T) {
	dir := t.TempDir()
	if err := export(dir); err != nil {
		t.Fatal(err)
	}
	for _, p := range process.All {
		prob, err := problem.Load(filepath.Join(dir, p.Name+".toml"))
		if err != nil {
			t.Fatal(err)
		}
		read, err := logs.Read(prob, []string{filepath.Join(dir, p.Name+"-"+string(p.Usual)+".csv")}, logs.Options{})
		if err != nil {
			t.Fatal(err)
		}
		// An episode's last state is not written.
		if log := p.Log(p.Usual, 0, p.Rows); read.Data.Len() != p.Rows-len(log.Episodes) {
			t.Errorf("%s: %d of %d transitions were read: %s", p.Name, read.Data.Len(), p.Rows, read.Summary())
		}
	}
}

func TestSpeakRunsTheTestEpisode(t *testing.T) {
	var out bytes.Buffer
	if err := speak("house", strings.NewReader(`{"op": "reset", "seed": 7}`+"\n"+`{"op": "step", "action": {"hp": 1}}`+"\n"), &out); err != nil {
		t.Fatal(err)
	}
	var reply struct {
		State       map[string]float64
		Disturbance map[string][]float64
	}
	if err := json.Unmarshal(bytes.Split(out.Bytes(), []byte("\n"))[1], &reply); err != nil {
		t.Fatal(err)
	}
	sim := process.House.Start(7)
	if sim.Step([]float64{1}); reply.State["Ti"] != sim.State[0] || !slices.Equal(reply.Disturbance["sun"], sim.Disturbance[1]) {
		t.Errorf("the reply is %v, want %v", reply, sim.Reading)
	}
}

func TestEachPlantMeetsEachKindOfLog(t *testing.T) {
	for _, p := range process.All {
		for _, kind := range kinds {
			some := group(schedule()).where(func(t *trial) bool { return t.plant == p && t.kind == kind })
			if has := slices.Contains(p.LogKinds(), kind); has && len(some) < 2 || !has && len(some) > 0 {
				t.Errorf("%s has %d trials of its %s log", p.Name, len(some), kind)
			}
		}
	}
}
