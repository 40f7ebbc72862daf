package table

import (
	"io"
	"regexp"
	"slices"
	"strings"
)

// findLayout reads the head and divides it into titles, header and data. The
// header is nil unless the format keeps it apart.
func (t *Table) findLayout(header []string) error {
	var head []record
	var forms [][]Form
	for size := 0; len(head) < HeadRows && size < headBytes; {
		r, err := t.source.next()
		if err == io.EOF {
			break
		} else if err != nil {
			return err
		}
		r.cells = slices.Clone(r.cells)
		row := make([]Form, len(r.cells))
		for c, cell := range r.cells {
			row[c] = formOf(cell)
			size += len(cell) + 1
		}
		head, forms = append(head, r), append(forms, row)
	}
	if len(head) == 0 {
		return t.errorf("the file is empty")
	}
	withUnits := settleQuantities(forms)
	first := 0
	if header == nil {
		first = firstDataRow(head, forms)
	}
	if first < 0 {
		return t.errorf("found no data rows in the first %d; wary reads a table of numbers, as delimited text, .xlsx or Parquet%s", HeadRows, t.settings.orSet("separator"))
	}

	t.head, t.header, t.Titles, t.width, t.votes = head[first:], nil, nil, 0, 0
	widths, widest := map[int]int{}, 0
	for _, r := range t.head {
		n := len(r.cells)
		if widths[n]++; widths[n] > widths[t.width] || widths[n] == widths[t.width] && n > t.width {
			t.width = n
		}
		widest = max(widest, n)
		for _, cell := range r.cells {
			if n, ok := parseNumber(cell); ok && t.book == nil {
				t.votes += n.vote()
			}
		}
	}
	if t.book != nil {
		t.width = widest
	}
	columns := columnForms(forms[first:])
	if header == nil {
		t.readHeader(head[:first], columns)
	} else {
		t.header, t.Headings = header, nil
		for _, name := range header {
			t.Headings = append(t.Headings, newHeading(name, ""))
		}
	}
	for c := range min(len(columns), len(t.Headings)) {
		t.Headings[c].Form, t.Headings[c].unitsInCells = columns[c], cellAt(withUnits, c)
	}
	return t.checkSkipped(head[:first], forms[:first])
}

// settleQuantities takes cells such as "70%" for numbers in the columns that
// have many of them, which it returns, and elsewhere for text, such as a heading "2m".
func settleQuantities(rows [][]Form) (withUnits []bool) {
	for _, form := range columnForms(rows) {
		withUnits = append(withUnits, form == quantity)
	}
	for _, row := range rows {
		for c, form := range row {
			if form == quantity && withUnits[c] {
				row[c] = Number
			} else if form == quantity {
				row[c] = Text
			}
		}
	}
	return withUnits
}

const oneTable = "the file holds more than one table; save each as a file of its own, with a header, and name them all"

// checkSkipped looks for another table among the rows above the data.
func (t *Table) checkSkipped(above []record, forms [][]Form) error {
	const fewest = 10
	for start, end := 0, 0; start < len(above); start = end {
		for end < len(above) && slices.Equal(forms[end], forms[start]) {
			end++
		}
		values := slices.DeleteFunc(slices.Clone(forms[start]), func(form Form) bool { return form <= Text })
		if end-start < fewest || len(values) < 2 || isComment(above[start].cells) {
			continue
		}
		if t.header == nil {
			return t.errorf("lines %d to %d are rows of another shape than those from line %d on: %s", above[start].line, above[end-1].line, t.head[0].line, oneTable)
		}
		t.warnf("skipped lines %d to %d, above the header, though they look like a table; if they are data, save them as a file of their own", above[start].line, above[end-1].line)
	}
	return nil
}

// columnForms returns the commonest form in each column, ignoring missing cells.
func columnForms(rows [][]Form) []Form {
	var counts [][Stamp + 1]int
	for _, row := range rows {
		for c, form := range row {
			if c == len(counts) {
				counts = append(counts, [Stamp + 1]int{})
			}
			counts[c][form]++
		}
	}
	forms := make([]Form, len(counts))
	for c, n := range counts {
		if n[Missing] = 0; 2*n[quantity] > n[Number] { // "0" may go without its unit
			n[quantity], n[Number] = n[quantity]+n[Number], 0
		}
		for form := Text; form <= Stamp; form++ {
			if n[form] > 0 && n[form] >= n[forms[c]] {
				forms[c] = form
			}
		}
	}
	return forms
}

