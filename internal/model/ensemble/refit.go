package ensemble

import (
	"context"
	"slices"

	"github.com/wary/wary/internal/base/bad"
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
	d, sensors, err := fillGaps(p, withoutWildRows(p, d), previous)
	if err != nil {
		return nil, err
	}
	p, d, found, err := identify(ctx, p, d, previous, o)
	if err != nil {
		return nil, err
	}
	if p.Known() && !o.Reward {
		return fitEquations(p, d, sensors, found, o)
	}
	var was Training
	var memory Memory
	if previous != nil {
		if change := previous.findGainChange(d, rows-previous.obsolete(rows, o.AtStep)); change != nil && o.AtStep > 0 {
			previous = previous.after(change)
			previous.training.ChangedAt = max(o.AtStep-change.rows, 1)
		}
		was, memory = previous.training, previous.memory
		same := *p
		same.Model = previous.problem.Model
		same.Model.History, same.Model.Substeps = p.Model.History, p.Model.Substeps
		p = &same
	}
	now := was
	now.Rows, now.AtStep, now.Reward, now.Ending = rows, o.AtStep, o.Reward, o.Ending
	if previous == nil || p.Model.History == 0 && rows >= 2*was.Chosen && was.ChangedAt == 0 {
		chosen, err := chooseMemory(ctx, p, d, o, false, func(float64) {})
		if err != nil {
			return nil, err
		}
		if now.Chosen = rows; !was.Validated || memory.rows() == 1 { // a quick look does not overrule a validated memory
			memory = chosen
		}
	}
	if o.Reward || o.Ending { // those heads need the action as it is given
		memory.Delays = nil
	}
	m := blank(p, memory, now)
	m.sensors, m.posterior = sensors, found
	if err := m.prepare(d); err != nil {
		return nil, err
	}
	all := memory.starts(d)
	linear := m.regress(m.system(d, affordable(all, m.width())))
	starts := slices.Clone(all[m.obsolete(len(all), o.AtStep):])
	m.chooseRollout(linear, o, d, starts)

	fresh := max(o.AtStep-was.AtStep, 0)
	l := schedule{updates: min(200+2*fresh+rows/50, 4000), rollout: m.training.Rollout, first: 2e-3, last: 1e-4, newest: fresh}
	if p.Learn.Updates > 0 {
		l.updates = p.Learn.Updates
	}
	shares := slices.Repeat([]float32{1}, m.states) // the networks', as in weigh
	if previous != nil && previous.memory.equal(memory) && previous.outputs == m.outputs && previous.reward == m.reward {
		m.inherit(previous)
		m.calibration = previous.calibration
		if was.Validated || len(starts) < len(all) { // it is good already, and more training would fit noise
			l.first, l.last = 3e-4, 3e-5
		}
		if p.Learn.Updates == 0 && previous.foresaw(d, all, fresh) {
			fewer := max(l.updates/4, l.updates-250)
			l.updates, l.first = fewer, min(l.first, 2e-3*float64(fewer)/float64(l.updates))
		}
		if was.Validated {
			previous.stayLinear(shares, d, all[max(len(all)-max(fresh, 50), 0):])
		}
	} else {
		m.randomize(o.Seed, bold)
		linear.solve(linear.system, m.members...)
		m.training.Validated = false
		l.updates, l.newest = max(2*l.updates, min(rows/2, 10_000)), 0
	}
	rivals := clones(m.members)
	size := 2 * batchSize(rows)
	if l.rollout > 1 {
		size /= 2
	}
	if slices.Max(shares) == 0 { // only the variance and the other heads are left to train
		l.rollout = 1
	}
	t := m.newTrainer(ctx, o, size, l.rollout)
	t.use(d, starts)
	if err := t.train(l); err != nil {
		return nil, err
	}
	unchanged := len(starts) == len(all)
	if unchanged {
		linear.solve(linear.system, rivals...)
	}
	m.blend(rivals, shares)
	if m.History() > 1 && l.rollout == 1 && (slices.Max(shares) > 0 || !unchanged) {
		linear.polish(d, starts)
	}
	for s, share := range shares {
		if share == 0 && unchanged {
			linear.diversify(s, o.Seed)
		}
	}
	linear.keepSigns(o.Pool, d, all)
	if unchanged {
		return m, m.finish(o.Pool, d, all)
	}
	m.survey(o.Pool, d, all) // the plant's old rows still show where it has been
	covered := m.coverage
	d = d.Last(len(starts))
	err = m.finish(o.Pool, d, memory.starts(d))
	m.coverage = covered
	return m, err
}

// chooseRollout sets the steps in a refit's training rollouts, and cuts short
// those from the starts that a controller made.
func (m *Model) chooseRollout(linear regression, o Options, d *series.Data, starts []start) {
	steps := &m.training.Rollout
	if *steps = max(*steps, 1); m.History() > 1 { // the state alone does not tell all, so errors compound
		*steps = max(*steps, 8)
	}
	if *steps > 1 {
		open := linear.openLoop(o.Pool, d, starts)
		if withoutRollouts(starts, open); open == 0 {
			*steps = 1
		}
	}
}

// foresaw reports whether the last so many rows hold little to learn: whether a
// well trained model predicts each state in them about as well as in its own rows.
func (m *Model) foresaw(d *series.Data, all []start, fresh int) bool {
	const trained, worse = 1000, 1.25 // updates; times the RMS error
	if fresh == 0 || 4*fresh > len(all) || m.training.Updates < trained || m.training.Reward || m.training.Ending || m.obsolete(len(all), m.training.AtStep+fresh) > 0 {
		return false
	}
	squares, surprises := make([]float64, m.states), m.surprises(d, atMost(all[len(all)-fresh:], 512))
	for i, v := range surprises {
		squares[i%m.states] += v * v * float64(m.states) / float64(len(surprises))
	}
	return slices.Max(squares) < worse*worse
}

// stayLinear clears the networks' share of each state that a validated fit left
// linear, for as long as that predicts the newest rows about as well as the rest.
func (m *Model) stayLinear(shares []float32, d *series.Data, newest []start) {
	const worse = 2 // times the RMS error, in the median
	surprises := m.surprises(d, atMost(newest, 512))
	for s := range shares {
		var sizes []float64
		for i := s; i < len(surprises); i += m.states {
			sizes = append(sizes, max(surprises[i], -surprises[i]))
		}
		if m.isLinear(s) && quantile(sizes, 0.5) < worse {
			shares[s] = 0
		}
	}
}
