// Package table reads columns of numbers, times and labels from delimited text,
// workbooks and Parquet, as people and instruments save them.
//
// [Open] works out a file's layout from its first rows. [Table.Read] then makes
// one pass over it and keeps only the columns asked for, so a pipe will do.
package table

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"

	"golang.org/x/net/html/charset"

	"github.com/wary/wary/internal/base/bad"
)

const (
	maxLine    = 1 << 20 // bytes in a row of text
	maxColumns = 1 << 14 // as in a worksheet

	maxLines = math.MaxInt32 - 1

	// MaxCells bounds the cells that are kept from one file.
	MaxCells = 100_000_000

	// MaxValue bounds a number's size, so that sums of them fit a float32.
	MaxValue = 1e29

	// HeadRows, or headBytes if that is less, make the head, on which the layout is judged.
	HeadRows  = 1000
	headBytes = 1 << 20
)

// Settings decide what a file leaves open.
type Settings struct {
	Decimal   string   // "." or ","
	DateOrder string   // "dmy" or "mdy"
	Sheet     string   // by default the first visible one that holds a table
	Separator string   // of cells; " " is any white space
	Encoding  string   // of text that has no byte-order mark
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

// orSet ends a message with a setting that only a log has.
func (s Settings) orSet(setting string) string {
	if s.matrix {
		return ""
	}
	return ", or set log." + setting
}

// KnowsEncoding reports whether a name is one for Settings.Encoding.
func KnowsEncoding(name string) bool {
	encoding, _ := charset.Lookup(name)
	return encoding != nil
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
	book     *book    // nil for text
	ofTags   bool     // the headings are the tags of a long table
	rows     int      // an estimate, or 0
	votes    int      // numbers that show a decimal point, less those that show a comma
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

// Sample returns a column's cells in the first data rows, until the table is read.
func (t *Table) Sample(column int) []string {
	cells := make([]string, len(t.head))
	for r, record := range t.head {
		cells[r] = cellAt(record.cells, column)
	}
	return cells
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
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return bad.Input("%s: the compressed file is cut short; copy it again", path)
	}
	return bad.Input("%s: %w", path, err)
}
