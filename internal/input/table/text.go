package table

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html/charset"
)

// spaces, as a separator, stands for any run of white space.
const spaces = ' '

// text is the source for delimited text. It works line by line, so that a stray
// quote cannot swallow rows, and leaves quoted cells to encoding/csv.
type text struct {
	t       *Table
	scanner *bufio.Scanner
	ahead   []string // lines that were read to choose the separator
	line    int
	unended bool // the scanner has reached a last line with no line end
	sep     byte
	cells   []string
	quoted  *bufio.Reader
}

func (t *Table) openText(r io.Reader, head []byte, size int64) error {
	// The library looks at 1,024 bytes, and ASCII tells it nothing.
	telling := bytes.TrimLeftFunc(head, func(c rune) bool { return c <= unicode.MaxASCII })
	encoding, _, _ := charset.DetermineEncoding(telling, "text/plain; charset="+t.settings.Encoding)
	r = encoding.NewDecoder().Reader(r)
	x := &text{t: t, scanner: bufio.NewScanner(r), quoted: bufio.NewReader(nil)}
	x.scanner.Buffer(make([]byte, 1<<16), maxLine)
	x.scanner.Split(x.scanLine)
	read, binary := 0, 0
	for len(x.ahead) < HeadRows && read < headBytes && x.scanner.Scan() {
		line := strings.TrimPrefix(x.scanner.Text(), "\ufeff")
		x.ahead = append(x.ahead, line)
		read += len(line) + 1
		for _, c := range []byte(line) {
			if c < '\t' {
				binary++
			}
		}
	}
	if binary*50 > read && strings.Count(x.ahead[0], "\x00")*3 > len(x.ahead[0]) {
		return t.errorf(`the file is binary, or UTF-16 with no byte-order mark; save it as %s%s`, formats, t.settings.orSet(`encoding = "utf-16le"`))
	}
	t.rows = int(size / int64(read+1) * int64(len(x.ahead)+1))
	if t.settings.Separator != "" {
		x.sep = t.settings.Separator[0]
	} else {
		x.sep = x.chooseSeparator()
	}
	t.source, t.spaced = x, x.sep == spaces
	lines := x.ahead
	err := t.findLayout(nil)
	numbers := slices.DeleteFunc(slices.Clone(t.Headings), func(h Heading) bool { return h.Form != Number })
	if err != nil && binary*50 > read {
		return t.errorf("the file is binary, in a format that wary does not know; %s", export)
	}
	if err != nil || len(numbers) == 0 || t.header == nil && len(numbers) == 1 || len(lines) > 0 && strings.HasPrefix(lines[len(lines)-1], `{"`) {
		if form := notTable(lines); form != "" {
			return t.errorf("%s", form)
		}
	}
	return err
}

// scanLine is bufio.ScanLines for lines that end in LF, CRLF or CR.
func (x *text) scanLine(data []byte, atEOF bool) (int, []byte, error) {
	for i, c := range data {
		switch {
		case c > '\r':
		case c == '\n':
			return i + 1, data[:i], nil
		case c == '\r' && i+1 == len(data) && !atEOF:
			return 0, nil, nil
		case c == '\r' && bytes.HasPrefix(data[i+1:], []byte("\n")):
			return i + 2, data[:i], nil
		case c == '\r':
			return i + 1, data[:i], nil
		}
	}
	if atEOF && len(data) > 0 {
		x.unended = true
		return len(data), data, nil
	}
	return 0, nil, nil
}

const separators = "\t;|, "

// chooseSeparator tries each separator on the head. Commas and spaces also occur
// within numbers and notes, so any other wins at once if it yields rows of values.
// Failing that, the winner is the one that leaves the least unexplained.
func (x *text) chooseSeparator() byte {
	best, least := byte(','), math.MaxInt
	for _, sep := range []byte(separators) {
		x.sep = sep
		rows, tabular, cost, parted := 0, 0, 0, false
		for cells := range x.headRows {
			values := 0
			for _, cell := range cells {
				form := formOf(cell)
				if cost += unexplained(cell, form); form > Text {
					values++
				}
			}
			if rows++; values > 1 {
				tabular++
			}
			parted = parted || values > 0 && len(cells) > 1
		}
		if sep != ',' && sep != spaces && tabular > 0 && 2*tabular >= rows {
			if x.onlyInCells(sep) {
				continue
			}
			return sep
		}
		if parted && cost < least {
			best, least = sep, cost
		}
	}
	return best
}

// onlyInCells reports whether sep occurs in a column of text, such as "ok;1;0",
// below a header that has commas between its cells.
func (x *text) onlyInCells(sep byte) bool {
	defer func() { x.sep = sep }()
	x.sep = ','
	header, rows, fitting := 0, 0, 0
	for cells := range x.headRows {
		holding := func(cell string) bool { return strings.IndexByte(cell, sep) >= 0 }
		first := slices.IndexFunc(cells, holding)
		switch {
		case fitting == 0 && !slices.ContainsFunc(cells, isValue):
			if header, rows = len(cells), 0; first >= 0 {
				header = 0
			}
			continue
		case len(cells) == header && header > 2 && (first < 0 || !slices.ContainsFunc(cells[first+1:], holding) && !splitsNumber(cells[first], sep)):
			fitting++
		}
		rows++
	}
	return 10*fitting > 9*rows
}

// splitsNumber reports whether a cell such as "5;2" may be the ends of two numbers with decimal commas.
func splitsNumber(cell string, sep byte) bool {
	return strings.Trim(cell, "0123456789-+eE "+string(sep)) == ""
}

