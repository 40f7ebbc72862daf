package logs

import (
	"cmp"
	"math"
	"slices"

	"github.com/wary/wary/internal/input/screen"
	"github.com/wary/wary/internal/input/table"
)

// A track is one column's readings on its own clock. A value that the log calls
// bad is there, as table.Void, and a cell that says nothing is not.
type track struct {
	source       string // the file and the column, for messages
	time, values []float64
	line         []int32
	rhythm
}

// A rhythm sums up when a track has readings.
type rhythm struct {
	interval float64 // the usual time between them; 0 if there is only one
	regular  bool    // nearly all come at that interval
	ticking  bool    // they come on a clock's ticks, though not on every one
	repeats  bool    // a value often equals the one before
	switches bool    // it never does, though there are only a few levels
}

func isReading(v float64) bool { return isSet(v) || table.IsVoid(v) }

func (t *track) add(time, value float64, line int32) {
	if isSet(time) && isReading(value) {
		t.time, t.values, t.line = append(t.time, time), append(t.values, value), append(t.line, line)
	}
}

// sort puts the readings in order, and keeps the last of those at one time. It
// counts the readings that contradict another at their time, and reports whether the track
// is really several that overlap, such as runs that each start from 0.
func (t *track) sort() (conflicts int, overlaps bool) {
	order := make([]int32, len(t.time))
	for i := range order {
		order[i] = int32(i)
	}
	rises, falls, stays := trend(t.time, nil)
	if falls+stays == 0 {
		return 0, false
	}
	if falls > rises {
		slices.Reverse(order)
		falls = rises
	} else {
		t.voidRepeatedHours()
	}
	slices.SortStableFunc(order, func(a, b int32) int { return cmp.Compare(t.time[a], t.time[b]) })

	sorted, leaps := &track{source: t.source}, 0
	for k, i := range order {
		if k+1 < len(order) {
			next := order[k+1]
			differ := math.Float64bits(t.values[i]) != math.Float64bits(t.values[next])
			if t.time[i] == t.time[next] {
				if differ {
					conflicts++
				}
				continue
			}
			if differ && abs(int(next-i)) > 1 && (k == 0 || t.time[order[k-1]] != t.time[i]) && (k+2 == len(order) || t.time[order[k+2]] != t.time[next]) {
				leaps++
			}
		}
		sorted.add(t.time[i], t.values[i], t.line[i])
	}
	*t = *sorted
	const few = 5
	return conflicts, max(conflicts, leaps)*few > len(order) && (conflicts > few || leaps > 10*falls)
}

// voidRepeatedHours gives up each hour that came twice when the clocks went
// back, since local times do not say which of its readings go together.
func (t *track) voidRepeatedHours() {
	twice := map[float64]bool{}
	for i := 1; i < len(t.time); i++ {
		back := t.time[i-1] - t.time[i]
		if (back > 0 || back == 0 && t.values[i] != t.values[i-1]) && back < hour && clocksMayGoBack(t.time[i]) {
			twice[math.Floor(t.time[i]/hour)] = true
		}
	}
	for i := 0; len(twice) > 0 && i < len(t.time); i++ {
		if twice[math.Floor(t.time[i]/hour)] {
			t.values[i] = table.Void
		}
	}
}

// study finds the rhythm of a sorted track.
func (t *track) study() {
	const most, fewest = 0.8, 3
	t.rhythm = rhythm{interval: typicalInterval(t.time, nil)}
	var even, whole, near, repeats float64
	levels := map[float64]bool{}
	for i := 1; i < len(t.time); i++ {
		ticks := (t.time[i] - t.time[i-1]) / t.interval
		even += weight(math.Abs(ticks-1) < 0.25)
		whole += weight(ticks > 0.5 && math.Abs(ticks-math.Round(ticks)) < 0.25)
		near += weight(ticks > 0.4 && ticks < screen.GapAbove)
		repeats += weight(t.values[i] == t.values[i-1])
		if len(levels) < 1000 && isSet(t.values[i]) {
			levels[t.values[i]] = true
		}
	}
	if n := float64(len(t.time) - 1); n >= fewest {
		t.regular, t.ticking = even >= most*n, whole >= most*n || near >= 0.9*n
		t.repeats, t.switches = repeats > 0.05*n, repeats == 0 && len(levels) < min(len(t.time)/5, 1000)
	} else {
		t.ticking = n > 0 && even == n
	}
}

