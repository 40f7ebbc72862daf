// Package plan chooses actions. It looks for the sequence a_1..a_T with the
// greatest
//
//	J = (1/N) Σ_i Σ_t r(s_t,i, a_t)    where s_t+1,i = f_i(s_t,i, a_t)
//
// over the N members f_i of a model. The scorer computes J, and adds state
// limits and caution to it. A search only proposes sequences, a file to each.
//
// Sequences are coded: every action runs from -1 to 1, whatever its bounds.
package plan

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

// An Input is all that is known at a decision, in the user's units.
type Input struct {
	Past        ensemble.Window // ends with the state now; that row's input is not read
	Offset      []float64       // [state]: the model's constant error; may be nil
	Home        []float64       // the state at which the episode began; may be nil
	Previous    []float64       // the action before this one
	Disturbance []float64       // [horizon][disturbance]
	Setpoint    []float64       // [horizon+1][setpoint]
	Seed        uint64
	Deadline    time.Time // zero for none
}

// A Plan is the best sequence found. Its slice is the Planner's.
type Plan struct {
	Actions []float64 // [horizon][action], in the user's units
	J       float64
	FirstJ  float64 // of the best sequence in the first batch
}

// ErrNoPlan means that the score of every candidate was NaN or infinite.
var ErrNoPlan = errors.New("no candidate plan has a finite score; check the reward and done formulas for a division by zero, or a log or root of a negative")

// A search proposes sequences to the scorer, which remembers the best. It
// starts from warm, the last plan moved on by a step.
type search interface {
	use(m Model) error // prepares for a new model, or refuses it
	improve(s *scorer, warm sequence)
	reset() // forgets earlier decisions
}

// A Planner makes one decision at a time, and allocates nothing in doing so.
type Planner struct {
	scorer *scorer
	search search
	warm   sequence
	fresh  bool // there is no last plan
	plan   Plan
}

// New returns a planner for a complete problem. Use gives it a model.
func New(p *problem.Problem, o *Objective, workers *pool.Pool) (*Planner, error) {
	sp := newSpace(p)
	pl := &Planner{
		scorer: newScorer(p.Planner, o, sp, workers), warm: sp.newSequence(), fresh: true,
		plan: Plan{Actions: make([]float64, sp.size())},
	}
	switch p.Planner.Kind {
	case "shooting":
		pl.search = newShooting(sp, p.Planner)
	case "cem":
		pl.search = newCEM(sp, p.Planner)
	case "mppi":
		pl.search = newMPPI(sp, p.Planner)
	case "ilqr":
		if err := suitsILQR(p, o); err != nil {
			return nil, err
		}
		pl.search = newILQR(sp, p.Planner, o)
	default:
		pl.search = newICEM(sp, p.Planner)
	}
	return pl, nil
}

// Use swaps the model, and keeps the last plan.
func (pl *Planner) Use(m Model) error {
	if err := pl.search.use(m); err != nil {
		return err
	}
	pl.scorer.use(m)
	return nil
}

// Reset forgets the last plan.
func (pl *Planner) Reset() {
	pl.fresh = true
	pl.search.reset()
}

// Plan returns the best sequence that it finds before the deadline.
func (pl *Planner) Plan(ctx context.Context, in *Input) (*Plan, error) {
	s := pl.scorer
	s.begin(ctx, in)
	if pl.fresh {
		s.space.rest(pl.warm)
	} else {
		s.space.shift(pl.warm)
	}
	pl.search.improve(s, pl.warm)
	if err := ctx.Err(); err != nil {
		pl.Reset()
		return nil, err
	}
	if math.IsInf(s.best.score, -1) {
		pl.Reset()
		return nil, ErrNoPlan
	}
	pl.fresh = false
	copy(pl.warm, s.best.sequence)
	s.space.decode(pl.plan.Actions, pl.warm, in.Previous)
	pl.plan.J, pl.plan.FirstJ = s.best.j, s.firstJ
	return &pl.plan, nil
}
