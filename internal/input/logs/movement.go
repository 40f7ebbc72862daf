package logs

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/input/screen"
	"github.com/wary/wary/internal/input/table"
)

// comparedRows is how many rows show how columns move together.
const comparedRows = 5000

// measure sums up a column, once it has set aside the fault markers and lone spikes.
func (g *guess) measure() {
	values := g.column.Values
	sound := slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return !isSet(v) || screen.IsMarker(v) })
	all := spreadOf(slices.Values(sound))
	low, high, varies := series.Usual(sound)
	beyond := func(v, low, high float64) float64 { return max(low-v, v-high) / (high - low) }
	for r, v := range values {
		lone := func(r int) bool { return r < 0 || r == len(values) || !(beyond(values[r], low, high) > 1) }
		switch {
		case screen.IsMarker(v) && all.changes > 0 && beyond(v, all.lo, all.hi) > 3:
			if values[r] = table.Void; !slices.Contains(g.markers, v) {
				g.markers = append(g.markers, v)
			}
		case varies && 2*all.changes > all.n && beyond(v, low, high) > 10 && lone(r-1) && lone(r+1):
			values[r] = table.Void
		}
	}
	g.spread = spreadOf(slices.Values(values))
}

// compare puts the columns that might be variables on common rows, and finds each one's rhythm.
func compare(guesses []*guess, aligned bool) error {
	guesses = slices.DeleteFunc(slices.Clone(guesses), func(g *guess) bool { return g.n == 0 || g.role != "" })
	if len(guesses) == 0 {
		return nil
	}
	scattered := slices.ContainsFunc(guesses, func(g *guess) bool { return isSparse(g.column.Values) })
	fullest := slices.MaxFunc(guesses, func(a, b *guess) int { return a.n - b.n })
	var rows *grid
	for _, g := range append([]*guess{fullest}, guesses...) {
		g.moments = fullest.n
		if !aligned {
			g.rows = slices.Clone(g.column.Values[:min(len(g.column.Values), comparedRows)])
			if g.scattered = isSparse(g.column.Values); g.scattered {
				for r := 1; r < len(g.rows); r++ {
					if !isReading(g.rows[r]) {
						g.rows[r] = g.rows[r-1]
					}
				}
			}
		}
		if !aligned && !scattered {
			continue
		}
		t := g.track()
		if !aligned {
			t.study()
			g.rhythm, g.deadband = t.rhythm, t.hasDeadband()
			continue
		}
		g.scattered, g.unordered = true, g.from.order(t, g.from.file)
		if g.rhythm, g.deadband = t.rhythm, t.hasDeadband(); rows == nil {
			if rows = t.rows(); rows.interval == 0 {
				return g.unordered
			}
			rows.time = rows.time[:min(len(rows.time), comparedRows)]
		}
		g.rows = t.held(rows, &variable{fill: hold})
	}
	return nil
}

// slow reports whether a column has far fewer readings than some other.
func (g *guess) slow() bool { return g.scattered && float64(g.n) < 0.55*float64(g.moments) }

// sampledSlowly reports whether a column's rests may only be the waits between its readings.
func (g *guess) sampledSlowly() bool { return g.slow() && g.regular && !g.repeats }

// stepwise reports whether a column rests and then jumps, as a chosen value
// does. A coarse sensor rests too, but moves by small amounts, and so does a slow one.
func (g *guess) stepwise() bool {
	rows, jump := g.n, g.travel/float64(g.changes)/(g.hi-g.lo)
	if g.scattered && !g.regular || g.slow() {
		rows = g.moments
	}
	if g.sampledSlowly() {
		return jump > 0.2
	}
	return g.changes*4 < rows && jump > 0.1 || float64(g.changes) < 0.6*float64(rows) && jump > 0.2 && g.changes > 10
}

// creeps reports whether a column goes from level to level one at a time, as a coarse sensor does.
func (g *guess) creeps() bool {
	return g.widest < 0.6*(g.hi-g.lo) && g.widest < 1.5*g.travel/float64(g.changes)
}

// wraps reports whether a column is an angle that jumps by a turn.
func (g *guess) wraps() bool {
	turn := func(v float64) bool { return v > 1.8*math.Pi && v < 2.01*math.Pi }
	return turn(g.hi-g.lo) && turn(g.widest) && g.travel < float64(g.changes)
}

// counts reports whether a column nearly always rises by the same whole amount.
func (g *guess) counts() bool {
	values := slices.Clone(g.column.Values[:min(len(g.column.Values), comparedRows)])
	values = slices.DeleteFunc(values, func(v float64) bool { return !isSet(v) })
	by, same := typicalInterval(values, nil), 0
	for r := 1; r < len(values); r++ {
		if values[r]-values[r-1] == by {
			same++
		}
	}
	return by >= 1 && by == math.Trunc(by) && len(values) > 3 && 10*same >= 8*(len(values)-1)
}

// onlyRises reports whether a column never falls, or once or twice as at a restart.
func (g *guess) onlyRises() bool {
	rises, falls, _ := trend(g.column.Values, nil)
	return rises > 10 && 50*falls < rises
}

// follows returns the share of a column's next change that another's present value
// explains, beyond what its own present value and last change do.
func (g *guess) follows(other *guess) float64 {
	var change, own, last, driver []float64
	for r := 1; r+1 < min(len(g.rows), len(other.rows)); r++ {
		if isSet(g.rows[r-1] + g.rows[r] + g.rows[r+1] + other.rows[r]) {
			change, own = append(change, g.rows[r+1]-g.rows[r]), append(own, g.rows[r])
			last, driver = append(last, g.rows[r]-g.rows[r-1]), append(driver, other.rows[r])
		}
	}
	if len(change) < 30 {
		return 0
	}
	remove := func(x []float64, from ...[]float64) {
		for _, y := range from {
			if a, b := stat.LinearRegression(x, y, nil, false); isSet(a + b) {
				for r := range y {
					y[r] -= a + b*x[r]
				}
			}
		}
	}
	remove(own, change, last, driver)
	remove(last, change, driver)
	if r := stat.Correlation(change, driver, nil); isSet(r) {
		return r * r
	}
	return 0
}

// distance returns how far a column usually is from a setpoint, as a share of its own span.
func (g *guess) distance(setpoint *guess) float64 {
	var gaps []float64
	for r := range min(len(g.rows), len(setpoint.rows)) {
		if gap := math.Abs(g.rows[r] - setpoint.rows[r]); isSet(gap) {
			gaps = append(gaps, gap)
		}
	}
	if gaps == nil || g.changes == 0 {
		return math.Inf(1)
	}
	slices.Sort(gaps)
	return gaps[len(gaps)/2] / (g.hi - g.lo)
}
