package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/wary/wary/problem"
)

// maxAge is the most steps by which a reading may be late.
const maxAge = 1 << 30

// states returns each state's reading, or NaN, and their ages if one is stamped.
// The message's own seq and time may be nil.
func (r *reader) states(d *Decoder, seq *int64, time *float64) (values []float64, ages []int) {
	values = variables(r, d.state, func(i int, raw json.RawMessage) (v float64, err error) {
		switch state, null := &d.states[i], string(raw) == "null"; {
		case null && state.Estimated(), state.Measured == problem.Never:
			return math.NaN(), nil
		case null:
			return 0, fmt.Errorf(`%w; if it may have no reading, give the state measured = "sometimes"`, mismatch("a number", raw))
		case raw[0] == '{' && state.Estimated():
			if ages == nil {
				ages = make([]int, len(d.states))
			}
			v, ages[i], err = late(raw, seq, time, d.step)
			return v, err
		}
		return number(raw)
	}, math.NaN())
	if values == nil {
		values = slices.Repeat([]float64{math.NaN()}, len(d.states))
	}
	return values, ages
}

// late reads a value that is stamped with the moment it belongs to, and returns
// by how many steps that precedes the message.
func late(raw json.RawMessage, seq *int64, time *float64, step float64) (value float64, age int, err error) {
	var fields object
	stamps := []string{"age", "seq", "time"}
	if json.Unmarshal(raw, &fields) != nil || len(fields) != 2 || fields["value"] == nil || len(unknown(fields, stamps)) != 1 {
		return 0, 0, mismatch(`a number, null, or a late reading with "value" and one of "age", "seq" and "time"`, raw)
	}
	if string(fields["value"]) == "null" {
		return math.NaN(), 0, nil
	}
	if value, err = number(fields["value"]); err != nil {
		return 0, 0, fmt.Errorf("has a value that %w", err)
	}
	var steps float64
	var whole int64
	switch {
	case fields["age"] != nil:
		whole, err = integer(fields["age"])
		steps = float64(whole)
	case fields["seq"] != nil && seq != nil:
		whole, err = integer(fields["seq"])
		if steps = float64(*seq) - float64(whole); math.Abs(steps) < 2*maxAge { // the floats may have rounded
			steps = float64(*seq - whole)
		}
	case fields["seq"] != nil:
		return 0, 0, errors.New(`is stamped with a seq, so the message needs its own "seq"`)
	case time == nil || step == 0:
		return 0, 0, errors.New(`is stamped with a time, so the message needs its own "time", and the problem a step`)
	default:
		steps, err = number(fields["time"])
		steps = math.Round((*time - steps) / step)
	}
	switch {
	case err != nil:
		return 0, 0, fmt.Errorf("has a stamp that %w", err)
	case steps < 0:
		return 0, 0, fmt.Errorf("is stamped %g steps after this message; stamp it with the moment at which the sample was taken", -steps)
	}
	return value, int(min(steps, maxAge)), nil
}
