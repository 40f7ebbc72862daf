package wary

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/control/policy"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// windowRows is enough for the longest history, and for the offset's rows behind it.
const windowRows = 64 + ensemble.OffsetRows + 1

// episode is the agent's place in time.
type episode struct {
	started   bool // and not ended
	commanded bool // the last observation was answered with an action
	closed    bool
	step      int     // of the episode, which the schedules count
	unbroken  int     // transitions since the last start or gap
	period    float64 // seconds between observations; 0 until known

	disturbances, setpoints signals
	measured                rundir.Measured // the last observation
	acted                   rundir.Acted    // what is known so far of the answer to it
	earned                  float64         // the reward of the last transition, or NaN
	terminated              bool
	fault                   string          // why the last observation cannot be true, if it cannot
	window                  ensemble.Window // the last windowRows rows

	// vars holds the current step in the slots of the objective's Layout. The
	// next observation is tried out in draft, in case it cannot be recorded.
	vars, draft    []float64
	action, excess []float64
	handed         []float64 // the caller's copy of action
}

func (e *episode) init(p *problem.Problem, slots int) {
	e.period, e.measured.Time = p.Step, math.NaN()
	e.disturbances, e.setpoints = newSignals("disturbance", p.Disturbances), newSignals("setpoint", p.Setpoints)
	e.vars, e.draft = make([]float64, slots), make([]float64, slots+len(p.Disturbances))
	e.action, e.excess = make([]float64, len(p.Actions)), make([]float64, len(p.States))
	e.handed = make([]float64, len(p.Actions))
	e.window.State = make([]float64, windowRows*len(p.States))
	e.window.Input = make([]float64, windowRows*(len(p.Actions)+len(p.Disturbances)))
	policy.Rest(p, e.vars[len(p.States):][:len(p.Actions)])
}

func (e *episode) lastInput() []float64 {
	return e.window.Input[len(e.window.Input)/windowRows*(windowRows-1):]
}

// record keeps an observation, and the transition that led to it if there is one.
func (a *Agent) record(o *plant.Observation) error {
	l, fresh := &a.objective.Layout, o.First || !a.started
	step, periods, passed := 0, 1, 1
	if !fresh {
		periods = a.elapsed(o)
		passed = max(periods, 1)
		step = a.step + passed
	}
	v := a.draft[:l.Len()]
	copy(v, a.vars)
	action, known := a.applied(v[l.Action():l.Disturbance()], o)
	m := rundir.Measured{
		Episode: a.measured.Episode, Step: step, Seq: o.Seq, Time: math.NaN(),
		State: v[l.NextState():l.NextSetpoint()], Disturbance: a.draft[l.Len():], Setpoint: v[l.NextSetpoint():l.PrevAction()],
	}
	if o.Time != nil {
		m.Time = *o.Time
	}
	copy(m.State, o.State)
	a.disturbances.now(m.Disturbance, o.Disturbance, passed, step)
	a.setpoints.now(m.Setpoint, o.Setpoint, passed, step)

	var done *rundir.Acted
	fault := a.implausible(m.State)
	follows := !fresh && a.measured.State != nil && known && fault == "" && a.fault == "" // not so after a resume
	if follows && periods == 1 {
		done = &a.acted
		done.Action, done.Policy = action, string(a.trials.policy)
		done.Terminated = o.Terminated || a.objective.Done(v)
		if done.Reward = a.objective.Reward(v, done.Terminated); wild(done.Reward) {
			done.Reward = math.NaN()
		}
		if o.Reward == nil && a.objective.Learned() {
			return bad.Input("reward is missing: with no reward formula in the problem, the plant must send its own")
		}
	} else {
		m.Episode++
	}
	formula := a.acted.Reward
	if done != nil && o.Reward != nil {
		done.Reward = *o.Reward
	}
	if a.dir != nil {
		if err := a.dir.Record(done, &m); err != nil {
			return err
		}
	}

	// It is on disk, so now the agent may change.
	a.earned, a.terminated, a.fault = math.NaN(), o.Terminated, fault
	if o.Reward != nil && !fresh { // a step across a gap makes no transition, but still earns
		a.earned = *o.Reward
	} else if follows && done == nil {
		a.earned = a.objective.Reward(v, o.Terminated)
	}
	if done != nil {
		a.earned, a.terminated = done.Reward, done.Terminated
		a.keep(v[l.Action():l.Setpoint()], m.State, done)
		a.doubt(formula, o, done)
	} else {
		a.restart(&m, action, fresh)
	}
	if !fresh {
		a.watchClock(m.Time, periods)
		a.doubtApplied(o.Applied)
	}
	a.disturbances.accept(o.Disturbance, passed)
	a.setpoints.accept(o.Setpoint, passed)
	a.enter(o, &m, action)
	return nil
}

