package problem

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/formula"
)

// A checker keeps the first fault that it finds.
type checker struct {
	*Problem
	dir    string         // from which tables' files are read
	layout formula.Layout // once the tables are
	fault  *fault
}

// check returns the first fault of a problem whose defaults are filled in. Each
// stage may rely on those before it.
func (p *Problem) check(dir string) *fault {
	c := &checker{Problem: p, dir: dir}
	for _, stage := range []func(){
		c.options, c.log, c.plant, c.names, c.variables, c.numbers, c.sizes, c.parameters, c.tables, c.parts,
		c.equations, c.formulas, c.constraints, c.fallbacks, c.base, c.dither, c.bus, c.storable,
	} {
		if stage(); c.fault != nil {
			break
		}
	}
	return c.fault
}

func (c *checker) require(holds bool, where place, format string, args ...any) bool {
	if !holds && c.fault == nil {
		c.fault = where.fault(format, args...)
	}
	return holds
}

func (c *checker) fail(where place, format string, args ...any) {
	c.require(false, where, format, args...)
}

// within also refuses NaN.
func (c *checker) within(where place, x, low, high float64) {
	if !(low <= x && x <= high) {
		c.fail(where, "must be from %s to %s, found %s", writeNumber(low), writeNumber(high), writeNumber(x))
	}
}

func (c *checker) finite(where place, xs ...float64) {
	for _, x := range xs {
		if !(math.Abs(x) <= maxMagnitude) {
			c.fail(where, "expected a finite number of size up to %g, found %s", maxMagnitude, writeNumber(x))
		}
	}
}

func (c *checker) options() {
	for _, o := range c.Problem.options() {
		if *o.value == "" || slices.Contains(o.valid, *o.value) {
			continue
		}
		hint := bad.Hint(*o.value, o.valid)
		if strings.HasPrefix(o.key, "log.") || o.key == "bus.byte_order" { // These are too short for a near spelling to mean anything.
			hint = "; choose from " + strings.Join(names(o.valid, quote), ", ")
		}
		c.fail(at(o.key), "unknown value %q%s", shorten(*o.value), hint)
	}
}

func (c *checker) plant() {
	const one = "a plant is one of task, command and gym; remove %s or this"
	p := c.Plant
	c.require(p.Command == nil || p.Task == "", at("plant.command"), one, "task")
	c.require(p.Gym == "" || p.Task == "", at("plant.gym"), one, "task")
	c.require(p.Gym == "" || p.Command == nil, at("plant.gym"), one, "command")
	c.require(p.Command == nil || p.Command[0] != "", at("plant.command"), "the first entry must name a program")
	c.require(p.Kwargs == nil || p.Gym != "", at("plant.kwargs"), "these go to a Gymnasium environment; set plant.gym or remove them")
}

