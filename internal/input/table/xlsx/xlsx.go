// Package xlsx lets package table read workbooks. Import it for that effect.
package xlsx

import (
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
	"github.com/xuri/nfp"

	"github.com/wary/wary/internal/input/table"
)

func init() { table.Workbook.Open = open }

// A workbook yields the stored numbers, not the rounded ones on show.
type workbook struct {
	file  *excelize.File
	rows  *excelize.Rows
	line  int
	times map[int]table.Form // the columns formatted as dates or times
}

func open(r io.ReaderAt, size int64) (table.Book, error) {
	file, err := excelize.OpenReader(io.NewSectionReader(r, 0, min(size, table.MaxBook)), excelize.Options{UnzipSizeLimit: table.MaxBook})
	if err == nil && file.SheetCount == 0 {
		err = errors.Join(io.EOF, file.Close())
	}
	if errors.Is(err, io.EOF) {
		return nil, errors.New("it is a zip archive with no sheets, which may need unpacking")
	} else if err != nil {
		return nil, err
	}
	simplifyFormats(file)
	return &workbook{file: file}, nil
}

// Built-in number formats.
const (
	general = 0
	date    = 14 // mm-dd-yy
	clock   = 46 // [h]:mm:ss
)

// simplifyFormats replaces each style's number format, in memory, by one of three.
// The streaming reader does not say which format a cell has, but what it then displays does.
func simplifyFormats(file *excelize.File) {
	styles := file.Styles
	if styles == nil || styles.CellXfs == nil {
		return
	}
	custom := map[int]int{}
	if styles.NumFmts != nil {
		for _, f := range styles.NumFmts.NumFmt {
			custom[f.NumFmtID] = classifyCode(f.FormatCode)
		}
	}
	for _, style := range styles.CellXfs.Xf {
		if id := style.NumFmtID; id != nil {
			simple, ok := custom[*id]
			if !ok {
				simple = classifyID(*id)
			}
			*id = simple
		}
	}
	styles.NumFmts = nil
}

// classifyID knows the built-in formats of ECMA-376, part 1, 18.8.30.
func classifyID(id int) int {
	within := func(low, high int) bool { return low <= id && id <= high }
	switch {
	case within(18, 21), within(32, 33), within(45, 47), within(75, 76), within(78, 80):
		return clock
	case within(14, 22), within(27, 36), within(50, 58), within(71, 81):
		return date
	}
	return general
}

func classifyCode(code string) int {
	parser, letters := nfp.NumberFormatParser(), ""
	for _, section := range parser.Parse(code) {
		for _, token := range section.Items {
			if token.TType == nfp.TokenTypeElapsedDateTimes {
				return clock
			} else if token.TType == nfp.TokenTypeDateTimes {
				letters += strings.ToLower(token.TValue)
			}
		}
	}
	switch {
	case strings.ContainsAny(letters, "hs") && !strings.ContainsAny(letters, "yd"):
		return clock
	case strings.ContainsAny(letters, "ydm"):
		return date
	}
	return general
}

func (w *workbook) Sheets() (all, visible []string) {
	all = w.file.GetSheetList()
	return all, slices.DeleteFunc(slices.Clone(all), func(name string) bool {
		shown, _ := w.file.GetSheetVisible(name)
		return !shown
	})
}

// Start first looks at how the sheet's head is displayed, to find its times.
func (w *workbook) Start(sheet string) ([]string, error) {
	var passes [2][][]string
	for i, raw := range []bool{true, false} {
		if err := w.rewind(sheet); err != nil {
			return nil, err
		}
		for len(passes[i]) < table.HeadRows && w.rows.Next() {
			cells, _ := w.rows.Columns(excelize.Options{RawCellValue: raw}) // Next reports errors
			passes[i] = append(passes[i], cells)
		}
	}
	w.times = map[int]table.Form{}
	for r, raw := range passes[0][:min(len(passes[0]), len(passes[1]))] {
		for c, shown := range passes[1][r][:min(len(raw), len(passes[1][r]))] {
			if _, err := strconv.ParseFloat(raw[c], 64); err != nil {
				continue
			}
			switch {
			case strings.Contains(shown, ":"):
				w.times[c] = table.Clock
			case strings.Count(strings.TrimPrefix(shown, "-"), "-") == 2:
				w.times[c] = table.Stamp
			default:
				delete(w.times, c)
			}
		}
	}
	return nil, w.rewind(sheet)
}

func (w *workbook) rewind(sheet string) (err error) {
	if w.rows != nil {
		w.rows.Close()
	}
	w.line = 0
	if w.rows, err = w.file.Rows(sheet); err != nil {
		w.rows = nil
	}
	return err
}

func (w *workbook) Keep([]int) {}

func (w *workbook) Next() ([]string, int, error) {
	if !w.rows.Next() {
		if err := w.rows.Error(); err != nil {
			return nil, 0, err
		}
		return nil, 0, io.EOF
	}
	if w.line++; w.line > excelize.TotalRows {
		return nil, 0, excelize.ErrMaxRows
	}
	cells, err := w.rows.Columns(excelize.Options{RawCellValue: true})
	for c, form := range w.times {
		if c < len(cells) {
			cells[c] = spellSerial(cells[c], form)
		}
	}
	return cells, w.line, err
}

// spellSerial writes out a count of days, to the millisecond. Only differences
// of times are used, so the 1904 date system needs no correction.
func spellSerial(cell string, form table.Form) string {
	const unixEpoch, year9999, dayMS = 25569, 2958465, 86_400_000
	days, err := strconv.ParseFloat(cell, 64)
	if err != nil || !(days >= 0 && days < year9999) {
		return cell
	}
	ms := int64(math.Round(days * dayMS))
	at := time.UnixMilli(ms - unixEpoch*dayMS).UTC()
	switch {
	case form == table.Clock:
		return strconv.FormatInt(ms/3_600_000, 10) + at.Format(":04:05.999")
	case ms%dayMS == 0:
		return at.Format(time.DateOnly)
	}
	return at.Format("2006-01-02 15:04:05.999")
}

func (w *workbook) Close() error {
	if w.rows != nil {
		w.rows.Close()
	}
	return w.file.Close()
}
