package report

import (
	"strings"
	"testing"

	"github.com/wary/wary/internal/app/sweep"
)

func TestSweepVerdict(t *testing.T) {
	first := []float64{10, 20, 30, 40, 50, 60}
	for want, gains := range map[string][]float64{
		"b does best.":                          {1, 2, 1, 2, 1, 2}, // the means' intervals overlap, but every pair agrees
		"a does best.":                          {-1, -2, -1, -2, -1, -2},
		"These seeds cannot tell b from a.":     {9, -8, 9, -8, 9, -8},
		"b leads, on too few seeds to be sure.": {50, 50},
	} {
		var second []float64
		for i, gain := range gains {
			second = append(second, first[i]+gain)
		}
		p := sweepPage("", &sweep.Results{Cells: []sweep.Cell{
			{Label: "a", Mean: sweep.Mean(first)}, {Label: "b", Mean: sweep.Mean(second), Paired: sweep.Mean(gains)},
		}})
		if p.Verdict.Headline != want {
			t.Errorf("gains %v: %q, want %q", gains, p.Verdict.Headline, want)
		}
	}
}

func TestSweepListsFailuresAsText(t *testing.T) {
	page := string(must(sweepPage("", &sweep.Results{Cells: []sweep.Cell{
		{Label: "<i>a</i>", Failures: []sweep.Failure{{Seed: 3, Cause: `File "<stdin>", line 1`}}},
	}}).html()))
	for _, want := range []string{"No run has a score yet.", "1 run failed.", "&lt;i&gt;a", "&lt;stdin&gt;"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}
