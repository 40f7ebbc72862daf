package rehearse

import (
	"math"
	"slices"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/control/assess"
	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

// A Report sums up a rehearsal. Step 0 is the start.
type Report struct {
	Steps      int              `json:"steps"`
	Return     float64          `json:"return"`
	Terminated bool             `json:"terminated"`
	RanAway    string           `json:"ran_away,omitempty"` // the state whose growth ended the rehearsal
	Fallbacks  int              `json:"fallbacks"`
	States     []Course         `json:"states"`
	Actions    []Course         `json:"actions"`
	Tracking   []Tracking       `json:"tracking"`
	Violations []wary.Violation `json:"violations"`
	NovelSteps int              `json:"novel_steps"`
	Novel      []Stretch        `json:"novel"`

	assess.Identification
}

// A Course says where a variable went.
type Course struct {
	Name  string  `json:"name"`
	First float64 `json:"first"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
	Last  float64 `json:"last"`
}

func (c *Course) add(step int, v float64) {
	if step == 0 {
		c.First, c.Low, c.High = v, v, v
	}
	c.Low, c.High, c.Last = min(c.Low, v), max(c.High, v), v
}

// Tracking compares a state with a setpoint that the reward draws it to.
type Tracking struct {
	State    string  `json:"state"`
	Setpoint string  `json:"setpoint"`
	RMSE     float64 `json:"rmse"`
	Last     float64 `json:"last"` // the state less the setpoint, at the end

	state, setpoint int
	angle           bool
	squares         float64
}

// A Stretch is a run of steps, From to To inclusive, at which the state and the
// planned action lay outside the training data.
type Stretch struct {
	From int     `json:"from"`
	To   int     `json:"to"`
	Peak float64 `json:"peak"` // novelty
}

func newReport(p *problem.Problem, m *ensemble.Model, s *script) (*Report, error) {
	r := &Report{Violations: []wary.Violation{}, Novel: []Stretch{}, Identification: assess.Identify(m, p)}
	for _, name := range p.StateNames() {
		r.States = append(r.States, Course{Name: name})
	}
	for _, name := range p.ActionNames() {
		r.Actions = append(r.Actions, Course{Name: name})
	}
	var err error
	r.Tracking, err = pairs(p, m, s)
	return r, err
}

// pairs finds which states track which setpoints. It asks the reward rather
// than parse it: wherever the setpoint is put, the reward must peak with the
// state on it. A price or a bound fails that test.
func pairs(p *problem.Problem, m *ensemble.Model, s *script) ([]Tracking, error) {
	o, err := plan.NewObjective(p, nil)
	if err != nil {
		return nil, err
	}
	start := s.past.State[len(s.past.State)-len(p.States):]
	input := s.past.Input[len(s.past.Input)-len(p.Actions)-len(p.Disturbances):]
	var setpoints []float64
	for _, v := range s.setpoints {
		setpoints = append(setpoints, v.at(0))
	}
	usual := slices.Concat(start, input, setpoints, start, setpoints, input[:len(p.Actions)])

	found := []Tracking{}
	for i, state := range p.States {
		for j, setpoint := range p.Setpoints {
			reward := func(x, target float64) float64 {
				v := slices.Clone(usual)
				v[i], v[o.NextState()+i], v[o.Setpoint()+j], v[o.NextSetpoint()+j] = x, x, target, target
				return o.Reward(v, false)
			}
			spread := m.Scale(i)
			peaks := func(at float64) bool { return reward(at, at) > max(reward(at-spread, at), reward(at+spread, at)) }
			if peaks(start[i]) && peaks(start[i]+2*spread) {
				found = append(found, Tracking{State: state.Name, Setpoint: setpoint.Name, state: i, setpoint: j, angle: state.Angle})
			}
		}
	}
	return found, nil
}

func (r *Report) add(step int, state []float64, d *wary.Decision, s *script) {
	for i, v := range state {
		r.States[i].add(step, v)
	}
	for i, v := range d.Action {
		r.Actions[i].add(step, v)
	}
	for i := 0; step > 0 && i < len(r.Tracking); i++ {
		t := &r.Tracking[i]
		if t.Last = state[t.state] - s.setpoints[t.setpoint].at(step); t.angle {
			t.Last = ensemble.Wrap(t.Last)
		}
		t.squares += t.Last * t.Last
		t.RMSE = math.Sqrt(t.squares / float64(step))
	}
	if d.Novelty > 1 {
		if r.NovelSteps++; len(r.Novel) == 0 || r.Novel[len(r.Novel)-1].To < step-1 {
			r.Novel = append(r.Novel, Stretch{From: step})
		}
		last := &r.Novel[len(r.Novel)-1]
		last.To, last.Peak = step, max(last.Peak, d.Novelty)
	}
}

func (r *Report) finish(e wary.Episode, lost string) {
	r.Steps, r.Return, r.Terminated, r.Fallbacks, r.RanAway = e.Steps, e.Return, e.Terminated, e.Fallbacks, lost
	r.Violations = append(r.Violations, e.Violations...)
}
