package logs

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/internal/input/table"
	"github.com/wary/wary/problem"
)

type role string

const (
	state       role = "state"
	action      role = "action"
	disturbance role = "disturbance"
	setpoint    role = "setpoint"
)

// A variable is one of the problem's, with where to look for it.
type variable struct {
	role         role
	name         string
	column, from string
	overridden   bool // column comes from Options.Columns
	angle        bool
	estimated    *problem.State  // of a state that may have no reading
	signal       *problem.Signal // of a disturbance or a setpoint

	values []float64     // one for each row of a file; nil if the file has none
	ages   *table.Column // by how many rows each is late; nil if none is
}

func variables(p *problem.Problem, columns map[string]string) ([]variable, error) {
	var vars []variable
	for _, s := range p.States {
		vars = append(vars, variable{role: state, name: s.Name, column: s.Column, from: s.From, angle: s.Angle})
		if s.Estimated() {
			vars[len(vars)-1].estimated = &s
		}
	}
	for _, a := range p.Actions {
		vars = append(vars, variable{role: action, name: a.Name, column: a.Column, from: a.From})
	}
	for _, s := range p.Disturbances {
		vars = append(vars, variable{role: disturbance, name: s.Name, column: s.Column, from: s.From, signal: &s})
	}
	for _, s := range p.Setpoints {
		vars = append(vars, variable{role: setpoint, name: s.Name, column: s.Column, from: s.From, signal: &s})
	}
	var names []string
	for i, v := range vars {
		if names = append(names, v.name); v.column == v.name {
			vars[i].column = "" // only the default
		}
	}
	for _, name := range slices.Sorted(maps.Keys(columns)) {
		i := slices.Index(names, name)
		if i < 0 {
			return nil, bad.Input("--column: the problem has no variable %q%s", name, bad.Hint(name, names))
		}
		vars[i].column, vars[i].from, vars[i].overridden = columns[name], "", true
	}
	return vars, nil
}

// A source is a column, or a formula over some.
type source struct {
	columns []*table.Column
	formula *formula.Formula
	loose   bool // the column's heading is not quite the name asked for
}

// bind finds a variable's source, which is nil for a signal that can do without.
func (f *file) bind(v variable, o Options) (*source, error) {
	if v.estimated != nil && v.estimated.Measured == problem.Never {
		return nil, nil
	}
	if f.isRun() && !v.overridden {
		v.column, v.from = "", ""
	}
	what, to := fmt.Sprintf("%s %s", v.role, v.name), o.To
	if v.role == state && o.Blind {
		to = min(to, o.Anchor)
	}
	s, names := new(source), []string{cmp.Or(v.column, v.name)}
	if v.from != "" {
		var err error
		if names, err = formula.Names(v.from); err == nil {
			s.formula, err = formula.Compile(v.from, formula.Scope{Names: names})
		}
		if err != nil {
			return nil, bad.Input("%s: from: %w", what, err)
		}
	}
	var indexes []int
	for _, name := range names {
		i, err := f.table.Find(name)
		if err != nil {
			return nil, err
		}
		if i < 0 {
			return nil, f.doWithout(v, what, name)
		}
		h := f.table.Headings[i]
		indexes, s.loose = append(indexes, i), h.Name != name && h.Stem != name && name != fmt.Sprint(i+1)
	}
	for _, i := range indexes {
		s.columns = append(s.columns, f.ask(i, table.Numbers, o.From, to))
	}
	return s, nil
}

// doWithout returns an error unless a variable can do without a column.
func (f *file) doWithout(v variable, what, column string) error {
	if v.signal != nil && !v.overridden {
		_, valued := v.signal.At(0)
		if v.role == setpoint && v.column == "" && v.from == "" {
			return nil
		}
		if valued || v.role == setpoint {
			f.warnf("no column %q for %s, so the problem's value or schedule applies", column, what)
			return nil
		}
	}
	hint := f.table.Hint(column)
	if v.column == "" && v.from == "" {
		hint = fmt.Sprintf(" (set its column, or pass --column %s=COLUMN)%s", v.name, hint)
	}
	return bad.Input("%s: no column %q for %s%s", f.path, column, what, hint)
}

// checkShared refuses a loose match with a column that has another use, so that
// a state T is never read from the time t.
func (f *file) checkShared(vars []variable, sources []*source, times timeColumns) error {
	plain := func(s *source) bool { return s != nil && s.formula == nil }
	for i, s := range sources {
		if !plain(s) || !s.loose {
			continue
		}
		index := s.columns[0].Index
		other := slices.IndexFunc(sources, func(o *source) bool { return o != s && plain(o) && o.columns[0].Index == index })
		use := ""
		if other >= 0 {
			use = vars[other].name
		} else if times.main != nil && times.main.Index == index || times.main == nil && f.table.Headings[index].Name == "t" {
			use = "the time"
		}
		if use != "" {
			return bad.Input("%s: %s could be %s %s or %s; say which with --column %[4]s=COLUMN", f.path, f.table.Describe(index), vars[i].role, vars[i].name, use)
		}
	}
	return nil
}

// values returns the source's value in each row. A formula that meets a missing
// cell, or whose result is out of bounds, gives a missing value.
func (s *source) values(rows int) []float64 {
	if s.formula == nil {
		return s.columns[0].Values
	}
	values, cells := make([]float64, rows), make([]float64, len(s.columns))
	for r := range values {
		for i, c := range s.columns {
			cells[i] = c.Values[r]
		}
		if values[r] = s.formula.Eval(cells); math.Abs(values[r]) > table.MaxValue {
			values[r] = math.NaN()
		}
	}
	return values
}
