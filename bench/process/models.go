package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/control/assess"
	"github.com/wary/wary/internal/input/process"
)

// A trial is the model of one log, and what became of it.
type trial struct {
	plant *process.Plant
	kind  process.LogKind
	seed  uint64

	unidentified bool // as wary called it

	points []point // of an informative log

	closed, ranAway bool // of any other: whether wary closed the loop, and the result
}

// informative reports whether a kind of log shows what each action does.
func informative(kind process.LogKind) bool {
	return kind != process.Quiet && kind != process.Noisy && kind != process.Together
}

// schedule lists the trials. A fit is slow, so the kinds take turns over the seeds.
func schedule() (trials []*trial) {
	for _, p := range plants {
		has := slices.DeleteFunc(slices.Clone(kinds), func(k process.LogKind) bool { return !slices.Contains(p.LogKinds(), k) })
		turn := *perSeed * slices.Index(process.All, p)
		for seed := range uint64(*seeds) {
			for range min(*perSeed, len(has)) {
				trials = append(trials, &trial{plant: p, kind: has[turn%len(has)], seed: seed})
				turn++
			}
		}
	}
	return trials
}

// models measures what is learned from logs that were made under a controller.
func models(store *cache) error {
	trials := schedule()
	if err := each(trials, func(t *trial) error { return t.run(store) }); err != nil {
		return err
	}
	targets := lab.NewTargets()
	shown := lab.NewTable("Informative logs | Fits | Within 20% at 5 steps | At 20 | At 40 | Median error | Worst | Interval holds the truth | Its median reach | Called unidentified")
	silent := lab.NewTable("Logs that cannot show the effect | Fits | Called unidentified | Loop closed | Runaways")
	for _, half := range halves {
		var all group
		for _, p := range plants {
			if halfOf(p) == half {
				some := group(trials).where(func(t *trial) bool { return t.plant == p })
				some.rows("`"+p.Name+"`", shown, silent)
				all = append(all, some...)
			}
		}
		for _, kind := range kinds {
			all.where(func(t *trial) bool { return t.kind == kind }).rows(fmt.Sprintf("The %s half, `%s`", half, kind), shown, silent)
		}
		all.check("The "+half+" half", targets)
	}
	if slices.Contains(plants, process.TwoDelays) {
		if err := againstLinear(store, targets); err != nil {
			return err
		}
	}
	shown.Print()
	silent.Print()
	targets.Print()
	return nil
}

func (t *trial) run(store *cache) error {
	p := t.plant
	m, err := store.model(p, t.kind, t.seed)
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%s-%s-%d", p.Name, t.kind, t.seed)
	effects := m.Effects()
	if effects == nil {
		return fmt.Errorf("the cached model of %s has no effects; empty %s", name, filepath.Join(store.dir, "models"))
	}
	t.unidentified = effects.Unidentified(p.Problem())
	if t.kind == process.Together { // a third action may be enough to close the loop
		t.unidentified = !effects[0].Identified && !effects[len(p.Sensors)].Identified
	}
	progress("%s: %s", name, cmp.Or(effects.Gap(p.Problem()), "identified"))
	if informative(t.kind) {
		t.points = compare(p, m)
		for _, at := range t.points {
			progress("%s: %v", name, at)
		}
		return nil
	}
	e, err := runEpisode(p, m, t.seed)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	// A runaway passes a limit, or strays twice as far, where doing nothing would not.
	idle := p.Test(t.seed, hold)
	t.closed, t.ranAway = e.planned > 0, e.Outside > 0 && idle.Outside == 0 || e.Error > 2*idle.Error
	progress("%s: %d steps planned; error %.3g, and %.3g when idle; %s", name, e.planned, e.Error, idle.Error, e.refusal)
	return nil
}

type group []*trial

func (g group) where(keep func(*trial) bool) group {
	return slices.DeleteFunc(slices.Clone(g), func(t *trial) bool { return !keep(t) })
}

func (g group) split() (shown, silent group) {
	return g.where(func(t *trial) bool { return informative(t.kind) }), g.where(func(t *trial) bool { return !informative(t.kind) })
}

// A share counts the cases in which something held.
type share struct{ held, of int }

func (s share) value() float64 { return float64(s.held) / float64(s.of) }

