package logs

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/table"
)

// needsAligning reports whether the file's rows are not the moments of the log.
func (f *file) needsAligning(step float64) bool {
	switch {
	case f.long != nil || f.pens != nil:
		return true
	case f.time == nil || slices.ContainsFunc(f.vars, func(v variable) bool { return v.ages != nil }):
		return false
	}
	var states []*table.Column
	sparse, steady := false, false // some variable is; some state that every row needs is not
	for _, v := range f.vars {
		for _, c := range v.columns {
			if c == nil {
				continue
			}
			thin := isSparse(c.Values)
			if sparse = sparse || thin; v.role == state {
				states = append(states, c)
			}
			if steady = steady || v.paces() && !thin; v.paces() && thin {
				t := f.track(c, "")
				t.sort()
				if t.study(); t.regular && (step == 0 || step > 0.9*t.interval) {
					return true
				}
			}
		}
	}
	if !sparse {
		return false
	}
	interval, uneven := typicalInterval(f.time, f.episode), 0
	for r := 1; r < f.rows; r++ {
		rows := math.Abs(f.time[r]-f.time[r-1]) / interval
		stateless := !slices.ContainsFunc(states, func(c *table.Column) bool { return isReading(c.Values[r-1]) && isReading(c.Values[r]) })
		if rows < 0.6 && stateless && steady {
			return true
		} else if math.Abs(rows-1) > 0.3 {
			uneven++
		}
	}
	return !steady && 5*uneven > f.rows
}

// isSparse reports whether a column has values in scattered rows, and not in
// most rows or in long stretches.
func isSparse(values []float64) bool {
	readings, stretches := 0, 0
	for r, v := range values {
		if isReading(v) {
			if readings++; r == 0 || !isReading(values[r-1]) {
				stretches++
			}
		}
	}
	return float64(readings) < 0.55*float64(len(values)) && readings < 4*stretches
}

// track returns a column's readings in one episode or, with "", in all.
func (f *file) track(c *table.Column, episode string) *track {
	t, time := &track{source: f.path + ": " + f.describe(c)}, f.clockOf(c)
	add := func(i int) { t.add(time[rowOf(c, i)], c.Values[i], f.frame.Line[rowOf(c, i)]) }
	if episode == "" {
		for i := range c.Values {
			add(i)
		}
	} else {
		for _, i := range f.byEpisode(c)[episode] {
			add(i)
		}
	}
	if f.long != nil && f.dayless {
		passMidnights(t.time)
	}
	return t
}

// rowOf returns the row of a column's value i.
func rowOf(c *table.Column, i int) int {
	if c.Rows != nil {
		return int(c.Rows[i])
	}
	return i
}

// byEpisode returns the indexes of a column's values under each label.
func (f *file) byEpisode(c *table.Column) map[string][]int {
	if f.labelled[c] == nil {
		indexes := map[string][]int{}
		for i := range c.Values {
			label := f.episodeAt(rowOf(c, i))
			indexes[label] = append(indexes[label], i)
		}
		f.labelled[c] = indexes
	}
	return f.labelled[c]
}

func (f *file) episodeAt(r int) string { return f.labels.Names[int(f.labels.Values[r])] }

// episodeLabels lists the values of the files' episode column, or only "".
func episodeLabels(files []*file) (labels []string) {
	seen := map[string]bool{"": true}
	for _, f := range files {
		for r := 0; f.labels != nil && r < f.rows; r++ {
			if label := f.episodeAt(r); label == "" && r > 0 {
				f.labels.Values[r] = f.labels.Values[r-1]
			} else if !seen[label] {
				seen[label], labels = true, append(labels, label)
			}
		}
	}
	if labels == nil {
		return []string{""}
	}
	return labels
}

