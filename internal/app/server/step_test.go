package server

import (
	"fmt"
	"math"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/app/server/drill"
	"github.com/wary/wary/problem"
)

func TestLearnsInTheBackground(t *testing.T) {
	f := (&fixture{set: []string{"learn.updates=150"}}).start(t)
	contains(t, f.post(200, `"state": {"level": 50}`), `"source":"base","expected_return":null,"novelty":null,"excess":{"level":5}`)
	f.post(200, `"state": {"level": 45}, "truncated": true`)
	level := f.drive(func(a answer) bool { return a.Source == wary.Planner && f.health().Fits >= 4 })
	for range 30 {
		level = drill.Fill(level, f.step(`"state": {"level": %v}, "setpoint": {"target": [21, 21]}`, level).Action["pump"])
	}
	if math.Abs(level-21) > 1.5 {
		t.Errorf("the level is %v, for a target of 21", level)
	}
	steps := f.health().Steps
	contains(t, f.call(200, "GET", "/metrics", ""), fmt.Sprintf("wary_transitions_total %d\n", steps), fmt.Sprintf("wary_step_seconds_count %d\n", steps+2),
		`wary_requests_total{code="200"}`, `wary_decisions_total{source="fallback"} 0`, `wary_limit_excess{state="level"} 0`)

	f.restart()
	if a := f.step(`"state": {"level": 20}`); a.Source != wary.Planner || a.ExpectedReturn == nil || f.health().Steps != steps {
		t.Errorf("after a restart: %+v, %+v", a, f.health())
	}
}

func TestSeq(t *testing.T) {
	f := new(fixture).start(t)
	if h := f.health(); h.Seq != nil {
		t.Errorf("seq starts at %d", *h.Seq)
	}
	f.step(`"seq": 1, "state": {"level": 1}`)
	reply := f.post(200, `"seq": 2, "state": {"level": 2}`)
	for range 2 {
		if again := f.post(200, `"seq": 2, "state": {"level": 99}`); again != reply {
			t.Errorf("a retry got %s after %s", again, reply)
		}
		contains(t, f.post(409, `"seq": 1, "state": {"level": 1}`), "seq", "2")
		if h := f.health(); h.Seq == nil || *h.Seq != 2 {
			t.Errorf("health is %+v", h)
		}
		f.restart()
	}
	f.step(`"seq": 3, "state": {"level": 3}, "applied": {"pump": 100}`) // a restart is a gap
	f.step(`"seq": 5, "state": {"level": 5}`)
	f.step(`"seq": 6, "state": {"level": 6}, "applied": {"pump": 60}`)
	f.step(`"seq": 7, "state": {"level": 7}, "first": true`)
	f.holds(moved(1, 100, 2), moved(5, 60, 6))
}

func TestMissedPeriod(t *testing.T) {
	f := (&fixture{set: []string{"step=3"}}).start(t)
	for level, time := range []float64{0, 3.1, 9, 11.9} {
		f.step(`"time": %v, "state": {"level": %d}`, time, level)
	}
	f.holds(moved(0, 100, 1), moved(2, 100, 3))
}

func TestConcurrentRetriesRecordOnce(t *testing.T) {
	f := new(fixture).start(t)
	f.step(`"seq": 0, "state": {"level": 0}`)
	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() {
			if r, err := (&drill.Server{URL: f.url}).Step(1, 1); err != nil || r.Status != http.StatusOK {
				t.Errorf("%+v, %v", r, err)
			}
		})
	}
	clients.Wait()
	contains(t, f.call(200, "GET", "/metrics", ""), `wary_decisions_total{source="base"} 2`)
	f.holds(moved(0, 100, 1))
}

