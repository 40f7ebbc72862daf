package server

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/app/server/drill"
	"github.com/wary/wary/internal/control/rundir"
)

func TestAFaultIsNamedEverywhere(t *testing.T) {
	f := (&fixture{set: []string{"state.level.range=[0,150]", "action.pump.fallback=level < 50 ? 100 : 0", "action.pump.safe=3"}}).start(t)
	f.step(`"state": {"level": 10}`)
	const fault = `{"variable":"level","kind":"impossible","message":"state level is -9999, far outside its range [0 150]","step":1`
	reply := f.post(200, `"state": {"level": -9999}`)
	contains(t, reply, `"action":{"pump":3},"source":"fallback"`, `"faults":[`+fault)
	f.restart()
	contains(t, f.call(200, "GET", "/healthz", ""), `"status":"degraded"`, `"faults":[`+fault)
	contains(t, f.call(200, "GET", "/metrics", ""), `wary_fault{kind="impossible",variable="level"} 1`, `wary_fault_step{kind="impossible",variable="level"} 1`)

	contains(t, f.post(200, `"state": {"level": 11}`), `"source":"base"`, `"cleared":[`+fault+`,"cleared":2}]`)
	contains(t, f.call(200, "GET", "/healthz", ""), `"status":"ok"`, `"cleared":[`+fault)
	contains(t, f.call(200, "GET", "/metrics", ""), `wary_fault{kind="impossible",variable="level"} 0`, `wary_faults_total{kind="impossible",variable="level"} 1`)
	kept, err := rundir.Faults[wary.Fault](f.dir)
	if must(t, err); len(kept) != 2 || kept[0].Step != 1 || *kept[1].Cleared != 2 {
		t.Errorf("the folder keeps %+v", kept)
	}
}

func TestARestartKeepsASetpointThatEqualsTheSchedules(t *testing.T) {
	f := (&fixture{file: strings.Replace(drill.Tank, "value = 20", "schedule = [[0, 20], [2, 40]]", 1)}).start(t)
	f.step(`"state": {"level": 30}, "setpoint": {"target": 20}`)
	for range 3 {
		f.restart()
		contains(t, f.post(200, `"state": {"level": 30}`), `"pump":0`)
	}
}

func TestDoneCountsAcrossAGap(t *testing.T) {
	f := (&fixture{set: []string{"done=next.level > 40"}}).start(t)
	f.step(`"seq": 0, "state": {"level": 39}`)
	contains(t, f.post(200, `"seq": 5, "state": {"level": 41}`), `"ended":true`)
}

func TestAPlantThatRebootsMayCountFromZero(t *testing.T) {
	f := new(fixture).start(t)
	f.step(`"seq": 70, "state": {"level": 1}`)
	contains(t, f.post(409, `"seq": 0, "state": {"level": 2}`), "first")
	for range 2 { // the second is a retry
		f.step(`"seq": 0, "state": {"level": 2}, "first": true`)
	}
	f.step(`"seq": 1, "state": {"level": 3}`)
	f.holds(moved(2, 100, 3))
}

func TestRowsOutliveTheirFile(t *testing.T) {
	f := new(fixture).start(t)
	path := filepath.Join(f.dir, rundir.TransitionsFile)
	f.step(`"state": {"level": 1}`)
	if err := os.Remove(path); err != nil {
		t.Skip("an open file cannot be deleted here:", err)
	}
	f.step(`"state": {"level": 2}`)
	must(t, os.WriteFile(path+".new", []byte("an editor's copy"), 0o644))
	must(t, os.Rename(path+".new", path))
	f.step(`"state": {"level": 3}`)
	if found, _ := filepath.Glob(path + ".found-*"); len(found) != 1 {
		t.Errorf("the replacement was kept as %v", found)
	}

	whole, err := os.ReadFile(path)
	must(t, err)
	must(t, os.Truncate(path, 0))
	contains(t, f.post(500, `"state": {"level": 4}`), "another program changed")
	f.call(503, "GET", "/healthz", "")
	must(t, os.WriteFile(path, whole, 0o644))
	f.step(`"state": {"level": 4}`)
	f.holds(moved(1, 100, 2), moved(2, 100, 3), moved(3, 100, 4))

	must(t, os.Remove(path))
	_, err = New(f.server.problem, wary.Options{Dir: f.dir, Resume: true}, "")
	if err == nil || !strings.Contains(err.Error(), "is missing or empty") {
		t.Errorf("resuming with no rows: %v", err)
	}
}