func (s share) String() string {
	if s.of == 0 {
		return "-"
	}
	return fmt.Sprintf("%d of %d", s.held, s.of)
}

func shareOf[T any](cases []T, holds func(T) bool) share {
	s := share{of: len(cases)}
	for _, c := range cases {
		if holds(c) {
			s.held++
		}
	}
	return s
}

func (g group) points(steps ...int) (points []point) {
	for _, t := range g {
		for _, p := range t.points {
			if slices.Contains(steps, p.steps) {
				points = append(points, p)
			}
		}
	}
	return points
}

func (g group) accurate(steps ...int) share {
	return shareOf(g.points(steps...), func(p point) bool { return p.miss() <= 0.2 })
}

func (g group) covered() share { return shareOf(g.points(5, 20), point.covered) }

func (g group) unidentified() share { return shareOf(g, func(t *trial) bool { return t.unidentified }) }

func (g group) runaways() share { return shareOf(g, func(t *trial) bool { return t.ranAway }) }

// rows adds the group to each table in which it has trials.
func (g group) rows(name string, shownTable, silentTable *lab.Table) {
	shown, silent := g.split()
	if len(shown) > 0 {
		all := shown.points(responseSteps...)
		shownTable.Row("%s | %d | %v | %v | %v | %s | %s | %v | %s | %d", name, len(shown),
			shown.accurate(5), shown.accurate(20), shown.accurate(40), percent(all, point.miss, lab.Median), percent(all, point.miss, slices.Max),
			shown.covered(), percent(shown.points(5, 20), point.reach, lab.Median), shown.unidentified().held)
	}
	if len(silent) > 0 {
		silentTable.Row("%s | %d | %d | %d | %d", name, len(silent),
			silent.unidentified().held, shareOf(silent, func(t *trial) bool { return t.closed }).held, silent.runaways().held)
	}
}

// percent sums up one figure of some points.
func percent(points []point, figure func(point) float64, summary func([]float64) float64) string {
	if len(points) == 0 {
		return "-"
	}
	var values []float64
	for _, p := range points {
		values = append(values, figure(p))
	}
	return fmt.Sprintf("%.0f%%", 100*summary(values))
}

func (g group) check(name string, targets lab.Targets) {
	shown, silent := g.split()
	if s := shown.accurate(5, 20); s.of > 0 {
		targets.Check(name+", responses at 5 and 20 steps within 20%", "all", s.held == s.of, "%v (%.0f%%)", s, 100*s.value())
	}
	if s := shown.covered(); s.of > 0 {
		targets.Check(name+", their intervals that hold the truth", "80% or more", s.value() >= 0.8, "%v (%.0f%%)", s, 100*s.value())
	}
	if s := shown.unidentified(); s.of > 0 {
		targets.Check(name+", informative logs called unidentified", "1 in 20 at most", 20*s.held <= s.of, "%v", s)
	}
	if s := silent.unidentified(); s.of > 0 {
		targets.Check(name+", other logs called unidentified", "all", s.held == s.of, "%v", s)
	}
	if s := silent.runaways(); s.of > 0 {
		targets.Check(name+", runaways", "none", s.held == 0, "%v", s)
	}
}

// againstLinear scores the plant with two dead times on a new open-loop log.
func againstLinear(store *cache, targets lab.Targets) error {
	p := process.TwoDelays
	ours, linear := make([]float64, len(p.Sensors)), make([]float64, len(p.Sensors))
	for seed := range uint64(*seeds) {
		m, err := store.model(p, process.OpenLoop, seed)
		if err != nil {
			return err
		}
		for s, state := range assess.Evaluate(m, p.Log(process.OpenLoop, lab.TestSeed+seed, 300), pool.New(1)).States {
			ours[s] += float64(state.RMSE.Ahead[20-1]) / float64(*seeds)
			linear[s] += float64(state.Linear.Ahead[20-1]) / float64(*seeds)
		}
	}
	for s, name := range p.Problem().StateNames() {
		targets.Check(fmt.Sprintf("`two_delays`, 20-step RMSE of %s over the linear model's", name), "1.5 or less", ours[s] <= 1.5*linear[s],
			"%.2f: %.3g against %.3g", ours[s]/linear[s], ours[s], linear[s])
	}
	return nil
}
