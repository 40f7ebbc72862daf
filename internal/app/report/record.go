package report

import (
	"errors"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/base/chart"
	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

const (
	mostRows     = 1000 // of an episode that is drawn by itself
	mostOutcomes = 1500
)

// A record is what a page needs of a run, gathered in one pass over its rows.
type record struct {
	rundir.Info
	problem  *problem.Problem
	limits   []plan.Limit
	model    *ensemble.Model // nil before the first fit
	episodes []wary.Episode
	warnings []string
	served   bool // by wary serve, whose plant is whatever calls it

	steps, planned, fallbacks, novel int
	breaches                         []breach // [state]
	times                            []float64
	rewards                          map[wary.Source]*mean

	whole                   traces
	reward, novelty, planMS chart.Trace
	first, latest           stretch

	pending  []outcome // plans whose horizon has not yet passed
	outcomes []outcome // a uniform sample of the others
	settled  int
	rng      *rand.Rand
}

// A breach sums up the rows at which a state was past a limit.
type breach struct {
	rows, last int // last is a step of the run
	worst      float64
}

// An outcome sets a plan's J against the rewards that followed.
type outcome struct {
	step           int
	expected, real float64
}

type mean struct {
	sum float64
	n   int
}

func (m *mean) add(v float64) {
	if !math.IsNaN(v) {
		m.sum, m.n = m.sum+v, m.n+1
	}
}

func (m *mean) value() float64 { return m.sum / float64(m.n) }

// A stretch is an episode or, if that is long, its last rows. To save copying a
// row at a time they are packed as states, disturbances, setpoints, actions, reward.
type stretch struct {
	episode    int
	skipped    int // rows before those that are kept
	end        int // steps of the run at the last row
	terminated bool
	width      int
	values     []float64
}

func (s *stretch) len() int { return len(s.values) / max(s.width, 1) }

func (s *stretch) add(row *rundir.Row, actions int) {
	if s.len() == 2*mostRows {
		s.trim()
	}
	s.width = len(row.State) + len(row.Disturbance) + len(row.Setpoint) + actions + 1
	for _, part := range [...][]float64{row.State, row.Disturbance, row.Setpoint, row.Action} {
		s.values = append(s.values, part...)
	}
	for range actions - len(row.Action) {
		s.values = append(s.values, math.NaN())
	}
	s.values, s.terminated = append(s.values, row.Reward), s.terminated || row.Terminated
}

func (s *stretch) trim() {
	excess := max(s.len()-mostRows, 0)
	s.values, s.skipped = slices.Delete(s.values, 0, excess*s.width), s.skipped+excess
}

// row unpacks row t. An action that is not known is NaN.
func (s *stretch) row(p *problem.Problem, t int) *rundir.Row {
	rest := s.values[t*s.width:]
	take := func(n int) (part []float64) {
		part, rest = rest[:n], rest[n:]
		return part
	}
	return &rundir.Row{
		Measured: rundir.Measured{State: take(len(p.States)), Disturbance: take(len(p.Disturbances)), Setpoint: take(len(p.Setpoints))},
		Acted:    rundir.Acted{Action: take(len(p.Actions)), Reward: take(1)[0]},
	}
}

func readRecord(dir string) (r *record, err error) {
	r = &record{rng: rand.New(rand.NewPCG(0, 0)), rewards: map[wary.Source]*mean{wary.Base: {}, wary.Planner: {}, wary.Fallback: {}}}
	if r.Info, r.problem, err = rundir.Inspect(dir); err != nil {
		return nil, err
	}
	r.warnings = rundir.Warnings(dir)
	objective, err := plan.NewObjective(r.problem, nil)
	if err != nil {
		return nil, err
	}
	if r.episodes, err = rundir.Episodes[wary.Episode](dir); err != nil {
		return nil, err
	}
	if r.model, err = latestModel(dir, r.problem); err != nil {
		return nil, err
	}
	if r.model != nil {
		r.problem.Planner.Horizon = plan.HorizonFor(r.problem, objective, plan.Learned(r.model)).Steps
	}
	r.problem.Planner.Horizon = plan.UsualHorizon(r.problem)
	r.limits, r.breaches, r.whole = objective.Limits, make([]breach, len(r.problem.States)), newTraces(r.problem)

	var current stretch
	for row, err := range rundir.Rows(dir, r.problem) {
		if err != nil {
			return nil, err
		}
		if row.Episode != current.episode {
			r.keep(&current)
			current, r.pending = stretch{episode: row.Episode, values: current.values[:0]}, r.pending[:0]
		}
		current.add(row, len(r.problem.Actions))
		r.add(row)
		current.end = r.steps
	}
	r.keep(&current)
	slices.Sort(r.times)
	return r, nil
}

// reality is the word for what happened in the run, as against what was predicted.
func (r *record) reality() string {
	if r.Rehearsal {
		return "simulated"
	}
	return "real"
}

func latestModel(dir string, p *problem.Problem) (*ensemble.Model, error) {
	for _, name := range []string{rundir.ModelFile, rundir.StartFile} {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		m, err := ensemble.Load(path)
		if err != nil {
			return nil, err
		}
		return m, m.Fits(p)
	}
	return nil, nil
}

// keep makes a stretch the latest, unless it was cut off when it had barely begun.
func (r *record) keep(s *stretch) {
	if s.trim(); s.len() < 2 || !s.terminated && s.len() < min(r.latest.len()/2, 100) {
		return
	}
	r.latest, s.values = *s, r.latest.values
	if r.first.len() == 0 {
		r.first = r.latest
		r.first.values = slices.Clone(r.latest.values)
	}
}

func (r *record) add(row *rundir.Row) {
	x := float64(r.steps)
	r.whole.add(x, row)
	for _, limit := range r.limits {
		if b, excess := &r.breaches[limit.State], limit.Excess(row.State, row.Setpoint); excess > 0 {
			*b = breach{b.rows + 1, r.steps, max(b.worst, excess)}
		}
	}
	if row.Action == nil {
		return
	}
	r.served = row.Policy == ""
	r.reward.Add(x, row.Reward)
	r.novelty.Add(x, row.Novelty)
	r.planMS.Add(x, row.PlanMS)
	if m := r.rewards[wary.Source(row.Source)]; m != nil {
		m.add(row.Reward)
	}
	switch wary.Source(row.Source) {
	case wary.Planner:
		r.planned++
	case wary.Fallback:
		r.fallbacks++
	}
	if row.Novelty > 1 {
		r.novel++
	}
	if !math.IsNaN(row.PlanMS) {
		r.times = append(r.times, row.PlanMS)
	}
	r.settle(row)
	r.steps++
}

// settle credits a reward to the plans that looked ahead to it. A plan whose
// horizon a time limit cuts short is never settled.
func (r *record) settle(row *rundir.Row) {
	if wary.Source(row.Source) == wary.Planner {
		r.pending = append(r.pending, outcome{step: r.steps, expected: row.Expected})
	}
	due := 0
	for i := range r.pending {
		o := &r.pending[i]
		if o.real += row.Reward; row.Terminated || r.steps+1-o.step == r.problem.Planner.Horizon {
			r.sample(*o)
			due++
		}
	}
	r.pending = slices.Delete(r.pending, 0, due)
}

// sample is reservoir sampling.
func (r *record) sample(o outcome) {
	if math.IsNaN(o.expected - o.real) {
		return
	}
	if r.settled++; len(r.outcomes) < mostOutcomes {
		r.outcomes = append(r.outcomes, o)
	} else if i := r.rng.IntN(r.settled); i < mostOutcomes {
		r.outcomes[i] = o
	}
}
