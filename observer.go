package wary

import (
	"fmt"
	"math"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/control/policy"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// The observer turns observations into moments. It keeps the time, finds the
// gaps, screens the readings and holds the recent past. It works in two phases:
// read changes nothing, and accept follows once the journal has written.
type observer struct {
	problem   *problem.Problem
	objective *plan.Objective
	warn      warnFunc

	clock   clock
	rewards rewardCheck
	around  *surroundings
	tables  tables
	now     *moment // the last that was accepted
	draft   *moment

	action    []float64 // in force
	answered  bool      // the last observation was given that action
	started   bool      // an episode is under way
	seen      bool      // there has been an observation since the agent was made
	simulated bool      // the plant has no sensors that could fail

	lead  ensemble.Window        // rows before the start of each episode, in a rehearsal
	spans func() *ensemble.Model // for the spans of the states
}

func newObserver(p *problem.Problem, objective *plan.Objective, warn warnFunc) *observer {
	around := newSurroundings(p)
	ob := &observer{
		problem: p, objective: objective, warn: warn, around: around, tables: tables{all: objective.Library.Tables},
		clock: newClock(p, warn), rewards: rewardCheck{problem: p, warn: warn},
		now: newMoment(&objective.Layout, around), draft: newMoment(&objective.Layout, around),
		action: make([]float64, len(p.Actions)),
	}
	policy.Rest(p, ob.action)
	return ob
}

// read returns the moment that an observation describes, or refuses it.
func (ob *observer) read(o *plant.Observation) (*moment, error) {
	if err := ob.check(o); err != nil {
		return nil, err
	}
	last, m := ob.now, ob.draft
	if ob.seen && ob.clock.repeats(o) { // kept already, but not answered
		last.repeat = true
		return last, nil
	}
	m.repeat, m.first, m.periods = false, o.First || !ob.started, 1
	m.Episode, m.Step, m.steps, m.starts = last.Episode, 0, last.steps, last.starts+1
	if !m.first {
		m.periods = ob.clock.elapsed(o)
		m.Step, m.starts = last.Step+max(m.periods, 1), last.starts
	}
	m.stamp(o)
	copy(m.State, o.State)
	ob.around.disturbances.now(m.Disturbance, o.Disturbance, max(m.periods, 1), m.Step)
	ob.around.setpoints.now(m.Setpoint, o.Setpoint, max(m.periods, 1), m.Step)
	known := ob.applied(m.previous, o)
	m.fault = ob.implausible(m.State)

	follows := !m.first && ob.seen && known && m.fault == "" && last.fault == ""
	if m.linked = follows && m.periods == 1; m.linked {
		m.steps++
	} else {
		m.Episode++
	}
	if m.linked && o.Reward == nil && ob.objective.Learned() {
		return nil, bad.Input("reward is missing: with no reward formula in the problem, the plant must send its own")
	}
	ob.score(m, o, follows)
	var err error
	m.tables, err = ob.tables.read(o.Table, m)
	return m, err
}

// applied writes the action that led to an observation, as the plant reports it
// or else as it was commanded, and reports whether all of it is known.
func (ob *observer) applied(action []float64, o *plant.Observation) (known bool) {
	copy(action, ob.action)
	for i, v := range o.Applied {
		if !math.IsNaN(v) {
			action[i] = v
		}
	}
	return ob.answered || o.Applied != nil && !hasNaN(o.Applied)
}

// score works out what the step that led to m earned, whether it ended the
// episode, and which limits it passed. A step across a gap still earns.
func (ob *observer) score(m *moment, o *plant.Observation, follows bool) {
	t := &m.transition
	t.join(&ob.objective.Layout, ob.now, m)
	t.terminated = o.Terminated || m.linked && ob.objective.Done(t.vars)
	if t.formula = math.NaN(); follows {
		if reward := ob.objective.Reward(t.vars, t.terminated); !wild(reward) {
			t.formula = reward
		}
	}
	if t.reward = t.formula; o.Reward != nil && !m.first {
		t.reward = *o.Reward
	}
	m.ended = t.terminated || o.Truncated
	clear(m.excess)
	for _, limit := range ob.objective.Limits {
		m.excess[limit.State] = max(m.excess[limit.State], limit.Excess(m.State, m.Setpoint))
	}
}

// accept makes the moment that read returned the present.
func (ob *observer) accept(m *moment, o *plant.Observation) {
	if m.repeat {
		return
	}
	ob.now, ob.draft = m, ob.now
	ob.seen, ob.started, ob.answered = true, !m.ended, false
	copy(ob.action, m.previous)
	ob.clock.tick(m)
	ob.tables.accept(m.tables)
	ob.around.advance(m, o, ob.lead)
	if m.linked {
		ob.rewards.check(&m.transition, o)
	}
	if !m.first {
		ob.checkUnits(o.Applied)
	}
}

// commanded notes the action that the present was answered with, if any.
func (ob *observer) commanded(action []float64) {
	if action != nil {
		copy(ob.action, action)
		ob.answered = true
	}
}

// reset notes that the plant was reset: it is at rest, and may count from the start.
func (ob *observer) reset() {
	policy.Rest(ob.problem, ob.action)
	ob.clock.numbered = false
}

// replay returns the moment of a row that an earlier sitting recorded. Before
// is the second part of the row before it.
func (ob *observer) replay(row *rundir.Row, before *rundir.Acted) *moment {
	last, m := ob.now, ob.draft
	m.linked = before.Action != nil && row.Episode == last.Episode
	m.Episode, m.Step, m.steps = row.Episode, row.Step, last.steps
	copy(m.State, row.State)
	copy(m.Disturbance, row.Disturbance)
	copy(m.Setpoint, row.Setpoint)
	copy(m.previous, ob.action)
	if m.linked {
		m.steps++
		m.transition.join(&ob.objective.Layout, last, m)
		m.transition.reward, m.transition.terminated = before.Reward, before.Terminated
	}
	copy(ob.action, row.Action)
	ob.now, ob.draft = m, last
	return m
}

// rejoin carries on from the last row that was replayed, and the answer to it.
func (ob *observer) rejoin(last *rundir.Row, was *problem.Problem, sent *Decision) {
	ob.around.disturbances.restore(last.Disturbance, was.Disturbances, last.Step)
	ob.around.setpoints.restore(last.Setpoint, was.Setpoints, last.Step)
	copy(ob.action, sent.Action)
	ob.started = !sent.Ended
	if last.Seq != nil {
		ob.clock.seq, ob.clock.numbered = *last.Seq, true
	}
	if ob.problem.Step > 0 { // else the time out of service would be taken for the period
		ob.clock.time = last.Time
	}
}

// implausible says which state is so far outside its range that its sensor must
// have failed. A simulation has no sensors, so there the range is what is wrong.
func (ob *observer) implausible(state []float64) (fault string) {
	for i, v := range state {
		s, seen := &ob.problem.States[i], math.Inf(1)
		if m := ob.spans(); m != nil {
			seen = m.Span(i)
		}
		if low, high := series.Possible(s.Range, seen); s.Angle || low <= v && v <= high {
			continue
		}
		if ob.simulated {
			ob.warn("a state is far outside its range, which the model will therefore ignore", "state", s.Name, "value", v, "range", s.Range)
			continue
		}
		ob.warn("a state is far outside its range, so such readings are neither acted on nor learned from; check the sensor and the range",
			"state", s.Name, "value", v, "range", s.Range)
		return fmt.Sprintf("state %s is %g, far outside its range %v", s.Name, v, s.Range)
	}
	return ""
}

// checkUnits looks for an action in the wrong unit. Another controller may well
// have a wider range than the planner, so it allows for that.
func (ob *observer) checkUnits(applied []float64) {
	for i, v := range applied {
		if r := ob.problem.Actions[i].Range; r != nil && max(r[0]-v, v-r[1]) > 5*(r[1]-r[0]) {
			ob.warn("an applied action is far outside its range, and is learned from as it stands; check its unit", "action", ob.problem.Actions[i].Name, "value", v)
		}
	}
}
