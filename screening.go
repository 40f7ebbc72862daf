package wary

import (
	"math"

	"github.com/wary/wary/internal/input/screen"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// screen judges a moment's readings, and fills in the values to act on.
func (ob *observer) screen(m *moment, o *plant.Observation, model *learnedModel) {
	_, action, disturbance := m.read()
	if m.expected = m.expected[:0]; model != nil && m.continues && !ob.simulated {
		copy(m.lastInput(), action)
		m.expected = model.predict(m.window, m.expected)
	}
	copy(ob.row, m.readings)
	for i := range disturbance {
		if len(list(o.Disturbance, i)) == 0 { // it stands from before, or is the problem's
			ob.row[len(ob.row)-len(disturbance)+i] = math.NaN()
		}
	}
	// After a restart, only seq or time can say how long the plant was left alone.
	ob.judge(m, m.first || !ob.seen && o.Seq == nil && o.Time == nil, m.expected)
}

// judge passes ob.row through the screen.
func (ob *observer) judge(m *moment, restart bool, expected []screen.Expectation) {
	last, states := ob.now, len(m.state)
	if m.screen.Set(last.screen); restart {
		m.screen.Restart()
	}
	m.screen.Read(ob.row, m.periods, expected)
	copy(m.vars, m.readings)
	m.blind, m.condemned, m.doubted = 0, 0, 0
	for i, v := range m.readings {
		verdict, variable := m.screen.Verdict(i), m.screen.Variable(i)
		switch m.faulty[i] = verdict.Kind != "" && !ob.simulated; {
		case ob.simulated && verdict.Kind == screen.Impossible && i < states:
			ob.warn("a state is far outside its range, which the model will therefore ignore", "state", variable.Name, "value", v, "range", variable.Range)
		case !m.faulty[i]:
		case variable.Role == screen.Action:
			m.faulty[i], m.vars[i] = v != ob.action[i-states], ob.action[i-states]
			m.expected = m.expected[:0]
		default:
			m.vars[i], m.blind, m.condemned = ob.standIn(m, i), last.blind+1, max(m.condemned, verdict.Condemned)
		}
	}
	ob.fillGaps(m)
	copy(m.previous, m.vars[states:])
	if !ob.simulated {
		m.doubted = m.screen.InDoubt()
	}
}

// fillGaps gives a value to each state that has no reading of the present, until
// the estimator gives a better one.
func (ob *observer) fillGaps(m *moment) {
	copy(m.unusable, m.faulty)
	for i := range m.state {
		s := &ob.problem.States[i]
		if !s.Estimated() {
			continue
		}
		read := !math.IsNaN(m.readings[i]) && !m.faulty[i]
		m.unread[i] = !read && (m.first || ob.now.unread[i]) && s.Start == nil && s.Measured != problem.Never
		m.unusable[i] = m.faulty[i] || m.unread[i] || !read && !m.first && ob.estimator.silent(i)
		switch {
		case read && (m.age[i] == 0 || len(m.expected) == 0):
		case m.first:
			m.vars[i] = s.Guess()
		case ob.estimator.active && len(m.expected) == 0:
			m.vars[i] = ob.now.vars[i]
		default:
			m.vars[i] = ob.standIn(m, i)
		}
	}
}

// standIn returns a value for a reading that is faulty or missing: the model's
// prediction while that is worth anything, and else the last that could be trusted.
func (ob *observer) standIn(m *moment, i int) float64 {
	last := ob.now
	if i < len(m.expected) && last.blind < 4*screen.Patience {
		if v := last.state[i] + m.expected[i].Change + ob.estimator.load[i]; m.screen.Credible(i, v) {
			return v
		}
	}
	if trusted := m.screen.Trusted(i); !m.continues && !math.IsNaN(trusted) {
		return trusted
	}
	return last.vars[i]
}

// trimForecasts keeps what is not credible out of the disturbances ahead.
func (ob *observer) trimForecasts(m *moment, o *plant.Observation) {
	for d, given := range ob.around.disturbances.given {
		i := len(m.readings) - len(m.disturbance) + d
		if len(list(o.Disturbance, d)) == 0 || ob.simulated {
			continue
		}
		given[0] = m.disturbance[d]
		for ahead := 1; ahead < len(given); ahead++ {
			if v := given[ahead]; m.faulty[i] && v == m.readings[i] {
				given[ahead] = given[ahead-1]
			} else if !m.screen.Credible(i, v) {
				given[ahead] = given[ahead-1]
				ob.warn("the forecast of disturbance "+m.screen.Variable(i).Name+" holds a value that cannot be right, so the one before it stands", "value", v, "step", m.step)
			}
		}
	}
}

// veto returns the first fault that leaves only the fallback to act, or "".
//
// Control rides on estimates through a brief fault in a disturbance, and through
// one in a state for as long as the estimator allows. Where the only other course
// is no action at all, it also does so through a long fault in a disturbance, a
// brief jump in a state, and a silence.
func (ob *observer) veto(m *moment) string {
	hasFallback := ob.problem.Actions[0].Fallback != ""
	for i, faulty := range m.faulty {
		variable, kind := m.screen.Variable(i), m.screen.Verdict(i).Kind
		if !faulty || variable.Role == screen.Action || variable.Role == screen.State && ob.estimator.bridged[i] {
			continue
		}
		brief := m.blind < screen.Patience && kind != screen.Frozen
		bridged := brief && kind == screen.Implausible && !hasFallback
		if variable.Role == screen.Disturbance {
			bridged = brief || !hasFallback
		}
		if !bridged || math.IsNaN(m.screen.Trusted(i)) {
			return ob.faults.active[ob.faults.find(variable.Name, false)].reason()
		}
	}
	for _, f := range ob.faults.active {
		if (f.Kind == Mismatch || f.Kind == Silent) && hasFallback && ob.problem.Planner.Kind != "base" {
			return f.reason()
		}
	}
	return ""
}
