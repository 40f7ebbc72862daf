package logs

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/table"
	"github.com/wary/wary/problem"
)

// A file is one log's columns: as they were read or, once aligned, from one or
// more files on common rows.
type file struct {
	account
	table *table.Table // nil once aligned
	long  *table.Long  // nil unless it has a row for each tag and time
	frame *table.Frame
	asked []*table.Column
	flags []int // the columns that may hold quality flags; nil until they are needed

	vars                      []variable
	states, inputs, setpoints []variable // vars by role, once they have values

	time        []float64 // seconds; nil if rows are a step apart
	timeIndex   int       // of its column
	unit        string    // of the times in the file, if they are numbers
	guessesUnit bool      // a draft can show its guess, so it need not keep to seconds
	dayless     bool      // they are times of day
	pens        []pen     // nil unless columns have their own times
	side        int       // 1 if values stand to the right of their times, and -1 if to the left

	episode, labels    *table.Column                      // one column, as a count and as names
	labelled           map[*table.Column]map[string][]int // what byEpisode has found
	step               *table.Column                      // these three are in a run's transitions.csv only
	reward, terminated *table.Column

	isRun, aligned bool
	reversed       bool // the file has its newest row first
	warnings       []string
}

func (f *file) warnf(format string, args ...any) {
	if text := f.path + ": " + fmt.Sprintf(format, args...); !slices.Contains(f.warnings, text) {
		f.warnings = append(f.warnings, text)
	}
}

// notef adds a line to the summary.
func (f *file) notef(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(f.notes, text) {
		f.notes = append(f.notes, text)
	}
}

func open(path string, s problem.Log) (*file, error) {
	if _, known := unitSeconds[s.TimeUnit]; !known && s.TimeUnit != "" {
		return nil, bad.Input("log.time_unit: unknown unit %q%s", s.TimeUnit, bad.Hint(s.TimeUnit, slices.Sorted(maps.Keys(unitSeconds))))
	}
	t, err := table.Open(path, table.Settings{
		Decimal: s.Decimal, DateOrder: s.DateOrder, Sheet: s.Sheet, Separator: s.Separator, Encoding: s.Encoding, Missing: s.Missing,
	})
	if err != nil {
		return nil, err
	}
	f := &file{account: account{path: path, paths: []string{path}, clock: "no time column"}, table: t}
	f.isRun = f.exactly("run.episode") >= 0
	if i := f.loneValue(); i >= 0 {
		t.Alias(i, f.stem())
	}
	return f, nil
}

// loneValue returns the column that is only called "value", and so goes by the file's name; or -1.
func (f *file) loneValue() int {
	i := slices.IndexFunc(f.table.Headings, isValueName)
	if i < 0 || len(f.table.Headings[i].Stem) == 1 || slices.ContainsFunc(f.table.Headings[i+1:], isValueName) {
		return -1
	}
	return i
}

func (f *file) stem() string {
	name := strings.TrimSuffix(filepath.Base(f.path), ".gz")
	return strings.TrimSuffix(name, filepath.Ext(name))
}

// ask adds a column to those that will be read, unless it is among them.
func (f *file) ask(want table.Column) *table.Column {
	for _, c := range f.asked {
		if c.Index == want.Index && c.Kind == want.Kind && c.To == want.To && c.Flags == want.Flags {
			return c
		}
	}
	f.asked = append(f.asked, &want)
	return &want
}

// isVariable reports whether a column has been asked for as values.
func (f *file) isVariable(index int) bool {
	return f.long != nil && (index == f.long.Value || slices.Contains(f.long.Tag, index)) ||
		slices.ContainsFunc(f.asked, func(c *table.Column) bool { return c.Index == index && c.Kind == table.Numbers })
}

// exactly returns the index of the column with this very heading, or -1.
func (f *file) exactly(name string) int {
	return slices.IndexFunc(f.table.Headings, func(h table.Heading) bool { return h.Name == name })
}

// need is Find for a column that a setting names.
func (f *file) need(setting, name string) (int, error) {
	i, err := f.table.Find(name)
	if err == nil && i < 0 {
		err = bad.Input("%s: no column %q for %s%s", f.path, name, setting, f.table.Hint(name))
	}
	return i, err
}

// reference returns the heading of a column if that finds it, and else its number.
func (f *file) reference(index int) string {
	name := f.table.Headings[index].Name
	if i, _ := f.table.Find(name); i == index && name != noTime && name == printable(name) {
		return name
	}
	return strconv.Itoa(index + 1)
}

// names returns the table in whose headings variables are found.
func (f *file) names() *table.Table {
	if f.long != nil {
		return f.long.Tags
	}
	return f.table
}

// describe names a column of values, or a tag, for a message.
func (f *file) describe(c *table.Column) string {
	if f.long != nil {
		return f.long.Tags.Describe(slices.Index(f.long.Series, c))
	}
	return f.table.Describe(c.Index)
}

// columns lists those that variables are read from.
func (f *file) columns() (columns []*table.Column) {
	for _, v := range f.vars {
		for _, c := range v.columns {
			if c != nil && !slices.Contains(columns, c) {
				columns = append(columns, c)
			}
		}
	}
	return columns
}

