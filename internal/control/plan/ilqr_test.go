package plan

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/pool"
)

const linearQuadratic = `
	reward = "-(next.x^2 + 0.5*next.y^2 + 0.3*u^2 + 0.1*v^2)"
	state = [{name = "x"}, {name = "y"}]
	action = [{name = "u", range = [-20, 20]}, {name = "v", range = [-10, 30]}]
	planner = {kind = "ilqr", horizon = 12}`

func linearSystem(a, b mat.Matrix) Equations {
	return func(x, u []float64) {
		x[0], x[1] = a.At(0, 0)*x[0]+a.At(0, 1)*x[1]+b.At(0, 0)*u[0]+b.At(0, 1)*u[1],
			a.At(1, 0)*x[0]+a.At(1, 1)*x[1]+b.At(1, 0)*u[0]+b.At(1, 1)*u[1]
	}
}

// lqr solves x' = Ax + Bu at a cost of x'ᵀQx' + uᵀRu a step, by Riccati's recursion.
func lqr(t *testing.T, a, b, q, r mat.Matrix, start *mat.VecDense, horizon int) (actions []float64, cost float64) {
	n, _ := a.Dims()
	p, gains := mat.NewDense(n, n, nil), make([]mat.Dense, horizon)
	for step := horizon - 1; step >= 0; step-- {
		var s, h, g, saved mat.Dense
		s.Add(p, q)
		h.Product(b.T(), &s, b)
		h.Add(&h, r)
		g.Product(b.T(), &s, a)
		if err := gains[step].Solve(&h, &g); err != nil {
			t.Fatal(err)
		}
		saved.Mul(g.T(), &gains[step])
		p.Product(a.T(), &s, a)
		p.Sub(p, &saved)
	}
	x := start
	for step := range gains {
		var u, free, forced mat.VecDense
		u.MulVec(&gains[step], x)
		u.ScaleVec(-1, &u)
		free.MulVec(a, x)
		forced.MulVec(b, &u)
		free.AddVec(&free, &forced)
		actions, x = append(actions, u.RawVector().Data...), &free
	}
	return actions, mat.Inner(start, p, start)
}

// Two members under one sequence of actions are one linear system of twice the size.
func TestMatchesRiccati(t *testing.T) { each(t, []string{"ilqr", "auto"}, matchesRiccati) }

func matchesRiccati(t *testing.T, kind string) {
	a := mat.NewDense(4, 4, []float64{
		1.1, 0.2, 0, 0,
		-0.1, 0.9, 0, 0,
		0, 0, 0.8, 0.4,
		0, 0, 0.1, 1,
	})
	b := mat.NewDense(4, 2, []float64{0.1, 0, 0.5, -0.3, 0.3, 0.2, 0.4, -0.1})
	members := []Equations{linearSystem(a, b), linearSystem(a.Slice(2, 4, 2, 4), b.Slice(2, 4, 0, 2))}
	function := func(v []float64) float64 { return -(v[4]*v[4] + 0.5*v[5]*v[5] + 0.3*v[2]*v[2] + 0.1*v[3]*v[3]) }
	for _, count := range []int{1, 2} {
		n, share := 2*count, 1/float64(count)
		want, cost := lqr(t, a.Slice(0, n, 0, n), b.Slice(0, n, 0, 2),
			mat.NewDiagDense(n, slices.Repeat([]float64{share, 0.5 * share}, count)), mat.NewDiagDense(2, []float64{0.3, 0.1}),
			mat.NewVecDense(n, slices.Repeat([]float64{2, -1}, count)), 12)
		for _, reward := range []func([]float64) float64{nil, function} {
			r := rigFor(t, complete(t, linearQuadratic, kind, "planner.value=none"), reward, 1).on(members[:count]...)
			r.in.Past.State = []float64{2, -1}
			plan := r.decide()
			near(t, fmt.Sprint("J with ", count, " members"), plan.J, -cost, 1e-4*cost)
			for i := range want {
				near(t, fmt.Sprint("action ", i), plan.Actions[i], want[i], 5e-3)
			}
		}
	}
}

