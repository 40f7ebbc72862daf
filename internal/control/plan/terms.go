package plan

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/model/nn"
)

// terms are the parts of a candidate's score.
type terms struct {
	j         float64 // the mean of the members' returns
	beyond    float64 // the value of the state at the horizon's end
	deviation float64 // their standard deviation
	excess    float64 // how far a particle passes the limits, in spreads, summed over steps
	intrusion float64 // the same for their margins
	stray     float64 // how far a particle ends from where the episode began, from 0 to 1
	reach     float64 // the squares of the actions' distances from the middle of the data
}

// weights price the terms other than J.
type weights struct{ caution, excess, tieBreak, reach float64 }

// score is what the planner maximises. One that is not finite ranks last.
func (t terms) score(w weights) float64 {
	score := t.j + t.beyond -
		w.tieBreak*max(t.j, 0)*t.stray -
		w.caution*t.deviation -
		w.reach*t.reach -
		w.excess*(t.excess+t.intrusion/steepness)
	if !finite(score) {
		return math.Inf(-1)
	}
	return score
}

// severity is the price of passing a limit by one of the state's spreads for
// one step, in ranges of J among the first candidates. Being linear and
// steep, it acts as a hard limit where one can be kept, and shows the way back
// where it cannot.
const severity = 1000

// steepness is the price of passing a limit, over that of entering its margin.
const steepness = 100

// tieBreak is the most, as a share of J, that straying can cost. Where episodes
// can end and the reward is for staying alive, every plan that lasts the horizon
// ties, even one that fails just after it. The tie goes to the plan that ends
// nearest to where the episode began, which is known to be safe.
// A learned chance of ending blurs ties, so it takes a larger share.
const tieBreak, learnedTieBreak = 1e-6, 0.03

// rewardDoubt is the price, in standard errors of a learned reward, of one step
// with an action half its range from the middle of the data. A learned reward
// has some slope in every action, if only by chance, and any slope that costs
// nothing to follow leads to a bound.
const rewardDoubt = 10

// measureReach adds each candidate's reach to its terms.
func (s *scorer) measureReach(c *candidates) {
	actions := s.space.actions
	for i := range s.space.size() {
		k := i % len(actions)
		if len(actions[k].Values) > 0 {
			continue
		}
		middle := encode(&actions[k], s.model.fitted.Center(len(s.objective.States)+k))
		for candidate, u := range c.line(i)[:c.count] {
			s.terms[candidate].reach += float64((u - middle) * (u - middle))
		}
	}
}

// A tie watches whether any sequence of a decision does better than another.
type tie struct {
	first          terms
	seen           bool
	varied, broken bool // the sequences differed; so did their terms
}

func (t *tie) watch(c *candidates, all []terms) {
	for _, other := range all {
		if !finite(other.j) {
			continue
		}
		if !t.seen {
			t.first, t.seen = other, true
		}
		t.broken = t.broken || other.j != t.first.j || other.excess != t.first.excess
	}
	for i := 0; !t.broken && !t.varied && i < len(c.u)/c.stride; i++ {
		line := c.line(i)[:c.count]
		t.varied = slices.Min(line) < slices.Max(line)
	}
}

func (s *scorer) tied() bool { return s.tie.varied && !s.tie.broken }

// outcomes hold what each particle of each candidate came to, [particle][candidate].
// A member's particles are neighbours.
type outcomes struct {
	particles, stride     int
	returns               []float64
	excess, stray, beyond []float32
	byMember              []float64 // one candidate's returns
}

func newOutcomes(members, particles, candidates int) outcomes {
	stride := nn.Pad(candidates)
	size := particles * stride
	return outcomes{particles, stride, make([]float64, size), kernel.Make(size), kernel.Make(size), kernel.Make(size), make([]float64, members)}
}

// terms averages candidate k's particles, in an order that no worker affects.
func (o *outcomes) terms(k int) (t terms) {
	copies := o.particles / len(o.byMember)
	for member := range o.byMember {
		o.byMember[member] = meanOf(o.returns[member*copies*o.stride+k:], copies, o.stride)
	}
	t.j, t.deviation = meanAndDeviation(o.byMember)
	t.excess, t.beyond = meanOf(o.excess[k:], o.particles, o.stride), meanOf(o.beyond[k:], o.particles, o.stride)
	if squares := meanOf(o.stray[k:], o.particles, o.stride); squares > 0 {
		t.stray = 1 - 1/(1+math.Sqrt(squares))
	}
	return t
}

// meanOf averages n values that lie a stride apart.
func meanOf[T float32 | float64](values []T, n, stride int) (mean float64) {
	for i := range n {
		mean += float64(values[i*stride])
	}
	return mean / float64(n)
}

// meanAndDeviation uses Welford's method, which is exact for equal values.
func meanAndDeviation(values []float64) (mean, deviation float64) {
	var squares float64
	for i, v := range values {
		d := v - mean
		mean += d / float64(i+1)
		squares += d * (v - mean)
	}
	return mean, math.Sqrt(squares / float64(len(values)))
}

// rangeOfJ is the range of the finite Js or, if they are all alike, 1.
func rangeOfJ(all []terms) float64 {
	low, high := math.Inf(1), math.Inf(-1)
	for _, t := range all {
		if finite(t.j) {
			low, high = min(low, t.j), max(high, t.j)
		}
	}
	if high > low {
		return high - low
	}
	return 1
}

func finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }
