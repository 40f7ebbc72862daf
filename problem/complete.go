package problem

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"

	"github.com/wary/wary/internal/base/bad"
)

// Complete checks p, as [Parse] checks a file, and returns a deep copy with every
// default filled in. Completing that copy changes nothing.
//
// The defaults that depend on data or on the plant stay zero: Model.History,
// Planner.Horizon, Learn.Updates, and Plant.EpisodeSteps with Gym. Learn.Random becomes true only
// for a built-in task or a Gymnasium environment, where nothing can be damaged.
func (p *Problem) Complete() (*Problem, error) {
	if p == nil {
		return nil, bad.Input("the problem is nil")
	}
	q, f := p.complete("")
	if f != nil {
		return nil, bad.Input("%s", f)
	}
	return q, nil
}

// complete reads the files of tables from dir, which may be noFiles.
func (p *Problem) complete(dir string) (*Problem, *fault) {
	q := p.clone()
	var err error
	if q.Plant.Kwargs, err = cloneKwargs(p.Plant.Kwargs); err != nil {
		return nil, at("plant.kwargs").fault("%v", err)
	}
	q.fillDefaults()
	return q, q.check(dir)
}

// clone copies all but Plant.Kwargs.
func (p *Problem) clone() *Problem {
	q := *p
	q.DoneReward = clonePointer(p.DoneReward)
	q.States = cloneEach(p.States, func(s *State) {
		s.Range, s.Limit, s.Start = cloneSlice(s.Range), cloneSlice(s.Limit), clonePointer(s.Start)
		s.StuckAfter, s.Input = clonePointer(s.StuckAfter), clonePointer(s.Input)
	})
	q.Actions = cloneEach(p.Actions, func(a *Action) {
		a.Range, a.MovingRange, a.Values = cloneSlice(a.Range), cloneSlice(a.MovingRange), cloneSlice(a.Values)
		a.Safe, a.MinSteps = clonePointer(a.Safe), cloneSlice(a.MinSteps)
		a.Raises, a.Lowers, a.Input = cloneSlice(a.Raises), cloneSlice(a.Lowers), clonePointer(a.Input)
	})
	detach := func(s *Signal) {
		s.Value, s.Schedule = clonePointer(s.Value), cloneSlice(s.Schedule)
		s.Range, s.StuckAfter, s.Input = cloneSlice(s.Range), clonePointer(s.StuckAfter), clonePointer(s.Input)
	}
	q.Disturbances, q.Setpoints = cloneEach(p.Disturbances, detach), cloneEach(p.Setpoints, detach)
	q.Constraints, q.Plant.Command = cloneSlice(p.Constraints), cloneSlice(p.Plant.Command)
	q.Define, q.Inputs = cloneMap(p.Define), cloneSlice(p.Inputs)
	q.Parameters = cloneEach(p.Parameters, func(k *Parameter) { k.Value, k.Range = clonePointer(k.Value), cloneSlice(k.Range) })
	q.Tables = cloneEach(p.Tables, func(t *Table) {
		t.Columns, t.Rows = cloneSlice(t.Columns), cloneEach(t.Rows, func(row *[]float64) { *row = cloneSlice(*row) })
	})
	q.Model.Hidden, q.Log.Missing = cloneSlice(p.Model.Hidden), cloneSlice(p.Log.Missing)
	q.Log.Tag = cloneSlice(p.Log.Tag)
	q.Learn.RetrainEvery, q.Learn.Background = clonePointer(p.Learn.RetrainEvery), clonePointer(p.Learn.Background)
	q.Planner.Curiosity = clonePointer(p.Planner.Curiosity)
	q.Learn.Base, q.Learn.Dither = cloneMap(p.Learn.Base), cloneMap(p.Learn.Dither)
	return &q
}

// cloneSlice returns nil for an empty slice, so that unset has one form.
func cloneSlice[T any](s []T) []T { return append([]T(nil), s...) }

func cloneMap[T any](m map[string]T) map[string]T {
	if len(m) == 0 {
		return nil
	}
	return maps.Clone(m)
}

func cloneEach[T any](s []T, detach func(*T)) []T {
	s = cloneSlice(s)
	for i := range s {
		detach(&s[i])
	}
	return s
}

func clonePointer[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}

// cloneKwargs copies by way of TOML, so the copy has the types that a file gives.
func cloneKwargs(table map[string]any) (map[string]any, error) {
	if len(table) == 0 {
		return nil, nil
	}
	if isPlain(reflect.ValueOf(table), maxNesting) {
		if d, err := newDocument("", []byte("v = "+writeKwargs(table))); err == nil {
			if clone, _ := d.root["v"].(map[string]any); len(clone) == len(table) {
				return clone, nil
			}
		}
	}
	return nil, errors.New("may hold only text, numbers other than nan, true, false, lists and tables")
}

