package report

import (
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/control/assess"
)

// complete reports whether an episode ran its course. One that a budget of
// steps cut short has a return that cannot be compared.
func (r *record) complete(e wary.Episode) bool {
	p := r.problem
	budgeted := e.TotalSteps == p.Learn.Steps || e.Policy == wary.Base && e.TotalSteps == p.Learn.BaseSteps
	return e.Terminated || !budgeted || e.Steps == p.Plant.EpisodeSteps || p.Plant.EpisodeSteps == 0 && e.Steps == r.episodes[0].Steps
}

// returns lists those of a policy's complete episodes.
func (r *record) returns(policy wary.Source) (returns []float64) {
	for _, e := range r.episodes {
		if e.Policy == policy && r.complete(e) {
			returns = append(returns, e.Return)
		}
	}
	return returns
}

// recent returns the later half, up to ten: what the planner has come to.
func recent(returns []float64) []float64 { return returns[max(len(returns)/2, len(returns)-10):] }

func (r *record) verdict() verdict {
	v := r.compare()
	for s, b := range r.breaches {
		state := r.problem.States[s]
		switch worst := strings.TrimSpace(number(b.worst) + " " + state.Unit); {
		case b.rows > 0 && b.last > r.latest.end-r.latest.len()+1:
			v.doubt("%s was past its limit at %s, at worst by %s, and still in the latest episode.", state.Name, counted(b.rows, "step"), worst)
		case b.rows > 0:
			v.say("%s was past its limit at %s, at worst by %s, but not after step %s.", state.Name, counted(b.rows, "step"), worst, thousands(b.last))
		case state.Limit != nil && r.steps > 0:
			v.say("%s kept to its limit throughout.", state.Name)
		}
	}
	if r.fallbacks > 0 {
		v.doubt("The fallback acted at %s, where no plan could be trusted.", counted(r.fallbacks, "step"))
	}
	for _, text := range r.warnings {
		v.doubt("Warning: %s.", text)
	}
	if r.model != nil {
		r.repeatFinding(&v)
	}
	return v
}

// repeatFinding says what the latest model's data left open, unless a warning has.
func (r *record) repeatFinding(v *verdict) {
	id := assess.Identify(r.model, r.problem)
	warned := func(text string) bool { return strings.Contains(text, id.Effects.Gap(r.problem)) }
	if id.Finding != "" && !slices.ContainsFunc(r.warnings, warned) {
		v.doubt("%s", id.Finding)
	}
	if id.Unidentified() && r.Rehearsal {
		v.Tone = poor
	}
}

// compare sets the planner against the base policy.
func (r *record) compare() verdict {
	v := verdict{Tone: neutral}
	base, late := r.returns(wary.Base), recent(r.returns(wary.Planner))
	switch {
	case r.steps == 0:
		v.Headline = "No step has been recorded yet."
		return v
	case r.Rehearsal:
		if v.Headline = "The rehearsal has not finished."; len(r.episodes) > 0 {
			v.Headline = "The rehearsal returned " + number(r.episodes[0].Return) + "."
		}
		v.say("Every row is simulated, by a member that the planner does not see, and is only as true as the model.")
		if r.novel > 0 {
			v.doubt("The plans left the training data at %s.", counted(r.novel, "step"))
		}
		return v
	case r.problem.Planner.Kind == "base" && len(late) > 0:
		all := r.returns(wary.Planner)
		v.Headline = "The base policy returned " + number(stat.Mean(all, nil)) + " on average, over " + counted(len(all), "episode") + "."
		return v
	case r.planned == 0:
		v.Headline = "The planner has not acted."
		return v
	case len(late) == 0:
		v.Headline = "The planner chose " + thousands(r.planned) + " of " + counted(r.steps, "action") + "."
		v.say("It has no complete episode to judge by.")
		if planner, base := r.rewards[wary.Planner], r.rewards[wary.Base]; planner.n > 0 && base.n > 0 {
			v.say("Its steps earned %s on average, and the base policy's %s.", number(planner.value()), number(base.value()))
		}
		return v
	}
	result := "Its last episode returned " + number(late[0])
	if len(late) > 1 {
		result = "Its last " + counted(len(late), "episode") + " returned " + number(stat.Mean(late, nil)) +
			" on average (" + number(slices.Min(late)) + " to " + number(slices.Max(late)) + ")"
	}
	if len(base) == 0 {
		v.Headline = "The planner completed " + counted(len(r.returns(wary.Planner)), "episode") + "."
		v.say("%s. There is no complete episode of a base policy to compare with.", result)
		return v
	}
	switch bar := stat.Mean(base, nil); {
	case slices.Min(late) > bar:
		v.Tone, v.Headline = good, "The planner beats the base policy."
	case stat.Mean(late, nil) > bar:
		v.Tone, v.Headline = mixed, "The planner beats the base policy on average, but not every time."
	default:
		v.Tone, v.Headline = poor, "The planner does no better than the base policy."
	}
	v.say("%s, against %s over the base policy's %s.", result, number(stat.Mean(base, nil)), counted(len(base), "episode"))
	return v
}

func (r *record) figures() (figures []figure) {
	if planner := r.returns(wary.Planner); planner != nil {
		figures = append(figures, figure{number(planner[len(planner)-1]), "latest return"})
	} else if planner := r.rewards[wary.Planner]; planner.n > 0 {
		figures = append(figures, figure{number(planner.value()), "planner's reward a step"})
	}
	if base := r.returns(wary.Base); base != nil {
		figures = append(figures, figure{number(stat.Mean(base, nil)), "base policy's return"})
	}
	figures = append(figures, figure{thousands(r.steps), r.reality() + " steps"})
	if n := len(r.episodes); n > 0 {
		figures = append(figures, figure{number(r.episodes[n-1].Seconds) + " s", "to run " + counted(n, "episode")})
	}
	if r.times != nil {
		figures = append(figures, figure{number(r.decisionTime(0.5)) + " ms", "median decision"})
	}
	return figures
}
