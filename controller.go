package wary

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/control/policy"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

// The controller chooses actions: by planning if it has a model, else by the
// base policy, and by the fallback if either fails or a sensor has.
type controller struct {
	problem   *problem.Problem
	options   *Options
	functions *functions
	journal   *journal

	planner  *plan.Planner    // nil if the base policy is all there is
	base     *policy.Formulas // nil unless the problem has them
	random   *policy.Random
	dither   *policy.Dither
	fallback *policy.Fallback

	model  model // that the planner has
	input  plan.Input
	action []float64
	last   decision
	fixed  []bool // [action]: plans take it to stand still
	easing []bool // [action]: it has just been taken over, so even the fallback keeps to max_change

	restarts, starts int  // of the last moment
	ties             int  // plans in succession at which all tied
	slow             int  // plans in succession that took much of a step
	horizon          int  // as last announced
	warned           bool // of the horizon
}

// A decision is a Decision with the plan behind it, if one was made.
type decision struct {
	Decision
	plan    *plan.Plan
	novelty float64 // NaN on the true model
	planMS  float64
}

func newController(p *problem.Problem, o *Options, objective *plan.Objective, f *functions, workers *pool.Pool, j *journal) (c *controller, err error) {
	c = &controller{
		problem: p, options: o, functions: f, journal: j, dither: policy.NewDither(p, objective), action: make([]float64, len(p.Actions)), starts: -1,
		fixed: make([]bool, len(p.Actions)), easing: make([]bool, len(p.Actions)),
		input: plan.Input{
			Offset:      make([]float64, len(p.States)),
			Disturbance: make([]float64, plan.LongestHorizon(p)*len(p.Disturbances)),
			Setpoint:    make([]float64, (plan.LongestHorizon(p)+1)*len(p.Setpoints)),
		},
	}
	if c.base, err = policy.Base(p, objective.Layout); err != nil {
		return nil, err
	}
	if c.fallback, err = policy.NewFallback(p, objective.Layout); err != nil {
		return nil, err
	}
	if p.Learn.Random {
		c.random = policy.NewRandom(p, objective.Limits)
	}
	if c.dither != nil && !c.hasBase() {
		return nil, bad.Input("learn.dither is added to the base policy, and there is none; give your own controller's formulas as learn.base")
	}
	if p.Planner.Kind != "base" {
		c.planner, err = plan.New(p, objective, workers)
	} else if !c.hasBase() {
		err = bad.Input(`planner.kind = "base" needs learn.base`)
	}
	if c.planner != nil && o.Search != nil {
		c.planner.SearchWith(f.callSearch)
	}
	return c, err
}

func (c *controller) hasBase() bool {
	return c.options.Base != nil || c.base != nil || c.random != nil
}

// plans reports whether the controller would plan on m.
func (c *controller) plans(m model) bool { return c.planner != nil && m != nil }

// lacks says why only the fallback could act, or returns "".
func (c *controller) lacks(m model, finding string) string {
	switch {
	case c.plans(m) || c.hasBase():
		return ""
	case finding != "":
		return refusal(finding)
	}
	return "there is no model yet and no learn.base"
}

// looksAhead returns the steps in a plan.
func (c *controller) looksAhead() int {
	if c.planner == nil {
		return plan.UsualHorizon(c.problem)
	}
	return c.planner.Horizon().Steps
}

// use hands the planner a model, unless it has that one.
func (c *controller) use(m model) error {
	if !c.plans(m) || m == c.model {
		return nil
	}
	c.planner.Fix(c.fixed)
	if err := c.planner.Use(m.dynamics()); err != nil {
		return err
	}
	c.model = m
	c.announce(c.planner.Horizon())
	return nil
}

// announce says what horizon was chosen, unless it is much as before, and warns
// of one that was set too short.
func (c *controller) announce(h plan.Horizon) {
	if h.Reason != "" && (4*h.Steps > 5*c.horizon || 5*h.Steps < 4*c.horizon) {
		c.horizon = h.Steps
		c.journal.log.Info(h.Reason)
	}
	if h.Warning != "" && !c.warned {
		c.warned = true
		c.journal.warn(h.Warning)
	}
}

// decide chooses the action for a moment. The model may be nil, as it is if
// there is a finding against the latest.
func (c *controller) decide(ctx context.Context, m model, finding string, now *moment) (decision, error) {
	if c.dither != nil && (c.last.Source != Base || now.first) {
		c.dither.Reset()
	}
	c.last = decision{}
	c.divide(now.advisory)
	if err := c.use(m); err != nil || now.ended && !c.options.ActAtEnd {
		return c.last, err
	}
	c.follow(now)
	source, why := Base, now.veto
	switch {
	case why != "":
	case c.plans(m):
		source, why = Planner, c.plan(ctx, now)
	case c.hasBase():
		why = c.followBase(now)
	default:
		why = c.lacks(m, finding)
	}
	if err := ctx.Err(); err != nil {
		return c.last, err
	}
	if why == "" {
		policy.Restrain(c.problem, c.action, now.previous, now.held, now.setpoint)
	} else if err := c.fallback.Act(c.action, now.vars, now.unusable); err == nil {
		source = Fallback
	} else if slices.Contains(now.advisory, false) {
		return c.last, fmt.Errorf("%w: %s, and %v", ErrNoAction, why, err)
	} else {
		c.last.Source, c.last.Reason = None, why
		return c.last, nil
	}
	c.ease(source, now)
	c.last.Action, c.last.Source, c.last.Reason = c.action, source, why
	return c.last, nil
}

