package problem

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/wary/wary/internal/base/bad"
)

// full is what testdata/full.toml says.
func full() *Problem {
	return &Problem{
		Step: 3, Reward: "-(next.T - target)^2 - 0.01*(Q - prev.Q)^2", Done: "next.T > 120", DoneReward: new(-1e4),
		States: []State{
			{
				Name: "T", Unit: "°C", Column: "Temperature 1 (degC)", Range: []float64{0, 150},
				Limit: []Bound{{Value: math.Inf(-1)}, {Setpoint: "ceiling"}}, Start: new(21.0),
			},
			{Name: "θ", Column: "3", Angle: true},
		},
		Actions: []Action{
			{Name: "Q", From: "`power (W)` * enabled", Range: []float64{0, 100}, MaxChange: 20, Fallback: "0"},
			{Name: "fan", Values: []float64{1, 0, 0.5, 1}, Fallback: "T > ceiling"},
		},
		Disturbances: []Signal{{Name: "outside", Value: new(5.0)}},
		Setpoints:    []Signal{{Name: "target", Schedule: []Change{{0, 40}, {100, 55}}, Repeat: 200}, {Name: "ceiling"}},
		Plant:        Plant{Command: []string{"python3", "rig.py"}, EpisodeSteps: 300, Timeout: 10, ResetTimeout: 60},
		Log:          Log{Time: "Time (sec)", TimeUnit: "s", Episode: "2", Decimal: ",", DateOrder: "dmy", Sheet: "March", Missing: []string{"Bad", "-9999"}},
		Model:        Model{Members: 4, Hidden: []int{32, 16}, Noise: "none", Resample: true},
		Planner: Planner{
			Kind: "icem", Horizon: 30, Population: 37, Iterations: 2, Particles: 5, Hold: 2,
			Smoothness: 0.25, Caution: -0.5, Precision: "bf16", Deadline: 0.5, MaxNovelty: 3,
		},
		Learn: Learn{
			Base: map[string]string{"Q": "T < target ? 100 : 0", "fan": "0"}, Steps: 5000, BaseSteps: 100,
			RetrainEvery: new(0), Updates: 400, Background: new(false), MaxRows: 50_000,
		},
	}
}

func fullText(t testing.TB) string {
	text, err := os.ReadFile("testdata/full.toml")
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func parse(t *testing.T, text string, set ...string) *Problem {
	t.Helper()
	p, err := Parse("p.toml", []byte(text), set...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func checkEqual(t *testing.T, got, want *Problem) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got\n%s\nwant\n%s", got.TOML(), want.TOML())
	}
}

func checkError(t *testing.T, err error, want string) {
	t.Helper()
	if !bad.IsInput(err) || !strings.Contains(err.Error(), want) {
		t.Errorf("got  %v\nwant %s", err, want)
	}
}

func TestParseAsEditorsSave(t *testing.T) {
	text := fullText(t)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), utf16} {
		checkEqual(t, parse(t, saved), full())
	}
}

