package wary

import (
	"context"
	"log/slog"
	"time"

	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/control/assess"
	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

// A fit is all that one fit needs, so that it can run while control goes on.
type fit struct {
	problem *problem.Problem
	data    *series.Data
	options ensemble.Options
	log     *slog.Logger

	current *ensemble.Model // to go on from, and to judge by; may be nil
	vet     bool            // the new model must show what the actions do
	refused bool            // the last one did not
	audit   bool            // the problem's equations are to be checked against the data
}

// run fits a model, going on from the current one, and judges it.
func (f fit) run(ctx context.Context) outcome {
	began := time.Now()
	m, err := ensemble.Refit(ctx, f.problem, f.data, f.current, f.options)
	if err != nil {
		return outcome{err: err}
	}
	f.log.Debug("fitted a model", "step", f.options.AtStep, "rows", m.Training().Rows, "history", m.History(), "seconds", time.Since(began).Seconds())
	done := f.judge(m)
	if f.audit {
		done.contradiction = assess.Contradiction(ctx, m, f.data, f.options.Pool)
	}
	if *f.problem.Learn.Background && done.refusal == nil {
		plan.Ready(m)
	}
	return done
}

// judge admits a model only if it does as well as the current one.
func (f fit) judge(m *ensemble.Model) outcome {
	done := outcome{model: m}
	if f.current != nil {
		done.refusal = m.Admit(f.options.Pool, f.current, f.data, f.options.AtStep-f.current.Training().AtStep)
	}
	if f.vet {
		done.finding = unidentified(m, f.problem)
		done.premature = f.refused && done.finding == "" && m.Effects().Untested(f.problem)
	}
	return done
}

// unidentified says why m knows no action's effect on what p is to control, or
// returns "" if it knows some.
func unidentified(m *ensemble.Model, p *problem.Problem) string {
	if effects := m.Effects(); effects.Unidentified(p) {
		return effects.Finding(p)
	}
	return ""
}
