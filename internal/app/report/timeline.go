package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/wary/wary/internal/base/chart"
)

// mostPoints bounds the values that a timeline holds, over all of its pens.
const mostPoints = 100_000

// A timeline draws strips against one axis of time. If the rows are too many, it
// keeps the extremes of each stretch, and every value only at the end and around events.
type timeline struct {
	strips []*strip
	rows   int
	exact  [][2]int // nil if all rows are
	next   int      // the first of exact that has not passed
}

func newTimeline(strips []*strip, rows int, events []event) *timeline {
	t, pens := &timeline{strips: strips, rows: rows}, 0
	for _, s := range strips {
		pens += len(s.pens)
	}
	room := mostPoints / pens
	if rows <= room {
		return t
	}
	// Half of a pen's room is for extremes, a quarter for the events, and a quarter for the end.
	for _, s := range strips {
		for _, p := range s.pens {
			p.trace.Buckets = 2 * (room / 8)
		}
	}
	reach := min(room/8/max(len(events), 1), 100)
	wanted := [][2]int{{rows - min(room/4, mostRows), rows}}
	for _, e := range events {
		wanted = append(wanted, [2]int{e.Row - reach, e.Row + reach})
	}
	slices.SortFunc(wanted, func(a, b [2]int) int { return a[0] - b[0] })
	for _, w := range wanted {
		if n := len(t.exact); n > 0 && w[0] <= t.exact[n-1][1]+1 {
			t.exact[n-1][1] = max(t.exact[n-1][1], w[1])
		} else {
			t.exact = append(t.exact, w)
		}
	}
	return t
}

// add takes in the next row.
func (t *timeline) add(s *sample) {
	for t.next < len(t.exact) && t.exact[t.next][1] < s.number {
		t.next++
	}
	exact, row := t.exact == nil || t.next < len(t.exact) && t.exact[t.next][0] <= s.number, float64(s.number)
	for _, strip := range t.strips {
		for _, p := range strip.pens {
			v := p.read(s)
			if exact {
				p.exact = append(p.exact, point{row, v})
			}
			if t.exact != nil {
				p.trace.Add(row, v)
			}
		}
		for _, shade := range strip.shades {
			if !shade.holds(s) {
				continue
			}
			// Spans too close to tell apart are merged, which bounds their number.
			if n := len(shade.spans); n > 0 && s.number-shade.spans[n-1][1] <= 1+t.rows/1000 {
				shade.spans[n-1][1] = s.number
			} else {
				shade.spans = append(shade.spans, [2]int{s.number, s.number})
			}
		}
	}
}

// charts draws a range of rows, with the row origin at time 0.
func (t *timeline) charts(c clock, origin int, rows [2]int, places places) (charts []chart.Chart) {
	x := func(row float64) float64 { return (row - float64(origin)) * c.perStep }
	from, to := float64(rows[0]), float64(rows[1])
	c.Include = []float64{x(from), x(to)}
	var breaks []float64
	for _, p := range places {
		if p.Rows[0] > rows[0] && p.Rows[0] <= rows[1] {
			breaks = append(breaks, x(float64(p.Rows[0])))
		}
	}
	if len(breaks) > 60 { // they would hide the curves
		breaks = nil
	}
	for _, strip := range t.strips {
		out := chart.Chart{X: c.Axis, Y: strip.axis, Breaks: breaks}
		for _, p := range strip.pens {
			s := p.Series
			for _, at := range p.points(from, to) {
				s.X, s.Y = append(s.X, x(at.row)), append(s.Y, at.value)
			}
			out.Add(s)
		}
		for _, shade := range strip.shades {
			for _, span := range shade.spans {
				if span[1] >= rows[0] && span[0] <= rows[1] {
					out.Shades = append(out.Shades, chart.Shade{Name: shade.name, Class: shade.class, From: x(float64(span[0]) - 0.5), To: x(float64(span[1]) + 0.5)})
				}
			}
		}
		charts = append(charts, out)
	}
	return charts
}

// points returns what a pen kept between two rows, less what its mark implies.
func (p *pen) points(from, to float64) (points []point) {
	all, extremes := slices.Clone(p.exact), p.trace.Series("", p.Mark, "")
	for i, row := range extremes.X {
		all = append(all, point{row, extremes.Y[i]})
	}
	all = slices.DeleteFunc(all, func(at point) bool { return at.row < from || at.row > to })
	slices.SortFunc(all, func(a, b point) int { return cmp.Compare(a.row, b.row) })
	all = slices.CompactFunc(all, func(a, b point) bool { return a.row == b.row })
	for i, at := range all {
		if i > 0 && i < len(all)-1 {
			before := all[i-1]
			held := p.Mark == chart.Stairs && at.value == before.value && !math.IsNaN(all[i+1].value)
			if held || math.IsNaN(at.value) && math.IsNaN(before.value) {
				continue
			}
		}
		if p.angle && i > 0 && at.row == all[i-1].row+1 && math.Abs(at.value-all[i-1].value) > math.Pi {
			points = append(points, point{at.row - 0.5, math.NaN()}) // the pen lifts at ±π
		}
		points = append(points, at)
	}
	return points
}
