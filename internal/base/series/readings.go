package series

import (
	"math"
	"slices"
)

// Measured returns what was read of each state, [n+1][states], with NaN for nothing.
func (e *Episode) Measured() []float64 {
	if e.Readings == nil {
		return e.State
	}
	return e.Readings
}

// Hold takes State for readings, and then fills the NaNs in one of so many
// states: with the last reading, or else the first to come, or else a guess.
func (e *Episode) Hold(state, states int, guess float64) {
	if e.Readings == nil {
		e.Readings = slices.Clone(e.State)
	}
	for i := len(e.State) - states + state; i >= 0; i -= states {
		if !math.IsNaN(e.State[i]) {
			guess = e.State[i]
		}
	}
	for i := state; i < len(e.State); i += states {
		if !math.IsNaN(e.State[i]) {
			guess = e.State[i]
		}
		e.State[i] = guess
	}
}

// Reading returns what was read of each state in row t of episode e, with NaN for nothing.
func (d *Data) Reading(e, t int) []float64 {
	return d.Episodes[e].Measured()[t*d.States:][:d.States]
}

// Estimated reports whether some of the states are estimates.
func (d *Data) Estimated() bool {
	return slices.ContainsFunc(d.Episodes, func(e Episode) bool { return e.Readings != nil })
}

// SetReading says what was read of a state in the last episode, so many rows
// before its last. It does nothing if the episode is not that long. Unlike all
// else it changes a row, which only a Detached copy does not see.
func (d *Data) SetReading(age, state int, value float64) {
	last := len(d.Episodes) - 1
	if last < 0 || age > d.Steps(last) {
		return
	}
	if e := &d.Episodes[last]; e.Readings == nil {
		e.Readings = slices.Clone(e.State)
	}
	d.Reading(last, d.Steps(last)-age)[state] = value
}

// Detached returns a snapshot that SetReading leaves alone.
func (d *Data) Detached() *Data {
	own := d.Snapshot()
	if last := len(own.Episodes) - 1; last >= 0 {
		own.Episodes[last].Readings = slices.Clone(own.Episodes[last].Readings)
	}
	return own
}
