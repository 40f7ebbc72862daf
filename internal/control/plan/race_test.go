package plan

import (
	"math"
	"slices"
	"testing"
)

// raced runs a race and a full scoring on the same samples. It returns the score of
// each one's best, and the share of the rollouts that the race carried out.
func raced(r *rig, key uint64, steps *int) (race, full, share float64) {
	s, g := r.scorer, newSampler(r.scorer.space, 64, 2)
	var best [2]float64
	var work [2]int
	for i, score := range []func(){func() { s.race(g.batch, 1) }, func() { s.score(g.batch) }} {
		r.in.Seed, *steps = key, 0
		s.space.begin(&r.in, nil)
		s.begin(r.t.Context(), &r.in)
		g.start(s.space.newSequence())
		g.draw(key)
		score()
		work[i] = *steps
		j, _ := r.score(slices.Clone(s.best.sequence))
		best[i] = j[0]
	}
	return best[0], best[1], float64(work[0]) / float64(work[1])
}

func TestARaceFindsTheWinner(t *testing.T) {
	for _, c := range []struct {
		name  string
		gains []float64
		set   []string
		most  float64 // of the work
	}{
		{"members that agree", []float64{0.3, 0.31, 0.29, 0.3, 0.305}, nil, 0.45},
		{"a limit", []float64{0.3, 0.31, 0.29, 0.3, 0.305}, []string{"state.x.limit=[-inf,0.8]"}, 0.9},
		{"a scout that is wrong", []float64{-0.1, 0.3, 0.3, 0.3, -0.1}, nil, 1},
	} {
		var members []Equations
		var steps int
		for _, gain := range c.gains {
			members = append(members, func(x, u []float64) { steps++; x[0] += gain * u[0] })
		}
		r, work := newRig(t, basic, c.set...).on(members...), 0.0
		const keys = 20
		for key := range uint64(keys) {
			race, full, share := raced(r, key, &steps)
			near(t, c.name+": the winner's J", race, full, 0)
			work += share / keys
		}
		if work > c.most+1e-9 {
			t.Errorf("%s: the race does %.2f of the work, want at most %g", c.name, work, c.most)
		}
	}
}

// Time is counted in rows, padded to half a vector, with each tile going to the first free worker.
func TestTilesKeepManyCoresBusy(t *testing.T) {
	for _, c := range []struct {
		name                          string
		candidates, particles, blocks int
		speedUps                      [3]float64
	}{
		{"small", 64, 5, 8, [3]float64{2, 10, 20}},
		{"cheetah", 100, 5, 1, [3]float64{1.9, 12, 30}},
		{"pets", 350, 20, 1, [3]float64{1.9, 15, 48}},
	} {
		for i, workers := range []int{2, 16, 64} {
			tiling := newTiling(span{0, c.particles}, span{0, 16 * ceil(c.candidates, 16)}, c.blocks, workers)
			busy, total := make([]int, workers), 0
			for tile := range tiling.tiles() {
				particles, candidates := tiling.tile(tile)
				rows := particles.len() * (min(candidates.to, c.candidates) - candidates.from)
				busy[slices.Index(busy, slices.Min(busy))] += particles.len() * 8 * ceil(rows/particles.len(), 8)
				total += rows
			}
			speedUp := float64(total) / float64(slices.Max(busy))
			t.Logf("%s, %d workers: %d tiles, %.1f times as fast as one", c.name, workers, tiling.tiles(), speedUp)
			if total != c.candidates*c.particles || math.Round(10*speedUp)/10 < c.speedUps[i] {
				t.Errorf("%s, %d workers: the tiles cover %d rollouts, and allow %.1f times the speed", c.name, workers, total, speedUp)
			}
		}
	}
}
