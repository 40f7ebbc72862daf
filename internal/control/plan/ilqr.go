package plan

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

// ilqr is the iterative linear-quadratic regulator with bounded actions (Tassa,
// Mansard and Todorov 2014), started from the best of one batch of samples.
//
// All members follow one sequence of actions, each along its own mean rollout,
// so the regulator's state x stacks them:
//
//	x = [member][lag][state], then [lag][action] for the actions before this one
//
// It sees neither noise, caution nor done, and limits only as a quadratic
// penalty. The scorer sees them all, and keeps the result only if it is better.
type ilqr struct {
	sampler *sampler
	result  *candidates

	space     *space
	objective *Objective
	model     Model
	probe     Probe
	in        *Input
	stiffness float64 // of the penalty on limits

	states, inputs int
	n              int // len(x)
	nominal, trial *trajectory
	gains          []*gain   // [step]
	jacobians      []float64 // [step][member][state][lag][states, then inputs]
	vars           []float64
	dx, other      []float64
	expander       *expander
	riccati        *riccati
}

// A trajectory is a sequence of actions with every member's rollout of it. Its
// rows start History-1 before now.
type trajectory struct {
	actions []float64   // [step][action]
	input   []float64   // [row][input]
	state   [][]float64 // [member][row][state]
	value   float64
}

// Limits on the size of a problem: the backward pass is cubic in them.
const (
	maxStacked   = 512
	maxControls  = 32
	maxJacobians = 1 << 24
)

func suitsILQR(p *problem.Problem, o *Objective) error {
	const instead = `; use planner.kind = "icem"`
	for _, a := range p.Actions {
		if len(a.Values) > 0 {
			return bad.Input("ilqr cannot choose among the values of action %s"+instead, a.Name)
		}
	}
	controlled := func(slot int) bool {
		return slot < o.Disturbance() || slot >= o.NextState() && slot < o.NextSetpoint() || slot >= o.PrevAction()
	}
	switch {
	case o.Learned():
		return bad.Input("ilqr needs a reward formula; write one" + instead)
	case o.reward != nil && !o.reward.HasSlope(controlled):
		return bad.Input("ilqr follows the reward's slope, and %q has none"+instead, p.Reward)
	case len(p.Actions) > maxControls:
		return bad.Input("ilqr handles up to %d actions, not %d"+instead, maxControls, len(p.Actions))
	}
	_, err := stacked(p.Model.Members, max(p.Model.History, 1), len(p.States), o, p.Planner.Horizon)
	return err
}

// stacked returns the length of x.
func stacked(members, history, states int, o *Objective, horizon int) (int, error) {
	n := members*history*states + max(history-1, 1)*len(o.Actions)
	if n > maxStacked || horizon*n*(states+len(o.Actions)+len(o.Disturbances)) > maxJacobians {
		return 0, bad.Input(`ilqr stacks %d members, %d rows of history and %d states into %d values, over %d steps; it handles %d values, and fewer over very long horizons; use planner.kind = "icem"`,
			members, history, states, n, horizon, maxStacked)
	}
	return n, nil
}

func newILQR(sp *space, settings problem.Planner, o *Objective) *ilqr {
	return &ilqr{objective: o, space: sp, sampler: newSampler(sp, settings.Population, settings.Smoothness).refine(true), result: sp.newCandidates(1)}
}

func (q *ilqr) use(m Model) error {
	o := q.objective
	horizon, actions := q.space.horizon, len(o.Actions)
	n, err := stacked(m.Members, m.History, len(m.Scale), o, horizon)
	if err != nil {
		return err
	}
	q.model, q.probe = m, m.NewProbe()
	q.n, q.states, q.inputs = n, len(m.Scale), actions+len(o.Disturbances)
	fresh := func() *trajectory {
		rows := m.History + horizon
		tr := &trajectory{actions: make([]float64, horizon*actions), input: make([]float64, rows*q.inputs)}
		for range m.Members {
			tr.state = append(tr.state, make([]float64, rows*q.states))
		}
		return tr
	}
	q.nominal, q.trial, q.gains = fresh(), fresh(), nil
	for range horizon {
		q.gains = append(q.gains, newGain(n, actions))
	}
	q.jacobians = make([]float64, horizon*m.Members*q.jacobianSize())
	q.vars, q.dx, q.other = make([]float64, o.Len()), make([]float64, n), make([]float64, n)
	q.expander, q.riccati = newExpander(o, n+actions), newRiccati(n, actions)
	return nil
}

func (*ilqr) reset() {}

func (q *ilqr) improve(s *scorer, warm sequence) {
	q.sampler.start(warm)
	q.sampler.draw(s.key())
	s.score(q.sampler.batch)
	if math.IsInf(s.best.score, -1) {
		return
	}
	q.in, q.stiffness = s.in, s.weights.excess
	q.space.decode(q.nominal.actions, s.best.sequence, s.in.Previous)
	q.loadPast()
	q.forward(q.nominal, 0)

	damping := 0.0
	for i := 0; i < s.settings.Iterations && !s.late(); i++ {
		q.linearise()
		for !q.backward(damping) {
			if damping = max(10*damping, 1e-3); damping > 1e6 || s.late() {
				q.submit(s)
				return
			}
		}
		if q.lineSearch() {
			damping /= 10
		} else {
			damping = max(100*damping, 0.1)
		}
	}
	q.submit(s)
}

