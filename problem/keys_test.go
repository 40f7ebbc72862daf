package problem

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// guarded uses the keys for faults, signs, moving ranges and constraints.
const guarded = `terminal = "-10*(T - target)^2"
[[state]]
name = "T"
stuck_after = 30
[[state]]
name = "level"
[[action]]
name = "Q"
range = [0, "available"]
fallback = "T < target ? 50 : 0"
safe = 0
raises = ["T"]
lowers = ["level"]
[[action]]
name = "pump"
values = [1, 0]
min_steps = [4, 2]
safe = 1
[[disturbance]]
name = "flow"
range = [0, 5]
stuck_after = 0
[[setpoint]]
name = "target"
[[setpoint]]
name = "available"
value = 60
range = [-10, 100]
[[constraint]]
name = "power"
formula = "Q + 20*pump <= available"
[[constraint]]
formula = "next.T <= 2*next.level"
[planner]
kind = "auto"
horizon = "auto"
allow_unidentified = true
[learn]
base = {Q = "target - T", pump = 1}
dither = {Q = 2}
`

func TestGuardedProblem(t *testing.T) {
	p := parse(t, guarded)
	checkEqual(t, p, &Problem{
		Terminal: "-10*(T - target)^2",
		States:   []State{{Name: "T", StuckAfter: new(30)}, {Name: "level"}},
		Actions: []Action{
			{
				Name: "Q", MovingRange: []Bound{{}, {Setpoint: "available"}}, Fallback: "T < target ? 50 : 0", Safe: new(0.0),
				Raises: []string{"T"}, Lowers: []string{"level"},
			},
			{Name: "pump", Values: []float64{1, 0}, MinSteps: []int{4, 2}, Safe: new(1.0)},
		},
		Disturbances: []Signal{{Name: "flow", Range: []float64{0, 5}, StuckAfter: new(0)}},
		Setpoints:    []Signal{{Name: "target"}, {Name: "available", Value: new(60.0), Range: []float64{-10, 100}}},
		Constraints:  []Constraint{{"power", "Q + 20*pump <= available"}, {"", "next.T <= 2*next.level"}},
		Planner:      Planner{Kind: "auto", AllowUnidentified: true},
		Learn:        Learn{Base: map[string]string{"Q": "target - T", "pump": "1"}, Dither: map[string]float64{"Q": 2}},
	})
	checkEqual(t, parse(t, string(p.TOML())), p)

	q := complete(t, p)
	checkEqual(t, complete(t, q), q)
	checkEqual(t, parse(t, string(q.TOML())), q)
	if pump := q.Actions[1]; !slices.Equal(pump.MinSteps, []int{2, 4}) || pump.Fallback != "1" || q.Constraints[1].Name != "constraint2" {
		t.Errorf("completed:\n%s", q.TOML())
	}
	erase(reflect.ValueOf(q))
	checkEqual(t, p, parse(t, guarded))
}

