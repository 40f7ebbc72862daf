package plan

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/internal/model/ensemble"
)

// Equations advance a state x in place, under the actions and disturbances.
type Equations func(x, input []float64)

// Exact plans on known equations, each of which is a member.
func Exact(states, inputs int, members ...Equations) Model {
	fresh := func() *exact {
		e := &exact{members: members, x: make([]float64, states*ensemble.MaxRows), origin: make([]float64, states), input: make([]float64, inputs)}
		e.now, e.before = kernel.Make(len(e.x)), kernel.Make(len(e.x))
		return e
	}
	return Model{
		Members: len(members), Blocks: 1, Scale: slices.Repeat([]float64{1}, states),
		NewRollout: func(bool) Rollout { return fresh() },
		NewMarkov:  func() Markov { return &exactMarkov{members, make([]float64, states), make([]float64, inputs)} },
	}
}

type exact struct {
	members     []Equations
	step        Equations
	rows        int
	x           []float64 // [row][state]
	now, before []float32 // [state][row], less the origin
	origin      []float64
	input       []float64
}

func (e *exact) Start(members []int, rows int, past ensemble.Window, _ []float64) {
	e.step, e.rows = e.members[members[0]], rows
	copy(e.origin, past.State[len(past.State)-len(e.origin):])
	for row := range rows {
		copy(e.x[row*len(e.origin):], e.origin)
	}
	clear(e.now)
}

func (e *exact) Step(input []formula.Vec, _ []float32) {
	e.now, e.before = e.before, e.now
	for row := range e.rows {
		for i, v := range input {
			e.input[i] = at(v, row)
		}
		x := e.x[row*len(e.origin):][:len(e.origin)]
		e.step(x, e.input)
		for s, v := range x {
			e.now[s*e.rows+row] = float32(v - e.origin[s])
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
	members  []Equations
	x, input []float64
}

func (e *exactMarkov) Size() (own, shared int) { return len(e.x), 0 }

func (e *exactMarkov) Load(x []float64, w ensemble.Window) { copy(x, w.State[len(w.State)-len(e.x):]) }

func (e *exactMarkov) Step(member int, x, input, _, next []float64) {
	copy(next, x[:len(e.x)])
	copy(e.input, input)
	e.members[member](next[:len(e.x)], e.input)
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
				e.members[member](e.x, e.input)
				for s, next := range e.x {
					into[s*len(by)+v] += next / (2 * h)
				}
			}
		}
	}
	differentiate(e.x, a)
	differentiate(e.input, b)
}