// hasDeadband tells a historian's exception reporting from lost readings. There, no two
// readings are closer than the deadband, and many silences end with a change just past it.
func (t *track) hasDeadband() bool {
	const fewest = 20
	var changes, afterSilence []float64
	for i := 1; i < len(t.time); i++ {
		if change := math.Abs(t.values[i] - t.values[i-1]); isSet(change) {
			if changes = append(changes, change); t.time[i]-t.time[i-1] > screen.GapAbove*t.interval {
				afterSilence = append(afterSilence, change)
			}
		}
	}
	if len(afterSilence) < max(fewest, len(changes)/20) {
		return false
	}
	slices.Sort(changes)
	band, just := changes[len(changes)/50], 0 // a historian also writes an unchanged value now and then
	for _, change := range afterSilence {
		if change < 1.9*band {
			just++
		}
	}
	return 4*just >= len(afterSilence)
}

func weight(counts bool) float64 {
	if counts {
		return 1
	}
	return 0
}

// polled tells a track that is read at a fixed rate from one that is recorded when it
// changes. Where the first has no reading, one was lost; the second has stayed as it was.
func (r rhythm) polled(of role, rowInterval float64) bool {
	if r.interval > 0 && r.interval < 1.25*rowInterval {
		return r.repeats || r.regular && !r.switches
	}
	return r.regular && (r.repeats || of == disturbance && !r.switches)
}

// oldest returns the age up to which a variable keeps a track's last value.
func (v *variable) oldest(r rhythm, rowInterval float64) float64 {
	switch {
	case v.fill == noFill:
		return rowInterval / 4
	case v.maxAge > 0:
		return v.maxAge + rowInterval/4
	case v.fill == hold || !r.polled(v.role, rowInterval):
		return math.Inf(1)
	}
	return max(1.1*r.interval-0.3*rowInterval, rowInterval/2) // until the next is due
}

// lag returns the time by which the readings keep following the rows, as when
// tags are scanned in turn; or 0. It is no less than earliest, a share of a row.
func (t *track) lag(g *grid, earliest float64) float64 {
	const steady, fewest = 0.8, 3
	var x, y, n float64
	for _, at := range t.time {
		if offset := (at - g.time[nearest(g.time, at)]) / g.interval; math.Abs(offset) < 1 {
			sin, cos := math.Sincos(2 * math.Pi * offset)
			x, y, n = x+cos, y+sin, n+1
		}
	}
	if n < fewest || math.Hypot(x, y) < steady*n {
		return 0
	}
	share := math.Atan2(y, x) / (2 * math.Pi)
	return (share - math.Floor(share-earliest)) * g.interval
}

// readings gives each row the nearest reading, if one is within reach of it, as
// a share of the interval. Nothing is interpolated, so no row depends on a later one.
func (t *track) readings(g *grid, reach float64) []float64 {
	values := slices.Repeat([]float64{math.NaN()}, len(g.time))
	if len(t.time) == 0 {
		return values
	}
	lag := t.lag(g, -0.55)
	for r, at := range g.time {
		i := nearest(t.time, at+lag)
		if offset := (t.time[i] - lag - at) / g.interval; offset >= -reach && offset < reach {
			values[r] = t.values[i]
		}
	}
	return values
}

// held gives each row the value in force then or, for an input, its mean until the next row.
func (t *track) held(g *grid, v *variable) []float64 {
	// A reading close to a row belongs to it. An input that comes well before one has
	// acted on its state, and so belongs to the row before.
	lag, tolerance := t.lag(g, -0.3), g.interval/4
	if t.polled(v.role, g.interval) {
		if tolerance = min(t.interval, g.interval) / 4; math.Abs(t.interval/g.interval-1) < 0.1 {
			tolerance = g.interval / 2
		}
	}
	starts := make([]float64, len(t.time))
	for i, at := range t.time {
		starts[i] = at - lag
		if row := g.time[nearest(g.time, starts[i])]; math.Abs(row-starts[i]) <= tolerance {
			starts[i] = row
		}
	}

	values, oldest := slices.Repeat([]float64{math.NaN()}, len(g.time)), v.oldest(t.rhythm, g.interval)
	i := -1 // the last reading up to the row
	for r, from := range g.time {
		for i+1 < len(starts) && starts[i+1] <= from {
			i++
		}
		if i < 0 || from-starts[i] > oldest {
			continue
		}
		to := from + g.interval
		if r+1 < len(g.time) && g.time[r+1] < from+screen.GapAbove*g.interval {
			to = g.time[r+1]
		}
		values[r] = t.values[i]
		for j := i + 1; (v.role == action || v.role == disturbance) && j < len(starts) && starts[j] < to; j++ {
			values[r] += (t.values[j] - t.values[j-1]) * (to - starts[j]) / (to - from)
		}
	}
	return values
}
