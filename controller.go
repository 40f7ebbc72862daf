package wary

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/control/policy"
	"github.com/wary/wary/problem"
)

// The controller chooses actions: by planning if it has a model, else by the
// base policy, and by the fallback if either fails or a sensor has.
type controller struct {
	problem   *problem.Problem
	options   *Options
	functions *functions
	warn      warnFunc

	planner  *plan.Planner    // nil if the base policy is all there is
	base     *policy.Formulas // nil unless the problem has them
	random   *policy.Random
	fallback *policy.Formulas

	model  model // that the planner has
	input  plan.Input
	action []float64
	last   decision

	episode, starts int // of the last moment
}

// A decision is a Decision with the plan behind it, if one was made.
type decision struct {
	Decision
	plan    *plan.Plan
	novelty float64 // NaN on the true model
	planMS  float64
}

func newController(p *problem.Problem, o *Options, objective *plan.Objective, f *functions, workers *pool.Pool, warn warnFunc) (c *controller, err error) {
	c = &controller{
		problem: p, options: o, functions: f, warn: warn, action: make([]float64, len(p.Actions)), starts: -1,
		input: plan.Input{
			Offset:      make([]float64, len(p.States)),
			Disturbance: make([]float64, plan.LongestHorizon(p)*len(p.Disturbances)),
			Setpoint:    make([]float64, (plan.LongestHorizon(p)+1)*len(p.Setpoints)),
		},
	}
	if c.base, err = policy.Base(p, objective.Layout); err != nil {
		return nil, err
	}
	if c.fallback, err = policy.Fallback(p, objective.Layout); err != nil {
		return nil, err
	}
	if p.Learn.Random {
		c.random = policy.NewRandom(p, objective.Limits)
	}
	if p.Planner.Kind != "base" {
		c.planner, err = plan.New(p, objective, workers)
	} else if !c.hasBase() {
		err = bad.Input(`planner.kind = "base" needs learn.base`)
	}
	return c, err
}

func (c *controller) hasBase() bool {
	return c.functions.base != nil || c.base != nil || c.random != nil
}

// plans reports whether the controller would plan on m.
func (c *controller) plans(m model) bool { return c.planner != nil && m != nil }

// use hands the planner a model, unless it has that one.
func (c *controller) use(m model) error {
	if !c.plans(m) || m == c.model {
		return nil
	}
	if err := c.planner.Use(m.dynamics()); err != nil {
		return err
	}
	c.model = m
	return nil
}

// decide chooses the action for a moment. The model may be nil.
func (c *controller) decide(ctx context.Context, m model, now *moment) (decision, error) {
	c.last = decision{}
	if err := c.use(m); err != nil || now.ended && !c.options.ActAtEnd {
		return c.last, err
	}
	c.follow(now)
	source, why := Base, now.fault
	switch {
	case why != "":
	case c.plans(m):
		source, why = Planner, c.plan(ctx, now)
	default:
		why = c.followBase(now)
	}
	if err := ctx.Err(); err != nil {
		return c.last, err
	}
	if why != "" {
		if err := c.fallBack(now); err != nil {
			return c.last, fmt.Errorf("%w: %s, and %v", ErrNoAction, why, err)
		}
		source = Fallback
	}
	c.last.Action, c.last.Source, c.last.Reason = c.action, source, why
	return c.last, nil
}

// follow starts the planner over after a gap, and the random policy with each episode.
func (c *controller) follow(now *moment) {
	if c.planner != nil && now.Episode != c.episode {
		c.planner.Reset()
	}
	if c.random != nil && now.starts != c.starts {
		c.random.Reset(seed.Mix(c.options.Seed, seed.BasePolicy, now.steps))
	}
	c.episode, c.starts = now.Episode, now.starts
}

// plan writes a plan's first action, and returns why it cannot be trusted, if it cannot.
func (c *controller) plan(ctx context.Context, now *moment) (why string) {
	in, settings, began := &c.input, &c.problem.Planner, time.Now()
	if settings.Deadline > 0 {
		in.Deadline = began.Add(time.Duration(settings.Deadline * float64(time.Second)))
	}
	in.Seed, in.Previous, in.Home = seed.Mix(c.options.Seed, seed.Decision, now.steps), now.previous, now.home
	now.disturbances.preview(in.Disturbance, now.Step)
	now.setpoints.preview(in.Setpoint, now.Step)
	c.model.start(in, now)

	best, err := c.planner.Plan(ctx, in)
	if cause := c.functions.panicked.Swap(nil); cause != nil {
		c.warn(*cause)
		return *cause
	}
	if err != nil {
		return err.Error()
	}
	copy(c.action, best.Actions)
	d := &c.last
	d.plan, d.ExpectedReturn, d.novelty = best, best.J, c.model.novelty(now, c.action)
	if !math.IsNaN(d.novelty) {
		d.Novelty = d.novelty
	}
	d.planMS = time.Since(began).Seconds() * 1000
	if settings.MaxNovelty > 0 && d.Novelty > settings.MaxNovelty {
		return fmt.Sprintf("novelty is %.3g, above planner.max_novelty of %g", d.Novelty, settings.MaxNovelty)
	}
	return ""
}

// followBase writes the base policy's action, and returns why it cannot, if it cannot.
func (c *controller) followBase(now *moment) (why string) {
	switch {
	case c.functions.base != nil:
		want := c.functions.callBase(now.vars)
		if len(want) != len(c.action) || hasNaN(want) {
			return fmt.Sprintf("the base function returned %v for %d actions", want, len(c.action))
		}
		copy(c.action, want)
	case c.base != nil:
		if !c.base.Act(c.action, now.vars) {
			return "a formula of learn.base is not a number"
		}
	case c.random != nil:
		c.random.Act(c.action, now.State, now.Setpoint, now.previous)
	default:
		return "there is no model yet and no learn.base"
	}
	for i, want := range c.action {
		c.action[i] = plan.Allowed(&c.problem.Actions[i], want, now.previous[i])
	}
	return ""
}

// fallBack writes the fallback's action.
func (c *controller) fallBack(now *moment) error {
	switch {
	case c.fallback == nil:
		return errors.New("the actions have no fallback")
	case !c.fallback.Act(c.action, now.vars):
		return errors.New("the fallback's formula is not a number")
	}
	return nil
}
