package ensemble

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
)

// settled is the number of steps, after any dead time, in which an effect is taken to settle.
const settled = 100

// A sign is what an action's raises or lowers says of one state, with step tests
// from a few rows of the data by which to check it.
type sign struct {
	action, state int
	direction     float64 // 1 or -1
	steps         int
	tests         *series.Data
	starts        []start // with the action lower, and then with it higher
}

func (m *Model) signs(d *series.Data, all []start) (signs []sign) {
	names := m.problem.StateNames()
	for a, action := range m.problem.Actions {
		for i, name := range slices.Concat(action.Raises, action.Lowers) {
			s := sign{action: a, state: slices.Index(names, name), direction: 1, steps: settled + m.memory.delay(a)}
			if i >= len(action.Raises) {
				s.direction = -1
			}
			step := func(size float64) (*series.Data, []start) {
				return m.supposing(d, atMost(all, 8), s.steps, func(input, first []float64) {
					copy(input, first)
					input[a] += size * m.norm.scale[m.states+a]
				})
			}
			s.tests, s.starts = step(-0.25)
			higher, starts := step(0.25)
			for _, at := range starts {
				at.episode += int32(len(s.tests.Episodes))
				s.starts = append(s.starts, at)
			}
			s.tests.Episodes = append(s.tests.Episodes, higher.Episodes...)
			signs = append(signs, s)
		}
	}
	return signs
}

// settledEffects returns what each of a sign's tests does to the state, in spreads,
// in the stated direction. It averages all but the first quarter of a test, so that
// a swing does not decide. A test ends early if it runs away towards the fence.
func (m *Model) settledEffects(workers *pool.Pool, s sign) []float64 {
	forecasts, effects := m.forecast(workers, s.tests, s.starts, s.steps, 1), make([]float64, len(s.starts)/2)
	for i := range effects {
		lower, higher := forecasts[i].Mean, forecasts[len(effects)+i].Mean
		end := 1
		for end < s.steps && !m.astray(lower[end*m.states:]) && !m.astray(higher[end*m.states:]) {
			end++
		}
		from, mean, last := min(s.steps-settled+end/4, end-1), 0.0, 0.0
		for k := from; k < end; k++ {
			last = s.direction * (higher[k*m.states+s.state] - lower[k*m.states+s.state]) / m.norm.scale[s.state]
			mean += last / float64(end-from)
		}
		effects[i] = mean
		if mean > 0 && last < -mean { // it is turning the other way
			effects[i] = mean + last
		}
	}
	return effects
}

func (m *Model) astray(state []float64) bool {
	for s, v := range state[:m.states] {
		if margin := (reach - 1) * m.Span(s); !m.isAngle[s] && (v < m.norm.low[s]-margin || v > m.norm.high[s]+margin) {
			return true
		}
	}
	return false
}

// keepSigns makes every member keep the signs that the problem states. It first
// moves a member as the data minds least. If that is not enough, the data refutes
// the sign, and only the action's own weight moves. A member that still breaks it
// is left with no effect of that action.
func (r regression) keepSigns(workers *pool.Pool, d *series.Data, all []start) {
	const rounding = 1e-4
	signs := r.signs(d, all)
	gentle, direct := 4*len(signs), 12*len(signs)
	for member := range r.members {
		alone, fitted := r.alone(member), clones(r.members[member:member+1])
		broken := func(s sign) bool { return floats.Min(alone.settledEffects(workers, s)) < -rounding }
		for pass := range direct + len(signs) {
			i := slices.IndexFunc(signs, broken)
			if i < 0 {
				break
			}
			if pass == gentle || pass == direct {
				alone.restore(fitted)
			}
			if s := signs[i]; pass < direct {
				alone.mend(workers, s, r.directions(s, pass < gentle))
			} else {
				alone.substitute(s.action, 0, 0)
			}
		}
	}
}

// directions returns the ways in which a state's linear path may move to keep a
// sign. The gentle ones are a standard deviation of its posterior each, so that
// it moves as the data minds least. The other is the action's weight alone.
func (r regression) directions(s sign, gentle bool) (all [][]float64) {
	unit := make([]float64, 1+r.width())
	if !gentle {
		unit[1+r.inputAt+s.action] = 0.5
		return [][]float64{unit}
	}
	doubt := r.doubt(s.state)
	for i := range unit {
		unit[i] = 1
		all, unit[i] = append(all, doubt.Deviation(unit)), 0
	}
	return all
}

// mend moves a model of one member by a Newton step towards keeping a sign.
func (m *Model) mend(workers *pool.Pool, s sign, directions [][]float64) {
	const probe, longest = 0.05, 1
	net, effects := m.members[0], m.settledEffects(workers, s)
	worst, saved, slopes := floats.MinIdx(effects), slices.Clone(net.W), make([]float64, len(directions))
	for i, direction := range directions {
		shift(net, s.state, direction, probe)
		slopes[i] = (m.settledEffects(workers, s)[worst] - effects[worst]) / probe
		copy(net.W, saved)
	}
	// Aim as far inside as the effect was outside, but no further than a unit step takes it.
	steepest := floats.Norm(slopes, 2)
	distance := min((min(-effects[worst], steepest)-effects[worst])/steepest, longest)
	for i := 0; i < len(slopes) && steepest > 0; i++ {
		shift(net, s.state, directions[i], distance*slopes[i]/steepest)
	}
}
