// Package gym holds what Python and wary need to agree on a Gymnasium environment.
package gym

import (
	"cmp"
	_ "embed"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/problem"
)

// Bridge is the Python that describes an environment, and steps it.
//
//go:embed bridge.py
var Bridge string

// Seed shortens an episode's seed for another language. NumPy's legacy seeding takes
// only 32 bits, and JavaScript's numbers 53.
func Seed(seed uint64) uint32 { return uint32(seed ^ seed>>32) }

const defaultEpisodeSteps = 200 // for an environment with no limit of its own

// An Environment is what the bridge says of a Gymnasium environment.
type Environment struct {
	States       []space
	Actions      []space
	Step         float64
	EpisodeSteps int `json:"episode_steps"`
}

// A space is what one variable may be: Values, or else an interval whose
// unbounded ends are nil.
type space struct {
	Low, High *float64
	Values    []float64
	Key       string // of the Dict that holds it, if one does
}

func (s space) interval() (lo, hi float64) {
	lo, hi = math.Inf(-1), math.Inf(1)
	return *cmp.Or(s.Low, &lo), *cmp.Or(s.High, &hi)
}

// Complete returns a copy of p with what it leaves open taken from e.
func (e *Environment) Complete(p *problem.Problem) (*problem.Problem, error) {
	switch {
	case len(p.States) > 0 && len(p.States) != len(e.States):
		return nil, miscount("state", len(e.States), len(p.States))
	case len(p.Actions) > 0 && len(p.Actions) != len(e.Actions):
		return nil, miscount("action", len(e.Actions), len(p.Actions))
	case len(p.Disturbances) > 0:
		return nil, bad.Input("an environment reports no disturbances: remove %s, or make it a setpoint", p.Disturbances[0].Name)
	}
	q := *p
	q.Step = cmp.Or(q.Step, e.Step)
	q.Plant.EpisodeSteps = cmp.Or(q.Plant.EpisodeSteps, e.EpisodeSteps, defaultEpisodeSteps)

	q.States = make([]problem.State, len(e.States))
	copy(q.States, p.States)
	for i, space := range e.States {
		s := &q.States[i]
		if at := e.keyed(s.Name); at >= 0 && !strings.EqualFold(space.Key, s.Name) {
			return nil, bad.Input("%s is state %d in the problem and %d in the environment, where a Dict may sort its keys; wary init gym:%s lists them in order",
				s.Name, i+1, at+1, p.Plant.Gym)
		}
		if s.Name == "" {
			s.Name, s.Unit = fmt.Sprint("s", i), space.Key
		}
		if lo, hi := space.interval(); len(s.Range) == 0 && lo < hi && (space.Low != nil || space.High != nil) {
			s.Range = []float64{lo, hi}
		}
	}

	q.Actions = make([]problem.Action, len(e.Actions))
	copy(q.Actions, p.Actions)
	for i, space := range e.Actions {
		a := &q.Actions[i]
		a.Name = cmp.Or(a.Name, fmt.Sprint("a", i))
		if err := space.bound(&q, i); err != nil {
			return nil, err
		}
	}
	return q.Complete()
}

// keyed returns the first state that has a name for its key, or -1.
func (e *Environment) keyed(name string) int {
	return slices.IndexFunc(e.States, func(s space) bool { return s.Key != "" && strings.EqualFold(s.Key, name) })
}

func miscount(kind string, has, named int) error {
	return bad.Input("the number of %ss is %d in the environment and %d in the problem; give a [[%[1]s]] for each, in order, or for none", kind, has, named)
}

// bound gives an action the space's bounds, or checks those that it has.
func (s space) bound(p *problem.Problem, action int) error {
	a := &p.Actions[action]
	lo, hi := s.interval()
	given := slices.Concat(a.Range, a.Values)
	if len(a.MovingRange) > 0 {
		least, _ := p.ActionRange(action, slices.Repeat([]float64{math.Inf(-1)}, len(p.Setpoints)))
		_, most := p.ActionRange(action, slices.Repeat([]float64{math.Inf(1)}, len(p.Setpoints)))
		given = []float64{least, most}
	}
	switch discrete := s.Values != nil; {
	case discrete && len(given) == 0:
		a.Values = s.Values
	case discrete:
		if len(a.Values) == 0 || slices.ContainsFunc(given, func(v float64) bool { return !slices.Contains(s.Values, v) }) {
			return bad.Input("action %s takes only the whole numbers %g to %g in the environment; give values among those, or no bounds", a.Name, s.Values[0], s.Values[len(s.Values)-1])
		}
	case len(given) > 0:
		// The environment's bounds are usually float32, so its π is not ours.
		fits := float32(slices.Min(given)) >= float32(lo) && float32(slices.Max(given)) <= float32(hi)
		if !fits && len(a.MovingRange) > 0 {
			return bad.Input("action %s may reach %v, but the environment allows only [%g, %g]; give the setpoints that its range names a range within that", a.Name, given, lo, hi)
		}
		if !fits {
			return bad.Input("action %s is given %v, but the environment allows only [%g, %g]; narrow it, or leave it out", a.Name, given, lo, hi)
		}
	case s.Low == nil || s.High == nil:
		return bad.Input("action %s is unbounded in the environment; give it a range under [[action]] in a problem file", a.Name)
	default:
		a.Range = []float64{lo, hi}
	}
	return nil
}
