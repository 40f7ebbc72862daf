package wary

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/control/policy"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// The observer turns observations into moments. It keeps the time, finds the
// gaps, screens the readings, watches the model, estimates what was not read and
// holds the recent past. It works in two phases: read changes nothing, and accept follows once the journal
// has written.
type observer struct {
	problem   *problem.Problem
	objective *plan.Objective
	warn      warnFunc

	clock     clock
	rewards   rewardCheck
	monitor   monitor
	estimator *estimator
	faults    alarms
	tables    tables
	around    *surroundings
	now       *moment // the last that was accepted
	draft     *moment
	row       []float64 // for the screen

	action    []float64 // in force
	modes     []Mode
	answered  []bool // [action]: the last observation was told to apply it
	started   bool   // an episode is under way
	seen      bool   // there has been an observation since the agent was made
	simulated bool   // the plant has no sensors that could fail

	lead ensemble.Window // rows before the start of each episode, in a rehearsal
}

func newObserver(p *problem.Problem, objective *plan.Objective, warn warnFunc) *observer {
	ob := &observer{
		problem: p, objective: objective, warn: warn, around: newSurroundings(p), tables: newTables(p, objective.Library.Tables),
		clock: newClock(p, warn), rewards: rewardCheck{problem: p, warn: warn}, monitor: monitor{states: make([]residuals, len(p.States))},
		modes: slices.Repeat([]Mode{Auto}, len(p.Actions)), answered: make([]bool, len(p.Actions)),
		action: make([]float64, len(p.Actions)), row: make([]float64, objective.Setpoint()), estimator: newEstimator(p),
		simulated: isGym(p),
	}
	ob.now = newMoment(p, &objective.Layout, ob.around, &ob.faults, ob.estimator)
	ob.draft = newMoment(p, &objective.Layout, ob.around, &ob.faults, ob.estimator)
	policy.Rest(p, ob.action)
	return ob
}

// read returns the moment that an observation describes, or refuses it. The
// model, which may be nil, says what the readings should have been.
func (ob *observer) read(o *plant.Observation, model *learnedModel) (*moment, error) {
	if err := ob.check(o); err != nil {
		return nil, err
	}
	last, m := ob.now, ob.draft
	if ob.seen && ob.clock.repeats(o) { // kept already, but not answered
		last.repeat = true
		ob.authorise(last, o)
		return last, nil
	}
	ob.place(m, o)
	ob.authorise(m, o)
	known := ob.gather(m, o)
	follows := !m.first && ob.seen && known
	m.continues = follows && m.periods == 1
	ob.screen(m, o, model)
	ob.hold(m)

	follows = follows && last.blind == 0 && !slices.Contains(m.faulty, true)
	if m.linked = follows && m.continues; m.linked {
		m.steps++
	} else {
		m.stretch++
	}
	if m.linked && o.Reward == nil && ob.objective.Learned() {
		return nil, bad.Input("reward is missing: with no reward formula in the problem, the plant must send its own")
	}
	ob.score(m, o, follows)
	var err error
	m.tables, err = ob.tables.read(o.Table, m)
	return m, err
}

// place finds a moment's place in the run.
func (ob *observer) place(m *moment, o *plant.Observation) {
	last := ob.now
	m.stamp(o)
	m.row, m.steps, m.stretch, m.repeat = last.row+1, last.steps, last.stretch, false
	if m.first = o.First || !ob.started; m.first {
		m.periods, m.step, m.starts = 1, 0, last.starts+1
		return
	}
	m.periods, m.step = ob.clock.read(o, last.step)
	m.starts = last.starts
}

// authorise marks the actions that wary may only advise on.
func (ob *observer) authorise(m *moment, o *plant.Observation) {
	for i, mode := range ob.modes {
		m.advisory[i] = mode != Auto || o.Withheld
	}
}

