package greybox

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/wary/wary/internal/base/pool"
)

// intervals returns those of Laplace's approximation, within the bounds.
func (f *fit) intervals(p *point) (intervals [][2]float64) {
	const normal90, rounding = 1.6448536269514722, 1e-13
	n, all := f.lineariseSmoothly(p), make([]int, len(f.shared))
	for i := range all {
		all[i] = i
	}
	for i, u := range f.shared[:f.parameters] {
		variance := n.solve(all, rounding, func(j int) float64 {
			if j == i {
				return 1
			}
			return 0
		})[i]
		half := math.Inf(1)
		if variance > 0 {
			half = normal90 * math.Sqrt(variance)
		}
		intervals = append(intervals, [2]float64{u.clip(p.shared[i] - half), u.clip(p.shared[i] + half)})
	}
	return intervals
}

// lineariseSmoothly takes each slope on its gentler side. Where the equations have
// a switch, a minimum often lies at the foot of a jump, which would pass for certainty.
func (f *fit) lineariseSmoothly(p *point) normal {
	fill(f.signs, -1)
	below := f.linearise(p)
	fill(f.signs, 1)
	above := f.linearise(p)
	for i := range f.signs {
		if below.steepness[i] < above.steepness[i] {
			f.signs[i] = -1
		}
	}
	return f.linearise(p)
}

// draws has each member fit the log again, with noise on its errors and on its
// prior (randomised maximum likelihood; Oliver, He and Reynolds 1996). Unlike draws
// from a normal distribution, these still fit where the log settles only a product
// or a ratio of parameters.
func (f *fit) draws(best *point) [][]float64 {
	members := f.Problem.Model.Members
	draws := slices.Repeat([][]float64{best.shared[:f.parameters]}, members)
	if members == 1 || f.parameters == 0 {
		return draws
	}
	rng, own := f.random(1), make([]*fit, members)
	for i, shift := range balanced(rng, members, f.parameters) {
		own[i] = f.fork()
		own[i].shared = slices.Clone(f.shared)
		for j, z := range shift {
			u := &own[i].shared[j]
			u.center = u.clip(u.center + z*u.spread/2)
		}
		for j := f.parameters; j < len(f.shared); j++ { // a gain near instability would block every step
			own[i].shared[j].low, own[i].shared[j].high = best.shared[j], best.shared[j]
		}
	}
	for _, e := range f.data.Episodes {
		for i, noise := range balanced(rng, members, len(e.State)) {
			own[i].noise = append(own[i].noise, noise)
		}
	}
	f.Pool.Do(members, pool.Func(func(_, i int) {
		p := best.clone()
		own[i].minimise(p, false)
		draws[i] = p.shared[:f.parameters]
	}))
	return draws
}

// balanced returns so many standard normal values for each member. They sum to
// zero over the members, and so leave the ensemble's mean where it was.
func balanced(rng *rand.Rand, members, count int) [][]float64 {
	draws, sum, n := matrix(members, count), make([]float64, count), float64(members)
	for _, draw := range draws {
		for i := range draw {
			draw[i] = rng.NormFloat64() * math.Sqrt(n/(n-1))
		}
		floats.Add(sum, draw)
	}
	for _, draw := range draws {
		floats.AddScaled(draw, -1/n, sum)
	}
	return draws
}
