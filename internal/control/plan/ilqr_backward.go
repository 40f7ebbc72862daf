package plan

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/wary/wary/internal/input/formula"
)

// backward finds the gains along the nominal trajectory. It fails where the
// damping is too small to make the value concave in the action.
func (q *ilqr) backward(damping float64) bool {
	q.riccati.clear()
	for t := q.space.horizon - 1; t >= 0; t-- {
		q.dynamics(t)
		q.riccati.propagate()
		q.objective.fill(q.vars, q.in, q.nominal.actions, t)
		for member := range q.model.Members {
			q.addReward(member, t)
		}
		q.box(t)
		if !q.riccati.solve(q.gains[t], damping) {
			return false
		}
	}
	return true
}

// Positions in z, which is x and then the action.
func (q *ilqr) stateAt(member, lag int) int { return (member*q.model.History + lag) * q.states }

func (q *ilqr) actionAt(lag int) int {
	if lag == 0 {
		return q.n
	}
	return q.stateAt(q.model.Members, 0) + (lag-1)*len(q.space.actions)
}

// dynamics writes F, the derivative of the next x in z.
func (q *ilqr) dynamics(t int) {
	clear(q.riccati.f)
	actions := len(q.space.actions)
	for member := range q.model.Members {
		jacobian := q.jacobian(member, t)
		for s := range q.states {
			row := q.riccati.row(q.stateAt(member, 0) + s)
			for lag := range q.model.History {
				copy(row[q.stateAt(member, lag):], jacobian[:q.states])
				copy(row[q.actionAt(lag):], jacobian[q.states:][:actions])
				jacobian = jacobian[q.states+q.inputs:]
			}
		}
		for i := q.stateAt(member, 1); i < q.stateAt(member+1, 0); i++ {
			q.riccati.row(i)[i-q.states] = 1
		}
	}
	for i := q.actionAt(1); i < q.n; i++ {
		lag, a := (i-q.actionAt(1))/actions, (i-q.actionAt(1))%actions
		q.riccati.row(i)[q.actionAt(lag)+a] = 1
	}
}

// addReward adds one member's share of the reward's expansion in z. The next
// state counts as linear in z, as in Gauss-Newton.
func (q *ilqr) addReward(member, t int) {
	o, share := q.objective, 1/float64(q.model.Members)
	q.loadStates(q.nominal, member, t)
	grad, hess := q.expander.expand(q.vars)
	for i, slot := range q.expander.slots {
		along := q.expander.along[i]
		clear(along)
		switch {
		case slot < o.Action():
			along[q.stateAt(member, 0)+slot] = 1
		case slot < o.Disturbance():
			along[q.actionAt(0)+slot-o.Action()] = 1
		case slot >= o.NextState() && slot < o.NextSetpoint():
			copy(along, q.riccati.row(q.stateAt(member, 0)+slot-o.NextState()))
		case slot >= o.PrevAction():
			along[q.actionAt(1)+slot-o.PrevAction()] = 1
		}
	}
	for i, a := range q.expander.along {
		floats.AddScaled(q.riccati.qz, share*grad[i], a)
		for j, b := range q.expander.along {
			q.riccati.addCurvature(share*hess[i*len(grad)+j], a, b)
		}
	}
	for _, l := range o.Limits {
		over, weight := q.pressure(l)
		next := q.riccati.row(q.stateAt(member, 0) + l.State)
		floats.AddScaled(q.riccati.qz, -share*weight*over*l.Sign, next)
		q.riccati.addCurvature(-share*weight, next, next)
	}
}

// box bounds the change in each action. Where the bound is the rate of change,
// or a hold, an action that meets it follows the one before.
func (q *ilqr) box(t int) {
	for i, previous := range q.previous(q.nominal, t) {
		a, now := &q.space.actions[i], q.nominal.actions[t*len(q.space.actions)+i]
		b := interval{low: Allowed(a, a.Range[0], previous) - now, high: Allowed(a, a.Range[1], previous) - now, lowFollows: -1, highFollows: -1}
		b.unit, _ = affine(a)
		held := t%q.space.hold != 0
		if held {
			b.low, b.high = 0, 0
		}
		if held || a.MaxChange > 0 && previous-a.MaxChange > a.Range[0] {
			b.lowFollows = q.actionAt(1) + i
		}
		if held || a.MaxChange > 0 && previous+a.MaxChange < a.Range[1] {
			b.highFollows = q.actionAt(1) + i
		}
		q.riccati.bounds[i] = b
	}
}

// An expander gives the reward's gradient and Hessian over the slots that it
// uses: exactly for a formula, and by differences for a Go function.
type expander struct {
	exact      *formula.Expansion
	function   func(vars []float64) float64
	slots      []int
	along      [][]float64 // [slot]: its derivative in z
	grad, hess []float64
}

func newExpander(o *Objective, width int) *expander {
	e := &expander{function: o.function}
	if o.reward != nil {
		e.exact = o.reward.NewExpansion()
		e.slots = e.exact.Slots()
	} else {
		for slot := range o.Len() {
			e.slots = append(e.slots, slot)
		}
		e.grad, e.hess = make([]float64, o.Len()), make([]float64, o.Len()*o.Len())
	}
	for range e.slots {
		e.along = append(e.along, make([]float64, width))
	}
	return e
}

func (e *expander) expand(vars []float64) (grad, hess []float64) {
	if e.exact != nil {
		_, grad, hess = e.exact.At(vars)
		return grad, hess
	}
	size := func(i int) float64 { return 1e-4 * (0.1 + math.Abs(vars[i])) }
	moved := func(i int, hi float64, j int, hj float64) float64 {
		a, b := vars[i], vars[j]
		vars[i] += hi
		vars[j] += hj
		value := e.function(vars)
		vars[i], vars[j] = a, b
		return value
	}
	for i := range vars {
		hi := size(i)
		e.grad[i] = (moved(i, hi, i, 0) - moved(i, -hi, i, 0)) / (2 * hi)
		for j := range i + 1 {
			hj := size(j)
			h := (moved(i, hi, j, hj) - moved(i, hi, j, -hj) - moved(i, -hi, j, hj) + moved(i, -hi, j, -hj)) / (4 * hi * hj)
			e.hess[i*len(vars)+j], e.hess[j*len(vars)+i] = h, h
		}
	}
	return e.grad, e.hess
}
