// Package parquet lets package table read Parquet files. Import it for that effect.
package parquet

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/wary/wary/internal/input/table"
)

func init() { table.Parquet.Open = open }

// A file reads its columns side by side, and only those that are kept.
type file struct {
	*parquet.File
	columns []*column // nil where one is not kept
	cells   []string
	row     int
}

func open(r io.ReaderAt, size int64) (table.Book, error) {
	// The library allocates as much as the last bytes say that the footer has.
	var tail [8]byte
	if _, err := r.ReadAt(tail[:], size-8); err != nil || string(tail[4:]) != "PAR1" || int64(binary.LittleEndian.Uint32(tail[:])) > size {
		return nil, errors.New("its footer is missing, as when a file is still being written")
	}
	f, err := parquet.OpenFile(r, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	return &file{File: f}, err
}

func (f *file) Sheets() (all, visible []string) { return nil, nil }

// Start names a field of a struct by its path, as in "pose.x". It leaves out lists.
func (f *file) Start(string) (header []string, err error) {
	for _, path := range f.Schema().Columns() {
		if leaf, _ := f.Schema().Lookup(path...); leaf.MaxRepetitionLevel == 0 {
			header = append(header, strings.Join(path, "."))
			f.columns = append(f.columns, &column{index: leaf.ColumnIndex, groups: f.RowGroups(), spell: speller(leaf.Node.Type())})
		}
	}
	if header == nil {
		return nil, errors.New("every column holds lists")
	}
	f.cells = make([]string, len(header))
	return header, nil
}

func (f *file) Keep(columns []int) {
	for i, c := range f.columns {
		if c != nil && !slices.Contains(columns, i) {
			c.close()
			f.columns[i], f.cells[i] = nil, ""
		}
	}
}

func (f *file) Next() ([]string, int, error) {
	err := io.EOF
	for i, c := range f.columns {
		if c == nil {
			continue
		}
		if f.cells[i], err = c.next(); err != nil {
			break
		}
	}
	if err == io.EOF && int64(f.row) < f.NumRows() {
		err = errors.New("a column ends early")
	}
	f.row++
	return f.cells, f.row, err
}

func (f *file) Close() error {
	f.Keep(nil)
	return nil
}

// A column goes through the row groups, each one's pages, and each page's values.
type column struct {
	index  int
	spell  func(parquet.Value) string
	groups []parquet.RowGroup // still to come
	pages  parquet.Pages
	page   parquet.Page
	reader parquet.ValueReader
	values []parquet.Value // still to come, in buffer
	buffer [64]parquet.Value
}

func (c *column) next() (cell string, err error) {
	for len(c.values) == 0 {
		if err := c.advance(); err != nil {
			return "", err
		}
	}
	if !c.values[0].IsNull() {
		cell = c.spell(c.values[0])
	}
	c.values = c.values[1:]
	return cell, nil
}

// advance reads more values, or else opens the next page, or else the next row group.
func (c *column) advance() (err error) {
	switch {
	case c.reader != nil:
		var n int
		if n, err = c.reader.ReadValues(c.buffer[:]); n == 0 {
			c.reader = nil
		}
		c.values = c.buffer[:n]
	case c.pages != nil:
		parquet.Release(c.page)
		if c.page, err = c.pages.ReadPage(); err == nil {
			c.reader = c.page.Values()
		} else {
			c.close()
		}
	case len(c.groups) > 0:
		c.pages, c.groups = c.groups[0].ColumnChunks()[c.index].Pages(), c.groups[1:]
	default:
		return io.EOF
	}
	if err == io.EOF {
		return nil
	}
	return err
}

func (c *column) close() {
	if c.pages != nil {
		c.pages.Close()
	}
	c.pages, c.page = nil, nil
}

// speller returns the function that writes a type's values as cells.
func speller(t parquet.Type) func(parquet.Value) string {
	var logical format.LogicalTypeValue
	if l := t.LogicalType(); l != nil {
		logical = l.Value
	}
	switch l := logical.(type) {
	case *format.TimestampType:
		unit := l.Unit.Value.Duration()
		perSecond := int64(time.Second / unit)
		return func(v parquet.Value) string { return stamp(v.Int64()/perSecond, v.Int64()%perSecond*int64(unit)) }
	case *format.TimeType:
		unit := l.Unit.Value.Duration()
		return func(v parquet.Value) string {
			return time.Unix(0, v.Int64()*int64(unit)).UTC().Format("15:04:05.999999999")
		}
	case *format.DateType:
		return func(v parquet.Value) string { return time.Unix(int64(v.Int32())*day, 0).UTC().Format(time.DateOnly) }
	case *format.DecimalType:
		return func(v parquet.Value) string { return digits(v) + "e" + strconv.Itoa(-int(l.Scale)) }
	case *format.Float16Type:
		return func(v parquet.Value) string {
			return strconv.FormatFloat(half(binary.LittleEndian.Uint16(v.ByteArray())), 'g', -1, 32)
		}
	case *format.IntType:
		if !l.IsSigned && t.Kind() == parquet.Int32 {
			return func(v parquet.Value) string { return strconv.FormatUint(uint64(v.Uint32()), 10) }
		} else if !l.IsSigned {
			return func(v parquet.Value) string { return strconv.FormatUint(v.Uint64(), 10) }
		}
	}
	return plain
}

const day = 24 * 60 * 60

func plain(v parquet.Value) string {
	switch v.Kind() {
	case parquet.Double:
		return strconv.FormatFloat(v.Double(), 'g', -1, 64)
	case parquet.Float:
		return strconv.FormatFloat(float64(v.Float()), 'g', -1, 32)
	case parquet.Int96: // an older timestamp: nanoseconds, and then the Julian day
		const unixEpoch = 2440588
		return stamp((int64(v.Int96()[2])-unixEpoch)*day, v.Int96().Int64())
	}
	return v.String()
}

func stamp(seconds, nanoseconds int64) string {
	return time.Unix(seconds, nanoseconds).UTC().Format(time.RFC3339Nano)
}

// digits writes an integer, which in bytes is big-endian two's complement.
func digits(v parquet.Value) string {
	const longest = 32
	if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
		return v.String()
	}
	bytes := v.ByteArray()
	if len(bytes) == 0 || len(bytes) > longest {
		return "?"
	}
	n := new(big.Int).SetBytes(bytes)
	if bytes[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(bytes))))
	}
	return n.String()
}

// half decodes an IEEE 754 number of 16 bits.
func half(bits uint16) float64 {
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&31), float64(bits&1023)
	switch exponent {
	case 0:
		return sign * math.Ldexp(fraction, -24)
	case 31:
		return math.NaN()
	}
	return sign * math.Ldexp(1024+fraction, exponent-25)
}
