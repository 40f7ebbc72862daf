package logs

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/wary/wary/internal/input/table"
	"github.com/wary/wary/problem"
)

// A pen is a further column of times, for the values beside it, as a trend display exports them.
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
	isValue := func(i int) bool {
		return i >= 0 && i < len(headings) && headings[i].Form == table.Number && timeLikeness(headings[i]) < 2
	}
	main, last := times.main.Index, len(headings)-1
	if f.side = 1; isValue(main-1) && last > main && headings[last].Form == headings[main].Form && !isValue(last) && isValue(last-1) {
		f.side = -1
	}
	// values returns the column that a clock is named for or else stands beside, or -1.
	values := func(clock int) int {
		about := subject(headings[clock])
		for i := 0; about != "" && i < len(headings); i++ {
			if isValue(i) && subject(headings[i]) == about {
				return i
			}
		}
		if isValue(clock + f.side) {
			return clock + f.side
		}
		return -1
	}
	// kind is what is left of a clock's heading without its number, and the name of its values.
	kind := func(clock int) string {
		own := words(headings[values(clock)].Stem)
		return strings.Join(slices.DeleteFunc(words(headings[clock].Stem), func(w string) bool {
			return w[0]-'0' <= 9 || slices.Contains(own, w) && !slices.Contains(timeWords, w)
		}), " ")
	}
	for i, h := range headings {
		if i == main || h.Form != headings[main].Form || isValue(i) || f.isVariable(i) || values(main) < 0 || values(i) < 0 {
			continue
		}
		if alike := kind(i) == kind(main); alike || times.guessed && h.Form == table.Stamp {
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
		if 10*(min(rises, falls)+stays) > rises+falls || rises+falls == 0 && !p.alike {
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

// clockOf returns the times of a column's rows: those of the clock that is named
// for it, or else of the nearest on the clocks' side.
func (f *file) clockOf(c *table.Column) []float64 {
	time, least := f.time, math.MaxInt
	for i := -1; f.pens != nil && i < len(f.pens); i++ {
		index, own := f.timeIndex, f.time
		if i >= 0 {
			index, own = f.pens[i].Index, f.pens[i].Values
		}
		if about := subject(f.table.Headings[index]); about != "" && about == subject(f.table.Headings[c.Index]) {
			return own
		}
		if apart := (c.Index - index) * f.side; apart > 0 && apart < least {
			time, least = own, apart
		}
	}
	return time
}
