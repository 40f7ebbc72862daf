package main

import (
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/bench/internal/rival"
	"github.com/wary/wary/internal/input/process"
)

// A contest is one plant's test episodes, under wary and under each rival.
type contest struct {
	plant  *process.Plant
	wary   entrant
	rivals []entrant // as rival.For orders them
}

// An entrant is a controller's score on each seed.
type entrant struct {
	name, settings string
	scores         []process.Score
}

func (e entrant) all(figure func(process.Score) float64) (values []float64) {
	for _, s := range e.scores {
		values = append(values, figure(s))
	}
	return values
}

func (e entrant) mean(figure func(process.Score) float64) float64 {
	return stat.Mean(e.all(figure), nil)
}

func cost(s process.Score) float64      { return s.Cost }
func tracking(s process.Score) float64  { return s.Error }
func travel(s process.Score) float64    { return s.Travel }
func outside(s process.Score) float64   { return float64(s.Outside) }
func excess(s process.Score) float64    { return s.Excess }
func shortRuns(s process.Score) float64 { return float64(s.ShortRuns) }
func goals(s process.Score) float64     { return float64(s.Goals) }

// common returns the rival in common use, and exact the one with the true equations.
func (c *contest) common() entrant { return c.rivals[0] }
func (c *contest) exact() entrant  { return c.rivals[len(c.rivals)-1] }

// over returns wary's mean of a figure over a rival's.
func (c *contest) over(rival entrant, figure func(process.Score) float64) float64 {
	return c.wary.mean(figure) / rival.mean(figure)
}

func (c *contest) tracks() bool { return c.plant.Loops != nil && !c.plant.Priced() }

// control runs each plant with the model of its usual log, beside its rivals.
func control(store *cache) error {
	var contests []*contest
	var jobs []func() error
	for _, p := range plants {
		rivals := rival.For(p)
		c := &contest{p, entrant{name: "wary", scores: make([]process.Score, *seeds)}, make([]entrant, len(rivals))}
		contests = append(contests, c)
		for i, r := range rivals {
			jobs = append(jobs, func() error {
				kept, err := store.rival(p, r)
				if err == nil {
					c.rivals[i] = entrant{r.Name, r.Describe(kept.Settings), kept.Scores}
				}
				return err
			})
		}
		for seed := range uint64(*seeds) {
			jobs = append(jobs, func() error { return c.run(store, seed) })
		}
	}
	if err := each(jobs, func(job func() error) error { return job() }); err != nil {
		return err
	}
	trackingTable(contests).Print()
	otherTable(contests).Print()
	settingsTable(contests).Print()
	controlTargets(contests).Print()
	return nil
}

func (c *contest) run(store *cache, seed uint64) error {
	p := c.plant
	m, err := store.model(p, p.Usual, seed)
	if err != nil {
		return err
	}
	began := time.Now()
	e, err := runEpisode(p, m, seed)
	if err != nil {
		return fmt.Errorf("%s, seed %d: %w", p.Name, seed, err)
	}
	if e.refusal != "" {
		log.Printf("%s, seed %d: the planner chose only %d actions: %s", p.Name, seed, e.planned, e.refusal)
	}
	progress("%s, seed %d: cost %.4g, error %.3g, travel %.3g, in %.1f s", p.Name, seed, e.Cost, e.Error, e.Travel, time.Since(began).Seconds())
	c.wary.scores[seed] = e.Score
	return nil
}

// tracked returns the contests of one half that follow setpoints.
func tracked(contests []*contest, half string) []*contest {
	return slices.DeleteFunc(slices.Clone(contests), func(c *contest) bool { return !c.tracks() || halfOf(c.plant) != half })
}

// typical returns the geometric mean of wary's cost over a rival's.
func typical(contests []*contest, rival func(*contest) entrant) float64 {
	var ratios []float64
	for _, c := range contests {
		ratios = append(ratios, c.over(rival(c), cost))
	}
	return stat.GeometricMean(ratios, nil)
}

