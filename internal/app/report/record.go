package report

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wary/wary"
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
	dir      string
	model    *ensemble.Model // nil before the first fit
	episodes []wary.Episode
	warnings []string
	scores   []rundir.Score // of live forecasts
	served   bool           // by wary serve, whose plant is whatever calls it

	rows, steps, novel int
	acted              map[wary.Source]int // rows, by what chose the action
	advice             bool                // at some row, what wary answered is not what was applied
	times              []float64
	rewards            map[wary.Source]*mean

	faults  []faultLine
	reasons map[int]string // of the fallback, by the row at which it began
	sittings
	chronicle
	places places
	events []event

	first, latest stretch

	pending  []outcome // plans whose horizon has not yet passed
	outcomes []outcome // a uniform sample of the others
	settled  int
	rng      *rand.Rand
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
	last       int // its last row of the run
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
	r = &record{dir: dir, acted: map[wary.Source]int{}, reasons: map[int]string{}, rng: rand.New(rand.NewPCG(0, 0)), rewards: map[wary.Source]*mean{wary.Base: {}, wary.Planner: {}, wary.Fallback: {}}}
	if r.Info, r.problem, err = rundir.Inspect(dir); err != nil {
		return nil, err
	}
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
	index, err := rundir.ReadModels(dir)
	if r.scores = index.Forecasts; err != nil {
		return nil, err
	}
	if r.model != nil {
		r.problem.Planner.Horizon = plan.HorizonFor(r.problem, objective, plan.Learned(r.model)).Steps
	}
	r.problem.Planner.Horizon = plan.UsualHorizon(r.problem)
	if err := r.readEvents(); err != nil {
		return nil, err
	}
	r.warnings = slices.DeleteFunc(rundir.Warnings(dir), r.repeats)

	var current stretch
	err = readSamples(dir, r.faults, func(s *sample) bool {
		if s.Episode != current.episode {
			r.keep(&current)
			current, r.pending = stretch{episode: s.Episode, values: current.values[:0]}, r.pending[:0]
		}
		current.add(s.Row, len(r.problem.Actions))
		r.add(s)
		current.last, current.end = s.number, r.steps
		return true
	})
	r.keep(&current)
	slices.Sort(r.times)
	r.events = r.places.locate(r.list())
	return r, err
}

func (r *record) readEvents() (err error) {
	if r.faults, err = rundir.Faults[faultLine](r.dir); err != nil {
		return err
	}
	for _, f := range r.faults {
		r.tellFault(f)
	}
	for e, err := range rundir.Events(r.dir) {
		if err != nil {
			return err
		}
		if e.Kind == rundir.FallbackEvent {
			r.reasons[e.Row] = e.Message
		}
		if r.follow(e) {
			r.tell("kill", event{Row: e.Row, Tone: poor, Text: "wary was killed, or its machine stopped."})
		}
		r.tellChange(e)
	}
	return nil
}

// repeats reports whether a line of warnings.log only repeats a fault or the failure.
func (r *record) repeats(warning string) bool {
	ofFault := strings.HasPrefix(warning, "fault at step ") || strings.HasPrefix(warning, "the fault in ")
	return ofFault && len(r.faults) > 0 || r.ending.Kind != rundir.StopEvent && strings.HasSuffix(strings.Join(strings.Fields(r.ending.Message), " "), warning)
}

// sittings sums up how wary came to stop, each time that it ran on the folder.
type sittings struct {
	running         bool
	kills, failures int
	ending          rundir.Event // of the last that ended
	failure         string       // the last
}

// follow takes in an event, and reports whether it shows that wary was killed.
func (s *sittings) follow(e rundir.Event) (killed bool) {
	switch e.Kind {
	case rundir.StartEvent:
		if killed, s.running = s.running, true; killed {
			s.kills++
		}
	case rundir.FailureEvent:
		s.failures, s.failure = s.failures+1, e.Message
		fallthrough
	case rundir.StopEvent, rundir.InterruptEvent:
		s.running, s.ending = false, e
	}
	return killed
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

func (r *record) add(s *sample) {
	row := s.Row
	r.rows, s.reason = s.number, r.reasons[s.number]
	r.places.add(s)
	if place := &r.places[len(r.places)-1]; place.Name == "" && row.Policy != "" {
		place.Name = r.episodeAt(r.steps + 1)
	}
	if r.chronicle.add(s); row.Action != nil || row.Advised != nil {
		r.acted[s.acting()]++
	}
	r.advice = r.advice || row.Advised != nil && !slices.Equal(row.Advised, s.action())
	if row.Action == nil {
		return
	}
	r.served = row.Policy == ""
	if m := r.rewards[wary.Source(row.Source)]; m != nil {
		m.add(row.Reward)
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

// episodeAt names the episode of Run that holds a step, which counts from 1.
func (r *record) episodeAt(step int) string {
	i, _ := slices.BinarySearchFunc(r.episodes, step, func(e wary.Episode, step int) int { return e.TotalSteps - step })
	if i == len(r.episodes) || step <= r.episodes[i].TotalSteps-r.episodes[i].Steps {
		return "unfinished episode"
	}
	return fmt.Sprintf("%s episode %d", r.episodes[i].Policy, r.episodes[i].Number)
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
