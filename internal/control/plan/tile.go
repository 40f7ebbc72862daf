package plan

import (
	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/internal/model/nn"
)

// A tile is one worker's space for a few particles of a few dozen candidates,
// small enough that the whole horizon runs in cache. Its rows are
// [particle][candidate].
type tile struct {
	scorer         *scorer
	objective      *Objective
	precise, fast  Rollout // in float32, and in the precision that was asked for
	reward         *formula.Batch
	done, terminal evaluator
	inequalities   []*formula.Batch
	guide          *tileGuide // nil unless the model has a guide

	rollout     Rollout
	batch       *candidates
	particle    int   // the first
	members     []int // of each particle
	from, width int   // the candidates
	rows        int

	vars   []formula.Vec
	scalar []float64    // one row of vars, for a Go function
	values [2][]float32 // [action][row], at even and odd steps

	total, alive, term, excess, stray, beyond []float32 // [row]
	deviation, product                        []float32 // [x][row], for a value or feedback
}

func newTile(s *scorer) *tile {
	o, n := s.objective, s.model.Blocks*ensemble.MaxRows
	batch := func(f *formula.Formula, beside ...*formula.Batch) *formula.Batch {
		if f == nil {
			return nil
		}
		return f.NewBatch(n, beside...)
	}
	t := &tile{
		scorer: s, objective: o, precise: s.model.NewRollout(nn.Float32), members: make([]int, s.model.Blocks),
		vars: pool.Private[formula.Vec](o.Len()), scalar: pool.Private[float64](o.Len()),
		values: [2][]float32{kernel.Make(len(o.Actions) * n), kernel.Make(len(o.Actions) * n)},
		total:  kernel.Make(n), alive: kernel.Make(n), term: kernel.Make(n), excess: kernel.Make(n), stray: kernel.Make(n), beyond: kernel.Make(n),
	}
	if s.size <= largestState {
		t.deviation, t.product = kernel.Make(s.size*n), kernel.Make(s.size*n)
	}
	t.fast = t.precise
	if precision := nn.Precision(s.settings.Precision).Resolve(); precision != nn.Float32 {
		t.fast = s.model.NewRollout(precision)
	}
	t.reward = batch(o.reward)
	t.done, t.terminal = t.newEvaluator(o.done, n), t.newEvaluator(o.terminal, n)
	for _, part := range o.inequalities {
		t.inequalities = append(t.inequalities, batch(part, t.reward))
	}
	return t
}

// roll follows some particles of some candidates. Each stays with one member.
func (t *tile) roll(batch *candidates, particles, candidates span) {
	s := t.scorer
	t.begin(batch, particles, s.particles/s.model.Members, candidates)
	var shared float64 // the part of the return that every row has, kept in float64
	for step := range s.space.horizon {
		t.advance(step)
		var noise []float32
		if s.noise != nil {
			noise = s.noise[(step*s.particles+particles.from)*len(s.model.Scale):]
		}
		t.rollout.Step(t.inputs(), noise)
		t.arrive()
		shared += t.earn(t.stepReward())
		if t.guide != nil {
			t.earnCuriosity()
		}
		if s.canEnd {
			t.end()
			t.measureStray(step)
		}
		if t.measureExcess(step); t.guide != nil {
			t.lookBeyond(step, shared)
		}
		if batch.trace != nil {
			t.keepPath(step)
		}
	}
	if s.value != nil {
		t.measureValue(s.value)
	}
	if t.terminal != nil {
		moveOn(t.objective, t.vars)
		shared += t.earn(t.terminal.Eval(t.vars, t.rows))
	}
	out := &t.scorer.outcomes
	for i := range t.members {
		row, at := i*t.width, (particles.from+i)*out.stride+t.from
		for k, v := range t.total[row:][:t.width] {
			out.returns[at+k] = shared + float64(v)
		}
		copy(out.excess[at:], t.excess[row:][:t.width])
		copy(out.beyond[at:], t.beyond[row:][:t.width])
		copy(out.stray[at:], t.stray[row:][:t.width])
	}
}

