package server

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/control/rundir"
)

func TestTheOperatorsRoutesAreGuarded(t *testing.T) {
	f := (&fixture{token: "s3cret"}).start(t)
	for _, r := range [][3]string{
		{"GET", "/v1/mode"}, {"PUT", "/v1/mode", `{"mode": "advise"}`}, {"GET", "/v1/settings"}, {"PATCH", "/v1/settings", `{"planner.caution": 1}`},
		{"GET", "/v1/models"}, {"POST", "/v1/models", "model"}, {"POST", "/v1/models/1/use"},
		{"PUT", "/v1/learning", `{"learning": "frozen"}`}, {"POST", "/v1/exclusions", `{"rows": [1, 2]}`},
	} {
		f.call(401, r[0], r[1], r[2])
		f.call(403, r[0], r[1], r[2], "Authorization", "Bearer s3cret", "Origin", "https://page.example")
	}
	contains(t, f.call(200, "GET", "/healthz", "", "Authorization", "Bearer s3cret"), `"mode":"auto","learning":"on"`)
}

func TestModesOverHTTP(t *testing.T) {
	f := (&fixture{file: noBase}).start(t)
	for body, want := range map[string]string{
		``: "JSON object", `null`: "JSON object", `{"mode": 1}`: "JSON object", `{"mode": "advise"} {}`: "one JSON", `{}`: "advise", `{"node": "auto"}`: "unknown field",
		`{"mode": "advise", "actions": []}`: "empty", `{"mode": "advise", "actions": ["pum"]}`: "pump",
	} {
		contains(t, f.call(400, "PUT", "/v1/mode", body), want)
	}
	contains(t, f.call(405, "POST", "/v1/mode", ""), "GET or PUT")
	contains(t, f.call(200, "PUT", "/v1/mode", `{"mode": "advise"}`), `{"mode":"advise","actions":{"pump":"advise"}}`)
	f.restart()
	contains(t, f.post(200, `"state": {"level": 1}`), `"action":{},"source":"none","advisory":["pump"]`)
	contains(t, f.call(200, "GET", "/metrics", ""), `wary_auto{action="pump"} 0`)
	contains(t, f.call(400, "PUT", "/v1/mode", `{"mode": "auto", "actions": ["pump"]}`), "no model yet")
	f.post(200, `"state": {"level": 2}, "applied": {"pump": 30}, "permit": false`)
	contains(t, f.call(200, "GET", "/v1/mode", ""), `"withheld":true`)
	f.post(200, `"state": {"level": 3}, "applied": {"pump": 40}, "learn": false`)
	f.holds(moved(1, 30, 2), moved(2, 40, 3))
}

func TestAWithheldPermitOverridesAuto(t *testing.T) {
	f := (&fixture{file: noBase}).start(t)
	f.post(200, `"state": {"level": 2}, "applied": {"pump": 30}, "permit": false`)
	f.post(503, `"state": {"level": 3}, "applied": {"pump": 40}, "learn": false`)
	f.holds(moved(2, 40, 3))
}

func TestHealthIsDegradedWhileTheFallbackDrives(t *testing.T) {
	f := (&fixture{file: noBase}).start(t)
	f.call(200, "PATCH", "/v1/settings", `{"action.pump.fallback": 5}`)
	if a := f.step(`"state": {"level": 1}`); a.Source != wary.Fallback || f.health().Status != "degraded" {
		t.Errorf("the answer is %+v, and the health %+v", a, f.health())
	}
	f.call(200, "PUT", "/v1/mode", `{"mode": "advise"}`)
	if f.step(`"state": {"level": 1}, "applied": {"pump": 5}`); f.health().Status != "ok" {
		t.Errorf("while advising, the health is %+v", f.health())
	}
}

func TestSettingsOverHTTP(t *testing.T) {
	f := new(fixture).start(t)
	before := f.call(200, "GET", "/v1/settings", "")
	contains(t, f.call(200, "PATCH", "/v1/settings", before), `{"changes":{}}`)
	contains(t, f.call(400, "PATCH", "/v1/settings", `{"planner.caution": 1, "step": 2}`), "step")
	contains(t, f.call(400, "PATCH", "/v1/settings", `{"planner.caution": 1, "action.pump.range": [0, null]}`), "action.pump.range")
	if after := f.call(200, "GET", "/v1/settings", ""); after != before {
		t.Errorf("refusals changed the settings to %s", after)
	}
	contains(t, f.call(200, "PATCH", "/v1/settings", `{"planner": {"caution": 1.5}, "state.level.limit": ["-inf", 5], "action.pump.range": "[0, 20]"}`), `"to":"1.5"`)
	f.restart()
	if a := f.step(`"state": {"level": 7}`); a.Action["pump"] != 20 || a.Excess["level"] != 2 {
		t.Errorf("after tuning and a restart, the answer is %+v", a)
	}
	f.call(200, "PATCH", "/v1/settings", `{"state.level.limit": null}`)
	if a := f.step(`"state": {"level": 7}`); len(a.Excess) > 0 {
		t.Errorf("with no limit, the answer is %+v", a)
	}
}

func TestModelsOverHTTP(t *testing.T) {
	f := (&fixture{set: []string{"planner.allow_unidentified=true"}}).start(t)
	contains(t, f.call(200, "GET", "/v1/models", ""), `"models":[]`)
	f.drive(func(a answer) bool { return a.Source == wary.Planner })
	f.call(400, "PUT", "/v1/learning", `{"learning": "off"}`)
	f.call(200, "PUT", "/v1/learning", `{"learning": "frozen"}`)
	contains(t, f.call(404, "POST", "/v1/models/99/use", ""), "[1")
	first, err := os.ReadFile(filepath.Join(f.dir, rundir.KeptFile(1)))
	must(t, err)
	f.call(400, "POST", "/v1/models", string(first[:len(first)/2]))

	var m Models
	must(t, json.Unmarshal([]byte(f.call(200, "POST", "/v1/models", string(first))), &m))
	if last := m.Models[len(m.Models)-1]; !last.InUse || last.Origin != "loaded" {
		t.Errorf("after loading one, the models are %+v", m.Models)
	}
	f.call(200, "POST", "/v1/models/1/use", "")
	if now, _ := os.ReadFile(filepath.Join(f.dir, rundir.ModelFile)); string(now) != string(first) {
		t.Error("the reply came before the folder had the chosen model")
	}
}

func TestAStretchIsFoundInTheRecord(t *testing.T) {
	f := new(fixture).start(t)
	for i := range 12 { // the plant starts over half way
		f.step(`"state": {"level": %d}, "seq": %d, "first": %t, "time": %d`, i, i%6, i%6 == 0, 100+i)
	}
	contains(t, f.call(200, "POST", "/v1/exclusions", `{"seq": [2, 3]}`), `{"rows":[9,10],"transitions":3}`)
	contains(t, f.call(200, "POST", "/v1/exclusions", `{"time": [0, 101.5]}`), `{"rows":[1,2],"transitions":2}`)
	contains(t, f.call(200, "POST", "/v1/exclusions", `{"rows": [2, 3]}`), `"transitions":1`)
	for _, body := range []string{`{}`, `{"seq": [1]}`, `{"seq": [50, 60]}`, `{"rows": [3, 2]}`, `{"rows": [1, 2], "seq": [1, 2]}`} {
		f.call(400, "POST", "/v1/exclusions", body)
	}
}