// unexplained scores a cell by its text, and above all by separators left in it.
func unexplained(cell string, form Form) (cost int) {
	const stray = 8
	if form == Number { // but not a quantity
		return strings.Count(cell, " ")
	}
	for i := 0; form == Text && i < len(cell); i++ {
		switch {
		case cell[i] == ' ':
		case strings.IndexByte(separators, cell[i]) >= 0:
			cost += stray
		default:
			cost++
		}
	}
	return cost
}

// headRows yields the cells of the lines read ahead, without consuming them.
func (x *text) headRows(yield func([]string) bool) {
	for i := 0; i < len(x.ahead); i++ {
		cells, closed := x.split(x.ahead[i])
		if !closed {
			if n := slices.IndexFunc(x.ahead[i+1:], hasOddQuotes); n >= 0 {
				cells, _ = x.split(strings.Join(x.ahead[i:i+n+2], "\n"))
				i += n + 1
			}
		}
		if filled(cells) > 0 && !yield(cells) {
			return
		}
	}
}

func (x *text) nextLine() (string, error) {
	if x.line++; x.line > maxLines {
		return "", x.t.errorf("the file has more than the limit of %d lines; split it", maxLines)
	}
	if len(x.ahead) > 0 {
		line := x.ahead[0]
		x.ahead = x.ahead[1:]
		return line, nil
	}
	if x.scanner.Err() == nil && x.scanner.Scan() {
		return x.scanner.Text(), nil
	}
	switch err := x.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return "", x.t.errorAt(x.line, "the line is longer than the limit of %d MB; a log has a line for each moment", maxLine>>20)
	case err != nil:
		return "", unreadable(x.t.Path, err)
	}
	return "", io.EOF
}

func (x *text) next() (record, error) {
	for {
		line, err := x.nextLine()
		if err != nil {
			return record{}, err
		}
		first := x.line
		cells, closed := x.split(line)
		if !closed {
			if cells, err = x.finishQuote(line); err != nil {
				return record{}, err
			}
		}
		if len(cells) > maxColumns {
			return record{}, x.t.errorAt(first, "%d columns are more than the limit of %d; a log has a line for each moment", len(cells), maxColumns)
		}
		if filled(cells) > 0 {
			return record{cells, first, x.unended && len(x.ahead) == 0}, nil
		}
	}
}

// finishQuote splits a row whose first line ends inside a quoted cell.
func (x *text) finishQuote(start string) ([]string, error) {
	first := x.line
	row := []byte(start)
	for quotes := 1; quotes%2 == 1 && len(row) < maxLine; {
		line, err := x.nextLine()
		if err == io.EOF {
			break
		} else if err != nil {
			return nil, err
		}
		quotes += strings.Count(line, `"`)
		row = append(append(row, '\n'), line...)
	}
	cells, err := x.unquote(string(row), false)
	if err != nil {
		return nil, x.t.errorAt(first, `a cell opens a quote (") that never closes; close or remove it`)
	}
	return cells, nil
}

func hasOddQuotes(line string) bool { return strings.Count(line, `"`)%2 == 1 }

var paddedQuote = regexp.MustCompile(`" +([\t;,|]|$)`)

// split returns the cells of a line, and false if it ends inside quotes.
func (x *text) split(line string) (cells []string, closed bool) {
	quotes := strings.Count(line, `"`)
	if cells = x.splitBare(line); quotes > 0 && (x.sep == spaces || !stripQuotes(cells, quotes)) {
		cells, err := x.unquote(line, false)
		if errors.Is(err, csv.ErrQuote) && hasOddQuotes(line) {
			return []string{line}, false
		} else if err != nil {
			cells, _ = x.unquote(paddedQuote.ReplaceAllString(line, `"$1`), true)
		}
		return cells, true
	}
	return cells, true
}

// stripQuotes is the quick way with a line whose quotes, so many, only enclose whole cells.
func stripQuotes(cells []string, quotes int) bool {
	for i, cell := range cells {
		if n := len(cell); n > 1 && cell[0] == '"' && cell[n-1] == '"' {
			cells[i], quotes = trim(cell[1:n-1]), quotes-2
		}
	}
	return quotes == 0
}

func (x *text) splitBare(line string) []string {
	if x.sep == spaces {
		x.cells = slices.AppendSeq(x.cells[:0], strings.FieldsFuncSeq(line, func(c rune) bool { return c <= ' ' }))
		return x.cells
	}
	x.cells = x.cells[:0]
	for {
		i := strings.IndexByte(line, x.sep)
		if i < 0 {
			x.cells = append(x.cells, trim(line))
			return x.cells
		}
		x.cells = append(x.cells, trim(line[:i]))
		line = line[i+1:]
	}
}

func (x *text) unquote(row string, lazy bool) ([]string, error) {
	if x.sep == spaces {
		row = strings.ReplaceAll(trim(row), "\t", " ")
	}
	x.quoted.Reset(strings.NewReader(row))
	r := csv.NewReader(x.quoted)
	r.Comma, r.LazyQuotes, r.TrimLeadingSpace = rune(x.sep), lazy, x.sep != '\t'
	cells, err := r.Read()
	for i, cell := range cells {
		cells[i] = trim(cell)
	}
	return cells, err
}

// trim removes padding, which includes the NULs of fixed-width exports.
func trim(s string) string {
	if n := len(s); n == 0 || s[0]-'!' <= '~'-'!' && s[n-1]-'!' <= '~'-'!' {
		return s
	}
	return strings.TrimFunc(s, func(c rune) bool { return c < ' ' || c == '\ufeff' || unicode.IsSpace(c) })
}

// filled returns the number of cells up to the last that is not empty.
func filled(cells []string) int {
	n := len(cells)
	for n > 0 && cells[n-1] == "" {
		n--
	}
	return n
}
