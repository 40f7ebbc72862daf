package logs

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/wary/wary/internal/input/table"
	"github.com/wary/wary/problem"
)

// A pen is a further column of times, for the columns to its right, as a trend
// display exports them.
type pen struct {
	*table.Column
	alike bool // its heading is like that of the first column of times
}

// askPens asks for the columns that may be clocks besides the main one.
func (f *file) askPens(times timeColumns, o Options) {
	headings := f.table.Headings
	if times.main == nil || times.date != nil || times.parts != nil || f.long != nil {
		return
	}
	// kind is what is left of a heading without its number, and the name of the values beside it.
	kind := func(i int) string {
		beside := words(headings[i+1].Stem)
		return strings.Join(slices.DeleteFunc(words(headings[i].Stem), func(w string) bool {
			return w[0]-'0' <= 9 || slices.Contains(beside, w) && !slices.Contains(timeWords, w)
		}), " ")
	}
	leads := func(i int) bool {
		return i+1 < len(headings) && headings[i+1].Form == table.Number && timeLikeness(headings[i+1]) < 3
	}
	main := times.main.Index
	for i, h := range headings {
		if i == main || h.Form != headings[main].Form || !leads(main) || !leads(i) || f.isVariable(i) {
			continue
		}
		if alike := kind(i) == kind(main) && (h.Name != "" || h.Form != table.Number); alike || times.guessed && h.Form == table.Stamp {
			f.pens = append(f.pens, pen{f.ask(table.Column{Index: i, Kind: table.Times, From: o.From, To: o.To}), alike})
		}
	}
}

// setPens converts the pens' times to seconds, and keeps the pens if any tells
// another time than the row's.
func (f *file) setPens(s problem.Log) error {
	pens, differ := f.pens, false
	if f.pens = nil; f.time == nil {
		return nil
	}
	interval := typicalInterval(f.time, f.episode)
	for _, p := range pens {
		rises, falls, stays := trend(p.Values, nil)
		if !p.alike && 10*(min(rises, falls)+stays) >= rises+falls {
			continue // a time that the log records, such as a batch's start
		}
		if err := cmp.Or(p.AnyBad, p.Doubt); err != nil {
			return err
		}
		if _, err := f.toSeconds(timeColumns{main: p.Column}, s); err != nil {
			return err
		}
		lo, hi, alone := math.Inf(1), math.Inf(-1), false
		for r, t := range p.Values {
			if offset := t - f.time[r]; isSet(offset) {
				lo, hi = min(lo, offset), max(hi, offset)
			} else {
				alone = alone || isSet(t)
			}
		}
		if !p.alike && !alone && hi-lo < interval {
			continue // the row's own moment, in another zone or on arrival
		}
		f.pens, differ = append(f.pens, p), differ || alone || max(-lo, hi) > interval/2
	}
	if !differ {
		f.pens = nil
	}
	return nil
}

// clockOf returns the times of a column's rows: those of the nearest clock to its left.
func (f *file) clockOf(c *table.Column) []float64 {
	time, at := f.time, -1
	if f.timeIndex < c.Index {
		at = f.timeIndex
	}
	for _, p := range f.pens {
		if p.Index > at && p.Index < c.Index {
			time, at = p.Values, p.Index
		}
	}
	return time
}
