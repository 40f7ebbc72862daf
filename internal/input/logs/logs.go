// Package logs turns the rows of users' logs into episodes for a problem, and
// drafts a problem file from a log.
//
// Each file goes through the same steps: bind the variables to columns, read them, and
// find the clock. Where variables have their own times, each is read as a track, and
// the tracks are aligned on common rows. Then: screen the readings, cut the rows into
// unbroken runs, and resample each run.
package logs

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/input/screen"
	"github.com/wary/wary/problem"
)

// Options say which part of each file to read. Data rows count from 0 in each
// file, after any aligning and before any resampling.
type Options struct {
	From, To int               // half-open; a To of 0 is the end
	Columns  map[string]string // a variable's column, in place of the problem's column or from
	Anchor   int               // a data row that resampling must land on
	Blind    bool              // states from Anchor on are not read: they are NaN, and end no episode
	Fitted   bool              // the model exists, so do not warn that the rows could teach little
}

// A Log is what was read from one or more files.
type Log struct {
	Data     series.Data
	Origins  []Origin // one for each episode
	Step     float64  // seconds; 0 if unknown
	Warnings []string

	files  []account
	states []string
}

// An Origin holds what a log says about an episode of n transitions besides its data.
type Origin struct {
	Paths     []string  // one file, or those that were joined
	Row       []int32   // [n+1]: the file's data row; the nearest, if resampling fell between two
	Setpoint  []float64 // [n+1][setpoints], NaN where the log gives none; nil if it has no such column
	LastInput []float64 // [inputs] in row n, NaN if missing
}

// An account says what became of a file's rows.
type account struct {
	path     string
	paths    []string
	notes    []string
	rows     int // in the file
	from, to int // the rows asked for
	clock    string
	interval float64 // seconds between rows
	ratio    float64 // rows in a step
	dropped  tally   // rows, by reason
	breaks   tally   // starts of episodes, by reason
}

// Read reads the files in order. The step is the problem's or, if it has none,
// the first file's own.
func Read(p *problem.Problem, paths []string, o Options) (*Log, error) {
	switch {
	case len(paths) == 0:
		return nil, bad.Input("no log was given")
	case len(p.States) == 0:
		return nil, bad.Input("the problem has no [[state]] to read from a log")
	case o.From < 0 || o.To < 0 || o.To > 0 && o.To <= o.From:
		return nil, bad.Input("%s holds no rows; the first must be 0 or more, and below the second", bad.Field("Options.From = %d and To = %d", o.From, o.To))
	}
	if o.To == 0 {
		o.To = math.MaxInt
	}
	vars, err := variables(p, o.Columns)
	if err != nil {
		return nil, err
	}
	sensors := screen.Variables(p)
	for i := range p.States {
		if p.Plant.Gym != "" { // environments often overstep the bounds that they declare
			sensors[i].Range = nil
		}
	}
	l := &Log{Step: p.Step, states: p.StateNames(), Data: series.Data{States: len(p.States), Inputs: len(p.Actions) + len(p.Disturbances)}}
	files := make([]*file, len(paths))
	for i, path := range paths {
		if files[i], err = load(path, p.Log, vars, o, len(paths) == 1); err != nil {
			return nil, err
		}
	}
	groups, err := group(files)
	if err != nil {
		return nil, err
	}
	for _, joined := range groups {
		f := joined[0]
		if len(joined) > 1 || f.needsAligning(l.Step) {
			f, err = align(joined, l.Step, o)
		} else {
			err = f.takeRows(o)
		}
		if err == nil {
			err = l.add(f, sensors, o)
		}
		if err != nil {
			return nil, err
		}
		clear(joined) // so that its columns can be freed
	}
	if len(l.Origins) == 0 {
		return nil, bad.Input("%s: no two rows in succession make a transition\n%s", paths[0], strings.Join(append([]string{l.Summary()}, l.Warnings...), "\n"))
	}
	if !o.Blind {
		l.Warnings = append(l.Warnings, review(p, &l.Data, !o.Fitted)...)
	}
	if !o.Blind && !o.Fitted {
		l.Warnings = append(l.Warnings, lateInputs(p, &l.Data, vars, l.files[0].ratio)...)
	}
	return l, nil
}

// Find returns the episode and the row within it of a data row, in a log of one file.
func (l *Log) Find(row int) (episode, t int, err error) {
	if len(l.files) != 1 {
		return 0, 0, bad.Input("row %d could be in any of %d logs; give one", row, len(l.files))
	}
	a := l.files[0]
	nearest := math.MaxInt32
	for e, origin := range l.Origins {
		for t, r := range origin.Row {
			if int(r) == row {
				return e, t, nil
			}
			if abs(int(r)-row) < abs(nearest-row) {
				nearest = int(r)
			}
		}
	}
	if row < a.from || row >= a.to {
		return 0, 0, bad.Input("%s: there is no row %d; the data rows read are %d to %d", a.path, row, a.from, a.to-1)
	}
	return 0, 0, bad.Input("%s: row %d is in no episode, as it has a missing value, stands alone or falls between steps; the nearest that is in one is row %d", a.path, row, nearest)
}

