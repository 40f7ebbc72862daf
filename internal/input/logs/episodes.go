package logs

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/input/screen"
	"github.com/wary/wary/internal/input/table"
)

// add cuts a file into episodes.
func (l *Log) add(f *file, sensors []screen.Variable, o Options) (err error) {
	if l.Step, err = f.pace(l.Step); err != nil {
		return err
	}
	f.setValues(l.Step, o)
	if err := f.screen(sensors); err != nil {
		return err
	}
	if err := f.backdate(); err != nil {
		return err
	}
	f.cut(o, func(run []int32, elapsed int) {
		if e, origin, ok := f.resample(run, elapsed, o); ok {
			l.Data.Episodes, l.Origins = append(l.Data.Episodes, e), append(l.Origins, origin)
		}
	})
	l.Warnings = append(l.Warnings, f.warnings...)
	l.files = append(l.files, f.account)
	return nil
}

func (f *file) drop(reason string, r, rows int) {
	f.dropped.add(event{reason: reason, line: f.frame.Line[r], n: rows})
}

// cut yields each unbroken run of rows, which has a state in every row and an
// input in all but the last. elapsed counts the rows before it since the last
// break, so that missing values and Options.From do not shift a schedule.
func (f *file) cut(o Options, yield func(run []int32, elapsed int)) {
	run := make([]int32, 0, f.to-f.from)
	last, start := -1, 0 // the latest row that has a time, and the first since a break
	flush := func() {
		if len(run) > 0 {
			yield(run, int(run[0])-start)
		}
		run = run[:0]
	}
	noState, noInput := reasons("with no value for ", f.states), reasons("with no value for ", f.inputs)
	uneven := 0
	for r := range f.rows {
		row := f.dataRow(r)
		wanted := row >= f.from && row < f.to
		if f.time != nil && !isSet(f.time[r]) {
			if flush(); wanted {
				f.drop("with no time", r, 1)
			}
			continue
		}
		reason, rows := f.breakBetween(last, r)
		switch {
		case reason != "":
			if len(run) > 0 && wanted {
				f.breaks.add(event{reason: reason, line: f.frame.Line[r], n: 1})
			}
			flush()
			start = r
		case rows < screen.RepeatBelow:
			if wanted {
				f.drop("that repeat the time before", r, 1)
			}
			continue
		case wanted && math.Abs(rows-1) > 0.3:
			uneven++
		}
		last = r
		if !wanted {
			flush()
			continue
		}
		if v := firstMissing(f.states, r); v >= 0 && !(o.Blind && r >= o.Anchor) {
			flush()
			f.drop(noState[v], r, 1)
			continue
		}
		run = append(run, int32(r))
		if v := firstMissing(f.inputs, r); v >= 0 {
			if len(run) == 1 {
				f.drop(noInput[v], r, 1)
				run = run[:0]
			} else if next, _ := f.breakBetween(r, min(r+1, f.rows-1)); next == "" && r+1 < f.rows {
				f.breaks.add(event{reason: "after a row " + noInput[v], line: f.frame.Line[r], n: 1})
			}
			flush()
		}
	}
	flush()
	if rows := f.to - f.from; uneven*5 > rows {
		f.warnf("%d of %d rows are more than 30%% off the usual interval of %s, yet count as that far apart", uneven, rows, seconds(f.interval))
	}
}

func reasons(prefix string, vars []variable) []string {
	list := make([]string, len(vars))
	for i, v := range vars {
		list[i] = prefix + v.name
	}
	return list
}

// firstMissing returns the first of vars whose column has no value in row r, or -1.
func firstMissing(vars []variable, r int) int {
	for i := range vars {
		if values := vars[i].values; values != nil && !isSet(values[r]) && vars[i].estimated == nil {
			return i
		}
	}
	return -1
}

// breakBetween says why row r cannot follow row last in an episode, if it
// cannot, and how many intervals lie between them.
func (f *file) breakBetween(last, r int) (reason string, rows float64) {
	if last < 0 {
		return "", 1
	}
	if rows = 1; f.interval > 0 {
		rows = (f.time[r] - f.time[last]) / f.interval
	}
	_, repeat := slices.BinarySearch(f.frame.Repeats, r)
	switch {
	case f.episode != nil && f.episode.Values[r] != f.episode.Values[last]:
		reason = "at a new value in the episode column"
	case f.step != nil && math.Abs(f.step.Values[r]-f.step.Values[last]-1) > 0:
		reason = "where run.step jumps"
	case repeat:
		reason = "at a repeat of the header"
	case rows > screen.GapAbove:
		reason = atGap
	case rows < -screen.RepeatBelow:
		reason = "where time goes back"
	case rows < screen.RepeatBelow && math.Abs(rows+hour/f.interval-1) < screen.RepeatBelow && clocksMayGoBack(f.time[r]) && f.differ(last, r):
		reason = "where the clocks go back"
	}
	return reason, rows
}

