package table

import (
	"cmp"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/wary/wary/internal/base/bad"
)

// sheet is the source for a worksheet. It yields the stored numbers, not the
// rounded ones on show, and writes out date cells in ISO form.
type sheet struct {
	t     *Table
	book  *excelize.File
	rows  *excelize.Rows
	line  int
	dates map[int]Form // the columns formatted as dates or times
}

// contain turns a panic into an error: excelize trusts the indexes in a file.
func (t *Table) contain(err *error) {
	if fault := recover(); fault != nil {
		*err = t.errorf("the workbook is damaged (%v); save it again", fault)
	}
}

func (t *Table) openWorkbook(r io.Reader) (err error) {
	defer t.contain(&err)
	book, err := excelize.OpenReader(io.LimitReader(r, maxWorkbook), excelize.Options{UnzipSizeLimit: maxWorkbook})
	if err != nil {
		return t.errorf("not a readable .xlsx workbook (%v); save it as .xlsx or CSV", err)
	}
	s := &sheet{t: t, book: book}
	t.source, t.workbook = s, true

	all := book.GetSheetList()
	names := slices.DeleteFunc(slices.Clone(all), func(name string) bool {
		if t.settings.Sheet != "" {
			return Fold(name) != Fold(t.settings.Sheet)
		}
		visible, _ := book.GetSheetVisible(name)
		return !visible
	})
	if len(names) == 0 && t.settings.Sheet != "" {
		return t.errorf("%s: there is no sheet %q%s", t.settings.key("sheet"), t.settings.Sheet, bad.Hint(t.settings.Sheet, all))
	}
	// A cover sheet may hold a stray number or date, so a first pass asks for more.
	const plausibleRows = 5
	var failure error
	for _, least := range []int{plausibleRows, 1} {
		for _, name := range names {
			t.Warnings = nil
			err := s.start(name)
			if err == nil {
				err = t.findLayout()
			}
			failure = cmp.Or(failure, err)
			if err == nil && len(t.head) >= least {
				if len(names) > 1 {
					t.warnf("read sheet %q of %q; %s chooses another", name, names, t.settings.key("sheet"))
				}
				return nil
			}
		}
	}
	return cmp.Or(failure, t.errorf("no sheet holds a table; save it as .xlsx or CSV"))
}

var shownAsDate = regexp.MustCompile(`\d[-/]\d|\d\.\d+\.\d|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)|年`)

// start goes to the top of a sheet. A date is a plain number to the streaming
// reader, so it first looks at how the head is displayed.
func (s *sheet) start(name string) error {
	s.dates = nil
	var passes [2][][]string
	for i, raw := range []bool{true, false} {
		if err := s.rewind(name); err != nil {
			return err
		}
		for len(passes[i]) < headRows && s.rows.Next() {
			cells, _ := s.rows.Columns(excelize.Options{RawCellValue: raw}) // next reports errors, with their line
			passes[i] = append(passes[i], cells)
		}
	}
	s.dates = map[int]Form{}
	for r, raw := range passes[0][:min(len(passes[0]), len(passes[1]))] {
		for c, shown := range passes[1][r][:min(len(raw), len(passes[1][r]))] {
			if _, err := strconv.ParseFloat(raw[c], 64); err != nil {
				continue
			}
			switch {
			case shownAsDate.MatchString(shown):
				s.dates[c] = Stamp
			case strings.Contains(shown, ":"):
				s.dates[c] = Clock
			default:
				delete(s.dates, c)
			}
		}
	}
	return s.rewind(name)
}

func (s *sheet) rewind(name string) (err error) {
	if s.rows != nil {
		s.rows.Close()
	}
	s.line = 0
	if s.rows, err = s.book.Rows(name); err != nil {
		s.rows = nil
		return s.t.errorf("sheet %q is damaged (%v); save it again", name, err)
	}
	return nil
}

func (s *sheet) next() (_ record, err error) {
	defer s.t.contain(&err)
	for s.rows.Next() {
		s.line++
		cells, err := s.rows.Columns(excelize.Options{RawCellValue: true})
		if err != nil || s.line > excelize.TotalRows || len(cells) > maxColumns {
			return record{}, s.t.errorAt(s.line, "the sheet is damaged; save it again")
		}
		for c, cell := range cells {
			cells[c] = trim(cell)
			if form, ok := s.dates[c]; ok {
				cells[c] = spellSerial(cells[c], form)
			}
		}
		if filled(cells) > 0 {
			return record{cells: cells, line: s.line}, nil
		}
	}
	if err := s.rows.Error(); err != nil {
		return record{}, s.t.errorAt(s.line, "the sheet is damaged (%v); save it again", err)
	}
	return record{}, io.EOF
}

// spellSerial writes out a count of days, to the millisecond. Only differences
// of times are used, so the 1904 date system needs no correction.
func spellSerial(cell string, form Form) string {
	const unixEpoch, year9999, dayMS = 25569, 2958465, 86_400_000
	days, err := strconv.ParseFloat(cell, 64)
	if err != nil || !(days >= 0 && days < year9999) {
		return cell
	}
	ms := int64(math.Round(days * dayMS))
	at := time.UnixMilli(ms - unixEpoch*dayMS).UTC()
	switch {
	case form == Clock:
		return strconv.FormatInt(ms/3_600_000, 10) + at.Format(":04:05.999")
	case ms%dayMS == 0:
		return at.Format(time.DateOnly)
	}
	return at.Format("2006-01-02 15:04:05.999")
}

func (s *sheet) Close() error {
	if s.rows != nil {
		s.rows.Close()
	}
	return s.book.Close()
}
