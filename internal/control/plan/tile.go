package plan

import (
	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/internal/model/ensemble"
)

// A tile is one worker's space for a few particles of a few dozen candidates,
// small enough that the whole horizon runs in cache. Its rows are
// [particle][candidate].
type tile struct {
	*scorer
	rollout      Rollout
	reward, done *formula.Batch

	members     []int // of each particle
	from, width int   // the candidates
	rows        int
	mortal      bool // episodes can end

	vars   []formula.Vec
	scalar []float64    // one row of vars, for a reward function
	values [2][]float32 // [action][row], at even and odd steps

	total, alive, term, over, away []float32 // [row]
}

func newTile(s *scorer) *tile {
	n := s.model.Blocks * ensemble.MaxRows
	t := &tile{
		scorer: s, rollout: s.model.NewRollout(s.settings.Precision == "bf16"), members: make([]int, s.model.Blocks),
		vars: pool.Private[formula.Vec](s.Len()), scalar: pool.Private[float64](s.Len()),
		values: [2][]float32{kernel.Make(len(s.Actions) * n), kernel.Make(len(s.Actions) * n)},
		total:  kernel.Make(n), alive: kernel.Make(n), term: kernel.Make(n), over: kernel.Make(n), away: kernel.Make(n),
	}
	if s.Objective.reward != nil {
		t.reward = s.Objective.reward.NewBatch(n)
	}
	if s.Objective.done != nil {
		t.done = s.Objective.done.NewBatch(n)
	}
	return t
}

// roll follows some particles of some candidates. Each stays with one member.
func (t *tile) roll(particles, candidates span) {
	t.begin(particles, candidates)
	var shared float64 // the part of the return that every row has, kept in float64
	for step := range t.space.horizon {
		t.advance(step)
		var noise []float32
		if t.noise != nil {
			noise = t.noise[(step*t.particles+particles.from)*len(t.model.Scale):]
		}
		t.rollout.Step(t.vars[t.Action():t.Setpoint()], noise)
		t.readStates()
		shared += t.earn()
		t.measureExcess(step)
		if t.mortal {
			t.measureStray(step)
		}
	}
	for i := range t.members {
		row, at := i*t.width, (particles.from+i)*t.batch.stride+t.from
		for k, v := range t.total[row:][:t.width] {
			t.returns[at+k] = shared + float64(v)
		}
		copy(t.excess[at:], t.over[row:][:t.width])
		copy(t.stray[at:], t.away[row:][:t.width])
	}
}

func (t *tile) begin(particles, candidates span) {
	t.members = t.members[:0]
	for particle := particles.from; particle < particles.to; particle++ {
		t.members = append(t.members, particle/(t.particles/t.model.Members))
	}
	t.from, t.width = candidates.from, candidates.to-candidates.from
	t.rows = len(t.members) * t.width
	for _, x := range [...]*[]float32{&t.total, &t.alive, &t.term, &t.over, &t.away} {
		*x = (*x)[:t.rows]
		clear(*x)
	}
	kernel.Map(kernel.Copy, t.alive, kernel.Arg{Offset: 1})
	t.rollout.Start(t.members, t.width, t.in.Past, t.in.Offset)
	t.readStates()
	setScalars(t.vars[t.Action():], t.in.Previous)
}

