package lab

import (
	"fmt"
	"math"
	"slices"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/app/sweep"
)

// Each returns one figure for each run.
func Each(c *sweep.Cell, figure func(sweep.Finished) float64) (figures []float64) {
	for _, run := range c.Runs {
		figures = append(figures, figure(run))
	}
	return figures
}

// Returns gives each run's mean return over its planner episodes first to last.
func Returns(c *sweep.Cell, first, last int) []float64 {
	return Each(c, func(run sweep.Finished) float64 {
		sum, n := 0.0, 0.0
		for _, e := range run.Episodes {
			if e.Policy == wary.Planner && first <= e.Number && e.Number <= last {
				sum, n = sum+e.Return, n+1
			}
		}
		return sum / n
	})
}

// Reached returns the real steps at the end of a run's first episode with at
// least that return, or infinity if it has none.
func Reached(run sweep.Finished, level float64) float64 {
	for _, e := range run.Episodes {
		if e.Return >= level {
			return float64(e.TotalSteps)
		}
	}
	return math.Inf(1)
}

// Steps spells what [Reached] returns.
func Steps(reached float64) string {
	if math.IsInf(reached, 1) {
		return "never"
	}
	return fmt.Sprintf("%.0f steps", reached)
}

// Median returns the middle value, or the mean of the middle two.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Paired estimates the mean of a less b, seed by seed.
func Paired(a, b []float64) sweep.Estimate {
	d := slices.Clone(a)
	for i := range d {
		d[i] -= b[i]
	}
	return sweep.Mean(d)
}

// Interval spells an estimate with so many decimals, and its interval if it has one.
func Interval(e sweep.Estimate, decimals int) string {
	if e.N < 2 {
		return fmt.Sprintf("%.*f", decimals, e.Value)
	}
	return fmt.Sprintf("%.*f (%.*f to %.*f)", decimals, e.Value, decimals, e.Low, decimals, e.High)
}
