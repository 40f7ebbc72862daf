package report

import (
	"math"

	"github.com/wary/wary/internal/base/chart"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/model/ensemble"
)

// steps returns the length of the plan that is shown.
func (l *Live) steps() int {
	if l.planned == nil {
		return 0
	}
	return len(l.planned.Outlook.Actions) / len(l.planned.Problem.Actions)
}

// drawOutlook continues each chart into the plan. At gives the time of a step of it.
func (l *Live) drawOutlook(strips []*strip, charts []chart.Chart, at func(step int) float64) {
	const mostMembers = 10
	o, p, steps := l.planned.Outlook, l.planned.Problem, l.steps()
	first := l.rows() - l.planned.Number // the steps of the plan that have passed
	curve := func(name string, mark chart.Mark, class string, from, to int, value func(step int) float64) chart.Series {
		s := chart.Series{Name: name, Mark: mark, Class: class}
		for step := from; step < to; step++ {
			s.X, s.Y = append(s.X, at(step)), append(s.Y, value(step))
		}
		return s
	}

	states := len(p.States)
	members := len(o.Members) / (steps * states)
	for i, state := range shown(p.States) {
		// Each path starts from the state at which it was planned.
		path := func(name string, mark chart.Mark, class string, values []float64, width, column int) chart.Series {
			return curve(name, mark, class, first, steps+1, func(step int) float64 {
				v, centre := l.planned.State[i], l.planned.State[i]
				if step > 0 {
					v, centre = values[(step-1)*width+column], o.Mean[(step-1)*states+i]
				}
				if state.Angle {
					return ensemble.Wrap(centre) + math.Remainder(v-centre, 2*math.Pi)
				}
				return v
			})
		}
		band := path("90% band", chart.Band, "blue", o.Low, states, i)
		band.Top = path("", chart.Band, "", o.High, states, i).Y
		charts[i].Add(band)
		for m := range min(members, mostMembers) {
			charts[i].Add(path("members", chart.Line, "blue thin", o.Members, states*members, i*members+m))
		}
	}
	for i := range shown(p.Actions) {
		charts[len(shown(p.States))+i].Add(curve("planned", chart.Stairs, "orange", first, steps+1, func(step int) float64 {
			return o.Actions[min(step, steps-1)*len(p.Actions)+i]
		}))
	}

	// Setpoints, limits and disturbances go on as the plan saw them.
	ahead := *l.recent[len(l.recent)-1]
	ahead.Row, ahead.setAside = &rundir.Row{}, nil
	for i, strip := range strips {
		for _, pen := range strip.pens {
			if pen.known {
				charts[i].Add(curve(pen.Name, pen.Mark, pen.Class, first, steps+1, func(step int) float64 {
					ahead.Setpoint, ahead.Disturbance = o.Setpoints[step*len(p.Setpoints):], o.Disturbances[min(step, steps-1)*len(p.Disturbances):]
					return pen.read(&ahead)
				}))
			}
		}
	}
}
