package dynamics

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

const noise = 0.1

func truth(x, u float64) float64 { return 0.5*x + math.Sin(2*x) + u*u }

func small() *problem.Problem {
	return &problem.Problem{
		States: []problem.State{{Name: "x"}}, Actions: []problem.Action{{Name: "u"}},
		Model: problem.Model{Members: 4, Hidden: []int{16, 16}, History: 1},
	}
}

func row(x, u float64) Row { return Row{State: []float64{x}, Action: []float64{u}} }

// learn takes the control loop's quick fit to noisy transitions that fill the
// square from -1 to 1.
func learn(t *testing.T, p *problem.Problem, rows, updates int) *Model {
	t.Helper()
	p.Learn.Updates = updates
	p, err := p.Complete()
	if err != nil {
		t.Fatal(err)
	}
	rng, d := rand.New(rand.NewPCG(1, 0)), &series.Data{States: 1, Inputs: 1}
	for range rows {
		x, u := 2*rng.Float64()-1, 2*rng.Float64()-1
		d.Begin([]float64{x})
		d.Add([]float64{u}, []float64{truth(x, u) + noise*rng.NormFloat64()}, 0, false)
	}
	m, err := ensemble.Refit(t.Context(), p, d, nil, ensemble.Options{Pool: pool.New(1)})
	if err != nil {
		t.Fatal(err)
	}
	return (*Model)(m)
}

