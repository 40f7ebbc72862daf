package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

// A Horizon is how far plans look ahead.
type Horizon struct {
	Steps   int
	Reason  string // why, if the problem left the choice to the model
	Warning string // if the problem set one that is too short for the model

	deadTime int // the longest that any state waits for its quickest action
}

// The horizons that can be chosen. Sampling alone does poorly over long ones.
const shortestHorizon, longestSampled, longestHorizon = 20, 60, 200

// The steps for which a response is followed, at first and if it proves slow.
const brief, lengthy = 4 * shortestHorizon, 2 * longestHorizon

// Ready does beforehand the slow part of [Planner.Use], which can take many decisions'
// time. It may be called from any goroutine.
func Ready(m *ensemble.Model) {
	for action := range m.Problem().Actions {
		m.TypicalResponses(action, brief)
		m.TypicalResponses(action, lengthy)
	}
}

// LongestHorizon returns the most steps that a problem's plans can have.
func LongestHorizon(p *problem.Problem) int {
	return cmp.Or(p.Planner.Horizon, max(longestHorizon, p.Planner.Hold))
}

// UsualHorizon returns the horizon that applies until there is a model.
func UsualHorizon(p *problem.Problem) int {
	return cmp.Or(p.Planner.Horizon, max(shortestHorizon, p.Planner.Hold))
}

// HorizonFor returns the horizon of a problem's plans on a model, with no warning.
func HorizonFor(p *problem.Problem, o *Objective, m Model) Horizon {
	if p.Planner.Horizon > 0 && o.limits() == 0 { // only margins need the dead time
		return Horizon{Steps: p.Planner.Horizon}
	}
	h := examineHorizon(p, o, m, p.Planner.Horizon == 0)
	h.Warning = ""
	return h
}

// examineHorizon follows slow responses to their end only if it is thorough. That
// can take as long as a refit, and dead times show without it.
func examineHorizon(p *problem.Problem, o *Objective, m Model, thorough bool) Horizon {
	h := Horizon{Steps: UsualHorizon(p)}
	var all []response
	if m.fitted != nil {
		all = responses(p, o, m.fitted, thorough)
	}
	if len(all) == 0 {
		if p.Planner.Horizon == 0 {
			h.Reason = fmt.Sprintf("the horizon is %d steps, since the model shows no response to set it by", h.Steps)
		}
		return h
	}
	for _, r := range all {
		quickest := r.deadTime
		for _, other := range all {
			if other.state == r.state {
				quickest = min(quickest, other.deadTime)
			}
		}
		h.deadTime = max(h.deadTime, quickest)
	}
	sampled := p.Planner.Kind != "ilqr" && (p.Planner.Kind != "auto" || !o.hasSlope())
	slowest := slices.MaxFunc(all, func(a, b response) int { return cmp.Compare(a.needs(sampled), b.needs(sampled)) })
	needed := max(slowest.needs(sampled), shortestHorizon, p.Planner.Hold)
	share := 0.5
	switch {
	case p.Planner.Kind == "auto" && p.Planner.Value == "auto" && (o.economic() || slices.ContainsFunc(all, func(r response) bool { return r.runsAway })):
		// A store's price, or a cost to go, stands in for the rest.
		share = 0
	case !m.fitted.Training().Validated: // a model from a few trials is unsure how far a response goes
		share = 0.2
	}
	if p.Planner.Horizon == 0 {
		h.Steps, h.Reason = needed, fmt.Sprintf("the horizon is %d steps, since in the model %s", needed, slowest)
	} else if i := slices.IndexFunc(all, func(r response) bool { return r.outlasts(h.Steps, share) }); i >= 0 && needed > h.Steps && p.Planner.Value != "learned" {
		h.Warning = fmt.Sprintf(`planner.horizon = %d is too short, since in the model %s; set it to %d, or to "auto"`, h.Steps, all[i], needed)
	}
	return h
}

// A response is the timing of one state's answer to a step in one action.
type response struct {
	action, state string
	curve         []float64 // for as long as the members agree on it
	size          float64   // its peak, for a step across the action's training values
	deadTime      int
	settling      int // the step from which it stays near its end; 0 if it is not seen to
	turning       int // if not, the step at which it first turns back, or reaches full speed
	agreed        int // the step after which it moves by less than the members disagree
	slow          bool
	runsAway      bool
}

func (r response) String() string {
	text := fmt.Sprintf("%s answers %s", r.state, r.action)
	if r.deadTime > 0 {
		text = fmt.Sprintf("%s answers %s after a dead time of %d", r.state, r.action, r.deadTime)
	}
	switch {
	case r.hasDoubtfulTail() && 2*r.agreed < r.settling:
		return fmt.Sprintf("%s and, as far as the members agree, settles in %d steps", text, r.agreed)
	case r.slow:
		return fmt.Sprintf("%s and is still settling after %d steps", text, len(r.curve))
	case r.settling > 0:
		return fmt.Sprintf("%s and settles in %d steps", text, r.settling)
	}
	return text + " and does not settle"
}

func (r response) hasDoubtfulTail() bool { return r.agreed > r.deadTime && r.agreed < r.settling }

