package table

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"regexp"
	"slices"
)

const formats = "CSV, .xlsx or Parquet"

// open reads r by what its first bytes say that it is. Its size is 0 if unknown.
func (t *Table) open(r io.Reader, size int64) error {
	in := bufio.NewReaderSize(r, headBytes)
	if magic, _ := in.Peek(2); string(magic) == "\x1f\x8b" {
		unpacked, err := gzip.NewReader(in)
		if err != nil {
			return unreadable(t.Path, err)
		}
		r, size, in = unpacked, 0, bufio.NewReaderSize(unpacked, headBytes)
	}
	head, err := in.Peek(headBytes)
	switch {
	case err != nil && err != io.EOF:
		return unreadable(t.Path, err)
	case len(head) == 0:
		return t.errorf("the file is empty")
	}
	for _, f := range []*Format{Workbook, Parquet} {
		if !bytes.HasPrefix(head, []byte(f.magic)) {
			continue
		}
		if file, ok := r.(*os.File); ok && size > 0 {
			return t.openBook(f, file, size)
		}
		whole, err := io.ReadAll(io.LimitReader(in, MaxBook+1))
		if err != nil {
			return unreadable(t.Path, err)
		} else if len(whole) > MaxBook {
			return t.errorf("%s that is piped or gzipped may have %d GB at most; save it as a plain file", f.name, MaxBook>>30)
		}
		return t.openBook(f, bytes.NewReader(whole), int64(len(whole)))
	}
	for _, f := range foreign {
		if slices.ContainsFunc(f.magic, func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }) {
			return t.errorf("this is %s, which wary does not read; %s", f.name, f.remedy)
		}
	}
	return t.openText(in, head, size)
}

const (
	export = "export its signals as " + formats
	unpack = "unpack it first, or use gzip"
)

// foreign lists the formats that are most often taken for logs, by their first bytes.
var foreign = []struct {
	name, remedy string
	magic        []string
}{
	{"an .xls or password-protected workbook", "save it as .xlsx or CSV, with no password", []string{"\xd0\xcf\x11\xe0"}},
	{"a MATLAB .mat file", "save its variables as CSV, with writematrix or writetable", []string{"MATLAB 5.0 MAT-file", "MATLAB 7.3 MAT-file"}},
	{"an HDF5 or NetCDF file", export, []string{"\x89HDF", "CDF\x01", "CDF\x02", "CDF\x05"}},
	{"a LabVIEW TDMS file", export, []string{"TDSm"}},
	{"an ASAM MDF file", export, []string{"MDF     "}},
	{"a ROS bag or MCAP file", export, []string{"#ROSBAG", "\x89MCAP"}},
	{"a PX4 ULog file", "convert it with ulog2csv, and name the files that it writes", []string{"ULog\x01"}},
	{"an SQLite database", "export a table as CSV", []string{"SQLite format 3"}},
	{"a NumPy array", "save it as CSV, with numpy.savetxt", []string{"\x93NUMPY"}},
	{"a Python pickle", export, []string{"\x80\x02", "\x80\x03", "\x80\x04", "\x80\x05"}},
	{"an Arrow or Feather file", "save it as Parquet", []string{"ARROW1", "FEA1"}},
	{"a PDF document", export, []string{"%PDF-"}},
	{"a bzip2 archive", unpack, []string{"BZh9"}},
	{"an xz archive", unpack, []string{"\xfd7zXZ"}},
	{"a Zstandard archive", unpack, []string{"\x28\xb5\x2f\xfd"}},
	{"a 7-Zip or RAR archive", unpack, []string{"7z\xbc\xaf", "Rar!\x1a"}},
	{"a file that was gzipped twice", "unpack it first", []string{"\x1f\x8b"}},
}

var (
	jsonLine   = regexp.MustCompile(`^\s*(?:\[\s*)?(?:\{\s*)?"[^"]*"\s*:|^\s*\[?\s*\[[-\d., ]+\],`)
	markupLine = regexp.MustCompile(`^\s*<[?!/]?[A-Za-z].*>\s*$`)
	labelled   = regexp.MustCompile(`[\pL@_][\pL\d_]{0,30}[:=] ?[-+]?\d+(?:\.\d+)?(?:$|[^:\d])`)
)

// notTable names the form of a text whose first lines are not rows of a table, or returns "".
func notTable(lines []string) string {
	const looked, longest = 40, 500
	lines = slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return trim(line) == "" })
	lines = lines[max(len(lines)-looked, 0):] // past any titles
	json, markup, labels, example := 0, 0, 0, ""
	for _, line := range lines {
		if markupLine.MatchString(line) {
			markup++
		}
		if line = line[:min(len(line), longest)]; jsonLine.MatchString(line) {
			json++
		}
		if found := labelled.FindAllString(line, 2); len(found) == 2 {
			labels, example = labels+1, found[0][:len(found[0])-1]
		}
	}
	switch most := len(lines) / 3; {
	case json > most:
		return "this is JSON, which wary does not read; " + export
	case markup > most:
		return "this is XML or HTML, which wary does not read; " + export
	case labels > most:
		return "its lines are messages with a label before each value, as in " + quote(example) + ", not rows of a table; write the labels once, as a header, and the values below them"
	}
	return ""
}
