// Package plan chooses actions. It looks for the sequence a_1..a_T with the
// greatest
//
//	J = (1/N) Σ_i Σ_t r(s_t,i, a_t)    where s_t+1,i = f_i(s_t,i, a_t)
//
// over the N members f_i of a model. The scorer computes J, and adds the other
// terms of terms.go to it. A search only proposes sequences, a file to each. The
// default, auto.go, draws on a refiner, a regulator and a pricer of stores.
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
	Starts      []float64       // [member][state]: how far from the state now each member starts; may be nil
	Home        []float64       // the state at which the episode began; may be nil
	Previous    []float64       // the action before this one
	Held        []int           // the steps for which each has had that value; nil for long enough
	Disturbance []float64       // [step][disturbance], for the horizon or longer
	Setpoint    []float64       // [step][setpoint], for one step more
	Seed        uint64
	Deadline    time.Time // zero for none
}

// A Plan is the best sequence found. Its slice is the Planner's.
type Plan struct {
	Actions []float64 // [horizon][action], in the user's units
	J       float64
	FirstJ  float64 // of the best sequence in the first batch
	Tied    bool    // every sequence that was tried did equally well
}

// ErrNoPlan means that the score of every candidate was NaN or infinite.
var ErrNoPlan = errors.New("no candidate plan has a finite score; check the reward and done formulas for a division by zero, or a log or root of a negative")

// A search proposes sequences to the scorer, which remembers the best. It
// starts from warm, the last plan moved on by a step. It serves one scorer, and
// so one model.
type search interface {
	improve(warm sequence)
	reset() // forgets earlier decisions
}

// A Planner makes one decision at a time, and allocates nothing in doing so.
type Planner struct {
	problem   *problem.Problem
	objective *Objective
	pool      *pool.Pool
	outside   func(*Outside) []float64 // in place of the problem's search; may be nil

	fixed    []bool // [action]; may be nil
	examined int    // the rows behind the last model on which a set horizon was checked

	horizon Horizon
	scorer  *scorer
	search  search
	landing *landing // nil unless there is a delay
	lent    *Outside // to the outside search; nil if there is none
	warm    sequence
	fresh   bool // there is no last plan
	plan    Plan
	paths   Paths
}

// New returns a planner for a complete problem. Use gives it a model.
func New(p *problem.Problem, o *Objective, workers *pool.Pool) (*Planner, error) {
	if p.Planner.Kind == "ilqr" {
		if err := suitsILQR(p, o); err != nil {
			return nil, err
		}
	}
	return &Planner{problem: p, objective: o, pool: workers, horizon: Horizon{Steps: UsualHorizon(p)}, fresh: true}, nil
}

func newSearch(s *scorer) (search, error) {
	switch s.settings.Kind {
	case "shooting":
		return newShooting(s), nil
	case "cem":
		return newCEM(s), nil
	case "mppi":
		return newMPPI(s), nil
	case "ilqr":
		return newILQR(s)
	case "icem":
		return newICEM(s), nil
	}
	if s.model.guide.Active() {
		return thrifty{newICEM(s)}, nil
	}
	return newAuto(s), nil
}

// Use swaps the model, and keeps the last plan. If it refuses the model, it
// keeps the old one.
func (pl *Planner) Use(m Model) error {
	horizon := HorizonFor(pl.problem, pl.objective, m)
	if pl.problem.Planner.Horizon > 0 && m.fitted != nil && m.fitted.Training().Rows >= 2*pl.examined {
		horizon.Warning, pl.examined = examineHorizon(pl.problem, pl.objective, m, true).Warning, m.fitted.Training().Rows
	}
	sp := newSpace(pl.problem, horizon.Steps)
	sp.fix(pl.fixed)
	s := newScorer(pl.objective, sp, m, horizon.deadTime, pl.pool)
	search, err := newSearch(s)
	if err != nil {
		return err
	}
	if pl.outside != nil {
		pl.lent = newOutside(s, pl.outside)
		search = pl.lent
	}
	if m.guide.Active() {
		search = newGuided(s, search)
	}
	warm := sp.newSequence()
	if !pl.fresh {
		sp.inherit(pl.scorer.space, warm, pl.warm)
	}
	pl.horizon, pl.scorer, pl.search, pl.warm = horizon, s, search, warm
	if pl.problem.Planner.Delay > 0 {
		pl.landing = newLanding(s)
	}
	pl.plan.Actions = make([]float64, sp.size())
	return nil
}

// Fix marks the actions that something else moves, from the next Use. Plans hold
// each at its previous value, as they would a disturbance.
func (pl *Planner) Fix(actions []bool) { pl.fixed = actions }

// Succeed goes on from the last plan of a planner with other settings. It comes after Use.
func (pl *Planner) Succeed(old *Planner) {
	if pl.scorer != nil && old != nil && !old.fresh {
		pl.scorer.space.inherit(old.scorer.space, pl.warm, old.warm)
		pl.fresh = false
	}
}

// Horizon returns how far plans on the present model look ahead.
func (pl *Planner) Horizon() Horizon { return pl.horizon }

// Reset forgets the last plan.
func (pl *Planner) Reset() {
	if pl.fresh = true; pl.search != nil {
		pl.search.reset()
	}
}

// Plan returns the best sequence that it finds before the deadline.
func (pl *Planner) Plan(ctx context.Context, in *Input) (*Plan, error) {
	s := pl.scorer
	if pl.landing != nil {
		in = pl.landing.at(s, in, pl.problem.Planner.Delay/pl.problem.Step)
	}
	s.space.begin(in, pl.warm)
	s.begin(ctx, in)
	if pl.fresh {
		s.space.rest(pl.warm)
	} else {
		s.space.shift(pl.warm)
	}
	pl.search.improve(pl.warm)
	if err := ctx.Err(); err != nil {
		pl.Reset()
		return nil, err
	}
	if o := pl.lent; o != nil && o.err != nil {
		pl.Reset()
		return nil, o.err
	}
	if math.IsInf(s.best.score, -1) {
		pl.Reset()
		return nil, ErrNoPlan
	}
	pl.fresh = false
	copy(pl.warm, s.best.sequence)
	s.space.decode(pl.plan.Actions, pl.warm)
	pl.plan.J, pl.plan.FirstJ, pl.plan.Tied = s.best.j, s.firstJ, s.tied()
	return &pl.plan, nil
}