// begin starts the rollouts of a batch that has so many particles to a member.
func (t *tile) begin(batch *candidates, particles span, copies int, candidates span) {
	if t.batch, t.rollout = batch, t.fast; batch.trace != nil {
		t.rollout = t.precise
	}
	t.particle, t.members = particles.from, t.members[:0]
	for particle := particles.from; particle < particles.to; particle++ {
		t.members = append(t.members, particle/copies)
	}
	t.from, t.width = candidates.from, candidates.to-candidates.from
	t.rows = len(t.members) * t.width
	for _, x := range [...]*[]float32{&t.total, &t.alive, &t.term, &t.excess, &t.stray, &t.beyond} {
		*x = (*x)[:t.rows]
		clear(*x)
	}
	kernel.Map(kernel.Copy, t.alive, kernel.Arg{Offset: 1})
	t.rollout.Start(t.members, min(t.width, batch.count-t.from), t.scorer.in.Past, t.scorer.in.Offset)
	t.disperse()
	for _, l := range t.objective.Limits { // or else going further past it would cost no more
		t.rollout.Unfence(l.State, l.Sign)
	}
	t.readStates()
	setScalars(t.vars[t.objective.Action():], t.scorer.in.Previous)
}

// disperse moves each member to its own estimate of the state, if it has one.
func (t *tile) disperse() {
	starts, states := t.scorer.in.Starts, len(t.objective.States)
	for s := 0; starts != nil && s < states; s++ {
		for block, member := range t.members {
			kernel.Map(kernel.Copy, t.term[block*t.width:][:t.width], kernel.Arg{Offset: float32(starts[member*states+s])})
		}
		t.rollout.Push(s, t.term)
	}
}

func (t *tile) inputs() []formula.Vec { return t.vars[t.objective.Action():t.objective.Setpoint()] }

// arrive finishes a step of the rollout.
func (t *tile) arrive() {
	if f := t.scorer.feedback; f != nil {
		t.relieve(f)
	}
	t.readStates()
}

func (t *tile) readStates() {
	next := t.vars[t.objective.NextState():]
	for s := range t.objective.States {
		next[s] = t.rollout.State(s)
	}
}

func setScalars(vars []formula.Vec, values []float64) {
	for i, v := range values {
		vars[i] = formula.Vec{Offset: v}
	}
}

// advance sets every variable of a step but the next state.
func (t *tile) advance(step int) {
	o := t.objective
	d, p := len(o.Disturbances), len(o.Setpoints)
	actions := t.vars[o.Action():o.Disturbance()]
	copy(t.vars, t.vars[o.NextState():o.NextSetpoint()])
	copy(t.vars[o.PrevAction():], actions)
	setScalars(t.vars[o.Disturbance():], t.scorer.in.Disturbance[step*d:][:d])
	setScalars(t.vars[o.Setpoint():], t.scorer.in.Setpoint[step*p:][:p])
	setScalars(t.vars[o.NextSetpoint():], t.scorer.in.Setpoint[(step+1)*p:][:p])
	for i := range actions {
		a, u := &t.scorer.space.actions[i], t.batch.line(step*len(actions) + i)[t.from:][:t.width]
		v := &actions[i]
		v.X, v.Scale, v.Offset = t.values[step%2][i*t.rows:][:t.rows], 1, 0
		if len(a.Values) == 0 {
			v.Scale, v.Offset = affine(a)
			copy(v.X, u)
		} else { // in the user's units, so that a formula can compare them
			for k, code := range u {
				v.X[k] = float32(a.Values[index(a, code)])
			}
		}
		for filled := t.width; filled < t.rows; filled *= 2 {
			copy(v.X[filled:], v.X[:filled])
		}
	}
	if f := t.scorer.feedback; f != nil {
		t.correct(f, step)
	}
}

