package table

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/wary/wary/internal/base/bad"
)

func openBytes(data []byte, s Settings) (*Table, error) {
	t := &Table{Path: "log", settings: s}
	return t, t.open(bytes.NewReader(data), int64(len(data)))
}

// readColumn returns one column, or the first thing wrong with it or the file.
func readColumn(data string, s Settings, name string, kind Kind) ([]float64, error) {
	t, err := openBytes([]byte(data), s)
	if err != nil {
		return nil, err
	}
	i, err := t.Find(name)
	if err != nil {
		return nil, err
	} else if i < 0 {
		return nil, bad.Input("no column%s", t.Hint(name))
	}
	c := &Column{Index: i, Kind: kind, To: math.MaxInt}
	if _, err := t.Read([]*Column{c}); err != nil {
		return nil, err
	} else if c.Bad != nil {
		return nil, c.Bad
	}
	return c.Values, c.Doubt
}

func gzipped(text string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	w.Write([]byte(text))
	w.Close()
	return packed.String()
}

func TestLayouts(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("u\tTé\r\n1\t1.5\r\n2\t-2.25\r\n3\t1234\r\n")
	for name, data := range map[string]string{
		"plain":             "u,Té\n1,1.5\n2,-2.25\n3,1234\n",
		"BOM and CRLF":      "\ufeffTé,u\r\n1.5,1\r\n-2.25,2\r\n1234,3",
		"CR":                "u,Té\r1,1.5\r2,-2.25\r3,1234\r",
		"Latin-1":           "u,T\xe9\n1,1.5\n2,-2.25\n3,1234\n",
		"UTF-16":            utf16,
		"loose name":        "u, TE\u0301 (°C) \n1, 1.5\n2, −2.25\n3, 1.234e+003\n",
		"decimal commas":    "sep=;\nu;Té\n1,0;1,5\n2,0;-2,25\n3,0;1.234\n",
		"quoted commas":     "u,Té\n1,\"1,5\"\n2,\"-2,25\"\n3,\"1\u00a0234,0\"\n",
		"thousands first":   "Té,u\n1.500,1\n-2.25,2\n\"1,234\",3\n",
		"titles and units":  "Rig 3\nRate,100\n\nin,in,out\nu,v,Té\nV,%,°C\n1,1,1.5\n2,1,-2.25\n3,1,1234\n",
		"padded titles":     "Rig 3,,\nRate,100,\n,,\nnote,u,Té\na,1,1.5\nb,2,-2.25\nc,3,1234\n",
		"blank rows":        "u,Té,\n\n1,1.5,\n,,\n2,-2.25,\n  \n3,1234,\n,,\n",
		"text":              "note,Té\n\"a, \"\"b\"\"\nc\",1.5\n5\" pipe,-2.25\n\"x\" ,1234\n",
		"spaces":            "# u (V)  Té (K)\n  1   1.5\n  2  -2.25\n# paused\n  3   1234\n",
		"spaces and dates":  "time Té\n2025-03-14 08:00:00 1.5\n2025-03-14 08:00:01 -2.25\n2025-03-14 08:00:02 1234\n",
		"tabs and text":     "note\tu\tTé\nbatch 12\t1\t1.5\na, b, c, d\t2\t-2.25\nbatch 14\t3\t1234\n",
		"joined files":      "u,Té\n1,1.5\nu,Té\n2,-2.25\n3,1234\n",
		"units in cells":    "u,Té\n1%,1.5 °C\n2%,-2.25 °C\n3%,1234°C\n",
		"units and commas":  "u;Té\n1 %;1,5 kW\n2 %;-2,25 kW\n0;1234 kW\n",
		"heights":           "2m,Té\n1,1.5\n2,-2.25\n3,1234\n",
		"separator in text": "u,Té,note\n1,1.5,ok;1;0;x\n2,-2.25,ok;1;0;x\n3,1234,ok;2;0;x\n",
		"late UTF-8":        strings.Repeat("a", 2000) + ",Té\n1,1.5\n2,-2.25\n3,1234\n",
		"gzip":              gzipped("u,Té\n1,1.5\n2,-2.25\n3,1234\n"),
		"totals":            "u,Té\n1,1.5\n2,-2.25\n3,1234\nTotal,1233.25\nEnd of file\n",
	} {
		got, err := readColumn(data, Settings{}, "Té", Numbers)
		if fmt.Sprint(got) != "[1.5 -2.25 1234]" || err != nil {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestCells(t *testing.T) {
	for _, c := range []struct {
		data     string
		settings Settings
		kind     Kind
		want     string
	}{
		{"206,5;60\n207,5;80\n", Settings{}, Numbers, "[206.5 207.5]"},
		{"1,5 200,5\n2,5 300,5\n", Settings{}, Numbers, "[1.5 2.5]"},
		{"a,b\nOn,1\nFALSE,1\n#N/A,1\n,1\nnull,1\n", Settings{}, Numbers, "[1 0 NaN NaN NaN]"},
		{"a,b\nNaN,NaN\n1,2\n", Settings{}, Numbers, "[NaN 1]"},
		{"a;b\n1,234;1\n", Settings{Decimal: ","}, Numbers, "[1.234]"},
		{"a;b\n1,234;1\n", Settings{Decimal: "."}, Numbers, "[1234]"},
		{"a;b\n1,234;0,5\n", Settings{}, Numbers, "[1.234]"},
		{"a,b,c\n1,2,3\n4,5,6\n7", Settings{}, Numbers, "[1 4 NaN]"},
		{"a b c\n1 2 3\n5 6\n7 8 9\n", Settings{}, Numbers, "[1 NaN 7]"},
		{"a,b\nx,1\nX,1\n,1\n1,1\n1.0,1\n1.1,1\n1.10,1\n", Settings{}, Labels, "[1 1 1 2 2 3 4]"},
		{"a,b\n12:00:01 AM,1\n1:00:00.5 PM,1\n25:00:00,1\n01:02.5,1\n", Settings{}, Times, "[1 46800.5 90000 62.5]"},
		{"a,b\n1970-01-01T01:00:05+01:00,1\n1970-01-01 00:00:06Z,1\n2 Jan 1970,1\n", Settings{}, Times, "[5 6 86400]"},
		{"a,b\n1/2/1970,1\n1/3/1970,1\n", Settings{DateOrder: "mdy"}, Times, "[86400 172800]"},
		{"a,b\n1/2/1970,1\n,1\n1/13/1970,1\n", Settings{}, Times, "[86400 NaN 1.0368e+06]"},
		{"a,b\n19700101T000005Z,1\n1970-01-01t00:00:06z,1\n1970-01-01 01:00:07 UTC+01:00,1\n1970-01-01T01:00:08+01:00[Europe/Paris],1\n1970-01-01 02:00:09 GMT+2,1\n", Settings{}, Times, "[5 6 7 8 9]"},
		{"a,b\n0 days 00:00:10,1\n1 days 00:00:00.5,1\n", Settings{}, Times, "[10 86400.5]"},
		{"1:2\n3:4\n", Settings{Separator: ":"}, Numbers, "[1 3]"},
		{"1\x00,\x002\x00\n\x003\x00,\x004\x00", Settings{Encoding: "utf-16le"}, Numbers, "[1 3]"},
		{"a,b\n2.1.1970,1\n13.1.1970,1\n", Settings{}, Times, "[86400 1.0368e+06]"},
	} {
		got, err := readColumn(c.data, c.settings, "1", c.kind)
		if fmt.Sprint(got) != c.want || err != nil {
			t.Errorf("%q: got %v, %v; want %s", c.data, got, err, c.want)
		}
	}
}

func TestErrors(t *testing.T) {
	for data, want := range map[string]string{
		"":                                                 "empty",
		"a,b\n":                                            "no data rows",
		"\xd0\xcf\x11\xe0":                                 ".xls",
		"PK\x03\x04":                                       "workbook",
		"a\x00,\x00b\x00\n\x00":                            "UTF-16",
		"title\n\nb,a\n1,2\n\n3,x4\n5,6\n":                 `line 6, column 2 ("a"): "x4"`,
		"b,a,c\n1,about 2,1\n3,4,1\n5,6,1\n":               `line 2, column 2 ("a")`,
		"b,a\n1,2\n3,1e999\n4,5\n":                         "line 3",
		"a;b\n1,234;1\n2,345;2\n":                          "log.decimal",
		"b,a\n1,2\n3,9.9E37\n":                             "overload",
		"a;b\n1.5;1\n2,5;2\n":                              "line 3",
		"a,b\n03/04/2025,1\n04/04/2025,2\n":                "log.date_order",
		"a,b\n13/04/2025,1\n04/13/2025,2\n":                "line 3",
		"a,b\n1,2\n1,2\n1,5,2\n":                           "line 4: found 3 cells",
		"a,b\n1,2\n3,\"x\n4,5\n":                           "line 3: a cell opens a quote",
		"a,b\n1 kW,1\n2 kW,1\n900 W,2\n":                   `line 4, column 1 ("a"): "900 W" is not in "kW"`,
		"a,b\n1,1\n2,1\n3,1\n900 W,2\n":                    "line 5",
		"MATLAB 5.0 MAT-file":                              "a MATLAB .mat file",
		"\x89HDF\r\n":                                      "HDF5",
		"\x01\x02 \x03\xff\n":                              "binary",
		gzipped("a,b\n1,2\n")[:20]:                         "cut short",
		strings.Repeat(`{"a": 1, "b": 2, "c": 3}`+"\n", 3): "JSON",
		"<?xml?>\n<log>\n<a>1</a>\n</log>\n":               "XML",
		"08:00:01 T:21.5 @:70\n08:00:02 T:21.6 @:70\n":     `a label before each value, as in "T:21.6"`,
		strings.Repeat("pwm: 1 2\n", 12) + strings.Repeat("3 4\n", 40):          "more than one table",
		"a b c\n" + strings.Repeat("1 2 3\n", 30) + strings.Repeat("3 4\n", 20): "more than one table",
		"a,b\n1,2\n3,4\nc,d\n5,6\n":                                             "more than one table",
		"a,b,a\n1,2,3\n":                                                        "column 1 (\"a\") or column 3",
		"a,b\n1," + strings.Repeat("9", maxLine):                                "line 2: the line is longer",
	} {
		_, err := readColumn(data, Settings{}, "a", Times)
		if !bad.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", data, err, want)
		}
	}
}

func TestDatesWithNoYear(t *testing.T) {
	for _, dates := range [][]string{{"02/28", "03/01"}, {"02/28", "02/29", "03/01"}, {"12/31", "01/01", "01/02"}, {"Oct 31", "Nov 1"}} {
		got, err := readColumn("a,b\n"+strings.Join(dates, " 12:00:00,1\n")+" 12:00:00,1\n", Settings{}, "a", Times)
		if err != nil || span(got) != day*float64(len(dates)-1) {
			t.Errorf("%v: got %v, %v; want them a day apart", dates, got, err)
		}
	}
}

func TestReadsWhatEncodingCSVWrites(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		seed.Set("1")
	}
	rapid.Check(t, func(t *rapid.T) {
		var data strings.Builder
		w := csv.NewWriter(&data)
		w.Comma = rapid.SampledFrom([]rune(",;\t|")).Draw(t, "separator")
		w.UseCRLF = rapid.Bool().Draw(t, "CRLF")
		want := rapid.SliceOfN(rapid.Float64Range(-MaxValue, MaxValue), 1, 20).Draw(t, "values")
		w.Write([]string{"row", "note", "x"})
		for i, v := range want {
			note := rapid.StringOfN(rapid.RuneFrom([]rune("ab ,;\t\"\n")), 0, 8, -1).Draw(t, "note")
			w.Write([]string{strconv.Itoa(i), note, strconv.FormatFloat(v, 'g', -1, 64)})
		}
		w.Flush()
		if got, err := readColumn(data.String(), Settings{}, "x", Numbers); err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("%q: got %v, %v", data.String(), got, err)
		}
	})
}

