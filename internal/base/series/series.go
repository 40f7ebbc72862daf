// Package series holds the transitions that a model learns from, as episodes
// of rows in the user's units.
package series

import "slices"

// An Episode is an unbroken run of n transitions. Row t holds the state that
// was reached and the input that acted from then on; row n has a state alone.
// Every value is finite, except a reading or a reward that nobody gave, which is NaN.
type Episode struct {
	State      []float64 // [n+1][states]
	Input      []float64 // [n][inputs]: the actions, then the disturbances
	Reward     []float64 // [n], or nil
	Terminated bool      // the last transition failed or finished; a time limit does not count

	// Readings is what was measured, [n+1][states], where State holds estimates.
	// It is nil if State is all readings.
	Readings []float64

	Row int // of a run's record, from 1, at which it begins; 0 if it came from elsewhere
}

// Data is a list of episodes. Rows are only ever appended, so a Snapshot may
// be read while the original grows.
type Data struct {
	States, Inputs int
	Episodes       []Episode
}

// Steps returns the number of transitions in episode e.
func (d *Data) Steps(e int) int { return len(d.Episodes[e].State)/d.States - 1 }

// Len returns the number of transitions in all.
func (d *Data) Len() int {
	n := 0
	for e := range d.Episodes {
		n += d.Steps(e)
	}
	return n
}

// State returns the state in row t of episode e.
func (d *Data) State(e, t int) []float64 {
	return d.Episodes[e].State[t*d.States:][:d.States]
}

// Input returns the actions and disturbances in row t of episode e.
func (d *Data) Input(e, t int) []float64 {
	return d.Episodes[e].Input[t*d.Inputs:][:d.Inputs]
}

// Begin starts an episode at state.
func (d *Data) Begin(state []float64) {
	if n := len(d.Episodes); n > 0 && d.Steps(n-1) == 0 {
		d.Episodes = d.Episodes[:n-1]
	}
	d.Episodes = append(d.Episodes, Episode{State: slices.Clone(state)})
}

// Add appends a transition to the last episode.
func (d *Data) Add(input, next []float64, reward float64, terminated bool) {
	e := &d.Episodes[len(d.Episodes)-1]
	e.Input = append(e.Input, input...)
	e.State = append(e.State, next...)
	if e.Readings != nil {
		e.Readings = append(e.Readings, next...)
	}
	e.Reward = append(e.Reward, reward)
	e.Terminated = terminated
}

// Slice returns transitions from:to of episode e, sharing their storage.
func (d *Data) Slice(e, from, to int) Episode {
	whole := d.Episodes[e]
	part := Episode{
		State:      slices.Clip(whole.State[from*d.States : (to+1)*d.States]),
		Input:      slices.Clip(whole.Input[from*d.Inputs : to*d.Inputs]),
		Terminated: whole.Terminated && to == d.Steps(e),
	}
	if whole.Row > 0 {
		part.Row = whole.Row + from
	}
	if whole.Readings != nil {
		part.Readings = slices.Clip(whole.Readings[from*d.States : (to+1)*d.States])
	}
	if whole.Reward != nil {
		part.Reward = slices.Clip(whole.Reward[from:to])
	}
	return part
}

// Snapshot returns the data as it is now, without copying the rows.
func (d *Data) Snapshot() *Data {
	return &Data{d.States, d.Inputs, slices.Clone(d.Episodes)}
}

// WithoutLast returns all but the last n transitions, sharing their storage.
func (d *Data) WithoutLast(n int) *Data {
	rest := d.Snapshot()
	for e := len(d.Episodes) - 1; e >= 0 && n > 0; e-- {
		steps := d.Steps(e)
		if rest.Episodes = rest.Episodes[:e]; steps > n {
			rest.Episodes = append(rest.Episodes, d.Slice(e, 0, steps-n))
		}
		n -= steps
	}
	return rest
}

// Last returns the last n transitions, sharing their storage.
func (d *Data) Last(n int) *Data {
	last := &Data{States: d.States, Inputs: d.Inputs}
	for e := len(d.Episodes) - 1; e >= 0 && n > 0; e-- {
		steps := d.Steps(e)
		last.Episodes, n = append(last.Episodes, d.Slice(e, max(steps-n, 0), steps)), n-steps
	}
	slices.Reverse(last.Episodes)
	return last
}
