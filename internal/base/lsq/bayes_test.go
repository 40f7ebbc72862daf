package lsq

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"
)

// draw returns rows in which the output is the inputs' product with some weights, plus noise.
func draw(rows int, noise float64, weights ...float64) (*System, *mat.Dense, []float64) {
	rng, s := rand.New(rand.NewPCG(1, 0)), New(len(weights), 1)
	x, y := mat.NewDense(rows, len(weights), nil), make([]float64, rows)
	x.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, x)
	for i := range y {
		y[i] = floats.Dot(x.RawRowView(i), weights) + noise*rng.NormFloat64()
		s.Add(x.RawRowView(i), y[i:i+1])
	}
	return s, x, y
}

// Under the prior, the weights and the outputs are jointly normal.
func TestPosteriorAndEvidenceAgainstGonum(t *testing.T) {
	const rows, inputs = 7, 3
	s, x, y := draw(rows, 0.5, 1, -2, 0.1)
	prior := Prior{Variance: []float64{2, 0.5, 0.01}, Noise: 0.3}
	root := mat.NewDense(inputs+rows, inputs+rows, nil)
	for i, v := range prior.Variance {
		root.Set(i, i, math.Sqrt(v))
		for row := range rows {
			root.Set(inputs+row, i, x.At(row, i)*math.Sqrt(v))
			root.Set(inputs+row, inputs+row, math.Sqrt(prior.Noise))
		}
	}
	var covariance mat.SymDense
	covariance.SymOuterK(1, root)
	joint, _ := distmv.NewNormal(make([]float64, inputs+rows), &covariance, nil)
	outputs := []int{3, 4, 5, 6, 7, 8, 9}
	want, _ := joint.ConditionNormal(outputs, y, nil)
	marginal, _ := joint.MarginalNormal(outputs, nil)

	got := s.Posterior(0, prior)
	var gotCovariance, wantCovariance mat.SymDense
	gotCovariance.SymOuterK(1, got.root)
	want.CovarianceMatrix(&wantCovariance)
	if !floats.EqualApprox(got.Mean, want.Mean(nil), 1e-9) || !mat.EqualApprox(&gotCovariance, &wantCovariance, 1e-9) {
		t.Errorf("the posterior is %v, %v; want %v, %v", got.Mean, gotCovariance, want.Mean(nil), wantCovariance)
	}
	if got, want := s.Evidence(0, prior)-rows*math.Log(2*math.Pi)/2, marginal.LogProb(y); math.Abs(got-want) > 1e-9 {
		t.Errorf("the evidence is %g, want %g", got, want)
	}
}

func TestLearnFindsTheNoiseAndWhatMatters(t *testing.T) {
	s, _, _ := draw(400, 0.5, 3, -3, 0, 0)
	before := Prior{Variance: []float64{1, 1, 1, 1}, Noise: 1}
	after := s.Learn(0, before, [][]int{{0, 1}, {2, 3}}, 10, 1e-6)
	if math.Abs(after.Noise-0.25) > 0.05 || math.Abs(after.Variance[0]-9) > 1 || after.Variance[2] > 0.01 || s.Evidence(0, after) < s.Evidence(0, before) {
		t.Errorf("it learned %+v", after)
	}
}

func TestWithoutAndSelect(t *testing.T) {
	whole, x, y := draw(20, 0.5, 1, 2, 3)
	first, want := New(3, 1), New(2, 1)
	for i := range y {
		if i < 8 {
			first.Add(x.RawRowView(i), y[i:i+1])
		} else {
			want.Add([]float64{x.At(i, 2), x.At(i, 0)}, y[i:i+1])
		}
	}
	got, prior := whole.Without(first).Select([]int{2, 0}), Prior{Variance: []float64{1, 2}, Noise: 1}
	if got.Rows() != 12 || math.Abs(got.Evidence(0, prior)-want.Evidence(0, prior)) > 1e-9 {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestGivenAgainstGonum(t *testing.T) {
	s, _, _ := draw(7, 0.5, 1, -2, 0.1)
	post := s.Posterior(0, Prior{Variance: []float64{2, 0.5, 1}, Noise: 0.3})
	var covariance mat.SymDense
	covariance.SymOuterK(1, post.root)
	normal, _ := distmv.NewNormal(post.Mean, &covariance, nil)
	fixed, values := []int{0, 2}, []float64{0.5, -1}
	want, _ := normal.ConditionNormal(fixed, values, nil)
	marginal, _ := normal.MarginalNormal(fixed, nil)
	got, density := post.Given([][]float64{{1, 0, 0}, {0, 0, 1}}, values)
	if !floats.EqualApprox(got.Mean, []float64{0.5, want.Mean(nil)[0], -1}, 1e-9) || math.Abs(density-math.Log(2*math.Pi)-marginal.LogProb(values)) > 1e-9 {
		t.Errorf("got %v with a density of %g; want %v and %g", got.Mean, density, want.Mean(nil), marginal.LogProb(values))
	}
}
