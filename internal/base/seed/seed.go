// Package seed derives every random stream from the run's seed and the place
// where it is used, so that no result depends on workers or on restarts.
package seed

import "math/rand/v2"

// The uses of randomness. Their numbers are part of what a seed means.
const (
	Fit = iota + 1
	Decision
	BasePolicy
	BaseEpisode
	PlannerEpisode
	Forecast
	Impute
	Value
)

// Mix returns a seed that is unrelated for each path from one parent.
func Mix(parent uint64, path ...int) uint64 {
	for _, p := range path {
		parent = scramble(scramble(parent) + uint64(p))
	}
	return parent
}

// Rand returns a generator seeded by Mix.
func Rand(parent uint64, path ...int) *rand.Rand {
	return rand.New(rand.NewPCG(Mix(parent, path...), 0))
}

// Uniform maps a mixed seed to [0, 1).
func Uniform(mixed uint64) float64 { return float64(mixed>>11) / (1 << 53) }

// scramble is one round of SplitMix64 (Steele, Lea and Flood 2014).
func scramble(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
