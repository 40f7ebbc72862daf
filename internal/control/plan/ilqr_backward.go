package plan

// backward finds the gains along the nominal trajectory. It fails where the
// damping is too small to make the value concave in the action.
func (q *ilqr) backward(damping float64) bool {
	q.riccati.clear()
	for t := q.space.horizon - 1; t >= 0; t-- {
		q.dynamics(t)
		q.riccati.propagate()
		for member := range q.members {
			q.addStep(member, t)
		}
		q.box(t)
		if !q.riccati.solve(q.gains[t], damping) {
			return false
		}
	}
	return true
}

// dynamics writes F, the derivative of the next x in z.
func (q *ilqr) dynamics(t int) {
	clear(q.riccati.f)
	q.objective.fill(q.vars, q.scorer.in, q.nominal.actions, t)
	size, input := len(q.one), q.input()
	for member := range q.members {
		q.gather(q.x(q.nominal, t), member)
		q.markov.Jacobian(member, q.one, input, q.a, q.b)
		for i := range size {
			row, a := q.riccati.row(q.at(member, i)), q.a[i*size:][:size]
			copy(row[q.at(member, 0):], a[:q.own])
			copy(row[q.at(member, q.own):], a[q.own:])
			copy(row[q.n:], q.b[i*len(input):])
		}
	}
	for i := range q.space.actions {
		q.riccati.row(q.previousAt() + i)[q.n+i] = 1
	}
}

// addStep adds one member's share of a step's value, expanded in z. The next
// state counts as linear in z, as in Gauss-Newton.
func (q *ilqr) addStep(member, t int) {
	o, r, share := q.objective, q.riccati, 1/float64(q.members)
	q.loadStep(q.nominal, member, t)
	r.derive(q.along, o, q.at(member, 0), q.previousAt())
	r.addExpansion(share, q.reward, q.vars, q.along)
	if q.terminal != nil && t == q.space.horizon-1 {
		moveOn(o, q.vars)
		for i := range o.States {
			copy(q.along[i], q.along[o.NextState()+i])
		}
		for i := range o.Actions {
			copy(q.along[o.PrevAction()+i], q.along[o.Action()+i])
		}
		r.addExpansion(share, q.terminal, q.vars, q.along)
	}
}

// box bounds the change in each action. Where the bound is the rate of change,
// or a hold, an action that meets it follows the one before.
func (q *ilqr) box(t int) {
	sp := q.space
	for i, previous := range q.x(q.nominal, t)[q.previousAt():] {
		a, at := &sp.actions[i], t*len(sp.actions)+i
		now := q.nominal.actions[at]
		b := interval{low: sp.allowed(at, sp.low[at], previous) - now, high: sp.allowed(at, sp.high[at], previous) - now, lowFollows: -1, highFollows: -1}
		b.unit, _ = affine(a)
		held := t%sp.hold != 0
		if held {
			b.low, b.high = 0, 0
		}
		if held || a.MaxChange > 0 && previous-a.MaxChange > sp.low[at] {
			b.lowFollows = q.previousAt() + i
		}
		if held || a.MaxChange > 0 && previous+a.MaxChange < sp.high[at] {
			b.highFollows = q.previousAt() + i
		}
		q.riccati.bounds[i] = b
	}
}
