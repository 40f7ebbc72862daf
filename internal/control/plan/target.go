package plan

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/wary/wary/internal/model/ensemble"
)

// A target is the best state at which the model can rest, near where it is, with
// the action that keeps it there.
//
// Its unknowns are the states and then the actions, each in units of its spread.
// Each iteration minimises the reward's loss plus the square of the drift.
type target struct {
	scorer *scorer
	linear *linear
	reward *expander // nil if the reward has no slope
	qp     *qp

	state     []float64
	spreads   []float64 // [unknown]
	curvature float64   // the reward's greatest in any state, in those units; never 0

	drift  []float64 // [unknown]
	memory []float64 // [action][x]: how the memory at rest follows each action
	ones   []float64
}

func newTarget(s *scorer, l *linear) *target {
	states, actions := len(s.model.Scale), len(s.objective.Actions)
	n := states + actions
	t := &target{
		scorer: s, linear: l, qp: newQP(n, 0), state: make([]float64, states), spreads: make([]float64, n),
		drift: make([]float64, n), memory: make([]float64, actions*l.n), ones: make([]float64, n),
	}
	floats.AddConst(1, t.ones)
	if s.objective.hasSlope() {
		t.reward = newExpander(s, s.objective.rewardExpression())
	}
	return t
}

func (t *target) action() []float64 { return t.linear.input[:len(t.scorer.objective.Actions)] }

// start puts the target at the present state and action.
func (t *target) start() {
	copy(t.state, t.scorer.now())
	for i, previous := range t.scorer.in.Previous {
		t.action()[i] = t.scorer.space.allowed(i, previous, math.NaN())
	}
}

// rest linearises the model at the target, under the horizon's last disturbances.
func (t *target) rest() {
	s, l := t.scorer, t.linear
	copy(l.input[len(t.action()):], s.in.Disturbance[(s.space.horizon-1)*len(s.objective.Disturbances):])
	l.markov.Load(l.x, ensemble.Window{State: t.state, Input: l.input})
	l.linearise()
}

// seek moves the target, and leaves the model linearised there. It fails unless
// it converges on a state in which the model does rest.
func (t *target) seek() bool {
	const iterations, settled, resting = 8, 0.05, 0.02 // the last two in spreads
	s := t.scorer
	copy(t.spreads, s.model.Scale)
	for i := range t.action() {
		t.spreads[len(t.state)+i] = s.spread(s.objective.Action() + i)
	}
	for range iterations {
		t.rest()
		t.qp.clear()
		t.addReward()
		t.addDrift()
		t.addBounds()
		if !makeDefinite(t.qp.h, t.qp.system, t.ones, 1e-3) || !t.qp.solve() {
			return false
		}
		for i, step := range t.qp.x {
			*t.unknown(i) += step * t.spreads[i]
		}
		if floats.Norm(t.qp.x, math.Inf(1)) < settled {
			t.rest()
			floats.SubTo(t.drift[:len(t.state)], t.linear.next[:len(t.state)], t.state)
			floats.Div(t.drift[:len(t.state)], s.model.Scale)
			return floats.Norm(t.drift[:len(t.state)], math.Inf(1)) < resting
		}
	}
	return false
}

func (t *target) unknown(i int) *float64 {
	if i < len(t.state) {
		return &t.state[i]
	}
	return &t.linear.input[i-len(t.state)]
}

// loadVars sets the scorer's variables to those of resting at the target, beyond the horizon.
func (t *target) loadVars() []float64 {
	s, o := t.scorer, t.scorer.objective
	o.fillAtRest(s.vars, s.in, s.space.horizon-1, t.state, t.action())
	copy(s.vars[o.Setpoint():], s.vars[o.NextSetpoint():o.PrevAction()])
	return s.vars
}

// Weights, over the reward's curvature.
const homePull, driftWeight = 0.01, 100

// addReward adds the reward's loss and, where episodes can end, a slight pull to
// where this one began, which is known to be safe.
func (t *target) addReward() {
	s, p := t.scorer, t.qp
	var size float64
	t.curvature = 0
	if e := t.reward; e != nil {
		unknown := func(slot int) int {
			kind, i := s.objective.variable(slot)
			if kind == actionNow || kind == actionBefore {
				i += len(t.state)
			}
			return i
		}
		e.expand(t.loadVars())
		for i, a := range e.slots {
			p.g[unknown(a)] -= e.grad[i] * s.spread(a)
			for j, b := range e.slots {
				p.h[unknown(a)*p.n+unknown(b)] -= e.hess[i*len(e.slots)+j] * s.spread(a) * s.spread(b)
			}
		}
		for i := range p.n {
			if size = max(size, math.Abs(p.h[i*p.n+i]), math.Abs(p.g[i])); i < len(t.state) {
				t.curvature = size
			}
		}
	}
	size = cmp.Or(size, 1)
	t.curvature = cmp.Or(t.curvature, size)
	floats.Scale(1/size, p.g)
	floats.Scale(1/size, p.h)
	for i := 0; s.canEnd && i < len(s.in.Home); i++ {
		p.g[i] += homePull * s.difference(i, t.state[i], s.in.Home[i]) / t.spreads[i]
		p.h[i*p.n+i] += homePull
	}
}

// addDrift adds the squares of the states' changes in one step.
func (t *target) addDrift() {
	l, p, states := t.linear, t.qp, len(t.state)
	for i := range t.action() {
		was, memory := l.input[i], t.memory[i*l.n:][:l.n]
		l.input[i] += t.spreads[states+i]
		l.markov.Load(memory, ensemble.Window{State: t.state, Input: l.input})
		floats.Sub(memory, l.x)
		l.input[i] = was
	}
	for s := range states {
		floats.MulTo(t.drift[:states], l.row(s)[:states], t.spreads[:states])
		t.drift[s] -= t.spreads[s]
		for i := range t.action() {
			t.drift[states+i] = l.b[s*len(l.input)+i]*t.spreads[states+i] + floats.Dot(l.row(s), t.memory[i*l.n:][:l.n])
		}
		floats.Scale(1/t.spreads[s], t.drift)
		floats.AddScaled(p.g, driftWeight*(l.next[s]-l.x[s])/t.spreads[s], t.drift)
		for i, d := range t.drift {
			floats.AddScaled(p.h[i*p.n:][:p.n], driftWeight*d, t.drift)
		}
	}
}

// addBounds keeps the target within the actions' ranges, the states' limits and
// the training data, and a step within two spreads.
func (t *target) addBounds() {
	const longest = 2
	s, o := t.scorer, t.scorer.objective
	for i, spread := range t.spreads {
		low, high := math.Inf(-1), math.Inf(1)
		if last := s.space.size() - len(t.spreads) + i; i >= len(t.state) {
			low, high = s.space.low[last], s.space.high[last]
		} else if s.model.fitted != nil && !s.space.problem.States[i].Angle && !s.model.fitted.Anywhere(i) {
			low, high = s.model.fitted.Seen(i)
		}
		for _, l := range o.Limits {
			if bound := l.Bound(s.in.Setpoint[s.space.horizon*len(o.Setpoints):]); l.State == i && l.Sign > 0 {
				low, high = min(low, bound), min(high, bound)
			} else if l.State == i {
				low, high = max(low, bound), max(high, bound)
			}
		}
		if spread > 0 {
			step := func(to float64) float64 { return min(max((to-*t.unknown(i))/spread, -longest), longest) }
			t.qp.bound(i, step(low), step(high))
		}
	}
}
