package ensemble

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/arx"
	"github.com/wary/wary/problem"
)

// Options are the settings of a fit that are not the problem's.
type Options struct {
	Seed           uint64
	Pool           *pool.Pool
	Reward, Ending bool               // learn these heads too
	AtStep         int                // recorded in Training
	Progress       func(done float64) // from 0 to 1; may be nil
}

// MinRows is the fewest transitions from which Fit can spare some to validate.
const MinRows = 20

// The steps in a rollout that validation scores, and in one that Fit trains on.
const judged, longRollout = 20, 50

var errDiverged = errors.New("the fit diverged; look for wild values in the data")

// Fit makes the best model that it can of a fixed set of data. On held-out blocks
// of time it chooses the memory, when to stop and how far to trust the networks,
// and then learns from those blocks too. The problem must be complete.
func Fit(ctx context.Context, p *problem.Problem, d *series.Data, o Options) (*Model, error) {
	rows := d.Len()
	if rows < MinRows {
		return nil, bad.Input("there are %d transitions, and a fit needs at least %d", rows, MinRows)
	}
	progress := func(from, to float64) func(float64) {
		return func(done float64) {
			if o.Progress != nil {
				o.Progress(from + done*(to-from))
			}
		}
	}
	d, sensors, err := fillGaps(p, withoutWildRows(p, d), nil)
	if err != nil {
		return nil, err
	}
	p, d, found, err := identify(ctx, p, d, nil, o)
	if err != nil {
		return nil, err
	}
	if p.Known() && !o.Reward {
		defer progress(0, 1)(1)
		return fitEquations(p, d, sensors, found, o)
	}
	memory, err := chooseMemory(ctx, p, d, o, true, progress(0, 0.3))
	if err != nil {
		return nil, err
	}
	m := blank(p, memory, Training{Rows: rows, Chosen: rows, AtStep: o.AtStep, Reward: o.Reward, Ending: o.Ending, Validated: true})
	m.sensors, m.posterior = sensors, found
	if err := m.prepare(d); err != nil {
		return nil, err
	}
	all := memory.starts(d)
	linear := m.regress(m.system(d, affordable(all, m.width())))

	first := schedule{updates: 200, rollout: 1, first: 2e-3, last: 2e-3}
	second := schedule{updates: 60, rollout: longRollout, first: 5e-3, last: 5e-3}
	if linear.openLoop(o.Pool, d, all) < len(all) {
		second = schedule{updates: 400, rollout: 1, first: 2e-3, last: 2e-3}
	}
	m.training.Rollout = second.rollout
	heldOutRivals, rivals, err := linear.rivals(ctx, o, d, all)
	if err != nil {
		return nil, err
	}
	v := m.newValidator(ctx, o, d, linear, all, batchSize(rows))
	if _, err := v.train(first, 10, progress(0.35, 0.4)); err != nil {
		return nil, err
	}
	rounds, err := v.train(second, 20, progress(0.4, 0.75))
	if err != nil {
		return nil, err
	}
	shares := v.weigh(heldOutRivals)
	misses := v.heldOutMisses(heldOutRivals, shares)
	if slices.Max(shares) > 0 || o.Reward || o.Ending {
		if err := v.conclude(second, rounds); err != nil {
			return nil, err
		}
	}
	m.blend(rivals, shares)
	if second.rollout == 1 && slices.Max(shares) > 0 {
		linear.polish(d, all)
	}
	for s := range m.states {
		linear.diversify(s, o.Seed)
	}
	linear.keepSigns(o.Pool, d, all)
	if err := m.finish(o.Pool, d, all); err != nil {
		return nil, err
	}
	linear.calibrate(o, d, all, misses)
	m.baseline = arx.Fit(d, m.isAngle)
	progress(0, 1)(1)
	return m, nil
}

func batchSize(rows int) int {
	if rows > 10_000 {
		return 64
	}
	return 32
}

// prepare measures the data, and refuses a model that would be too large to train.
func (m *Model) prepare(d *series.Data) error {
	if m.width() > maxFeatures {
		return bad.Input("a history of %d rows makes %d inputs to each network, and the limit is %d; lower model.history",
			m.memory.Window, m.width(), maxFeatures)
	}
	m.measure(d)
	for _, v := range slices.Concat(m.norm.scale, m.norm.change, m.norm.reward) {
		if !(v < math.MaxFloat64) {
			return bad.Input("the data holds values too large to learn from")
		}
	}
	for s := range m.problem.States { // a range that the data refutes would distort every rollout
		state := &m.problem.States[s]
		if low, high := series.Possible(state.Range, m.Span(s)); !state.Angle && (m.norm.low[s] < low || m.norm.high[s] > high) {
			state.Range = nil
			m.equations = compile(m.problem)
		}
	}
	m.trace(d)
	return nil
}

const maxFeatures = 4096

// finish checks the weights and takes the measurements that go with them.
func (m *Model) finish(p *pool.Pool, d *series.Data, starts []start) error {
	for _, net := range m.members {
		if slices.ContainsFunc(net.W, func(w float32) bool { return w-w != 0 }) {
			return errDiverged
		}
	}
	m.data = d
	m.noteEffects(d)
	m.separateNoise(d)
	m.survey(p, d, starts)
	m.traced = trace{}
	return nil
}
