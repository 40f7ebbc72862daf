package xlsx

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/table"
)

func readColumn(t testing.TB, data []byte, s table.Settings, name string) ([]float64, error) {
	path := filepath.Join(t.TempDir(), "log")
	os.WriteFile(path, data, 0o600)
	file, err := table.Open(path, s)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	i, _ := file.Find(name)
	c := &table.Column{Index: max(i, 0), Kind: table.Times, To: math.MaxInt}
	_, err = file.Read([]*table.Column{c})
	return c.Values, cmp.Or(err, c.Bad)
}

func contents(book *excelize.File) []byte {
	data, _ := book.WriteToBuffer()
	return data.Bytes()
}

func TestWorkbook(t *testing.T) {
	book := excelize.NewFile()
	book.SetCellValue("Sheet1", "A1", "Notes on the trial")
	book.NewSheet("Data")
	book.SetSheetRow("Data", "B3", &[]any{"when", "T", "on", "sum"})
	start := time.Date(2025, 3, 4, 23, 59, 58, 0, time.UTC)
	for i := range 3 {
		book.SetSheetRow("Data", fmt.Sprint("B", 4+i), &[]any{start.Add(time.Duration(i) * time.Second), 1.234 + float64(i), i == 1, []any{1, "#SPILL!", "#CALC!"}[i]})
	}
	rounded, _ := book.NewStyle(&excelize.Style{NumFmt: 1})
	book.SetCellStyle("Data", "C4", "C6", rounded)
	at, data := float64(start.Unix()), contents(book)
	for name, want := range map[string][]float64{"when": {at, at + 1, at + 2}, "T": {1.234, 2.234, 3.234}, "on": {0, 1, 0}, "sum": {1, math.NaN(), math.NaN()}} {
		if got, err := readColumn(t, data, table.Settings{Decimal: ","}, name); err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, want)
		}
	}
	if _, err := readColumn(t, data, table.Settings{Sheet: "Dta"}, "T"); err == nil || !strings.Contains(err.Error(), `did you mean "Data"`) {
		t.Errorf("unknown sheet: %v", err)
	}
}

func TestTheNumberFormatSaysWhatIsATime(t *testing.T) {
	const day = 86400
	for _, c := range []struct {
		style          excelize.Style
		first, by, see float64
	}{
		{excelize.Style{CustomNumFmt: new("[$-40C]d mmmm yyyy")}, 45700, 1, day},
		{excelize.Style{CustomNumFmt: new("dddd")}, 45700, 1, day},
		{excelize.Style{CustomNumFmt: new("[ss]")}, 0, 10.0 / day, 10},
		{excelize.Style{CustomNumFmt: new(`h"h"mm`)}, 0.5, 60.0 / day, 60},
		{excelize.Style{NumFmt: 31}, 45700, 1, day},
		{excelize.Style{NumFmt: 47}, 0, 0.5 / day, 0.5},
		{excelize.Style{CustomNumFmt: new(`0.0 "days: dec"`)}, 3, 1, 1},
		{excelize.Style{CustomNumFmt: new("[Red]0.00E+00")}, -2e-7, 1e-7, 1e-7},
		{excelize.Style{NumFmt: 12}, 0.5, 0.25, 0.25}, // a fraction, such as 1/2
	} {
		book := excelize.NewFile()
		book.SetSheetRow("Sheet1", "A1", &[]any{"t", "x"})
		book.SetSheetRow("Sheet1", "A2", &[]any{c.first, 1})
		book.SetSheetRow("Sheet1", "A3", &[]any{c.first + c.by, 2})
		style, _ := book.NewStyle(&c.style)
		book.SetCellStyle("Sheet1", "A2", "A3", style)
		if got, err := readColumn(t, contents(book), table.Settings{}, "t"); err != nil || got[1]-got[0] != c.see {
			t.Errorf("format %d %q: got %v, %v; want them %g apart", c.style.NumFmt, *cmp.Or(c.style.CustomNumFmt, new("")), got, err, c.see)
		}
	}
}

func TestRefusesOtherArchives(t *testing.T) {
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	w.Create("log.csv")
	w.Close()
	if _, err := readColumn(t, data.Bytes(), table.Settings{}, "t"); !bad.IsInput(err) || !strings.Contains(err.Error(), "unpacking") {
		t.Errorf("got %v", err)
	}
}
