package table

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// A Form is the way in which a cell, or most of a column, is written.
type Form int

const (
	Missing Form = iota
	Text
	quantity // a number and its unit; a column of them counts as Number
	Number   // or a boolean
	Clock    // a time of day or an elapsed time, such as 13:05:00
	Date
	Stamp // a date with a time
)

func formOf(cell string) Form {
	if _, ok := parseNumber(cell); ok {
		return Number
	}
	if isMissing(cell) {
		return Missing
	}
	if m, ok := new(timeParser).parse(cell); ok {
		return m.form
	}
	if _, _, ok := parseQuantity(cell); ok {
		return quantity
	}
	return Text
}

// parseQuantity parses a number with a unit after it, such as "21.5 °C".
func parseQuantity(cell string) (n number, unit string, ok bool) {
	end := 0
	for i, c := range cell {
		if '0' <= c && c <= '9' {
			end = i + 1
		} else if !strings.ContainsRune("+-−.,' \u00a0eE", c) {
			break
		}
	}
	if unit = trim(cell[end:]); end == 0 || unit == "" || unit == "-" || !knownUnit.MatchString(unit) {
		return n, "", false
	}
	n, ok = parseNumber(cell[:end])
	return n, unit, ok
}

func isMissing(cell string) bool {
	if len(cell) > len("#getting_data") {
		return false
	}
	switch strings.ToLower(cell) {
	case "", "-", "--", "---", "–", "—", "?", ".", "nan", "-nan", "+nan", "nat", "na", "n/a", "n.a.", "<na>", "null", "nil", "none", "missing", `\n`,
		"#n/a", "#na", "#nv", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!",
		"#spill!", "#calc!", "#field!", "#blocked!", "#connect!", "#busy!", "#unknown!", "#getting_data":
		return true
	}
	return false
}

// A number is a parsed cell. In one like 1,234 or 1.234 the mark may be decimal
// or may group thousands: value takes it as decimal, and doubtful is set.
type number struct {
	value    float64
	mark     byte // the decimal mark that the cell shows or implies; 0 if none
	doubtful bool
}

var (
	respell = strings.NewReplacer("−", "-", "–", "-", "’", "'", "D", "e", "d", "e")
	grouped = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(?:(,\d{3})+(?:\.\d*)?|(\.\d{3})+(?:,\d*)?|(?:[ ']\d{3})+(?:[.,]\d*)?)$`)
	ungroup = strings.NewReplacer(" ", "", "'", "")
)

// parseNumber parses a finite number or a boolean.
func parseNumber(cell string) (number, bool) {
	if n, ok := parsePlain(cell); ok || cell == "" || len(cell) > 64 {
		return n, ok
	}
	switch strings.ToLower(cell) {
	case "true", "on", "yes":
		return number{value: 1}, true
	case "false", "off", "no":
		return number{}, true
	}
	if !strings.ContainsAny(cell, "0123456789０１２３４５６７８９") || strings.ContainsAny(cell, ":/⁰¹²³⁴⁵⁶⁷⁸⁹") {
		return number{}, false
	}
	cell = respell.Replace(norm.NFKC.String(cell))
	if n, ok := parsePlain(cell); ok {
		return n, true
	}
	m := grouped.FindStringSubmatch(cell)
	switch {
	case m == nil:
		return number{}, false
	case m[1] != "":
		n, ok := parsePlain(strings.ReplaceAll(cell, ",", ""))
		return number{value: n.value, mark: '.'}, ok
	case m[2] != "":
		n, ok := parsePlain(strings.ReplaceAll(cell, ".", ""))
		return number{value: n.value, mark: ','}, ok
	}
	return parsePlain(ungroup.Replace(cell))
}

// parsePlain parses ASCII digits with at most one mark, and an exponent.
func parsePlain(cell string) (n number, ok bool) {
	at, exponent := 0, false
	for i := range len(cell) {
		switch c := cell[i]; {
		case c-'0' <= 9:
		case c == '-' || c == '+':
			if i > 0 && cell[i-1]|0x20 != 'e' {
				return n, false
			}
		case (c == '.' || c == ',') && n.mark == 0:
			n.mark, at = c, i
		case c|0x20 == 'e':
			exponent = true
		default:
			return n, false
		}
	}
	if cell == "" {
		return n, false
	}
	if n.mark != 0 && !exponent && len(cell)-at == 4 {
		whole := strings.TrimLeft(cell[:at], "+-")
		n.doubtful = len(whole) >= 1 && len(whole) <= 3 && whole[0] != '0'
	}
	if n.mark == ',' {
		cell = cell[:at] + "." + cell[at+1:]
	}
	var err error
	n.value, err = strconv.ParseFloat(cell, 64)
	return n, err == nil
}

// vote is +1 for a number that proves a decimal point, and -1 for a comma.
func (n number) vote() int {
	switch {
	case n.doubtful || n.mark == 0:
		return 0
	case n.mark == '.':
		return 1
	}
	return -1
}

// thousands is the other reading of a doubtful number's value.
func thousands(value float64) float64 { return math.Round(value * 1000) }