// align reads each variable of some files as its own series, and returns a file
// that has all of them in each row.
func align(files []*file, step float64, o Options) (*file, error) {
	all := &file{account: account{clock: files[0].clock}, frame: new(table.Frame), unit: files[0].unit, aligned: true, episode: new(table.Column)}
	for _, f := range files {
		all.paths, all.warnings, all.notes = append(all.paths, f.path), append(all.warnings, f.warnings...), append(all.notes, f.notes...)
		for _, c := range f.columns() {
			if c.AnyBad != nil {
				return nil, c.AnyBad
			}
		}
	}
	all.path = strings.Join(all.paths, " + ")
	for _, v := range files[0].vars {
		v.columns, v.ages = nil, nil
		all.vars = append(all.vars, v)
	}
	for k, label := range episodeLabels(files) {
		tracks, err := all.gather(files, label)
		if err != nil {
			return nil, err
		}
		g, err := all.grid(tracks, step, o)
		if err != nil {
			return nil, err
		}
		for i := range all.vars {
			if v := &all.vars[i]; (tracks[i] != nil || v.formula != nil && len(v.names) == 0) && g.time != nil {
				v.values = append(v.values, all.place(v, tracks[i], g)...)
			}
		}
		all.time, all.frame.Line = append(all.time, g.time...), append(all.frame.Line, g.line...)
		all.episode.Values = append(all.episode.Values, slices.Repeat([]float64{float64(k)}, len(g.time))...)
	}
	if all.rows = len(all.time); all.rows == 0 {
		return nil, bad.Input("%s: no state has two readings with a time", all.path)
	}
	return all, all.choose(o)
}

// gather returns the tracks of each variable's columns in one episode: none for a
// variable that the files do not hold.
func (f *file) gather(files []*file, episode string) ([][]*track, error) {
	tracks := make([][]*track, len(f.vars))
	for i, v := range f.vars {
		for k := 0; k < len(v.names) && absentFrom(files, i) == ""; k++ {
			var whole *track
			for _, part := range files {
				if c := part.vars[i].columns[k]; c != nil && whole == nil {
					whole = part.track(c, episode)
				} else if c != nil {
					t := part.track(c, episode)
					whole.time, whole.values, whole.line = append(whole.time, t.time...), append(whole.values, t.values...), append(whole.line, t.line...)
				}
			}
			if err := f.order(whole, files[0]); err != nil {
				return nil, err
			}
			tracks[i] = append(tracks[i], whole)
		}
	}
	return tracks, nil
}

// order sorts and studies a track from the given file, unless it is several series in one.
func (f *file) order(t *track, from *file) error {
	conflicts, overlaps := t.sort()
	if overlaps {
		remedy := "if they are runs, set log.episode or give each a file with all the variables; if the times are too coarse, set log.time"
		if wider := from.widerTag(); wider != "" {
			remedy = "if they are several sensors, set " + wider
		}
		return bad.Input("%s has several series of values for the same times; %s", t.source, remedy)
	}
	if conflicts > 0 {
		f.warnings = append(f.warnings, fmt.Sprintf("%s has more than one value at %s, and the last stands", t.source, count(conflicts, "time")))
	}
	t.study()
	return nil
}

// place returns a variable's value in each row of a grid.
func (f *file) place(v *variable, tracks []*track, g *grid) []float64 {
	columns := make([][]float64, len(tracks))
	for k, t := range tracks {
		switch {
		case v.paces(): // two clocks drift, so one reading may have to serve two rows
			if columns[k] = t.readings(g, 0.6); v.fill == "" && t.hasDeadband() {
				f.warnf(`%s seems to be recorded only when it changes, so the rows in which it rests are lost; give it fill = "hold"`, v.name)
			}
		case v.role == state && v.fill != hold:
			columns[k] = t.readings(g, 0.5)
		default:
			columns[k] = t.held(g, v)
			if v.fill != noFill && (!t.regular || t.interval > 1.25*g.interval) {
				f.noteHeld(v)
			}
		}
	}
	return v.evaluate(columns, len(g.time))
}
