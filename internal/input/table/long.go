package table

import (
	"math"
	"slices"
	"strings"
)

const maxTags = 100_000

// A Long asks [Table.ReadLong] for the series in a table that has a row for each
// tag and time, and receives them.
type Long struct {
	Tag       []int    // the columns that name the tag, which are joined by "/"
	Value     int      // the column of values
	Unit      int      // the column of units, or -1
	Flags     *Column  // of quality; may be nil
	Others    []int    // further columns that might tell series apart
	Wanted    []string // tags, as [Table.Find] takes them; nil for all
	Unflagged []string // those whose flags do not count

	Tags    *Table    // has a heading for each tag, and nothing to read
	Series  []*Column // one for each tag; nil if it was not wanted
	Varying []int     // those of Others that change within a wanted tag
}

// A sorter hands each row of a long table to its tag.
type sorter struct {
	*Long
	t       *Table
	wanted  map[string]bool // by folded name: whether its flags count
	tags    map[string]*tag
	readers []*columnReader
	name    []byte // of the last tag
	last    *tag
}

type tag struct {
	reader *columnReader // nil if it is not wanted
	others []string      // in its first row
}

// ReadLong is [Table.Read] for a long table. The frame and the columns have only
// the rows of the wanted tags.
func (t *Table) ReadLong(columns []*Column, l *Long) (*Frame, error) {
	s := &sorter{Long: l, t: t, wanted: map[string]bool{}, tags: map[string]*tag{}, last: new(tag)}
	l.Tags = &Table{Path: t.Path, ofTags: true}
	for _, name := range l.Wanted {
		s.wanted[Fold(name)] = !slices.Contains(l.Unflagged, name)
	}
	t.rows = 0 // no guide to how many are wanted
	return t.read(columns, s, MaxCells/(len(columns)+2), MaxCells)
}

func (s *sorter) columns() []int { return slices.Concat(s.Tag, s.Others, []int{s.Value, s.Unit}) }

// find returns a row's tag. A row that names none goes on with the one above.
func (s *sorter) find(r record) (*tag, error) {
	s.name = s.name[:0]
	for _, c := range s.Tag {
		if cell := cellAt(r.cells, c); cell != "" && len(s.name) > 0 {
			s.name = append(append(s.name, '/'), cell...)
		} else {
			s.name = append(s.name, cell...)
		}
	}
	if len(s.name) == 0 {
		return s.last, nil
	}
	if s.last = s.tags[string(s.name)]; s.last != nil {
		return s.last, nil
	}
	if s.last = new(tag); isFooter(r.cells) && !slices.ContainsFunc(r.cells, func(cell string) bool { return formOf(cell) > Number }) {
		return s.last, nil
	}
	if len(s.tags) == maxTags {
		return nil, s.t.errorAt(r.line, "%s names more than the limit of %d tags; check log.tag", s.t.Describe(s.Tag[0]), maxTags)
	}
	name, unit := string(s.name), ""
	if s.Unit >= 0 {
		unit = strings.Clone(cellAt(r.cells, s.Unit))
	}
	h := newHeading(name, unit)
	var series *Column
	keys := h.spellings()
	if i := slices.IndexFunc(keys, func(key string) bool { _, ok := s.wanted[key]; return ok }); i >= 0 || s.Wanted == nil {
		series = &Column{Index: s.Value, To: math.MaxInt, Rows: []int32{}}
		if i < 0 || s.wanted[keys[i]] {
			series.Flags = s.Flags
		}
		s.last.reader = newColumnReader(s.t, series, 0)
		s.readers = append(s.readers, s.last.reader)
		for _, c := range s.Others {
			s.last.others = append(s.last.others, strings.Clone(cellAt(r.cells, c)))
		}
	}
	s.tags[name], s.Tags.Headings, s.Series = s.last, append(s.Tags.Headings, h), append(s.Series, series)
	return s.last, nil
}

// add gives the last tag its value in a row of the frame.
func (s *sorter) add(r record, row int) {
	for i, c := range s.Others {
		if cellAt(r.cells, c) != s.last.others[i] && !slices.Contains(s.Varying, c) && r.cells != nil {
			s.Varying = append(s.Varying, c)
		}
	}
	reader := s.last.reader
	reader.Rows = append(reader.Rows, int32(row))
	reader.add(cellAt(r.cells, s.Value), r.line)
	if last := &reader.Values[len(reader.Values)-1]; math.IsNaN(*last) {
		*last = Void // the row is there to say so
	}
}
