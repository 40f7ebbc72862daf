package wary

import "github.com/wary/wary/internal/control/plan"

// A Search is a planner of your own, which the agent calls at each decision. It
// returns a sequence of actions, [step][action], or nil for the best that it scored.
// The agent holds the sequence to what is allowed, and applies its first step.
type Search func(*Scorer) []float64

// A Scorer rolls sequences of actions out on the agent's model, as wary's own
// planners do. It and its slices are valid only while the [Search] runs, and on
// that goroutine.
type Scorer plan.Outside

// Horizon returns the number of steps in a sequence.
func (s *Scorer) Horizon() int { return (*plan.Outside)(s).Horizon() }

// Start returns the last plan moved on by a step, or else a neutral sequence.
func (s *Scorer) Start() []float64 { return (*plan.Outside)(s).Warm() }

// Bounds returns the least and the greatest value of each entry of a sequence.
func (s *Scorer) Bounds() (low, high []float64) { return (*plan.Outside)(s).Bounds() }

// Seed returns one for this decision, which follows from the run's.
func (s *Scorer) Seed() uint64 { return (*plan.Outside)(s).Seed() }

// Score takes sequences end to end, [sequence][step][action], and writes a score for
// each: the members' mean return, less the prices of caution and of passing limits.
// Higher is better, and -Inf is no score. All the sequences of a decision meet the
// same noise. It runs on the agent's workers, and allocates nothing.
//
// It first moves each sequence, in place, to what the actions' bounds, values and rates
// allow. It returns false once the search should stop: the deadline has passed, or
// it was given a NaN or a wrong length, for which the fallback acts.
func (s *Scorer) Score(sequences, scores []float64) bool {
	return (*plan.Outside)(s).Score(sequences, scores)
}
