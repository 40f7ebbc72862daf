package plan

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/internal/model/nn"
)

// Equations advance a state x in place, under the actions and disturbances.
type Equations func(x, input []float64)

// A Simulator is Equations for several rows at once.
type Simulator func(x, input [][]float64)

// Exact plans on known equations, each of which is a member.
func Exact(states, inputs int, members ...Equations) Model {
	var simulators []Simulator
	for _, step := range members {
		simulators = append(simulators, func(x, input [][]float64) {
			for row := range x {
				step(x[row], input[row])
			}
		})
	}
	return Simulated(slices.Repeat([]float64{1}, states), inputs, simulators...)
}

// Simulated plans on simulators, each of which is a member. Scale holds a typical
// spread of each state.
func Simulated(scale []float64, inputs int, members ...Simulator) Model {
	states := len(scale)
	return Model{
		Members: len(members), Blocks: 1, Scale: scale,
		NewRollout: func(nn.Precision) Rollout {
			const rows = ensemble.MaxRows
			return &exact{
				members: members, sheet: newSheet(rows, states, inputs),
				now: kernel.Make(rows * states), before: kernel.Make(rows * states), origin: make([]float64, states),
			}
		},
		NewMarkov: func() Markov {
			one := newSheet(1, states, inputs)
			return &exactMarkov{func(member int) { one.advance(members[member], 1) }, one.x[0], one.input[0]}
		},
	}
}

// A sheet holds the rows that a simulator works on.
type sheet struct{ x, input, lentX, lentInput [][]float64 }

func newSheet(rows, states, inputs int) sheet {
	matrix := func(width int) [][]float64 {
		return slices.Collect(slices.Chunk(pool.Private[float64](rows*width), width))
	}
	return sheet{matrix(states), matrix(inputs), pool.Private[[]float64](rows), pool.Private[[]float64](rows)}
}

// advance steps the first so many rows. The simulator may write to a row, or replace it.
func (s *sheet) advance(step Simulator, rows int) {
	copy(s.lentX, s.x[:rows])
	copy(s.lentInput, s.input[:rows])
	step(s.lentX[:rows], s.lentInput[:rows])
	for row, x := range s.lentX[:rows] {
		copy(s.x[row], x)
	}
}

type exact struct {
	sheet
	members     []Simulator
	step        Simulator
	rows, used  int
	now, before []float32 // [state][row], less the origin
	origin      []float64
}

func (e *exact) Start(members []int, rows int, past ensemble.Window, _ []float64) {
	e.step, e.rows, e.used = e.members[members[0]], nn.Pad(rows), rows
	copy(e.origin, past.State[len(past.State)-len(e.origin):])
	for _, x := range e.x[:rows] {
		copy(x, e.origin)
	}
	clear(e.now)
}

func (e *exact) Step(input []formula.Vec, _ []float32) {
	e.now, e.before = e.before, e.now
	for row, values := range e.input[:e.used] {
		for i, v := range input {
			values[i] = at(v, row)
		}
	}
	e.advance(e.step, e.used)
	for row, x := range e.x[:e.used] {
		for s, origin := range e.origin {
			e.now[s*e.rows+row] = float32(x[s] - origin)
		}
	}
}

func (e *exact) Unfence(int, float64)                     {}
func (e *exact) Push(int, []float32)                      {}
func (e *exact) Confine(int)                              {}
func (e *exact) Scatter(input []formula.Vec, _ []float32) { e.Step(input, nil) }

func at(v formula.Vec, row int) float64 {
	if v.X == nil {
		return v.Offset
	}
	return v.Scale*float64(v.X[row]) + v.Offset
}

func (e *exact) State(s int) formula.Vec {
	return formula.Vec{X: e.now[s*e.rows:][:e.rows], Scale: 1, Offset: e.origin[s]}
}

func (e *exact) Markov(i int) formula.Vec { return e.State(i) }
func (e *exact) Reward() formula.Vec      { return formula.Vec{Offset: math.NaN()} }
func (e *exact) Ending() []float32        { return nil }

type exactMarkov struct {
	step     func(member int) // moves x on
	x, input []float64
}

func (e *exactMarkov) Size() (own, shared int) { return len(e.x), 0 }

func (e *exactMarkov) Load(x []float64, w ensemble.Window) { copy(x, w.State[len(w.State)-len(e.x):]) }

func (e *exactMarkov) Step(member int, x, input, _, next []float64) {
	copy(e.x, x)
	copy(e.input, input)
	e.step(member)
	copy(next, e.x)
}

// Jacobian takes central differences.
func (e *exactMarkov) Jacobian(member int, x, input, a, b []float64) {
	differentiate := func(by, into []float64) {
		clear(into[:len(e.x)*len(by)])
		for v := range by {
			for _, sign := range [...]float64{1, -1} {
				copy(e.x, x)
				copy(e.input, input)
				h := sign * 1e-6 * (1 + math.Abs(by[v]))
				by[v] += h
				e.step(member)
				for s, next := range e.x {
					into[s*len(by)+v] += next / (2 * h)
				}
			}
		}
	}
	differentiate(e.x, a)
	differentiate(e.input, b)
}
