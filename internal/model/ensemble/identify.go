package ensemble

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/internal/model/greybox"
	"github.com/wary/wary/problem"
)

// A posterior is what a fit found of the parameters, beside their best estimates.
type posterior struct {
	members   [][]float64 // [member][parameter]; nil gives each the best estimates
	intervals [][2]float64
}

// of returns the posterior of members from:to.
func (p posterior) of(from, to int) posterior {
	if p.members != nil {
		p.members = p.members[from:to]
	}
	return p
}

// A Parameter is one that the model has fitted.
type Parameter struct {
	Name     string     `json:"name"`
	Value    float64    `json:"value"`
	Interval [2]float64 `json:"interval"` // 90%
	Range    [2]float64 `json:"range"`
	Members  []float64  `json:"members"`
}

// Parameters returns the fitted parameters. In a model that has seen no data, an
// interval is the whole range.
func (m *Model) Parameters() (all []Parameter) {
	for i, k := range m.problem.Fitted() {
		p := Parameter{Name: k.Name, Value: *k.Value, Interval: m.posterior.intervals[i], Range: [2]float64(k.Range)}
		for _, own := range m.posterior.members {
			p.Members = append(p.Members, own[i])
		}
		all = append(all, p)
	}
	return all
}

// Remark says what the numbers may not make plain, if anything.
func (p Parameter) Remark() string {
	switch {
	case p.Interval[1]-p.Interval[0] > (p.Range[1]-p.Range[0])/2:
		return "the data does not settle it"
	case p.Value == p.Range[0] || p.Value == p.Range[1]:
		return "at the end of its range"
	}
	return ""
}

// identify is the first stage of a fit. It returns the problem with its parameters'
// best estimates and enough substeps, and the data with estimates of the states that
// the equations alone can tell. The networks then learn what is left.
func identify(ctx context.Context, p *problem.Problem, d *series.Data, previous *Model, o Options) (*problem.Problem, *series.Data, posterior, error) {
	if system, err := p.System(); system == nil {
		return p, d, posterior{}, err
	}
	found := *p
	if previous != nil {
		found.Model.Members = len(previous.members)
		found.Model.Substeps = max(p.Model.Substeps, previous.problem.Model.Substeps)
	}
	m := blank(&found, Memory{Window: 1}, Training{})
	if err := m.prepare(d); err != nil {
		return nil, nil, posterior{}, err
	}
	task := greybox.Task{Problem: m.problem, Data: d, Seed: o.Seed, Pool: o.Pool, Answers: func(d *series.Data, errors []float64) bool {
		return m.answers(d, allStarts(d, 0), errors)
	}}
	if previous != nil && previous.training.Rows > 0 && len(previous.values) == len(m.values) {
		task.Previous = previous.values
	}
	// The parameters and the substeps depend on each other.
	_, err := m.chooseSubsteps(d)
	for again := len(m.values) > 0 || d.Estimated(); again; {
		task.System = m.tape
		result, failure := greybox.Fit(ctx, task)
		if failure != nil {
			return nil, nil, posterior{}, failure
		}
		d, m.values, m.posterior = result.Data, result.Best, posterior{result.Members, result.Intervals}
		again, err = m.chooseSubsteps(d)
	}
	if err != nil {
		return nil, nil, posterior{}, err
	}
	found.Model.Substeps, found.Parameters = m.problem.Model.Substeps, slices.Clone(p.Parameters)
	for i, k := range m.problem.Fitted() {
		at := slices.IndexFunc(p.Parameters, func(other problem.Parameter) bool { return other.Name == k.Name })
		found.Parameters[at].Value = new(m.values[i])
	}
	return &found, d, m.posterior, m.checkDefined(d)
}

// results returns what the equations give at some starts, [start][result].
func (m *Model) results(d *series.Data, starts []start) (all [][]float64) {
	p := m.newPrecise(MaxRows)
	for i, value := range m.values {
		fill(p.Var(m.states+m.inputs+i), value)
	}
	for some := range slices.Chunk(starts, MaxRows) {
		p.Resize(len(some))
		for row, at := range some {
			for slot, v := range at.variables(d) {
				p.Var(slot)[row] = v
			}
		}
		p.Eval()
		for row := range some {
			results := make([]float64, m.states+m.derived)
			for i := range results {
				results[i] = p.Result(i)[row]
			}
			all = append(all, results)
		}
	}
	return all
}

func (s start) variables(d *series.Data) []float64 {
	return slices.Concat(d.State(int(s.episode), int(s.t)), d.Input(int(s.episode), int(s.t)))
}

