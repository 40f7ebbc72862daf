// Package table reads columns of numbers, times and labels from delimited text
// and from workbooks, as people and instruments save them.
//
// [Open] works out a file's layout from its first rows. [Table.Read] then makes
// one pass over it and keeps only the columns asked for, so a pipe will do.
package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/wary/wary/internal/base/bad"
)

const (
	maxLine     = 1 << 20     // bytes in a row of text
	maxColumns  = 1 << 14     // as in a worksheet
	maxCells    = 100_000_000 // kept from one file
	maxWorkbook = 1 << 30     // bytes, unzipped

	// MaxValue bounds a number's size, so that sums of them fit a float32.
	MaxValue = 1e29

	// The layout is judged on the head: this many rows or bytes, whichever is less.
	headRows  = 1000
	headBytes = 1 << 20
)

// Settings decide what a file leaves open.
type Settings struct {
	Decimal   string   // "." or ","
	DateOrder string   // "dmy" or "mdy"
	Sheet     string   // by default the first visible one that holds a table
	Missing   []string // further words and numbers that mark a missing value

	matrix bool // the file is read by ReadMatrix, and is not a log
}

// key names a setting as the problem file does.
func (s Settings) key(name string) string {
	if s.matrix {
		return "the table's " + name
	}
	return "log." + name
}

// skipAdvice ends a message about a bad cell. Only a log can do without one.
func (s Settings) skipAdvice(advice string) string {
	if s.matrix {
		return ""
	}
	return advice + ", list it in log.missing"
}

// A Table is an open file whose layout is known.
type Table struct {
	Path     string
	Headings []Heading // one for each column
	Titles   []string  // the rows above the header
	Warnings []string  // each starts with the path

	settings Settings
	source   source
	file     io.Closer
	head     []record // data rows that were read to find the layout
	header   []string // nil if there is none
	width    int      // cells in a typical data row
	spaced   bool     // runs of spaces separate cells, so none can be empty
	workbook bool
	rows     int // an estimate, or 0
	votes    int // numbers that show a decimal point, less those that show a comma
}

// A record is a row that is not blank, with its cells trimmed.
type record struct {
	cells []string
	line  int
	open  bool // no line end follows it
}

// A source yields records, and then io.EOF. Each call may reuse the last one's cells.
type source interface {
	next() (record, error)
}

// Open opens a file and finds its header. The caller must Close the table.
func Open(path string, s Settings) (*Table, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	t := &Table{Path: path, settings: s, file: f}
	var size int64
	if info, err := f.Stat(); err == nil {
		size = info.Size()
	}
	if err := t.open(f, size); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Table) open(r io.Reader, size int64) error {
	in := bufio.NewReaderSize(r, 1<<16)
	magic, err := in.Peek(4)
	switch {
	case len(magic) == 0 && err == io.EOF:
		return t.errorf("the file is empty")
	case len(magic) == 0:
		return unreadable(t.Path, err)
	case bytes.HasPrefix(magic, []byte("PK\x03\x04")):
		return t.openWorkbook(in)
	case bytes.HasPrefix(magic, []byte("\xd0\xcf\x11\xe0")):
		return t.errorf("this is an .xls or password-protected workbook; save it as .xlsx or CSV, with no password")
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		return t.errorf("the file is compressed; unpack it with gunzip first")
	}
	return t.openText(in, size)
}

// Close releases the file.
func (t *Table) Close() {
	if c, ok := t.source.(io.Closer); ok {
		c.Close()
	}
	t.file.Close()
}

func (t *Table) errorf(format string, args ...any) error {
	return bad.Input("%s: %s", t.Path, fmt.Sprintf(format, args...))
}

func (t *Table) errorAt(line int, format string, args ...any) error {
	return bad.Input("%s, line %d: %s", t.Path, line, fmt.Sprintf(format, args...))
}

func (t *Table) warnf(format string, args ...any) {
	t.Warnings = append(t.Warnings, t.Path+": "+fmt.Sprintf(format, args...))
}

func unreadable(path string, err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	return bad.Input("%s: %w", path, err)
}
