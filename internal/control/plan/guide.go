package plan

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"

	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/internal/model/valuenet"
	"github.com/wary/wary/problem"
)

// A Guide is what plans go by besides the reward within their horizon. The zero
// Guide adds nothing.
type Guide struct {
	Value     *valuenet.Function // of the state at the horizon's end; may be nil
	Curiosity float64            // the reward for a unit of ensemble.Rollout.Disagreement

	unit float64 // a typical difference between rewards
}

// Active reports whether the guide changes any plan.
func (g Guide) Active() bool { return g.Value != nil || g.Curiosity > 0 }

// Guided returns the model with a guide. It leaves out a value that was fitted
// for a model with another memory.
func (m Model) Guided(g Guide) Model {
	if m.guide = g; g.Value != nil && memoryOf(g.Value) != memorySize(m.fitted) {
		m.guide.Value = nil
	}
	return m
}

// A GuideSpec is all that a Guide is made from.
type GuideSpec struct {
	Problem   *problem.Problem
	Objective *Objective
	Model     *ensemble.Model
	Previous  *valuenet.Function // to go on from; may be nil
	Setpoints []float64          // now
	Simulated bool               // nothing can be damaged, so "auto" may explore and learn a value

	Seed     uint64
	Pool     *pool.Pool
	Progress func(done float64) // from 0 to 1; may be nil
}

// Wanted is false if the spec's guide is sure to be the zero one.
func (spec *GuideSpec) Wanted() bool {
	s := &spec.Problem.Planner
	return s.Kind != "ilqr" && (s.Value == "learned" || s.Curiosity != nil && *s.Curiosity > 0 || spec.Simulated && (s.Value == "auto" || s.Curiosity == nil))
}

// Unmet says which of the problem's settings the model cannot serve, or "". The model may be nil.
func (spec *GuideSpec) Unmet() string {
	switch s := &spec.Problem.Planner; {
	case s.Value == "learned" && spec.Model == nil:
		return `planner.value = "learned" needs a model that wary fits, so plans go without it`
	case s.Curiosity != nil && *s.Curiosity > 0 && !spec.canDisagree():
		return "planner.curiosity needs a learned model of two members or more, so plans go without it"
	}
	return ""
}

func (spec *GuideSpec) canDisagree() bool {
	return spec.Model != nil && spec.Model.Members() > 1 && spec.Model.Learns()
}

// autoCuriosity is enough to outweigh a cost of acting.
const autoCuriosity = 5

// Guide settles what "auto" means for the spec's model, and fits a value if one
// is called for. The result depends on the spec alone.
func (spec *GuideSpec) Guide(ctx context.Context) (Guide, error) {
	p, data := spec.Problem, spec.Model.Typical()
	if data.Len() == 0 {
		return Guide{}, nil
	}
	rewards := spec.survey(data)
	g, curiosity := Guide{unit: rewards.unit()}, 0.0
	// A reward that reads no state is flat for good, and limits are what shape its plans.
	sparse := spec.Simulated && rewards.flat && !(spec.Objective.economic() && spec.Objective.limits() > 0)
	// Where an ending is a failure to be put off, there is nothing to find, and the horizon is enough.
	canEnd := spec.Objective.done != nil || spec.Model.Training().Ending
	survival := canEnd && rewards.mean > (1-discountFor(p))*spec.Objective.endReward(Learned(spec.Model))
	switch {
	case !spec.canDisagree():
	case p.Planner.Curiosity != nil:
		curiosity = *p.Planner.Curiosity
	case sparse && !survival && !rewards.found && *p.Learn.RetrainEvery > 0:
		curiosity = autoCuriosity
	}
	g.Curiosity = curiosity * g.unit

	aimless := spec.Objective.Learned() && !rewards.found && curiosity == 0
	helps := spec.Simulated && spec.Objective.terminal == nil && (spec.Previous != nil || sparse && !survival && !aimless)
	if p.Planner.Value != "learned" && !(p.Planner.Value == "auto" && helps) {
		return g, nil
	}
	var err error
	g.Value, err = spec.fitValue(ctx, g, data, spec.origin(curiosity), rewards.mean)
	return g, err
}

// discountFor returns the share of its worth that a reward keeps for each step that
// it is put off, where there is a learned value.
func discountFor(p *problem.Problem) float64 { return 1 - 1/float64(max(100, 2*p.Planner.Horizon)) }

// endReward returns what the end of an episode adds to a step's reward.
func (o *Objective) endReward(m Model) float64 {
	if o.Learned() {
		return o.doneReward + m.reward.atEnd
	}
	return o.doneReward
}

// Goal returns a digest of all that a problem says of what is to be gained, and how.
func Goal(p *problem.Problem) string {
	goal := problem.Problem{
		Reward: p.Reward, Done: p.Done, DoneReward: p.DoneReward, States: p.States, Actions: p.Actions,
		Constraints: p.Constraints, Define: p.Define, Parameters: p.Parameters, Tables: p.Tables,
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(goal.TOML()))
}

// origin describes the value that the spec calls for.
func (spec *GuideSpec) origin(curiosity float64) valuenet.Origin {
	p, t := spec.Problem, spec.Model.Training()
	o := valuenet.Origin{
		Goal:  fmt.Sprintf("%s, curiosity %g, discount %g, learned ending %t", Goal(p), curiosity, discountFor(p), t.Ending),
		Model: fmt.Sprintf("%d rows, %d updates", t.Rows, t.Updates), Step: t.AtStep,
	}
	for i, s := range p.Setpoints {
		values := slices.Clone(s.Range)
		for _, c := range s.Schedule {
			values = append(values, c.Value)
		}
		if s.Value != nil {
			values = append(values, *s.Value)
		}
		if spec.Previous != nil && len(spec.Previous.Origin.Setpoints) == len(p.Setpoints) {
			values = append(values, spec.Previous.Origin.Setpoints[i][:]...)
		}
		now := spec.Setpoints[i]
		if values == nil {
			values = append(values, now)
		}
		low, high := slices.Min(values), slices.Max(values)
		// With room to spare, a ramp does not call for a fit at every step.
		o.Setpoints = append(o.Setpoints, [2]float64{math.Min(low, now), math.Max(high, now)})
		if ends := &o.Setpoints[i]; now < low {
			ends[0] -= (high - now) / 2
		} else if now > high {
			ends[1] += (now - low) / 2
		}
	}
	return o
}

// eachTransition calls visit for about so many transitions, spread evenly through the data.
func eachTransition(d *series.Data, count int, visit func(episode, t int)) {
	every, n := d.Len()/count+1, 0
	for e := range d.Episodes {
		for t := range d.Steps(e) {
			if n++; n%every == 0 {
				visit(e, t)
			}
		}
	}
}
