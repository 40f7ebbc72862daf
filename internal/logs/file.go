package logs

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/wary/wary/internal/bad"
	"github.com/wary/wary/internal/formula"
	"github.com/wary/wary/internal/table"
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
	signal       *problem.Signal // of a disturbance or a setpoint

	values []float64 // one for each row of a file; nil if the file has none
}

func variables(p *problem.Problem, columns map[string]string) ([]variable, error) {
	var vars []variable
	for _, s := range p.States {
		vars = append(vars, variable{role: state, name: s.Name, column: s.Column, from: s.From, angle: s.Angle})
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

// A file is one log's columns, in the order of time.
type file struct {
	account
	table *table.Table
	frame *table.Frame
	asked []*table.Column

	states, inputs, setpoints []variable

	time               []float64 // seconds; nil if rows are a step apart
	unit               string    // of the times in the file, if they are numbers
	episode            *table.Column
	step               *table.Column // these three are in a run's transitions.csv only
	reward, terminated *table.Column
	reversed           bool // the file has its newest row first
	warnings           []string
}

func (f *file) warnf(format string, args ...any) {
	f.warnings = append(f.warnings, f.path+": "+fmt.Sprintf(format, args...))
}

func open(path string, s problem.Log) (*file, error) {
	t, err := table.Open(path, table.Settings{Decimal: s.Decimal, DateOrder: s.DateOrder, Sheet: s.Sheet})
	if err != nil {
		return nil, err
	}
	return &file{account: account{path: path, clock: "no time column"}, table: t}, nil
}

// ask adds a column to those that will be read.
func (f *file) ask(index int, kind table.Kind, from, to int) *table.Column {
	for _, c := range f.asked {
		if c.Index == index && c.Kind == kind && c.To == to {
			return c
		}
	}
	c := &table.Column{Index: index, Kind: kind, From: from, To: to}
	f.asked = append(f.asked, c)
	return c
}

// exactly returns the index of the column with this very heading, or -1.
func (f *file) exactly(name string) int {
	return slices.IndexFunc(f.table.Headings, func(h table.Heading) bool { return h.Name == name })
}

func (f *file) isRun() bool { return f.exactly("run.episode") >= 0 }

// need is Find for a column that a setting names.
func (f *file) need(setting, name string) (int, error) {
	i, err := f.table.Find(name)
	if err == nil && i < 0 {
		err = bad.Input("%s: no column %q for %s%s", f.path, name, setting, f.table.Hint(name))
	}
	return i, err
}

func load(path string, s problem.Log, vars []variable, o Options) (*file, error) {
	f, err := open(path, s)
	if err != nil {
		return nil, err
	}
	defer f.table.Close()

	vars = slices.Clone(vars)
	sources := make([]*source, len(vars))
	for i, v := range vars {
		if sources[i], err = f.bind(v, o); err != nil {
			return nil, err
		}
	}
	var times timeColumns
	if f.isRun() {
		f.askRun(o)
	} else if times, err = f.askTime(s, o); err != nil {
		return nil, err
	} else if err = f.askEpisode(s, o); err != nil {
		return nil, err
	}
	if err := f.checkShared(vars, sources, times); err != nil {
		return nil, err
	}

	if f.frame, err = f.table.Read(f.asked); err != nil {
		return nil, err
	}
	f.rows = len(f.frame.Line)
	f.from, f.to = min(o.From, f.rows), min(o.To, f.rows)
	if f.from == f.to {
		return nil, bad.Input("%s: the file has %s, so there are none from row %d on", path, count(f.rows, "data row"), o.From)
	}
	if o.To > f.rows && o.To < math.MaxInt {
		f.warnf("--rows ends at %d, but the file has %s", o.To, count(f.rows, "data row"))
	}
	for _, c := range f.asked {
		if err := cmp.Or(c.Bad, c.Doubt); err != nil && c.Kind != table.Times {
			return nil, err
		}
	}
	if err := f.setTime(times, s); err != nil {
		return nil, err
	}
	for i, v := range vars {
		if sources[i] != nil {
			v.values = sources[i].values(f.rows)
		}
		switch v.role {
		case state:
			f.states = append(f.states, v)
		case setpoint:
			f.setpoints = append(f.setpoints, v)
		default:
			f.inputs = append(f.inputs, v)
		}
	}
	if f.newestFirst() {
		if o.Blind {
			return nil, bad.Input("%s: the newest row comes first; sort the log oldest first to predict from it", path)
		}
		f.reverse()
	}
	return f, nil
}

func (f *file) askRun(o Options) {
	ask := func(name string, kind table.Kind) *table.Column {
		if i := f.exactly(name); i >= 0 {
			return f.ask(i, kind, o.From, o.To)
		}
		return nil
	}
	f.clock = "a run's own record"
	f.episode, f.step = ask("run.episode", table.Labels), ask("run.step", table.Numbers)
	f.reward, f.terminated = ask("run.reward", table.Numbers), ask("run.terminated", table.Numbers)
}

func (f *file) askEpisode(s problem.Log, o Options) error {
	if s.Episode == "" {
		if i := slices.IndexFunc(f.table.Headings, looksLikeEpisode); i >= 0 && !f.isAsked(i) {
			f.warnf("%s does not split episodes; set log.episode if it should", f.table.Describe(i))
		}
		return nil
	}
	i, err := f.need("log.episode", s.Episode)
	if err == nil {
		f.episode = f.ask(i, table.Labels, o.From, o.To)
	}
	return err
}

func (f *file) isAsked(index int) bool {
	return slices.ContainsFunc(f.asked, func(c *table.Column) bool { return c.Index == index })
}

// A source is a column, or a formula over some.
type source struct {
	columns []*table.Column
	formula *formula.Formula
	loose   bool // the column's heading is not quite the name asked for
}

// bind finds a variable's source, which is nil for a signal that can do without.
func (f *file) bind(v variable, o Options) (*source, error) {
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
// cell, or has no finite result, gives a missing value.
func (s *source) values(rows int) []float64 {
	if s.formula == nil {
		return s.columns[0].Values
	}
	values, cells := make([]float64, rows), make([]float64, len(s.columns))
	for r := range values {
		for i, c := range s.columns {
			cells[i] = c.Values[r]
		}
		if values[r] = s.formula.Eval(cells); math.IsInf(values[r], 0) {
			values[r] = math.NaN()
		}
	}
	return values
}

// reverse puts the oldest row first.
func (f *file) reverse() {
	f.warnf("the newest row comes first, so the rows were read from the bottom up")
	f.reversed = true
	columns := [][]float64{f.time}
	if f.episode != nil {
		columns = append(columns, f.episode.Values)
	}
	for _, v := range slices.Concat(f.states, f.inputs, f.setpoints) {
		columns = append(columns, v.values)
	}
	done := map[*float64]bool{} // variables may share a column
	for _, c := range columns {
		if c != nil && !done[&c[0]] {
			done[&c[0]] = true
			slices.Reverse(c)
		}
	}
	slices.Reverse(f.frame.Line)
	for i, r := range f.frame.Repeats {
		f.frame.Repeats[i] = f.rows - r
	}
	slices.Reverse(f.frame.Repeats)
}

// dataRow converts between a row in the order of time and a data row of the file.
func (f *file) dataRow(r int) int {
	if f.reversed {
		return f.rows - 1 - r
	}
	return r
}
