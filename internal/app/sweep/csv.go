package sweep

import (
	"bytes"
	"encoding/csv"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/wary/wary/internal/base/disk"
)

const (
	summaryFile = "summary.csv"
	runsFile    = "runs.csv"
	curvesFile  = "curves.csv"
)

// WriteCSV writes summary.csv, runs.csv and curves.csv in a folder.
func (r *Results) WriteCSV(dir string) error {
	row := func(setting string, values []string, rest ...string) []string {
		cells := []string{setting}
		for _, v := range values {
			cells = append(cells, inert(v))
		}
		return append(cells, rest...)
	}
	heading := func(names string) [][]string { return [][]string{row("setting", r.Keys, strings.Fields(names)...)} }
	summary := heading("runs failed missing mean mean_low mean_high iqm iqm_low iqm_high paired paired_low paired_high pairs")
	runs := heading("seed status score total_steps cause")
	curves := heading("total_steps return return_low return_high")
	n := strconv.Itoa
	for i, c := range r.Cells {
		summary = append(summary, row(n(i), c.Values, slices.Concat(
			[]string{n(len(c.Runs)), n(len(c.Failures)), n(len(c.Missing))},
			c.Mean.cells(), c.IQM.cells(), c.Paired.cells(), []string{n(c.Paired.N)})...))
		for _, run := range c.Runs {
			score := ""
			if run.Score != nil {
				score = number(*run.Score)
			}
			runs = append(runs, row(n(i), c.Values, n(run.Seed), "finished", score, n(run.Episodes[len(run.Episodes)-1].TotalSteps), ""))
		}
		for _, f := range c.Failures {
			runs = append(runs, row(n(i), c.Values, n(f.Seed), "failed", "", "", inert(f.Cause)))
		}
		for _, seed := range c.Missing {
			runs = append(runs, row(n(i), c.Values, n(seed), "missing", "", "", ""))
		}
		for _, p := range c.Curve {
			curves = append(curves, append(row(n(i), c.Values, n(p.Steps)), p.Return.cells()...))
		}
	}
	write := func(name string, rows [][]string) error {
		var text bytes.Buffer
		if err := csv.NewWriter(&text).WriteAll(rows); err != nil {
			return err
		}
		return disk.Replace(filepath.Join(dir, name), text.Bytes())
	}
	return errors.Join(write(summaryFile, summary), write(runsFile, runs), write(curvesFile, curves))
}

func (e Estimate) cells() []string {
	switch e.N {
	case 0:
		return []string{"", "", ""}
	case 1:
		return []string{number(e.Value), "", ""}
	}
	return []string{number(e.Value), number(e.Low), number(e.High)}
}

func number(v float64) string { return strconv.FormatFloat(v, 'g', -1, 64) }

var decimal = regexp.MustCompile(`^[+-]?[0-9.]+([eE][+-]?[0-9]+)?$`)

// inert keeps a spreadsheet from taking the user's text for a formula.
func inert(text string) string {
	if strings.IndexAny(strings.TrimLeftFunc(text, unicode.IsSpace), "=+-@") == 0 && !decimal.MatchString(text) {
		return "'" + text
	}
	return text
}
