package wary

import (
	"errors"
	"math"

	"github.com/wary/wary/internal/bad"
	"github.com/wary/wary/internal/ensemble"
	"github.com/wary/wary/plant"
)

// ErrStale is Step's error for a Seq older than the last.
var ErrStale = errors.New("stale seq")

var errClosed = errors.New("the agent is closed")

// check refuses an observation that does not fit the problem, and recognises
// one that was sent before.
func (a *Agent) check(o *plant.Observation) (repeated bool, err error) {
	p, l := a.problem, &a.objective.Layout
	if a.closed {
		return false, errClosed
	}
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

func wild(v float64) bool { return !(math.Abs(v) <= ensemble.MaxValue) }

func wildError(field string, v float64) error {
	return bad.Input("%s is %g; it must be finite, and at most %g in size", field, v, ensemble.MaxValue)
}
