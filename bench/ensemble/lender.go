package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/wary/wary"
	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// A lender learns an ensemble from another agent's steps, and lends that agent one
// member for each episode. This is Thompson sampling.
type lender struct {
	*wary.Agent
	applied []float64
	turn    int
	err     error
}

func newLender(p *problem.Problem, o wary.Options) (*lender, error) {
	own := *p
	own.Learn.RetrainEvery, own.Planner.Value, own.Planner.Horizon, o.Mode = nil, "none", 1, wary.Advise
	own.Planner.AllowUnidentified = true
	agent, err := wary.New(&own, o)
	return &lender{Agent: agent}, err
}

func (l *lender) watch(ctx context.Context, o plant.Observation, d wary.Decision) {
	if !o.First {
		o.Applied = l.applied
	}
	_, err := l.Step(ctx, o)
	l.applied, l.err = slices.Clone(d.Action), cmp.Or(l.err, err)
}

func (l *lender) lend(to *wary.Agent) error {
	m := (*ensemble.Model)(l.Model())
	if m == nil || l.err != nil {
		return l.err
	}
	l.turn = (l.turn + 1) % m.Members()
	return to.SetModel((*dynamics.Model)(m.Subset(l.turn, l.turn+1)))
}