func TestGuardedProblemErrors(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"(T - target)", "(next.T - target)", ":1: terminal: at character 6"},
		{"= 30", "= 1", ":4: state.T.stuck_after: must be from 2"},
		{`"available"]`, `"availabel"]`, `:9: action.Q.range: an end in quotes names a setpoint, and there is no setpoint "availabel"`},
		{`[0, "available"]`, `[-inf, "available"]`, ":9: action.Q.range: expected a finite number"},
		{`[0, "available"]`, `["available"]`, ":9: action.Q.range: expected two entries"},
		{"safe = 0", "safe = 101", `:11: action.Q.safe: 101 is outside the range [0, "available"]`},
		{"safe = 0", `safe = "T"`, ":11: action.Q.safe: expected a number"},
		{"safe = 0", "min_steps = [1]", ":11: action.Q.min_steps: is for an action with values"},
		{`["T"]`, `["t"]`, `:12: action.Q.raises: there is no state "t"; did you mean "T"?`},
		{`["level"]`, `["T"]`, `:13: action.Q.lowers: "T" is named twice`},
		{"[4, 2]", "[4]", ":17: action.pump.min_steps: has 1 entries for 2 values"},
		{"[4, 2]", "[4, -2]", ":17: action.pump.min_steps: must be from 0"},
		{"safe = 1", "safe = 2", ":18: action.pump.safe: 2 is not one of the values"},
		{"safe = 1", "", ":14: action.pump.fallback: is missing"},
		{"[0, 5]", "[5, 5]", ":21: disturbance.flow.range: the ends are equal"},
		{"value = 60", "value = 160", ":27: setpoint.available.value: 160 is outside the range [-10, 100]"},
		{"value = 60", "stuck_after = 5", ":27: setpoint.available.stuck_after: this key belongs under a heading such as [[state]]"},
		{`"power"`, `"T"`, `:30: constraint #1.name: "T" is also the name of an earlier state`},
		{" <= available", "", ":31: constraint.power.formula: at character 3"},
		{"Q + 20*pump", "flow", ":31: constraint.power.formula: an inequality here names no state and no action"},
		{`formula = "next.T <= 2*next.level"`, "", ":32: constraint.constraint2.formula: every constraint needs"},
		{`horizon = "auto"`, "horizon = 0", `:36: planner.horizon: expected "auto" or a number of steps`},
		{"{Q = 2}", "2", ":40: learn.dither: expected a table such as {Q = 2}"},
		{"{Q = 2}", "{q = 2}", `:40: learn.dither.q: there is no such action; did you mean "Q"?`},
		{"{Q = 2}", "{Q = -2}", ":40: learn.dither.Q: must be from 0"},
	} {
		_, err := Parse("p.toml", []byte(strings.Replace(guarded, c.old, c.new, 1)))
		checkError(t, err, c.want)
	}
}

func TestSetOnAGuardedProblem(t *testing.T) {
	for set, change := range map[string]func(p *Problem){
		"learn.dither.pump=1":              func(p *Problem) { p.Learn.Dither["pump"] = 1 },
		"constraint.power.formula=Q <= 10": func(p *Problem) { p.Constraints[0].Formula = "Q <= 10" },
		"action.Q.range=[0,80]":            func(p *Problem) { p.Actions[0].Range, p.Actions[0].MovingRange = []float64{0, 80}, nil },
		"action.Q.lowers=default":          func(p *Problem) { p.Actions[0].Lowers = nil },
		"action.pump.range=[0,1]":          func(p *Problem) { p.Actions[1] = Action{Name: "pump", Range: []float64{0, 1}, Safe: new(1.0)} },
	} {
		want := parse(t, guarded)
		change(want)
		checkEqual(t, parse(t, guarded, set), want)
	}
}

func TestActionRange(t *testing.T) {
	target, available := Bound{Setpoint: "target"}, Bound{Setpoint: "available"}
	for _, c := range []struct {
		action    Action
		setpoints []float64
		low, high float64
	}{
		{Action{}, nil, math.Inf(-1), math.Inf(1)},
		{Action{Range: []float64{1, 2}}, nil, 1, 2},
		{Action{Values: []float64{3, -1, 2}}, nil, -1, 3},
		{Action{MovingRange: []Bound{{}, available}}, []float64{0, 60}, 0, 60},
		{Action{MovingRange: []Bound{{}, available}}, []float64{0, 9999}, 0, 100},
		{Action{MovingRange: []Bound{{}, available}}, []float64{0, -5}, 0, 0},
		{Action{MovingRange: []Bound{target, {Value: 10}}}, []float64{20, 0}, 10, 10},
		{Action{MovingRange: []Bound{target, available}}, []float64{20, 5}, 20, 20},
	} {
		p := parse(t, guarded)
		p.Actions[0] = c.action
		if low, high := p.ActionRange(0, c.setpoints); low != c.low || high != c.high {
			t.Errorf("%+v at %v: got [%v, %v], want [%v, %v]", c.action, c.setpoints, low, high, c.low, c.high)
		}
	}
}
