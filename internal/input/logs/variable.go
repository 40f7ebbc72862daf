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

	shift         int
	fill, quality string
	maxAge        float64

	names   []string         // of its columns; none if it is never measured
	formula *formula.Formula // of those; nil for a plain column

	columns []*table.Column // in one file, for each of names; nil where it has none
	loose   bool            // the column's heading is not quite the name asked for
	values  []float64       // one for each row of a file; nil if the file has none
	ages    *table.Column   // by how many rows each is late; nil if none is
	held    bool            // some rows have an earlier row's value
}

// paces reports whether the variable is a state that must be read in every row.
func (v *variable) paces() bool { return v.role == state && v.estimated == nil && v.fill != hold }

// optional reports whether the variable can do without a column.
func (v *variable) optional() bool {
	if v.signal == nil || v.overridden {
		return false
	}
	_, valued := v.signal.At(0)
	return valued || v.role == setpoint
}

func variables(p *problem.Problem, columns map[string]string) ([]variable, error) {
	var vars []variable
	for _, s := range p.States {
		vars = append(vars, variable{role: state, name: s.Name, column: s.Column, from: s.From, angle: s.Angle,
			shift: s.Shift, fill: s.Fill, maxAge: s.MaxAge, quality: s.Quality})
		if s.Estimated() {
			vars[len(vars)-1].estimated = &s
		}
	}
	for _, a := range p.Actions {
		vars = append(vars, variable{role: action, name: a.Name, column: a.Column, from: a.From,
			shift: a.Shift, fill: a.Fill, maxAge: a.MaxAge, quality: a.Quality})
	}
	for i, s := range slices.Concat(p.Disturbances, p.Setpoints) {
		vars = append(vars, variable{role: disturbance, name: s.Name, column: s.Column, from: s.From, signal: &s,
			shift: s.Shift, fill: s.Fill, maxAge: s.MaxAge, quality: s.Quality})
		if i >= len(p.Disturbances) {
			vars[len(vars)-1].role = setpoint
		}
	}
	var names []string
	for i, v := range vars {
		if names = append(names, v.name); v.column == v.name {
			vars[i].column = "" // only the default
		}
		if v.maxAge > 0 {
			vars[i].fill = hold
		}
	}
	for _, name := range slices.Sorted(maps.Keys(columns)) {
		i := slices.Index(names, name)
		if i < 0 {
			return nil, bad.Input("%s: the problem has no variable %q%s", bad.Field("Options.Columns"), name, bad.Hint(name, names))
		}
		vars[i].column, vars[i].from, vars[i].overridden = columns[name], "", true
	}
	for i := range vars {
		if err := vars[i].compile(); err != nil {
			return nil, bad.Input("%s %s: from: %w", vars[i].role, vars[i].name, err)
		}
	}
	return vars, nil
}

func (v *variable) compile() (err error) {
	switch {
	case v.estimated != nil && v.estimated.Measured == problem.Never:
	case v.from == "":
		v.names, v.formula = []string{cmp.Or(v.column, v.name)}, nil
	default:
		if v.names, err = formula.Names(v.from); err == nil {
			v.formula, err = formula.Compile(v.from, formula.Scope{Names: v.names})
		}
	}
	return err
}

// hasColumns reports whether the file is not long, since it lacks the column of
// tags that the settings name or, if they name none, has the variables as columns.
func (f *file) hasColumns(s problem.Log) bool {
	missing := func(name string) bool { i, err := f.table.Find(name); return i < 0 && err == nil }
	found, all := false, true
	for _, v := range f.vars {
		absent := slices.ContainsFunc(v.names, missing)
		found, all = found || v.names != nil && !(absent && missing(v.name)), all && (!absent || v.optional())
	}
	if s.Tag != nil {
		return found && slices.ContainsFunc(s.Tag, missing)
	}
	return all
}

// askTags asks for the variables' series in a long file.
func (f *file) askTags() (err error) {
	f.long.Wanted = []string{}
	quality := ""
	for _, v := range f.vars {
		f.long.Wanted = append(append(f.long.Wanted, v.names...), v.name)
		if v.quality != noQuality {
			quality = cmp.Or(quality, v.quality)
		} else {
			f.long.Unflagged = append(f.long.Unflagged, v.names...)
		}
	}
	f.long.Flags, err = f.askFlags(f.long.Value, quality)
	return err
}

