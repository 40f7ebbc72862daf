// Package wire reads the JSON form of an observation, which a plant process
// and an HTTP client share.
package wire

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/problem"
)

// An Observation has the fields of a plant.Observation, and converts to one.
type Observation struct {
	State       []float64
	Age         []int
	Disturbance [][]float64
	Setpoint    [][]float64
	Table       [][][]float64
	Applied     []float64
	Reward      *float64
	Time        *float64
	Seq         *int64
	First       bool
	Terminated  bool
	Truncated   bool
	Plan        bool
	NoLearn     bool
	Withheld    bool
}

// A Decoder reads one problem's messages. It is safe for concurrent use.
type Decoder struct {
	// Lenient ignores keys and variables that the problem does not name, so
	// that one plant can serve several problems.
	Lenient bool

	state, disturbance, setpoint, table, applied group

	states []problem.State
	tables []problem.Table
	step   float64
}

var keys = []string{"state", "disturbance", "setpoint", "table", "applied", "reward", "time", "seq", "first", "terminated", "truncated", "plan", "learn", "permit"}

// A group is a key whose value is an object of variables.
type group struct {
	key      string
	names    []string
	required []bool
}

func (g *group) add(name string, required bool) {
	g.names, g.required = append(g.names, name), append(g.required, required)
}

// NewDecoder returns a strict decoder. It requires every state that is always
// measured, and every disturbance for which the problem has no value or schedule.
func NewDecoder(p *problem.Problem) *Decoder {
	d := &Decoder{
		state: group{key: "state"}, disturbance: group{key: "disturbance"},
		setpoint: group{key: "setpoint"}, applied: group{key: "applied"},
		table: group{key: "table"}, states: p.States, tables: p.Tables, step: p.Step,
	}
	for _, s := range p.States {
		d.state.add(s.Name, !s.Estimated())
	}
	for _, s := range p.Disturbances {
		_, known := s.At(0)
		d.disturbance.add(s.Name, !known)
	}
	for _, s := range p.Setpoints {
		d.setpoint.add(s.Name, false)
	}
	for _, t := range p.Tables {
		d.table.add(t.Name, false)
	}
	for _, a := range p.Actions {
		d.applied.add(a.Name, false)
	}
	return d
}

// Decode reads a message into new slices, in the problem's order. A key that is
// null counts as left out, but only a state that is not always measured may be null.
// Errors are [bad.Input] and name the field. The caller limits the size of line.
func (d *Decoder) Decode(line []byte) (Observation, error) {
	fields, err := parse(line)
	if err != nil {
		return Observation{}, err
	}
	r := reader{fields: fields, lenient: d.Lenient}
	r.refuseUnknown(fields, keys, "")
	maps.DeleteFunc(fields, func(_ string, raw json.RawMessage) bool { return string(raw) == "null" })
	seq, time := optional(&r, "seq", integer), optional(&r, "time", number)
	state, age := r.states(d, seq, time)
	m := Observation{
		State:       state,
		Age:         age,
		Time:        time,
		Seq:         seq,
		Disturbance: variables(&r, d.disturbance, alike(list), nil),
		Setpoint:    variables(&r, d.setpoint, alike(list), nil),
		Table:       r.tables(d.table, d.tables),
		Applied:     variables(&r, d.applied, alike(number), math.NaN()),
		Reward:      optional(&r, "reward", number),
		First:       r.flag("first"),
		Terminated:  r.flag("terminated"),
		Truncated:   r.flag("truncated"),
		Plan:        r.flag("plan"),
		NoLearn:     r.denied("learn"),
		Withheld:    r.denied("permit"),
	}
	if r.err != nil {
		return Observation{}, r.err
	}
	return m, nil
}

// A reader takes a message apart and remembers the first fault.
type reader struct {
	fields  object
	lenient bool
	err     error
}

func (r *reader) fail(format string, args ...any) {
	if r.err == nil {
		r.err = bad.Input(format, args...)
	}
}

func (r *reader) refuseUnknown(o object, known []string, prefix string) {
	if r.lenient {
		return
	}
	if extra := unknown(o, known); len(extra) > 0 {
		r.fail("unknown field %q%s", prefix+Excerpt(extra[0], shown), bad.Hint(extra[0], known))
	}
}

// variables reads a group, with absent in place of an optional variable that
// is left out. It returns nil if the whole group is.
func variables[T any](r *reader, g group, read func(i int, raw json.RawMessage) (T, error), absent T) []T {
	var given object
	raw, ok := r.fields[g.key]
	switch {
	case !ok && !slices.Contains(g.required, true):
		return nil
	case ok && json.Unmarshal(raw, &given) != nil:
		r.fail("%s %v", g.key, mismatch("an object of names and values", raw))
	}
	r.refuseUnknown(given, g.names, g.key+".")
	values := make([]T, len(g.names))
	for i, name := range g.names {
		values[i] = absent
		if raw, ok := given[name]; ok {
			var err error
			if values[i], err = read(i, raw); err != nil {
				r.fail("%s.%s %v", g.key, name, err)
			}
		} else if g.required[i] && r.err == nil {
			r.fail("%s.%s is missing%s", g.key, name, instead(unknown(given, g.names)))
		}
	}
	return values
}

// alike reads each variable of a group in the same way.
func alike[T any](read func(json.RawMessage) (T, error)) func(int, json.RawMessage) (T, error) {
	return func(_ int, raw json.RawMessage) (T, error) { return read(raw) }
}

func optional[T any](r *reader, key string, read func(json.RawMessage) (T, error)) *T {
	raw, ok := r.fields[key]
	if !ok {
		return nil
	}
	v, err := read(raw)
	if err != nil {
		r.fail("%s %v", key, err)
	}
	return &v
}

func (r *reader) flag(key string) bool {
	v := optional(r, key, boolean)
	return v != nil && *v
}

// denied reads a flag that is true unless it is given.
func (r *reader) denied(key string) bool {
	v := optional(r, key, boolean)
	return v != nil && !*v
}

// unknown returns the keys of o that are not known, sorted.
func unknown(o object, known []string) []string {
	o = maps.Clone(o)
	for _, name := range known {
		delete(o, name)
	}
	return slices.Sorted(maps.Keys(o))
}

// instead points at the names that came in place of a missing one.
func instead(extra []string) string {
	if len(extra) == 0 {
		return ""
	}
	return " (the problem does not name " + Excerpt(strings.Join(extra, ", "), shown) + ")"
}