func (c *checker) numbers() {
	c.within(at("step"), c.Step, 0, maxStep)
	if c.DoneReward != nil {
		c.finite(at("done_reward"), *c.DoneReward)
	}
	c.within(at("plant.timeout"), c.Plant.Timeout, 0, maxSeconds)
	c.within(at("plant.reset_timeout"), c.Plant.ResetTimeout, 0, maxSeconds)
	c.within(at("planner.smoothness"), c.Planner.Smoothness, 0, maxSmoothness)
	c.within(at("planner.deadline"), c.Planner.Deadline, 0, maxSeconds)
	c.within(at("planner.delay"), c.Planner.Delay, 0, maxStep)
	c.require(!(c.Planner.Delay > c.Step), at("planner.delay"), "must be at most step, which is %g s; a longer delay is a dead time, which a model learns", c.Step)
	c.within(at("planner.max_novelty"), c.Planner.MaxNovelty, 0, maxMagnitude)
	c.finite(at("planner.caution"), c.Planner.Caution)

	whole := func(key string, n, low, high int) {
		c.require(low <= n && n <= high, at(key), "must be from %d to %d, found %d", low, high, n)
	}
	unsetOrWhole := func(key string, n, high int) {
		if n != 0 {
			whole(key, n, 1, high)
		}
	}
	unsetOrWhole("plant.episode_steps", c.Plant.EpisodeSteps, maxSteps)
	whole("model.members", c.Model.Members, 1, maxMembers)
	c.require(len(c.Model.Hidden) <= maxLayers, at("model.hidden"), "there are %d layers; the limit is %d", len(c.Model.Hidden), maxLayers)
	for _, width := range c.Model.Hidden {
		whole("model.hidden", width, 1, maxWidth)
	}
	unsetOrWhole("model.history", c.Model.History, maxHistory)
	unsetOrWhole("planner.horizon", c.Planner.Horizon, maxHorizon)
	c.require(c.Planner.Value != "lqr" || c.Planner.Kind == "auto", at("planner.value"), `"lqr" needs kind = "auto", and the kind is %q`, c.Planner.Kind)
	unsetOrWhole("model.substeps", c.Model.Substeps, maxSubsteps)
	c.require(c.Planner.Value != "learned" || c.Planner.Kind != "ilqr", at("planner.value"), `"learned" needs a planner that samples, and the kind is "ilqr"`)
	if curiosity := c.Planner.Curiosity; curiosity != nil {
		c.within(at("planner.curiosity"), *curiosity, 0, maxCuriosity)
		c.require(*curiosity == 0 || c.Planner.Kind != "ilqr", at("planner.curiosity"), `needs a planner that samples, and the kind is "ilqr"`)
	}
	whole("planner.population", c.Planner.Population, 1, maxPopulation)
	whole("planner.iterations", c.Planner.Iterations, 1, maxIterations)
	c.require(1 <= c.Planner.Particles && c.Planner.Particles <= maxParticles, at("planner.particles"),
		"must be from 1 to %d once rounded up to a multiple of members, found %d", maxParticles, c.Planner.Particles)
	c.require(1 <= c.Planner.Hold && c.Planner.Hold <= c.longestHorizon(), at("planner.hold"),
		"must be from 1 to the horizon of %d steps, found %d", c.longestHorizon(), c.Planner.Hold)
	unsetOrWhole("learn.steps", c.Learn.Steps, maxSteps)
	whole("learn.base_steps", c.Learn.BaseSteps, 1, maxSteps)
	whole("learn.retrain_every", *c.Learn.RetrainEvery, 0, maxSteps)
	unsetOrWhole("learn.updates", c.Learn.Updates, maxSteps)
	whole("learn.max_rows", c.Learn.MaxRows, 1, maxRows)
}

func (c *checker) longestHorizon() int { return cmp.Or(c.Planner.Horizon, maxHorizon) }

// sizes bounds the products of settings that decide how much memory a run takes.
func (c *checker) sizes() {
	weights, width := 0, (len(c.States)+len(c.Actions)+len(c.Disturbances))*max(c.Model.History, 1)
	for _, next := range append(slices.Clone(c.Model.Hidden), 2*len(c.States)) {
		weights, width = weights+(width+1)*next, next
	}
	weights *= c.Model.Members
	c.require(weights <= maxWeights, at("model.hidden"),
		"the members would have %d weights in all, and the limit is %d; use fewer members, narrower layers or less history", weights, maxWeights)

	size := c.Planner.Population * cmp.Or(c.Planner.Horizon, usualHorizon) * max(len(c.Actions), 1)
	c.require(size <= maxPlanSize, at("planner.population"),
		"population × horizon × actions is %d, and the limit is %d; lower the population or the horizon", size, maxPlanSize)
	rollouts := c.Planner.Population * c.Planner.Particles
	c.require(rollouts <= maxRollouts, at("planner.population"),
		"population × particles is %d, and the limit is %d; lower one of them", rollouts, maxRollouts)
}