// load reads whichever of the variables a file holds. One that is alone must hold them all.
func load(path string, s problem.Log, vars []variable, o Options, alone bool) (*file, error) {
	f, err := open(path, s)
	if err != nil {
		return nil, err
	}
	defer f.table.Close()
	f.vars = slices.Clone(vars)
	if !f.isRun && !f.hasColumns(s) {
		if f.long, err = f.findLong(s); err != nil {
			return nil, err
		}
	}
	if f.long != nil {
		err = f.askTags()
	} else if err = f.bind(o); err == nil && alone {
		err = f.lacks([]*file{f})
	}
	if err != nil {
		return nil, err
	}
	times, err := f.askClocks(s, o)
	if err == nil {
		err = f.checkShared(times)
	}
	if err == nil {
		err = f.read()
	}
	if err == nil && f.long != nil {
		err = f.bind(o)
	}
	if err != nil {
		return nil, err
	}
	for _, c := range slices.Concat(f.asked, f.columns()) {
		if err := cmp.Or(c.Bad, c.Doubt); err != nil && c.Kind != table.Times {
			return nil, err
		}
		if c.Flagged > 0 {
			f.notef("set aside %s of %s that %s flags as bad", count(c.Flagged, "value"), f.describe(c), f.table.Describe(c.Flags.Index))
		}
	}
	if wider := f.widerTag(); wider != "" {
		f.warnf("%s varies within a tag; if that tells sensors apart, set %s", f.table.Describe(f.long.Varying[0]), wider)
	}
	return f, f.setClocks(times, s)
}

// askClocks asks for the columns that say when a row is, and in which episode.
func (f *file) askClocks(s problem.Log, o Options) (times timeColumns, err error) {
	if f.isRun {
		f.askRun(o)
		return times, nil
	}
	if times, err = f.askTime(s, o); err != nil {
		return times, err
	}
	f.askPens(times, o)
	return times, f.askEpisode(s, o)
}

func (f *file) read() (err error) {
	if f.long != nil {
		f.frame, err = f.table.ReadLong(f.asked, f.long)
	} else {
		f.frame, err = f.table.Read(f.asked)
	}
	if err == nil {
		f.rows, f.warnings = len(f.frame.Line), slices.Concat(f.table.Warnings, f.warnings)
	}
	return err
}

func (f *file) setClocks(times timeColumns, s problem.Log) error {
	if f.rows == 0 {
		return nil
	}
	if err := f.setTime(times, s); err != nil {
		return err
	}
	if f.long != nil && f.time == nil {
		return bad.Input("%s: it has a row for each tag, so it needs a column of times; set log.time", f.path)
	}
	return f.setPens(s)
}

// choose selects the rows that were asked for.
func (f *file) choose(o Options) error {
	f.from, f.to = min(o.From, f.rows), min(o.To, f.rows)
	if f.from == f.to {
		return bad.Input("%s: the file has %s, so there are none from row %d on", f.path, count(f.rows, "data row"), o.From)
	}
	if o.To > f.rows && o.To < math.MaxInt {
		f.warnf("the rows asked for end at %d, but the file has %s", o.To, count(f.rows, "data row"))
	}
	return nil
}

// takeRows prepares a file whose rows are the moments of the log.
func (f *file) takeRows(o Options) error {
	if err := f.choose(o); err != nil || !f.newestFirst() {
		return err
	}
	if o.Blind {
		return bad.Input("%s: the newest row comes first; sort the log oldest first to predict from it", f.path)
	}
	f.reverse()
	return nil
}

func (f *file) askRun(o Options) {
	ask := func(name string, kind table.Kind) *table.Column {
		if i := f.exactly(name); i >= 0 {
			return f.ask(table.Column{Index: i, Kind: kind, From: o.From, To: o.To})
		}
		return nil
	}
	f.clock = "a run's own record"
	f.episode, f.step = ask("run.episode", table.Labels), ask("run.step", table.Numbers)
	f.reward, f.terminated = ask("run.reward", table.Numbers), ask("run.terminated", table.Numbers)
}

func (f *file) askEpisode(s problem.Log, o Options) error {
	if s.Episode == "" {
		if i := slices.IndexFunc(f.table.Headings, looksLikeEpisode); i >= 0 && !f.isVariable(i) {
			f.warnf("%s is ignored, so rows run on across its changes; if they start episodes, set log.episode to that column", f.table.Describe(i))
		}
		return nil
	}
	i, err := f.need("log.episode", s.Episode)
	if err == nil {
		f.episode = f.ask(table.Column{Index: i, Kind: table.Labels, From: o.From, To: o.To})
		f.labels = f.ask(table.Column{Index: i, Kind: table.Names})
		f.labelled = map[*table.Column]map[string][]int{}
	}
	return err
}

// reverse puts the oldest row first.
func (f *file) reverse() {
	f.warnf("the newest row comes first, so the rows were read from the bottom up")
	f.reversed = true
	slices.Reverse(f.time)
	for _, c := range f.asked {
		if c.Kind != table.Times {
			slices.Reverse(c.Values)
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