// needs returns the horizon that suits the response, in tens of steps so that
// refits seldom change it.
func (r response) needs(sampled bool) int {
	steps, most := r.deadTime+shortestHorizon/2, longestHorizon
	switch {
	case r.hasDoubtfulTail() && !sampled: // following it, a plan would swing about only to bring the members together
		steps = max(steps, r.agreed+(r.agreed-r.deadTime)/2)
	case r.slow:
		steps = most
	case r.settling > 0:
		steps = max(steps, r.settling)
		if !sampled { // with several actions, the best way to share a move out can take longer than any one response
			steps = max(steps, r.settling+(r.settling-r.deadTime)/2)
		}
	case !sampled:
		steps = max(steps, r.deadTime+shortestHorizon, 2*r.turning)
	}
	if sampled {
		most = min(longestSampled+r.deadTime, most)
	}
	return min(ceil(steps, 10)*10, most)
}

// outlasts reports whether a horizon ends before the response begins, or before
// it has gone some share of the way to settling.
func (r response) outlasts(horizon int, share float64) bool {
	return horizon <= r.deadTime || share > 0 && r.settling > horizon && r.curve[horizon-1]/r.curve[len(r.curve)-1] < share
}

// responses times the effects that matter: those on a state that the problem
// reads, and that are not much weaker than another action's.
func responses(p *problem.Problem, o *Objective, m *ensemble.Model, thorough bool) (all []response) {
	const weakest = 0.15
	strongest := map[string]float64{}
	for action := range p.Actions {
		found := respond(o, m, action, brief)
		if thorough && slices.ContainsFunc(found, func(r response) bool { return len(r.curve) == brief && (r.settling == 0 || 2*r.settling > brief) }) {
			found = respond(o, m, action, lengthy)
		}
		for _, r := range found {
			all, strongest[r.state] = append(all, r), max(strongest[r.state], r.size)
		}
	}
	return slices.DeleteFunc(all, func(r response) bool { return r.size <= weakest*strongest[r.state] })
}

// respond times one action's effects, for up to so many steps.
func respond(o *Objective, m *ensemble.Model, action, steps int) (found []response) {
	low, high := m.Seen(len(o.States) + action)
	pacing := m.Pacing(o.reads)
	for state, s := range m.TypicalResponses(action, steps) {
		// Far beyond the data, a response only seems to settle, on the rollouts' fence.
		if end := slices.IndexFunc(s.Mean, func(v float64) bool { return math.Abs(v)*(high-low) > 8*m.Span(state) }); end > 0 {
			s.Mean = s.Mean[:end]
		}
		if r := timed(s); pacing[state] && len(r.curve) > 0 {
			r.action, r.state, r.size = o.Actions[action], o.States[state], (high-low)*floats.Norm(r.curve, math.Inf(1))
			found = append(found, r)
		}
	}
	return found
}

// timed reads a response's timing off its curve.
func timed(s ensemble.StepResponse) (r response) {
	const band, widestBand = 0.05, 0.3
	var peak, steepest float64
	slope := func(t int) float64 {
		if t == 0 {
			return s.Mean[0]
		}
		return s.Mean[t] - s.Mean[t-1]
	}
	for t, v := range s.Mean { // up to the last step at which it stands out from its own spread
		if peak = max(peak, math.Abs(v)); peak > 2*math.Sqrt(s.Doubt[t]+s.Spread[t]) {
			r.curve = s.Mean[:t+1]
		}
	}
	if peak = 0; len(r.curve) == 0 {
		return r
	}
	for t, v := range r.curve {
		peak, steepest = max(peak, math.Abs(v)), max(steepest, math.Abs(slope(t)))
	}
	last := len(r.curve) - 1
	end := r.curve[last]
	r.runsAway = math.Abs(slope(last)) > 0.8*steepest && math.Abs(end) > 3*math.Abs(r.curve[last/2])
	for !r.runsAway && math.Abs(r.curve[r.deadTime]) < min(band*peak, steepest/4) {
		r.deadTime++
	}
	within := func(distance float64) (step int) {
		for step = last + 1; step > 1 && math.Abs(r.curve[step-2]-end) <= distance; {
			step--
		}
		return step
	}
	r.settling, r.agreed = within(band*peak), within(min(2*math.Sqrt(s.Doubt[last]), widestBand*peak))
	if 3*r.settling <= 2*len(r.curve) {
		return r
	}
	r.settling = 0
	if r.runsAway {
		return r
	}
	for r.turning = r.deadTime; math.Abs(slope(r.turning)) < 0.7*steepest; {
		r.turning++
	}
	for t := r.turning; t <= last; t++ {
		if slope(t)*slope(r.turning) < 0 {
			r.turning = t
			return r
		}
	}
	if math.Abs(slope(last)) < steepest/3 { // it is slowing down, unlike an integrator
		r.settling, r.slow = len(r.curve), len(r.curve) >= longestHorizon
	}
	return r
}

// reads reports whether a state matters to the score.
func (o *Objective) reads(state int) bool {
	uses := func(e expression) bool { return e != nil && (e.Uses(state) || e.Uses(o.NextState()+state)) }
	return o.reward == nil || uses(o.reward) || uses(o.done) || uses(o.terminal) ||
		slices.ContainsFunc(o.inequalities, func(f *formula.Formula) bool { return uses(f) }) ||
		slices.ContainsFunc(o.Limits, func(l Limit) bool { return l.State == state })
}