// Extended returns the log with one more row, whose state is NaN, if the last
// row of its last file holds the inputs of a whole step. It has no setpoints there.
func (l *Log) Extended() *Log {
	e, a := len(l.Origins)-1, l.files[len(l.files)-1]
	origin := l.Origins[e]
	if a.ratio > 1 || int(origin.Row[len(origin.Row)-1]) != a.rows-1 || slices.ContainsFunc(origin.LastInput, math.IsNaN) {
		return l
	}
	longer := *l
	longer.Data.Episodes, longer.Origins = slices.Clone(l.Data.Episodes), slices.Clone(l.Origins)
	own := l.Data.Episodes[e]
	longer.Data.Episodes[e] = series.Episode{
		State: slices.Concat(own.State, slices.Repeat([]float64{math.NaN()}, l.Data.States)),
		Input: slices.Concat(own.Input, origin.LastInput),
	}
	if own.Readings != nil {
		longer.Data.Episodes[e].Readings = slices.Concat(own.Readings, longer.Data.Episodes[e].State[len(own.State):])
	}
	longer.Origins[e] = Origin{Paths: origin.Paths, Row: append(slices.Clip(origin.Row), int32(a.rows))}
	return &longer
}

// Heads reports whether the log records rewards, and endings, for which p has
// no formula, so that a model should learn them.
func (l *Log) Heads(p *problem.Problem) (reward, ending bool) {
	for _, e := range l.Data.Episodes {
		reward = reward || p.Reward == "" && slices.ContainsFunc(e.Reward, isSet)
		ending = ending || p.Done == "" && e.Terminated
	}
	return reward, ending
}

func abs(n int) int { return max(n, -n) }

// Summary says what was read and what was dropped, in lines with no final newline.
func (l *Log) Summary() string {
	rows := 0
	var dropped, breaks tally
	var resampled, notes []string
	for _, a := range l.files {
		rows += a.to - a.from
		for _, note := range a.notes {
			if note = "  " + note; !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
		dropped.merge(a.dropped, a.path, len(l.files) > 1)
		breaks.merge(a.breaks, a.path, len(l.files) > 1)
		if s := fmt.Sprintf("%.4g rows of %s", a.ratio, seconds(a.interval)); a.ratio > 1 && !slices.Contains(resampled, s) {
			resampled = append(resampled, s)
		}
	}
	first := l.files[0]
	source := count(len(l.files), "file")
	if len(l.files) == 1 {
		if source = first.path; rows < first.rows {
			source += fmt.Sprintf(" (rows %d:%d of %d)", first.from, first.to, first.rows)
		}
	}
	step := "step unknown"
	if l.Step > 0 {
		step = "step " + seconds(l.Step)
	}
	lines := []string{fmt.Sprintf("read %s from %s: %s, %s, %s (%s)",
		count(rows, "row"), source, count(len(l.Origins), "episode"), count(l.Data.Len(), "transition"), step, first.clock)}
	lines = append(lines, notes...)
	if resampled != nil {
		lines = append(lines, "  resampled: a step is "+strings.Join(resampled, " or ")+"; states are sampled, actions and disturbances averaged")
	}
	for _, e := range breaks {
		lines = append(lines, fmt.Sprintf("  split %s %s (first at %sline %d)%s", count(e.n, "time"), e.reason, e.path, e.line, l.gapAdvice(e, rows)))
	}
	for _, e := range dropped {
		lines = append(lines, fmt.Sprintf("  dropped %s %s (first at %sline %d)%s", count(e.n, "row"), e.reason, e.path, e.line, l.gapAdvice(e, rows)))
	}
	if dropped == nil {
		lines[0] += "; nothing dropped"
	}
	return strings.Join(lines, "\n")
}

// A tally counts events by reason, and keeps the place of the first of each.
type tally []event

type event struct {
	reason, path string
	line         int32
	n            int
}

func (t *tally) add(e event) {
	if i := slices.IndexFunc(*t, func(old event) bool { return old.reason == e.reason }); i >= 0 {
		(*t)[i].n += e.n
	} else if e.n > 0 {
		*t = append(*t, e)
	}
}

func (t *tally) merge(other tally, path string, named bool) {
	for _, e := range other {
		if named {
			e.path = path + ", "
		}
		t.add(e)
	}
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func seconds(s float64) string { return fmt.Sprintf("%.6g s", s) }
