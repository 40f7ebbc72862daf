package ensemble

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/wary/wary/internal/base/lsq"
	"github.com/wary/wary/internal/base/series"
)

// maxDelay is the longest dead time that a fit looks for, in steps.
const maxDelay = 100

// delayOrder is the number of rows, of each variable, that the search for dead
// times regresses on.
const delayOrder = 6

// A delaySearch holds a regression on the states' window and on every lag of
// every input, from which it picks those that a set of dead times leaves.
type delaySearch struct {
	system        *lsq.System
	exact         func(state int) bool
	states, fixed int // outputs, and the inputs that are always there
	lags          int // of each input
	delays        []int
}

// deadTimes returns the steps for which each input has no effect on any state,
// or nil if all act at once.
func (m *Model) deadTimes(d *series.Data) []int {
	longest := min(maxDelay, 400/m.inputs, d.Len()/len(d.Episodes)/5-delayOrder)
	if longest < 1 {
		return nil
	}
	own := m.linear(Memory{Window: delayOrder}, 0)
	s := delaySearch{exact: m.exact, states: m.states, lags: longest + delayOrder, delays: make([]int, m.inputs)}
	kept := []int{0}
	for i, f := range own.list {
		if f.variable < m.states || f.kind == derived {
			kept = append(kept, 1+i)
		}
	}
	s.fixed = len(kept)
	row := make([]float64, s.fixed+m.inputs*s.lags)
	starts := affordable(allStarts(d, s.lags-1), len(row))
	if len(starts) < 3*(s.fixed+m.inputs*delayOrder) {
		return nil
	}
	s.system = lsq.New(len(row), m.states)
	own.eachRow(d, starts, func(x, y []float64) {
		at := starts[s.system.Rows()]
		for i, input := range kept {
			row[i] = x[input]
		}
		for i := range row[s.fixed:] {
			row[s.fixed+i] = float64(m.input(at.window(d), int(at.t)-i%s.lags, i/s.lags))
		}
		s.system.Add(row, y)
	})
	for range min(m.inputs, 2) { // one input's dead time is clearer once the others' are known
		for i := range s.delays {
			if !m.hidden[m.states+i] {
				s.delays[i] = s.find(i)
			}
		}
	}
	if slices.Max(s.delays) == 0 {
		return nil
	}
	return s.delays
}

// find slides an input's window back to where it explains most, and then forward
// over every earlier lag that still explains something.
func (s *delaySearch) find(input int) int {
	// In nats. Each state fits half a nat of noise for each lag that it is given.
	something, plain := 2+float64(s.states), 10+3*float64(s.states)
	none := s.misfit(input, 0, delayOrder)
	if s.misfit(input, 1, delayOrder) > none+plain {
		return 0
	}
	best, least := 0, none-plain
	for delay := 1; delay+delayOrder <= s.lags; delay++ {
		if misfit := s.misfit(input, delay, delay+delayOrder); misfit < least {
			best, least = delay, misfit
		}
	}
	end := best + delayOrder
	for delay := best - 1; delay >= 0; delay-- {
		if misfit := s.misfit(input, delay, end); misfit < least-something-float64((best-delay-1)*s.states) {
			best, least = delay, misfit
		}
	}
	return best
}

// misfit returns the negative log-likelihood of the rows, where one input has
// lags from:to and the others have their dead times.
func (s *delaySearch) misfit(input, from, to int) (nats float64) {
	var inputs []int
	take := func(from, to int) {
		for i := from; i < to; i++ {
			inputs = append(inputs, i)
		}
	}
	take(0, s.fixed)
	for i, delay := range s.delays {
		if first := s.fixed + i*s.lags; i == input {
			take(first+from, first+to)
		} else {
			take(first+delay, first+delay+delayOrder)
		}
	}
	part, rows := s.system.Select(inputs), float64(s.system.Rows())
	weights := part.Solve(len(inputs), 1e-8*rows)
	for state := range s.states {
		if s.exact(state) {
			continue
		}
		nats += (rows - float64(len(inputs))) / 2 * math.Log(part.Squares(state, mat.Col(nil, state, weights))/rows+errorFloor*errorFloor/100)
	}
	return nats
}
