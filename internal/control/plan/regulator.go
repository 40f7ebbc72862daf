package plan

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/wary/wary/internal/base/kernel"
)

// A regulator is LQR on the members' mean, linearised at a target.
//
// On an unstable plant, one fixed sequence of actions lets some member fall,
// whatever the sequence is. So each rollout adds the regulator's feedback on its
// distance from the planned path, and the horizon ends with its cost to go.
type regulator struct {
	scorer  *scorer
	linear  *linear
	target  *target
	riccati *riccati
	gain    *gain
	along   [][]float64 // [slot]: its derivative in the Riccati step's z

	designed []float64 // the target's state when the gain was last found; empty if it was not
	unstable bool      // the model was there
	value    *value    // the cost to go
	feedback feedback
	tile     *tile
	batch    *candidates

	path, hessian, factor, units []float64
	ends                         []float64 // [member]: the cost to go
}

// Feedback adds gain · (x − path) to each action's code, where x is as for a value.
type feedback struct {
	gain   []float32 // [action][x]
	path   []float64 // [step][x]: before that step
	relief *relief
}

func newRegulator(s *scorer) *regulator {
	n, actions, l := s.size, len(s.objective.Actions), newLinear(s)
	zeros := func(n int) []float64 { return make([]float64, n) }

	r := &regulator{
		scorer: s, linear: l, target: newTarget(s, l), riccati: newRiccati(n, actions), gain: newGain(n, actions),
		designed: zeros(len(s.model.Scale))[:0], value: newValue(n, false), tile: newTile(s), batch: s.space.newCandidates(1),
		feedback: feedback{gain: make([]float32, actions*n), path: zeros((s.space.horizon + 1) * n)},
		path:     zeros((s.space.horizon + 1) * n), ends: zeros(s.model.Members),
		hessian: zeros((n + actions) * (n + actions)), factor: zeros((n + actions) * (n + actions)), units: zeros(n + actions),
	}
	r.feedback.relief = newRelief(l, r.value.center)
	for range s.objective.Len() {
		r.along = append(r.along, zeros(n+actions))
	}
	return r
}

func (r *regulator) reset() { r.designed = r.designed[:0] }

// unstableHere reports whether the model is unstable at the present state.
func (r *regulator) unstableHere() bool {
	r.reset()
	r.target.start()
	r.target.rest()
	return r.linear.unstable()
}

// design moves the target, and finds the gain and the cost to go again if it has moved far.
func (r *regulator) design() bool {
	const far = 0.2 // spreads
	t := r.target
	if len(r.designed) == 0 {
		t.start()
	}
	if !t.seek() {
		r.reset()
		return false
	}
	copy(r.value.center, r.linear.x)
	copy(r.value.center[r.linear.n:], t.action())
	stale := len(r.designed) == 0
	for i, was := range r.designed {
		stale = stale || math.Abs(t.state[i]-was) > far*t.spreads[i]
	}
	if stale {
		if r.reset(); !r.weigh() || !r.solve() {
			return false
		}
		r.designed = append(r.designed, t.state...)
	}
	return true
}

// weigh sets F, and one step's cost in z: the reward's curvature, plus a little
// on every state and action, so that the regulator minds those that the reward does not.
func (r *regulator) weigh() bool {
	s, l, c, t := r.scorer, r.linear, r.riccati, r.target
	r.feedback.relief.find(l, t.spreads)
	r.unstable = l.unstable()
	clear(c.f)
	for i := range l.n {
		copy(c.row(i), l.row(i))
		for k, fixed := range s.space.fixed {
			if !fixed {
				c.row(i)[c.n+k] = l.b[i*len(l.input)+k]
			}
		}
	}
	for i := range t.action() {
		c.row(l.n + i)[c.n+i] = 1
	}
	clear(c.qzz)
	if t.reward != nil {
		c.derive(r.along, s.objective, 0, l.n)
		c.addExpansion(1, t.reward, t.loadVars(), r.along)
	}
	for i, a := range s.space.actions { // a gain that asks for more than max_change would not be carried out
		if a.MaxChange > 0 && r.unstable {
			move := c.scratch[:len(c.qz)]
			clear(move)
			move[c.n+i], move[l.n+i] = 1/a.MaxChange, -1/a.MaxChange
			c.addCurvature(-0.1*t.curvature, move, move)
		}
	}
	floats.ScaleTo(r.hessian, -1, c.qzz)
	actionSpread := func(k int) float64 {
		if s.space.fixed[k] {
			return 1 // it has no effect, so any will do
		}
		return t.spreads[len(t.state)+k]
	}
	for i := range r.units {
		spread, share := 1.0, 1e-4 // the memory is normalised, and matters only by way of the states
		switch {
		case i < len(t.state):
			spread, share = t.spreads[i], 1
		case i >= c.n:
			spread, share = actionSpread(i-c.n), 10
			c.bounds[i-c.n].unit = spread
		case i >= l.n:
			spread = actionSpread(i - l.n)
		}
		if spread == 0 {
			return false
		}
		r.units[i] = share * t.curvature / (spread * spread)
	}
	if r.unstable {
		return makeDefinite(r.hessian, r.factor, r.units, 0.01)
	}
	return makeDefinite(r.hessian, r.factor, r.units, 1e-6)
}