// bind finds the variables' columns: before a file is read or, if it is long, after.
func (f *file) bind(o Options) error {
	for i := range f.vars {
		v := &f.vars[i]
		if f.answersToName(v, o) {
			v.column, v.from, v.names, v.formula = "", "", []string{v.name}, nil
		}
		want := table.Column{From: o.From, To: o.To}
		if v.role == state && o.Blind {
			want.To = min(o.To, o.Anchor)
		}
		v.columns = make([]*table.Column, len(v.names))
		for k, name := range v.names {
			index, err := f.names().Find(name)
			switch {
			case err != nil:
				return err
			case index < 0:
			case f.long != nil:
				v.columns[k] = f.long.Series[index]
				f.warnOfNamesakes(index)
			default:
				if want.Flags, err = f.askFlags(index, v.quality); err != nil {
					return err
				}
				h := f.table.Headings[index]
				want.Index, v.loose = index, h.Name != name && h.Stem != name && name != fmt.Sprint(index+1)
				v.columns[k] = f.ask(want)
			}
		}
		if f.long == nil {
			v.ages = f.askAges(*v, o)
		}
	}
	return nil
}

// answersToName reports whether a variable is read by its name, whatever its column:
// in a run's record, and where a model's column is not in a log that has the name.
func (f *file) answersToName(v *variable, o Options) bool {
	if v.overridden || v.names == nil {
		return false
	}
	if f.isRun || v.column == "" || !o.Fitted && !o.Blind {
		return f.isRun
	}
	column, err := f.names().Find(v.column)
	name, _ := f.names().Find(v.name)
	if column >= 0 || err != nil || name < 0 {
		return false
	}
	f.warnf("no column %q for %s %s, so it is read from %s", v.column, v.role, v.name, f.names().Describe(name))
	return true
}

// checkShared refuses a loose match with a column that has another use, so that
// a state T is never read from the time t.
func (f *file) checkShared(times timeColumns) error {
	plain := func(v variable) bool { return v.formula == nil && len(v.columns) == 1 && v.columns[0] != nil }
	for _, v := range f.vars {
		if !plain(v) || !v.loose {
			continue
		}
		index := v.columns[0].Index
		other := slices.IndexFunc(f.vars, func(o variable) bool { return o.name != v.name && plain(o) && o.columns[0].Index == index })
		use := ""
		if other >= 0 {
			use = f.vars[other].name
		} else if times.main != nil && times.main.Index == index || times.main == nil && f.table.Headings[index].Name == "t" {
			use = "the time"
		}
		if use != "" {
			return bad.Input("%s: %s could be %s %s or %s; say which with its column, or %s", f.path, f.table.Describe(index), v.role, v.name, use, bad.Field("Options.Columns[%q]", v.name))
		}
	}
	return nil
}

// evaluate returns the variable's value in each row, from its columns. A formula that
// meets a missing cell, or whose result is out of bounds, gives a missing value.
func (v *variable) evaluate(columns [][]float64, rows int) []float64 {
	if v.formula == nil {
		return columns[0]
	}
	values, cells := make([]float64, rows), make([]float64, len(columns))
	for r := range values {
		for i, c := range columns {
			cells[i] = c[r]
		}
		if values[r] = v.formula.Eval(cells); math.Abs(values[r]) > table.MaxValue {
			values[r] = math.NaN()
		}
	}
	return values
}

// setValues gives each variable its value in each row, and sorts them by role.
func (f *file) setValues(step float64, o Options) {
	for i := range f.vars {
		if v := &f.vars[i]; !f.aligned && v.isLogged() && !slices.Contains(v.columns, nil) {
			columns := make([][]float64, len(v.columns))
			for k, c := range v.columns {
				columns[k] = f.fillRows(v, c.Values, step)
			}
			v.values = v.evaluate(columns, f.rows)
		}
	}
	f.shift()
	for _, v := range f.vars {
		switch v.role {
		case state:
			for r := o.Anchor; o.Blind && r < len(v.values); r++ { // not even a fault in a later state may count
				v.values[r] = math.NaN()
			}
			f.states = append(f.states, v)
		case setpoint:
			f.setpoints = append(f.setpoints, v)
		default:
			f.inputs = append(f.inputs, v)
		}
	}
}

// isLogged is false for a state that is never measured.
func (v *variable) isLogged() bool { return v.names != nil || v.formula != nil }
