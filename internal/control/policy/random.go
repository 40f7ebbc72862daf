package policy

import (
	"math"
	"math/rand/v2"

	"github.com/wary/wary/internal/base/lsq"
	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/problem"
)

// Random holds each action at a random level for a random time, from one step
// to the planner's horizon, so that both quick and slow responses show in the
// data. When a state is heading over a limit, it pushes the other way.
type Random struct {
	problem *problem.Problem
	actions []problem.Action
	limits  []plan.Limit
	horizon int
	rng     *rand.Rand

	level []float64
	left  []int // steps until each level is drawn again

	// Which way an action moves a state is not given, so each limit has a
	// regression of its state's change on the recent actions and on itself.
	steps       int
	first, last []float64 // [state]
	trend       []float64 // [state]: recent change in a step
	rest, push  []float64 // [action]: the first action, and the recent ones less that, in ranges
	effects     []*lsq.System
	x           []float64
}

// NewRandom returns the policy for a complete problem. Reset it before use.
func NewRandom(p *problem.Problem, limits []plan.Limit) *Random {
	a, s := len(p.Actions), len(p.States)
	return &Random{
		problem: p, actions: p.Actions, limits: limits, horizon: plan.UsualHorizon(p),
		level: make([]float64, a), left: make([]int, a), rest: make([]float64, a), push: make([]float64, a),
		first: make([]float64, s), last: make([]float64, s), trend: make([]float64, s), x: make([]float64, a+2),
	}
}

// Reset starts an episode.
func (r *Random) Reset(seed uint64) {
	r.rng, r.steps, r.effects = rand.New(rand.NewPCG(seed, 0)), 0, nil
	clear(r.left)
	clear(r.trend)
	clear(r.push)
	for range r.limits {
		r.effects = append(r.effects, lsq.New(len(r.x), 1))
	}
}

// Act writes the level that each action should move towards.
func (r *Random) Act(action, state, setpoint, previous []float64) {
	r.watch(state, setpoint, previous)
	for i := range r.actions {
		if r.left[i]--; r.left[i] <= 0 {
			r.draw(i, setpoint)
		}
	}
	copy(action, r.level)
	for k, l := range r.limits {
		if headsOver(l, state, setpoint, r.trend, r.horizon) {
			r.backOff(action, setpoint, k)
		}
	}
}

// headsOver reports whether a state is past a limit, or on its present trend soon will be.
func headsOver(l plan.Limit, state, setpoint, trend []float64, horizon int) bool {
	lookahead := float64(horizon) * 0.6
	return l.Excess(state, setpoint)+lookahead*max(l.Sign*trend[l.State], 0) > 0
}

// recency is the weight of the last step in a trend.
const recency = 0.3

func (r *Random) draw(i int, setpoint []float64) {
	a := &r.actions[i]
	low, high := r.problem.ActionRange(i, setpoint)
	if r.level[i] = low + (high-low)*r.rng.Float64(); len(a.Values) > 0 {
		r.level[i] = a.Values[r.rng.IntN(len(a.Values))]
	}
	r.left[i] = int(math.Pow(float64(r.horizon+1), r.rng.Float64()))
	if a.MaxChange > 0 { // time to get there
		r.left[i] += int(min((high-low)/a.MaxChange/3, 1e6))
	}
}

func (r *Random) watch(state, setpoint, previous []float64) {
	if r.steps++; r.steps == 1 {
		copy(r.first, state)
		copy(r.last, state)
		copy(r.rest, previous)
		return
	}
	for i := range r.actions {
		if low, high := r.problem.ActionRange(i, setpoint); high > low {
			r.push[i] += recency * ((previous[i]-r.rest[i])/(high-low) - r.push[i])
		}
	}
	copy(r.x, r.push)
	for k, l := range r.limits {
		// The small constant favours the plant having been at rest when it started.
		r.x[len(r.push)], r.x[len(r.push)+1] = r.last[l.State]-r.first[l.State], 0.01
		r.effects[k].Add(r.x, []float64{state[l.State] - r.last[l.State]})
	}
	for s, v := range state {
		r.trend[s] += recency * (v - r.last[s] - r.trend[s])
	}
	copy(r.last, state)
}

// backOff sends each action to the end of its range that eases limit k.
func (r *Random) backOff(action, setpoint []float64, k int) {
	const fewest = 3
	if r.steps <= fewest {
		return
	}
	effect := r.effects[k].Solve(len(r.x), 1e-3)
	for i := range action {
		low, high := r.problem.ActionRange(i, setpoint)
		if towards := r.limits[k].Sign * effect.At(i, 0); towards > 0 {
			action[i] = low
		} else if towards < 0 {
			action[i] = high
		}
		r.left[i] = 0
	}
}
