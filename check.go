package wary

import (
	"errors"
	"fmt"
	"math"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
)

// ErrStale is Step's error for a Seq older than the last.
var ErrStale = errors.New("stale seq")

func (a *Agent) usable() error {
	switch {
	case a == nil || a.problem == nil:
		return errors.New("the agent did not come from New")
	case a.closed:
		return errors.New("the agent is closed")
	}
	return nil
}

// check refuses an observation that does not fit the problem, and recognises
// one that was sent before.
func (a *Agent) check(o *plant.Observation) (repeated bool, err error) {
	if err := a.usable(); err != nil {
		return false, err
	}
	p, l := a.problem, &a.objective.Layout
	if o.Seq != nil && a.reply.Seq != nil {
		if last := *a.reply.Seq; *o.Seq < last {
			return false, bad.Input("%w: %d is older than %d, the last one answered", ErrStale, *o.Seq, last)
		} else if *o.Seq == last && a.reply.final {
			return true, nil
		} else if *o.Seq == last { // kept but not answered; after a restart it must be entered again
			repeated = a.measured.State != nil
		}
	}
	if len(o.State) != len(p.States) || o.Applied != nil && len(o.Applied) != len(p.Actions) ||
		len(o.Disturbance) > len(p.Disturbances) || len(o.Setpoint) > len(p.Setpoints) {
		return false, bad.Input("the observation has %d states, %d applied actions, %d disturbances and %d setpoints; the problem has %d, %d, %d and %d",
			len(o.State), len(o.Applied), len(o.Disturbance), len(o.Setpoint), len(p.States), len(p.Actions), len(p.Disturbances), len(p.Setpoints))
	}
	for i, v := range o.State {
		if wild(v) {
			return false, wildError("state."+l.States[i], v)
		}
	}
	for i, v := range o.Applied {
		if wild(v) && !math.IsNaN(v) {
			return false, wildError("applied."+l.Actions[i], v)
		}
	}
	if o.Reward != nil && wild(*o.Reward) {
		return false, wildError("reward", *o.Reward)
	}
	if o.Time != nil && wild(*o.Time) {
		return false, wildError("time", *o.Time)
	}
	return repeated, errors.Join(a.disturbances.check(o.Disturbance), a.setpoints.check(o.Setpoint))
}

// implausible says which state is so far outside its range that its sensor must
// have failed. A simulation has no sensors, so there the range is what is wrong.
func (a *Agent) implausible(state []float64) (fault string) {
	for i, v := range state {
		s, seen := &a.problem.States[i], math.Inf(1)
		if a.model != nil {
			seen = a.model.Span(i)
		}
		if low, high := series.Possible(s.Range, seen); s.Angle || low <= v && v <= high {
			continue
		}
		if plant := &a.problem.Plant; a.trials.running && (plant.Gym != "" || plant.Task != "") {
			a.warn("a state is far outside its range, which the model will therefore ignore", "state", s.Name, "value", v, "range", s.Range)
			continue
		}
		a.warn("a state is far outside its range, so such readings are neither acted on nor learned from; check the sensor and the range",
			"state", s.Name, "value", v, "range", s.Range)
		return fmt.Sprintf("state %s is %g, far outside its range %v", s.Name, v, s.Range)
	}
	return ""
}

func wild(v float64) bool { return !(math.Abs(v) <= ensemble.MaxValue) }

func wildError(field string, v float64) error {
	return bad.Input("%s is %g; it must be finite, and at most %g in size", field, v, ensemble.MaxValue)
}
