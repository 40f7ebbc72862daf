package table

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/wary/wary/internal/base/bad"
)

// A Kind says what to make of a column's cells.
type Kind int

const (
	Numbers Kind = iota
	Times        // numbers as they are; dates and clocks in seconds
	Labels       // a count that rises whenever the text changes; an empty cell is no change
	Names        // the index of the cell's text in Column.Names
)

// Void is the NaN that stands for a value which the file says is bad, by a flag
// or by a mark in Settings.Missing. An empty cell only says nothing.
var Void = math.Float64frombits(0x7ff8_0000_0000_0bad)

// IsVoid tells Void from any other NaN.
func IsVoid(v float64) bool { return math.Float64bits(v) == math.Float64bits(Void) }

// A Column asks [Table.Read] for one column, and receives it.
type Column struct {
	Index    int
	Kind     Kind
	From, To int     // the rows in which a bad cell matters
	Flags    *Column // of quality, as Names, which must be asked for before it; may be nil

	Values  []float64 // one for each row; NaN where the cell is missing or bad
	Rows    []int32   // of a tag's series: the row of each value
	Names   []string
	Form    Form     // of the cells in Values, for Numbers and Times
	Unit    string   // that the cells carry
	Short   bool     // every time is like 12:30, taken as hours and minutes
	Flagged int      // values that Flags made Void
	Bad     error    // the first bad cell in the rows that matter
	AnyBad  error    // the first in any row
	Doubt   error    // set if the file can be read in two ways
	Guess   Settings // the likelier way, which Values follows

	good []bool // of quality flags, for each of Names
}

type columnReader struct {
	*Column
	t      *Table
	faults map[faultKind]fault // the first of each kind
	codes  []float64           // the numbers among Settings.Missing

	mark           byte    // decimal mark; 0 until a cell or a setting decides it
	vote           int     // of the cell that decided it
	points, commas []int32 // rows that wait for the mark
	example        place   // the first cell that waits for the mark, or for the order

	times timeParser
	order string    // of day and month; empty until decided
	mdy   []float64 // the other reading of Values, while it is not

	label string
	count float64
	names map[string]float64
}

// A bad cell may yet be excused: by its flag, or by being in a footer.
type fault struct {
	row int
	at  place
	why string
}

type faultKind struct {
	flag    int
	matters bool
}

type place struct {
	cell string
	line int
}

func newColumnReader(t *Table, c *Column, rows int) *columnReader {
	c.Values = make([]float64, 0, rows)
	r := &columnReader{Column: c, t: t, order: t.settings.DateOrder, faults: map[faultKind]fault{}, names: map[string]float64{}}
	if t.settings.Decimal != "" {
		r.mark = t.settings.Decimal[0]
	}
	for _, word := range t.settings.Missing {
		if n, ok := parsePlain(word); ok {
			r.codes = append(r.codes, n.value)
		}
	}
	return r
}

func (c *columnReader) marksMissing(cell string) bool {
	return slices.ContainsFunc(c.t.settings.Missing, func(word string) bool { return strings.EqualFold(word, cell) })
}

func (c *columnReader) add(cell string, line int) {
	value, why := c.parse(place{cell, line})
	if row := len(c.Values); why != "" {
		kind := faultKind{c.flag(row), row >= c.From && row < c.To}
		if _, known := c.faults[kind]; !known {
			c.faults[kind] = fault{row, place{cell, line}, why}
		}
	}
	c.Values = append(c.Values, value)
	if c.mdy != nil && len(c.mdy) < len(c.Values) {
		c.mdy = append(c.mdy, value)
	}
}

