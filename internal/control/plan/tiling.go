package plan

import (
	"math"

	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/model/ensemble"
)

// A span is a half-open range.
type span struct{ from, to int }

func (s span) len() int { return s.to - s.from }

// part returns the i-th of n near-equal parts, in whole units.
func (s span) part(i, n, unit int) span {
	units := s.len() / unit
	return span{s.from + ceil(i*units, n)*unit, s.from + ceil((i+1)*units, n)*unit}
}

func ceil(a, b int) int { return (a + b - 1) / b }

// A tiling cuts some particles of some candidates into tiles.
type tiling struct {
	particles, candidates span // the candidates are whole vectors
	down, across          int  // tiles along each
}

// newTiling makes as few tiles as will keep the workers equally busy. A tile
// holds up to so many particles.
func newTiling(particles, candidates span, blocks, workers int) tiling {
	t := tiling{particles, candidates, ceil(particles.len(), blocks), ceil(candidates.len(), ensemble.MaxRows)}
	vectors := candidates.len() / kernel.Lanes
	for workers > 1 && (t.tiles()%workers != 0 || vectors%t.across != 0) {
		switch {
		case t.down < particles.len() && t.tiles() < 8*workers:
			t.down++
		case t.across < vectors && t.tiles() < 4*workers: // narrow tiles cost more for each row
			t.across++
		default:
			return t
		}
	}
	return t
}

func (t *tiling) tiles() int { return t.down * t.across }

func (t *tiling) tile(i int) (particles, candidates span) {
	return t.particles.part(i%t.down, t.down, 1), t.candidates.part(i/t.down, t.across, kernel.Lanes)
}

// rollPart finds the outcomes of some particles of some candidates.
func (s *scorer) rollPart(c *candidates, particles, candidates span) {
	s.batch, s.tiling = c, newTiling(particles, candidates, s.model.Blocks, s.pool.Workers())
	s.pool.Do(s.tiling.tiles(), s)
}

// Run rolls one tile out. Past the deadline it skips all but a decision's first
// candidates, which hold the warm start. Once cancelled it skips those too.
func (s *scorer) Run(worker, task int) {
	particles, candidates := s.tiling.tile(task)
	if s.late() && (candidates.from > 0 || s.rounds > 0 || s.ctx.Err() != nil) {
		for k := candidates.from; k < candidates.to; k++ {
			s.outcomes.returns[particles.from*s.outcomes.stride+k] = math.NaN()
		}
		return
	}
	s.tiles[worker].roll(s.batch, particles, candidates)
}
