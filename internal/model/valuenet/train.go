package valuenet

import (
	"math"
	"math/rand/v2"

	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/model/nn"
)

// A Sample is a state's features, then the codes that the policy should give,
// then the value.
type Sample []float32

// SampleSize returns the length of the function's samples.
func (f *Function) SampleSize() int { return f.features() + len(f.Actions) + 1 }

// Raise adds a constant to the value, and to that of some samples.
func (f *Function) Raise(samples []Sample, by float64) {
	f.Range = Range{f.Range.Center + by, f.Range.Scale, f.Range.Low + by, f.Range.High + by}
	for _, s := range samples {
		s[len(s)-1] += float32(by)
	}
}

const (
	batch   = 128
	outlier = 2 // an error this large pulls no harder (Huber)
)

// A Trainer fits a function to samples, a network to a task.
type Trainer struct {
	f        *Function
	least    float64 // of the value's scale
	learners []learner

	samples []Sample
	updates int
	rate    float64
}

type learner struct {
	net  *nn.Net
	pass *nn.Pass
	tape *nn.Tape
	adam *nn.Adam
	rng  *rand.Rand
}

// NewTrainer returns a trainer that changes f in place. It takes differences of
// value that are well below least for noise.
func NewTrainer(f *Function, least float64, parent uint64) *Trainer {
	t := &Trainer{f: f, least: least}
	for i, net := range f.nets() {
		t.learners = append(t.learners, learner{net, nn.NewPass(net, batch, true), nn.NewTape(net, batch), nn.NewAdam(net), seed.Rand(parent, i)})
	}
	return t
}

// Train gives each network so many updates.
func (t *Trainer) Train(workers *pool.Pool, samples []Sample, updates int, rate float64) {
	if len(samples) == 0 {
		return
	}
	t.samples, t.updates, t.rate = samples, updates, rate
	t.rescale()
	workers.Do(len(t.learners), t)
}

// rescale moves the critics' units to those of the samples, without changing what
// they compute (van Hasselt et al. 2016).
func (t *Trainer) rescale() {
	was, now := t.f.Range, Range{Low: math.Inf(1), High: math.Inf(-1)}
	var squares float64
	for i, s := range t.samples {
		v := float64(s[len(s)-1])
		d := v - now.Center
		now.Center += d / float64(i+1)
		squares += d * (v - now.Center)
		now.Low, now.High = min(now.Low, v), max(now.High, v)
	}
	now.Scale = max(math.Sqrt(squares/float64(len(t.samples))), t.least)
	for _, critic := range t.f.critics {
		critic.Rescale(0, float32(was.Scale/now.Scale), float32((was.Center-now.Center)/now.Scale))
	}
	t.f.Range = now
}

// Run trains one network.
func (t *Trainer) Run(_, task int) {
	const decay = 0.01
	s, features := &t.learners[task], t.f.features()
	from, to, center, scale := features, features+len(t.f.Actions), float32(0), float32(1)
	if s.net != t.f.Policy {
		from, to, center, scale = to, to+1, float32(t.f.Range.Center), float32(t.f.Range.Scale)
	}
	x, dy := s.pass.Input(), s.tape.Output()
	for range t.updates {
		for row := range batch {
			sample := t.samples[s.rng.IntN(len(t.samples))]
			for i, v := range sample[:features] {
				x[i*batch+row] = v
			}
			for i, v := range sample[from:to] {
				dy[i*batch+row] = (v - center) / scale
			}
		}
		for i, y := range s.pass.Forward(s.net) {
			dy[i] = min(max(y-dy[i], -outlier), outlier)
		}
		s.tape.Backward(s.net, s.pass)
		s.tape.Weights(s.adam.Grad, s.net, s.pass, false)
		s.adam.Step(s.net, t.rate, decay)
	}
}
