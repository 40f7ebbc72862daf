package report

import (
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/control/assess"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/problem"
)

// complete reports whether an episode ran its course. One that a budget of
// steps cut short has a return that cannot be compared.
func complete(p *problem.Problem, e, first wary.Episode) bool {
	budgeted := e.TotalSteps == p.Learn.Steps || e.Policy == wary.Base && e.TotalSteps == p.Learn.BaseSteps
	return e.Terminated || !budgeted || e.Steps == p.Plant.EpisodeSteps || p.Plant.EpisodeSteps == 0 && e.Steps == first.Steps
}

// Returns lists those of a policy's complete episodes.
func Returns(p *problem.Problem, episodes []wary.Episode, policy wary.Source) (returns []float64) {
	for _, e := range episodes {
		if e.Policy == policy && complete(p, e, episodes[0]) {
			returns = append(returns, e.Return)
		}
	}
	return returns
}

func (r *record) returns(policy wary.Source) []float64 { return Returns(r.problem, r.episodes, policy) }

// recent returns the later half, up to ten: what the planner has come to.
func recent(returns []float64) []float64 { return returns[max(len(returns)/2, len(returns)-10):] }

// mostWarnings are repeated in a verdict.
const mostWarnings = 6

// verdict starts from the returns, and is then lowered by all that went wrong.
func (r *record) verdict() verdict {
	v := r.compare()
	r.judgeEnding(&v)
	r.judgeLimits(&v)
	if n := r.acted[wary.Fallback]; n > 0 {
		v.doubt("The fallback acted at %s, where no plan could be trusted.", counted(n, "step"))
	}
	r.judgeFaults(&v)
	if r.outages > 0 {
		v.doubt("The PLC did not hear from wary %s; the events say why.", counted(r.outages, "time"))
	}
	for _, text := range r.warnings[:min(len(r.warnings), mostWarnings)] {
		v.doubt("Warning: %s", sentence(text))
	}
	if more := len(r.warnings) - mostWarnings; more > 0 {
		v.doubt("%s more are listed near the end.", thousands(more))
	}
	if novel := slices.IndexFunc(r.episodes, func(e wary.Episode) bool { return e.NovelSteps > 0 }); novel >= 0 {
		v.doubt("Novelty was above %d in %s episode %d, so some plans rested on guesses.", wary.HighNovelty, r.episodes[novel].Policy, r.episodes[novel].Number)
	}
	if r.model != nil {
		r.repeatFinding(&v)
	}
	return v
}

func (r *record) judgeEnding(v *verdict) {
	earlier := r.failures
	switch unfinished := len(r.places) > 0 && !r.served && r.steps > r.finishedSteps(); {
	case r.running:
		v.doubt("The run has not ended: it is still going, or wary was killed.")
	case r.ending.Kind == rundir.FailureEvent:
		v.Reasons = slices.Insert(v.Reasons, 0, sentence(r.failure), "Until then: "+v.Headline)
		v.Tone, v.Headline, earlier = poor, "The run failed.", earlier-1
	case r.ending.Kind == rundir.InterruptEvent:
		v.doubt("The run was interrupted after %s.", counted(r.steps, "step"))
	case unfinished:
		v.doubt("The last episode did not finish.")
	}
	if earlier > 0 {
		v.doubt("It failed %s before, and was resumed.", counted(earlier, "time"))
	}
	if r.kills > 0 {
		v.doubt("wary was killed %s, and resumed.", counted(r.kills, "time"))
	}
}

func (r *record) finishedSteps() int {
	if len(r.episodes) == 0 {
		return 0
	}
	return r.episodes[len(r.episodes)-1].TotalSteps
}

func (r *record) judgeLimits(v *verdict) {
	for _, b := range r.breaches {
		where := r.places.locate([]event{{Row: b.worst.peak.row}, {Row: b.last}})
		v.doubt("%s was past its limit at %s, at worst by %s (%s), and last at %s.", b.name, counted(b.rows, "step"),
			strings.TrimSpace(number(b.worst.peak.excess)+" "+b.worst.unit), where[0].Where, where[1].Where)
	}
	kept := func(name string) {
		if r.steps > 0 && !slices.ContainsFunc(r.breaches, func(b *breach) bool { return b.name == name }) {
			v.say("%s kept to its limit throughout.", name)
		}
	}
	for _, state := range r.problem.States {
		if state.Limit != nil {
			kept(state.Name)
		}
	}
	for _, c := range r.problem.Constraints {
		switch {
		case !replacedTables(r.dir):
			kept(c.Name)
		case slices.ContainsFunc(r.episodes, func(e wary.Episode) bool {
			return slices.ContainsFunc(e.Violations, func(v wary.Violation) bool { return v.State == c.Name })
		}):
			v.doubt("The constraint %s was broken; the table of episodes says in which.", c.Name)
		default:
			v.doubt("The constraint %s is not judged here, since the plant replaced a table and the folder has only the last.", c.Name)
		}
	}
}

func (r *record) judgeFaults(v *verdict) {
	var names []string
	begun := 0
	for _, f := range r.faults {
		if f.Cleared == nil {
			begun++
			if name := fmt.Sprintf("%s (%s)", f.Variable, f.Kind); !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	if begun > 0 {
		v.doubt("%s, in %s.", counted(begun, "fault"), strings.Join(shown(names), ", "))
	}
}

// BaseName says what a problem's base policy is.
func BaseName(p *problem.Problem) string {
	if p.Learn.Random {
		return "random actions"
	}
	return "the base policy"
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
	case r.acted[wary.Planner] == 0 && r.acted[rundir.External] > 0:
		v.Headline = "wary advised at " + counted(r.acted[rundir.External], "step") + ", and another controller acted."
		return v
	case r.acted[wary.Planner] == 0:
		v.Headline = "The planner has not acted."
		return v
	case len(late) == 0:
		v.Headline = "The planner chose " + thousands(r.acted[wary.Planner]) + " of " + counted(r.actions(), "action") + "."
		if n := r.acted[rundir.External]; n > 0 {
			v.say("At %s wary only advised.", counted(n, "step"))
		}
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
		v.Tone, v.Headline = good, "The planner beats "+BaseName(r.problem)+"."
	case stat.Mean(late, nil) > bar:
		v.Tone, v.Headline = mixed, "The planner beats "+BaseName(r.problem)+" on average, but not every time."
	default:
		v.Tone, v.Headline = poor, "The planner does no better than "+BaseName(r.problem)+"."
	}
	v.say("%s, against %s over %s of %s.", result, number(stat.Mean(base, nil)), counted(len(base), "episode"), BaseName(r.problem))
	return v
}

func (r *record) actions() (n int) {
	for _, rows := range r.acted {
		n += rows
	}
	return n
}

func (r *record) figures() (figures []figure) {
	if planner := r.returns(wary.Planner); planner != nil {
		figures = append(figures, figure{number(planner[len(planner)-1]), "latest return"})
	} else if planner := r.rewards[wary.Planner]; planner.n > 0 {
		figures = append(figures, figure{number(planner.value()), "planner's reward a step"})
	}
	if base := r.returns(wary.Base); base != nil {
		figures = append(figures, figure{number(stat.Mean(base, nil)), "return of " + BaseName(r.problem)})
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
