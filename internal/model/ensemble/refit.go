package ensemble

import (
	"context"
	"math"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/problem"
)

// Refit is the quick fit of the control loop. It goes on from the previous
// model's weights, if there is one, for a number of updates that suits the
// data. It is a function of its arguments alone: no optimiser state carries
// over, so a resumed run needs only the model file.
func Refit(ctx context.Context, p *problem.Problem, d *series.Data, previous *Model, o Options) (*Model, error) {
	rows := d.Len()
	if rows == 0 {
		return nil, bad.Input("there are no transitions to learn from")
	}
	var was Training
	history := 0
	if previous != nil {
		was, history = previous.training, previous.memory.Window
		same := *p
		same.Model, same.Model.History = previous.problem.Model, p.Model.History
		p = &same
	}
	now := was
	now.Rows, now.AtStep, now.Reward, now.Ending = rows, o.AtStep, o.Reward, o.Ending
	if previous == nil || p.Model.History == 0 && rows >= 2*was.Chosen {
		var err error
		if history, err = chooseHistory(ctx, p, d, o, false, func(float64) {}); err != nil {
			return nil, err
		}
		now.Chosen = rows
		if was.Validated { // a quick look may lengthen a validated choice, but not overrule it
			history = max(history, previous.memory.Window)
		}
	}
	if now.Rollout = max(now.Rollout, 1); history > 1 { // the state alone does not tell all, so errors compound
		now.Rollout = max(now.Rollout, 8)
	}

	m := blank(p, Memory{Window: history}, now)
	if err := m.prepare(d); err != nil {
		return nil, err
	}
	starts := allStarts(d, warmUp(d, history))
	fresh := max(o.AtStep-was.AtStep, 0)
	l := schedule{updates: min(200+2*fresh+rows/50, 4000), rollout: now.Rollout, first: 2e-3, last: 1e-4, newest: fresh}
	if p.Learn.Updates > 0 {
		l.updates = p.Learn.Updates
	}
	if previous != nil && previous.memory.Window == history && previous.outputs == m.outputs && previous.reward == m.reward {
		m.inherit(previous)
		m.calibration = previous.calibration
		if was.Validated { // it is good already, and stopped early for a reason
			l.first, l.last = 3e-4, 3e-5
		}
	} else {
		m.initialise(d, starts, o.Seed)
		m.training.Validated = false
		l.updates, l.newest = max(2*l.updates, min(rows/2, 10_000)), 0
	}
	size := 2 * batchSize(rows)
	if l.rollout > 1 {
		size /= 2
	}
	t := m.newTrainer(ctx, o, size, l.rollout)
	t.use(d, starts)
	if err := t.train(l); err != nil {
		return nil, err
	}
	return m, m.finish(o.Pool, d, starts)
}

// Worse reports whether m predicts the last so many transitions of d clearly
// worse than other does. Neither should have trained on them.
func (m *Model) Worse(other *Model, d *series.Data, last int) bool {
	var starts []start
	for e := len(d.Episodes) - 1; e >= 0; e-- {
		for t, end := d.Steps(e)-1, d.Steps(e); t >= 0 && len(starts) < last; t-- {
			starts = append(starts, start{int32(e), int32(t), int32(end)})
		}
	}
	starts = atMost(starts, 256)
	one := pool.New(1)
	// Both are measured in the other's units, down to a floor that they share.
	miss := func(judged *Model) (sum float64) {
		for i, f := range judged.forecast(one, d, starts, 1, 1) {
			for s, v := range d.State(int(starts[i].episode), int(starts[i].t)+1) {
				sum += math.Pow(m.Difference(s, f.Mean[s], v)/other.norm.change[s], 2) + errorFloor*errorFloor
			}
		}
		return sum
	}
	const tolerance = 1.1 // on a few rows, two equally good fits differ by this much
	return !(miss(m) <= tolerance*miss(other))
}
