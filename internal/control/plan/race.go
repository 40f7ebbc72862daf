package plan

import (
	"math"

	"github.com/wary/wary/internal/model/nn"
)

// race is score for a search that needs only the best of its samples. One
// particle scouts every candidate, and the others follow the most promising
// quarter. That shows how much the scout can underrate a candidate, and any that
// could still win by so much is followed too. The rest score -Inf.
//
// It reorders the candidates, but for the first so many, which are always followed.
func (s *scorer) race(c *candidates, seeded int) {
	followed := nn.Pad(max(c.count/4, 2*seeded))
	if s.settings.Kind != "auto" || s.model.Members < 3 || 2*followed > c.count {
		s.score(c)
		return
	}
	s.space.project(c)
	scout, others := span{0, 1}, span{1, s.particles}
	if s.key()%2 == 1 { // no one member decides what is looked at
		scout, others = span{s.particles - 1, s.particles}, span{0, s.particles - 1}
	}
	s.rollPart(c, scout, span{0, c.stride})
	s.presume(scout.from)
	s.sum(c)
	s.price(c)
	var scouted tie
	scouted.watch(c, s.terms[:c.count])
	s.tie.broken = s.tie.broken || scouted.broken
	for k, t := range s.terms[:c.count] {
		c.score[k] = t.score(s.weights)
	}

	s.promote(c, span{seeded, followed})
	s.rollPart(c, others, span{0, followed})
	s.sum(c)
	bar, hopeful := s.bar(c, followed), followed
	for _, score := range c.score[followed:] {
		if score > bar {
			hopeful++
		}
	}
	if hopeful > followed {
		more := span{followed, nn.Pad(hopeful)}
		followed = min(more.to, c.count)
		s.promote(c, span{more.from, followed})
		s.rollPart(c, others, more)
		s.sum(c)
	}
	s.rankFirst(c, followed)
}

// bar returns the scout's score that a candidate must pass to have a chance. It
// allows for the most that a followed candidate gained on that score, and for as
// much again as their gains differ.
func (s *scorer) bar(c *candidates, followed int) float64 {
	best, least, most := math.Inf(-1), math.Inf(1), math.Inf(-1)
	for k, t := range s.terms[:followed] {
		if score := t.score(s.weights); c.score[k] > math.Inf(-1) {
			best, least, most = max(best, score), min(least, score-c.score[k]), max(most, score-c.score[k])
		}
	}
	if !finite(least) {
		return math.Inf(-1)
	}
	return best - most - (most - least)
}

// promote fills some places with the best of the candidates from there on.
func (s *scorer) promote(c *candidates, places span) {
	o := &s.outcomes
	for to := places.from; to < places.to; to++ {
		from := to
		for k := to + 1; k < c.count; k++ {
			if c.score[k] > c.score[from] {
				from = k
			}
		}
		c.score[to], c.score[from] = c.score[from], c.score[to]
		swapColumns(c.u, c.stride, to, from)
		swapColumns(o.returns, o.stride, to, from)
		for _, x := range s.records() {
			swapColumns(x, o.stride, to, from)
		}
	}
}

// presume gives every particle the outcomes of one.
func (s *scorer) presume(particle int) {
	o := &s.outcomes
	copyLine(o.returns, o.particles, o.stride, particle)
	for _, x := range s.records() {
		copyLine(x, o.particles, o.stride, particle)
	}
}

// records returns all that rollouts leave beside their returns, each [any][particle][candidate].
func (s *scorer) records() [4][]float32 {
	all := [4][]float32{s.outcomes.excess, s.outcomes.stray, s.outcomes.beyond}
	if s.margins != nil {
		all[3] = s.margins.excesses.x
	}
	return all
}

// copyLine copies one line over the others, in each group of so many.
func copyLine[T any](x []T, lines, stride, from int) {
	for ; len(x) > 0; x = x[lines*stride:] {
		for to := range lines {
			copy(x[to*stride:][:stride], x[from*stride:])
		}
	}
}

func swapColumns[T any](x []T, stride, a, b int) {
	for ; len(x) > 0; x = x[stride:] {
		x[a], x[b] = x[b], x[a]
	}
}