// checkDefined refuses equations that give no number in more than a few rows.
func (m *Model) checkDefined(d *series.Data) error {
	const few = 0.1
	starts := atMost(allStarts(d, 0), 1024)
	results := m.results(d, starts)
	undefined := make([][]start, m.states+m.derived)
	for row, at := range starts {
		for i, v := range results[row] {
			if !finite(v) {
				undefined[i] = append(undefined[i], at)
			}
		}
	}
	names := slices.Concat(m.problem.StateNames(), m.problem.ActionNames(), m.problem.DisturbanceNames())
	for i, rows := range undefined {
		share := float64(len(rows)) / float64(len(starts))
		if share <= few {
			continue
		}
		var values []string
		for slot, v := range rows[0].variables(d) {
			if slices.Contains(m.tape.Reads(i), slot) {
				values = append(values, fmt.Sprintf("%s = %.4g", names[slot], v))
			}
		}
		return bad.Input("%s gives no number in %.0f%% of the rows, as where %s; look for a division by zero, or a root or log of a negative",
			m.resultName(i), 100*share, strings.Join(values, ", "))
	}
	return nil
}

func (m *Model) resultName(i int) string {
	if i < m.states {
		return "the equation of " + m.problem.States[i].Name
	}
	return "the input " + m.problem.Inputs[i-m.states].Name
}

// chooseSubsteps doubles the substeps until that makes no difference in most rows,
// and reports whether it took more. Its error is for rates that stay too fast.
func (m *Model) chooseSubsteps(d *series.Data) (more bool, err error) {
	const most, close, far = 64, 1e-3, 0.1
	if !slices.ContainsFunc(m.problem.States, func(s problem.State) bool { return s.Rate != "" }) {
		return false, nil
	}
	starts := atMost(allStarts(d, 0), 4*MaxRows)
	p := *m.problem
	resultsOf := func(tape *formula.System) [][]float64 {
		return (&Model{features: m.features, equations: equations{tape, m.values}}).results(d, starts)
	}
	p.Model.Substeps = 1
	whole := resultsOf(compile(&p).tape)
	for {
		p.Model.Substeps = 2 * max(m.problem.Model.Substeps, 1)
		tape, err := p.System()
		if err != nil { // it is as large as it may be
			return more, nil
		}
		state, gap := m.widestGap(whole, resultsOf(m.tape), resultsOf(tape))
		switch {
		case gap > far && p.Model.Substeps > most:
			return more, bad.Input("the rate of %s is too fast to integrate in %d parts of a step; shorten step, raise model.substeps, or give its next value instead",
				p.States[state].Name, m.problem.Model.Substeps)
		case gap < close || p.Model.Substeps > most:
			return more, nil
		}
		m.problem.Model.Substeps, m.tape, more = p.Model.Substeps, tape, true
	}
}

// widestGap returns the state whose changes differ most between two sets of results,
// and the share by which they do. It overlooks a tenth of the rows, which may hold a kink.
// A row that has a number for the whole step, and none in parts, has overflowed.
func (m *Model) widestGap(whole, coarse, fine [][]float64) (state int, widest float64) {
	for s := range m.states {
		var sizes, gaps []float64
		for _, results := range fine {
			if finite(results[s]) {
				sizes = append(sizes, math.Abs(results[s]))
			}
		}
		var usual float64
		if sizes != nil {
			usual = quantile(sizes, 0.5)
		}
		for row := range fine {
			a, b := coarse[row][s], fine[row][s]
			switch {
			case a == b && finite(a), !finite(a) && !finite(b) && !finite(whole[row][s]):
				gaps = append(gaps, 0)
			case finite(a) && finite(b):
				gaps = append(gaps, math.Abs(a-b)/(math.Abs(b)+usual))
			default:
				gaps = append(gaps, 1)
			}
		}
		if gap := quantile(gaps, 0.9); gap > widest {
			state, widest = s, gap
		}
	}
	return state, widest
}

// measureEquations completes the normaliser: the derived inputs, and the size of
// what is left for the networks to learn of each state.
func (m *Model) measureEquations(d *series.Data) {
	const least, most = 0.01, 100
	starts := atMost(allStarts(d, 0), 4096)
	seen := make([]moments, m.states+m.derived)
	for row, results := range m.results(d, starts) {
		at := starts[row]
		for i, v := range results {
			if i < m.states {
				v = float64(m.change(at.window(d).State, int(at.t), i)) - v/m.norm.change[i]
			}
			if math.Abs(v) <= MaxValue {
				seen[i].add(v)
			}
		}
	}
	n := &m.norm
	for s, state := range m.problem.States {
		switch miss := seen[s]; {
		case state.Known():
			n.learned = append(n.learned, 0)
		case state.Residual:
			n.learned = append(n.learned, min(max(math.Sqrt(miss.variance()+miss.mean*miss.mean), least), most))
		default:
			n.learned = append(n.learned, 1)
		}
	}
	for _, v := range seen[m.states:] {
		n.derivedCenter, n.derivedScale = append(n.derivedCenter, v.mean), append(n.derivedScale, v.spread(0))
	}
}

// asOutput returns what a network must give for a state, to add so much to its
// normalised change.
func (n *normaliser) asOutput(state int, change float64) float64 {
	switch {
	case n.learned == nil:
		return change
	case n.learned[state] == 0:
		return 0
	}
	return change / n.learned[state]
}
