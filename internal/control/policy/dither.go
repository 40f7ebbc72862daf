package policy

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/problem"
)

// Dither adds a test signal to another policy's actions: plus or minus its size,
// drawn afresh every few steps, for each action apart. Being independent of the
// plant, it shows the actions' effects even under feedback. It pauses while a
// state is near a limit or heads over one, and where it would break a constraint.
type Dither struct {
	problem   *problem.Problem
	objective *plan.Objective
	sizes     []float64
	horizon   int

	last, trend []float64 // [state]; last is empty at the start of an episode
	stride      []float64 // [state]: the largest recent step
	added       []float64 // [action]: what the signal came to at the last step
	vars        []float64
}

// NewDither returns the signal of learn.dither, or nil if there is none.
func NewDither(p *problem.Problem, o *plan.Objective) *Dither {
	d := &Dither{
		problem: p, objective: o, horizon: plan.UsualHorizon(p),
		trend: make([]float64, len(p.States)), stride: make([]float64, len(p.States)),
		added: make([]float64, len(p.Actions)), vars: make([]float64, o.Len()),
	}
	for _, a := range p.Actions {
		d.sizes = append(d.sizes, p.Learn.Dither[a.Name])
	}
	if slices.Max(d.sizes) == 0 {
		return nil
	}
	return d
}

// Spare leaves the marked actions without a signal, and gives the others theirs.
func (d *Dither) Spare(actions []bool) {
	for i, spared := range actions {
		if d.sizes[i] = d.problem.Learn.Dither[d.problem.Actions[i].Name]; spared {
			d.sizes[i] = 0
		}
	}
}

// Succeed takes over the memory of a signal with other settings.
func (d *Dither) Succeed(old *Dither) {
	d.last, d.trend, d.stride, d.added = old.last, old.trend, old.stride, old.added
}

// Reset forgets the last step.
func (d *Dither) Reset() {
	d.last = d.last[:0]
	clear(d.trend)
	clear(d.added)
}

// Hide returns a step's variables with the last signal taken out of the previous
// action. A controller that adds to that action would otherwise sum the signal up.
func (d *Dither) Hide(vars []float64) []float64 {
	copy(d.vars, vars)
	for i, v := range d.added {
		d.vars[d.objective.PrevAction()+i] -= v
	}
	return d.vars
}

// Add adds the signal to an action, and restrains the sum. The signal depends on
// the key and the count of rows alone.
func (d *Dither) Add(action, vars []float64, held []int, key uint64, row int) {
	o := d.objective
	state, setpoints, previous := vars[:o.Action()], vars[o.Setpoint():o.NextState()], vars[o.PrevAction():o.Len()]
	for s, was := range d.last {
		d.trend[s] += recency * (state[s] - was - d.trend[s])
		d.stride[s] = max(math.Abs(state[s]-was), 0.98*d.stride[s])
	}
	d.last = append(d.last[:0], state...)

	Restrain(d.problem, action, d.Hide(vars)[o.PrevAction():], held, setpoints)
	plain := d.added
	copy(plain, action)
	near := func(l plan.Limit) bool {
		return l.Excess(state, setpoints)+2*d.stride[l.State] > 0 || headsOver(l, state, setpoints, d.trend, d.horizon)
	}
	if !slices.ContainsFunc(o.Limits, near) {
		for i := range action {
			action[i] = InBounds(d.problem, i, plain[i]+d.signal(key, i, row), setpoints)
		}
		if d.breaks(action, vars) {
			copy(action, plain)
		}
	}
	Restrain(d.problem, action, previous, held, setpoints)
	for i, v := range action {
		d.added[i] = v - plain[i]
	}
}

func (d *Dither) signal(key uint64, action, row int) float64 {
	hold := min(max(d.horizon/4, 1), 10)
	bits := seed.Mix(key, action, row/hold)
	if len(d.problem.Actions[action].Values) > 0 && bits&6 != 0 {
		return 0 // a switch is a large signal, so it comes a quarter of the time
	}
	return d.sizes[action] * float64(2*int(bits&1)-1)
}

// breaks reports whether an action would break a constraint, were the states to stand still.
func (d *Dither) breaks(action, vars []float64) bool {
	o := d.objective
	copy(d.vars, vars)
	copy(d.vars[o.Action():], action)
	copy(d.vars[o.NextState():], vars[:o.Action()])
	copy(d.vars[o.NextSetpoint():], vars[o.Setpoint():o.NextState()])
	return slices.ContainsFunc(o.Constraints, func(c plan.Constraint) bool { return c.Excess(d.vars) > 0 })
}
