package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/wary/wary/internal/base/chart"
)

// places names the unbroken runs of steps: episodes, and the stretches between gaps.
type places []chart.Place

// add takes in the next row.
func (p *places) add(s *sample) {
	const year2001, year3000 = 1e9, 3.2e10
	when := 0.0
	if s.Time > year2001 && s.Time < year3000 { // anything else is not a date
		when = s.Time
	}
	if n := len(*p); n > 0 {
		if last := &(*p)[n-1]; s.Step == last.Step+s.number-last.Rows[0] && (when == 0) == (last.Time[0] == 0) {
			last.Rows[1], last.Time[1] = s.number, when
			return
		}
	}
	*p = append(*p, chart.Place{Rows: [2]int{s.number, s.number}, Step: s.Step, Time: [2]float64{when, when}})
}

func (p places) find(row int) (int, bool) {
	return slices.BinarySearchFunc(p, row, func(place chart.Place, row int) int {
		return max(place.Rows[0]-row, 0) + min(place.Rows[1]-row, 0)
	})
}

// locate says where each event was, and moves one that came after the last row onto it.
func (p places) locate(events []event) []event {
	for i := range events {
		e := &events[i]
		if len(p) > 0 {
			last := p[len(p)-1].Rows[1]
			e.Row, e.Rows = min(e.Row, last), [2]int{min(e.Rows[0], last), min(e.Rows[1], last)}
		}
		if at, ok := p.find(e.Row); ok {
			e.Where = describePlace(p[at], e.Row)
		}
	}
	return events
}

func describePlace(p chart.Place, row int) string {
	text := fmt.Sprint("step ", p.Step+row-p.Rows[0])
	if p.Name != "" {
		text = p.Name + ", " + text
	}
	if p.Time[0] != 0 {
		seconds := p.Time[0] + (p.Time[1]-p.Time[0])*float64(row-p.Rows[0])/float64(max(p.Rows[1]-p.Rows[0], 1))
		text += ", " + time.Unix(int64(seconds), 0).UTC().Format(time.DateTime) + " UTC"
	}
	return text
}

const mostPlaces = 1000

// thin keeps the latest places, and those in which the events lie.
func (p places) thin(events []event) places {
	var kept []int
	for _, e := range events {
		if at, ok := p.find(e.Row); ok && at < len(p)-mostPlaces {
			kept = append(kept, at)
		}
	}
	var out places
	for _, at := range slices.Compact(kept) {
		out = append(out, p[at])
	}
	return append(out, latest(p, mostPlaces)...)
}
