package assess

import (
	"context"
	"math"
	"slices"

	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/model/arx"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

const (
	maxStarts   = 5000    // beyond this many, the starts are thinned evenly
	fewStarts   = 250     // and beyond Horizon steps thinned further, down to this many
	maxFreeRun  = 10_000  // steps after which a free run starts afresh
	chunkValues = 1 << 23 // of forecasts in memory at once
)

// Evaluate scores a model on d at its usual horizons. The first rows of each
// episode serve as history.
func Evaluate(m *ensemble.Model, d *series.Data, workers *pool.Pool) *Report {
	r, _ := evaluate(context.Background(), m, d, make([]int, len(d.Episodes)), usualHorizons(m, m.Problem()), workers)
	return r
}

// usualHorizons returns 1, Horizon, and the steps that p plans over.
func usualHorizons(m *ensemble.Model, p *problem.Problem) []int {
	return []int{1, Horizon, min(PlanHorizon(m, p), MaxHorizon)}
}

// PlanHorizon returns the steps that p plans over with a model: as set, or else as
// the planner would choose, if the model's responses are known to mean something.
func PlanHorizon(m *ensemble.Model, p *problem.Problem) int {
	if effects := m.Effects(); p.Planner.Horizon == 0 && effects != nil && !effects.Unidentified(p) {
		if objective, err := plan.NewObjective(p, nil); err == nil {
			return plan.HorizonFor(p, objective, plan.Learned(m)).Steps
		}
	}
	return plan.UsualHorizon(p)
}

// evaluate never scores the first past[e] transitions of episode e.
func evaluate(ctx context.Context, m *ensemble.Model, d *series.Data, past, horizons []int, workers *pool.Pool) (*Report, error) {
	s := scorer{model: m, linear: m.Baseline(), data: d, workers: workers, wrapped: wrapped(m, d)}
	r := &Report{
		Horizons: slices.Compact(slices.Sorted(slices.Values(horizons))), LinearLags: s.linear.Lags,
		Identification: Identify(m, m.Problem()),
	}
	first := firstStarts(m, d, past)
	scored := series.Data{States: d.States, Inputs: d.Inputs}
	var runs []ensemble.Row
	for e, from := range first {
		scored.Episodes = append(scored.Episodes, d.Slice(e, from, d.Steps(e)))
		r.FreeSteps = max(r.FreeSteps, min(d.Steps(e)-from, maxFreeRun))
		for t := from; t < d.Steps(e); t += maxFreeRun {
			runs = append(runs, ensemble.Row{Episode: e, T: t})
		}
	}
	r.Transitions, r.Overlap = scored.Len(), Number(m.Overlap(&scored))
	starts := thin(d, first, r.Transitions, maxStarts)
	r.Starts, r.Novel = len(starts), novelShare(m, m.Filled(d), starts)

	furthest := r.Furthest()
	ahead, free := make([]sums, furthest*d.States), make([]sums, d.States)
	if furthest > Horizon {
		if err := s.score(ctx, thin(d, first, r.Transitions, max(maxStarts*Horizon/furthest, fewStarts)), furthest, ahead); err != nil {
			return nil, err
		}
	}
	near := ahead[:min(furthest, Horizon)*d.States]
	clear(near)
	if err := s.score(ctx, starts, len(near)/d.States, near); err != nil {
		return nil, err
	}
	if err := s.score(ctx, runs, r.FreeSteps, free); err != nil {
		return nil, err
	}
	for i, spec := range m.Problem().States {
		state := State{Name: spec.Name, Unit: spec.Unit, estimated: spec.Estimated()}
		for _, c := range []*Curve{&state.RMSE, &state.Linear, &state.Hold, &state.Coverage} {
			c.Ahead = make([]Number, furthest)
		}
		for k := range furthest {
			state.RMSE.Ahead[k], state.Linear.Ahead[k], state.Hold.Ahead[k], state.Coverage.Ahead[k] = ahead[k*d.States+i].scores()
		}
		state.RMSE.Free, state.Linear.Free, state.Hold.Free, state.Coverage.Free = free[i].scores()
		r.States = append(r.States, state)
	}
	r.judge(m, m.Filled(&scored))
	return r, nil
}

// firstStarts returns each episode's first start. Where nothing came before,
// it leaves both models a full history, unless that would cost half the rows.
func firstStarts(m *ensemble.Model, d *series.Data, past []int) []int {
	history := max(arx.MaxLags, m.Memory().Lead()+1)
	first, all, left := slices.Clone(past), 0, 0
	for e, n := range past {
		if n == 0 {
			first[e] = min(history, d.Steps(e))
		}
		all, left = all+d.Steps(e)-n, left+d.Steps(e)-first[e]
	}
	if 2*left < all {
		return past
	}
	return first
}

// thin lists up to so many of the total starts, evenly spaced.
func thin(d *series.Data, first []int, total, most int) (starts []ensemble.Row) {
	credit, stagger := 0, 1
	if d.Estimated() { // or else the starts might keep step with the readings, and some horizon meet none
		stagger = max(total/most, 1)
	}
	for e, from := range first {
		for t := from; t < d.Steps(e); t++ {
			if credit += min(total, most); credit >= total {
				credit -= total
				starts = append(starts, ensemble.Row{Episode: e, T: max(t-len(starts)%stagger, from)})
			}
		}
	}
	return starts
}

func novelShare(m *ensemble.Model, d *series.Data, starts []ensemble.Row) Number {
	probe, novel := m.NewProbe(), 0
	for _, at := range starts {
		e := d.Episodes[at.Episode]
		if probe.Novelty(ensemble.Window{State: e.State[:(at.T+1)*d.States], Input: e.Input[:(at.T+1)*d.Inputs]}) > 1 {
			novel++
		}
	}
	return Number(novel) / Number(len(starts))
}

// wrapped marks the angles whose errors go the short way round. A log that
// leaves the first turn without ever jumping counts turns, so a lost turn is an error.
func wrapped(m *ensemble.Model, d *series.Data) []bool {
	const slack = 0.1 // for noise at the seam
	marks := make([]bool, d.States)
	for s, spec := range m.Problem().States {
		if !spec.Angle {
			continue
		}
		low, high, jumps := math.Inf(1), math.Inf(-1), false
		for _, e := range d.Episodes {
			for i := s; i < len(e.State); i += d.States {
				low, high = min(low, e.State[i]), max(high, e.State[i])
				jumps = jumps || i > s && math.Abs(e.State[i]-e.State[i-d.States]) > math.Pi
			}
		}
		marks[s] = jumps || low > -math.Pi-slack && high < math.Pi+slack || low > -slack && high < 2*math.Pi+slack
	}
	return marks
}

type scorer struct {
	model   *ensemble.Model
	linear  *arx.Model
	data    *series.Data
	workers *pool.Pool
	wrapped []bool
}

// sums gathers squared errors, and the rows inside the band.
type sums struct{ model, linear, hold, covered, n float64 }

func (s sums) scores() (model, linear, hold, coverage Number) {
	rms := func(squares float64) Number { return Number(math.Sqrt(squares / s.n)) }
	return rms(s.model), rms(s.linear), rms(s.hold), Number(s.covered / s.n)
}

// score follows each start for so many steps. Into is [step][state], or
// [state] to pool the steps.
func (s *scorer) score(ctx context.Context, starts []ensemble.Row, steps int, into []sums) error {
	d := s.data
	size := max(steps, 1) * d.States * (4 + s.model.Members())
	for chunk := range slices.Chunk(starts, min(max(chunkValues/size, 1), 1024)) {
		if err := ctx.Err(); err != nil {
			return err
		}
		for i, f := range s.model.Forecast(s.workers, d, chunk, steps) {
			at := chunk[i]
			last, truth := d.State(at.Episode, at.T), d.Episodes[at.Episode].Measured()[(at.T+1)*d.States:]
			linear := s.linearForecast(at, &f)
			for j, mean := range f.Mean {
				if math.IsNaN(truth[j]) {
					continue
				}
				state, sum := j%d.States, &into[j%len(into)]
				square := func(predicted float64) float64 {
					miss := predicted - truth[j]
					if s.wrapped[state] {
						miss = ensemble.Wrap(miss)
					}
					return miss * miss
				}
				sum.n++
				sum.model += square(mean)
				sum.linear += square(linear[j])
				sum.hold += square(last[state])
				if square(mean) <= f.Band[j]*f.Band[j] {
					sum.covered++
				}
			}
		}
	}
	return nil
}

// linearForecast returns the linear model's forecast from the same start as f.
func (s *scorer) linearForecast(at ensemble.Row, f *ensemble.Forecast) []float64 {
	d, steps := s.data, len(f.Mean)/s.data.States
	if f.Known.State != nil {
		d = &series.Data{States: d.States, Inputs: d.Inputs, Episodes: []series.Episode{f.Known}}
		at = ensemble.Row{T: d.Steps(0) - steps}
	}
	return s.linear.Forecast(d, at.Episode, at.T, steps)
}
