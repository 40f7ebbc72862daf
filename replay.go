package wary

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/input/screen"
	"github.com/wary/wary/problem"
)

// replay returns the moment of a row that an earlier sitting recorded. Before is
// the second part of the row before it, and events are what happened at this one.
//
// The readings are screened again, since the problem may have gained a range,
// or the rows may be older than the screen.
func (ob *observer) replay(row *rundir.Row, before *rundir.Acted, events []event) *moment {
	last, m := ob.now, ob.draft
	m.row, m.steps, m.stretch, m.step, m.periods = last.row+1, last.steps, row.Episode, row.Step, row.Step-last.step
	if m.continues = before.Action != nil && row.Episode == last.stretch; m.continues {
		m.steps++
	}
	state, action, disturbance := m.read()
	if m.first = row.Step == 0 || m.row == 1; row.Readings == nil {
		copy(state, row.State)
	} else {
		copy(state, row.Readings)
		copy(m.age, row.Age)
	}
	copy(action, ob.action)
	copy(disturbance, row.Disturbance)
	copy(m.setpoint, row.Setpoint)
	copy(ob.row, m.readings)

	// Where a model watched the row, the events say all that it found.
	var expected []screen.Expectation
	if m.expected = m.expected[:0]; before.Planned() {
		expected = m.expected[:len(state)]
		for s := range expected {
			expected[s] = screen.Expectation{Deviation: math.Inf(1)}
		}
	}
	ob.judge(m, row.Step == 0, expected)
	for _, e := range events {
		ob.replayEvent(m, e)
	}

	ob.estimator.record(last, m)
	ob.estimator.recall(m, row.State)

	if m.linked = m.continues && last.blind == 0 && !slices.Contains(m.faulty, true); m.linked {
		m.transition.join(ob.problem, &ob.objective.Layout, last, m)
		m.transition.reward, m.transition.terminated = before.Reward, before.Terminated
	}
	m.noLearn = before.NoLearn
	copy(ob.action, row.Action)
	ob.now, ob.draft = m, last
	return m
}

func (ob *observer) replayEvent(m *moment, e event) {
	for i := range m.readings {
		if m.screen.Variable(i).Name != e.Variable {
			continue
		}
		if ob.faults.apply(e.Fault); e.Kind == Frozen && e.Cleared == nil {
			m.screen.Freeze(i)
			m.faulty[i], m.unusable[i], m.blind, m.condemned = true, true, max(m.blind, 1), max(m.condemned, m.screen.Verdict(i).Condemned)
		}
	}
}

// rejoin carries on from the last row that was replayed, which was recorded under
// the problem was, and from the answer to it.
func (ob *observer) rejoin(last *rundir.Row, was *problem.Problem, sent *reply, m model) {
	ob.around.disturbances.restore(ob.now.disturbance, sent.GivenDisturbances, was.Disturbances, last.Step)
	ob.around.setpoints.restore(last.Setpoint, sent.GivenSetpoints, was.Setpoints, last.Step)
	copy(ob.action, sent.InForce)
	copy(ob.now.previous, ob.action)
	ob.estimator.restart(ob.now, sent.Estimate, sent.Deviation)
	clear(ob.now.held) // unless the reply knows better, an action may have just changed
	copy(ob.now.held, sent.Held)
	ob.started, ob.clock.first = !sent.Ended, last.Step == 0
	if last.Seq != nil {
		ob.clock.seq, ob.clock.numbered = *last.Seq, true
	}
	if ob.problem.Step > 0 { // else the time out of service would be taken for the period
		ob.clock.set(last.Time, last.Step)
	}
	for _, f := range ob.faults.active {
		if s := slices.Index(ob.objective.States, f.Variable); s >= 0 && f.Kind.ofModel() && m != nil {
			ob.monitor.restore(s, f.Kind, m, ob.now.steps)
		} else if f.Kind.ofModel() { // of a model that has gone
			f.Cleared = &last.Step
			ob.faults.apply(f)
		} else if s >= 0 && f.Kind == Silent {
			ob.estimator.lost[s] = true
		}
	}
}
