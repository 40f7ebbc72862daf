package assess

import (
	"context"
	"slices"

	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/input/logs"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

// Logs scores a model on the rows of some files that o selects, and returns
// what it read. Rows before o.From serve as history, and are never scored.
// The horizons, from 1 to MaxHorizon, are by default 1, Horizon and p's own.
func Logs(ctx context.Context, m *ensemble.Model, p *problem.Problem, paths []string, o logs.Options, workers *pool.Pool, horizons ...int) (*Report, *logs.Log, error) {
	o.Fitted = true
	l, err := logs.Read(p, paths, o)
	if err != nil {
		return nil, nil, err
	}
	d, past := l.Data.Snapshot(), make([]int, len(l.Origins))
	for e, origin := range l.Origins {
		if o.From > 0 && int(origin.Row[0]) == o.From {
			before, own := leadUp(p, origin.Paths, o), &d.Episodes[e]
			past[e] = len(before.State) / d.States
			*own = series.Episode{State: slices.Concat(before.State, own.State), Input: slices.Concat(before.Input, own.Input), Readings: slices.Concat(before.Readings, own.Readings)}
		}
	}
	if horizons == nil {
		horizons = usualHorizons(m, p)
	}
	r, err := evaluate(ctx, m, d, past, horizons, workers)
	return r, l, err
}

// leadUp returns the rows that run unbroken up to o.From, without that one. If they cannot be
// read there are none: they may be the very reason for starting later.
func leadUp(p *problem.Problem, paths []string, o logs.Options) series.Episode {
	o.From, o.To, o.Anchor = 0, o.From+1, o.From
	l, err := logs.Read(p, paths, o)
	if err != nil {
		return series.Episode{}
	}
	e, t, err := l.Find(o.Anchor)
	if err != nil {
		return series.Episode{}
	}
	rows := l.Data.Slice(e, max(t-ensemble.MaxHistory, 0), t)
	end := len(rows.State) - l.Data.States
	rows.State, rows.Readings = rows.State[:end], rows.Readings[:min(end, len(rows.Readings))]
	return rows
}