const atGap = "at a gap in time"

// differ reports whether two rows have different readings.
func (f *file) differ(a, b int) bool {
	return slices.ContainsFunc(f.columns(), func(c *table.Column) bool { return math.Abs(c.Values[a]-c.Values[b]) > 0 })
}

// resample makes an episode of a run, with f.ratio rows to a step. Row t of the
// episode lies at position first + t*ratio in the run.
func (f *file) resample(run []int32, elapsed int, o Options) (e series.Episode, origin Origin, ok bool) {
	const rounding = 1e-6
	first := 0.0
	if i, found := slices.BinarySearch(run, int32(f.dataRow(min(o.Anchor, f.rows)))); found && o.Anchor > 0 {
		first = math.Mod(float64(i), f.ratio)
	}
	position := func(t int) float64 {
		x := first + float64(t)*f.ratio
		if whole := math.Round(x); math.Abs(x-whole) < rounding {
			x = whole
		}
		return min(x, float64(len(run)-1))
	}
	n := int((float64(len(run)-1) - first + rounding) / f.ratio)
	if n < 1 {
		f.drop("in stretches shorter than a step", int(run[0]), len(run))
		return e, origin, false
	}
	before, after := int(first), len(run)-1-int(math.Ceil(position(n)))
	f.drop("short of a whole step", int(run[0]), before)
	f.drop("short of a whole step", int(run[len(run)-max(after, 1)]), after)

	e.State = make([]float64, 0, (n+1)*len(f.states))
	e.Input = make([]float64, 0, (n+1)*len(f.inputs))
	origin = Origin{Paths: f.paths, Row: make([]int32, n+1)}
	if slices.ContainsFunc(f.setpoints, func(v variable) bool { return v.values != nil }) {
		origin.Setpoint = make([]float64, 0, (n+1)*len(f.setpoints))
	}
	for t := range n + 1 {
		x := position(t)
		r := int(run[int(math.Round(x))])
		origin.Row[t] = int32(f.dataRow(r))
		for i := range f.states {
			value := math.NaN()
			switch v := &f.states[i]; {
			case v.estimated != nil:
				value = v.nearest(run, x, f.ratio)
			case !o.Blind || int(run[int(math.Ceil(x))]) < o.Anchor:
				value = v.sample(run, x)
			}
			e.State = append(e.State, value)
		}
		for i := range f.inputs {
			var value float64
			switch v := &f.inputs[i]; {
			case v.values == nil:
				value, _ = v.signal.At(int((float64(elapsed) + x + rounding) / f.ratio))
			case t == n:
				value = v.values[r]
			default:
				value = v.average(run, x, position(t+1))
			}
			e.Input = append(e.Input, value)
		}
		for i := 0; origin.Setpoint != nil && i < len(f.setpoints); i++ {
			value := math.NaN()
			if values := f.setpoints[i].values; values != nil {
				value = values[run[int(x)]]
			}
			origin.Setpoint = append(origin.Setpoint, value)
		}
	}
	f.holdReadings(&e)
	end := n * len(f.inputs)
	e.Input, origin.LastInput = e.Input[:end:end], e.Input[end:]

	// A run's record is never resampled, and its rows are contiguous.
	if f.reward != nil {
		e.Reward = slices.Clone(f.reward.Values[run[0]:run[n]])
	}
	e.Terminated = f.terminated != nil && f.terminated.Values[run[n-1]] == 1
	return e, origin, true
}

// sample returns a state at position x of a run. Between rows, an angle goes
// the short way round.
func (v *variable) sample(run []int32, x float64) float64 {
	i := int(x)
	a, part := v.values[run[i]], x-float64(i)
	if part == 0 {
		return a
	}
	b := v.values[run[i+1]]
	if v.angle {
		return a + part*math.Remainder(math.Remainder(b, 2*math.Pi)-math.Remainder(a, 2*math.Pi), 2*math.Pi)
	}
	return (1-part)*a + part*b
}

// average returns the mean of an input between two positions of a run, with
// each row's value held until the next row. A constant comes back exactly.
func (v *variable) average(run []int32, from, to float64) float64 {
	mean, lo, hi := 0.0, math.Inf(1), math.Inf(-1)
	for i := int(from); float64(i) < to; i++ {
		value := v.values[run[i]]
		mean += (min(float64(i+1), to) - max(float64(i), from)) / (to - from) * value
		lo, hi = min(lo, value), max(hi, value)
	}
	return min(max(mean, lo), hi)
}