// firstDataRow returns the index of the row at which the data starts, or -1.
func firstDataRow(head []record, forms [][]Form) int {
	// Titles may be long, but the last rows that hold values show what data is like.
	const typical = 30
	var last [][]Form
	for _, row := range slices.Backward(forms) {
		if len(last) < typical && slices.Max(row) > Text {
			last = append(last, row)
		}
	}
	columns := columnForms(last)
	values, words := make([]int, len(head)), make([]int, len(head)) // in columns of values
	for r, row := range forms {
		for c, form := range row[:min(len(row), len(columns))] {
			if columns[c] > Text && form > Text {
				values[r]++
			} else if columns[c] > Text && form == Text {
				words[r]++
			}
		}
	}
	wordy := func(r int) bool { return words[r] > values[r] }

	// A line of settings such as "Rate,100" can pass for data, but a wider
	// header follows it. A header that was seen before is only a repeat.
	headerBelow := make([]int, len(head)+1)
	seen := map[string]bool{}
	for r := range head {
		if key := strings.Join(head[r].cells, "\x00"); wordy(r) && values[r] == 0 && !seen[key] {
			seen[key] = true
			if r+1 < len(head) && namesFilled(head[r].cells) <= len(columns) && !isComment(head[r].cells) {
				headerBelow[r] = filled(head[r].cells)
			}
		}
	}
	for r := len(head) - 1; r >= 0; r-- {
		headerBelow[r] = max(headerBelow[r], headerBelow[r+1])
	}
	first, headerAbove := -1, 0
	for r := range head {
		if wordy(r) {
			headerAbove = max(headerAbove, filled(head[r].cells))
		}
		if values[r] > 0 && words[r] == 0 && !isComment(head[r].cells) && headerBelow[r] <= max(headerAbove, filled(head[r].cells)) {
			first = r
			break
		}
	}
	if first < 0 {
		first = len(head)
	}

	// Rows between the header and the first clean row are data with a bad cell.
	above := first - 1
	for above >= 0 && !wordy(above) {
		above--
	}
	if above >= 0 && above+1 < first && len(head[above].cells) >= len(head[above+1].cells) && 2*words[above] > values[above+1]+words[above+1] {
		for first = above + 1; first < len(head) && values[first] == 0; {
			first++
		}
	}
	// So are rows of missing values, which count in the numbering of rows.
	for first > 0 && first < len(head) && slices.Max(forms[first-1]) == Missing && !strings.HasPrefix(head[first-1].cells[0], "-") {
		first--
	}
	if first == len(head) {
		return -1
	}
	return first
}

// namesFilled is filled for a header, less a last column of comments, which rows may leave off.
func namesFilled(cells []string) int {
	n := filled(cells)
	if n > 1 && strings.HasPrefix(Fold(cells[n-1]), "comment") {
		n--
	}
	return n
}

// isComment reports whether a row is a remark or the fence of a pasted block.
func isComment(cells []string) bool {
	first := cells[0]
	return first != "" && (first[0] == '#' && !isMissing(first) && (len(first) == 1 || first[1]-'0' > 9) || strings.HasPrefix(first, "```"))
}

// readHeader picks the row of names, and perhaps one of units, from the last few
// rows above the data. A row of group names repeats itself or has holes, and
// units look like units, so the names are the row with the most other words.
func (t *Table) readHeader(above []record, columns []Form) {
	const tallest = 4
	needed := 0
	for _, form := range columns[:min(len(columns), t.width)] {
		if form > Text {
			needed++
		}
	}
	rows := make([][]string, len(above))
	names, best := -1, 0
	for r := max(0, len(above)-tallest); r < len(above); r++ {
		rows[r] = t.headerCells(above[r].cells, columns)
		distinct, score := map[string]bool{"": true}, 0
		for _, cell := range rows[r][:min(len(rows[r]), t.width)] {
			if !distinct[cell] && strings.Trim(cell, "-=") != "" {
				distinct[cell] = true
				if score++; !isUnit(cell) {
					score++
				}
			}
		}
		if n := filled(rows[r]); score > 0 && score >= best && (2*n > needed || n >= t.width) {
			names, best = r, score
		}
	}

	titles := above
	if names >= 0 {
		t.header, titles = rows[names], above[:names]
	}
	for _, r := range titles {
		t.Titles = append(t.Titles, strings.Join(r.cells[:filled(r.cells)], " "))
	}
	if t.spaced && len(above) > 0 && names < 0 {
		t.warnf("line %d does not have a word for each of the %d columns, so they go by number", above[len(above)-1].line, t.width)
	}
	t.Headings = make([]Heading, t.width)
	if names < 0 {
		return
	}
	if slices.ContainsFunc(t.header, isValue) {
		t.warnf("took line %d as the header, though it holds numbers; if it is data, correct its other cells", above[names].line)
	}
	if t.book == nil || len(t.header) > t.width {
		t.Headings = make([]Heading, len(t.header))
	}
	var units []string
	for _, row := range rows[names+1:] {
		if units == nil && slices.ContainsFunc(row, isUnit) {
			units = row
		}
	}
	for c := range t.Headings {
		h := newHeading(cellAt(t.header, c), cellAt(units, c))
		for r, row := range rows {
			// A unit is no name: "V" must not find a column that is measured in volts.
			if cell := cellAt(row, c); r != names && len(row) >= len(t.header) && cell != "" && !isUnit(cell) {
				h.others = append(h.others, cell)
			}
		}
		t.Headings[c] = h
	}
}

var commentMark = regexp.MustCompile(`^(?:#+|//|% )\s*`)

// headerCells lines up a row above the data with the columns, or returns nil.
func (t *Table) headerCells(cells []string, columns []Form) []string {
	cells = slices.Clone(cells)
	if bare := commentMark.ReplaceAllString(cells[0], ""); bare != "" {
		cells[0] = bare
	}
	if !t.spaced || len(cells) == t.width && !slices.ContainsFunc(cells[1:], isBracketed) {
		return cells
	}
	if cells[0] == "#" || cells[0] == "%" || cells[0] == "//" {
		cells = cells[1:]
	}
	var joined []string
	for _, cell := range cells {
		if n := len(joined); n > 0 && isBracketed(cell) && !isBracketed(joined[n-1]) {
			joined[n-1] += " " + cell
		} else {
			joined = append(joined, cell)
		}
	}
	// One name may stand over both halves of "2025-03-14 08:00:00".
	if c := slices.Index(columns, Date); c >= 0 && c < len(joined) && len(joined) == t.width-1 && cellAt(columns, c+1) == Clock {
		joined = slices.Insert(joined, c+1, "")
	}
	if len(joined) != t.width {
		return nil
	}
	return joined
}

func isBracketed(cell string) bool { return cell != "" && (cell[0] == '(' || cell[0] == '[') }

func cellAt[T any](row []T, c int) (cell T) {
	if c < len(row) {
		cell = row[c]
	}
	return cell
}