func trackingTable(contests []*contest) *lab.Table {
	table := lab.NewTable("Plant | Cost | Over PI's | Over MPC's | Error: wary, PI, MPC | Travel: wary, PI, MPC")
	for _, half := range halves {
		some := tracked(contests, half)
		for _, c := range some {
			three := func(figure func(process.Score) float64) string {
				return strings.Join([]string{round(c.wary.mean(figure)), round(c.common().mean(figure)), round(c.exact().mean(figure))}, ", ")
			}
			table.Row("`%s` | %s | %.2f | %.2f | %s | %s", c.plant.Name, round(c.wary.mean(cost)), c.over(c.common(), cost), c.over(c.exact(), cost), three(tracking), three(travel))
		}
		if len(some) > 0 {
			table.Row("**The %s half**, geometric mean | | **%.2f** | **%.2f** | | ", half, typical(some, (*contest).common), typical(some, (*contest).exact))
		}
	}
	return table
}

// round spells three digits, with no exponent for a large number.
func round(v float64) string {
	if v >= 999.5 {
		return fmt.Sprintf("%.0f", v)
	}
	return fmt.Sprintf("%.3g", v)
}

func otherTable(contests []*contest) *lab.Table {
	table := lab.NewTable("Plant | Controller | Result | Steps past a limit | Furthest past")
	for _, c := range contests {
		for _, e := range append([]entrant{c.wary}, c.rivals...) {
			final := func(i int) float64 { return e.mean(func(s process.Score) float64 { return s.Final[i] }) }
			var result string
			switch c.plant {
			case process.Battery:
				result = fmt.Sprintf("profit %.2f, ending with %.1f kWh", -e.mean(cost), final(0))
			case process.House:
				result = fmt.Sprintf("cost %.2f, ending with the slab at %.1f °C; %.2g runs too short", e.mean(cost), final(1), e.mean(shortRuns))
			case process.Robot:
				result = fmt.Sprintf("%.1f goals", e.mean(goals))
			default:
				if e.mean(outside) == 0 {
					continue
				}
				result = "cost " + round(e.mean(cost))
			}
			table.Row("`%s` | %s | %s | %.3g | %.2g", c.plant.Name, e.name, result, e.mean(outside), slices.Max(e.all(excess)))
		}
	}
	return table
}

func settingsTable(contests []*contest) *lab.Table {
	table := lab.NewTable("Plant | Its rivals, as tuned")
	for _, c := range contests {
		var tuned []string
		for _, e := range c.rivals {
			if e.settings != "" {
				tuned = append(tuned, e.name+": "+e.settings)
			}
		}
		if tuned != nil {
			table.Row("`%s` | %s", c.plant.Name, strings.Join(tuned, "; "))
		}
	}
	return table
}

func controlTargets(contests []*contest) lab.Targets {
	targets := lab.NewTargets()
	atMost := func(what string, ratio, limit float64) {
		targets.Check(what, fmt.Sprintf("%g or less", limit), ratio <= limit, "%.3f", ratio)
	}
	for _, c := range contests {
		switch c.plant {
		case process.Quad:
			atMost("`quad`, error over the PI's", c.over(c.common(), tracking), 1)
			atMost("`quad`, error over MPC's", c.over(c.exact(), tracking), 1.3)
			atMost("`quad`, travel over the PI's", c.over(c.common(), travel), 1.2)
		case process.CSTR:
			atMost("`cstr`, error over the PI's", c.over(c.common(), tracking), 1.05)
			atMost("`cstr`, travel over the PI's", c.over(c.common(), travel), 1)
		case process.Battery:
			share := c.over(c.exact(), cost)
			targets.Check("`batt`, profit over the LP's", "0.95 or more", share >= 0.95, "%.3f", share)
		case process.House:
			atMost("`house`, cost over the DP's", c.over(c.exact(), cost), 1.05)
			short, worst := slices.Max(c.wary.all(shortRuns)), slices.Max(c.wary.all(excess))
			targets.Check("`house`, runs too short in the worst episode", "none", short == 0, "%.0f", short)
			targets.Check("`house`, furthest outside the comfort band", "inside", worst == 0, "%.2f K", worst)
		}
	}
	for _, half := range halves {
		some := tracked(contests, half)
		if len(some) == 0 {
			continue
		}
		var lost []string
		for _, c := range some {
			if c.over(c.common(), cost) > 1 {
				lost = append(lost, c.plant.Name)
			}
		}
		targets.Check("The "+half+" half, plants on which the PI has the better return", "none", lost == nil, "%d of %d %s", len(lost), len(some), lost)
		atMost("The "+half+" half, cost over MPC's, geometric mean", typical(some, (*contest).exact), 1.3)
	}
	return targets
}