// solve iterates Riccati's equation.
func (r *regulator) solve() bool {
	c, n := r.riccati, r.riccati.n
	if !c.settle(r.gain, func() { floats.Sub(c.qzz, r.hessian) }) {
		return false
	}
	for i := range r.feedback.gain {
		r.feedback.gain[i] = float32(r.gain.feedback[i] / c.bounds[i/n].unit)
	}
	floats.ScaleTo(r.factor[:n*n], -1, c.vxx)
	if !cholesky(r.factor, n) {
		return false
	}
	for i := range n {
		for j := i; j < n; j++ {
			r.value.weights[i*n+j] = float32(r.factor[j*n+i])
		}
	}
	return true
}

// rest makes the plan to stay at the target, so that feedback does all the work.
func (r *regulator) rest(plan sequence) {
	sp := r.scorer.space
	for i := range plan {
		plan[i] = encode(&sp.actions[i%len(sp.actions)], r.target.action()[i%len(sp.actions)])
	}
	for at := range slices.Chunk(r.feedback.path, len(r.value.center)) {
		copy(at, r.value.center)
	}
}

// shift moves the path on by a step, as the plan was, and starts it from the
// present state. The feedback that this takes away goes into the plan's first action.
func (r *regulator) shift(plan sequence) {
	s, f, n := r.scorer, &r.feedback, len(r.value.center)
	copy(f.path, f.path[n:])
	now := r.path[:n]
	r.linear.markov.Load(now[:r.linear.n], s.in.Past)
	copy(now[r.linear.n:], s.in.Previous)
	for i, gain := range f.gain {
		plan[i/n] += gain * float32(s.difference(i%n, now[i%n], f.path[i%n]))
	}
	copy(f.path, now)
}

// follow rolls a plan out under feedback, and replaces it and the path by the
// members' means. It reports whether most members are held: whether they end
// with less cost to go than they began with, or than a small upset would give.
func (r *regulator) follow(plan sequence) bool {
	s, t, n := r.scorer, r.tile, len(r.value.center)
	share, actions := 1/float64(s.model.Members), s.space.actions
	r.batch.setAll(plan)
	clear(r.path)
	note := func(step int) {
		for i := range n {
			x := t.x(i, t.inputs())
			for block := range t.members {
				r.path[step*n+i] += share * at(x, block*kernel.Lanes)
			}
		}
	}
	for first := 0; first < s.model.Members; first += s.model.Blocks {
		t.begin(r.batch, span{first, min(first+s.model.Blocks, s.model.Members)}, 1, span{0, kernel.Lanes})
		note(0)
		for step := range s.space.horizon {
			t.advance(step)
			t.rollout.Step(t.inputs(), nil)
			t.arrive()
			note(step + 1)
		}
		t.measureValue(r.value)
		for block, member := range t.members {
			r.ends[member] = -float64(t.beyond[block*kernel.Lanes])
		}
	}
	for i := range plan {
		plan[i] = encode(&actions[i%len(actions)], r.path[(i/len(actions)+1)*n+r.linear.n+i%len(actions)])
	}
	r.path, r.feedback.path = r.feedback.path, r.path
	slices.Sort(r.ends)
	return finite(floats.Sum(r.feedback.path)) && r.ends[len(r.ends)/2] <= 0.8*r.costToGo(r.feedback.path)+r.upset()
}

func (r *regulator) costToGo(x []float64) (cost float64) {
	for row := range slices.Chunk(r.value.weights, len(r.value.center)) {
		var y float64
		for i, w := range row {
			y += float64(w) * r.scorer.difference(i, x[i], r.value.center[i])
		}
		cost += y * y / 2
	}
	return cost
}

// upset returns the cost to go that errors of a tenth of each state's spread would give.
func (r *regulator) upset() (cost float64) {
	for i, scale := range r.scorer.model.Scale {
		cost -= r.riccati.vxx[i*r.riccati.n+i] * (0.1 * scale) * (0.1 * scale) / 2
	}
	return cost
}

// correct adds feedback to a step's actions, and keeps them within what is allowed.
func (t *tile) correct(f *feedback, step int) {
	o, sp := t.objective, t.scorer.space
	before := t.vars[o.PrevAction():][:len(o.Actions)]
	y := t.deviate(f.gain, f.path[step*t.scorer.size:][:t.scorer.size], before)
	for i, u := range t.vars[o.Action():o.Disturbance()] {
		was := kernel.Of(before[i].X)
		if step == 0 {
			was = kernel.Arg{Offset: encode(&sp.actions[i], sp.previous[i])}
		}
		kernel.Map2(kernel.Add, u.X, kernel.Of(u.X), kernel.Of(y[i*t.rows:]))
		sp.clamp(u.X, step*len(o.Actions)+i, was)
	}
	if len(f.relief.states) > 0 {
		t.deviate(f.relief.gain, f.relief.center, before)
	}
}

// relieve adds the relief that correct found before the step.
func (t *tile) relieve(f *feedback) {
	for i, s := range f.relief.states {
		t.rollout.Push(s, t.product[i*t.rows:])
		t.rollout.Confine(s) // or plans would seek a cosine above 1
	}
}