func (c *columnReader) parse(at place) (value float64, fault string) {
	switch {
	case c.Kind == Labels:
		return c.nextLabel(at.cell), ""
	case c.Kind == Names:
		return c.name(at.cell), ""
	case at.cell == "":
		return math.NaN(), ""
	}
	bare := at.cell
	if c.Unit != "" {
		bare = trim(strings.TrimSuffix(bare, c.Unit))
	}
	n, ok := c.plainOrAny(bare)
	switch {
	case ok:
	case c.marksMissing(at.cell):
		return Void, ""
	case isMissing(at.cell):
		return math.NaN(), ""
	case c.Form <= Number:
		var unit string
		if n, unit, ok = parseQuantity(at.cell); ok && c.Unit != "" {
			return math.NaN(), fmt.Sprintf("is not in %s, as the cells above it are; write them all in one unit", quote(c.Unit))
		}
		h := c.t.Headings[c.Index]
		if ok = ok && (h.unitsInCells || h.Unit == unit || c.Rows != nil && c.Form == Missing); ok {
			c.Unit = strings.Clone(unit)
		}
	}
	switch {
	case ok && c.Kind == Numbers && slices.Contains(c.codes, n.value):
		return Void, ""
	case ok:
		return c.number(n, at)
	case c.Kind == Times:
		return c.time(at)
	}
	return math.NaN(), "is not a number; correct it" + c.t.settings.skipAdvice(" or, to skip such rows")
}

// flag returns the index of a value's flag in Flags.Names.
func (c *columnReader) flag(i int) int {
	if c.Flags == nil {
		return 0
	}
	if c.Rows != nil {
		i = int(c.Rows[i])
	}
	return int(c.Flags.Values[i])
}

func (c *columnReader) name(cell string) float64 {
	index, known := c.names[cell]
	if !known {
		cell, index = strings.Clone(cell), float64(len(c.Names))
		c.Names, c.names[cell] = append(c.Names, cell), index
	}
	return index
}

// plainOrAny spares a column of dates the slower spellings of numbers.
func (c *columnReader) plainOrAny(cell string) (number, bool) {
	if c.Form > Number {
		return parsePlain(cell)
	}
	return parseNumber(cell)
}

func (c *columnReader) errorAt(at place, fault string) error {
	return bad.Input("%s, line %d, %s: %s %s", c.t.Path, at.line, c.t.Describe(c.Index), quote(at.cell), fault)
}

const mixedForms = "is not written like the times above it; write them all in one way"

func (c *columnReader) number(n number, at place) (value float64, fault string) {
	if c.Form > Number {
		return math.NaN(), mixedForms
	}
	c.Form = Number
	switch {
	case math.Abs(n.value) > MaxValue:
		return math.NaN(), "is too large for a measurement" + c.t.settings.skipAdvice("; if it marks an overload")
	case n.mark == 0, n.mark == c.mark:
	case n.mark == '.' && c.t.book != nil: // stored numbers have a point in every locale
	case c.mark == 0 && !n.doubtful:
		c.mark, c.vote = n.mark, n.vote()
	case c.mark == 0 && n.mark == '.':
		c.points = append(c.points, int32(len(c.Values)))
	case c.mark == 0:
		if c.commas == nil {
			c.example = at
		}
		c.commas = append(c.commas, int32(len(c.Values)))
	case n.doubtful:
		return thousands(n.value), ""
	default:
		return math.NaN(), fmt.Sprintf("does not fit the decimal mark %q, which %s or the rows above it set; use one mark throughout", string(c.mark), c.t.settings.key("decimal"))
	}
	return n.value, ""
}

func (c *columnReader) time(at place) (value float64, fault string) {
	m, ok := c.times.parse(at.cell)
	switch {
	case !ok:
		return math.NaN(), "is not a time; write a number, a clock time such as 13:05:00, or a date such as 2025-03-14 13:05:00"
	case c.Form == Missing:
		c.Short = true
	case c.Form == Number, (c.Form == Clock) != (m.form == Clock):
		return math.NaN(), mixedForms
	}
	c.Form, c.Short = max(c.Form, m.form), c.Short && m.short

	if c.order == "" && m.dmy != m.mdy {
		switch {
		case math.IsNaN(m.mdy):
			c.order, c.mdy = "dmy", nil
		case math.IsNaN(m.dmy):
			copy(c.Values, c.mdy)
			c.order, c.mdy = "mdy", nil
		case c.mdy == nil:
			c.mdy, c.example = append(append([]float64{}, c.Values...), m.mdy), at
		default:
			c.mdy = append(c.mdy, m.mdy)
		}
	}
	if value = m.dmy; c.order == "mdy" {
		value = m.mdy
	}
	if math.IsNaN(value) {
		return value, fmt.Sprintf("is not a date in the order %q, which log.date_order or the rows above it set", c.order)
	}
	return value, ""
}

