package ensemble

import (
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/base/lsq"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/nn"
)

// A regression is the least-squares problem of a model's linear path: from a one
// and the features, to the next step's changes. It is a prediction-error method
// whose memory holds the noise model, so feedback does not bias it.
type regression struct {
	*Model
	system *lsq.System
	priors []lsq.Prior // [state]
	drifts []drift     // [state]
}

// affordable thins the starts to as many as a regression on so many inputs needs.
func affordable(starts []start, inputs int) []start {
	return atMost(starts, min(lsq.Affordable(inputs), 20_000))
}

// eachRow calls visit with a one and the features at each start, and what the
// networks should give for the changes that follow. Both slices are reused.
func (m *Model) eachRow(d *series.Data, starts []start, visit func(x, y []float64)) {
	b := m.newBatch(kernel.Lanes)
	x, y := make([]float64, 1+m.width()), make([]float64, m.states)
	x[0] = 1
	for some := range slices.Chunk(starts, b.rows) {
		b.gather(d, some)
		b.evaluate(bestMember)
		b.encode()
		for row, at := range some {
			for i := range x[1:] {
				x[1+i] = float64(b.x[i*b.rows+row])
			}
			for s := range y {
				y[s] = float64(m.change(at.window(d).State, int(at.t), s))
				if m.tape != nil {
					y[s] = m.norm.asOutput(s, y[s]-float64(b.eval.known[s*b.rows+row]))
				}
			}
			visit(x, y)
		}
	}
}

func (m *Model) system(d *series.Data, starts []start) *lsq.System {
	system := lsq.New(1+m.width(), m.states)
	m.eachRow(d, starts, system.Add)
	return system
}

// noiseFloor is the least variance of a normalised change that a regression believes.
const noiseFloor = 1e-6

// regress learns, for each state, how much each variable matters and how fast
// its past fades. That keeps a long memory from fitting noise.
func (m *Model) regress(system *lsq.System) regression {
	prior := lsq.Prior{Variance: []float64{100}, Noise: 0.1}
	type group struct {
		kind                  kind
		variable, age, filter int
	}
	var groups [][]int
	numbered := map[group]int{}
	join := func(g group, input int) {
		if _, ok := numbered[g]; !ok {
			numbered[g], groups = len(groups), append(groups, nil)
		}
		groups[numbered[g]] = append(groups[numbered[g]], input)
	}
	for i, f := range m.list {
		prior.Variance = append(prior.Variance, 1/float64(1+f.lag+f.filter))
		join(group{kind: f.kind, variable: f.variable, age: -1}, 1+i)
		if i >= m.inputAt {
			join(group{kind: f.kind, age: bits.Len(uint(f.lag)), filter: f.filter}, 1+i)
		}
	}
	// An update costs the cube of the width, so a large model gets fewer.
	updates := min(6, int(3e8/float64(m.states)/float64(m.width()*m.width()*m.width())))
	r := regression{Model: m, system: system}
	for s := range m.states {
		learned := system.Learn(s, prior, groups, updates, noiseFloor)
		r.priors, r.drifts = append(r.priors, learned), append(r.drifts, drift{})
		if updates > 1 {
			r.drifts[s] = m.likeliestDrift(s, learned.Normal(), system.Posterior(s, learned))
		}
	}
	return r
}

// solve sets the networks' linear paths to the most likely weights, given some
// of the regression's rows.
func (r regression) solve(rows *lsq.System, nets ...*nn.Net) {
	for s, prior := range r.priors {
		weights, _ := rows.Posterior(s, prior).Given(r.drifts[s].x, r.drifts[s].y)
		for i, w := range weights.Mean {
			for _, net := range nets {
				net.Last().Row(i)[s] = float32(w)
			}
		}
	}
}

// evidence returns the logarithm of the rows' likelihood.
func (r regression) evidence() (sum float64) {
	for s, prior := range r.priors {
		if !r.exact(s) {
			sum += r.system.Evidence(s, prior) + r.drifts[s].evidence
		}
	}
	return sum
}

// inputsOf returns where the inputs of m's regression stand among those of a
// model with more memory.
func (m *Model) inputsOf(wider *Model) []int {
	inputs := []int{0}
	for _, f := range m.list {
		inputs = append(inputs, 1+slices.Index(wider.list, f))
	}
	return inputs
}

// linear returns a model of the same variables and normaliser, with so many
// members that have no hidden layers and no weights yet.
func (m *Model) linear(memory Memory, members int) *Model {
	p := *m.problem
	p.Model.Members, p.Model.Hidden, p.Model.Noise = members, nil, "none"
	l := blank(&p, memory, Training{})
	l.norm = m.norm
	for range members {
		l.members = append(l.members, l.newNet())
	}
	return l
}

// polish shifts every member's linear path by the regression of the ensemble's
// errors. Stochastic gradients leave those weights a little off, and the settled
// gains, which are small differences between them, a long way off.
func (r regression) polish(d *series.Data, starts []start) {
	const slight = 0.1 // the variance of a correction, as a share of a weight's
	starts = affordable(starts, r.width())
	errors, system := r.oneStepErrors(d, starts), lsq.New(1+r.width(), r.states)
	r.eachRow(d, starts, func(x, _ []float64) { system.Add(x, errors[system.Rows()*r.states:][:r.states]) })
	for s, prior := range r.priors {
		prior.Variance = floats.ScaleTo(make([]float64, len(prior.Variance)), slight, prior.Variance)
		correction, _ := system.Posterior(s, prior).Given(r.drifts[s].x, r.lacking(s, r.drifts[s]))
		for _, net := range r.members {
			shift(net, s, correction.Mean, r.norm.asOutput(s, 1))
		}
	}
}

// shift adds a multiple of some weights to a state's linear path.
func shift(net *nn.Net, state int, weights []float64, times float64) {
	for i, w := range weights {
		net.Last().Row(i)[state] += float32(times * w)
	}
}