func (t *tile) readStates() {
	next := t.vars[t.NextState():]
	for s := range t.States {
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
	d, p := len(t.Disturbances), len(t.Setpoints)
	actions := t.vars[t.Action():t.Disturbance()]
	copy(t.vars, t.vars[t.NextState():t.NextSetpoint()])
	copy(t.vars[t.PrevAction():], actions)
	setScalars(t.vars[t.Disturbance():], t.in.Disturbance[step*d:][:d])
	setScalars(t.vars[t.Setpoint():], t.in.Setpoint[step*p:][:p])
	setScalars(t.vars[t.NextSetpoint():], t.in.Setpoint[(step+1)*p:][:p])
	for i := range actions {
		a, u := &t.space.actions[i], t.batch.line(step*len(actions) + i)[t.from:][:t.width]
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
}

// earn adds a step's reward to the totals, and returns the part that it left
// out because all rows share it. Where episodes can end, each reward counts by
// the chance of being alive to earn it.
func (t *tile) earn() (shared float64) {
	reward := t.stepReward()
	var ending []float32
	if t.done == nil {
		if ending = t.rollout.Ending(); ending == nil {
			t.mortal = false
			shared, reward.Offset = reward.Offset, 0
			kernel.Map2(kernel.Add, t.total, kernel.Of(t.total), reward.Arg())
			return shared
		}
	}
	t.mortal = true
	kernel.Select(t.term, t.alive, reward.Arg(), kernel.Arg{}) // a NaN after the end does no harm
	kernel.MulAdd(t.total, t.term, t.alive, t.total)
	if t.done != nil {
		ending = t.term
		kernel.Map(kernel.IsNonZero, ending, t.done.Eval(t.vars, t.rows).Arg())
	}
	kernel.Select(t.term, t.alive, kernel.Of(ending), kernel.Arg{})
	kernel.Map2(kernel.Mul, t.term, kernel.Of(t.term), kernel.Of(t.alive))
	kernel.Map2(kernel.Add, t.total, kernel.Of(t.total), kernel.Arg{X: t.term, Scale: float32(t.doneReward)})
	kernel.Map2(kernel.Add, t.alive, kernel.Of(t.alive), kernel.Arg{X: t.term, Scale: -1})
	return 0
}

func (t *tile) stepReward() formula.Vec {
	switch {
	case t.reward != nil:
		return t.reward.Eval(t.vars, t.rows)
	case t.function == nil:
		return t.rollout.Reward()
	}
	for row := range t.term {
		for i, v := range t.vars {
			t.scalar[i] = at(v, row)
		}
		for i := range t.space.actions { // undo float32, so that the function may compare values
			if values := t.space.actions[i].Values; len(values) > 0 {
				u, prev := &t.scalar[t.Action()+i], &t.scalar[t.PrevAction()+i]
				if *u = values[nearest(values, *u)]; t.vars[t.PrevAction()+i].X != nil {
					*prev = values[nearest(values, *prev)]
				}
			}
		}
		t.term[row] = float32(t.function(t.scalar))
	}
	return formula.Vec{X: t.term, Scale: 1}
}

// measureExcess counts steps after an episode's end too, or else ending it
// would be a way out of a limit.
func (t *tile) measureExcess(step int) {
	for _, l := range t.Limits {
		x, unit := t.vars[t.NextState()+l.State], l.Sign/t.model.Scale[l.State]
		bound := l.Bound(t.in.Setpoint[(step+1)*len(t.Setpoints):])
		x.Scale, x.Offset = unit*x.Scale, unit*(x.Offset-bound)
		kernel.Map2(kernel.Max, t.term, x.Arg(), kernel.Arg{})
		kernel.Map2(kernel.Add, t.over, kernel.Of(t.over), kernel.Of(t.term))
	}
}

// measureStray adds the squares of the states' distances from home, in spreads,
// over the horizon's last quarter. A rollout that has ended strays no more, and
// one that goes on strays a little at every step, so a goal is not put off.
func (t *tile) measureStray(step int) {
	const delay = 0.01
	kernel.Map2(kernel.Add, t.away, kernel.Of(t.away), kernel.Arg{X: t.alive, Scale: delay})
	if step < t.space.horizon*3/4 {
		return
	}
	for s, home := range t.in.Home {
		x := t.vars[t.NextState()+s]
		x.Scale, x.Offset = x.Scale/t.model.Scale[s], (x.Offset-home)/t.model.Scale[s]
		kernel.Map2(kernel.Mul, t.term, x.Arg(), kernel.Of(t.alive))
		kernel.MulAdd(t.away, t.term, t.term, t.away)
	}
}
