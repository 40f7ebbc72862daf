package effect

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/wary/wary/internal/base/seed"
)

// Linear holds the step responses of a linear model that predicts one step ahead
// from a long past. Feedback does not bias such a model, and its standard errors
// grow along whatever the log leaves open.
type Linear struct {
	response  [][]float64 // [action][step][state], for each unit of the action
	deviation [][]float64 // the standard errors of those
	residual  []float64   // [state]: the RMS error of a prediction
}

// Curve returns one response and its standard errors. Index 0 is one step later.
func (l *Linear) Curve(action, state int) (response, deviation []float64) {
	for j := state; j < len(l.response[action]); j += len(l.residual) {
		response, deviation = append(response, l.response[action][j]), append(deviation, l.deviation[action][j])
	}
	return response, deviation
}

// Residual returns the RMS error of the linear model's predictions of a state.
func (l *Linear) Residual(state int) float64 { return l.residual[state] }

// Rivals reports whether the linear model predicts a state about as well as a
// model with some RMS error. If not, the plant is too far from linear for its
// responses to count against that model's.
func (l *Linear) Rivals(state int, residual float64) bool { return l.residual[state] <= 2*residual }

// responds says which states an action's step moves beyond doubt.
func (l *Linear) responds(action int) []bool {
	responds := make([]bool, len(l.residual))
	for j, change := range l.response[action] {
		if math.Abs(change) > convincing*l.deviation[action][j] {
			responds[j%len(responds)] = true
		}
	}
	return responds
}

// respond follows a model's responses, and those of others that the log could as well have given.
func (r *record) respond(m *linear, steps int) *Linear {
	states := len(r.states)
	l := &Linear{}
	for i, miss := range m.misses {
		l.residual = append(l.residual, rms(miss)*r.scale[i])
	}
	const draws = 32
	drawn := m.draw(draws)
	for a := range r.actions {
		response, deviation := m.step(m.weights, a, steps), make([]float64, steps*states)
		paths := make([][]float64, draws)
		for i, w := range drawn {
			paths[i] = m.step(w, a, steps)
		}
		misses := make([]float64, draws)
		for j := range response {
			for i, path := range paths {
				misses[i] = math.Abs(path[j] - response[j])
			}
			slices.Sort(misses) // a quantile, since a draw may be unstable
			unit := 0.0
			if r.scale[states+a] > 0 {
				unit = r.scale[j%states] / r.scale[states+a]
			}
			const share, errors = 0.8, 1.2816
			response[j], deviation[j] = unit*response[j], unit*stat.Quantile(share, stat.Empirical, misses, nil)/errors
		}
		l.response, l.deviation = append(l.response, response), append(l.deviation, deviation)
	}
	return l
}

// A linear model predicts each state's change from the columns 1, and then
// [span][variable].
type linear struct {
	*regression
	variables int
	spans     []span
	weights   *mat.Dense
	misses    [][]float64
}

// fitLinear keeps as many spans as Akaike's criterion asks for.
func (r *record) fitLinear() *linear {
	m := &linear{variables: len(r.scale), spans: spans(min(r.spansEach(rowsPerColumn), 64), r.reach)}
	columns := make([][]float64, 1+len(m.spans)*m.variables)
	columns[0] = r.ones()[0]
	for v, x := range slices.Concat(r.states, r.actions, r.disturbances) {
		for i, column := range r.past(x, m.spans) {
			columns[1+i*m.variables+v] = column
		}
	}
	m.regression = regress(columns, r.lagged(r.changes, 0))

	rows, kept := float64(len(r.rows)), 1
	for s, y := range m.targets { // the state that needs the longest past decides
		loadings, least, best := mat.Col(nil, s, m.loadings), math.Inf(1), 1
		for n := 1; n <= len(m.spans); n++ {
			used := 1 + n*m.variables
			left := max(squares(y)-squares(loadings[:used]), exact*exact*squares(y))
			if score := rows*math.Log(left) + 2*float64(used)*rows/(rows-float64(used)); score < least {
				least, best = score, n
			}
		}
		kept = max(kept, best)
	}
	m.spans = m.spans[:kept]
	m.weights, m.misses = m.regression.weights(1+kept*m.variables), m.residuals(1+kept*m.variables)
	return m
}

// draw returns weights that the log could as well have given.
func (m *linear) draw(count int) (drawn []*mat.Dense) {
	columns, states := m.weights.Dims()
	covariance := mat.NewSymDense(states, nil)
	for i, miss := range m.misses {
		for j, other := range m.misses[i:] {
			covariance.SetSym(i, i+j, floats.Dot(miss, other)/float64(len(miss)-columns))
		}
		covariance.SetSym(i, i, covariance.At(i, i)*(1+1e-6)+1e-30)
	}
	var factor mat.Cholesky
	if !factor.Factorize(covariance) {
		return slices.Repeat([]*mat.Dense{m.weights}, count)
	}
	rng, noise := seed.Rand(0), make([]float64, columns*states)
	for range count {
		for i := range noise {
			noise[i] = rng.NormFloat64()
		}
		var w mat.Dense
		w.Product(m.inverse.SliceTri(0, columns), mat.NewDense(columns, states, noise), factor.RawU())
		w.Add(&w, m.weights)
		drawn = append(drawn, &w)
	}
	return drawn
}

// step returns the response to a unit step in an action under some weights, as [step][state].
func (m *linear) step(weights *mat.Dense, action, steps int) []float64 {
	const far = 1e30 // an unstable response stops here
	states := len(m.targets)
	path := make([]float64, (1+steps)*states)
	totals := make([]float64, (1+steps)*states) // [t][state]: the sum of the path before t
	for t := range steps {
		now, next := path[t*states:][:states], path[(t+1)*states:][:states]
		floats.AddTo(totals[(t+1)*states:][:states], totals[t*states:][:states], now)
		copy(next, now)
		for i, lags := range m.spans {
			newest, oldest := t+1-lags.from, max(t+1-lags.to, 0)
			if newest <= 0 {
				break
			}
			first := 1 + i*m.variables
			floats.AddScaled(next, float64(newest-oldest), weights.RawRowView(first+states+action))
			for s := range states {
				floats.AddScaled(next, totals[newest*states+s]-totals[oldest*states+s], weights.RawRowView(first+s))
			}
		}
		for s, x := range next {
			next[s] = min(max(x, -far), far)
		}
	}
	return path[states:]
}