func TestILQRMatchesBruteForceWhenSaturated(t *testing.T) {
	const text = `
		reward = "-(next.x^2 + 0.1*next.v^2 + 0.05*u^2)"
		state = [{name = "x"}, {name = "v"}]
		action = [{name = "u", range = [-1, 1]}]
		planner = {kind = "ilqr", horizon = 4, iterations = 20, population = 1}`
	plant := func(x, u []float64) {
		x[1] += 0.5 * (u[0] - 0.3*math.Sin(x[0]))
		x[0] += 0.5 * x[1]
	}
	const grid = 21
	for _, start := range []float64{0.8, 1.5, -2} {
		r := newRig(t, text).on(plant)
		r.in.Past.State[0] = start
		best, u, x, vars := Plan{J: math.Inf(-1)}, make([]float64, 4), make([]float64, 2), make([]float64, r.scorer.objective.Len())
		for code := range grid * grid * grid * grid {
			for i := range u {
				u[i], code = float64(code%grid)/(grid/2)-1, code/grid
			}
			copy(x, r.in.Past.State)
			if j := r.scorer.objective.Return(plant, x, vars, &r.in, u); j > best.J {
				best = Plan{Actions: slices.Clone(u), J: j}
			}
		}
		if math.Abs(best.Actions[0]) != 1 {
			t.Fatalf("from %g the optimum, %v, does not saturate", start, best.Actions)
		}
		plan := r.decide()
		near(t, "J above the grid's best", plan.J-best.J, 0.005, 0.00501)
		for i, want := range best.Actions {
			near(t, fmt.Sprint("action ", i, " from ", start), plan.Actions[i], want, 0.1)
		}
	}
}

// With dead time, the regulator's state must hold the actions on their way.
func TestILQRThroughAHistory(t *testing.T) {
	m := learned(t, 2)
	m.Noisy = false
	best := func(set ...string) Plan {
		r := newRig(t, basic, append(set, "reward=-(next.x - 1)^2 - 0.1*(u - prev.u)^2")...).using(m)
		r.in.Past.State, r.in.Past.Input, r.in.Previous = []float64{0, 0, 0}, []float64{0.5, -0.5, 0}, []float64{-0.5}
		return r.decide()
	}
	got, want := best("planner.kind=ilqr", "planner.population=1", "planner.iterations=6"), best("planner.kind=icem", "planner.population=500", "planner.iterations=40")
	if got.J < want.J-1e-3 || got.J < got.FirstJ+1 {
		t.Errorf("J went from %g to %g, and a long search finds %g", got.FirstJ, got.J, want.J)
	}
}

func TestILQRRefusals(t *testing.T) {
	many := func(kind, rest string, n int) (text string) {
		for i := range n {
			text += fmt.Sprintf("[[%s]]\nname = '%c%d'\n%s\n", kind, kind[0], i, rest)
		}
		return text
	}
	for _, c := range []struct{ text, set, want string }{
		{basic, "action.u.values=[0,1]", "values of action u"},
		{basic, "reward=abs(next.x) < 1", "slope"},
		{basic, "reward=target^2", "slope"},
		{basic, "reward=default", "needs a reward formula"},
		{many("state", "", 1) + many("action", "range = [0, 1]", 33), "reward=s0", "up to 32 actions"},
		{many("state", "", 103) + many("action", "range = [0, 1]", 1), "reward=s0", "handles 512"},
	} {
		p := complete(t, c.text, c.set, "planner.kind=ilqr")
		o, err := NewObjective(p, nil)
		if err != nil {
			t.Fatal(err)
		}
		if _, err = New(p, o, pool.New(1)); !bad.IsInput(err) || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "icem") {
			t.Errorf("%s: got %v, want %q and another planner", c.set, err, c.want)
		}
	}
	long := Exact(64, 1, slices.Repeat([]Equations{moves(1)}, 10)...)
	if err := newRig(t, basic, "planner.kind=ilqr").Use(long); !bad.IsInput(err) {
		t.Errorf("a model whose state turned out too large: got %v", err)
	}
}
