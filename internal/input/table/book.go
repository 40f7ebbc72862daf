package table

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/wary/wary/internal/base/bad"
)

// MaxBook bounds the bytes of a binary file that has to be held in memory.
const MaxBook = 1 << 30

// A Format is a binary format. Its reader needs a large library, so it is a
// package of its own, which sets Open when a program imports it.
type Format struct {
	name, magic string
	Open        func(r io.ReaderAt, size int64) (Book, error)
}

// The formats that packages xlsx and parquet read.
var (
	Workbook = &Format{name: "an .xlsx workbook", magic: "PK\x03\x04"}
	Parquet  = &Format{name: "a Parquet file", magic: "PAR1"}
)

// A Book is a binary file that holds sheets of cells. It writes numbers in full,
// with a decimal point, and times in ISO form. It may panic if the file is damaged.
type Book interface {
	// Sheets returns nothing for a format that has one table.
	Sheets() (all, visible []string)
	// Start goes to the top of a sheet, and returns its header if the format keeps that apart.
	Start(sheet string) (header []string, err error)
	// Keep says that the other columns may be left empty from now on.
	Keep(columns []int)
	// Next returns a row and its number, and then io.EOF.
	Next() (cells []string, line int, err error)
	io.Closer
}

// book is the source for a Book.
type book struct {
	Book
	t      *Table
	format *Format
}

func (b *book) damaged(cause any) error {
	return b.t.errorf("this starts like %s, but cannot be read as one (%s); save it again as %s", b.format.name, clip(fmt.Sprint(cause)), formats)
}

// contain turns a panic into an error: the libraries trust the indexes in a file.
func (b *book) contain(err *error) {
	if fault := recover(); fault != nil {
		*err = b.damaged(fault)
	}
}

func (t *Table) openBook(f *Format, r io.ReaderAt, size int64) (err error) {
	if f.Open == nil {
		return t.errorf("this is %s, which only a program that imports wary's package logs can read; import that, or save the file as CSV", f.name)
	}
	b := &book{t: t, format: f}
	defer b.contain(&err)
	if b.Book, err = f.Open(r, size); err != nil {
		return b.damaged(err)
	}
	t.source, t.book = b, b

	all, names := b.Sheets()
	if all == nil {
		return b.start("")
	}
	if sheet := t.settings.Sheet; sheet != "" {
		if names = slices.DeleteFunc(slices.Clone(all), func(name string) bool { return Fold(name) != Fold(sheet) }); len(names) == 0 {
			return t.errorf("%s: there is no sheet %q%s", t.settings.key("sheet"), sheet, bad.Hint(sheet, all))
		}
	}
	// A cover sheet may hold a stray number or date, so a first pass asks for more.
	const plausibleRows = 5
	var failure error
	for _, least := range []int{plausibleRows, 1} {
		for _, name := range names {
			t.Warnings = nil
			err := b.start(name)
			failure = cmp.Or(failure, err)
			if err == nil && len(t.head) >= least {
				if len(names) > 1 {
					t.warnf("read sheet %q of %q; %s chooses another", name, names, t.settings.key("sheet"))
				}
				return nil
			}
		}
	}
	return cmp.Or(failure, t.errorf("no sheet holds a table; save it as %s", formats))
}

func (b *book) start(sheet string) error {
	header, err := b.Start(sheet)
	if err != nil {
		return b.damaged(err)
	}
	if len(header) > maxColumns {
		return b.t.errorf("%d columns are more than the limit of %d", len(header), maxColumns)
	}
	return b.t.findLayout(header)
}

func (b *book) next() (_ record, err error) {
	defer b.contain(&err)
	for {
		cells, line, err := b.Next()
		switch {
		case err == io.EOF:
			return record{}, err
		case err != nil:
			return record{}, b.damaged(err)
		case len(cells) > maxColumns || line > maxLines:
			return record{}, b.t.errorAt(line, "the table is past the limit of %d columns or %d rows", maxColumns, maxLines)
		}
		for c, cell := range cells {
			cells[c] = trim(cell)
		}
		if filled(cells) > 0 || b.format == Parquet { // whose other columns may not be blank
			return record{cells: cells, line: line}, nil
		}
	}
}
