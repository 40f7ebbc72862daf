package plan

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// A linear model is the members' mean near one point of their state-space form:
// x and the input lead to next, with the derivatives a and b.
type linear struct {
	scorer *scorer
	markov Markov
	n      int // len(x)

	x, input, next []float64
	a, b           []float64 // [next][x] and [next][input]

	oneNext, oneA, oneB []float64 // of one member
	v, w                []float64 // [x]
}

func newLinear(s *scorer) *linear {
	zeros := func(n int) []float64 { return make([]float64, n) }
	n, inputs := s.size-len(s.objective.Actions), len(s.objective.Actions)+len(s.objective.Disturbances)
	return &linear{
		scorer: s, markov: s.model.NewMarkov(), n: n, x: zeros(n), input: zeros(inputs), next: zeros(n), a: zeros(n * n), b: zeros(n * inputs),
		oneNext: zeros(n), oneA: zeros(n * n), oneB: zeros(n * inputs), v: zeros(n), w: zeros(n),
	}
}

// linearise sets next, a and b from x and the input.
func (l *linear) linearise() {
	s := l.scorer
	clear(l.next)
	clear(l.a)
	clear(l.b)
	for member := range s.model.Members {
		l.markov.Step(member, l.x, l.input, s.in.Offset, l.oneNext)
		l.markov.Jacobian(member, l.x, l.input, l.oneA, l.oneB)
		share := 1 / float64(s.model.Members)
		floats.AddScaled(l.next, share, l.oneNext)
		floats.AddScaled(l.a, share, l.oneA)
		floats.AddScaled(l.b, share, l.oneB)
	}
}

func (l *linear) row(i int) []float64 { return l.a[i*l.n:][:l.n] }

// carryBack replaces v by aᵀv: a function of the next x becomes one of this x.
func (l *linear) carryBack() {
	clear(l.w)
	for i, v := range l.v {
		floats.AddScaled(l.w, v, l.row(i))
	}
	l.v, l.w = l.w, l.v
}

// leastGrowth is the factor, in each step, from which a plant counts as unstable.
const leastGrowth = 1.02

// unstable reports whether some deviation grows so fast. It measures
// late in a power iteration, when an integrator's ramp no longer looks like growth.
func (l *linear) unstable() bool {
	const steps = 96
	for i := range l.v {
		l.v[i] = 1 / float64(1+i)
	}
	var sum float64
	for step := range 2 * steps {
		l.carryBack()
		size := floats.Norm(l.v, 1)
		if !(size > 0) {
			return false
		}
		if floats.Scale(1/size, l.v); step >= steps {
			sum += math.Log(size)
		}
	}
	return sum > steps*math.Log(leastGrowth)
}
