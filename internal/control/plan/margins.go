package plan

import (
	"math"

	"github.com/wary/wary/internal/base/kernel"
)

// Margins keep a plan inside each limit by as much as the model is unsure of it:
// by the worst member's distance from the mean, and by some standard deviations
// of the noise.
//
// Both grow with every step of a rollout, but the controller will not stand by
// while they do. So the margin stops growing after the lead, the steps that it
// takes to see an error and undo it.
type margins struct {
	scorer *scorer
	lead   int
	widths []float32 // [step][limit]

	// Past the lead, a plan that slightly overruns a limit will have been mended
	// by the time that it matters. While lenient, it pays only what the mending costs.
	lenient bool
	shares  []float32 // [step][limit]: that cost, over the usual price

	excesses     record // [step][limit], of every particle
	past, within record // [step][limit]: how far each candidate is past the limit, and into its margin
}

const (
	deviations  = 2.0  // of the noise, in a margin
	leastMargin = 3e-3 // in the limit's units
	mostLeeway  = 0.2  // likewise
)

func newMargins(s *scorer, deadTime int) *margins {
	horizon, limits, stride := s.space.horizon, s.objective.limits(), s.outcomes.stride
	lead := deadTime + min(max(horizon/4, 3), 6)
	for _, a := range s.space.actions {
		for _, steps := range a.MinSteps {
			lead = max(lead, deadTime+steps)
		}
	}
	lead = min(lead, horizon)
	return &margins{
		scorer: s, lead: lead, shares: make([]float32, horizon*limits), widths: make([]float32, horizon*limits),
		excesses: newRecord(horizon, limits, s.particles, stride),
		past:     newRecord(horizon, limits, 1, stride), within: newRecord(horizon, limits, 1, stride),
	}
}

// measure sets the margins from a fan that has followed the lead. Past the lead
// they are the same for every candidate, or plans would go out of their way to shrink them.
func (m *margins) measure(f *fan) {
	limits := m.excesses.values
	for i := range m.widths {
		step := i / limits
		c := f.limit(min(step, m.lead-1), i%limits)
		width := deviations * math.Sqrt(c.aleatoric)
		if step >= m.lead {
			width += c.highest - c.mean
		}
		if m.widths[i] = leastMargin; finite(width) {
			m.widths[i] += float32(width)
		}
	}
}

// leeway returns the overrun that counts as slight.
func (m *margins) leeway(step int) float32 {
	if !m.lenient || step < m.lead {
		return 0
	}
	return mostLeeway * min(float32(step+1-m.lead)/float32(2*m.lead), 1)
}

// urgency weighs passing a limit at a step. What is about to happen comes first.
func (m *margins) urgency(step int) float64 {
	if step < m.lead {
		return 1
	}
	return 0.05
}

// imminent returns how far a candidate of the last batch passes the limits within the lead.
func (m *margins) imminent(candidate int) (excess float64) {
	for i := range m.lead * m.past.values {
		excess += float64(max(m.past.line(0, i, 0)[candidate], 0))
	}
	return excess
}

// weigh adds the excess and the intrusion to the terms of the batch that was just rolled.
func (m *margins) weigh(c *candidates, all []terms) {
	particles := m.excesses.particles
	for limit := range m.excesses.values {
		for step := range m.scorer.space.horizon {
			past, within := m.past.line(step, limit, 0)[:c.stride], m.within.line(step, limit, 0)[:c.stride]
			op, weight := kernel.Max, float32(1) // the worst particle within the lead, and the mean after it
			if step >= m.lead {
				op, weight = kernel.Add, 1/float32(particles)
			}
			kernel.Map(kernel.Copy, past, kernel.Arg{X: m.excesses.line(step, limit, 0), Scale: weight})
			for particle := 1; particle < particles; particle++ {
				kernel.Map2(op, past, kernel.Of(past), kernel.Arg{X: m.excesses.line(step, limit, particle), Scale: weight})
			}
			kernel.Map(kernel.Copy, within, kernel.Arg{X: past, Scale: 1, Offset: m.widths[step*m.excesses.values+limit]})
			leeway, share := m.leeway(step), m.shares[step*m.excesses.values+limit]
			for k := range all {
				if v := within[k]; !(v <= 0) {
					all[k].excess += m.urgency(step) * float64(max(past[k]-leeway, 0))
					all[k].intrusion += float64(share*min(v, leeway) + max(v-leeway, 0))
				}
			}
		}
	}
}
