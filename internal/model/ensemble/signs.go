package ensemble

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
)

// settled is the number of steps, after any dead time, at which an effect counts as settled.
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

// settledEffects returns what each of a sign's tests does to the state, in spreads, in
// the stated direction. It averages the second half of the test, so that a swing
// does not decide.
func (m *Model) settledEffects(workers *pool.Pool, s *sign) []float64 {
	forecasts, effects := m.forecast(workers, s.tests, s.starts, s.steps, 1), make([]float64, len(s.starts)/2)
	for i := range effects {
		for k := s.steps - settled/2; k < s.steps; k++ {
			j := k*m.states + s.state
			effects[i] += s.direction * (forecasts[len(effects)+i].Mean[j] - forecasts[i].Mean[j]) / m.norm.scale[s.state] / (settled / 2)
		}
	}
	return effects
}

// keepSigns makes every member keep the signs that the problem states. It moves a
// member's linear path in the direction that the data minds least.
func (r regression) keepSigns(workers *pool.Pool, d *series.Data, all []start) error {
	const passes = 40
	signs := r.signs(d, all)
	for member := range r.members {
		for pass := 0; ; pass++ {
			i := slices.IndexFunc(signs, func(s sign) bool { return !r.keeps(workers, member, &s, pass < passes) })
			if i < 0 {
				break
			}
			if pass == passes {
				action := r.problem.Actions[signs[i].action].Name
				return bad.Input("no model fits both the data and the sign that action %s states for %s; check its raises and lowers",
					action, r.problem.States[signs[i].state].Name)
			}
		}
	}
	return nil
}

// keeps reports whether a member keeps a sign. If not, it may take a Newton step
// towards that.
func (r regression) keeps(workers *pool.Pool, member int, s *sign, mend bool) bool {
	const rounding = 1e-4
	alone, net := r.alone(member), r.members[member]
	effects := alone.settledEffects(workers, s)
	worst := floats.MinIdx(effects)
	if effects[worst] > -rounding || !mend {
		return effects[worst] > -rounding
	}
	// The slope along each independent direction of the posterior, in its standard deviations.
	const probe = 0.05
	doubt, saved := r.doubt(s.state), slices.Clone(net.W)
	slopes, unit := make([]float64, 1+r.width()), make([]float64, 1+r.width())
	for i := range slopes {
		unit[i] = probe
		shift(net, s.state, doubt.Deviation(unit), 1)
		slopes[i], unit[i] = (alone.settledEffects(workers, s)[worst]-effects[worst])/probe, 0
		copy(net.W, saved)
	}
	// Aim as far inside as the effect was outside, or one standard deviation if that is less.
	spread := floats.Norm(slopes, 2)
	if distance := (min(-effects[worst], spread) - effects[worst]) / spread; distance < math.MaxFloat32 {
		shift(net, s.state, doubt.Deviation(slopes), distance/spread)
	}
	return false
}
