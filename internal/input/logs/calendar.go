package logs

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/wary/wary/internal/input/table"
)

// partLayouts are the ways in which a time may be spread over columns, shortest
// first. j is the day of the year, and c a clock such as 1330.
var partLayouts = []string{"ymd", "yjh", "yjc", "ymdh", "ymdc", "yjhn", "yjcs", "ymdhn", "ymdcs", "yjhns", "ymdhns"}

var partNames = map[rune]*regexp.Regexp{
	'y': regexp.MustCompile(`^(?:year|yr|yy|jahr)`),
	'm': regexp.MustCompile(`^(?:mo|mm)`),
	'd': regexp.MustCompile(`^(?:day|dd|dy|tag)`),
	'j': regexp.MustCompile(`^(?:day|doy|j)`),
	'h': regexp.MustCompile(`^(?:hour|hr|hh|stunde)`),
	'c': regexp.MustCompile(`^(?:hour|hr|hh|time)`),
	'n': regexp.MustCompile(`^(?:mi|mm|mn)`),
	's': regexp.MustCompile(`^(?:sec|ss|sek)`),
}

// findParts returns the layout of the time that starts with a year in some column, or "".
func (f *file) findParts(first int) string {
	headings := f.table.Headings[first:]
layouts:
	for _, layout := range partLayouts {
		var columns [][]string
		for i, part := range layout {
			if i == len(headings) || headings[i].Form != table.Number || headings[i].Name != "" && !partNames[part].MatchString(table.Fold(headings[i].Stem)) {
				continue layouts
			}
			columns = append(columns, f.table.Sample(first+i))
		}
		times, parts := make([]float64, len(columns[0])), make([]float64, len(layout))
		for r := range times {
			for i, cells := range columns {
				parts[i], _ = strconv.ParseFloat(cells[r], 64)
			}
			if times[r] = joinParts(layout, parts); r == 0 && !isSet(times[0]) {
				continue layouts
			}
		}
		if isRegular(times) {
			return layout
		}
	}
	return ""
}

// joinParts returns the seconds since 1970, or NaN if the parts are no time.
func joinParts(layout string, parts []float64) float64 {
	year, month, date, seconds := 0.0, 1.0, 1.0, 0.0
	for i, part := range layout {
		v, valid := parts[i], false
		within := func(low, high float64) bool { return v >= low && v <= high && v == math.Trunc(v) }
		switch part {
		case 'y':
			year, valid = v, within(1950, 2100)
		case 'm':
			month, valid = v, within(1, 12)
		case 'd':
			date, valid = v, within(1, 31)
		case 'j':
			date, valid = v, within(1, 366)
		case 'h':
			seconds, valid = hour*v, within(0, 24)
		case 'c':
			seconds, valid = hour*math.Floor(v/100)+60*math.Mod(v, 100), within(0, 2400) && math.Mod(v, 100) < 60
		case 'n':
			seconds, valid = seconds+60*v, within(0, 60)
		case 's':
			seconds, valid = seconds+v, v >= 0 && v < 61
		}
		if !valid {
			return math.NaN()
		}
	}
	return float64(time.Date(int(year), time.Month(month), int(date), 0, 0, 0, 0, time.UTC).Unix()) + seconds
}

// unpackDigits converts times such as 20250314120000, 202503141200 or 20250314 to
// seconds, if all are dates, and reports whether it did.
func unpackDigits(values []float64) bool {
	first := values[max(0, slices.IndexFunc(values, isSet))]
	for layout, size := range map[string]float64{"ymd": 1e4, "ymdhn": 1e8, "ymdhns": 1e10} {
		if !(first >= 1950*size && first < 2101*size) {
			continue
		}
		times, parts := make([]float64, len(values)), make([]float64, len(layout))
		for r, v := range values {
			for i := len(parts) - 1; i > 0; i-- {
				parts[i], v = math.Mod(v, 100), math.Floor(v/100)
			}
			parts[0] = v
			if times[r] = joinParts(layout, parts); isSet(v) && !isSet(times[r]) {
				return false
			}
		}
		copy(values, times)
		return true
	}
	return false
}

// passMidnights makes times of day run on from one day to the next.
func passMidnights(times []float64) {
	// Only a short way across midnight is a rollover; an elapsed time that resets is not.
	const near = day / 4
	midnights, last := 0.0, math.NaN()
	for r, t := range times {
		if !isSet(t) {
			continue
		}
		if jump := t - last; max(t, last) < day && math.Abs(jump) > day-near {
			midnights -= math.Copysign(day, jump)
		}
		times[r], last = t+midnights, t
	}
}

// clocksMayGoBack reports whether a local time lies in a night on which summer time may end.
func clocksMayGoBack(seconds float64) bool {
	if !(seconds > 365*day && seconds < 1e10) {
		return false
	}
	at := time.Unix(int64(seconds)+hour, 0).UTC()
	return at.Weekday() == time.Sunday && at.Hour() <= 4 && slices.Contains([]time.Month{3, 4, 9, 10, 11}, at.Month())
}
