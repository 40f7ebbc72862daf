package table

import (
	"cmp"
	"io"
	"slices"
	"strings"
)

// A Frame holds the data rows of a table. Blank rows, remarks, repeats of the
// header and a footer are not data rows.
type Frame struct {
	Line    []int32 // the file's line number of each row
	Repeats []int   // rows that follow a repeat of the header, as in joined files
}

// Read fills the columns from the rest of the file. It may be called once.
// A bad cell is not its error, but the column's.
func (t *Table) Read(columns []*Column) (*Frame, error) {
	return t.read(columns, nil, MaxCells/(len(columns)+1), MaxCells)
}

// read refuses more than maxRows, and then names the limit in cells. Only a long table has a sorter.
func (t *Table) read(columns []*Column, tags *sorter, maxRows, limit int) (*Frame, error) {
	expected := min(t.rows+t.rows/16, maxRows)
	f := &Frame{Line: make([]int32, 0, expected)}
	readers := make([]*columnReader, len(columns))
	var kept []int
	for i, c := range columns {
		readers[i], kept = newColumnReader(t, c, expected), append(kept, c.Index)
	}
	if tags != nil {
		kept = append(kept, tags.columns()...)
	}
	if t.book != nil {
		t.book.Keep(append(kept, 0))
	}

	body := 0 // rows up to the last that cannot be part of a footer
	var ragged []int32
	heading := 0 // the line of a row of words that might head another table
	for {
		r, err := t.next()
		if err == io.EOF {
			break
		} else if err != nil {
			return nil, err
		}
		row := len(f.Line)
		switch {
		case t.book != nil && t.book.format == Parquet:
		case isComment(r.cells) && !t.isHeader(r.cells) && !t.isData(r.cells):
			continue
		case t.isHeader(r.cells):
			f.Repeats = append(f.Repeats, row)
			continue
		case row == maxRows:
			return nil, t.errorAt(r.line, "the file has more than the limit of %d cells to read; split it", limit)
		}
		if tags != nil {
			if tag, err := tags.find(r); err != nil {
				return nil, err
			} else if tag.reader == nil || cellAt(r.cells, tags.Tag[0]) == "" && isFooter(r.cells) {
				continue
			}
		}
		if tags == nil && isFooter(r.cells) && (t.book == nil || t.book.format != Parquet) {
			if heading == 0 && filled(r.cells) > 1 {
				heading = r.line
			}
		} else {
			body = row + 1
			if err := t.checkWidth(r); err != nil {
				return nil, err
			}
			switch short := len(r.cells) < t.width; {
			case short && r.open:
				t.warnf("line %d, the last, is short and has no line end; its final cell may be cut, so it counts as missing", r.line)
				r.cells = r.cells[:len(r.cells)-1]
			case short && t.spaced:
				ragged, r.cells = append(ragged, int32(r.line)), nil
			}
		}
		f.Line = append(f.Line, int32(r.line))
		for _, c := range readers {
			c.add(cellAt(r.cells, c.Index), r.line)
		}
		if tags != nil {
			tags.add(r, row)
		}
	}

	const block = 10
	if n := len(ragged); n >= block && ragged[n-block] == f.Line[len(f.Line)-block] && 4*n > len(f.Line) {
		return nil, t.errorAt(int(ragged[0]), "the rows from here on have fewer cells: %s", oneTable)
	}
	if len(ragged) > 0 {
		t.warnf("rows with too few cells count as missing, since spaces do not show which are absent: %d, from line %d", len(ragged), ragged[0])
	}
	if body < len(f.Line) {
		t.warnf("ignored the footer or totals from line %d on", f.Line[body])
		f.Line = f.Line[:body]
	}
	if tags != nil {
		readers = append(readers, tags.readers...)
	}
	for _, c := range readers {
		t.votes += c.vote
	}
	for _, c := range readers {
		c.finish(body, heading)
	}
	return f, nil
}

func (t *Table) next() (record, error) {
	if len(t.head) == 0 {
		return t.source.next()
	}
	r := t.head[0]
	t.head = t.head[1:]
	return r, nil
}

func (t *Table) isHeader(cells []string) bool {
	return len(cells) > 1 && len(cells) == len(t.header) && slices.Equal(cells[1:], t.header[1:]) && formOf(cells[0]) <= Text
}

// isData tells a row that starts with a label like "#A" from a remark.
func (t *Table) isData(cells []string) bool {
	return t.Headings[0].Form == Text && len(cells) == t.width
}

// checkWidth refuses a row whose cells may have slipped to the right. Words
// beyond the last column are only a note in the margin.
func (t *Table) checkWidth(r record) error {
	n := len(t.Headings)
	if t.book != nil || len(r.cells) <= n || !slices.ContainsFunc(r.cells[n:], isValue) {
		return nil
	}
	return t.errorAt(r.line, "found %d cells in a table of %d columns; give every column a heading, and quote any cell that holds the separator, such as a decimal comma",
		filled(r.cells), n)
}

func isValue(cell string) bool { return formOf(cell) >= Number }

var totals = []string{"total", "totals", "grand total", "sum", "summe", "gesamt", "mean", "average", "avg", "minimum", "maximum"}

// isFooter reports whether a row would be a footer if no data followed it.
func isFooter(cells []string) bool {
	first := cmp.Or(cells...)
	if first == "" || first[0]-'0' <= 9 || first[0] == '-' || isMissing(first) {
		return false
	}
	word := strings.TrimRight(first, ": ")
	if slices.ContainsFunc(totals, func(total string) bool { return strings.EqualFold(total, word) }) {
		return true
	}
	if slices.ContainsFunc(cells, func(cell string) bool { _, ok := parsePlain(cell); return ok }) { // the quick way
		return false
	}
	return !slices.ContainsFunc(cells, func(cell string) bool { form := formOf(cell); return form == Number || form == quantity }) && !isValue(first)
}