func TestErrorsNameLineAndCause(t *testing.T) {
	text := fullText(t)
	for _, c := range []struct{ old, new, want string }{
		{"horizon", "horizn", `:67: planner.horizn: unknown key; did you mean "horizon"?`},
		{"[planner]", "[planer]", `:65: planer: unknown key; did you mean "planner"?`},
		{"start = 21", "done = 1", ":12: state.T.done: this key belongs at the top"},
		{"members", "hold", ":59: model.hold: this key belongs under [planner]"},
		{"[[disturbance]]", "[disturbance]", ":31: disturbance: start each disturbance with the heading [[disturbance]]"},
		{"[model]", "[[model]]", ":58: model: expected settings under the heading [model]"},
		{"step = 3.0", "format = 2\nnovel = 1", ":1: format: the file has format 2"},
		{"step = 3.0", "step = 3,0", `:1: not valid TOML`},
		{"hold = 2", "hold = 2\nhold = 3", `:72: not valid TOML`},
		{`"March"`, "“March”", "use straight quotes"},
		{`"rig.py"`, `"C:\plant\rig.py"`, "'single quotes'"},
		{"°", "\xb0", "save the file as UTF-8"},
		{"step = 3.0", `step = "3 s"`, `:1: step: expected a number, found the text "3 s"`},
		{"-1e4", "nan", ":4: done_reward: expected a number, found nan"},
		{"-1e4", "-inf", ":4: done_reward: expected a finite number"},
		{"members = 4", "members = 0", ":59: model.members: must be above 0, found 0"},
		{"members = 4", "members = 2.5", "expected a whole number, found 2.5"},
		{"members = 4", "members = 65", ":59: model.members: must be from 1 to 64, found 65"},
		{"[32, 16]", "[]", ":60: model.hidden: expected a list such as [64, 64]"},
		{"[32, 16]", "[2048, 2048, 2048]", "weights in all"},
		{`"auto"`, "0", `:63: model.history: expected "auto" or a number of rows`},
		{"iCEM", "mpii", `:66: planner.kind: unknown value "mpii"; did you mean "mppi"?`},
		{`","`, `";"`, `:54: log.decimal: unknown value ";"; choose from ".", ","`},
		{"hold = 2", "hold = 31", ":71: planner.hold: must be from 1 to the horizon"},
		{"retrain_every = 0", "retrain_every = -1", ":82: learn.retrain_every: must be from 0"},
		{"- target", "- targte", `:2: reward: at character 12`},
		{`name = "θ"`, ``, ":14: state #2.name: every state needs"},
		{`"θ"`, `"next"`, `:15: state #2.name: "next" is reserved`},
		{`"outside"`, `"T"`, `:32: disturbance #1.name: "T" is also the name of an earlier state`},
		{"column = 3", "column = 0", ":16: state.θ.column: expected a name in quotes or a number that counts from 1"},
		{"[0, 150]", "[150, 0]", ":10: state.T.range: the low end, 150, is above"},
		{"[0, 150]", "[0,5, 150]", "expected two entries, [low, high], found 3"},
		{"start = 21", "start = -1", ":12: state.T.start: -1 is outside the range [0, 150]"},
		{`"ceiling"]`, `"cieling"]`, `:11: state.T.limit: an end in quotes names a setpoint, and there is no setpoint "cieling"; did you mean "ceiling"?`},
		{`[-inf, "ceiling"]`, "[200, inf]", "could never be kept"},
		{"[0, 100]", "[0, inf]", ":22: action.Q.range: expected a finite number"},
		{"max_change = 20", "values = [0]", ":23: action.Q.values: an action has a range or values"},
		{"max_change = 20", `column = "q"`, ":21: action.Q.from: a variable comes from a column or from a formula"},
		{"* enabled", "*", ":21: action.Q.from: at character"},
		{"0.5, 1]", "0.5, 1]\nmax_change = 0.4", ":29: action.fan.max_change: 0.4 is less than every gap"},
		{"fallback = 0", "fallback = 101", ":24: action.Q.fallback: 101 is outside the range [0, 100]"},
		{`"T > ceiling"`, `"1/4"`, ":29: action.fan.fallback: 0.25 is not one of the values [0, 0.5, 1]"},
		{`"T > ceiling"`, `"Q > 0"`, "prev.Q is its last value"},
		{"fallback = 0", "", ":19: action.Q.fallback: is missing, though fan has one"},
		{"[[0, 40], ", "[", ":37: setpoint.target.schedule: starts at step 100"},
		{"[100, 55]", "[0, 55]", "the steps must rise"},
		{"[100, 55]", "55", "entry 2: expected a pair"},
		{"repeat = 200", "repeat = 100", ":38: setpoint.target.repeat: the schedule would start over"},
		{"repeat = 200", "value = 1", "a value or a schedule, not both"},
		{"kwargs = {}", `gym = "Ant-v5"`, ":48: plant.gym: a plant is one of"},
		{"kwargs = {}", "kwargs = {g = 1}", ":48: plant.kwargs: these go to a Gymnasium environment"},
		{"kwargs = {}", "kwargs = {g = [nan]}", ":48: plant.kwargs: may hold only"},
		{", fan = 0", "", ":79: learn.base: there is no formula for fan"},
		{"fan = 0", "fun = 0", `:79: learn.base.fun: there is no such action; did you mean "fan"?`},
		{"T < target", "next.T < target", ":79: learn.base.Q: at character 1"},
	} {
		_, err := Parse("p.toml", []byte(strings.Replace(text, c.old, c.new, 1)))
		checkError(t, err, c.want)
	}
}

