package lsq

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A Prior says that the weights are independent and normal about zero.
type Prior struct {
	Variance []float64 // [input]
	Noise    float64   // the variance of a residual
}

// A Normal is a normal distribution of one output's weights.
type Normal struct {
	Mean []float64

	root *mat.Dense // times its own transpose, the covariance
}

// Normal returns the distribution that the prior describes.
func (p Prior) Normal() Normal {
	n := len(p.Variance)
	root := mat.NewDense(n, n, nil)
	for i, v := range p.Variance {
		root.Set(i, i, math.Sqrt(v))
	}
	return Normal{make([]float64, n), root}
}

// Posterior returns the distribution of an output's weights, given the rows. If
// those were not finite, it is the prior.
func (s *System) Posterior(output int, p Prior) Normal {
	n := len(p.Variance)
	post, spread := p.Normal(), make([]float64, n)
	for i := range spread {
		spread[i] = post.root.At(i, i)
	}
	// In units of the prior's spread, the precision is no less than the identity.
	precision := mat.NewSymDense(n, nil)
	for i := range n {
		row, xx := precision.RawSymmetric().Data[i*n:], s.xx.RawSymmetric().Data[i*n:]
		for j := i; j < n; j++ {
			row[j] = xx[j] * spread[i] * spread[j] / p.Noise
		}
		row[i]++
	}
	var factor mat.Cholesky
	if !(s.yy[output] < math.MaxFloat64) || !factor.Factorize(precision) {
		return post
	}
	inverse := mat.NewTriDense(n, mat.Upper, post.root.RawMatrix().Data)
	_ = inverse.InverseTri(factor.RawU()) // the error is a warning on the condition number
	for i, v := range spread {
		floats.Scale(v, post.root.RawRowView(i))
	}
	white := times(post.root.T(), mat.Col(nil, output, s.xy))
	floats.Scale(1/p.Noise, white)
	post.Mean = post.Deviation(white)
	return post
}

// Deviation turns standard normal values into a draw's distance from the mean.
func (n Normal) Deviation(standard []float64) []float64 { return times(n.root, standard) }

func times(a mat.Matrix, x []float64) []float64 {
	var product mat.VecDense
	product.MulVec(a, mat.NewVecDense(len(x), x))
	return product.RawVector().Data
}

// Given returns the distribution of the weights whose product with each row of
// x is that row's y, and the logarithm of the density of that, less a constant.
func (n Normal) Given(x [][]float64, y []float64) (given Normal, density float64) {
	given = Normal{slices.Clone(n.Mean), mat.DenseCopyOf(n.root)}
	for i, row := range x {
		along, miss := times(given.root.T(), row), y[i]-floats.Dot(row, given.Mean)
		variance := floats.Dot(along, along) + 1e-20
		density -= (miss*miss/variance + math.Log(variance)) / 2
		gain := given.Deviation(along)
		floats.AddScaled(given.Mean, miss/variance, gain)
		for r, g := range gain {
			floats.AddScaled(given.root.RawRowView(r), -g/variance, along)
		}
	}
	return given, density
}

// Learn returns a prior under which an output's rows are more likely than under
// the given one, by so many of MacKay's (1992) updates. Each update scales all
// of a group's variances alike, and an input may be in several groups. The
// noise stays above a floor.
func (s *System) Learn(output int, p Prior, groups [][]int, updates int, floor float64) Prior {
	// A group that the rows say nothing about keeps its variance, as if it had a
	// share of one weight of just that size.
	const inertia = 0.02
	p.Variance = slices.Clone(p.Variance)
	size, known, shared := make([]float64, len(p.Variance)), make([]float64, len(p.Variance)), make([]float64, len(p.Variance))
	for _, i := range slices.Concat(groups...) {
		shared[i]++
	}
	for range updates {
		post, free := s.Posterior(output, p), float64(s.rows)
		for i, v := range p.Variance {
			row := post.root.RawRowView(i)
			size[i], known[i] = post.Mean[i]*post.Mean[i]/v, max(1-floats.Dot(row, row)/v, 0)
			free -= known[i]
		}
		if noise := s.Squares(output, post.Mean) / max(free, 1); noise < math.MaxFloat64 {
			p.Noise = max(noise, floor)
		}
		for _, group := range groups {
			found, expected := inertia, inertia
			for _, i := range group {
				found, expected = found+size[i], expected+known[i]
			}
			for _, i := range group {
				p.Variance[i] *= math.Pow(found/expected, 1/shared[i])
			}
		}
	}
	return p
}

// Evidence returns the logarithm of the likelihood of an output's rows under a
// prior, less a constant for each row.
func (s *System) Evidence(output int, p Prior) float64 {
	post := s.Posterior(output, p)
	cost := s.Squares(output, post.Mean)/p.Noise + float64(s.rows)*math.Log(p.Noise)
	for i, v := range p.Variance {
		w, root := post.Mean[i], post.root.At(i, i) // the root is triangular
		cost += w*w/v + math.Log(v/(root*root))
	}
	return -cost / 2
}
