package ensemble

import (
	"context"
	"math"

	"github.com/wary/wary/internal/series"
	"github.com/wary/wary/problem"
)

// chooseHistory returns the problem's history or, if it has none, the one that
// validates best after a short training of a small ensemble. A longer window
// must earn its place by a margin: it costs time in every decision.
func chooseHistory(ctx context.Context, p *problem.Problem, d *series.Data, o Options, careful bool, progress func(float64)) (int, error) {
	if p.Model.History > 0 {
		return p.Model.History, nil
	}
	rows, width := d.Len(), d.States+d.Inputs
	candidates := []int{1}
	for h := 2; h <= int(tune("HMAX", 32)) && 8*h*width <= rows && h*width <= 256 && 2*h*len(d.Episodes) <= rows; h *= 2 {
		candidates = append(candidates, h)
	}
	if len(candidates) == 1 || rows < MinRows {
		return 1, nil
	}
	small := *p
	small.Model = problem.Model{Members: 2, Hidden: []int{32, 32}, Noise: p.Model.Noise}
	margin, rounds := 0.1, 2
	if careful {
		margin, rounds = tune("MARGIN", 0.02), int(tune("HR", 8))
	}
	// Every candidate is scored on the same rows.
	train, held := split(allStarts(d, warmUp(d, candidates[len(candidates)-1])))
	first := blank(&small, 1, Training{})
	if err := first.prepare(d); err != nil {
		return 0, err
	}
	best, least := 1, math.Inf(1)
	for i, history := range candidates {
		m := blank(&small, history, Training{})
		m.norm = first.norm
		m.initialise(d, train, o.Seed)
		t := m.newTrainer(ctx, o, 32, judged)
		t.use(d, train)
		s := t.newStopper(d, held)
		for _, l := range []lesson{{updates: 300, rollout: 1, first: 3e-3, last: 3e-3}, {updates: 100, rollout: judged, first: 3e-3, last: 3e-3}} {
			if _, err := s.teach(l, rounds, func(float64) {}); err != nil {
				return 0, err
			}
		}
		if tune("V", 0) > 0 {
			println("history", history, int(s.least*1000))
		}
		if s.least < least-margin {
			best, least = history, s.least
		}
		progress(float64(i+1) / float64(len(candidates)))
	}
	return best, nil
}
