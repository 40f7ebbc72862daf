package nn

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/wary/wary/internal/base/kernel"
)

const inputs, outputs, rows = 3, 2, 2 * kernel.Lanes

var shapes = [][]int{{}, {1}, {7}, {17, 5}, {1, 1}, {33, 16, 9}, {6, 19, 3, 21, 4}}

// eachNet runs a test on a random network of each shape, on each set of kernels.
func eachNet(t *testing.T, test func(t *testing.T, n *Net, x []float32)) {
	for _, set := range kernel.Available() {
		for _, hidden := range shapes {
			t.Run(fmt.Sprint(set, hidden), func(t *testing.T) {
				defer kernel.Use(set)()
				rng := rand.New(rand.NewPCG(1, 0))
				n := New(inputs, hidden, outputs)
				n.Randomize(rng, 1)
				for r := range 1 + inputs {
					copy(n.Last().Row(r), normal(rng, outputs))
				}
				test(t, n, normal(rng, inputs*rows))
			})
		}
	}
}

func normal(rng *rand.Rand, n int) []float32 {
	x := make([]float32, n)
	for i := range x {
		x[i] = float32(rng.NormFloat64())
	}
	return x
}

// reference is the network in float64, by gonum. It returns [output][row].
func reference(n *Net, x []float32) []float64 {
	in := mat.NewDense(inputs, rows, nil)
	in.Apply(func(i, j int, _ float64) float64 { return float64(x[i*rows+j]) }, in)
	h := in
	for i := range n.Layers {
		l := &n.Layers[i]
		if l == n.Last() && i > 0 {
			both := new(mat.Dense)
			both.Stack(in, h)
			h = both
		}
		w, y := mat.NewDense(l.Out, l.In, nil), new(mat.Dense)
		w.Apply(func(o, r int, _ float64) float64 { return float64(l.Row(1 + r)[o]) }, w)
		y.Mul(w, h)
		y.Apply(func(o, _ int, v float64) float64 {
			if v += float64(l.Row(0)[o]); l == n.Last() {
				return v
			}
			return v / (1 + math.Exp(-v))
		}, y)
		h = y
	}
	return h.RawMatrix().Data
}

// tolerance allows for the assembly's approximate SiLU.
func tolerance() float64 {
	if kernel.Name() == "go" {
		return 1e-5
	}
	return 1e-3
}

func agree(t *testing.T, got []float32, want []float64, tolerance float64) {
	t.Helper()
	for i, w := range want {
		if !(math.Abs(float64(got[i])-w) <= tolerance*(1+math.Abs(w))) {
			t.Fatalf("value %d is %g, want %g", i, got[i], w)
		}
	}
}

func TestForward(t *testing.T) {
	eachNet(t, func(t *testing.T, n *Net, x []float32) {
		for _, record := range []bool{false, true} {
			p := NewPass(n, 2*rows, record)
			copy(p.Input(), slices.Repeat([]float32{9}, inputs*2*rows))
			p.Forward(n) // leaves its mark on every buffer
			p.Resize(rows)
			copy(p.Input(), x)
			agree(t, p.Forward(n), reference(n, x), tolerance())
		}
	})
}

func TestGradients(t *testing.T) {
	eachNet(t, func(t *testing.T, n *Net, x []float32) {
		p, tape := NewPass(n, rows, true), NewTape(n, rows)
		dy := normal(rand.New(rand.NewPCG(2, 0)), outputs*rows)
		copy(p.Input(), x)
		p.Forward(n)
		copy(tape.Output(), dy)
		tape.Backward(n, p)
		grad := n.Clone() // whose layers give the layout
		tape.Weights(grad.W, n, p, false)

		check := func(what string, v *float32, got float32) {
			old, up, down := *v, *v+1e-3, *v-1e-3
			*v = up
			above := reference(n, x)
			*v = down
			var want float64
			for i, below := range reference(n, x) {
				want += float64(dy[i]) * (above[i] - below) / float64(up-down)
			}
			if *v = old; !(math.Abs(float64(got)-want) <= 5*tolerance()*(1+math.Abs(want))) {
				t.Fatalf("%s: the gradient is %g, want %g", what, got, want)
			}
		}
		for i, got := range tape.Inputs(n) {
			check(fmt.Sprint("input ", i), &x[i], got)
		}
		for i, l := range n.Layers {
			for k := range 1 + max(l.In, l.Out) { // reaches every row and every column
				r, o := k%(1+l.In), k%l.Out
				check(fmt.Sprint("weight ", i, r, o), &l.Row(r)[o], grad.Layers[i].Row(r)[o])
			}
		}

		var twice []float64
		for _, g := range grad.W {
			twice = append(twice, 2*float64(g))
		}
		tape.Weights(grad.W, n, p, true)
		agree(t, grad.W, twice, 1e-5)
	})
}