func predict(t *testing.T, m *Model, rows ...Row) *Prediction {
	t.Helper()
	p, err := m.Predict(rows...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// figures are averages around a square, whose radius is 1 at the data's edge.
type figures struct{ epistemic, aleatoric, information, novelty float64 }

func around(t *testing.T, m *Model, radius float64) (f figures) {
	const points = 24
	for i := range points {
		x, u := math.Sincos(2 * math.Pi * float64(i) / points)
		scale := radius / max(math.Abs(x), math.Abs(u))
		p := predict(t, m, row(scale*x, scale*u))
		f.epistemic += p.Epistemic[0] / points
		f.aleatoric += p.Aleatoric[0] / points
		f.information += p.Information / points
		f.novelty += p.Novelty / points
	}
	return f
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %g, want %g ± %g", what, got, want, tolerance)
	}
}

func TestUncertaintySplitsInTwo(t *testing.T) {
	for _, head := range []string{"gaussian", "none"} {
		p := small()
		p.Model.Noise, p.Model.Resample = head, true
		scarce, some, ample := learn(t, p, 30, 1500), learn(t, p, 500, 1500), learn(t, p, 4000, 1500)
		inside, outside := around(t, ample, 0.6), around(t, ample, 4)
		if outside.epistemic < 20*inside.epistemic || outside.information < 5*inside.information {
			t.Errorf("%s: in the data %+v, and far from it %+v", head, inside, outside)
		}
		if few := around(t, scarce, 0.6); few.epistemic < 4*inside.epistemic {
			t.Errorf("%s: the epistemic variance is %g from 30 rows, and %g from 4,000", head, few.epistemic, inside.epistemic)
		}
		near(t, head+": the noise from 500 rows", math.Sqrt(around(t, some, 0.6).aleatoric), noise, noise/4)
		near(t, head+": the noise from 4,000 rows", math.Sqrt(inside.aleatoric), noise, noise/4)
	}
}

func TestNovelty(t *testing.T) {
	for _, members := range []int{1, 4} {
		p := small()
		p.Model.Members = members
		m := learn(t, p, 300, 100)
		inside, edge, outside := around(t, m, 0.5).novelty, around(t, m, 1.25).novelty, around(t, m, 4).novelty
		if inside > 0.7 || edge < 0.6 || edge > 1.6 || outside < 3 {
			t.Errorf("%d members: novelty is %.2f inside, %.2f at the edge and %.2f far out", members, inside, edge, outside)
		}
	}
}

func TestMixtureAgainstGonum(t *testing.T) {
	m := learn(t, small(), 100, 300)
	for _, x := range []float64{0, 2, 8} {
		p := predict(t, m, row(x, -x))
		var members []distuv.Normal
		var means, variances, entropies []float64
		low, high := math.Inf(1), math.Inf(-1)
		for _, g := range p.Members {
			n := distuv.Normal{Mu: g.Mean[0], Sigma: math.Sqrt(g.Variance[0])}
			members, means, variances, entropies = append(members, n), append(means, n.Mu), append(variances, n.Variance()), append(entropies, n.Entropy())
			low, high = min(low, n.Mu-8*n.Sigma), max(high, n.Mu+8*n.Sigma)
		}
		density := func(v float64) (sum float64) {
			for _, n := range members {
				sum += n.Prob(v) / float64(len(members))
			}
			return sum
		}
		near(t, "the mean", p.Mean[0], stat.Mean(means, nil), 1e-12)
		near(t, "the epistemic variance", p.Epistemic[0], stat.PopVariance(means, nil), 1e-12)
		near(t, "the aleatoric variance", p.Aleatoric[0], stat.Mean(variances, nil), 1e-12)
		for _, n := range members {
			near(t, "the log-density", p.LogDensity([]float64{n.Mu + n.Sigma}), math.Log(density(n.Mu+n.Sigma)), 1e-9)
		}
		near(t, "the entropy less the information", p.Entropy-p.Information, stat.Mean(entropies, nil), 1e-9)
		entropy := quad.Fixed(func(v float64) float64 { return -density(v) * math.Log(density(v)+1e-300) }, low, high, 20_000, nil, 0)
		near(t, "the entropy's gap above its lower bound", entropy-p.Entropy, 0.25, 0.2501)
	}
}

func TestFarFromTheDataAllIsFinite(t *testing.T) {
	m := learn(t, small(), 100, 100)
	for _, x := range []float64{30, -1e6, 1e30} {
		p := predict(t, m, row(x, x))
		if sum := p.Mean[0] + p.Epistemic[0] + p.Aleatoric[0] + p.Entropy + p.Novelty + p.LogDensity([]float64{0}); sum-sum != 0 {
			t.Errorf("at %g: %+v", x, p)
		}
		near(t, "the information", p.Information, math.Log(4)/2, math.Log(4)/2+1e-12)
	}
}

func TestDensityOfAnAngleIgnoresWholeTurns(t *testing.T) {
	p := small()
	p.States[0].Angle = true
	next := predict(t, learn(t, p, 50, 10), row(3.1, 1))
	near(t, "the log-density", next.LogDensity([]float64{next.Mean[0] - 2*math.Pi}), next.LogDensity(next.Mean), 1e-9)
}

func TestFitSaveAndLoad(t *testing.T) {
	p, rng := small(), rand.New(rand.NewPCG(1, 0))
	p.Model = problem.Model{Members: 2, Hidden: []int{8}, History: 2}
	rows := []Row{row(0, 0), row(0, 0)}
	for i := 1; i < 150; i++ {
		rows = append(rows, row(0.7*rows[i].State[0]+rows[i-1].Action[0], rng.NormFloat64()))
	}
	rows[len(rows)-1].Action = nil
	m, err := Fit(t.Context(), p, [][]Row{rows, nil, rows[:1]}, Options{Workers: 1})
	if err != nil {
		t.Fatal(err)
	}
	want := predict(t, m, Row{}, row(0, 1), row(1, 0)) // rows beyond the history are not read
	near(t, "the prediction", want.Mean[0], 1.7, 0.05)
	if !reflect.DeepEqual(predict(t, m, row(1, 1)), predict(t, m, row(1, 1), row(1, 1))) {
		t.Error("the first row does not stand in for the one before")
	}

	path := filepath.Join(t.TempDir(), "model.safetensors")
	if err := m.Save(path); err != nil {
		t.Fatal(err)
	}
	if m, err = Load(path); err != nil {
		t.Fatal(err)
	}
	if got := predict(t, m, row(0, 1), row(1, 0)); m.History() != 2 || !reflect.DeepEqual(got.Members, want.Members) {
		t.Errorf("got %+v, want %+v", got, want)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Fit(ctx, p, [][]Row{rows}, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("when cancelled: %v", err)
	}
}

func TestBadRowsAreNamed(t *testing.T) {
	m, ok := learn(t, small(), 20, 1), row(0, 0)
	fit := func(p *problem.Problem, episodes ...[]Row) error {
		_, err := Fit(t.Context(), p, episodes, Options{})
		return err
	}
	ask := func(rows ...Row) error {
		_, err := m.Predict(rows...)
		return err
	}
	for want, err := range map[string]error{
		"episode 1: row 2: State is [NaN]": fit(small(), []Row{ok, ok}, []Row{ok, ok, row(math.NaN(), 0)}),
		"row 0: Action has 0 values":       fit(small(), []Row{{State: ok.State}, ok}),
		"needs at least":                   fit(small(), []Row{ok, ok}),
		"lists no states":                  fit(&problem.Problem{Plant: problem.Plant{Task: "heater"}}, []Row{{}, {}}),
		"row 2: Action is [+Inf]":          ask(ok, ok, row(0, math.Inf(1))),
		"at least one row":                 ask(),
	} {
		if !bad.IsInput(err) || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