// gather takes the readings and the setpoints. The action is as the plant reports
// it, or else as it was commanded; known says whether that covers all of it.
func (ob *observer) gather(m *moment, o *plant.Observation) (known bool) {
	state, action, disturbance := m.read()
	passed := max(m.step-ob.now.step, 1)
	copy(state, o.State)
	clear(m.age)
	copy(m.age, o.Age)
	for i := range state {
		if ob.problem.States[i].Measured == problem.Never {
			state[i] = math.NaN()
		}
	}
	ob.around.disturbances.now(disturbance, o.Disturbance, passed, m.step)
	ob.around.setpoints.now(m.setpoint, o.Setpoint, passed, m.step)
	copy(action, ob.action)
	known = true
	for i := range action {
		if o.Applied != nil && !math.IsNaN(o.Applied[i]) {
			action[i] = o.Applied[i]
		} else if !ob.answered[i] {
			if known = false; ob.now.advisory[i] && !m.first {
				ob.warn("wary only advises on " + ob.problem.Actions[i].Name + ", and is not told what was applied, so it can neither learn nor take over smoothly; send applied")
			}
		}
	}
	return known
}

// hold counts the steps for which each action has stood. A gap counts as one,
// which errs on the long side of min_steps.
func (ob *observer) hold(m *moment) {
	for i, v := range m.previous {
		if m.held[i] = min(ob.now.heldBefore(ob.problem, i, v)+1, forever); m.row == 1 || m.first && ob.simulated {
			m.held[i] = forever
		}
	}
}

// score works out what the step that led to m earned, whether it ended the
// episode, and which limits it passed. A step across a gap does all of these.
func (ob *observer) score(m *moment, o *plant.Observation, follows bool) {
	t := &m.transition
	t.join(ob.problem, &ob.objective.Layout, ob.now, m)
	t.terminated = o.Terminated || !m.first && m.soundState() && ob.now.soundState() && !slices.Contains(m.unread, true) && ob.objective.Done(t.vars)
	if t.formula = math.NaN(); follows && !slices.Contains(m.unread, true) {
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
		if !m.unusable[limit.State] {
			m.excess[limit.State] = max(m.excess[limit.State], limit.Excess(m.state, m.setpoint))
		}
	}
	for i, c := range ob.objective.Constraints {
		if m.breach[i] = 0; !m.first && m.blind == 0 && ob.now.blind == 0 {
			if excess := c.Excess(t.vars); excess > 0 {
				m.breach[i] = min(excess, ensemble.MaxValue)
			}
		}
	}
}

// accept makes the moment that read returned the present, and raises and clears
// the alarms.
func (ob *observer) accept(m *moment, o *plant.Observation, model *learnedModel) {
	if m.repeat {
		return
	}
	last := ob.now
	ob.now, ob.draft = m, last
	ob.seen, ob.started = true, !m.ended
	clear(ob.answered)
	copy(ob.action, m.previous)
	ob.clock.tick(m)
	ob.tables.accept(m.tables)
	ob.around.advance(last, m, o, ob.lead)
	ob.trimForecasts(m, o)
	ob.estimator.record(last, m)

	ob.faults.begin()
	ob.faults.sensors(m)
	if m.condemned > 0 {
		ob.monitor.acquit()
	}
	if m.linked && !slices.Contains(m.unread, true) {
		ob.rewards.check(&m.transition, o)
	}
	if m.linked && len(m.expected) > 0 && m.unbroken >= model.ensemble.Memory().Lead() {
		ob.monitor.check(model, last, m, ob.saturated(last, m), &ob.faults)
	}
	m.changedAt = ob.monitor.onset(m.steps)
}

// estimate fills in the present's unread states by a model, which may be nil, and
// decides whether they are known well enough to act on.
func (ob *observer) estimate(model *learnedModel) {
	ob.estimator.follow(model, ob.now)
	ob.now.veto = ob.veto(ob.now)
}

// saturated reports whether an action that led to m was at a bound.
func (ob *observer) saturated(last, m *moment) bool {
	for i, v := range m.previous {
		low, high := ob.problem.ActionRange(i, last.setpoint)
		if margin := (high - low) / 50; margin > 0 && (v <= low+margin || v >= high-margin) {
			return true
		}
	}
	return false
}

// commanded notes the actions that the plant was told to apply, if any.
func (ob *observer) commanded(d *Decision) {
	for i, v := range d.Action {
		if d.Applies(i) {
			ob.action[i], ob.answered[i] = v, true
		}
	}
}

// reset notes that the plant was reset: it is at rest, and may count from the start.
func (ob *observer) reset() {
	policy.Rest(ob.problem, ob.action)
	ob.clock.numbered = false
}
