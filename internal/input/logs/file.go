package logs

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/table"
	"github.com/wary/wary/problem"
)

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
	if _, known := unitSeconds[s.TimeUnit]; !known && s.TimeUnit != "" {
		return nil, bad.Input("log.time_unit: unknown unit %q%s", s.TimeUnit, bad.Hint(s.TimeUnit, slices.Sorted(maps.Keys(unitSeconds))))
	}
	t, err := table.Open(path, table.Settings{Decimal: s.Decimal, DateOrder: s.DateOrder, Sheet: s.Sheet, Missing: s.Missing})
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
		vars[i].ages = f.askAges(v, o)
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
	if o.Blind { // not even a fault in a later state may count
		for _, v := range f.states {
			for r := o.Anchor; r < len(v.values); r++ {
				v.values[r] = math.NaN()
			}
		}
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

// reverse puts the oldest row first.
func (f *file) reverse() {
	f.warnf("the newest row comes first, so the rows were read from the bottom up")
	f.reversed = true
	columns := [][]float64{f.time}
	if f.episode != nil {
		columns = append(columns, f.episode.Values)
	}
	for _, v := range slices.Concat(f.states, f.inputs, f.setpoints) {
		if columns = append(columns, v.values); v.ages != nil {
			columns = append(columns, v.ages.Values)
		}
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
