package table

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * 60 * 60

// A moment is a parsed date or time, in seconds since 1970 or since midnight.
type moment struct {
	form     Form
	dmy, mdy float64 // under each order of day and month; NaN where that is impossible
	short    bool    // a clock like 12:30, taken as hours and minutes
}

var (
	namedDates = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2006年1月2日",
		"2 Jan 2006", "2-Jan-2006", "2-Jan-06", "2/Jan/2006", "2 January 2006", "2006-Jan-2",
		"Jan 2, 2006", "Jan 2 2006", "January 2, 2006", "Mon, 2 Jan 2006", "Mon Jan 2 2006", "Monday, January 2, 2006",
	}
	numberedDates = [][2]string{
		{"2/1/2006", "1/2/2006"}, {"2.1.2006", "1.2.2006"}, {"2-1-2006", "1-2-2006"},
		{"2/1/06", "1/2/06"}, {"2.1.06", "1.2.06"},
	}
	// These have no year, so they count only before a time of day.
	yearlessDates = [][2]string{{"2/1", "1/2"}, {"2.1.", "2.1."}, {"Jan 2", "Jan 2"}, {"2 Jan", "2 Jan"}}
	zones         = []string{"Z07:00", "Z0700", "Z07", "Z0700 MST", "MST"}
)

// A timeParser remembers the last date and zone, which most rows repeat.
type timeParser struct {
	date, zone string
	dmy, mdy   float64
	offset     float64

	yearless bool // the last date is
	leap     bool // February 29 has been seen
	years    int  // new years that have been seen
}

var (
	basicStamp    = regexp.MustCompile(`^(\d{4}-?\d\d-?\d\d)[Tt_ -](\d\d)(\d\d)(\d\d(?:[.,]\d+)?)([Zz]|[-+]\d{2,4})?$`)
	zoneName      = regexp.MustCompile(` ?\[[^\]]+\]$`)
	offsetFromUTC = regexp.MustCompile(`^\(?(?:UTC|GMT) ?([-+])(\d\d?)(:?\d\d)?\)?$`)
	daysAndClock  = regexp.MustCompile(`^(\d+) days?$`)
)

func (p *timeParser) parse(cell string) (m moment, ok bool) {
	if len(cell) > 96 || !strings.ContainsAny(cell, "0123456789") {
		return m, false
	}
	colon := strings.IndexByte(cell, ':')
	if colon < 0 {
		if m := basicStamp.FindStringSubmatch(cell); m != nil { // ISO 8601 without its colons
			return p.parse(m[1] + "T" + m[2] + ":" + m[3] + ":" + m[4] + m[5])
		}
		ok = p.setDate(cell) && !p.yearless
		return moment{form: Date, dmy: p.dmy, mdy: p.mdy}, ok
	}
	start := colon
	for start > 0 && cell[start-1]-'0' <= 9 {
		start--
	}
	seconds, short, ok := p.parseClock(cell[start:])
	if !ok || start == 0 {
		return moment{Clock, seconds, seconds, short}, ok
	}
	date := strings.TrimRight(cell[:start], " Tt_,")
	if strings.HasSuffix(date, "day") || strings.HasSuffix(date, "days") {
		if m := daysAndClock.FindStringSubmatch(date); m != nil {
			days, _ := strconv.ParseFloat(m[1], 64)
			return moment{form: Clock, dmy: days*day + seconds, mdy: days*day + seconds}, true
		}
	}
	ok = p.setDate(date) || p.setDate(strings.TrimRight(cell[:start], " ")) // "Oct" ends in t
	return moment{form: Stamp, dmy: p.dmy + seconds, mdy: p.mdy + seconds}, ok
}

