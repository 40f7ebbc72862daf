package dynamics

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/model/ensemble"
)

// A Workspace runs a model as the state-space system x' = f(x, input), on batches.
// x holds the states, and then the model's memory of earlier rows, if it has any.
// An input holds the actions, and then the disturbances.
//
// Rollout and Jacobian allocate nothing. A Workspace belongs to one goroutine, and a
// model may have any number.
type Workspace struct {
	model                *ensemble.Model
	markov               *ensemble.Markov
	size, states, inputs int
}

// NewWorkspace returns a workspace for the model.
func (m *Model) NewWorkspace() (*Workspace, error) {
	model, err := m.inner()
	if err != nil {
		return nil, err
	}
	p, markov := model.Problem(), model.NewMarkov()
	own, shared := markov.Size()
	markov.Follow(0, ensemble.Paths{}, 0, 0) // makes its room
	return &Workspace{model, markov, own + shared, len(p.States), len(p.Actions) + len(p.Disturbances)}, nil
}

// Size returns the length of x.
func (w *Workspace) Size() int { return w.size }

// Start returns x at the last of some consecutive rows, of which it reads only the
// state. It treats the rows as [Model.Predict] does.
func (w *Workspace) Start(rows ...Row) ([]float64, error) {
	if err := w.check(0); err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, bad.Input("a start needs at least one row")
	}
	past, err := lastRows(w.model, rows, false)
	if err != nil {
		return nil, err
	}
	x := make([]float64, w.size)
	w.markov.Load(x, past)
	return x, nil
}

// A Batch is some rollouts of equal length. The lengths of X and Input give the
// numbers of rollouts and of steps. No two slices may overlap.
type Batch struct {
	X     []float64 // [rollout][x]: the starts, which become the ends
	Input []float64 // [rollout][step][input]

	// The rest are [rollout][step][state], and each may be nil.
	Noise    []float64 // standard normal draws; without them, rollouts follow the member's mean
	State    []float64 // receives the state after each step; an angle is not wrapped
	Variance []float64 // receives the variance of each step's noise
}

// Rollout takes a batch through one member. It holds the states within their ranges.
// After an error, X may have moved part of the way.
func (w *Workspace) Rollout(member int, b Batch) error {
	if err := w.check(member); err != nil {
		return err
	}
	rollouts, err := count("X", b.X, w.size)
	if err != nil || rollouts == 0 && len(b.Input) == 0 {
		return err
	}
	steps, err := count("Input", b.Input, max(rollouts, 1)*w.inputs)
	if err != nil {
		return err
	}
	for i, values := range [...][]float64{b.Noise, b.State, b.Variance} {
		if values != nil && len(values) != rollouts*steps*w.states || rollouts == 0 {
			return bad.Input("%s has %d values, for %d rollouts of %d steps of %d states",
				[...]string{"Noise", "State", "Variance"}[i], len(values), rollouts, steps, w.states)
		}
	}
	if _, err := count("Noise", b.Noise, 1); err != nil {
		return err
	}
	if state := w.markov.Follow(member, ensemble.Paths(b), rollouts, steps); state != "" {
		return bad.Input("the equation of %s gives no number at a step of a rollout", state)
	}
	return nil
}

// Jacobian writes the derivatives of a member's next x at each of some points,
// before the ranges of the states apply.
//
//	x      [point][x]
//	input  [point][input]
//	a      [point][next x][x]
//	b      [point][next x][input]
func (w *Workspace) Jacobian(member int, x, input, a, b []float64) error {
	if err := w.check(member); err != nil {
		return err
	}
	n, m := w.size, w.inputs
	points, err := count("x", x, n)
	if err == nil {
		_, err = count("input", input, m)
	}
	if err != nil {
		return err
	}
	if len(input) != points*m || len(a) != points*n*n || len(b) != points*n*m {
		return bad.Input("input, a and b have %d, %d and %d values; for %d points they need %d, %d and %d",
			len(input), len(a), len(b), points, points*m, points*n*n, points*n*m)
	}
	for i := range points {
		w.markov.Jacobian(member, x[i*n:][:n], input[i*m:][:m], a[i*n*n:][:n*n], b[i*n*m:][:n*m])
		if state := w.markov.Undefined(); state != "" {
			return bad.Input("the equation of %s gives no number at point %d", state, i)
		}
	}
	return nil
}

func (w *Workspace) check(member int) error {
	switch {
	case w == nil || w.model == nil:
		return bad.Input("the workspace did not come from NewWorkspace")
	case member < 0 || member >= w.model.Members():
		return bad.Input("there is no member %d; the model has 0 to %d", member, w.model.Members()-1)
	}
	return nil
}

// count checks some values, and returns how many groups of a size they make.
func count(field string, values []float64, size int) (int, error) {
	if len(values)%size != 0 {
		return 0, bad.Input("%s has %d values, which is not a multiple of %d", field, len(values), size)
	}
	if i := slices.IndexFunc(values, wild); i >= 0 {
		return 0, bad.Input("%s[%d] is %g; values must be finite, and at most %g", field, i, values[i], ensemble.MaxValue)
	}
	return len(values) / size, nil
}

func wild(v float64) bool { return !(math.Abs(v) <= ensemble.MaxValue) }
