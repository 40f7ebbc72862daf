package rehearse

import (
	"fmt"
	"math"
	"slices"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/control/policy"
	"github.com/wary/wary/internal/input/logs"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

// A script is all that the controller cannot change: where the plant starts,
// and what the world does to it.
type script struct {
	past                    ensemble.Window // ends with the start state, and has at least one input
	disturbances, setpoints []signal
}

// A signal follows a log's values, the last one held, or else the problem's.
type signal struct {
	*problem.Signal
	logged []float64
}

func (s signal) at(step int) float64 {
	if s.logged != nil {
		return s.logged[min(step, len(s.logged)-1)]
	}
	v, _ := s.At(step)
	return v
}

// previews returns so many of each logged signal's values from a step on. The
// agent knows the other signals from the problem.
func previews(signals []signal, step, count int) [][]float64 {
	lists := make([][]float64, len(signals))
	for i, s := range signals {
		if s.logged != nil {
			ahead := s.logged[min(step, len(s.logged)-1):]
			lists[i] = ahead[:min(count, len(ahead))]
		}
	}
	return lists
}

func newScript(p *problem.Problem, o *Options) (*script, error) {
	s := new(script)
	for i := range p.Disturbances {
		s.disturbances = append(s.disturbances, signal{Signal: &p.Disturbances[i]})
	}
	for i := range p.Setpoints {
		s.setpoints = append(s.setpoints, signal{Signal: &p.Setpoints[i]})
	}
	var err error
	if o.Log != "" {
		err = s.fromLog(p, o)
	} else {
		err = s.fromProblem(p)
	}
	if err != nil {
		return nil, err
	}
	for i, v := range slices.Concat(s.disturbances, s.setpoints) {
		kind := "disturbance"
		if i >= len(s.disturbances) {
			kind = "setpoint"
		}
		if _, valued := v.At(0); !valued && v.logged == nil {
			return nil, bad.Input("%s %s has no value; give it one, as with --set %[1]s.%[2]s.value=1, or start from a row of a log that has it", kind, v.Name)
		}
	}
	return s, nil
}

// fromProblem starts the plant at rest, as if it had been so for ever.
func (s *script) fromProblem(p *problem.Problem) error {
	var start []float64
	for _, state := range p.States {
		if state.Start == nil {
			return bad.Input("state %s has no start; give it one, as with --set state.%[1]s.start=0, or start from a log with LOG --from ROW", state.Name)
		}
		start = append(start, *state.Start)
	}
	for _, a := range p.Actions {
		if a.Range == nil && a.Values == nil {
			return bad.Input("action %s needs a range or values before it can be chosen", a.Name)
		}
	}
	input := make([]float64, len(p.Actions))
	policy.Rest(p, input)
	for _, d := range s.disturbances {
		input = append(input, d.at(0))
	}
	s.past = ensemble.Window{State: slices.Repeat(start, 2), Input: input}
	return nil
}

func (s *script) fromLog(p *problem.Problem, o *Options) error {
	l, err := logs.Read(p, []string{o.Log}, logs.Options{Columns: o.Columns, Anchor: o.From, Fitted: true})
	if err != nil {
		return err
	}
	if o.OnLog != nil {
		o.OnLog(l)
	}
	e, t, err := l.Find(o.From)
	if err != nil {
		return err
	}
	d, origin := &l.Data, l.Origins[e]
	before := d.Slice(e, max(t-ensemble.MaxHistory, 0), t)
	if s.past = (ensemble.Window{State: before.State, Input: before.Input}); t == 0 {
		s.past = ensemble.Window{State: slices.Repeat(d.State(e, 0), 2), Input: d.Input(e, 0)}
	}

	inputs := slices.Concat(d.Episodes[e].Input, origin.LastInput)
	for i := range s.disturbances {
		s.disturbances[i].logged = column(inputs, len(p.Actions)+i, d.Inputs, t)
	}
	for i, v := range s.setpoints {
		_, valued := v.At(0)
		if _, named := o.Columns[v.Name]; named || !valued {
			s.setpoints[i].logged = column(origin.Setpoint, i, len(s.setpoints), t)
		}
	}
	left := d.Steps(e) - t
	if left < p.Plant.EpisodeSteps && slices.ContainsFunc(slices.Concat(s.disturbances, s.setpoints), func(v signal) bool { return v.logged != nil }) {
		o.Logger.Warn(fmt.Sprintf("the log's episode ends at row %d, step %d of %d; its disturbances and setpoints then keep their last values",
			origin.Row[d.Steps(e)], left, p.Plant.EpisodeSteps))
	}
	return nil
}

// column returns variable i of rows of some width, from a row on. A missing
// value holds the one before; if the first has none to hold, the result is nil.
func column(rows []float64, i, width, from int) (values []float64) {
	held := math.NaN()
	for t := range len(rows) / width {
		if v := rows[t*width+i]; !math.IsNaN(v) {
			held = v
		}
		if t >= from {
			if math.IsNaN(held) {
				return nil
			}
			values = append(values, held)
		}
	}
	return values
}