func TestUnreadable(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{dir, filepath.Join(dir, "absent.csv"), os.DevNull} {
		if _, err := Open(path, Settings{}); !bad.IsInput(err) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("Rig\nt;T\ns;°C\n0;1,5\n1;1.234,5\nTotal;3\n")
	f.Add("when,\"a\nb\"\n03/04/2025 1:00 PM,on\n13/04/2025 13:00+01:00,NaN\n4")
	f.Add("t;x\n02/28 24:00:00;1,5 °C\n20250314T120000Z;70%\n0 days 00:00:10;3 °C\n")
	f.Add(gzipped("a,b\n1,2\n"))
	f.Add("# t (s) x\n2025-03-14 08:00:00 1e3\n")
	f.Fuzz(func(t *testing.T, data string) {
		table, err := openBytes([]byte(data), Settings{})
		var columns []*Column
		var frame *Frame
		if err == nil {
			for i := range 4 * len(table.Headings) {
				columns = append(columns, &Column{Index: i / 4, Kind: Kind(i % 4), To: math.MaxInt})
			}
			frame, err = table.Read(columns)
		}
		if err != nil {
			if !bad.IsInput(err) {
				t.Fatalf("not marked as bad input: %v", err)
			}
			return
		}
		for _, c := range columns {
			if len(c.Values) != len(frame.Line) || math.IsInf(span(c.Values), 1) {
				t.Fatalf("column %d: %v in %d rows", c.Index, c.Values, len(frame.Line))
			}
		}
	})
}
