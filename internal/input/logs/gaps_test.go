package logs

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wary/wary/problem"
)

func TestReadingsThatAreMissingOrLate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log.csv")
	if err := os.WriteFile(path, []byte("x,x.age,u\n,,1\n2,,0\n,,1\n,,0\n,,1\n3,2,0\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	p := &problem.Problem{States: []problem.State{{Name: "x"}}, Actions: []problem.Action{{Name: "u"}}}
	if _, err := Read(p, []string{path}, Options{}); err == nil || !strings.Contains(err.Error(), `measured = "sometimes"`) {
		t.Errorf("without the key, got %v", err)
	}
	p.States = []problem.State{{Name: "x", Measured: problem.Sometimes}, {Name: "h", Measured: problem.Never, Start: new(7.0)}}
	l, err := Read(p, []string{path}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	e := l.Data.Episodes[0]
	if got, want := fmt.Sprint(e.Readings, e.State), "[NaN NaN 2 NaN NaN NaN 3 NaN NaN NaN NaN NaN] [2 7 2 7 2 7 3 7 3 7 3 7]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
