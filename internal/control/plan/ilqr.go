package plan

import (
	"math"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/problem"
)

// ilqr is the iterative linear-quadratic regulator with bounded actions (Tassa,
// Mansard and Todorov 2014), started from the best of one batch of samples.
//
// All members follow one sequence of actions, each along its own mean rollout,
// so the regulator's state x stacks their state-space forms:
//
//	x = [member][its own part], the part that they share, and the action before
//
// It sees neither caution nor done. The scorer sees both, and keeps the result
// only if it is better. Nor does it see limits, since a penalty that is steep enough
// to keep them stalls it. Where its plan meets one, a refiner makes the plan instead.
type ilqr struct {
	scorer  *scorer
	sampler *sampler
	result  *candidates
	refiner *refiner // nil if there are no limits

	space     *space
	objective *Objective
	markov    Markov

	members, own, shared int
	n                    int // len(x)
	nominal, trial       *trajectory
	gains                []*gain // [step]
	riccati              *riccati

	reward, terminal *expander
	along            [][]float64 // [slot]: its derivative in z

	vars, one []float64 // a step's variables, and one member's part of x
	a, b      []float64 // one member's Jacobians
}

// A trajectory is a sequence of actions with the rollouts of it.
type trajectory struct {
	actions []float64 // [step][action]
	x       []float64 // [step+1][n]
	value   float64
}

// Limits on the size of a problem: the backward pass is cubic in them.
const (
	maxStacked  = 512
	maxControls = 32
)

const notILQR = `; use planner.kind = "auto" or "icem"`

func suitsILQR(p *problem.Problem, o *Objective) error {
	for _, a := range p.Actions {
		if len(a.Values) > 0 {
			return bad.Input("ilqr cannot choose among the values of action %s"+notILQR, a.Name)
		}
	}
	switch {
	case o.Learned():
		return bad.Input("ilqr needs a reward formula; write one" + notILQR)
	case !o.hasSlope():
		return bad.Input("ilqr follows the reward's slope, and %q has none"+notILQR, p.Reward)
	case len(p.Actions) > maxControls:
		return bad.Input("ilqr handles up to %d actions, not %d"+notILQR, maxControls, len(p.Actions))
	}
	_, err := stacked(p.Model.Members, max(p.Model.History, 1)*len(p.States), 0, len(p.Actions))
	return err
}

// stacked returns the length of x.
func stacked(members, own, shared, actions int) (int, error) {
	n := members*own + shared + actions
	if n > maxStacked {
		return 0, bad.Input("ilqr stacks %d members, with their states and memory, into %d values; it handles %d values"+notILQR, members, n, maxStacked)
	}
	return n, nil
}

func newILQR(s *scorer) (*ilqr, error) {
	o, sp := s.objective, s.space
	q := &ilqr{
		scorer: s, objective: o, space: sp, markov: s.model.NewMarkov(), members: s.model.Members,
		sampler: newSampler(sp, s.settings.Population, s.settings.Smoothness).refine(true), result: sp.newCandidates(1),
		reward: newExpander(s, o.rewardExpression()), vars: make([]float64, o.Len()),
	}
	if o.limits() > 0 {
		q.refiner = newRefiner(s)
	}
	q.own, q.shared = q.markov.Size()
	actions, size := len(o.Actions), q.own+q.shared
	n, err := stacked(q.members, q.own, q.shared, actions)
	if err != nil {
		return nil, err
	}
	fresh := func() *trajectory {
		return &trajectory{actions: make([]float64, sp.size()), x: make([]float64, (sp.horizon+1)*n)}
	}
	q.n, q.nominal, q.trial, q.riccati = n, fresh(), fresh(), newRiccati(n, actions)
	q.one, q.a, q.b = make([]float64, size), make([]float64, size*size), make([]float64, size*(actions+len(o.Disturbances)))
	for range sp.horizon {
		q.gains = append(q.gains, newGain(n, actions))
	}
	for range o.Len() {
		q.along = append(q.along, make([]float64, n+actions))
	}
	if o.terminal != nil {
		q.terminal = newExpander(s, o.terminal)
	}
	return q, nil
}

func (q *ilqr) reset() {
	if q.refiner != nil {
		q.refiner.reset()
	}
}