// elapsed returns the number of periods since the last observation, by the
// sequence number and the clock. Anything but 1 is a gap.
func (a *Agent) elapsed(o *plant.Observation) int {
	const longest = 1 << 30
	if o.Seq != nil && a.reply.Seq != nil && *o.Seq != *a.reply.Seq+1 {
		return int(min(uint64(*o.Seq-*a.reply.Seq), longest))
	}
	if o.Time == nil || math.IsNaN(a.measured.Time) {
		return 1
	}
	interval := *o.Time - a.measured.Time
	if a.period == 0 && interval > 0 {
		return 1
	}
	if interval <= 0 {
		return 0
	}
	return int(min(math.Round(interval/a.period), longest))
}

// watchClock follows the period where the problem gives no step, and says so
// when gaps leave nothing to learn from.
func (a *Agent) watchClock(now float64, periods int) {
	interval := now - a.measured.Time
	if a.doubts.gaps++; periods == 1 {
		a.doubts.gaps = 0
	}
	switch {
	case a.doubts.gaps == 5 && interval > 0 && a.problem.Step > 0:
		a.warn("observations do not come a step apart, so nothing is learned from them; check step", "step", a.problem.Step, "interval", interval)
	case a.doubts.gaps == 5 && !(interval > 0):
		a.warn("seq does not rise by 1, or time does not rise, so nothing is learned from the observations")
	case !(interval > 0) || a.problem.Step > 0:
	case a.period == 0 || a.doubts.gaps > 2:
		a.period = interval
	case periods == 1:
		a.period += (interval - a.period) / 10
	}
}

// applied overwrites the last action with what the plant says that it did, and
// reports whether all of it is known. A plant that was reset is at rest.
func (a *Agent) applied(action []float64, o *plant.Observation) (_ []float64, known bool) {
	if o.First && a.trials.running {
		policy.Rest(a.problem, action)
	}
	for i, v := range o.Applied {
		if !math.IsNaN(v) {
			action[i] = v
		}
	}
	return action, a.commanded || o.Applied != nil && !hasNaN(o.Applied)
}

// keep adds a transition to the data and to the window.
func (a *Agent) keep(input, next []float64, done *rundir.Acted) {
	a.learnFrom(input, next, done.Reward, done.Terminated)
	a.slide(input, next)
}

func (e *episode) slide(input, next []float64) {
	w := e.window
	copy(e.lastInput(), input)
	copy(w.Input, w.Input[len(input):])
	copy(w.State[copy(w.State, w.State[len(next):]):], next)
	e.unbroken++
}

// restart begins an unbroken run of rows, whose first stands in for its past.
func (a *Agent) restart(m *rundir.Measured, previous []float64, fresh bool) {
	if a.fault == "" {
		a.data.Begin(m.State)
	}
	for row := range slices.Chunk(a.window.State, len(m.State)) {
		copy(row, m.State)
	}
	for row := range slices.Chunk(a.window.Input, a.data.Inputs) {
		copy(row[copy(row, previous):], m.Disturbance)
	}
	if a.unbroken = 0; fresh {
		a.input.Home = append(a.input.Home[:0], m.State...)
	}
	if past := a.trials.past; fresh && past.State != nil {
		for t := range len(past.State)/a.data.States - 1 {
			copy(a.window.State[len(a.window.State)-a.data.States:], past.State[t*a.data.States:])
			a.slide(past.Input[t*a.data.Inputs:][:a.data.Inputs], past.State[(t+1)*a.data.States:][:a.data.States])
		}
		a.unbroken = 0
	}
	if a.planner != nil {
		a.planner.Reset()
	}
	if a.random != nil && fresh {
		a.random.Reset(seed.Mix(a.options.Seed, seed.BasePolicy, a.steps))
	}
}

// enter makes the observation the current step, and starts the reply to it.
func (a *Agent) enter(o *plant.Observation, m *rundir.Measured, previous []float64) {
	l := &a.objective.Layout
	copy(a.vars, m.State)
	copy(a.vars[l.Action():], previous)
	copy(a.vars[l.Disturbance():], m.Disturbance)
	copy(a.vars[l.Setpoint():], m.Setpoint)
	copy(a.vars[l.PrevAction():], previous)
	copy(a.lastInput(), a.vars[l.Action():l.Setpoint()])
	a.measured = rundir.Measured{Episode: m.Episode, Time: m.Time, State: a.vars[:l.Action()], Setpoint: a.vars[l.Setpoint():l.NextState()]}
	a.acted = rundir.Acted{Expected: math.NaN(), Novelty: math.NaN(), PlanMS: math.NaN()}
	a.step, a.commanded, a.plan = m.Step, false, nil
	a.started = !a.terminated && !o.Truncated

	clear(a.excess)
	for _, limit := range a.objective.Limits {
		a.excess[limit.State] = max(a.excess[limit.State], limit.Excess(m.State, m.Setpoint))
	}
	a.reply = reply{Decision: Decision{Excess: a.excess, Ended: !a.started}}
	if o.Seq != nil {
		a.reply.seq, a.reply.Seq = *o.Seq, &a.reply.seq
	}
}
