// Package greybox fits the parameters of known equations to a log.
//
// It is a prediction-error method (Ljung, System Identification, chapters 4.3 and
// 7): the equations run as an observer, whose gains are fitted with the parameters.
// The gains come out near 1 where the plant is disturbed and near 0 where the
// sensors are noisy, so neither kind of noise biases the result, and nor does feedback.
//
// Equations that are only roughly right serve better if they are fitted to the
// whole log in one run, with no corrections. That fit is taken where it is
// significantly better and no controller is at work.
package greybox

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/problem"
)

// A Task is a fit to be made.
type Task struct {
	Problem *problem.Problem // complete, with as many members as are wanted
	System  *formula.System  // of the problem
	Data    *series.Data

	Previous []float64 // the parameters of an earlier fit, from which to go on; may be nil
	Seed     uint64
	Pool     *pool.Pool

	// Answers reports whether the actions in d answer the errors of some
	// predictions, [transition][state].
	Answers func(d *series.Data, errors []float64) bool
}

// A Result holds the fitted parameters, in the problem's order.
type Result struct {
	Best      []float64
	Members   [][]float64  // a draw from the posterior for each
	Intervals [][2]float64 // 90%

	// Data is the task's, with the observer's estimates wherever a known
	// state lacks a reading.
	Data *series.Data
}

// Fit makes the fit. Its only error is the context's.
func Fit(ctx context.Context, t Task) (*Result, error) {
	f := newFit(ctx, &t)
	starts := [][]float64{t.Previous}
	if t.Previous == nil {
		starts = f.firstGuesses()
	}
	best := f.search(starts)
	if run, ok := f.freeRun(best, starts); ok {
		f, best = f.uncorrected(), run
	}
	floats.Mul(best.variance, f.redundancy(best))
	f.minimise(best, false)
	r := &Result{Best: best.shared[:f.parameters], Intervals: f.intervals(best), Members: f.draws(best), Data: f.estimates(best)}
	return r, ctx.Err()
}

// search minimises from each of some parameters, and returns the best result. A
// later one must be plainly better than an earlier.
func (f *fit) search(starts [][]float64) *point {
	const plainly = 3 // nats
	found := make([]*point, len(starts))
	f.Pool.Do(len(starts), pool.Func(func(_, i int) {
		own := f.fork()
		found[i] = own.pointAt(starts[i])
		own.minimise(found[i], true)
	}))
	best := found[0]
	for _, p := range found {
		if f.misfit(p) < f.misfit(best)-plainly {
			best = p
		}
	}
	return best
}

// firstGuesses returns the stated values, and the most promising of some others.
func (f *fit) firstGuesses() [][]float64 {
	const tried, kept = 32, 3
	var stated []float64
	for _, u := range f.shared[:f.parameters] {
		stated = append(stated, u.center)
	}
	if stated == nil {
		return [][]float64{nil}
	}
	rng := f.random(0)
	points := make([]*point, tried)
	for i := range points {
		values := make([]float64, f.parameters)
		for j := range values {
			values[j] = f.shared[j].somewhere(rng.Float64())
		}
		points[i] = f.pointAt(values)
	}
	slices.SortStableFunc(points, func(a, b *point) int { return cmp.Compare(f.misfit(a), f.misfit(b)) })
	guesses := [][]float64{stated}
	for _, p := range points[:kept] {
		guesses = append(guesses, p.shared[:f.parameters])
	}
	return guesses
}

// freeRun fits the equations with no corrections, and reports whether to prefer that.
func (f *fit) freeRun(observed *point, starts [][]float64) (*point, bool) {
	const unexplained = 0.25 // the most of a state's variance, or else the run has lost track
	hasResidual := slices.ContainsFunc(f.Problem.States, func(s problem.State) bool { return s.Residual })
	if f.parameters == 0 || hasResidual || f.Answers(f.data, f.surprises(observed)) {
		return nil, false
	}
	free := f.uncorrected()
	held := free.fork()
	held.frozen = true
	before := held.pointAt(observed.shared[:f.parameters])
	held.minimise(before, true)
	after := free.search(append([][]float64{before.shared}, starts...))

	// If the equations were right, each state's gain would be at most chi-squared, with a
	// degree for each parameter. One upset shows in them all, so they do not add up.
	var gain, states float64
	for s, errors := range free.errors(after) {
		if len(errors) == 0 {
			continue
		}
		if after.variance[s] > unexplained*f.spread[s]*f.spread[s] {
			return nil, false
		}
		gain += float64(len(errors)) / persistence(errors) * math.Log(before.variance[s]/after.variance[s])
		states++
	}
	degrees := float64(f.parameters)
	return after, gain/states > degrees+3*math.Sqrt(2*degrees)
}
