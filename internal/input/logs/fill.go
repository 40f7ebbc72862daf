package logs

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/input/screen"
)

// The values of a variable's fill.
const (
	hold   = "hold"
	noFill = "none"
)

func (f *file) noteHeld(v *variable) {
	v.held = true
	f.notef("held %s from each value until its next", v.name)
}

// fillRows returns a column in which each value stands for the empty cells below
// it, if the variable is one that holds. It holds over a gap, but not into another episode.
func (f *file) fillRows(v *variable, values []float64, step float64) []float64 {
	if f.isRun || v.fill == noFill || v.fill == "" && (v.role == state || !isSparse(values)) {
		return values
	}
	time, interval := f.time, f.interval
	if interval == 0 {
		time, interval = make([]float64, f.rows), max(step, weight(step == 0))
		for r := range time {
			time[r] = float64(r) * interval
		}
	}
	var t track
	for r, value := range values {
		t.add(time[r], value, 0)
	}
	t.study()

	filled, oldest := slices.Clone(values), v.oldest(t.rhythm, interval)
	last, reading := -1, -1 // the latest row that has a time, and that has a value
	for r, value := range values {
		if !isSet(time[r]) {
			continue
		}
		if reason, _ := f.breakBetween(last, r); reason != "" && reason != atGap {
			reading = -1
		}
		if last = r; isReading(value) {
			reading = r
		} else if reading >= 0 && time[r]-time[reading] <= oldest {
			if filled[r] = values[reading]; !v.held {
				f.noteHeld(v)
			}
		}
	}
	return filled
}

// shift moves each variable that is logged late up to the rows that it belongs
// to, within each unbroken stretch.
func (f *file) shift() {
	for i := range f.vars {
		v := &f.vars[i]
		if v.shift == 0 || v.values == nil || f.isRun {
			continue
		}
		moved := slices.Repeat([]float64{math.NaN()}, f.rows)
		for stretch := range f.stretches {
			for k, r := range stretch {
				if from := k + v.shift; from >= 0 && from < len(stretch) {
					moved[r] = v.values[stretch[from]]
				}
			}
		}
		v.values = moved
	}
}

// stretches yields the rows between breaks, less those that repeat a time.
func (f *file) stretches(yield func([]int) bool) {
	var rows []int
	for r := range f.rows {
		if f.time != nil && !isSet(f.time[r]) {
			continue
		}
		if len(rows) > 0 {
			reason, apart := f.breakBetween(rows[len(rows)-1], r)
			if reason == "" && apart < screen.RepeatBelow {
				continue
			} else if reason != "" {
				if !yield(rows) {
					return
				}
				rows = rows[:0]
			}
		}
		rows = append(rows, r)
	}
	yield(rows)
}