func TestAStepOutlivesItsClient(t *testing.T) {
	// The second step waits for a fit, which a cancelled context would abandon.
	f := (&fixture{set: []string{"learn.background=false", "learn.base_steps=1", "learn.updates=1000"}}).start(t)
	f.step(`"seq": 0, "state": {"level": 0}`)
	const body = `{"seq": 1, "state": {"level": 4}}`
	conn, err := net.Dial("tcp", strings.TrimPrefix(f.url, "http://"))
	must(t, err)
	fmt.Fprintf(conn, "POST /v1/step HTTP/1.0\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	conn.Close()
	for *f.health().Seq == 0 {
		runtime.Gosched()
	}
	if h := f.health(); h.Fits != 1 {
		t.Errorf("health is %+v", h)
	}
	contains(t, f.call(200, "POST", "/v1/step", body), `"source":"planner"`)
	f.holds(moved(0, 100, 4))
}

func TestAnEndStillGetsAnAction(t *testing.T) {
	f := (&fixture{set: []string{"done=next.level > 40"}}).start(t)
	f.step(`"seq": 0, "state": {"level": 0}`)
	reply := f.post(200, `"seq": 1, "state": {"level": 1}, "terminated": true`)
	contains(t, reply, `"action":{"pump":100}`, `"ended":true`)
	f.restart()
	if again := f.post(200, `"seq": 1, "state": {"level": 1}, "terminated": true`); again != reply {
		t.Errorf("a retry got %s after %s", again, reply)
	}
	f.step(`"seq": 2, "state": {"level": 2}`)
	contains(t, f.post(200, `"seq": 3, "state": {"level": 41}`), `"action":{"pump":0}`, `"ended":true`)
	f.step(`"seq": 4, "state": {"level": 4}`)
	f.step(`"seq": 5, "state": {"level": 5}`)
	f.holds(moved(0, 100, 1), moved(2, 100, 41), moved(4, 100, 5))
}

func TestLearnsWhileItOnlyAdvises(t *testing.T) {
	f := (&fixture{file: noBase, set: []string{"learn.background=false", "learn.base_steps=3"}}).start(t)
	contains(t, f.post(503, `"state": {"level": 0}`), "learn.base")
	f.post(503, `"state": {"level": 1}`) // nobody knows what acted
	f.post(503, `"state": {"level": 2}, "applied": {"pump": 10}`)
	f.post(503, `"state": {"level": 3}, "applied": {"pump": 20}`)
	contains(t, f.post(200, `"state": {"level": 4}, "applied": {"pump": 30}`), `"source":"planner"`)
	f.holds(moved(1, 10, 2), moved(2, 20, 3), moved(3, 30, 4))
}

func TestFallback(t *testing.T) {
	f := (&fixture{file: noBase, set: []string{"action.pump.fallback=7"}}).start(t)
	contains(t, f.post(200, `"state": {"level": 0}`), `"action":{"pump":7},"source":"fallback","expected_return":null,"novelty":null,"reason":"there is no model`)

	f = (&fixture{set: []string{"action.pump.fallback=7", "planner.max_novelty=5"}}).start(t)
	f.drive(func(a answer) bool { return a.Source == wary.Planner })
	if a := f.step(`"state": {"level": 300}, "first": true`); a.Action["pump"] != 7 || !strings.Contains(a.Reason, "max_novelty") || *a.Novelty <= 5 {
		t.Errorf("far from the data: %+v", a)
	}
}

func TestAPassedDeadlineStillGivesAPlan(t *testing.T) {
	f := (&fixture{set: []string{"planner.deadline=1e-6", "planner.iterations=100", "learn.background=false", "learn.base_steps=3"}}).start(t)
	for level := range 3 {
		f.step(`"state": {"level": %d}`, level)
	}
	contains(t, f.post(200, `"state": {"level": 3}`), `"source":"planner"`)
}

func TestThePlantMaySendTheReward(t *testing.T) {
	f := (&fixture{file: strings.Replace(drill.Tank, "reward =", "# reward =", 1)}).start(t)
	f.step(`"state": {"level": 0}`)
	contains(t, f.post(400, `"state": {"level": 1}`), "reward is missing")
	f.step(`"state": {"level": 1}, "reward": -3`)
	f.holds(moved(0, 100, 1))
}

func TestARestartKeepsTheSetpointAndTheLastAction(t *testing.T) {
	f := (&fixture{set: []string{"action.pump.max_change=10"}}).start(t)
	f.step(`"state": {"level": 30}, "setpoint": {"target": 40}`)
	last := f.step(`"state": {"level": 30}`).Action["pump"]
	for range 2 {
		f.restart()
		f.restart()
		if pump := f.step(`"state": {"level": 30}`).Action["pump"]; pump != last+10 {
			t.Fatalf("the pump went from %v to %v, below the target", last, pump)
		}
		last += 10
	}
}

func TestARestartTakesAnEditedSetpoint(t *testing.T) {
	f := new(fixture).start(t)
	f.step(`"state": {"level": 30}`)
	f.set = []string{"setpoint.target.value=40"}
	f.restart()
	f.restart()
	contains(t, f.post(200, `"state": {"level": 30}`), `"pump":100`)
}

func TestARestartDoesNotRewindASchedule(t *testing.T) {
	f := (&fixture{file: strings.Replace(drill.Tank, "value = 20", "schedule = [[0, 20], [3, 40]]", 1)}).start(t)
	for step, want := range []float64{0, 0, 0, 100} {
		if pump := f.step(`"state": {"level": 30}`).Action["pump"]; pump != want {
			t.Errorf("at step %d the pump is at %v", step, pump)
		}
		f.restart()
	}
}

func TestABadRequestChangesNothing(t *testing.T) {
	f := new(fixture).start(t)
	f.step(`"seq": 0, "state": {"level": 0}`)
	for fields, named := range map[string]string{
		`"state": {}`:                                          "state.level",
		`"state": {"levle": 1}`:                                "levle",
		`"state": {"level": NaN}`:                              "state.level",
		`"state": {"level": 1e200}`:                            "state.level",
		`"state": {"level": "1"}`:                              "state.level",
		`"state": {"level": 1}, "setpoint": {"target": []}`:    "setpoint.target",
		`"state": {"level": 1}, "applied": {"valve": 1}`:       "applied.valve",
		`"state": {"level": 1}, "frist": true`:                 "frist",
		`"state": {"level": 1`:                                 "JSON",
		`"state": ` + strings.Repeat("[", 20_000):              "JSON",
		`"setpoint": {"target": -5}, "state": {"level": 1e99}`: "state.level",
	} {
		contains(t, f.post(400, `"seq": 1, %s`, fields), named)
	}
	f.post(413, `"seq": 1, "state": {"level": 9}%s`, strings.Repeat(" ", maxBody))
	contains(t, f.post(200, `"seq": 1, "state": {"level": 1}`), `"pump":100`)
	f.holds(moved(0, 100, 1))
}

func TestPrepare(t *testing.T) {
	for _, random := range []bool{false, true} {
		p, err := Prepare(t.Context(), &problem.Problem{Plant: problem.Plant{Task: "heater"}, Learn: problem.Learn{Random: random}})
		must(t, err)
		if p.Learn.Random != random || !*p.Learn.Background || p.Plant.Task != "" || p.States[0].Name != "T" {
			t.Errorf("with random %t:\n%s", random, p.TOML())
		}
	}
}

func TestThePlanAndConstraintsInAReply(t *testing.T) {
	f := (&fixture{file: drill.Tank + "[[constraint]]\nname = 'room'\nformula = 'next.level + target <= 50'", set: []string{"learn.background=false"}}).start(t)
	level := f.drive(func(a answer) bool { return a.Source == wary.Planner })
	a := f.step(`"state": {"level": %v}, "plan": true`, level)
	if path := a.Plan.State["level"]; len(path.Mean) != 5 || a.Plan.Action["pump"][0] != a.Action["pump"] || !(path.Low[4] < path.Mean[4] && path.Mean[4] < path.High[4]) {
		t.Errorf("the plan is %+v", a.Plan)
	}
	f.step(`"state": {"level": 32}, "first": true`)
	if a := f.step(`"state": {"level": 33}`); a.Plan != nil || a.Excess["room"] != 3 {
		t.Errorf("got %+v", a)
	}
	contains(t, f.call(200, "GET", "/metrics", ""), `wary_limit_excess{state="room"} 3`)
}