// isPlain reports whether a value can reach Python. The depth stops it on a
// table that holds itself.
func isPlain(v reflect.Value, depth int) bool {
	switch v.Kind() {
	case reflect.Interface:
		return isPlain(v.Elem(), depth)
	case reflect.Slice, reflect.Array, reflect.Map:
		for _, entry := range v.Seq2() {
			if depth == 0 || !isPlain(entry, depth-1) {
				return false
			}
		}
		return true
	case reflect.String, reflect.Bool:
		return true
	}
	return v.CanInt() || v.CanUint() || v.CanFloat() && !math.IsNaN(v.Float())
}

func (p *Problem) fillDefaults() {
	defaultColumn := func(column *string, name, from string) {
		if from == "" {
			fill(column, name)
		}
	}
	for i, s := range p.States {
		if s.Measured != Never {
			defaultColumn(&p.States[i].Column, s.Name, s.From)
		}
	}
	for i, a := range p.Actions {
		defaultColumn(&p.Actions[i].Column, a.Name, a.From)
		p.Actions[i].sortValues()
		if a.Safe != nil {
			fill(&p.Actions[i].Fallback, writeNumber(*a.Safe))
		}
	}
	for i := range p.Constraints {
		fill(&p.Constraints[i].Name, "constraint"+strconv.Itoa(i+1))
	}
	for i := range p.Inputs {
		fill(&p.Inputs[i].Name, "input"+strconv.Itoa(i+1))
	}
	for i, k := range p.Parameters {
		if len(k.Range) == 2 {
			fill(&p.Parameters[i].Value, new((k.Range[0]+k.Range[1])/2))
		}
	}
	for _, signals := range [][]Signal{p.Disturbances, p.Setpoints} {
		for i, s := range signals {
			defaultColumn(&signals[i].Column, s.Name, s.From)
		}
	}
	for _, o := range p.options() {
		*o.value = cmp.Or(canonical(*o.value), o.preset)
	}

	if p.Plant.Gym == "" {
		fill(&p.Plant.EpisodeSteps, 200)
	}
	fill(&p.Plant.Timeout, max(30, 2*p.Step))
	fill(&p.Plant.ResetTimeout, 300)

	if p.Known() && p.Fitted() == nil && p.Reward != "" {
		fill(&p.Model.Members, 1)
	}
	fill(&p.Model.Members, 5)
	if p.Model.Hidden == nil {
		p.Model.Hidden = []int{64, 64}
	}

	fill(&p.Planner.Population, 64)
	fill(&p.Planner.Iterations, 3)
	fill(&p.Planner.Particles, p.Model.Members)
	if extra := p.Planner.Particles % p.Model.Members; extra > 0 {
		p.Planner.Particles += p.Model.Members - extra
	}
	fill(&p.Planner.Hold, 1)
	fill(&p.Planner.Smoothness, 2)

	if p.Learn.Base == nil && (p.Plant.Task != "" || p.Plant.Gym != "") {
		p.Learn.Random = true
	}
	fill(&p.Learn.BaseSteps, 200)
	fill(&p.Learn.RetrainEvery, new(50))
	fill(&p.Learn.Background, new(p.Plant.Command != nil))
	fill(&p.Learn.MaxRows, 100_000)
}

// sortValues puts Values in rising order, once each, and MinSteps in the same
// order. It leaves lists of unequal length as they are, for check to refuse.
func (a *Action) sortValues() {
	if a.MinSteps != nil && len(a.MinSteps) != len(a.Values) {
		return
	}
	steps := map[float64]int{}
	for i, n := range a.MinSteps {
		if earlier, repeated := steps[a.Values[i]]; !repeated || n > earlier {
			steps[a.Values[i]] = n
		}
	}
	slices.Sort(a.Values)
	a.Values = slices.Compact(a.Values)
	if a.MinSteps != nil {
		a.MinSteps = a.MinSteps[:len(a.Values)]
		for i, v := range a.Values {
			a.MinSteps[i] = steps[v]
		}
	}
}

func fill[T comparable](field *T, value T) { *field = cmp.Or(*field, value) }

// An option is a setting that takes one of a few words.
type option struct {
	key    string
	value  *string
	preset string
	valid  []string
}

func (p *Problem) options() []option {
	return append(p.Bus.options(), []option{
		{"plant.task", &p.Plant.Task, "", []string{"pendulum", "cartpole", "swingup", "heater"}},
		{"log.time_unit", &p.Log.TimeUnit, "", []string{"s", "ms", "us", "ns", "min", "h", "d"}},
		{"log.decimal", &p.Log.Decimal, "", []string{".", ","}},
		{"log.date_order", &p.Log.DateOrder, "", []string{"dmy", "mdy"}},
		{"model.noise", &p.Model.Noise, "gaussian", []string{"gaussian", "none"}},
		{"planner.kind", &p.Planner.Kind, "auto", []string{"auto", "icem", "cem", "mppi", "shooting", "ilqr", "base"}},
		{"planner.value", &p.Planner.Value, "auto", []string{"auto", "none", "lqr", "learned"}},
		{"planner.precision", &p.Planner.Precision, "auto", []string{"auto", "float32", "bf16", "int16", "fastest"}},
	}...)
}
