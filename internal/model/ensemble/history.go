package ensemble

import (
	"context"
	"math"

	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/problem"
)

// LongestAuto is the longest history that is chosen without being asked for.
const LongestAuto = 16

// chooseHistory returns the problem's history or, if it has none, the one that
// validates best after a short training of small networks. A longer window must
// earn its place by a margin: it costs time in every decision.
func chooseHistory(ctx context.Context, p *problem.Problem, d *series.Data, o Options, validated bool, progress func(float64)) (int, error) {
	if p.Model.History > 0 {
		return p.Model.History, nil
	}
	rows, width := d.Len(), d.States+d.Inputs
	candidates := []int{1}
	for h := 2; h <= LongestAuto && 8*h*width <= rows && h*width <= 256 && 2*h*len(d.Episodes) <= rows; h *= 2 {
		candidates = append(candidates, h)
	}
	if len(candidates) == 1 || rows < MinRows {
		return 1, nil
	}
	small := *p
	small.Model = problem.Model{Members: folds, Hidden: []int{32, 32}, Noise: p.Model.Noise}
	margin, rounds := 0.1, 1
	if validated {
		margin, rounds = 0.02, 4
	}
	shared := blank(&small, Memory{Window: 1}, Training{})
	if err := shared.prepare(d); err != nil {
		return 0, err
	}
	// Every candidate is scored on the same rows.
	all := atMost(allStarts(d, warmUp(d, candidates[len(candidates)-1])), 100_000)
	best, least, climbing := 1, math.Inf(1), false
	for i, history := range candidates {
		m := blank(&small, Memory{Window: history}, Training{})
		m.norm = shared.norm
		v := m.newValidator(ctx, o, d, all, 32)
		linear := v.score()
		for _, l := range []schedule{{updates: 300, rollout: 1}, {updates: 100, rollout: judged}} {
			l.first, l.last = 3e-3, 3e-3
			if _, err := v.train(l, rounds, func(float64) {}); err != nil {
				return 0, err
			}
		}
		v.chooseTrusted()
		miss := v.score()
		if validated { // the linear model's score owes nothing to the luck of training
			miss += (linear - miss) / 4
		}
		better := miss < least-margin
		// Short training undersells a long window, so where history helps at
		// all, a validated fit takes the next one up too unless it is plainly worse.
		if better || validated && climbing && miss < least+0.1 {
			best = history
		}
		if climbing = better && history > 1; better {
			least = miss
		}
		progress(float64(i+1) / float64(len(candidates)))
	}
	return best, nil
}
