package logs

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/screen"
	"github.com/wary/wary/internal/input/table"
	"github.com/wary/wary/problem"
)

const (
	hour = 60 * 60
	day  = 24 * hour
)

// noTime, as log.time, says that no column is the time.
const noTime = "none"

var (
	unitSeconds = map[string]float64{"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600, "d": day}
	unitNames   = map[string]string{
		"ns": "ns", "nanosecond": "ns", "us": "us", "μs": "us", "usec": "us", "micro": "us", "microsecond": "us",
		"ms": "ms", "msec": "ms", "milli": "ms", "millisecond": "ms", "s": "s", "sec": "s", "second": "s",
		"min": "min", "minute": "min", "h": "h", "hr": "h", "hour": "h", "d": "d", "day": "d",
	}
	timeWords = []string{"time", "timestamp", "datetime", "date", "elapsed", "seconds", "millis", "temps", "zeit", "zeitstempel", "uhrzeit", "datum", "tiempo", "tempo", "tijd"}
	wordEdge  = regexp.MustCompile(`(\p{Ll})(\p{Lu})|(\pL)(\d)`)
	word      = regexp.MustCompile(`[\pL\pM]+|\d+`)
)

// words splits a heading such as "elapsedTime_ms" into folded words.
func words(heading string) []string {
	list := word.FindAllString(wordEdge.ReplaceAllString(heading, "$1$3 $2$4"), -1)
	for i, w := range list {
		list[i] = table.Fold(w)
	}
	return list
}

func timeUnit(word string) string {
	word = table.Fold(word)
	return cmp.Or(unitNames[word], unitNames[strings.TrimSuffix(word, "s")])
}

// timeLikeness ranks a column as the time; 0 is not at all.
func timeLikeness(h table.Heading) int {
	list := words(h.Stem)
	named := slices.ContainsFunc(list, func(w string) bool { return slices.Contains(timeWords, w) })
	lone := len(list) == 1 || len(list) == 2 && timeUnit(list[1]) != ""
	switch {
	case h.Form == table.Stamp:
		return 6
	case h.Form == table.Clock:
		return 5
	case h.Form == table.Missing, h.Form == table.Number && h.Unit != "" && timeUnit(h.Unit) == "" && !named:
		return 0
	case h.Form == table.Number && (named && lone || h.Name == "X_Value"):
		return 4
	case h.Form == table.Number && lone && list[0] == "t" && (h.Stem[0] == 't' || len(list) == 2 && len(list[1]) > 1 || timeUnit(h.Unit) != ""):
		return 3
	case h.Form == table.Date, h.Form == table.Number && named:
		return 2
	case named && lone:
		return 1
	}
	return 0
}

// timeColumns are the column of times and, where they are apart, of dates.
type timeColumns struct {
	main, date *table.Column
	guessed    bool            // log.time does not name it
	parts      []*table.Column // or the year, the day and so on, of which main is the first
	layout     string          // of the parts
	suspect    *table.Column   // failing these, a first column with no name
}

func (f *file) askTime(s problem.Log, o Options) (times timeColumns, err error) {
	headings, main := f.table.Headings, -1
	ask := func(i int) *table.Column {
		return f.ask(table.Column{Index: i, Kind: table.Times, From: o.From, To: o.To})
	}
	switch s.Time {
	case noTime:
	case "":
		best := 0
		for i, h := range headings {
			rank := timeLikeness(h)
			if h.Form == table.Stamp && f.distinct(i) == 1 { // perhaps the start of the export
				rank = 1 + int(weight(hasWord(h, timeWords)))
			}
			if rank > best && !f.isVariable(i) {
				main, best, times.guessed = i, rank, true
			}
		}
	default:
		if main, err = f.need("log.time", s.Time); err != nil {
			return times, err
		}
	}
	for first := range headings {
		if s.Time == noTime || first != main && (s.Time != "" || main >= 0 && headings[main].Form != table.Number) {
			continue
		}
		if layout := f.findParts(first); layout != "" && (main < 0 || main >= first && main < first+len(layout)) {
			for i := range layout {
				times.parts = append(times.parts, ask(first+i))
			}
			times.main, times.layout = times.parts[0], layout
			return times, nil
		}
	}
	if main < 0 {
		i := slices.IndexFunc(headings, func(h table.Heading) bool { return h.Form != table.Missing })
		if s.Time == "" && i >= 0 && headings[i].Name == "" && headings[i].Form == table.Number && !f.isVariable(i) {
			times.suspect = ask(i)
		}
		return times, nil
	}
	beside := func(form table.Form) int {
		for _, i := range []int{main - 1, main + 1} {
			if i >= 0 && i < len(headings) && headings[i].Form == form {
				return i
			}
		}
		return -1
	}
	date := -1
	if form, clock := headings[main].Form, beside(table.Clock); form == table.Date && clock >= 0 {
		main, date = clock, main
	} else if form == table.Clock {
		date = beside(table.Date)
	}
	times.main = ask(main)
	if date >= 0 {
		times.date = ask(date)
	}
	return times, nil
}

// setTime converts the time columns to seconds.
func (f *file) setTime(times timeColumns, s problem.Log) error {
	c, date := times.main, cmp.Or(times.date, new(table.Column))
	if times.suspect != nil && isRegular(times.suspect.Values) {
		if s := spreadOf(slices.Values(times.suspect.Values)); s.widest > screen.GapAbove*typicalInterval(times.suspect.Values, nil) {
			f.warnf("%s runs like a time and has gaps, which end no episode unless you set log.time = %d", f.table.Describe(times.suspect.Index), times.suspect.Index+1)
		}
	}
	if c == nil {
		if s.Time == "" && !f.isRun {
			f.timeFromTitles()
		}
		return nil
	}
	if times.guessed && c.Form <= table.Number && times.parts == nil && f.long == nil && f.rows > 1 {
		// A name alone does not make a clock: "cycle time" may be a measurement.
		if rises, falls, _ := trend(c.Values, nil); rises+falls == 0 || min(rises, falls)*4 > rises+falls {
			f.warnf("%s does not run like a time, so rows count as one step apart; log.time decides it", f.table.Describe(c.Index))
			return nil
		}
	}
	if err := cmp.Or(c.Bad, date.Bad, c.Doubt, date.Doubt); err != nil {
		return err
	}
	f.time, f.timeIndex, f.clock = c.Values, c.Index, "time from "+f.table.Describe(c.Index)
	if times.parts != nil {
		return f.timeFromParts(times)
	}
	unit, err := f.toSeconds(times, s)
	if f.unit = unit; unit != "" {
		f.clock += ", in " + unit
	}
	return err
}

// toSeconds converts a column of times in place, and returns their unit if they are plain numbers.
func (f *file) toSeconds(times timeColumns, s problem.Log) (unit string, err error) {
	c, scale := times.main, 1.0
	switch h := f.table.Headings[c.Index]; {
	case c.Form == table.Number && s.TimeUnit == "" && timeUnit(h.Unit) == "" && unpackDigits(c.Values):
	case c.Form == table.Number:
		if unit = cmp.Or(s.TimeUnit, timeUnit(c.Unit), timeUnit(h.Unit), f.unit); unit == "" {
			unit = f.guessUnit(c)
		}
		scale = unitSeconds[unit]
	case !c.Short || times.date != nil:
	case s.TimeUnit == "s" || strings.Contains(strings.ToLower(h.Name+h.Unit), "m:s"):
		scale = 1.0 / 60
	case s.TimeUnit == "":
		f.warnf(`took the times in %s as hours:minutes; log.time_unit = "s" makes them minutes:seconds, and "min" confirms it`, f.table.Describe(c.Index))
	}
	if f.dayless = c.Form == table.Clock && times.date == nil; f.dayless && f.long == nil {
		passMidnights(c.Values)
	}
	for r, t := range c.Values {
		if times.date != nil {
			t += times.date.Values[r]
		}
		if c.Values[r] = t * scale; math.Abs(c.Values[r]) > table.MaxValue {
			return unit, bad.Input("%s, line %d, %s: %g is too large for a time", f.path, f.frame.Line[r], f.table.Describe(c.Index), t)
		}
	}
	return unit, nil
}

func (f *file) timeFromParts(times timeColumns) error {
	f.clock = fmt.Sprintf("time from the calendar in columns %d to %d", f.timeIndex+1, f.timeIndex+len(times.parts))
	parts := make([]float64, len(times.parts))
	for r := range f.time {
		for i, c := range times.parts {
			if parts[i] = c.Values[r]; c.Bad != nil {
				return c.Bad
			}
		}
		f.time[r] = joinParts(times.layout, parts)
	}
	return nil
}

var statedInterval = regexp.MustCompile(`(?i)^[#%/ ]*(?:(delta_x)|(?:sampl(?:e|ing)|log(?:ging)?|scan)[ _](?:interval|period))[ :=]+(\d+(?:[.,]\d+)?(?:e[-+]?\d+)?) ?(\pL*)`)

// timeFromTitles gives the rows the interval that a title states, if one does.
func (f *file) timeFromTitles() {
	for _, title := range f.table.Titles {
		m := statedInterval.FindStringSubmatch(title)
		if m == nil {
			continue
		}
		unit := timeUnit(m[3])
		if m[1] != "" { // LabVIEW's
			unit = "s"
		}
		interval, _ := strconv.ParseFloat(strings.Replace(m[2], ",", ".", 1), 64)
		if interval *= unitSeconds[unit]; interval > 1e-9 && interval < 1e8 {
			f.time, f.timeIndex, f.clock = make([]float64, f.rows), -1, "time from the interval in a title"
			for r := range f.time {
				f.time[r] = float64(r) * interval
			}
			return
		}
	}
}

var titleInterval = regexp.MustCompile(`(\d+(?:\.\d+)?) ?(\pL+)`)

// guessUnit finds the unit of numeric times from the heading's last word, from their size
// if they count from 1970, or from an interval that a title states.
func (f *file) guessUnit(c *table.Column) string {
	h := f.table.Headings[c.Index]
	if list := words(h.Name); len(list) > 0 && timeUnit(list[len(list)-1]) != "" {
		return timeUnit(list[len(list)-1])
	}
	first := c.Values[max(0, slices.IndexFunc(c.Values, isSet))]
	for _, unit := range []string{"ms", "us", "ns"} {
		if since1970 := first * unitSeconds[unit]; since1970 > 1e9 && since1970 < 4e9 {
			return unit
		}
	}
	interval := typicalInterval(c.Values, nil)
	for _, title := range f.table.Titles {
		for _, m := range titleInterval.FindAllStringSubmatch(title, -1) {
			if stated, _ := strconv.ParseFloat(m[1], 64); stated == interval && timeUnit(m[2]) != "" {
				return timeUnit(m[2])
			}
		}
	}
	const year2000, year2050 = 36526, 54789
	if first > year2000 && first < year2050 && interval < 1 {
		// A spreadsheet's rows are a round share of an hour apart, which in days is not a round number.
		if perHour := 1 / (24 * interval); f.guessesUnit && math.Abs(perHour/math.Round(perHour)-1) < 0.005 && roundTo(interval, 2) != interval {
			f.warnf(`%s looks like a spreadsheet's dates; log.time_unit = "d" is a guess`, f.table.Describe(c.Index))
			return "d"
		}
		f.warnf(`took %s as seconds, though %g could be a spreadsheet's date; log.time_unit = "d" or "s" decides it`, f.table.Describe(c.Index), first)
	}
	// Nobody logs every 1,000 or 10,000 seconds, but many count milliseconds or microseconds since a start.
	if interval >= 1000 && math.Mod(day, interval) != 0 && math.Mod(interval, hour) != 0 {
		if unit := "ms"; f.guessesUnit {
			if interval >= 2000 && first >= 1e6 {
				unit = "us"
			}
			f.warnf("%s has no unit and rises by %g a row; log.time_unit = %q is a guess", f.table.Describe(c.Index), interval, unit)
			return unit
		}
		f.warnf(`took %s as seconds, so rows are %s apart; if it counts milliseconds or microseconds, set log.time_unit = "ms" or "us"`, f.table.Describe(c.Index), seconds(interval))
	}
	return "s"
}

func isSet(v float64) bool { return !math.IsNaN(v) }
