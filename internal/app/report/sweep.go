package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wary/wary/internal/app/sweep"
	"github.com/wary/wary/internal/base/chart"
	"github.com/wary/wary/internal/control/rundir"
)

// Sweep returns the page for the sweep in a folder, which may still be running.
func Sweep(dir string) ([]byte, error) {
	r, err := sweep.Gather(dir)
	if err != nil {
		return nil, err
	}
	return sweepPage(baseName(dir), r).html()
}

func sweepPage(title string, r *sweep.Results) *page {
	p := &page{Kind: "sweep", Title: title, About: fmt.Sprintf("%s · %s · seeds %d to %d", r.Problem, counted(len(r.Cells), "setting"), r.From, r.To-1)}
	if r.TrueModel {
		p.About += " · on the true equations"
	}
	var finished, failed, missing int
	var ranked []sweep.Cell
	var warned []string // folders
	for _, c := range r.Cells {
		for _, run := range c.Runs {
			if run.Warnings != "" {
				warned = append(warned, run.Dir)
			}
		}
		finished, failed, missing = finished+len(c.Runs), failed+len(c.Failures), missing+len(c.Missing)
		if c.Mean.N > 0 {
			ranked = append(ranked, c)
		}
	}
	slices.SortStableFunc(ranked, func(a, b sweep.Cell) int { return cmp.Compare(b.Mean.Value, a.Mean.Value) })

	p.Verdict = rank(ranked, r.Cells[0])
	if failed > 0 {
		p.Verdict.doubt("%s failed. The statistics leave failed runs out.", counted(failed, "run"))
	}
	if warned != nil {
		p.Verdict.doubt("%s gave warnings. The first said: %s.", counted(len(warned), "run"), strings.Join(shown(rundir.Warnings(warned[0])), "; "))
	}
	if missing > 0 {
		p.Verdict.doubt("The sweep is not over: it has %s to go.", counted(missing, "run"))
	}
	if ranked != nil {
		p.Figures = []figure{{number(ranked[0].Mean.Value), "best mean score"}, {number(ranked[0].IQM.Value), "its interquartile mean"}}
	}
	p.Figures = append(p.Figures, figure{thousands(finished) + " of " + thousands(finished+failed+missing), "runs finished"}, figure{thousands(failed), "failed"})
	p.add(curves(ranked), comparison(r), failures(r))
	return p
}

// rank names the best setting, and says whether the seeds can tell it from the next.
func rank(ranked []sweep.Cell, first sweep.Cell) verdict {
	if len(ranked) == 0 {
		return verdict{Tone: neutral, Headline: "No run has a score yet."}
	}
	best := ranked[0]
	if len(ranked) == 1 {
		return verdict{Tone: neutral, Headline: fmt.Sprintf("%s scores %s over %s.", best.Label, interval(best.Mean), counted(best.Mean.N, "seed"))}
	}
	next := ranked[1]
	apart := best.Mean.Low > next.Mean.High
	if next.Label == first.Label && best.Paired.N > 1 {
		apart = best.Paired.Low > 0
	} else if best.Label == first.Label && next.Paired.N > 1 {
		apart = next.Paired.High < 0
	}
	const enough = 5 // with fewer seeds, a bootstrap interval is far too narrow
	v := verdict{Tone: mixed}
	switch {
	case best.Mean.Value == next.Mean.Value:
		v.Headline = best.Label + " and " + next.Label + " tie."
	case min(best.Mean.N, next.Mean.N) < enough:
		v.Headline = best.Label + " leads, on too few seeds to be sure."
	case apart:
		v.Tone, v.Headline = good, best.Label+" does best."
	default:
		v.Headline = "These seeds cannot tell " + best.Label + " from " + next.Label + "."
	}
	v.say("%s scores %s, and %s scores %s.", best.Label, interval(best.Mean), next.Label, interval(next.Mean))
	return v
}

func interval(e sweep.Estimate) string {
	switch e.N {
	case 0:
		return "–"
	case 1:
		return number(e.Value)
	}
	return fmt.Sprintf("%s (%s to %s)", number(e.Value), number(e.Low), number(e.High))
}

func curves(ranked []sweep.Cell) section {
	s := section{Title: "Learning curves", Tall: true, Text: "The mean over seeds of each run's latest real return, with its 95% bootstrap interval."}
	if len(ranked) > len(colours) {
		s.Text += fmt.Sprintf(" Only the best %d settings are drawn.", len(colours))
	}
	c := chart.Chart{X: chart.Axis{Label: "real steps", Whole: true}, Y: chart.Axis{Label: "return of an episode"}}
	for i, cell := range ranked[:min(len(ranked), len(colours))] {
		line, band := chart.Series{Name: cell.Label, Mark: chart.Line, Class: colours[i] + " bold"}, chart.Series{Mark: chart.Band, Class: colours[i]}
		for _, point := range cell.Curve {
			line.X, line.Y = append(line.X, float64(point.Steps)), append(line.Y, point.Return.Value)
			band.X, band.Y, band.Top = line.X, append(band.Y, point.Return.Low), append(band.Top, point.Return.High)
		}
		if len(line.X) == 1 {
			line.Mark = chart.Dots
		}
		c.Add(band)
		c.Add(line)
	}
	s.Charts = []chart.Chart{c}
	return s.linked(1)
}

func comparison(r *sweep.Results) section {
	s := section{
		Title: "Comparison", Table: [][]string{{"setting", "runs", "mean", "IQM", "paired difference"}},
		Text: "A run's score is " + r.Scoring() + ". IQM is the interquartile mean. Brackets hold 95% bootstrap intervals. A paired difference is from the first setting, over the seeds with the same starts.",
	}
	for _, c := range r.Cells {
		s.Table = append(s.Table, []string{c.Label, thousands(c.Mean.N), interval(c.Mean), interval(c.IQM), interval(c.Paired)})
	}
	return s
}

func failures(r *sweep.Results) section {
	const most = 100
	s := section{Title: "Failed runs", Table: [][]string{{"setting", "seed", "cause"}}, Prose: true}
	for _, c := range r.Cells {
		for _, f := range c.Failures {
			s.Table = append(s.Table, []string{c.Label, fmt.Sprint(f.Seed), sentence(f.Cause)})
		}
	}
	if len(s.Table) > 1+most {
		s.Text, s.Table = fmt.Sprintf("The first %d of %s.", most, thousands(len(s.Table)-1)), s.Table[:1+most]
	}
	return s
}
