package bus

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/app/bus/driver"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// A scene is both the server and the controller of a loop on a simulated clock. It
// tells what happened and when, as in "3:#3 3:pump=5000": step 3 and a write, at 3 s.
type scene struct {
	bus      *Bus
	began    time.Time
	trouble  string // from the time from, until to
	from, to float64
	story    []string
	status   rundir.BusStatus
	missed   int64
}

func (s *scene) now() float64 { return time.Since(s.began).Seconds() }

func (s *scene) has(trouble string) bool {
	return s.trouble == trouble && s.from <= s.now() && s.now() < s.to
}

func (s *scene) tell(format string, args ...any) {
	s.story = append(s.story, fmt.Sprintf("%g:", s.now())+fmt.Sprintf(format, args...))
}

func (s *scene) Ping(context.Context) error {
	if s.has("outage") {
		return errors.New("down")
	}
	return nil
}

func (s *scene) Read(ctx context.Context, _ time.Time, into []driver.Reading) (driver.Sample, error) {
	sample := driver.Sample{At: time.Now()}
	for i := range into {
		into[i] = driver.Reading{Value: 250}
	}
	if s.bus.counter != none && !s.has("halt") {
		into[s.bus.counter].Value = s.now()
	} else if s.bus.counter != none {
		into[s.bus.counter].Value = math.Floor(s.from)
	}
	switch {
	case s.has("bad quality"):
		into[s.bus.states[0]].Err = driver.ErrNoValue
	case s.has("NaN"):
		into[s.bus.states[0]].Value = math.NaN()
	case s.has("slow read"):
		time.Sleep(1500 * time.Millisecond)
	}
	return sample, s.Ping(ctx)
}

func (s *scene) Write(_ context.Context, values []driver.Value) error {
	for _, v := range values {
		if v.Tag == s.bus.heartbeat {
			s.tell("beat=%03x", int(v.Raw))
		} else if s.has("refusal") {
			return driver.ErrRefused
		} else {
			s.tell("pump=%g", v.Raw)
		}
	}
	return nil
}

func (s *scene) Flush(ctx context.Context) error { return s.Ping(ctx) }

func (s *scene) Types() []driver.Type   { return s.bus.driver.Types }
func (s *scene) Close()                 {}
func (s *scene) LastSeq() (int64, bool) { return 0, false }

func (s *scene) Step(_ context.Context, o plant.Observation) ([]float64, *problem.Problem, error) {
	s.tell("#%d", *o.Seq)
	switch {
	case o.State[0] != 21 || o.Applied[0] != 2.5:
		s.tell("misread")
	case s.has("advice"):
		return []float64{math.NaN()}, s.bus.problem, nil
	case s.has("no action"):
		return nil, nil, wary.ErrNoAction
	case s.has("overrun"):
		time.Sleep(1200 * time.Millisecond)
	case s.has("pause"):
		time.Sleep(2500 * time.Millisecond)
	}
	return []float64{50}, s.bus.problem, nil
}

func (s *scene) ShowBus(status rundir.BusStatus, _ string, missed int64) {
	if status != s.status && (s.status != "" || status != rundir.BusOK) {
		s.tell("%s", status)
	}
	s.status, s.missed = status, missed
}

// play runs the loop for some seconds, with settings as for --set.
func (s *scene) play(t *testing.T, seconds float64, set string) (err error) {
	synctest.Test(t, func(t *testing.T) {
		s.bus, s.began = must(New(parse(t, tank, strings.Fields(set)...)))(t), time.Now()
		s.bus.driver.Dial = func(ctx context.Context) (driver.Conn, error) { return s, s.Ping(ctx) }
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(seconds*float64(time.Second)))
		defer cancel()
		err = s.bus.Run(ctx, s)
	})
	return err
}