// earn adds a reward to the totals, and returns the part that it left out
// because all rows share it. Where episodes can end, each reward counts by the
// chance of being alive to earn it.
func (t *tile) earn(reward formula.Vec) (shared float64) {
	if !t.scorer.canEnd {
		shared, reward.Offset = reward.Offset, 0
		kernel.Map2(kernel.Add, t.total, kernel.Of(t.total), reward.Arg())
		return shared
	}
	kernel.Select(t.term, t.alive, reward.Arg(), kernel.Arg{}) // a NaN after the end does no harm
	kernel.MulAdd(t.total, t.term, t.alive, t.total)
	return 0
}

// end takes the chance that a step ended the episode off the chance of being alive.
func (t *tile) end() {
	ending := t.term
	if t.done != nil {
		kernel.Map(kernel.IsNonZero, ending, t.done.Eval(t.vars, t.rows).Arg())
	} else {
		ending = t.rollout.Ending()
	}
	kernel.Select(t.term, t.alive, kernel.Of(ending), kernel.Arg{})
	kernel.Map2(kernel.Mul, t.term, kernel.Of(t.term), kernel.Of(t.alive))
	kernel.Map2(kernel.Add, t.total, kernel.Of(t.total), kernel.Arg{X: t.term, Scale: float32(t.objective.endReward(t.scorer.model))})
	kernel.Map2(kernel.Add, t.alive, kernel.Of(t.alive), kernel.Arg{X: t.term, Scale: -1})
}

// learnedReward is the model's own reward, held within what it has seen.
func (t *tile) learnedReward() formula.Vec {
	seen, reward := t.scorer.model.reward, t.rollout.Reward()
	if reward.X == nil {
		return reward
	}
	kernel.Clamp(t.term, kernel.Of(reward.X), float32((seen.low-reward.Offset)/reward.Scale), float32((seen.high-reward.Offset)/reward.Scale))
	reward.X = t.term
	return reward
}

func (t *tile) stepReward() formula.Vec {
	switch {
	case t.reward != nil:
		return t.reward.Eval(t.vars, t.rows)
	case t.objective.function != nil:
		return rowByRow{t, t.objective.function, t.term}.Eval(t.vars, t.rows)
	}
	return t.learnedReward()
}

// limit returns how far a step is past limit i, in that limit's units.
func (t *tile) limit(step, i int) (excess formula.Vec) {
	o, factor := t.objective, 1/t.scorer.units[i]
	if i < len(o.Limits) {
		l := o.Limits[i]
		excess, factor = t.vars[o.NextState()+l.State], l.Sign*factor
		excess.Offset -= l.Bound(t.scorer.in.Setpoint[(step+1)*len(o.Setpoints):])
	} else {
		excess = t.inequalities[i-len(o.Limits)].Eval(t.vars, t.rows)
	}
	excess.Scale, excess.Offset = factor*excess.Scale, factor*excess.Offset
	return excess
}

// measureExcess counts steps after an episode's end too, or else ending it
// would be a way out of a limit.
func (t *tile) measureExcess(step int) {
	for i := range t.objective.limits() {
		if m := t.scorer.margins; m != nil {
			t.keep(&m.excesses, step, i, t.limit(step, i), 0)
			continue
		}
		kernel.Map2(kernel.Max, t.term, t.limit(step, i).Arg(), kernel.Arg{})
		kernel.Map2(kernel.Add, t.excess, kernel.Of(t.excess), kernel.Of(t.term))
	}
}

// measureStray adds the squares of the states' distances from home, in spreads,
// over the horizon's last quarter. A rollout that has ended strays no more, and
// one that goes on strays a little at every step, so a goal is not put off.
func (t *tile) measureStray(step int) {
	const delay = 0.01
	kernel.Map2(kernel.Add, t.stray, kernel.Of(t.stray), kernel.Arg{X: t.alive, Scale: delay})
	if step < t.scorer.space.horizon*3/4 {
		return
	}
	for s, home := range t.scorer.in.Home {
		x := t.vars[t.objective.NextState()+s]
		x.Scale, x.Offset = x.Scale/t.scorer.model.Scale[s], (x.Offset-home)/t.scorer.model.Scale[s]
		kernel.Map2(kernel.Mul, t.term, x.Arg(), kernel.Of(t.alive))
		kernel.MulAdd(t.stray, t.term, t.term, t.stray)
	}
}