func TestRoundedNetworksAreCloseToFloat32(t *testing.T) {
	eachNet(t, func(t *testing.T, n *Net, x []float32) {
		p, y := NewPass(n, rows, false), make([]float32, outputs*rows)
		for _, c := range []struct {
			Precision
			tolerance float64
		}{{BF16, 0.02}, {Int16, 1e-3}, {BF16, 0.02}, {Float32, tolerance()}} { // one pass serves all
			p.Apply(Round(n, c.Precision), y, x, rows, rows)
			agree(t, y, reference(n, x), c.tolerance)
		}
	})
}

func TestInt16KeepsItsAccuracyFarFromTheData(t *testing.T) {
	eachNet(t, func(t *testing.T, n *Net, x []float32) {
		const far, spoiled = 1e12, 3
		for i := range x {
			x[i] *= far
		}
		p, y, want := NewPass(n, rows, false), make([]float32, outputs*rows), reference(n, x)
		x[spoiled] = float32(math.NaN())
		p.Apply(Round(n, Int16), y, x, rows, rows)
		for i, v := range y {
			if (i%rows == spoiled) != (v != v) || math.Abs(float64(v)-want[i]) > 1e-3*far {
				t.Fatalf("output %d of row %d is %g, want %g", i/rows, i%rows, v, want[i])
			}
		}
	})
}

func TestARowDoesNotDependOnTheRowsBesideIt(t *testing.T) {
	eachNet(t, func(t *testing.T, n *Net, x []float32) {
		p, want := NewPass(n, rows, false), make([]float32, outputs*rows)
		for _, n := range []*Net{n, Round(n, BF16), Round(n, Int16)} {
			p.Apply(n, want, x, rows, rows)
			for count := 1; count < rows; count++ {
				got := make([]float32, outputs*rows)
				p.Apply(n, got, x, rows, count)
				for o := range outputs {
					if !slices.Equal(got[o*rows:][:count], want[o*rows:][:count]) {
						t.Fatalf("output %d differs in a batch of %d rows", o, count)
					}
				}
			}
		}
	})
}

func TestSubstituteAndRescale(t *testing.T) {
	eachNet(t, func(t *testing.T, n *Net, x []float32) {
		want, changed := reference(n, x), n.Clone()
		changed.Substitute(1, 4, -0.5)
		changed.Rescale(0, 0.25, 3)
		if !slices.Equal(reference(n, x), want) {
			t.Error("the clone shares weights")
		}
		p := NewPass(n, rows, false)
		for row := range rows {
			x[rows+row] = (x[rows+row] + 0.5) / 4
			want[row] = 0.25*want[row] + 3
		}
		copy(p.Input(), x)
		agree(t, p.Forward(changed), want, tolerance())
	})
}

func TestAdam(t *testing.T) {
	n := New(1, nil, 1)
	a := NewAdam(n)
	a.Grad[0] = 1e3
	if a.Step(n, 0.01, 0); math.Abs(float64(n.W[0])+0.01) > 1e-5 {
		t.Errorf("the first step is %g; whatever the gradient, it should be the rate", n.W[0])
	}
	before := slices.Clone(n.W)
	for _, wild := range []float64{math.NaN(), math.Inf(1)} {
		a.Grad[0] = float32(wild)
		if a.Step(n, 0.01, 0.1); !slices.Equal(n.W, before) {
			t.Errorf("a gradient of %g moved the weights", wild)
		}
	}
	for range 1000 {
		a.Grad[0] = 1e3 * (n.W[0] - 2)
		a.Step(n, 0.02, 0)
	}
	if math.Abs(float64(n.W[0])-2) > 0.02 {
		t.Errorf("the minimum is at 2, and it reached %g", n.W[0])
	}
}

func TestRowsThatAreAlikeShareAPass(t *testing.T) {
	eachNet(t, func(t *testing.T, n *Net, x []float32) {
		p := NewPass(n, rows, false)
		for first := rows - 1; first >= 0; first-- {
			for i := range n.Inputs() {
				if line := x[i*rows:][:rows]; i == first%n.Inputs() && first > 0 {
					line[first-1]++
				}
				for row := first; row < rows; row++ {
					x[i*rows+row] = x[i*rows+rows-1]
				}
			}
			got, want := make([]float32, outputs*rows), make([]float32, outputs*rows)
			p.Apply(n, got, x, rows, rows)
			p.apply(n, want, x, rows, rows)
			if last := lastDistinct(x, rows, n.Inputs(), rows); last != first || !slices.Equal(got, want) {
				t.Fatalf("rows are alike from %d: found %d, and got %v, want %v", first, last, got, want)
			}
		}
	})
}