func TestTheLoop(t *testing.T) {
	const first = "0:#0 0:pump=5000 0:beat=102 "
	for _, c := range []struct {
		trouble       string
		from, to, end float64
		set           string
		missed        int64
		want          string
	}{
		{"none", 0, 0, 1.5, "", 0, first + "1:#1 1:pump=5000 1:beat=103 1.5:beat=003"},
		{"advice", 0, 9, 1.5, "", 0, "0:#0 0:beat=002 1:#1 1:beat=003"},
		{"advice", 1, 9, 1.5, "", 0, first + "1:#1 1:beat=003"},
		{"outage", 0, 0.7, 1.1, "", 0, "0:disconnected 1:#0 1:pump=5000 1:beat=102 1:ok 1.1:beat=002"},
		{"outage", 0.5, 1000.2, 1000.6, "", 1000, first + "1:disconnected 1000.5:#1001 1000.5:pump=5000 1000.5:beat=103 1000.5:ok 1000.6:beat=003"},
		{"outage", 10, 11, 121, "step=60", 1, first + "10:disconnected 120:#2 120:pump=5000 120:beat=103 120:ok 121:beat=003"},
		{"bad quality", 1, 1.1, 2.5, "", 1, first + "1:missing 2:#2 2:pump=5000 2:beat=103 2:ok 2.5:beat=003"},
		{"NaN", 1, 9, 5, "bus.heartbeat=default", 0, "0:#0 0:pump=5000 1:missing 3:pump=500"},
		{"none", 0, 0, 0.5, "bus.heartbeat=default", 0, "0:#0 0:pump=5000 0.5:pump=500"},
		{"refusal", 1, 2, 3.5, "", 1, first + "1:#1 1:refused 3:#3 3:pump=5000 3:beat=103 3:ok 3.5:beat=003"},
		{"no action", 1, 2, 2.5, "", 0, first + "1:#1 1:failed 2:#2 2:pump=5000 2:beat=103 2:ok 2.5:beat=003"},
		{"overrun", 1, 2, 3.5, "", 1, first + "1:#1 2.2:pump=5000 2.2:beat=103 3:#3 3:pump=5000 3:beat=104 3.5:beat=004"},
		{"pause", 1, 2, 4, "", 2, first + "1:#1 3.5:late 3.5:#4 3.5:pump=5000 3.5:beat=103 3.5:ok 4:beat=003"},
		{"slow read", 1, 2, 3, "", 2, first + "2.5:late 2.5:#3 2.5:pump=5000 2.5:beat=103 2.5:ok 3:beat=003"},
		{"halt", 0, 2.6, 3, "bus.counter=input:9:uint16", 0, "2.25:missing 2.75:#0 2.75:pump=5000 2.75:beat=102 2.75:ok 3:beat=002"},
	} {
		s := &scene{trouble: c.trouble, from: c.from, to: c.to}
		err := s.play(t, c.end, c.set)
		if got := strings.Join(s.story, " "); err != nil || got != c.want || s.missed != c.missed {
			t.Errorf("%s from %g s to %g s: %v\n got %s, with %d missed\nwant %s, with %d", c.trouble, c.from, c.to, err, got, s.missed, c.want, c.missed)
		}
	}
}

func TestAStopSaysWhenThePlantWasNotHandedBack(t *testing.T) {
	for name, c := range map[string]struct {
		end   float64 // the server is gone from 0.2 s, and the next step is at 1 s
		set   string
		warns bool
	}{
		"the last write is not confirmed":     {0.5, "", true},
		"the safe value cannot be sent":       {1.2, "bus.heartbeat=default", true},
		"the PLC has seen the heartbeat stop": {1.2, "", false},
	} {
		err := (&scene{trouble: "outage", from: 0.2, to: 9}).play(t, c.end, c.set)
		if warned := strings.Contains(fmt.Sprint(err), "may still hold"); warned != c.warns {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
}

func TestAHeldResultCountsOnce(t *testing.T) {
	l := &loop{Bus: must(New(parse(t, tank, "state.level.measured=sometimes")))(t), results: map[int]float64{}}
	var got []float64
	for _, held := range []float64{4, 4, 5, 5, math.NaN(), 5, 4} {
		state := []float64{held}
		l.dropHeld(state)
		got = append(got, state[0])
	}
	if want := "[NaN NaN 5 NaN NaN NaN 4]"; fmt.Sprint(got) != want {
		t.Errorf("the readings are %v, want %s", got, want)
	}
}

func TestTheCheckWritesNothingAndDoubtsAValueOutOfRange(t *testing.T) {
	s := &scene{bus: must(New(parse(t, tank, "state.level.range=[0,10]")))(t)}
	dial := drivers["modbus"]
	defer func() { drivers["modbus"] = dial }()
	drivers["modbus"] = func(*driver.Config, []driver.Tag) (*driver.Driver, error) {
		return &driver.Driver{Dial: func(context.Context) (driver.Conn, error) { return s, nil }}, nil
	}
	findings := must(s.bus.Check(t.Context(), 0))(t)
	if f := findings[0]; len(findings) != 3 || *f.Raw != 250 || *f.Value != 21 || !strings.Contains(f.Note, "outside its range") || s.story != nil {
		t.Errorf("it finds %+v, and writes %v", findings, s.story)
	}
}