func TestLimits(t *testing.T) {
	var keys strings.Builder
	for i := range maxKeys + 1 {
		fmt.Fprintf(&keys, "t%d.k%d = 1\n", i/100, i)
	}
	for _, c := range []struct{ text, want string }{
		{strings.Repeat("#", maxFileSize+1), "p.toml: the file is over 4 MB"},
		{"\na = " + strings.Repeat("[", 20) + strings.Repeat("]", 20), "p.toml:2: tables and lists nest more than 16 deep"},
		{strings.Repeat("a.", 100_000) + "a = 1", "nest more than 16 deep"},
		{keys.String(), "more than 50000 keys"},
		{strings.ReplaceAll(keys.String(), ".", "_"), "p.toml:2049: more than 2048 entries in one table"},
		{strings.Repeat("[[state]]\n", 1025), "p.toml:1: state: there are 1025; the limit is 1024"},
		{"plant.task = 'heater'\nplanner = {population = 1e5, horizon = 1000}", "p.toml:2: planner.population: population × horizon × actions"},
		{"plant.task = 'heater'\nplanner = {population = 1e5, particles = 1000}", "population × particles"},
	} {
		_, err := Parse("p.toml", []byte(c.text))
		checkError(t, err, c.want)
	}
}

func TestThePlantMaySupplyVariables(t *testing.T) {
	const formulas = "reward = '-s0^2'\nlearn.base = {a0 = '-s1'}\n"
	parse(t, formulas+"plant.gym = 'Pendulum-v1'")
	parse(t, formulas+"plant.task = 'Pendulum'")
	for text, want := range map[string]string{
		formulas:                 "p.toml: state: the problem has none",
		"state = [{name = 'x'}]": "p.toml: action: the problem has none",
		"reward = '-s0^'\nplant.gym = 'Hopper-v5'":                                             "p.toml:1: reward: at character 5",
		formulas + "plant.gym = 'Hopper-v5'\nstate = [{name = 'x'}]\naction = [{name = 'a0'}]": `unknown name "s0"`,
	} {
		_, err := Parse("p.toml", []byte(text))
		checkError(t, err, want)
	}
}

