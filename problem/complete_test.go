package problem

import (
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func complete(t *testing.T, p *Problem) *Problem {
	t.Helper()
	q, err := p.Complete()
	if err != nil {
		t.Fatal(err)
	}
	return q
}

func minimal() *Problem {
	return &Problem{States: []State{{Name: "x"}}, Actions: []Action{{Name: "u", From: "2*v"}}}
}

func TestCompleteFillsDefaults(t *testing.T) {
	checkEqual(t, complete(t, minimal()), &Problem{
		States:  []State{{Name: "x", Column: "x"}},
		Actions: []Action{{Name: "u", From: "2*v"}},
		Plant:   Plant{EpisodeSteps: 200, Timeout: 30, ResetTimeout: 300},
		Model:   Model{Members: 5, Hidden: []int{64, 64}, Noise: "gaussian"},
		Planner: Planner{Kind: "auto", Value: "auto", Population: 64, Iterations: 3, Particles: 5, Hold: 1, Smoothness: 2, Precision: "auto"},
		Learn:   Learn{BaseSteps: 200, RetrainEvery: new(50), Background: new(false), MaxRows: 100_000},
	})
}

func TestDefaultsThatDependOnOtherSettings(t *testing.T) {
	p := minimal()
	p.Step, p.Plant.Command = 60, []string{"rig"}
	if q := complete(t, p); q.Learn.Random || !*q.Learn.Background || q.Plant.Timeout != 120 {
		t.Errorf("with a slow command:\n%s", q.TOML())
	}
	p.Plant = Plant{Gym: "Hopper-v5"}
	if q := complete(t, p); !q.Learn.Random || *q.Learn.Background || q.Plant.EpisodeSteps != 0 {
		t.Errorf("with an environment:\n%s", q.TOML())
	}
	p.Learn.Base = map[string]string{"u": "-x"}
	if complete(t, p).Learn.Random {
		t.Error("the base policy is random, though it has formulas")
	}
	q := complete(t, full())
	if q.Planner.Particles != 8 || !slices.Equal(q.Actions[1].Values, []float64{0, 0.5, 1}) || *q.Learn.RetrainEvery != 0 || *q.Learn.Background {
		t.Errorf("with every setting:\n%s", q.TOML())
	}
}

// erase sets to zero all that can be reached from v.
func erase(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		erase(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			erase(v.Field(i))
		}
	case reflect.Slice:
		for i := range v.Len() {
			erase(v.Index(i))
		}
	case reflect.Map:
		for _, value := range v.Seq2() {
			erase(value)
		}
		v.Clear()
	}
	if v.CanSet() {
		v.SetZero()
	}
}

func TestCompleteSharesNothing(t *testing.T) {
	gym := func() *Problem {
		return &Problem{Plant: Plant{Gym: "Ant-v5", Kwargs: map[string]any{"a": []float64{1}, "b": map[string]any{"c": 2}}}}
	}
	for _, build := range []func() *Problem{full, gym} {
		p := build()
		erase(reflect.ValueOf(complete(t, p)))
		checkEqual(t, p, build())
	}
}

func TestCompleteChecksLiterals(t *testing.T) {
	for want, change := range map[string]func(p *Problem){
		"model.members: must be from 1 to 64, found -1":  func(p *Problem) { p.Model.Members = -1 },
		"planner.particles: must be from 1 to 1024":      func(p *Problem) { p.Planner.Particles = math.MaxInt },
		"step: must be from 0":                           func(p *Problem) { p.Step = math.NaN() },
		"state.x.range: expected a finite number":        func(p *Problem) { p.States[0].Range = []float64{0, math.NaN()} },
		"state.x.limit: expected two entries":            func(p *Problem) { p.States[0].Limit = []Bound{{}} },
		"planner.max_novelty: past it the fallback acts": func(p *Problem) { p.Planner.MaxNovelty = 3 },
		"learn.base: the base policy is random or":       func(p *Problem) { p.Learn = Learn{Random: true, Base: map[string]string{"u": "0"}} },
		"plant.kwargs: may hold only":                    func(p *Problem) { p.Plant = Plant{Gym: "a", Kwargs: map[string]any{"f": erase}} },
	} {
		p := minimal()
		change(p)
		_, err := p.Complete()
		checkError(t, err, want)
	}
}

func TestSignalAt(t *testing.T) {
	p := full()
	for step, want := range map[int]float64{0: 40, 99: 40, 100: 55, 199: 55, 200: 40, 300: 55} {
		if got, ok := p.Setpoints[0].At(step); !ok || got != want {
			t.Errorf("at step %d: got %v, want %v", step, got, want)
		}
	}
	if _, ok := p.Setpoints[1].At(0); ok {
		t.Error("a setpoint with no value has one")
	}
}

func TestTheReferenceCoversEveryKey(t *testing.T) {
	page, err := os.ReadFile("../docs/problem-file.md")
	if err != nil {
		t.Fatal(err)
	}
	buses, err := os.ReadFile("../docs/buses.md")
	if err != nil {
		t.Fatal(err)
	}
	p := parse(t, guarded)
	p.Inputs, p.Parameters, p.Tables = make([]DerivedInput, 1), make([]Parameter, 1), make([]Table, 1)
	all := p.settings()
	for _, g := range p.groups() {
		all = append(all, g.settings(0)...)
	}
	for _, s := range p.sections() {
		all = append(all, s.settings...)
	}
	onBus := append(keys(slices.Concat(p.Bus.settings(), new(Tag).settings())), "readback")
	for _, key := range keys(all) {
		if !strings.Contains(string(page), "| `"+key+"` |") && !(slices.Contains(onBus, key) && strings.Contains(string(buses), "`"+key+"`")) {
			t.Errorf("the key %s has no row", key)
		}
	}
	_, example, _ := strings.Cut(string(page), "```toml")
	example, _, _ = strings.Cut(example, "```")
	parse(t, example)
}

func TestKwargsMayBeInfinite(t *testing.T) {
	p, err := Parse("ant.toml", []byte("plant = {gym = 'Ant-v5', kwargs = {healthy_z_range = [0.2, inf]}}"), "plant.kwargs.floor=-inf")
	if err != nil {
		t.Fatal(err)
	}
	again, err := Parse("written", p.TOML())
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]any{"healthy_z_range": []any{0.2, math.Inf(1)}, "floor": math.Inf(-1)}
	if !reflect.DeepEqual(again.Plant.Kwargs, want) {
		t.Errorf("got %v, want %v", again.Plant.Kwargs, want)
	}
	want["self"] = want
	if _, err := (&Problem{Plant: Plant{Gym: "Ant-v5", Kwargs: want}}).Complete(); err == nil {
		t.Error("a table that holds itself was accepted")
	}
}
