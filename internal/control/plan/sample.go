package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/wary/wary/internal/base/kernel"
)

// initialSpread is the standard deviation of a first batch: a quarter of each
// action's range.
const initialSpread = 0.5

// A sampler draws candidates from a Gaussian over sequences, and fits that
// Gaussian to the best of them.
type sampler struct {
	batch     *candidates
	space     *space
	mean, std sequence

	filter []float32 // [step][move]: colours white noise; nil leaves it white
	gain   []float32 // [candidate]: scales its noise
	white  []float32 // [move][action][candidate]
	ids    []uint32
	ranked []int
}

// newSampler returns a sampler whose noise has a power of 1/f^exponent.
func newSampler(sp *space, count int, exponent float64) *sampler {
	c := sp.newCandidates(count)
	s := &sampler{batch: c, space: sp, mean: sp.newSequence(), std: sp.newSequence(), gain: kernel.Make(c.stride), ranked: make([]int, count)}
	s.white = c.u
	if exponent > 0 {
		moves := (sp.horizon + sp.hold - 1) / sp.hold
		s.filter, s.white = colouring(sp, moves, exponent), kernel.Make(moves*len(sp.actions)*c.stride)
	}
	s.ids = make([]uint32, len(s.white))
	for i := range s.ids {
		s.ids[i] = uint32(2 * i)
	}
	for k := 1; k < count; k++ { // candidate 0 is the mean itself
		s.gain[k] = 1
	}
	return s
}

// colouring weights a cosine basis by frequency, with unit variance at each step.
func colouring(sp *space, moves int, exponent float64) []float32 {
	filter := make([]float32, 0, sp.horizon*moves)
	row := make([]float64, moves)
	for t := range sp.horizon {
		var power float64
		for k := range row {
			phase := math.Pi * float64(k) * (float64(t/sp.hold) + 0.5) / float64(moves)
			row[k] = math.Cos(phase) * math.Pow(float64(max(k, 2))/2, -exponent/2)
			if k == 0 {
				row[k] /= math.Sqrt2
			}
			power += row[k] * row[k]
		}
		for _, v := range row {
			filter = append(filter, float32(v/math.Sqrt(power)))
		}
	}
	return filter
}

// refine narrows the last eighth of the candidates, each more than the one
// before. A few iterations cannot shrink the whole Gaussian far enough to hold
// a setpoint quietly, but these can polish a plan that is already good.
func (s *sampler) refine(on bool) *sampler {
	fine := s.gain[s.batch.count-s.batch.count/8 : s.batch.count]
	for k := range fine {
		fine[k] = 1
		if on {
			fine[k] = float32(0.4 * math.Pow(0.02, float64(k)/float64(len(fine))))
		}
	}
	return s
}

// start centres the Gaussian on a sequence.
func (s *sampler) start(mean sequence) {
	copy(s.mean, mean)
	for i := range s.std {
		s.std[i] = max(initialSpread, 2*s.leastSpread(i))
	}
}

// leastSpread keeps some chance that a discrete action changes its value.
func (s *sampler) leastSpread(i int) float32 {
	if values := len(s.space.actions[i%len(s.space.actions)].Values); values > 1 {
		return 0.5 / float32(values-1)
	}
	return 0
}

func (s *sampler) draw(key uint64) {
	kernel.Normal(s.white, s.ids, key)
	if width := len(s.space.actions) * s.batch.stride; s.filter != nil {
		moves := len(s.white) / width
		kernel.MatMul(s.batch.u, width, s.filter, moves, 1, s.white, width, s.space.horizon, moves, width)
	}
	for i, mean := range s.mean {
		u := s.batch.line(i)
		if n := len(s.space.actions); s.filter != nil && s.leastSpread(i) > 0 {
			// Smooth noise flips a discrete action for long stretches or not at
			// all, so half of the candidates keep theirs white.
			copy(u[:s.batch.count/2], s.white[(i/n/s.space.hold*n+i%n)*s.batch.stride:])
		}
		kernel.Map2(kernel.Mul, u, kernel.Of(u), kernel.Arg{X: s.gain, Scale: s.std[i]})
		kernel.Map(kernel.Copy, u, kernel.Arg{X: u, Scale: 1, Offset: mean})
	}
}

// elites returns up to n valid candidates, best first.
func (s *sampler) elites(n int) []int {
	ranked := s.ranked[:0]
	for k, score := range s.batch.score {
		if score > math.Inf(-1) && (len(ranked) < n || score > s.batch.score[ranked[n-1]]) {
			at, _ := slices.BinarySearchFunc(ranked, k, func(a, b int) int { return cmp.Or(cmp.Compare(s.batch.score[b], s.batch.score[a]), a-b) })
			ranked = slices.Insert(ranked[:min(len(ranked), n-1)], at, k)
		}
	}
	return ranked
}

// fit moves the Gaussian to the elites', but for a share that it keeps.
func (s *sampler) fit(elites []int, keep float32) {
	if len(elites) == 0 {
		return
	}
	for i := range s.mean {
		var sum, squares float32
		u := s.batch.line(i)
		for _, k := range elites {
			sum += u[k]
			squares += u[k] * u[k]
		}
		n := float32(len(elites))
		mean := sum / n
		s.mean[i] = keep*s.mean[i] + (1-keep)*mean
		std := float32(math.Sqrt(float64(max(squares/n-mean*mean, 0))))
		s.std[i] = max(keep*s.std[i]+(1-keep)*std, s.leastSpread(i))
	}
}