func TestSet(t *testing.T) {
	for set, change := range map[string]func(p *Problem){
		"planner.horizon=50":            func(p *Problem) { p.Planner.Horizon = 50 },
		"planner.kind = MPPI":           func(p *Problem) { p.Planner.Kind = "mppi" },
		"planner.caution=.5":            func(p *Problem) { p.Planner.Caution = 0.5 },
		"planner.deadline=default":      func(p *Problem) { p.Planner.Deadline = 0 },
		"model.hidden=[8,8]":            func(p *Problem) { p.Model.Hidden = []int{8, 8} },
		"model.resample=False":          func(p *Problem) { p.Model.Resample = false },
		"reward=-abs(T - 1) * (Q == 0)": func(p *Problem) { p.Reward = "-abs(T - 1) * (Q == 0)" },
		"reward=1":                      func(p *Problem) { p.Reward = "1" },
		"done=":                         func(p *Problem) { p.Done = "" },
		"log.sheet=2025-03-01":          func(p *Problem) { p.Log.Sheet = "2025-03-01" },
		"state.T.limit=[0,60]":          func(p *Problem) { p.States[0].Limit = []Bound{{}, {Value: 60}} },
		"state.T.limit=[target, 60]":    func(p *Problem) { p.States[0].Limit = []Bound{{Setpoint: "target"}, {Value: 60}} },
		"action.Q.column=Heater 1":      func(p *Problem) { p.Actions[0].Column, p.Actions[0].From = "Heater 1", "" },
		"action.Q.values=[0,10]":        func(p *Problem) { p.Actions[0].Range, p.Actions[0].Values = nil, []float64{0, 10} },
		"setpoint.target.value=45":      func(p *Problem) { p.Setpoints[0] = Signal{Name: "target", Value: new(45.0)} },
		"learn.base.Q=2*T":              func(p *Problem) { p.Learn.Base["Q"] = "2*T" },
		"learn.base=random":             func(p *Problem) { p.Learn.Base, p.Learn.Random = nil, true },
		"plant.task=heater":             func(p *Problem) { p.Plant.Command, p.Plant.Task = nil, "heater" },
	} {
		want := full()
		change(want)
		checkEqual(t, parse(t, fullText(t), set), want)
	}
	p := parse(t, "learn.base = 'random'", "plant.gym=Pendulum-v1", "plant.kwargs.g=9.8", "plant.kwargs.mode=default", "learn.base.a0=-s2")
	checkEqual(t, p, &Problem{
		Plant: Plant{Gym: "Pendulum-v1", Kwargs: map[string]any{"g": 9.8, "mode": "default"}},
		Learn: Learn{Base: map[string]string{"a0": "-s2"}},
	})
}

func TestSetErrorsNameTheArgument(t *testing.T) {
	for set, want := range map[string]string{
		"horizon":                "expected KEY=VALUE",
		"horizon=3":              "horizon: this key belongs under [planner]",
		"planer.horizon=3":       `planer: unknown key; did you mean "planner"?`,
		"planner.horizn=default": "planner.horizn: unknown key",
		"planner.horizon=":       "planner.horizon: expected \"auto\" or a number of steps",
		"planner.horizon.x=1":    "planner.horizon: expected \"auto\" or a number of steps above 0, found a table",
		"planner={hold=0}":       "planner.hold: must be above 0",
		"state.t.start=1":        `there is no state "t"; did you mean "T"?`,
		"setpoint.target=45":     "say which key to set, as in setpoint.target.value=",
		"learn.base.Q=U":         "learn.base.Q: at character 1",
	} {
		_, err := Parse("p.toml", []byte(fullText(t)), set)
		checkError(t, err, "the setting "+set+": "+want)
	}
}

func TestLoad(t *testing.T) {
	folder, err := filepath.Abs("testdata")
	if err != nil {
		t.Fatal(err)
	}
	elsewhere := t.TempDir()
	for dir, want := range map[string]string{"": folder, "rig": filepath.Join(folder, "rig"), elsewhere: elsewhere} {
		p, err := Load("testdata/full.toml", "plant.dir="+dir)
		if err != nil || p.Plant.Dir != want {
			t.Errorf("plant.dir = %q gives %+v, %v, want %s", dir, p, err, want)
		}
	}
	for _, path := range []string{"absent.toml", "testdata"} {
		_, err = Load(path)
		checkError(t, err, path+": cannot read the problem file")
	}
}

func FuzzParse(f *testing.F) {
	f.Add(fullText(f), "state.T.limit=[0,target]")
	f.Add("[plant]\ngym = 'a'\nkwargs = {a = [1, 2.0, {b = 'c'}], d = {}}", "learn.base.a0=1e3")
	f.Fuzz(func(t *testing.T, text, set string) {
		for _, set := range [][]string{nil, {set}} {
			p, err := Parse("p.toml", []byte(text), set...)
			if err == nil {
				checkEqual(t, parse(t, string(p.TOML())), p)
			} else if !bad.IsInput(err) {
				t.Errorf("not an input error: %v", err)
			}
		}
	})
}