func (q *ilqr) improve(warm sequence) {
	s := q.scorer
	if q.refiner != nil {
		s.measureNoise(warm)
	}
	q.sampler.start(warm)
	q.sampler.draw(s.key())
	s.score(q.sampler.batch)
	if math.IsInf(s.best.score, -1) {
		return
	}
	q.space.decode(q.nominal.actions, s.best.sequence)
	q.loadPast()
	q.forward(q.nominal, 0)
	q.descend()
	for i, v := range q.nominal.actions {
		q.sampler.mean[i] = encode(&q.space.actions[i%len(q.space.actions)], v)
	}
	q.result.set(0, q.sampler.mean)
	s.score(q.result)
	if q.refiner != nil && s.terms[0].intrusion > 0 {
		q.keepLimits(warm)
	}
}

func (q *ilqr) keepLimits(warm sequence) {
	s := q.scorer
	q.result.set(0, s.best.sequence)
	if s.restart(); q.refiner.improve(warm) {
		s.best.set(q.refiner.result)
	} else {
		s.score(q.result)
	}
}

func (q *ilqr) descend() {
	s, damping := q.scorer, 0.0
	for i := 0; i < s.settings.Iterations && !s.late(); i++ {
		for !q.backward(damping) {
			if damping = max(10*damping, 1e-3); damping > 1e6 || s.late() {
				return
			}
		}
		if q.lineSearch() {
			damping /= 10
		} else {
			damping = max(100*damping, 0.1)
		}
	}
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

// Positions in z, which is x and then the action.
func (q *ilqr) previousAt() int { return q.members*q.own + q.shared }

// at returns the position of entry i of a member's state-space form.
func (q *ilqr) at(member, i int) int {
	if i < q.own {
		return member*q.own + i
	}
	return (q.members-1)*q.own + i
}

func (q *ilqr) x(tr *trajectory, t int) []float64 { return tr.x[t*q.n:][:q.n] }

// gather copies a member's part of x to q.one, and store copies it back.
func (q *ilqr) gather(x []float64, member int) {
	copy(q.one, x[member*q.own:][:q.own])
	copy(q.one[q.own:], x[q.members*q.own:])
}

func (q *ilqr) store(x []float64, member int) {
	copy(x[member*q.own:], q.one[:q.own])
	copy(x[q.members*q.own:], q.one[q.own:])
}

// loadPast starts both trajectories from the present.
func (q *ilqr) loadPast() {
	x := q.x(q.nominal, 0)
	q.markov.Load(q.one, q.scorer.in.Past)
	for member := range q.members {
		q.store(x, member)
	}
	copy(x[q.previousAt():], q.scorer.in.Previous)
	copy(q.x(q.trial, 0), x)
}

// loadStep sets the variables of one member's step t.
func (q *ilqr) loadStep(tr *trajectory, member, t int) {
	o := q.objective
	o.fill(q.vars, q.scorer.in, tr.actions, t)
	copy(q.vars, q.x(tr, t)[member*q.own:][:len(o.States)])
	copy(q.vars[o.NextState():], q.x(tr, t+1)[member*q.own:][:len(o.States)])
}

func (q *ilqr) input() []float64 { return q.vars[q.objective.Action():q.objective.Setpoint()] }

// forward rolls out the nominal actions, corrected by the gains with a step of
// the given length; a length of 0 leaves them as they are.
func (q *ilqr) forward(tr *trajectory, length float64) {
	o, in := q.objective, q.scorer.in
	tr.value = 0
	for t := range q.space.horizon {
		if length > 0 {
			q.correct(tr, t, length)
		}
		copy(q.x(tr, t+1)[q.previousAt():], tr.actions[t*len(o.Actions):])
		for member := range q.members {
			o.fill(q.vars, in, tr.actions, t)
			q.gather(q.x(tr, t), member)
			q.markov.Step(member, q.one, q.input(), in.Offset, q.one)
			q.store(q.x(tr, t+1), member)
			q.loadStep(tr, member, t)
			value := o.Reward(q.vars, false)
			if o.terminal != nil && t == q.space.horizon-1 {
				moveOn(o, q.vars)
				value += o.terminal.Eval(q.vars)
			}
			tr.value += value / float64(q.members)
		}
	}
}

func (q *ilqr) correct(tr *trajectory, t int, length float64) {
	g, x, nominal := q.gains[t], q.x(tr, t), q.x(q.nominal, t)
	for i, previous := range x[q.previousAt():] {
		at := t*len(g.k) + i
		want := q.nominal.actions[at] + length*g.k[i]
		for j := range x {
			want += g.feedback[i*q.n+j] * (x[j] - nominal[j])
		}
		if t%q.space.hold != 0 || math.IsNaN(want) {
			want = previous
		}
		tr.actions[at] = q.space.allowed(at, want, previous)
	}
}
