package bus

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/wary/wary/internal/app/bus/driver"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/problem"
)

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func parse(t *testing.T, text string, set ...string) *problem.Problem {
	t.Helper()
	return must(must(problem.Parse("p.toml", []byte(text), set...))(t).Complete())(t)
}

const tank = `step = 1
[bus]
url = "modbus://127.0.0.1:5020"
heartbeat = "holding:100:uint16"
[[state]]
name = "level"
tag = "input:0:int16"
scale = 0.1
offset = -4
[[action]]
name = "pump"
range = [0, 100]
safe = 5
tag = "holding:0:uint16"
scale = 0.01
`

func TestWhatCannotWorkIsRefusedBeforeConnecting(t *testing.T) {
	for set, want := range map[string]string{
		"step=0.0001":                         "0.001 or more",
		"state.level.tag=40001":               "in quotes",
		"state.level.tag='40001'":             `register 40001 is "holding:0:uint16"`,
		"state.level.tag=holdng:5:int16":      `did you mean "holding"`,
		"state.level.tag=input:5":             "add the register's type",
		"state.level.tag=input:5:real":        "unknown type",
		"state.level.tag=input:65535:float32": "from 0 to 65534",
		"state.level.tag=holding:99:float32":  "overlaps state.level.tag",
		"action.pump.tag=input:5:uint16":      "wary writes this tag",
		"action.pump.scale=0.001":             "100 would be written as 100000",
		"action.pump.range=[-1,100]":          "holds 0 to 65535",
		"action.pump.max_change=0.001":        "use a finer scale",
		"bus.baud=9600":                       "has no use with modbus://",
		"bus.byte_order=bacd":                 "cdab",
		"bus.url=http://127.0.0.1":            "expected modbus://",
		"bus.url=opc.tcp://127.0.0.1":         "expected a node's ID",
		"bus.url=mqtt://me:sesame@127.0.0.1":  "password_file",
		"bus.url=mqtt://127.0.0.1?pw=sesame":  "takes no options",
		"bus.password=sesame":                 "password_file",

		"bus.url=mqtt://127.0.0.1 state.level.tag=tank/+":                                     "no wildcard",
		"bus.url=mqtts://127.0.0.1 bus.ca_file=bus.go":                                        "holds no certificate",
		"state.level.tag=default state.level.scale=default state.level.offset=default":        "state.level.tag is missing",
		"action.pump.range=default action.pump.values=[5,5.004] action.pump.tag=coil:0:int16": "leave the type out",
		"action.pump.range=default action.pump.values=[5,5.004]":                              "whole numbers",
	} {
		p, err := problem.Parse("p.toml", []byte(tank), strings.Fields(set)...)
		if err == nil {
			_, err = New(must(p.Complete())(t))
		}
		if !bad.IsInput(err) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: the error is %v, want %q", set, err, want)
		}
	}
	for _, line := range []string{`password = sesame`, `password = "sesame"`, `url = mqtt://me:sesame@127.0.0.1`} {
		if _, err := problem.Parse("p.toml", []byte("[bus]\n"+line)); err == nil || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: the error is %v", line, err)
		}
	}
}

func TestRoundingKeepsTheBoundsAndMaxChange(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 20000 {
		s := signal{scale: math.Copysign(0.01+r.Float64(), r.NormFloat64()), offset: 10 * r.NormFloat64()}
		kind := []driver.Type{driver.Int16, driver.Float32}[r.IntN(2)]
		a := &problem.Action{Range: []float64{-20 * r.Float64(), 5 + 20*r.Float64()}, MaxChange: 1.1 + r.Float64()}
		before := s.value(round(a, s, kind, a.Range[r.IntN(2)], math.NaN()))
		for range 3 {
			value := min(max(before+a.MaxChange*float64(r.IntN(5)-2)/2, a.Range[0]), a.Range[1])
			raw := round(a, s, kind, value, before)
			below, above := kind.Around(raw)
			got := s.value(raw)
			if below != above || got < a.Range[0]-1e-9 || got > a.Range[1]+1e-9 || math.Abs(got-before) > a.MaxChange+1e-9 || math.Abs(got-value) > math.Abs(s.scale) {
				t.Fatalf("%v after %v is written as %v, with %+v, %v, %v and a %s", value, before, got, s, a.Range, a.MaxChange, kind.Name)
			}
			before = got
		}
	}
}

func TestTheHeartbeatAlwaysChangesAndClaimsTheActionsDriven(t *testing.T) {
	for beats := range 600 {
		now, next := beatValue(driver.Int16, beats, []bool{false, true}), beatValue(driver.Int16, beats+1, []bool{false, true})
		if now == next || int(now)>>8 != 2 || int(now)&255 == 0 || beatValue(driver.Bool, beats, nil) == beatValue(driver.Bool, beats+1, nil) {
			t.Fatalf("beat %d is %v, and the next is %v", beats, now, next)
		}
	}
}
