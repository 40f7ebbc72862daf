package policy

import (
	"math"
	"slices"
	"testing"

	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/problem"
)

func parse(t *testing.T, text string, set ...string) (*problem.Problem, *plan.Objective) {
	t.Helper()
	p, err := problem.Parse("test", []byte(text), set...)
	if err == nil {
		p, err = p.Complete()
	}
	if err != nil {
		t.Fatal(err)
	}
	o, err := plan.NewObjective(p, nil)
	if err != nil {
		t.Fatal(err)
	}
	return p, o
}

const two = `
	state = [{name = "x"}]
	action = [{name = "u", range = [20, 80], max_change = 1}, {name = "v", values = [-1, 1, 5]}]`

func TestFormulas(t *testing.T) {
	p, o := parse(t, two, "learn.base.u=10*sqrt(x)", "learn.base.v=prev.v + 3")
	base, err := Base(p, o.Layout)
	if err != nil {
		t.Fatal(err)
	}
	vars, got := make([]float64, o.Len()), make([]float64, 2)
	for _, c := range []struct{ x, prev, u, v float64 }{{25, 1, 50, 5}, {0, -1, 20, 1}, {1e9, -9, 80, -1}} {
		vars[0], vars[o.PrevAction()+1] = c.x, c.prev
		if ok := base.Act(got, vars); !ok || !slices.Equal(got, []float64{c.u, c.v}) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
	if vars[0] = -1; base.Act(got, vars) {
		t.Error("the root of -1 passed for an action")
	}
	if f, err := NewFallback(p, o.Layout); f != nil || err != nil {
		t.Errorf("with no fallback: %v, %v", f, err)
	}
}

func TestRest(t *testing.T) {
	got := make([]float64, 2)
	for want, set := range map[[2]float64][]string{
		{20, -1}: nil,
		{30, 5}:  {"action.u.fallback=30", "action.v.fallback=5"},
		{20, 1}:  {"action.u.fallback=x", "action.v.fallback=1"},
	} {
		p, _ := parse(t, two, set...)
		if Rest(p, got); !slices.Equal(got, want[:]) {
			t.Errorf("%v: got %v, want %v", set, got, want)
		}
	}
}

func TestRandomCoversTheRangeAndHoldsItsLevels(t *testing.T) {
	p, _ := parse(t, two, "action.u.max_change=default")
	r := NewRandom(p, nil)
	r.Reset(1)
	var levels []float64
	values, action := map[float64]bool{}, make([]float64, 2)
	for range 2000 {
		r.Act(action, []float64{0}, nil, action)
		levels, values[action[1]] = append(levels, action[0]), true
	}
	if low, high := slices.Min(levels), slices.Max(levels); low < 20 || low > 22 || high < 78 || high > 80 {
		t.Errorf("levels run from %g to %g", low, high)
	}
	if len(values) != 3 || !values[-1] || !values[1] || !values[5] {
		t.Errorf("values: %v", values)
	}
	shortest, longest, held := math.MaxInt, 0, 1
	for i := 1; i < len(levels); i, held = i+1, held+1 {
		if levels[i] != levels[i-1] {
			shortest, longest, held = min(shortest, held), max(longest, held), 0
		}
	}
	if shortest != 1 || longest < 15 || longest > 20 {
		t.Errorf("levels are held for %d to %d steps, with a horizon of 20", shortest, longest)
	}
}

// Left alone, the plant would average 10 and reach 20.
func TestRandomFindsTheWayBackFromALimit(t *testing.T) {
	for _, c := range []struct {
		limit      string
		gain, side float64
	}{{"[-inf, 8]", 1, 1}, {"[-8, inf]", -1, -1}} {
		p, o := parse(t, `state = [{name = "x"}]`+"\n"+`action = [{name = "u", range = [0, 1]}]`, "state.x.limit="+c.limit)
		r := NewRandom(p, o.Limits)
		for seed := range uint64(10) {
			r.Reset(seed)
			x, u, peak := []float64{0}, []float64{0}, 0.0
			for range 300 {
				r.Act(u, x, nil, slices.Clone(u))
				x[0] += c.gain*u[0] - 0.05*x[0]
				peak = max(peak, c.side*x[0])
			}
			if peak > 9 || peak < 5 {
				t.Errorf("limit %s, seed %d: it went as far as %g", c.limit, seed, peak)
			}
		}
	}
}
