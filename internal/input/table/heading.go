package table

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/wary/wary/internal/base/bad"
)

// A Heading describes a column.
type Heading struct {
	Name string // as written; empty if the column has none
	Stem string // the name without its unit
	Unit string // from the name or from a row of units
	Form Form   // of most cells in the first rows

	unitsInCells bool
	others       []string // what the header's other rows say
}

var (
	trailingUnit = regexp.MustCompile(`^(.+?)\s*(?:\(([^()]+)\)|\[([^\[\]]+)\]|（(.+)）|\s/\s*(\S+)|\sin\s+(\S+))$`)
	knownUnit    = regexp.MustCompile(`^(?:[-%1]|[°º] ?[CFK]?|℃|[kMmµμunc]?(?:[smglLVAWKNJ]|Pa|Hz|Wh|Nm|bar|mol|Ohm|Ω)|[CFhd]|` +
		`(?i:deg ?[cfk]?|degrees?|rad|rpm|psi|ppm|ppb|pct|percent|%rh|m?secs?|(?:milli)?seconds?|mins?|minutes?|hrs?|hours?|days?|volts?|lux|lx|gpm|lpm|cfm|hpa|inhg|mmhg|bar[ag]|psi[ag]|dbm?|k?va|k?var|mph|units?|utc|[hmsdy]{2,4}(?:[-:/. ][hmsdy]{2,4})+))` +
		`(?:\^?[23²³])?(?:[/·*]\S+)?$`)
)

func newHeading(name, unit string) Heading {
	h := Heading{Name: name, Stem: name, Unit: strings.Trim(unit, "()[]")}
	if m := trailingUnit.FindStringSubmatch(name); m != nil {
		// Square brackets hold units by convention, but "W (IMU)" and "x[0]" have none.
		inner := strings.TrimSpace(strings.Join(m[2:], ""))
		_, err := strconv.Atoi(inner)
		if err != nil && (m[3] != "" || knownUnit.MatchString(inner)) {
			h.Stem, h.Unit = m[1], inner
		}
	}
	if h.Unit == "-" {
		h.Unit = ""
	}
	return h
}

func isUnit(cell string) bool {
	return cell != "" && (cell[0] == '(' || cell[0] == '[' || knownUnit.MatchString(cell))
}

// Fold returns the form in which names are compared: without case, spacing,
// underscores or differences of Unicode normal form.
func Fold(name string) string {
	return strings.Map(func(c rune) rune {
		if c == '_' || unicode.IsSpace(c) || unicode.In(c, unicode.Cc, unicode.Cf) {
			return -1
		}
		return c
	}, cases.Fold().String(norm.NFKC.String(name)))
}

// spellings returns the folded names that find a heading: the whole of it first.
func (h Heading) spellings() []string {
	keys := []string{Fold(h.Name), Fold(h.Stem)}
	if h.Unit != "" {
		keys = append(keys, Fold(h.Stem+"("+h.Unit+")"), Fold(h.Stem+"["+h.Unit+"]"))
	}
	return keys
}

// Alias lets a further name find a column, if no heading has it.
func (t *Table) Alias(column int, name string) {
	t.Headings[column].others = append(t.Headings[column].others, name)
}

// Find returns the index of the column that a heading, or a number from 1,
// refers to; or -1 if there is none. A name that fits several is an error.
func (t *Table) Find(name string) (int, error) {
	if n, err := strconv.Atoi(name); err == nil && !t.ofTags && n >= 1 && n <= len(t.Headings) {
		return n - 1, nil
	}
	key := Fold(name)
	if key == "" {
		return -1, nil
	}
	folds := func(s string) bool { return Fold(s) == key }
	for _, matches := range []func(Heading) bool{
		func(h Heading) bool { return h.Name == name },
		func(h Heading) bool { return h.Stem == name },
		func(h Heading) bool { return folds(h.Name) },
		func(h Heading) bool { return slices.Contains(h.spellings(), key) },
		func(h Heading) bool { return slices.ContainsFunc(h.others, folds) },
	} {
		first := slices.IndexFunc(t.Headings, matches)
		if first < 0 {
			continue
		}
		if i := slices.IndexFunc(t.Headings[first+1:], matches); i >= 0 && t.ofTags {
			return -1, t.errorf("%q could be %s or %s; write it as the file does", name, t.Describe(first), t.Describe(first+i+1))
		} else if i >= 0 {
			return -1, t.errorf("%q could be column %d (%q) or column %d (%q); give the column's number instead",
				name, first+1, t.Headings[first].Name, first+i+2, t.Headings[first+i+1].Name)
		}
		return first, nil
	}
	return -1, nil
}

// Hint returns the end of a message about a name that Find did not find.
func (t *Table) Hint(name string) string {
	if _, err := strconv.Atoi(name); err == nil && !t.ofTags {
		return fmt.Sprintf("; the columns count from 1 to %d", len(t.Headings))
	}
	var names []string
	for _, h := range t.Headings {
		if h.Name != "" {
			names = append(names, strings.Trim(quote(h.Name), `"`))
		}
	}
	if names == nil && !t.ofTags {
		return fmt.Sprintf("; the file has no usable header, so give column = a number from 1 to %d", len(t.Headings))
	}
	return bad.Hint(name, names)
}

// Describe names a column for a message.
func (t *Table) Describe(column int) string {
	if name := t.Headings[column].Name; t.ofTags {
		return "tag " + quote(name)
	} else if name != "" {
		return fmt.Sprintf("column %d (%s)", column+1, quote(name))
	}
	return fmt.Sprintf("column %d", column+1)
}

// quote makes a file's text safe and short enough to print.
func quote(s string) string { return strconv.Quote(clip(s)) }

func clip(s string) string {
	const longest = 80
	if r := []rune(s); len(r) > longest {
		return string(r[:longest]) + "..."
	}
	return s
}
