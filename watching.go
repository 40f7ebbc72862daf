package wary

import (
	"slices"
	"time"

	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/control/watch"
)

// post copies a moment and its answer to the live page, if there is one.
func (a *Agent) post(now *moment, d *decision, err error) {
	board := a.journal.board
	if board == nil {
		return
	}
	s := &watch.Step{Number: now.row, At: time.Now(), Problem: a.problem, Reason: d.Reason, Breach: slices.Clone(now.breach)}
	s.Row = (&rundir.Row{Measured: now.measured(), Acted: a.journal.acted}).Clone()
	if now.continues {
		s.Applied, s.Earned = slices.Clone(now.previous), now.transition.reward
	}
	for i, advisory := range d.Advisory {
		if advisory && s.Mode != string(Advise) {
			s.Advisory = append(s.Advisory, a.problem.Actions[i].Name)
		}
	}
	if err != nil {
		s.Reason = err.Error()
	}
	for _, f := range d.Faults {
		if s.Faults = append(s.Faults, f.Message); !f.Kind.ofModel() {
			s.SetAside = append(s.SetAside, f.Variable)
		}
	}
	if d.plan != nil && board.OutlookDue(s.At) {
		s.Outlook = a.controller.outlook(d)
		for _, score := range a.Forecasts() {
			s.Forecasts = append(s.Forecasts, rundir.Score(score))
		}
	}
	board.Post(watch.Post{Step: s})
}

func (c *controller) outlook(d *decision) *watch.Outlook {
	paths := c.planner.Paths()
	steps := len(d.plan.Actions) / len(c.action)
	return &watch.Outlook{
		Actions:      slices.Clone(d.plan.Actions),
		Setpoints:    slices.Clone(c.input.Setpoint[:(steps+1)*len(c.problem.Setpoints)]),
		Disturbances: slices.Clone(c.input.Disturbance[:steps*len(c.problem.Disturbances)]),
		Mean:         slices.Clone(paths.Mean), Low: slices.Clone(paths.Low), High: slices.Clone(paths.High), Members: slices.Clone(paths.Members),
	}
}
