package ensemble

import (
	"math"

	"github.com/wary/wary/internal/base/series"
)

// A normaliser makes the user's units not matter. Its variables are the
// states, then the inputs.
type normaliser struct {
	center, scale []float64 // a variable is (value - center) / scale
	low, high     []float64 // what has been seen
	change        []float64 // RMS change of each state in a step
	reward        []float64 // its center and scale

	// These are nil without equations or derived inputs.
	learned                     []float64 // [state]: the networks' part in a change, in RMS changes
	derivedCenter, derivedScale []float64
}

func (m *Model) normalised(variable int, value float64) float32 {
	z := (value - m.norm.center[variable]) / m.norm.scale[variable]
	if math.Abs(z) > 1e6 {
		z = math.Copysign(1e6, z)
	}
	return float32(z)
}

// units returns those of a variable, which may be a derived input.
func (n *normaliser) units(variable int) (center, scale float64) {
	if i := variable - len(n.center); i >= 0 {
		return n.derivedCenter[i], n.derivedScale[i]
	}
	return n.center[variable], n.scale[variable]
}

// Wrap returns the angle in [-π, π] that equals x.
func Wrap(x float64) float64 { return x - 2*math.Pi*math.RoundToEven(x/(2*math.Pi)) }

// Difference returns a - b for a state, the short way round if it is an angle.
func (m *Model) Difference(state int, a, b float64) float64 {
	if m.isAngle[state] {
		return Wrap(a - b)
	}
	return a - b
}

// moments accumulates a mean and variance by Welford's method, which holds up
// for a small swing about a large value.
type moments struct{ n, mean, squares, low, high float64 }

func (m *moments) add(x float64) {
	if m.n == 0 {
		m.low, m.high = x, x
	}
	m.n++
	d := x - m.mean
	m.mean += d / m.n
	m.squares += d * (x - m.mean)
	m.low, m.high = min(m.low, x), max(m.high, x)
}

func (m *moments) variance() float64 { return m.squares / max(m.n, 1) }

// spread is the standard deviation or, for a constant, something of its size.
func (m *moments) spread(atLeast float64) float64 {
	if s := max(math.Sqrt(m.variance()), atLeast); s > 1e-12*math.Abs(m.mean) {
		return s
	}
	if m.mean != 0 {
		return math.Abs(m.mean)
	}
	return 1
}

// measure sets the normaliser from the data.
func (m *Model) measure(d *series.Data) {
	value, change := make([]moments, m.states+m.inputs), make([]moments, m.states)
	var reward moments
	if m.training.Reward {
		m.training.EndReward = endReward(d)
	}
	for _, e := range d.Episodes {
		for i, x := range e.State {
			s := i % m.states
			value[s].add(x)
			if i >= m.states {
				change[s].add(m.Difference(s, x, e.State[i-m.states]))
			}
		}
		for i, x := range e.Input {
			value[m.states+i%m.inputs].add(x)
		}
		for t := range e.Reward {
			if r := m.runningReward(&e, t); !math.IsNaN(r) {
				reward.add(r)
			}
		}
	}
	n := normaliser{reward: []float64{reward.mean, reward.spread(1e-9 * math.Abs(reward.mean))}}
	for i, v := range value {
		center, scale := v.mean, v.spread(m.span(i)/50)
		if i < m.states && m.isAngle[i] {
			center, scale = 0, 1
		}
		n.center, n.scale = append(n.center, center), append(n.scale, scale)
		n.low, n.high = append(n.low, v.low), append(n.high, v.high)
	}
	for s, c := range change {
		n.change = append(n.change, max(math.Sqrt(c.variance()+c.mean*c.mean), 1e-6*n.scale[s]))
	}
	if m.norm = n; m.tape != nil {
		m.measureEquations(d)
	}
}

// span returns the width of an action's bounds, or 0. The planner will try all
// of it, however little the action has moved so far.
func (m *Model) span(variable int) float64 {
	if i := variable - m.states; i >= 0 && i < len(m.problem.Actions) {
		a := &m.problem.Actions[i]
		if len(a.Values) > 0 {
			return a.Values[len(a.Values)-1] - a.Values[0]
		}
		if len(a.Range) == 2 {
			return a.Range[1] - a.Range[0]
		}
	}
	return 0
}

// inherit copies old's networks, rewritten for m's normaliser so that they
// predict what they did. Where a variable that hardly moved now does, its
// weights mean nothing, and are not blown up to match.
func (m *Model) inherit(old *Model) {
	const growth = 4
	was, now := &old.norm, &m.norm
	for _, net := range old.members {
		net = net.Clone()
		m.members = append(m.members, net)
		for i, f := range m.list {
			switch v := f.variable; {
			case !m.sees(i):
			case f.kind == level || f.kind == derived:
				wasCenter, wasScale := was.units(v)
				center, scale := now.units(v)
				ratio := min(scale/wasScale, growth)
				net.Substitute(i, float32(ratio), float32(ratio*(center-wasCenter)/scale))
			case f.kind == change:
				net.Substitute(i, float32(min(now.change[v]/was.change[v], growth)), 0)
			}
		}
		for s := range m.states {
			ratio := was.change[s] / now.change[s]
			if was.learned != nil {
				ratio = now.asOutput(s, ratio*was.learned[s])
			}
			net.Rescale(s, float32(min(ratio, growth)), 0)
		}
		if m.reward > 0 {
			ratio := min(was.reward[1]/now.reward[1], growth)
			net.Rescale(m.reward, float32(ratio), float32((was.reward[0]-now.reward[0])/now.reward[1]))
		}
	}
	for i, r := range old.residual {
		m.residual = append(m.residual, r*float32(min(was.change[i%m.states]/now.change[i%m.states], growth)))
	}
}