func (p *timeParser) setDate(date string) bool {
	if date == p.date {
		return date != ""
	}
	marks, year := punctuation(date), [2]string{}
	unix := func(layout string) float64 {
		if punctuation(layout) != marks { // which is far quicker to find than a failure to parse
			return math.NaN()
		}
		at, err := time.Parse(year[0]+layout, year[1]+date)
		if err != nil {
			return math.NaN()
		}
		return float64(at.Unix())
	}
	for _, layout := range namedDates {
		if s := unix(layout); !math.IsNaN(s) {
			p.date, p.dmy, p.mdy, p.yearless = date, s, s, false
			return true
		}
	}
	for _, layouts := range numberedDates {
		if dmy, mdy := unix(layouts[0]), unix(layouts[1]); !math.IsNaN(dmy) || !math.IsNaN(mdy) {
			p.date, p.dmy, p.mdy, p.yearless = date, dmy, mdy, false
			return true
		}
	}
	year = [2]string{"2006 ", "2000 "} // which has a February 29
	for _, layouts := range yearlessDates {
		if dmy, mdy := unix(layouts[0]), unix(layouts[1]); !math.IsNaN(dmy) || !math.IsNaN(mdy) {
			p.setYearless(date, dmy, mdy)
			return true
		}
	}
	return false
}

// punctuation returns the set of a text's spaces and marks that come before the digits in ASCII.
func punctuation(s string) (set uint64) {
	for i := range len(s) {
		if s[i] < '0' {
			set |= 1 << s[i]
		}
	}
	return set
}

// setYearless takes a date in 2000, and puts it in a year that has no leap day
// until it sees one, and that ends when January 1 follows December 31.
func (p *timeParser) setYearless(date string, dmy, mdy float64) {
	const january1 = 946684800
	const february29, year = january1 + 59*day, 365 * day
	next := january1 + float64(p.years+1)*year
	if p.yearless && dmy == january1 && (p.dmy >= next-day || p.mdy >= next-day) {
		p.years, p.leap = p.years+1, false
	}
	p.leap = p.leap || dmy == february29 || mdy == february29
	place := func(t float64) float64 {
		if t > february29 && !p.leap {
			t -= day
		}
		return t + float64(p.years)*year
	}
	p.date, p.dmy, p.mdy, p.yearless = date, place(dmy), place(mdy), true
}

// parseClock parses H:MM, H:MM:SS.f or M:SS.f, then AM or PM, then a zone. The
// hours of an elapsed time may pass 24, which time.Parse would refuse.
func (p *timeParser) parseClock(s string) (seconds float64, short, ok bool) {
	end := strings.IndexFunc(s, func(c rune) bool { return (c < '0' || c > ':') && c != '.' && c != ',' })
	if end < 0 {
		end = len(s)
	}
	fields, lead := 0, 0.0
	for field := range strings.SplitSeq(s[:end], ":") {
		v, err := strconv.ParseFloat(strings.Replace(field, ",", ".", 1), 64)
		if err != nil || fields == 3 || fields > 0 && v >= 61 {
			return 0, false, false
		}
		if fields++; fields == 1 {
			lead = v
		}
		seconds = 60*seconds + v
	}
	if short = fields == 2 && !strings.ContainsAny(s[:end], ".,"); short {
		seconds *= 60
	}
	rest := strings.TrimSpace(s[end:])
	if len(rest) >= 2 && (strings.EqualFold(rest[:2], "AM") || strings.EqualFold(rest[:2], "PM")) {
		if lead == 12 {
			seconds -= day / 2
		}
		if rest[0]|0x20 == 'p' && lead <= 12 {
			seconds += day / 2
		}
		rest, short = strings.TrimSpace(rest[2:]), false
	}
	if rest == "" {
		return seconds, short, true
	}
	ok = p.setZone(rest)
	return seconds - p.offset, false, ok
}

// setZone takes an abbreviation with no offset as UTC, whatever this machine's
// zone is. A change of the clocks then shows as a break in time.
func (p *timeParser) setZone(zone string) bool {
	if zone == p.zone {
		return true
	}
	bare := strings.ToUpper(zoneName.ReplaceAllString(zone, ""))
	if m := offsetFromUTC.FindStringSubmatch(bare); m != nil {
		bare = m[1] + strings.Repeat("0", 2-len(m[2])) + m[2] + m[3]
	}
	for _, layout := range zones {
		if at, err := time.ParseInLocation(layout, cmp.Or(bare, "Z"), time.UTC); err == nil {
			_, offset := at.Zone()
			p.zone, p.offset = zone, float64(offset)
			return true
		}
	}
	return false
}