func (q *ilqr) submit(s *scorer) {
	for i, v := range q.nominal.actions {
		q.sampler.mean[i] = encode(&q.space.actions[i%len(q.space.actions)], v)
	}
	q.result.set(0, q.sampler.mean)
	s.score(q.result)
}

func (q *ilqr) lineSearch() bool {
	for _, length := range [...]float64{1, 0.5, 0.2, 0.05} {
		if q.forward(q.trial, length); q.trial.value > q.nominal.value {
			q.nominal, q.trial = q.trial, q.nominal
			return true
		}
	}
	return false
}

// loadPast copies the last rows of the window to the head of both trajectories.
func (q *ilqr) loadPast() {
	past := q.in.Past
	for _, tr := range [...]*trajectory{q.nominal, q.trial} {
		for row := range q.model.History {
			from := max(len(past.State)/q.states-q.model.History+row, 0)
			for _, state := range tr.state {
				copy(state[row*q.states:], past.State[from*q.states:][:q.states])
			}
			if row < q.model.History-1 {
				copy(tr.input[row*q.inputs:], past.Input[from*q.inputs:][:q.inputs])
			}
		}
	}
}

// window returns what a member reads at step t, and the state that follows.
func (q *ilqr) window(tr *trajectory, member, t int) (w ensemble.Window, next []float64) {
	end := t + q.model.History
	state := tr.state[member]
	return ensemble.Window{State: state[t*q.states : end*q.states], Input: tr.input[t*q.inputs : end*q.inputs]}, state[end*q.states:][:q.states]
}

// previous returns the action before step t.
func (q *ilqr) previous(tr *trajectory, t int) []float64 {
	if t == 0 {
		return q.in.Previous
	}
	return tr.actions[(t-1)*len(q.in.Previous) : t*len(q.in.Previous)]
}

// stack writes x at step t.
func (q *ilqr) stack(x []float64, tr *trajectory, t int) {
	now := t + q.model.History - 1
	for _, state := range tr.state {
		for lag := range q.model.History {
			x = x[copy(x, state[(now-lag)*q.states:][:q.states]):]
		}
	}
	x = x[copy(x, q.previous(tr, t)):]
	for lag := 2; lag < q.model.History; lag++ {
		x = x[copy(x, tr.input[(now-lag)*q.inputs:][:len(q.in.Previous)]):]
	}
}

// forward rolls out the nominal actions, corrected by the gains with a step of
// the given length; a length of 0 leaves them as they are.
func (q *ilqr) forward(tr *trajectory, length float64) {
	o, actions := q.objective, len(q.space.actions)
	tr.value = 0
	for t := range q.space.horizon {
		if length > 0 {
			q.correct(tr, t, length)
		}
		o.fill(q.vars, q.in, tr.actions, t)
		copy(tr.input[(t+q.model.History-1)*q.inputs:], q.vars[o.Action():][:actions+len(o.Disturbances)])
		for member := range q.model.Members {
			w, next := q.window(tr, member, t)
			q.probe.Next(member, w, next, nil)
			for s, v := range q.in.Offset {
				next[s] += v
			}
			q.loadStates(tr, member, t)
			value := o.Reward(q.vars, false)
			for _, l := range o.Limits {
				over, weight := q.pressure(l)
				value -= weight * over * over / 2
			}
			tr.value += value / float64(q.model.Members)
		}
	}
}

func (q *ilqr) correct(tr *trajectory, t int, length float64) {
	q.stack(q.dx, tr, t)
	q.stack(q.other, q.nominal, t)
	g, previous := q.gains[t], q.previous(tr, t)
	for i := range previous {
		at := t*len(previous) + i
		want := q.nominal.actions[at] + length*g.k[i]
		for j, x := range q.dx {
			want += g.feedback[i*q.n+j] * (x - q.other[j])
		}
		if t%q.space.hold != 0 || math.IsNaN(want) {
			want = previous[i]
		}
		tr.actions[at] = Allowed(&q.space.actions[i], want, previous[i])
	}
}

func (q *ilqr) loadStates(tr *trajectory, member, t int) {
	w, next := q.window(tr, member, t)
	measured := len(q.objective.States)
	copy(q.vars, w.State[len(w.State)-q.states:][:measured])
	copy(q.vars[q.objective.NextState():], next[:measured])
}

// pressure returns how far the next state is past a limit, and the curvature
// of the penalty there. A quadratic penalty is always passed by a little, so it
// starts a little inside.
func (q *ilqr) pressure(l Limit) (over, weight float64) {
	const margin = 0.01
	o, scale := q.objective, q.model.Scale[l.State]
	over = l.Excess(q.vars[o.NextState():], q.vars[o.NextSetpoint():]) + margin*scale
	if over <= 0 {
		return 0, 0
	}
	return over, q.stiffness / (scale * scale)
}

func (q *ilqr) jacobianSize() int { return q.states * q.model.History * (q.states + q.inputs) }

func (q *ilqr) jacobian(member, t int) []float64 {
	return slices.Clip(q.jacobians[(t*q.model.Members+member)*q.jacobianSize():][:q.jacobianSize()])
}

func (q *ilqr) linearise() {
	for member := range q.model.Members {
		for t := range q.space.horizon {
			w, _ := q.window(q.nominal, member, t)
			q.probe.Jacobian(member, w, q.jacobian(member, t))
		}
	}
}
