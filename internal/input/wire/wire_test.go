package wire

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/problem"
)

func decoder() *Decoder {
	return NewDecoder(&problem.Problem{
		States:       []problem.State{{Name: "T"}, {Name: "level"}},
		Actions:      []problem.Action{{Name: "Q"}, {Name: "valve"}},
		Disturbances: []problem.Signal{{Name: "outside"}, {Name: "wind", Value: new(0.0)}},
		Setpoints:    []problem.Signal{{Name: "target"}},
	})
}

const required = `"state": {"level": 2, "T": 21.5}, "disturbance": {"outside": 5}`

func TestEveryField(t *testing.T) {
	got, err := decoder().Decode([]byte(`{"state": {"level": 2, "T": -1e-3}, "disturbance": {"wind": [ 1, 2 ], "outside": 5},
		"setpoint": {"target": [45]}, "applied": {"valve": 1, "Q": 30}, "reward": -3.5, "time": 36,
		"seq": 9007199254740993, "first": true, "terminated": true, "truncated": true}`))
	want := Observation{
		State: []float64{-1e-3, 2}, Disturbance: [][]float64{{5}, {1, 2}}, Setpoint: [][]float64{{45}},
		Applied: []float64{30, 1}, Reward: new(-3.5), Time: new(36.0), First: true, Terminated: true, Truncated: true,
		Seq: new(int64(9007199254740993)),
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestSameMessageWrittenOtherwise(t *testing.T) {
	want := Observation{State: []float64{21.5, 2}, Disturbance: [][]float64{{5}, nil}}
	for _, line := range []string{
		"{" + required + "}",
		"\uFEFF {" + required + "}\r\n",
		"{" + required + `, "reward": null, "applied" : null , "seq": null, "first": false}`,
	} {
		if got, err := decoder().Decode([]byte(line)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", line, got, err)
		}
	}
}

func TestPartlyApplied(t *testing.T) {
	m, err := decoder().Decode([]byte("{" + required + `, "applied": {"valve": 1}, "seq": 12.0}`))
	if err != nil || !math.IsNaN(m.Applied[0]) || m.Applied[1] != 1 || *m.Seq != 12 {
		t.Errorf("got %+v, %v", m, err)
	}
}

var faults = map[string]string{
	``:                                    "expected a JSON object",
	`null`:                                "expected a JSON object",
	`{"state": {"T": 1,}}`:                "not valid JSON",
	`{} {}`:                               "not valid JSON",
	`{}`:                                  "state.T is missing",
	`{"state": [1, 2]}`:                   "state must be an object of names and values, not [1, 2]",
	`{"state": {"T": 1}}`:                 "state.level is missing",
	`{"state": {"T": null}}`:              "state.T must be a number, not null",
	`{"state": {"T": "NaN"}}`:             `state.T must be a number, not "NaN"`,
	`{"state": {"T": true}}`:              "state.T must be a number, not true",
	`{"state": {"T": [1]}}`:               "state.T must be a number, not [1]",
	`{"state": {"T": NaN}}`:               "state.T is NaN or infinite",
	`{"state": {"T": -nan}}`:              "state.T is NaN or infinite",
	`{"state": {"T": -Infinity}}`:         "state.T is NaN or infinite",
	`{"state": {"T": 1e400}}`:             "state.T is NaN or infinite",
	`{"state": {"T": 1e39}}`:              "state.T is 1e+39, too large",
	`{"state": {"levle": 1}}`:             `unknown field "state.levle"; did you mean "level"?`,
	`{"states": {"T": 1}}`:                `unknown field "states"; did you mean "state"?`,
	`{"state": {"T": 1, "level": 2}}`:     "disturbance.outside is missing",
	`{+, "setpoint": {"target": []}}`:     "setpoint.target must be a number or a list of 1 to",
	`{+, "setpoint": {"target": [1,""]}}`: "setpoint.target at index 1 must be a number",
	`{+, "applied": {"q": 1}}`:            `unknown field "applied.q"; did you mean "Q"?`,
	`{+, "reward": NaN}`:                  "reward is NaN or infinite",
	`{+, "time": "12:00"}`:                "time must be a number",
	`{+, "seq": 1.5}`:                     "seq must be a whole number, not 1.5",
	`{+, "terminated": 1}`:                "terminated must be true or false, not 1",
	`{+, "setpoint": {"target": [` + strings.Repeat("1,", maxList) + `1]}}`: "list of 1 to 100000",
}

func TestFaultsNameTheField(t *testing.T) {
	for line, want := range faults {
		_, err := decoder().Decode([]byte(strings.Replace(line, "+", required, 1)))
		if !bad.IsInput(err) || !strings.Contains(err.Error(), want) || len(err.Error()) > 200 {
			t.Errorf("%.80s: got %v, want bad input with %q", line, err, want)
		}
	}
}

func TestLenient(t *testing.T) {
	d := decoder()
	d.Lenient = true
	m, err := d.Decode([]byte(`{"state": {"T": 1, "level": 2, "spare": NaN}, "disturbance": {"outside": 5}, "info": "inf"}`))
	if err != nil || !reflect.DeepEqual(m.State, []float64{1, 2}) {
		t.Errorf("got %+v, %v", m, err)
	}
	_, err = d.Decode([]byte(`{"state": {"temp": 1, "level": 2}}`))
	if err == nil || err.Error() != "state.T is missing (the problem does not name temp)" {
		t.Errorf("got %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	for line := range faults {
		if len(line) < 200 {
			f.Add(strings.Replace(line, "+", required, 1))
		}
	}
	f.Add("{" + required + "}")
	d := decoder()
	f.Fuzz(func(t *testing.T, line string) {
		m, err := d.Decode([]byte(line))
		if err != nil {
			if !bad.IsInput(err) {
				t.Fatalf("not bad input: %v", err)
			}
			return
		}
		// Marshal refuses NaN and infinity.
		if _, err := json.Marshal([]any{m.State, m.Disturbance, m.Setpoint, m.Reward, m.Time}); err != nil || len(m.State) != 2 {
			t.Fatalf("accepted %+v", m)
		}
	})
}
