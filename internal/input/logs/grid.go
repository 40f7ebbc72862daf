package logs

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/screen"
	"github.com/wary/wary/internal/input/table"
)

// A grid is the times of a log's rows.
type grid struct {
	time     []float64
	line     []int32
	interval float64
}

// nearest returns the index of the time that is nearest to x, of which there must be one.
func nearest(times []float64, x float64) int {
	i := sort.SearchFloat64s(times, x)
	if i == len(times) || i > 0 && x-times[i-1] <= times[i]-x {
		i--
	}
	return i
}

// grid returns the rows of one episode. They follow a state's own clock where
// they can, so that its jitter and its gaps are those of any other log.
func (f *file) grid(tracks [][]*track, step float64, o Options) (*grid, error) {
	var states, others []*track
	var lead *track
	for i, own := range tracks {
		for _, t := range own {
			switch v := &f.vars[i]; {
			case len(t.time) == 0:
			case v.role != state:
				others = append(others, t)
			default:
				if states = append(states, t); v.paces() && t.ticking && (lead == nil || leadsBetter(t, lead, step)) {
					lead = t
				}
			}
		}
	}
	if states == nil {
		return new(grid), nil
	}
	tracked := slices.Concat(states, others)
	g, whole := &grid{time: states[0].time[:1], line: states[0].line[:1], interval: step}, lead != nil
	if !whole {
		for i, t := range tracked {
			if step == 0 && t.interval > 0 && (i < len(states) || t.regular) {
				g.interval = min(cmp.Or(g.interval, t.interval), t.interval)
			}
		}
		if i := slices.IndexFunc(tracked, func(t *track) bool { return t.ticking && math.Abs(t.interval/g.interval-1) < 0.1 }); i >= 0 {
			lead = tracked[i]
		}
	}
	if lead != nil {
		g = lead.rows()
		f.notef("aligned: the rows are the times of %s", strings.TrimPrefix(lead.source, f.path+": "))
	} else if g.interval == 0 {
		return new(grid), nil
	} else {
		f.notef("aligned: the rows are %s apart, as no state is read at a steady rate", seconds(g.interval))
	}

	most := table.MaxCells/(len(f.vars)+2) - len(f.time)
	fits := whole || g.extend(tracked, math.Inf(-1), most)
	if known := o.Anchor - len(f.time); fits && o.Blind && known > 0 {
		g.cut(min(known, len(g.time)), step)
		now := g.time[len(g.time)-1]
		for _, t := range states {
			n, _ := slices.BinarySearch(t.time, now+g.interval/2)
			others = append(others, &track{time: t.time[n:], line: t.line[n:]})
			t.time, t.values = t.time[:n], t.values[:n]
		}
		fits = g.extend(others, now, most)
	}
	if !fits {
		return nil, bad.Input("%s: rows %s apart would be more than the limit of %d cells; set a longer step, or check log.time_unit", f.path, seconds(g.interval), table.MaxCells)
	}
	return g, nil
}

// leadsBetter prefers the slowest state that is read at least once a step or, with none, the fastest.
func leadsBetter(t, lead *track, step float64) bool {
	const alike = 1.1
	if lead.interval > alike*step {
		return alike*t.interval < lead.interval
	}
	return t.interval > alike*lead.interval && t.interval <= alike*step
}

func (t *track) rows() *grid {
	g := &grid{interval: t.interval}
	for i, at := range t.time {
		if i == 0 || at-g.time[len(g.time)-1] >= screen.RepeatBelow*g.interval {
			g.time, g.line = append(g.time, at), append(g.line, t.line[i])
		}
	}
	return g
}

// cut keeps the first rows, and forgets what the others showed of the interval. A
// forecast's rows must not depend on when later states were read, or whether.
func (g *grid) cut(rows int, step float64) {
	if g.time, g.line = g.time[:rows], g.line[:rows]; rows > 2 {
		g.interval = typicalInterval(g.time, nil)
	}
	if exact := step / math.Round(step/g.interval); math.Abs(exact/g.interval-1) < 0.1 {
		g.interval = exact
	}
}

// extend adds rows at the grid's interval wherever it has none and the tracks go
// on, later than a time. It reports whether the rows number no more than most.
func (g *grid) extend(tracks []*track, after float64, most int) bool {
	const longestSilence = 10_000 // rows with no reading of anything; more is a gap
	type reading struct {
		time float64
		line int32
	}
	var readings []reading
	for _, t := range tracks {
		for i, at := range t.time {
			if at > after {
				readings = append(readings, reading{at, t.line[i]})
			}
		}
	}
	slices.SortStableFunc(readings, func(a, b reading) int { return cmp.Compare(a.time, b.time) })

	old := *g
	g.time, g.line = nil, nil
	next, origin, last := 0, old.time[0], math.Inf(-1) // the next old row; the one that new rows count from; the last row
	for _, r := range readings {
		for {
			ticks := math.Round((last-origin)/g.interval) + 1
			if r.time-last > longestSilence*g.interval {
				ticks = math.Round((r.time - origin) / g.interval)
			}
			at, line := origin+ticks*g.interval, r.line
			if next < len(old.time) && old.time[next] < at+0.75*g.interval {
				at, line, origin = old.time[next], old.line[next], old.time[next]
				next++
			} else if at > r.time+g.interval/2 || at <= last {
				break
			}
			if g.time, g.line, last = append(g.time, at), append(g.line, line), at; len(g.time) > most {
				return false
			}
		}
	}
	g.time, g.line = append(g.time, old.time[next:]...), append(g.line, old.line[next:]...)
	return true
}
