package parquet

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/table"
)

// read returns the values of the named columns or, with no names, of all.
func read(path string, names ...string) (map[string]string, error) {
	t, err := table.Open(path, table.Settings{Decimal: ","})
	if err != nil {
		return nil, err
	}
	defer t.Close()
	var columns []*table.Column
	for i, h := range t.Headings {
		if names == nil || h.Name == names[0] {
			columns = append(columns, &table.Column{Index: i, Kind: table.Times, To: math.MaxInt})
		}
	}
	if _, err := t.Read(columns); err != nil {
		return nil, err
	}
	values := map[string]string{}
	for _, c := range columns {
		values[t.Headings[c.Index].Name] = fmt.Sprint(c.Values)
	}
	return values, nil
}

func TestReadsWhatArrowWrites(t *testing.T) {
	got, err := read("testdata/types.parquet")
	want := map[string]string{
		"ns": "[86400.25 86401.25 86402.25]", "ms": "[86400.25 86401.25 86402.25]", "date": "[0 86400 172800]", "clock": "[3600 3601 3602]",
		"double": "[1.234 NaN -2e-09]", "single": "[21.97 0 NaN]", "half": "[1.5 -0.25 0]", "decimal": "[1.5 -2.25 NaN]",
		"unsigned": "[1 2 4e+09]", "on": "[1 0 1]", "pose.x": "[1 NaN 3]", "text": "[70 70 5]",
	}
	if err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got  %v, %v\nwant %v", got, err, want)
	}
}

func TestARowOfNullsStaysARow(t *testing.T) {
	type row struct{ A, B, C *int32 }
	rows, want := make([]row, 2*table.HeadRows), make([]float64, 2*table.HeadRows)
	for r := range rows {
		if want[r] = math.NaN(); r%3 > 0 {
			rows[r].C, want[r] = new(int32(r)), float64(r)
		}
	}
	path := filepath.Join(t.TempDir(), "log")
	if err := parquet.WriteFile(path, rows, parquet.MaxRowsPerRowGroup(700), parquet.PageBufferSize(512)); err != nil {
		t.Fatal(err)
	}
	if got, err := read(path, "C"); err != nil || got["C"] != fmt.Sprint(want) {
		t.Errorf("got %.200s, %v", got["C"], err)
	}
}

func TestRefusesAFileThatIsCutShort(t *testing.T) {
	whole, _ := os.ReadFile("testdata/types.parquet")
	path := filepath.Join(t.TempDir(), "log")
	os.WriteFile(path, whole[:len(whole)/2], 0o600)
	if _, err := read(path); !bad.IsInput(err) || !strings.Contains(err.Error(), "footer is missing") {
		t.Errorf("got %v", err)
	}
}

func FuzzParquet(f *testing.F) {
	whole, _ := os.ReadFile("testdata/types.parquet")
	f.Add(whole)
	path := filepath.Join(f.TempDir(), "log")
	f.Fuzz(func(t *testing.T, data []byte) {
		os.WriteFile(path, data, 0o600)
		if _, err := read(path); err != nil && !bad.IsInput(err) {
			t.Fatalf("not marked as bad input: %v", err)
		}
	})
}