func (c *columnReader) nextLabel(cell string) float64 {
	if cell != c.label && cell != "" {
		a, numeric := parsePlain(cell)
		b, wasNumeric := parsePlain(c.label)
		sameNumber := numeric && wasNumeric && a.value == b.value && a.mark != b.mark && a.value == math.Trunc(a.value) // 1 and 1.0
		if !sameNumber && Fold(cell) != Fold(c.label) {
			c.count++
		}
		c.label = strings.Clone(cell)
	}
	return c.count
}

// finish settles what was left waiting, and cuts the column to its first rows.
// Heading is the line of a row of words among them, or 0.
func (c *columnReader) finish(rows, heading int) {
	c.settleMark()
	c.settleOrder()
	if c.Rows == nil {
		c.Values = c.Values[:rows]
	}
	if c.Flags != nil && c.Flags.good == nil {
		c.t.judgeFlags(c.Flags)
	}
	for i := 0; c.Flags != nil && i < len(c.Values); i++ {
		if !c.Flags.good[c.flag(i)] {
			c.Values[i], c.Flagged = Void, c.Flagged+1
		}
	}
	for _, kind := range slices.SortedFunc(maps.Keys(c.faults), func(a, b faultKind) int { return c.faults[a].row - c.faults[b].row }) {
		f := c.faults[kind]
		if f.row >= rows || c.Flags != nil && !c.Flags.good[kind.flag] {
			continue
		}
		if f.at.line == heading {
			f.why += "; if the line is a header, " + oneTable
		}
		if c.AnyBad = cmp.Or(c.AnyBad, c.errorAt(f.at, f.why)); kind.matters {
			c.Bad = cmp.Or(c.Bad, c.errorAt(f.at, f.why))
		}
	}
}

// settleMark reads cells like 1,234 by the rest of their column or, failing
// that, by the other columns.
func (c *columnReader) settleMark() {
	borrowed := c.mark == 0
	switch {
	case !borrowed:
	case c.t.votes < 0:
		c.mark = ','
	case c.t.votes == 0 && c.commas != nil:
		c.mark, c.Guess.Decimal = ',', ","
		c.Doubt = c.errorAt(c.example, `could have a decimal comma or a thousands comma; set `+c.t.settings.key("decimal")+` = "," or "."`)
		return
	default:
		c.mark = '.'
	}
	grouped := c.commas
	if c.mark == ',' {
		grouped = c.points
	}
	for _, row := range grouped {
		c.Values[row] = thousands(c.Values[row])
	}
	if borrowed && grouped != nil {
		c.t.warnf("took the marks in %s to group thousands, since other columns have the decimal mark %q; %s decides it",
			c.t.Describe(c.Index), string(c.mark), c.t.settings.key("decimal"))
	}
}

// settleOrder deals with dates of which none has a day above 12.
func (c *columnReader) settleOrder() {
	if c.mdy == nil {
		return
	}
	const setting = `could be day/month or month/day; set log.date_order = "dmy" or "mdy"`
	dmy, mdy := span(c.Values), span(c.mdy)
	if math.Abs(dmy-mdy) < 1 && dmy < day {
		c.t.Warnings = append(c.t.Warnings, c.errorAt(c.example, setting).Error()+" (within one day it changes nothing)")
		return
	}
	c.Doubt, c.Guess.DateOrder = c.errorAt(c.example, setting), "dmy"
	if mdy < dmy {
		c.Values, c.Guess.DateOrder = c.mdy, "mdy"
	}
}

func span(values []float64) float64 {
	lo, hi := math.Inf(1), math.Inf(-1)
	for _, v := range values {
		if !math.IsNaN(v) {
			lo, hi = min(lo, v), max(hi, v)
		}
	}
	return hi - lo
}
