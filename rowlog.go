package wary

import "math"

// keptRows is how far back the estimator can start over, and so the most steps by
// which a late reading can still correct the estimate.
const keptRows = 512

// A rowLog is a ring of an episode's last rows.
type rowLog struct {
	states, inputs int
	rows           int // of the episode so far
	values         []float64
}

// A loggedRow holds NaN for whatever is not known.
type loggedRow struct {
	input                        []float64 // that led here
	reading, estimate, deviation []float64
}

func newRowLog(states, inputs int) rowLog {
	return rowLog{states: states, inputs: inputs, values: make([]float64, keptRows*(inputs+3*states))}
}

// at returns one of the last keptRows rows.
func (l *rowLog) at(row int) loggedRow {
	n := l.states
	v := l.values[row%keptRows*(l.inputs+3*n):]
	return loggedRow{v[3*n:][:l.inputs], v[:n], v[n : 2*n], v[2*n : 3*n]}
}

// add returns a new row, with nothing known of its states.
func (l *rowLog) add() loggedRow {
	row := l.at(l.rows)
	for s := range row.reading {
		row.reading[s], row.estimate[s], row.deviation[s] = math.NaN(), math.NaN(), math.NaN()
	}
	l.rows++
	return row
}

// strike takes back a state's last so many readings.
func (l *rowLog) strike(state, readings int) {
	for row := l.rows - 1; row >= max(l.rows-keptRows, 0) && readings > 0; row-- {
		if v := &l.at(row).reading[state]; !math.IsNaN(*v) {
			*v = math.NaN()
			readings--
		}
	}
}
