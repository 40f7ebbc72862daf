package ensemble

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/wary/wary/internal/arx"
	"github.com/wary/wary/internal/bad"
	"github.com/wary/wary/internal/nn"
	"github.com/wary/wary/internal/pool"
	"github.com/wary/wary/internal/series"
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

// judged is the length of the rollouts that validation scores.
const judged = 20

var errDiverged = errors.New("the fit diverged; look for wild values in the data")

// Fit makes the best model that it can of a fixed set of data. It chooses the
// history and when to stop on held-out blocks of time, calibrates its bands on
// them, and then learns from them too. The problem must be complete.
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
	history, err := chooseHistory(ctx, p, d, o, true, progress(0, 0.3))
	if err != nil {
		return nil, err
	}
	m := blank(p, history, Training{
		Rows: rows, Chosen: rows, Rollout: int(tune("K", judged)), AtStep: o.AtStep, Reward: o.Reward, Ending: o.Ending, Careful: true,
	})
	if err := m.prepare(d); err != nil {
		return nil, err
	}
	all := allStarts(d, warmUp(d, history))
	train, held := split(all)
	m.initialise(d, train, o.Seed)
	t := m.newTrainer(ctx, o, batchSize(rows), m.training.Rollout)
	t.use(d, train)

	s := t.newStopper(d, held)
	oneStep := lesson{updates: int(tune("U1", 200)), rollout: 1, first: tune("LR1", 2e-3), last: tune("LR1", 2e-3)}
	if _, err := s.teach(oneStep, int(tune("R1", 20)), progress(0.3, 0.4)); err != nil {
		return nil, err
	}
	rollouts := lesson{updates: int(tune("U2", 100)), rollout: m.training.Rollout, first: tune("LR2", 2e-3), last: tune("LR2", 2e-3)}
	rounds, err := s.teach(rollouts, int(tune("R2", 30)), progress(0.4, 0.85))
	if err != nil {
		return nil, err
	}
	m.survey(o.Pool, d, train)
	m.calibrate(o.Pool, d, held)

	t.use(d, all)
	rollouts.updates, rollouts.last = int(float64(rollouts.updates)*max(tune("FINAL", 0.5)*float64(rounds), tune("FMIN", 1))), 0
	if err := t.teach(rollouts); err != nil {
		return nil, err
	}
	m.baseline = arx.Fit(d, m.isAngle)
	defer progress(0, 1)(1)
	return m, m.finish(o.Pool, d, all)
}

func batchSize(rows int) int {
	if rows > 10_000 {
		return 64
	}
	return 32
}

// prepare measures the data, and refuses a model that would be too large to train.
func (m *Model) prepare(d *series.Data) error {
	if m.features() > maxFeatures {
		return bad.Input("a history of %d rows makes %d inputs to each network, and the limit is %d; lower model.history",
			m.history, m.features(), maxFeatures)
	}
	m.measure(d)
	for _, v := range slices.Concat(m.norm.scale, m.norm.change, m.norm.reward) {
		if !(v < math.MaxFloat64) {
			return bad.Input("the data holds values too large to learn from")
		}
	}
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
	m.survey(p, d, starts)
	return nil
}

// A stopper trains in rounds and keeps the weights that validate best.
type stopper struct {
	*trainer
	data  *series.Data
	held  []start
	best  []*nn.Net
	least float64
}

func (t *trainer) newStopper(d *series.Data, held []start) *stopper {
	s := &stopper{trainer: t, data: d, held: atMost(held, 480)}
	s.least = t.validate(t.pool, d, s.held)
	for _, l := range t.learners {
		s.best = append(s.best, l.net.Clone())
	}
	return s
}

// teach repeats a lesson until it stops helping, leaves the best weights in
// place, and returns the number of the round that made them, or 0.
func (s *stopper) teach(l lesson, rounds int, progress func(float64)) (best int, err error) {
	patience := int(tune("PATIENCE", 6))
	trained := s.members
	s.members = nil
	for _, member := range s.learners { // an average of recent weights is steadier than the last
		member.average = member.net.Clone()
		s.members = append(s.members, member.average)
	}
	for round := 1; round <= min(rounds, best+patience) && err == nil; round++ {
		err = s.trainer.teach(l)
		if miss := s.validate(s.pool, s.data, s.held); miss < s.least {
			best, s.least = round, miss
			for i, net := range s.members {
				copy(s.best[i].W, net.W)
			}
		}
		progress(float64(round) / float64(rounds))
	}
	s.members = trained
	for i, member := range s.learners {
		member.average = nil
		copy(member.net.W, s.best[i].W)
	}
	return best, err
}

// validate returns the logarithm of the RMS error of the ensemble's mean,
// averaged over states and over steps of a rollout. An error that is tiny
// beside a state's own change counts as none.
func (m *Model) validate(p *pool.Pool, d *series.Data, held []start) float64 {
	squares, counts := make([]float64, judged*m.states), make([]float64, judged*m.states)
	for i, f := range m.forecast(p, d, held, judged, 1) {
		truth := d.Episodes[held[i].episode].State[(int(held[i].t)+1)*m.states:]
		for j, mean := range f.Mean {
			miss := m.Difference(j%m.states, mean, truth[j]) / m.norm.change[j%m.states]
			squares[j] += miss * miss
			counts[j]++
		}
	}
	var score moments
	for j, n := range counts {
		if n > 0 {
			floor := errorFloor * float64(1+j/m.states)
			score.add(math.Log(squares[j]/n+floor*floor) / 2)
		}
	}
	if math.IsNaN(score.mean) {
		return math.Inf(1)
	}
	return score.mean
}
