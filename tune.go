package wary

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/control/tuning"
	"github.com/wary/wary/internal/input/screen"
	"github.com/wary/wary/problem"
)

// Problem returns the complete problem that is in force, which must not be changed.
func (a *Agent) Problem() *problem.Problem { return a.problem }

// Tune changes settings from the next Step. Each is KEY=VALUE, as for [problem.Load].
// It takes the reward, limits, bounds, fallbacks, setpoints and the planner's settings,
// but none that define the plant or the model. If one is refused, nothing changes.
//
// The changes survive a resume, except where the problem has been edited since.
func (a *Agent) Tune(settings ...string) error {
	if err := a.usable(); err != nil {
		return err
	}
	p, err := tuning.Apply(a.problem, settings)
	if err != nil {
		return err
	}
	changes, around := tuning.Between(a.problem, p), a.observer.around
	if len(changes) == 0 && !around.overrides(settings) {
		return nil
	}
	objective, next, err := a.rebuild(p, changes)
	if err != nil {
		return err
	}
	e := rundir.Event{
		Kind: rundir.SettingsEvent, Changes: changes, Set: slices.Clone(settings), Tuned: a.tuned(p),
		Message: "The settings changed: " + cmp.Or(changes.String(), "the problem's value replaces the plant's"),
	}
	if err := a.journal.retune(e, p); err != nil {
		return err
	}
	a.problem = p
	a.observer.retune(p, objective)
	around.release(settings)
	a.learner.retune(p)
	*a.controller = *next
	a.warnOfSettings()
	return nil
}

// tuned returns how a problem differs from the one that the agent was given.
func (a *Agent) tuned(p *problem.Problem) tuning.Changes {
	changes := tuning.Between(a.given, p)
	maps.DeleteFunc(changes, func(key string, _ tuning.Change) bool { return !tuning.Live(key) })
	return changes
}

// rebuild returns an objective and a controller for new settings, ready to take
// over from the present ones, or says why the settings will not do.
func (a *Agent) rebuild(p *problem.Problem, changes tuning.Changes) (*plan.Objective, *controller, error) {
	o, l, old := &a.options, a.learner, a.controller
	for key, replaced := range map[string]bool{"reward": o.Reward != nil, "done": o.Done != nil, "terminal": o.Terminal != nil} {
		if _, changed := changes[key]; changed && replaced {
			return nil, nil, bad.Input("%s would have no effect, since a function in the agent's options takes its place", key)
		}
	}
	if err := cmp.Or(choosable(p), checkSimulators(p, o), a.observer.around.suit(p)); err != nil {
		return nil, nil, err
	}
	objective, err := old.functions.objective(p)
	if err != nil {
		return nil, nil, err
	}
	if objective.Learned() != l.reward {
		return nil, nil, bad.Input("the reward cannot change between a formula and the plant's own while wary runs")
	}
	if l.latest != nil {
		if err := l.latest.Fits(p); err != nil {
			return nil, nil, err
		}
	}
	if err := a.observer.tables.lend(objective.Library.Tables); err != nil {
		return nil, nil, err
	}
	next, err := newController(p, o, objective, old.functions, a.workers, a.journal)
	if err != nil {
		return nil, nil, err
	}
	return objective, next, next.succeed(old, l.model)
}

// succeed takes up another controller's plan and memory, on a model that may be nil.
func (c *controller) succeed(old *controller, m model) error {
	copy(c.fixed, old.fixed)
	copy(c.easing, old.easing)
	c.last, c.restarts, c.horizon = old.last, old.restarts, old.horizon
	if c.dither != nil && old.dither != nil {
		c.dither.Succeed(old.dither)
	}
	if err := c.use(m); err != nil || c.planner == nil {
		return err
	}
	c.planner.Succeed(old.planner)
	return nil
}

func (ob *observer) retune(p *problem.Problem, objective *plan.Objective) {
	ob.problem, ob.clock.problem, ob.estimator.problem, ob.rewards.problem = p, p, p, p
	ob.objective, ob.tables.all = objective, objective.Library.Tables
	ob.around.disturbances.spec, ob.around.setpoints.spec = p.Disturbances, p.Setpoints
	ob.now.screen.Rebound(screen.Variables(p))
}

func (l *learner) retune(p *problem.Problem) {
	if l.problem, l.fixed = p, neverFits(p, l.options); p.Planner.AllowUnidentified {
		if l.vetting = false; l.finding != "" {
			l.take(l.latest, "")
		}
	}
}

// suit refuses a problem that would leave a signal without a value.
func (s *surroundings) suit(p *problem.Problem) error {
	for group, spec := range map[*signals][]problem.Signal{&s.disturbances: p.Disturbances, &s.setpoints: p.Setpoints} {
		for i := range spec {
			_, had := group.spec[i].At(0)
			if _, has := spec[i].At(0); had && !has {
				return bad.Input("%s %s would be left without a value", group.kind, spec[i].Name)
			}
		}
	}
	return nil
}

// valued yields each signal to which one of some settings gives a value or a schedule.
func (s *surroundings) valued(settings []string, yield func(given *[]float64)) {
	for _, group := range []*signals{&s.disturbances, &s.setpoints} {
		for i, signal := range group.spec {
			if slices.ContainsFunc(settings, func(set string) bool {
				field, ok := strings.CutPrefix(tuning.Key(set), group.kind+"."+signal.Name+".")
				return ok && (field == "value" || field == "schedule")
			}) {
				yield(&group.given[i])
			}
		}
	}
}

// overrides reports whether the plant has given any signal that the settings do.
func (s *surroundings) overrides(settings []string) (any bool) {
	s.valued(settings, func(given *[]float64) { any = any || len(*given) > 0 })
	return any
}

// release lets the settings' values stand, until the plant sends others.
func (s *surroundings) release(settings []string) {
	s.valued(settings, func(given *[]float64) { *given = nil })
}
