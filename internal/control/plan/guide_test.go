package plan

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/internal/model/valuenet"
)

// learning returns a rig on a model of x' = 0.9x + u/2, and the spec of its guide.
func learning(t *testing.T, set ...string) (*rig, *GuideSpec) {
	r := newRig(t, basic, append(set, "planner.value=learned", "model={members = 2, hidden = [8], history = 1, noise = 'none'}")...)
	rng, d := rand.New(rand.NewPCG(1, 1)), &series.Data{States: 1, Inputs: 1}
	for range 40 {
		x := 4*rng.Float64() - 2
		d.Begin([]float64{x})
		for range 5 {
			u := 2*rng.Float64() - 1
			x = 0.9*x + u/2
			d.Add([]float64{u}, []float64{x}, math.NaN(), false)
		}
	}
	m, err := ensemble.Refit(t.Context(), r.problem, d, nil, ensemble.Options{Pool: pool.New(1)})
	if err != nil {
		t.Fatal(err)
	}
	return r, &GuideSpec{Problem: r.problem, Objective: r.objective, Model: m, Setpoints: []float64{0}, Pool: pool.New(1)}
}

func TestGuidedScoreByHand(t *testing.T) {
	const level = 7
	r, spec := learning(t, "planner.horizon=3")
	inputs := []valuenet.Input{{Name: "x", Scale: 1}, {Name: "target", Scale: 1}}
	flat := valuenet.New(inputs, policyActions(r.problem, nil), []int{8, 8}, level, 1, rand.New(rand.NewPCG(1, 1)))
	r.using(Learned(spec.Model).Guided(Guide{Value: flat, unit: 1})).decide()

	plan := sequence{1, -0.5, 0.25}
	var x, plain, discounted float64
	for step, u := range plan {
		x = 0.9*x + float64(u)/2
		plain, discounted = plain-(x-1)*(x-1), discounted-math.Pow(0.99, float64(step))*(x-1)*(x-1)
	}
	j, score := r.score(plan)
	near(t, "J", j[0], plain, 0.02)
	near(t, "what the guide adds", score[0]-j[0], discounted+level*math.Pow(0.99, 3)-plain, 1e-3)
	if allocations := testing.AllocsPerRun(3, func() { r.Plan(t.Context(), &r.in) }); allocations > 0 {
		t.Errorf("a decision allocates %g times", allocations)
	}
}

func TestLearnedPolicyIsLQRForEachSetpoint(t *testing.T) {
	// With these costs, resting at the target is free, and the error e obeys e' = 0.9e + w/2.
	r, spec := learning(t, "reward=-(x - target)^2 - 2*(u - target/5)^2", "setpoint.target.range=[-1, 1]", "planner.horizon=1")
	const a, b, price, discount = 0.9, 0.5, 2, 0.99
	var p, gain float64
	for range 1000 {
		gain = discount * a * b * p / (price + discount*b*b*p)
		p = 1 + discount*a*p*(a-b*gain)
	}
	g, err := spec.Guide(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	r.using(Learned(spec.Model).Guided(g))
	for _, target := range []float64{-1, 0, 0.7} {
		for _, e := range []float64{-1, 0, 1} {
			want := target/5 - gain*e
			r.in.Past.State[0], r.in.Setpoint = target+e, slices.Repeat([]float64{target}, len(r.in.Setpoint))
			near(t, "the policy's action", g.Value.Act([]float64{target + e, target})[0], want, 0.1)
			near(t, "the plan's action", r.settle().Actions[0], want, 0.1)
		}
	}

	spec.Previous, spec.Setpoints = g.Value, []float64{0.5}
	if again, _ := spec.Guide(t.Context()); again.Value != g.Value {
		t.Error("a setpoint within the range called for a new value")
	}
	_, other := learning(t, "reward=-(x - target - 1)^2", "setpoint.target.range=[-1, 1]")
	other.Previous = g.Value
	if g, _ = other.Guide(t.Context()); g.Value.Act([]float64{0, 0})[0] < 0.8 {
		t.Error("the value did not follow a change of reward")
	}
}

func TestNoCuriosityWhereTheRewardIsForStayingAlive(t *testing.T) {
	for reward, explores := range map[string]bool{"1": false, "-1": true} {
		_, spec := learning(t, "reward="+reward, "done=abs(next.x) > 5")
		spec.Problem.Planner.Value, spec.Simulated = "none", true
		if g, err := spec.Guide(t.Context()); err != nil || (g.Curiosity > 0) != explores {
			t.Errorf("with a reward of %s: got %+v and %v", reward, g, err)
		}
	}
}
