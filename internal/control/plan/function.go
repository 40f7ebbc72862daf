package plan

import "github.com/wary/wary/internal/input/formula"

// An expression is a formula, or a function that takes its place.
type expression interface {
	Eval(vars []float64) float64
	Uses(slot int) bool
	HasSlope(slots func(slot int) bool) bool
}

// A function is Go code of the Layout's slots, so it may read any of them.
type function func(vars []float64) float64

func (f function) Eval(vars []float64) float64 { return f(vars) }
func (function) Uses(int) bool                 { return true }
func (function) HasSlope(func(int) bool) bool  { return true }

// A terminalFunction reads only what is known before an action is chosen.
type terminalFunction struct {
	function
	objective *Objective
}

func (f terminalFunction) Uses(slot int) bool {
	kind, _ := f.objective.variable(slot)
	return kind != actionNow && kind != stateAfter
}

// Replace puts functions in the place of the done and terminal formulas, where they
// are not nil. It comes before the objective's first use.
func (o *Objective) Replace(done, terminal func(vars []float64) float64) {
	if done != nil {
		o.done = function(done)
	}
	if terminal != nil {
		o.terminal = terminalFunction{terminal, o}
	}
}

// rewardExpression returns the reward's formula or function, of which there must be one.
func (o *Objective) rewardExpression() expression {
	if o.reward != nil {
		return o.reward
	}
	return function(o.function)
}

// An evaluator gives an expression's value in each of a tile's rows.
type evaluator interface {
	Eval(vars []formula.Vec, rows int) formula.Vec
}

// newEvaluator returns nil for no expression.
func (t *tile) newEvaluator(e expression, rows int) evaluator {
	switch e := e.(type) {
	case *formula.Formula:
		return e.NewBatch(rows, t.reward)
	case nil:
		return nil
	}
	return rowByRow{t, e.Eval, make([]float32, rows)}
}

// rowByRow calls a function for each row.
type rowByRow struct {
	tile   *tile
	f      function
	values []float32
}

func (r rowByRow) Eval(vars []formula.Vec, rows int) formula.Vec {
	o, actions, scalar := r.tile.objective, r.tile.scorer.space.actions, r.tile.scalar
	for row := range rows {
		for i, v := range vars {
			scalar[i] = at(v, row)
		}
		for i := range actions { // undo float32, so that the function may compare values
			if values := actions[i].Values; len(values) > 0 {
				u, prev := &scalar[o.Action()+i], &scalar[o.PrevAction()+i]
				if *u = values[nearest(values, *u)]; vars[o.PrevAction()+i].X != nil {
					*prev = values[nearest(values, *prev)]
				}
			}
		}
		r.values[row] = float32(r.f(scalar))
	}
	return formula.Vec{X: r.values[:rows], Scale: 1}
}
