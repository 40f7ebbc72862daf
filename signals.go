package wary

import (
	"slices"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/problem"
)

// signals tracks the disturbances, or the setpoints, from now over the horizon.
// A list that the plant gave runs on until it gives another; where it never has,
// the problem's value or schedule applies.
type signals struct {
	kind  string
	spec  []problem.Signal
	given [][]float64 // [signal]: from the last observation on
}

func newSignals(kind string, spec []problem.Signal) signals {
	return signals{kind, spec, make([][]float64, len(spec))}
}

func list(lists [][]float64, i int) []float64 {
	if i < len(lists) {
		return lists[i]
	}
	return nil
}

func (s *signals) check(lists [][]float64) error {
	for i := range s.spec {
		values := list(lists, i)
		if at := slices.IndexFunc(values, wild); at >= 0 {
			return wildError(s.kind+"."+s.spec[i].Name, values[at])
		}
		if _, ok := s.spec[i].At(0); !ok && len(values) == 0 && len(s.given[i]) == 0 {
			return bad.Input("%s.%s is missing: the problem gives it no value, so the plant must", s.kind, s.spec[i].Name)
		}
	}
	return nil
}

// at returns a signal so many steps ahead of the last observation, which is to be
// an episode's given step.
func (s *signals) at(i, ahead, step int) float64 {
	if given := s.given[i]; len(given) > 0 {
		return given[min(ahead, len(given)-1)]
	}
	v, _ := s.spec[i].At(step)
	return v
}

// now writes the values at a new observation, so many periods after the last,
// without accepting it.
func (s *signals) now(into []float64, lists [][]float64, periods, step int) {
	for i := range into {
		if values := list(lists, i); len(values) > 0 {
			into[i] = values[0]
		} else {
			into[i] = s.at(i, periods, step)
		}
	}
}

// accept moves on to a new observation.
func (s *signals) accept(lists [][]float64, periods int) {
	for i, given := range s.given {
		if values := list(lists, i); len(values) > 0 {
			s.given[i] = append(given[:0], values...)
		} else if len(given) > 1 {
			s.given[i] = slices.Delete(given, 0, min(periods, len(given)-1))
		}
	}
}

// preview fills into, [ahead][signal], from an episode's step on.
func (s *signals) preview(into []float64, step int) {
	for k := range into {
		ahead := k / len(s.spec)
		into[k] = s.at(k%len(s.spec), ahead, step+ahead)
	}
}

// overridden says of each signal whether the plant has given it. It reuses flags.
func (s *signals) overridden(flags []bool) []bool {
	flags = flags[:0]
	for _, given := range s.given {
		flags = append(flags, len(given) > 0)
	}
	return flags
}

// restore holds the values of a resumed run's last row, where the plant had given
// them or they were not the problem's own: a restart must not undo an operator's setpoint.
func (s *signals) restore(values []float64, overridden []bool, was []problem.Signal, step int) {
	for i, v := range values {
		if own, ok := was[i].At(step); !ok || own != v || i < len(overridden) && overridden[i] {
			s.given[i] = []float64{v}
		}
	}
}
