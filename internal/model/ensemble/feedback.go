package ensemble

import (
	"slices"

	"github.com/wary/wary/internal/base/lsq"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/effect"
)

// Under a controller, later actions answer later disturbances. A rollout that is
// given those actions can read the disturbances off them, so training on rollouts
// learns the controller's inverse, and scoring on them prefers it (Forssell and
// Ljung 1999). One step at a time, neither happens.

// openLoop returns how many of the first starts are safe for rollouts: all, none,
// or those before a controller took over.
func (r regression) openLoop(workers *pool.Pool, d *series.Data, starts []start) int {
	const harmless = 0.05
	m := r.linear(r.memory, 1)
	m.traced = r.traced
	r.solve(r.system, m.members...)
	open := len(starts)
	// Stretches double in length towards the past, so that a controller's first few rows show.
	for to, length := len(starts), 50; to > 0; length *= 2 {
		from := to - length
		if from < length {
			from = 0
		}
		if m.answered(d, starts[from:to]) {
			open = from
		}
		to = from
	}
	if 2*open < len(starts) || open == len(starts) && m.answered(d, starts) {
		open = 0
	}
	if open == 0 && m.shrinkage(workers, d, starts) < harmless {
		return len(starts)
	}
	return open
}

// shrinkage returns the greatest share of the actions' effect on a state that
// rollouts would take away from a linear model. Feedback opposes a disturbance, so
// a forecast's errors run against what the later actions add to it.
func (m *Model) shrinkage(workers *pool.Pool, d *series.Data, starts []start) (most float64) {
	actions, lead := len(m.problem.Actions), m.memory.longestDelay()
	for _, ahead := range []int{lead + judged, lead + longRollout} {
		long := slices.DeleteFunc(slices.Clone(starts), func(s start) bool { return int(s.end-s.t) < ahead })
		if ahead > lead+judged && len(long) < 20*longRollout {
			break // too few separate stretches
		}
		if long = atMost(long, 2000); len(long) < 2*m.width() {
			return 1 // there is no telling
		}
		held, heldStarts := m.supposing(d, long, ahead, func(input, first []float64) { copy(input[:actions], first) })
		with, without := m.forecast(workers, d, long, ahead, 1), m.forecast(workers, held, heldStarts, ahead, 1)
		// The features take up whatever the past already says of either.
		first := 1 + m.width()
		system, row, misses := lsq.New(first+m.states, m.states), make([]float64, first+m.states), make([]float64, m.states)
		m.eachRow(d, long, func(x, _ []float64) {
			i := system.Rows()
			copy(row, x)
			for s, truth := range d.State(int(long[i].episode), int(long[i].t)+ahead) {
				j := (ahead-1)*m.states + s
				row[first+s] = (with[i].Mean[j] - without[i].Mean[j]) / m.norm.change[s]
				misses[s] = m.Difference(s, truth, with[i].Mean[j]) / m.norm.change[s]
			}
			system.Add(row, misses)
		})
		inputs := append(m.inputsOf(m), 0)
		for s := range m.states {
			inputs[first] = first + s
			most = max(most, -system.Select(inputs).Solve(first+1, 1e-6*float64(len(long))).At(first, s))
		}
	}
	return most
}

// answered reports whether some action's moves follow some state's errors.
func (m *Model) answered(d *series.Data, starts []start) bool {
	starts = atMost(starts, 20_000)
	return m.answers(d, starts, m.oneStepErrors(d, starts))
}

// answers is answered for given errors, [start][state].
func (m *Model) answers(d *series.Data, starts []start, errors []float64) bool {
	misses := make([]float64, len(starts))
	for s := range m.states {
		for i := range misses {
			misses[i] = errors[i*m.states+s]
		}
		for a := range m.problem.Actions {
			if effect.Answers(misses, func(i, steps int) (float64, bool) {
				if t := int(starts[i].t) + steps; t < int(starts[i].end) {
					return d.Input(int(starts[i].episode), t)[a], true
				}
				return 0, false
			}) {
				return true
			}
		}
	}
	return false
}

// withoutRollouts stops every rollout where the open-loop starts end. A later
// start takes a single step.
func withoutRollouts(starts []start, open int) {
	for i := range starts {
		if s := &starts[i]; i >= open {
			s.end = s.t + 1
		} else if open < len(starts) && s.episode == starts[open].episode {
			s.end = starts[open].t
		}
	}
}
