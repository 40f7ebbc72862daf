package ensemble

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/arx"
	"github.com/wary/wary/internal/model/impute"
	"github.com/wary/wary/problem"
)

// FromEquations returns the model of a complete problem whose states are all known.
// It has seen no data. Its members spread each fitted parameter about its value.
func FromEquations(p *problem.Problem) (*Model, error) {
	if s := slices.IndexFunc(p.States, func(s problem.State) bool { return !s.Known() }); s >= 0 {
		return nil, bad.Input("state %s has to be learned, so a model needs data", p.States[s].Name)
	}
	m := blankOfEquations(p, Training{})
	m.data = &series.Data{States: m.states, Inputs: m.inputs}
	if _, err := m.chooseSubsteps(m.imagine(m.data)); err != nil {
		return nil, err
	}
	m.posterior = m.prior()
	m.measure(m.Typical())
	m.residual = slices.Repeat([]float32{float32(math.Exp(logVarMin / 2))}, len(m.members)*m.states)
	m.coverage = coverage{radius: 1, usual: 1}
	m.noteEffects(m.Typical())
	m.assumeNoise()
	return m, nil
}

// blankOfEquations returns a model whose networks are empty, and never run.
func blankOfEquations(p *problem.Problem, t Training) *Model {
	t.EquationsOnly, t.Rollout = true, 1
	m := blank(p, Memory{Window: 1}, t)
	for range p.Model.Members {
		m.members = append(m.members, m.newNet())
	}
	return m
}

// fitEquations ends the fit of a problem that leaves nothing to the networks.
func fitEquations(p *problem.Problem, d *series.Data, sensors []impute.Sensor, found posterior, o Options) (*Model, error) {
	m := blankOfEquations(p, Training{Rows: d.Len(), Chosen: d.Len(), AtStep: o.AtStep})
	m.sensors, m.posterior = sensors, found
	if err := m.prepare(d); err != nil {
		return nil, err
	}
	if o.AtStep > 0 {
		m.widen(d)
	}
	if err := m.finish(o.Pool, d, allStarts(d, 0)); err != nil {
		return nil, err
	}
	// A few parameters cannot learn the rows by heart, so none need be held out.
	calibration := m.covering(o.Pool, d, m.misses(o.Pool, d, atMost(allStarts(d, 0), 512)), held90)
	for _, factors := range calibration {
		for s := range factors {
			factors[s] = max(factors[s], narrowest)
		}
	}
	m.calibration = calibration
	m.baseline = arx.Fit(d, m.isAngle)
	return m, nil
}

// widen keeps the normaliser from shrinking to the rows of a run, which has had no
// base steps and may have been at rest throughout.
func (m *Model) widen(d *series.Data) {
	n := m.norm
	m.measure(m.imagine(d))
	for v := range n.scale {
		if n.scale[v] = max(n.scale[v], m.norm.scale[v]); v < m.states {
			n.change[v] = max(n.change[v], m.norm.change[v])
		} else {
			n.low[v], n.high[v] = min(n.low[v], m.norm.low[v]), max(n.high[v], m.norm.high[v])
		}
	}
	m.norm = n
}

// prior spaces the members evenly about each parameter's value, up to half way to
// the nearer end of its range.
func (m *Model) prior() (p posterior) {
	members := len(m.members)
	for i, k := range m.problem.Fitted() {
		if i == 0 {
			p.members = make([][]float64, members)
		}
		room := min(*k.Value-k.Range[0], k.Range[1]-*k.Value) / 2
		for member, place := range seed.Rand(0, i).Perm(members) {
			p.members[member] = append(p.members[member], *k.Value+room*float64(2*place+1-members)/float64(max(members-1, 1)))
		}
		p.intervals = append(p.intervals, [2]float64(k.Range))
	}
	return p
}

// Typical returns rows that show where the plant works: the Sample or, for a model
// that has seen no data, a simulation of its equations.
func (m *Model) Typical() *series.Data {
	if m.data.Len() > 0 {
		return m.Sample()
	}
	return m.imagine(m.data)
}

// imagine runs the equations under random actions, which gives the states a scale.
// It starts from some real rows or, with none, from wherever the problem suggests.
func (m *Model) imagine(logged *series.Data) *series.Data {
	const episodes, steps, hold = 16, 20, 5
	d, rng := &series.Data{States: m.states, Inputs: m.inputs}, seed.Rand(0)
	p, starts := m.newPrecise(1), atMost(allStarts(logged, 0), episodes)
	for e := range episodes {
		row := m.plausibleRow(rng)
		if len(starts) > 0 {
			row = starts[e%len(starts)].variables(logged)
		}
		state, input := row[:m.states], row[m.states:]
		d.Begin(state)
		for t := range steps {
			if t%hold == 0 {
				m.drawActions(rng, input)
			}
			for slot, v := range slices.Concat(row, m.values) {
				p.Var(slot)[0] = v
			}
			p.Eval()
			for s := range state {
				if next := state[s] + p.Result(s)[0]; math.Abs(next) <= MaxValue {
					state[s] = m.possible(s, next)
				}
			}
			d.Add(input, state, math.NaN(), false)
		}
	}
	return d
}

// plausibleRow returns the states and inputs at which the problem says that the
// plant starts, or else draws them from their ranges.
func (m *Model) plausibleRow(rng *rand.Rand) (row []float64) {
	for _, s := range m.problem.States {
		if s.Start != nil {
			s.Range = nil
		}
		row = append(row, somewhere(rng, s.Range, s.Guess()))
	}
	row = append(row, make([]float64, len(m.problem.Actions))...)
	for _, s := range m.problem.Disturbances {
		value, given := s.At(0)
		if !given {
			value = somewhere(rng, s.Range, 0)
		}
		row = append(row, value)
	}
	return row
}

func (m *Model) drawActions(rng *rand.Rand, actions []float64) {
	for i, a := range m.problem.Actions {
		if actions[i] = somewhere(rng, a.Range, actions[i]); a.Values != nil {
			actions[i] = a.Values[rng.IntN(len(a.Values))]
		}
	}
}

// somewhere draws from a range, if that has two ends.
func somewhere(rng *rand.Rand, ends []float64, otherwise float64) float64 {
	if ends == nil || !finite(ends[1]-ends[0]) {
		return otherwise
	}
	return ends[0] + rng.Float64()*(ends[1]-ends[0])
}