// divide has plans leave the advisory actions alone, unless all are advisory.
func (c *controller) divide(advisory []bool) {
	mixed := slices.Contains(advisory, false)
	for i, advised := range advisory {
		if c.easing[i] = c.easing[i] || advised; c.fixed[i] != (advised && mixed) {
			c.fixed[i], c.model = !c.fixed[i], nil
		}
	}
	if c.dither != nil {
		c.dither.Spare(advisory)
	}
}

// ease makes a takeover bumpless even if it is the fallback that takes over.
func (c *controller) ease(source Source, now *moment) {
	for i, want := range c.action {
		if c.easing[i] && !now.advisory[i] {
			c.action[i] = policy.Restrained(c.problem, i, want, now.previous[i], now.held[i], now.setpoint)
			c.easing[i] = source == Fallback && c.action[i] != want
		}
	}
}

// follow starts the planner over after a gap, and the random policy with each episode.
func (c *controller) follow(now *moment) {
	if c.planner != nil && now.restarts != c.restarts {
		c.planner.Reset()
	}
	if c.random != nil && now.starts != c.starts {
		c.random.Reset(seed.Mix(c.options.Seed, seed.BasePolicy, now.steps))
	}
	c.restarts, c.starts = now.restarts, now.starts
}

// plan writes a plan's first action, and returns why it cannot be trusted, if it cannot.
func (c *controller) plan(ctx context.Context, now *moment) (why string) {
	in, settings, began := &c.input, &c.problem.Planner, time.Now()
	if settings.Deadline > 0 {
		in.Deadline = began.Add(time.Duration(settings.Deadline * float64(time.Second)))
	}
	in.Seed, in.Previous, in.Held, in.Home = seed.Mix(c.options.Seed, seed.Decision, now.steps), now.previous, now.held, now.home
	now.disturbances.preview(in.Disturbance, now.step)
	now.setpoints.preview(in.Setpoint, now.step)
	c.model.start(in, now)

	best, err := c.planner.Plan(ctx, in)
	if cause := c.functions.panicked.Swap(nil); cause != nil {
		c.journal.warn(*cause)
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
	if d.Tied = best.Tied; now.showPlan {
		d.Plan = c.show(best)
	}
	c.watchTies(now)
	c.watchDelay()
	if settings.MaxNovelty > 0 && d.Novelty > settings.MaxNovelty {
		return fmt.Sprintf("novelty is %.3g, above planner.max_novelty of %g", d.Novelty, settings.MaxNovelty)
	}
	return ""
}

// show copies out a plan with its predicted paths.
func (c *controller) show(best *plan.Plan) *Plan {
	rows := func(values []float64, width int) [][]float64 {
		values = slices.Clone(values)
		for i, v := range values { // the band of an unstable plant may overflow
			if values[i] = min(max(v, -ensemble.MaxValue), ensemble.MaxValue); math.IsNaN(v) {
				values[i] = ensemble.MaxValue
			}
		}
		return slices.Collect(slices.Chunk(values, width))
	}
	paths, states := c.planner.Paths(), len(c.problem.States)
	return &Plan{rows(best.Actions, len(c.action)), rows(paths.Mean, states), rows(paths.Low, states), rows(paths.High, states)}
}

func (c *controller) watchTies(now *moment) {
	const lasting = 5
	if c.ties++; !c.last.Tied {
		c.ties = 0
	}
	if c.ties == lasting {
		c.journal.warn("every plan ties, so the planner has no reason to prefer any action; the reward may be flat within the horizon", "step", now.step)
	}
}

// watchDelay says, once, that decisions take so long that plans should allow for it.
func (c *controller) watchDelay() {
	const lasting = 20
	p, seconds := c.problem, c.last.planMS/1000
	if c.slow == lasting || p.Step == 0 || p.Planner.Delay > 0 || simulates(p) {
		return
	}
	if c.slow++; seconds < p.Step/4 {
		c.slow = 0
	} else if c.slow == lasting {
		c.journal.log.Info(fmt.Sprintf("a decision takes %.2g s of a step of %g s; if the plant moves on meanwhile, set planner.delay", seconds, p.Step))
	}
}

// followBase writes the base policy's action, and returns why it cannot, if it cannot.
func (c *controller) followBase(now *moment) (why string) {
	vars := now.vars
	if c.dither != nil {
		vars = c.dither.Hide(vars)
	}
	switch {
	case c.options.Base != nil:
		want := c.functions.callBase(vars)
		if len(want) != len(c.action) || hasNaN(want) {
			return fmt.Sprintf("the base function returned %v for %d actions", want, len(c.action))
		}
		copy(c.action, want)
	case c.base != nil && c.base.Reads(now.unread):
		copy(c.action, now.previous) // until there is a first reading
	case c.base != nil:
		if !c.base.Act(c.action, vars) {
			return "a formula of learn.base is not a number"
		}
	default:
		c.random.Act(c.action, now.state, now.setpoint, now.previous)
	}
	if c.dither != nil {
		c.dither.Add(c.action, now.vars, now.held, seed.Mix(c.options.Seed, seed.BasePolicy), now.row)
	}
	return ""
}
