package ensemble

import (
	"context"
	"runtime"

	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/base/series"
)

// A trainer runs the members' learners on all cores.
type trainer struct {
	*Model
	ctx      context.Context
	pool     *pool.Pool
	learners []*learner
	schedule schedule
}

// A schedule is a stretch of training.
type schedule struct {
	updates     int
	rollout     int
	first, last float64 // learning rates; it falls in a straight line
	newest      int     // so many of the last transitions are drawn more often
}

// chunk is the number of updates in a task. Members do not divide evenly over
// cores, so they take turns.
const chunk = 5

const weightDecay = 0.02

func (m *Model) newTrainer(ctx context.Context, o Options, rows, rollout int) *trainer {
	t := &trainer{Model: m, ctx: ctx, pool: o.Pool}
	for i, net := range m.members {
		t.learners = append(t.learners, m.newLearner(net, seed.Rand(o.Seed, i, 1), rows, rollout))
		t.learners[i].member = i
	}
	return t
}

func (t *trainer) use(d *series.Data, starts []start) {
	for _, l := range t.learners {
		l.use(d, starts)
	}
}

func (t *trainer) train(l schedule) error {
	t.schedule = l
	for _, member := range t.learners {
		member.updates = 0
	}
	t.pool.Do(len(t.learners)*((l.updates+chunk-1)/chunk), t)
	t.training.Updates += l.updates
	return t.ctx.Err()
}

// Run gives one member its next few updates.
func (t *trainer) Run(_, task int) {
	if t.ctx.Err() != nil {
		return
	}
	l, plan := t.learners[task%len(t.learners)], &t.schedule
	l.Lock()
	defer l.Unlock()
	for range min(chunk, plan.updates-l.updates) {
		l.draw(plan.newest)
		l.gradient(plan.rollout)
		rate := plan.first + (plan.last-plan.first)*float64(l.updates)/float64(plan.updates)
		l.adam.Step(l.net, rate, weightDecay)
		l.updates++
	}
	if l.average != nil {
		const share = 0.1
		kernel.Map2(kernel.Add, l.average.W, kernel.Arg{X: l.average.W, Scale: 1 - share}, kernel.Arg{X: l.net.W, Scale: share})
	}
	if t.pool.Workers() < runtime.NumCPU() {
		pool.Yield() // a fit in the background lets a decision by
	}
}

// gather loads a start into each row; the last start fills any rows left over.
func (b *batch) gather(d *series.Data, starts []start) {
	for row := range b.rows {
		at := starts[min(row, len(starts)-1)]
		b.loadStart(row, d, at)
		b.loadInput(row, at.window(d), int(at.t))
	}
}

// Benchmark returns a function that gives a copy of the model so many one-step
// updates on its own data, for timing.
func (m *Model) Benchmark(ctx context.Context, p *pool.Pool, batch int) func(updates int) error {
	c := m.Subset(0, len(m.members))
	c.members, c.residual = nil, nil
	c.inherit(m)
	t := c.newTrainer(ctx, Options{Pool: p}, batch, 1)
	t.use(m.data, allStarts(m.data, 0))
	return func(updates int) error {
		return t.train(schedule{updates: updates, rollout: 1, first: 1e-4, last: 1e-4})
	}
}
