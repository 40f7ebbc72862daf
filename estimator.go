package wary

import (
	"fmt"
	"math"
	"slices"

	"github.com/wary/wary/internal/input/screen"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

// The estimator stands in for the states that have no sound reading. It keeps the
// recent rows as they were read, and takes the model's filter through them: a row
// at a time or, when the model or the past has changed, from the oldest.
//
// Where every state is measured always, it runs only while a sensor is at fault, or
// to filter the noisy sensor of a state with a known equation.
type estimator struct {
	problem *problem.Problem
	wanted  bool // some state may be without a reading
	log     rowLog

	model  *ensemble.Model     // that the filter is of
	filter *ensemble.Estimator // nil until it is first needed
	taken  int                 // rows of the log that the filter has taken in; 0 to start over
	active bool                // it gave the present state

	// By state.
	silence   []int  // steps since the last sound reading, or since the episode began
	bridged   []bool // its reading is faulty, and the estimate will do
	lost      []bool // the estimate has become too uncertain, and only a reading will do
	value     []float64
	deviation []float64
	load      []float64 // what the filter adds to the model's step
}

func newEstimator(p *problem.Problem) *estimator {
	n := len(p.States)
	return &estimator{
		problem: p, wanted: p.Estimates(), log: newRowLog(n, len(p.Actions)+len(p.Disturbances)),
		silence: make([]int, n), bridged: make([]bool, n), lost: make([]bool, n),
		value: make([]float64, n), deviation: make([]float64, n), load: make([]float64, n),
	}
}

// record takes in a moment's sound readings. Last is the moment before.
func (e *estimator) record(last, now *moment) {
	if now.first {
		e.log.rows, e.taken = 0, 0
		clear(e.silence)
		clear(e.lost)
		last = now
	}
	for range min(max(now.periods, 1), keptRows/2) { // a gap is so many rows with no reading
		inputBetween(e.problem, e.log.add().input, last, now)
	}
	for s := range e.problem.States {
		e.silence[s] += max(now.periods, 1)
		if condemned := now.screen.Verdict(s).Condemned; now.faulty[s] && condemned > 0 {
			e.log.strike(s, condemned)
			e.taken = 0
		}
		if v := now.readings[s]; !math.IsNaN(v) && !now.faulty[s] {
			e.read(s, now.age[s], v)
		}
	}
}

// read takes in a reading of a state as it was so many steps ago.
func (e *estimator) read(state, age int, value float64) {
	e.silence[state], e.lost[state] = 0, false
	if age >= min(e.log.rows, keptRows) {
		return
	}
	row := e.log.rows - 1 - age
	e.log.at(row).reading[state] = value
	if row < e.taken && !e.filter.Correct(e.taken-1-row, state, value) {
		e.taken = 0
	}
}

// follow puts the estimate in a moment and in its window, if it needs one.
func (e *estimator) follow(model *learnedModel, now *moment) {
	clear(e.bridged)
	clear(e.load)
	related := len(now.state) > 1 // or else nothing could watch over the estimate
	always := model != nil && (e.wanted || model.ensemble.Filters())
	if e.active = model != nil && e.log.rows > 0 && (always || related && !now.soundState()); !e.active {
		e.taken = 0
		return
	}
	if model.ensemble != e.model {
		e.model, e.filter, e.taken = model.ensemble, model.ensemble.NewEstimator(), 0
	}
	if oldest := max(e.log.rows-keptRows, 0); e.taken <= oldest {
		if !always { // the readings are exact, and older ones could tell it nothing more
			oldest = max(oldest, e.log.rows-slices.Max(e.silence)-e.model.History()-100)
		}
		row := e.log.at(oldest)
		e.filter.Reset(row.estimate, row.deviation, row.input, row.reading)
		e.taken = oldest + 1
		e.note(row)
	}
	for ; e.taken < e.log.rows; e.taken++ {
		row := e.log.at(e.taken)
		e.filter.Step(row.input, row.reading)
		e.note(row)
	}
	for s, v := range e.filter.State() {
		now.state[s], e.value[s], e.deviation[s] = v, v, e.filter.Deviation(s)
		e.judge(s, now.faulty[s])
	}
	e.filter.Offset(e.load)
	w := e.filter.Window()
	copy(now.window.State[len(now.window.State)-len(w.State):], w.State)
	copy(now.window.Input[len(now.window.Input)-len(w.Input):], w.Input[:len(w.Input)-len(now.lastInput())])
}

// note keeps the filter's estimate with a row, to start over from.
func (e *estimator) note(row loggedRow) {
	for s, v := range e.filter.State() {
		row.estimate[s], row.deviation[s] = v, e.filter.Deviation(s)
	}
}

// judge decides whether a state's estimate is still good enough to act on. Without
// a related sensor that works, nothing would show that it had gone astray.
func (e *estimator) judge(s int, faulty bool) {
	const longestUnwatched = 100 // steps
	watched, useful, usual := e.filter.Watched(s), e.filter.Useful(s), e.model.Silence(s)
	switch measured := e.problem.States[s].Measured; {
	case measured == problem.Never:
	case measured == problem.Sometimes:
		overdue := e.silence[s] > max(3*usual, screen.Patience)
		e.lost[s] = e.lost[s] || overdue && (e.deviation[s] > 2*useful || !watched && e.silence[s] > max(10*usual, longestUnwatched))
		e.bridged[s] = faulty && !e.lost[s] && (watched || e.silence[s] <= 2*usual)
	case faulty:
		e.lost[s] = e.lost[s] || !watched || e.deviation[s] > useful
		e.bridged[s] = !e.lost[s]
	}
}

// silent reports whether a state that is measured sometimes has been silent for too long.
func (e *estimator) silent(s int) bool {
	return e.lost[s] && e.problem.States[s].Measured == problem.Sometimes
}

func (e *estimator) describeSilence(s int) string {
	return fmt.Sprintf("state %s has had no sound reading for %d steps, so its estimate of %.4g ± %.2g cannot be trusted; check its sensor",
		e.problem.States[s].Name, e.silence[s], e.value[s], e.deviation[s])
}

// recall takes up the estimates that an earlier sitting recorded for the last row.
func (e *estimator) recall(now *moment, recorded []float64) {
	for s := range e.problem.States {
		if e.problem.States[s].Estimated() && !now.unread[s] {
			now.state[s], e.log.at(e.log.rows - 1).estimate[s] = recorded[s], recorded[s]
		}
	}
}

// restart carries on from the estimate that a run stopped at, where its rows do not
// say how it got there: those with a faulty reading have no action.
func (e *estimator) restart(now *moment, value, deviation []float64) {
	if now.blind == 0 || len(value) != len(e.value) || len(deviation) != len(e.value) {
		return
	}
	reading := slices.Clone(e.log.at(e.log.rows - 1).reading)
	e.log.rows, e.taken = 0, 0
	row := e.log.add()
	copy(row.input[copy(row.input, now.previous):], now.disturbance)
	copy(row.reading, reading)
	copy(row.estimate, value)
	copy(row.deviation, deviation)
}
