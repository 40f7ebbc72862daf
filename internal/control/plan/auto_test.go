package plan

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize/convex/lp"
	"gonum.org/v1/gonum/stat"

	"github.com/wary/wary/internal/base/series"
)

func travel(u []float64) float64 { return floats.Distance(u[1:], u[:len(u)-1], 1) }

// scheduled returns the setting that gives the setpoint one value at each step.
func scheduled(values []float64) string {
	text := "setpoint.target.schedule=["
	for step, v := range values {
		text += fmt.Sprintf("[%d,%g],", step, v)
	}
	return text + "]"
}

func TestCostToGoStandsInForALongHorizon(t *testing.T) {
	for _, growth := range []float64{0.98, 1.2} {
		a, b := mat.NewDense(2, 2, []float64{growth, 0.2, 0, 0.9}), mat.NewDense(2, 2, []float64{0, 0, 0.5, -0.3})
		want, _ := lqr(t, a, b, mat.NewDiagDense(2, []float64{1, 0.5}), mat.NewDiagDense(2, []float64{0.3, 0.1}), mat.NewVecDense(2, []float64{2, -1}), 300)
		first := func(value string) float64 {
			r := newRig(t, linearQuadratic, "planner.kind=auto", "planner.horizon=2", "planner.value="+value).on(linearSystem(a, b))
			r.in.Past.State = []float64{2, -1}
			return r.decide().Actions[0]
		}
		near(t, fmt.Sprint("the first action with a growth of ", growth), first("lqr"), want[0], 0.1*math.Abs(want[0]))
		if got := first("none"); math.Abs(got-want[0]) < 0.3*math.Abs(want[0]) {
			t.Errorf("with a growth of %g, the horizon alone gives %g, as good as %g", growth, got, want[0])
		}
	}
}

// unstable is a pole that a push moves by way of its speed.
func unstable(growth, gain float64) Equations {
	return func(x, u []float64) {
		x[1] += growth*x[0] + gain*u[0]
		x[0] += 0.5 * x[1]
	}
}

const pole = `
	reward = "-(next.x - next.target)^2 - 0.01*(u - prev.u)^2"
	state = [{name = "x"}, {name = "v"}]
	action = [{name = "u", range = [-1, 1]}]
	setpoint = [{name = "target", schedule = [[0, 0], [50, 0.5]]}]
	planner = {horizon = 25}`

// No one sequence holds members that differ, for 25 steps in which errors grow a thousandfold.
func TestHoldsAnUnstablePlant(t *testing.T) {
	members := []Equations{unstable(0.27, 0.45), unstable(0.3, 0.5), unstable(0.33, 0.55), unstable(0.28, 0.55), unstable(0.32, 0.45)}
	for _, set := range []string{"planner.value=auto", "planner.value=none", "action.u.max_change=0.3", "state.x.limit=[-1,0.7]"} {
		r := newRig(t, pole, set).on(members...)
		r.in.Past.State[0] = 0.4
		x, _ := r.drive(unstable(0.3, 0.5), 80)
		near(t, set+": x before the setpoint moves", x[35], 0, 0.02)
		near(t, set+": x at the end", x[79], 0.5, 0.02)
		r.decide()
		if p := r.Paths(); p.High[len(p.High)-2]-p.Low[len(p.Low)-2] > 0.3 {
			t.Errorf("%s: under feedback, the last band is from %g to %g", set, p.Low[len(p.Low)-2], p.High[len(p.High)-2])
		}
	}
}

// The second state grows by itself in any fit, though it is only the square of the first.
func TestIgnoresGrowthThatNoActionReaches(t *testing.T) {
	plant := func(x, u []float64) {
		x[0] = 1.3*x[0] + 0.5*u[0]
		x[1] = x[0] * x[0]
	}
	p := complete(t, pole, "reward=-next.x^2", "model.members=3", "model.hidden=[16]", "model.history=1", "learn.updates=300")
	rng := rand.New(rand.NewPCG(1, 0))
	var episodes []series.Episode
	for range 100 {
		x, e := []float64{0, 0}, series.Episode{State: []float64{0, 0}}
		for math.Abs(x[0]) < 1 {
			e.Input = append(e.Input, 0.3*rng.NormFloat64())
			plant(x, e.Input[len(e.Input)-1:])
			e.State = append(e.State, x...)
		}
		episodes = append(episodes, e)
	}
	r := rigFor(t, p, nil, 1).using(fit(t, p, episodes...))
	r.in.Past.State = []float64{0.5, 0.25}
	x, _ := r.drive(plant, 30)
	near(t, "the furthest x, once there was time,", floats.Norm(x[10:], math.Inf(1)), 0, 0.02)
	if a := r.search.(*auto); !a.engaged || !slices.Equal(a.regulator.feedback.relief.states, []int{1}) {
		t.Errorf("engaged is %t, with relief for the states %v", a.engaged, a.regulator.feedback.relief.states)
	}
}

const walker = `
	reward = "next.x"
	state = [{name = "x"}, {name = "phase"}]
	action = [{name = "a", range = [-1, 1]}, {name = "b", range = [-1, 1]}, {name = "c", range = [-1, 1]},
	          {name = "d", range = [-1, 1]}, {name = "e", range = [-1, 1]}, {name = "f", range = [-1, 1]}]
	planner = {horizon = 10, iterations = 8, smoothness = 0.25}`

// walk has a speed to which each leg adds by keeping in step. Ripples give its gradient many false tops.
func walk(x, u []float64) {
	x[0] *= 0.7
	for leg, push := range u {
		angle := x[1] + float64(leg)
		x[0] += push*math.Sin(angle) + 0.3*math.Sin(12*push+angle)
	}
	x[1] += 1.3 + 0.1*u[0]
}

func TestLeavesAPoorOptimumAmongManyActions(t *testing.T) {
	speed := func(kind string) float64 {
		x, _ := newRig(t, walker, "planner.kind="+kind).on(walk).drive(walk, 100)
		return stat.Mean(x[20:], nil)
	}
	if auto, sampled := speed("auto"), speed("icem"); auto < 0.8*sampled {
		t.Errorf("the speed is %.3g, and %.3g by samples alone", auto, sampled)
	}
}

const store = `
	reward = "-target*u"
	state = [{name = "x", limit = [0, 4]}]
	action = [{name = "u", range = [-1, 1]}]
	setpoint = [{name = "target", value = 1}]
	planner = {horizon = 32}`

// battery loses a tenth each way.
func battery(x, u []float64) { x[0] += min(0.9*u[0], u[0]/0.9) }

func TestTradesLikeALinearProgramme(t *testing.T) {
	const steps = 48
	rng, prices := rand.New(rand.NewPCG(1, 0)), make([]float64, steps+1)
	for t := range steps {
		if prices[t] = prices[max(t-1, 0)]; t%3 == 0 {
			prices[t] = 1 + 0.5*math.Sin(float64(t)/4) + 0.2*rng.NormFloat64()
		}
	}
	// The unknowns are, for each step, what is bought, sold and stored, then the room left for each.
	a, b, c := mat.NewDense(4*steps, 6*steps, nil), make([]float64, 4*steps), make([]float64, 6*steps)
	for t := range steps {
		c[3*t], c[3*t+1] = prices[t], -prices[t]
		for i, v := range []float64{-0.9, 1 / 0.9, 1} {
			a.Set(t, 3*t+i, v)
			a.Set(steps+3*t+i, 3*t+i, 1)
			a.Set(steps+3*t+i, 3*steps+3*t+i, 1)
			b[steps+3*t+i] = []float64{1, 1, 4}[i]
		}
		if t > 0 {
			a.Set(t, 3*t-1, -1)
		}
	}
	var idle []int
	for i := range 6 * steps {
		if i >= 3*steps || i%3 == 2 {
			idle = append(idle, i)
		}
	}
	best, _, err := lp.Simplex(c, a, b, 1e-9, idle)
	if err != nil {
		t.Fatal(err)
	}
	x, u := newRig(t, store, scheduled(prices)).on(battery).drive(battery, steps)
	if cost := floats.Dot(u, prices[:steps]); cost > 0.95*best || slices.Min(x) < -1e-6 || slices.Max(x) > 4 {
		t.Errorf("it earns %g of %g, with a charge from %g to %g", -cost, -best, slices.Min(x), slices.Max(x))
	}
}

func TestKeepsAStoreThatOutlastsTheHorizon(t *testing.T) {
	for value, want := range map[string]float64{"auto": 3, "none": 0} {
		r := newRig(t, store, "planner.horizon=6", "planner.value="+value).on(battery)
		r.in.Past.State[0] = 3
		x, _ := r.drive(battery, 40)
		near(t, "at a flat price and with value = "+value+", the charge", x[39], want, 0.1)
	}
}

// leaky is a store that loses a tenth of its content in each step.
func leaky(x, u []float64) { x[0] += 0.5*u[0] - 0.1*x[0] }

func TestOnAndOffMatchesBruteForce(t *testing.T) {
	const horizon = 14
	rng := rand.New(rand.NewPCG(1, 0))
	for trial := range 12 {
		reward := []string{"-target*u", "-target*u - 0.5*(u != prev.u)", "-(next.x - 2*target)^2"}[trial%3]
		r := newRig(t, store, "reward="+reward, "action.u.values=[0,1]", "action.u.min_steps=[2,3]", "state.x.limit=[1.5,3.5]",
			fmt.Sprint("planner.horizon=", horizon), "planner.value=none", "planner.population=1").on(leaky)
		r.in.Past.State[0] = 2 + rng.Float64()
		for i := range r.in.Setpoint {
			r.in.Setpoint[i] = 0.5 + rng.Float64()
		}
		best, u, vars := math.Inf(-1), make([]float64, horizon), make([]float64, r.objective.Len())
		for code := range 1 << horizon {
			x, on, steps, allowed := slices.Clone(r.in.Past.State), 0, horizon, true
			for step := range u {
				if next := code >> step & 1; next != on {
					allowed, on, steps = allowed && steps >= 2+on, next, 0
				}
				u[step], steps = float64(on), steps+1
				leaky(x, u[step:])
				allowed = allowed && x[0] >= 1.5+leastMargin && x[0] <= 3.5-leastMargin
			}
			if allowed {
				best = max(best, r.objective.Return(leaky, slices.Clone(r.in.Past.State), vars, &r.in, u))
			}
		}
		near(t, "J for "+reward, r.decide().J, best, 0.01*math.Abs(best))
	}
}

// sensed returns the plant of learned(t, 0), as seen through a noisy sensor.
func sensed() (plant Equations, truth *[]float64) {
	rng, x := rand.New(rand.NewPCG(2, 0)), []float64{0}
	return func(reading, u []float64) {
		x = append(x, 0.8*x[len(x)-1]+u[0])
		reading[0] = x[len(x)-1] + 0.007*rng.NormFloat64()
	}, &x
}

func TestStillAtRest(t *testing.T) {
	m := learned(t, 0)
	plant, truth := sensed()
	_, u := newRig(t, basic).using(m).drive(plant, 120)
	near(t, "x", stat.Mean((*truth)[20:], nil), 1, 0.02)
	// To answer each reading in full takes 0.8 × 0.007 × about 2 in a step.
	if moved := travel(u[20:]); moved > 0.3 {
		t.Errorf("noise moved the action by %g", moved)
	}
	if _, u := newRig(t, basic).on(moves(0.2)).drive(moves(0.2), 40); travel(u[20:]) != 0 {
		t.Errorf("without noise, the action goes on moving: %v", u[20:])
	}
}

func TestASaturatedActionIsExactlyOnItsBound(t *testing.T) {
	m := learned(t, 0)
	for reward, bound := range map[string]float64{"-(next.x - 7)^2": 1, "-(next.x + 7)^2": -1} {
		plant, _ := sensed()
		if _, u := newRig(t, basic, "reward="+reward).using(m).drive(plant, 10); slices.Min(u) != bound || slices.Max(u) != bound {
			t.Errorf("%s: the actions are %v", reward, u)
		}
	}
}

func TestRestsOnALimit(t *testing.T) {
	m := learned(t, 0)
	each(t, []string{"auto", "ilqr"}, func(t *testing.T, kind string) {
		for _, text := range []string{"[[constraint]]\nformula = 'next.x^2 <= 4'", ""} {
			set := []string{kind, "reward=-(next.x - 4)^2", "planner.horizon=20"}
			if text == "" {
				set = append(set, "state.x.limit=[-inf,2]")
			}
			plant, truth := sensed()
			newRig(t, basic+"\n"+text, set...).using(m).drive(plant, 60)
			if x := (*truth)[10:]; slices.Max(x) > 2 || slices.Min(x) < 1.9 {
				t.Errorf("x goes from %g to %g", slices.Min(x), slices.Max(x))
			}
		}
	})
}

func TestRewardsWithKinks(t *testing.T) {
	lagged := func(x, u []float64) {
		x[0] += 0.2 * (x[1] - x[0])
		x[1] += 0.2 * (2*u[0] - x[1])
	}
	for _, reward := range []string{
		"-abs(next.x - next.target)",
		"-abs(next.x - next.target) - 0.3*abs(u - prev.u)",
		"-(next.x - next.target)^2 - 0.1*abs(u - prev.u)",
		"-max(next.x - next.target, 3*(next.target - next.x))",
	} {
		r := newRig(t, pole, "reward="+reward, "setpoint.target.schedule=[[0,0.7]]").on(lagged)
		x, u := r.drive(lagged, 70)
		near(t, reward+": x", x[69], 0.7, 0.01)
		if moved := travel(u[40:]); moved > 0.05 {
			t.Errorf("%s: at rest, the action moves by %g", reward, moved)
		}
	}
}

func TestSamplesFindTheBetterBasin(t *testing.T) {
	r := newRig(t, basic, "reward=exp(-20*next.x^2) + 3*exp(-4*(next.x - 2)^2)")
	x, _ := r.drive(moves(1), 15)
	near(t, "x", x[14], 2, 0.01)
}

func TestATrailerIsNotLedIntoADeadEnd(t *testing.T) {
	const tractor = `
		step = 0.25
		reward = "next.x - x - 0.1*next.y^2 - (steer - prev.steer)^2"
		state = [{name = "x"}, {name = "y"}, {name = "heading"}, {name = "trailer"}, {name = "v"}]
		action = [{name = "speed", range = [0, 3]}, {name = "steer", range = [-0.6, 0.6], max_change = 0.15}]
		constraint = [
			{formula = "hypot(next.x - 30, next.y - aside) >= 1.8"},
			{formula = "hypot(next.x - 4*cos(next.trailer) - 30, next.y - 4*sin(next.trailer) - aside) >= 1.8"}]
		parameter = [{name = "aside", value = 0}]
		planner = {horizon = 30}`
	move := func(x, u []float64) {
		far := 0.25 * x[4]
		x[0], x[1] = x[0]+far*math.Cos(x[2]), x[1]+far*math.Sin(x[2])
		x[2], x[3] = x[2]+far*math.Tan(u[1])/2.5, x[3]+far*math.Sin(x[2]-x[3])/4
		x[4] += (u[0] - x[4]) / 6
	}
	for _, aside := range []string{"-0.3", "0.1", "0.2"} {
		x, _ := newRig(t, tractor, "parameter.aside.value="+aside).on(move).drive(move, 80)
		if end := x[len(x)-1]; end < 45 {
			t.Errorf("with the rock at %s, it got to %.1f, and not clear of it", aside, end)
		}
	}
}

func TestAFarPrizeDoesNotBuyALimit(t *testing.T) {
	r := newRig(t, basic, "reward=exp(-3*(next.x - 3)^2)", "state.x.limit=[-inf,2]")
	x, _ := r.drive(moves(1), 20)
	near(t, "the highest x", slices.Max(x), 1.95, 0.05)
}

func TestALearnedRewardsNoiseLeadsToNoBound(t *testing.T) {
	p := complete(t, basic, "reward=default", "model.hidden=[16,16]", "model.history=1", "learn.updates=300")
	for _, noise := range []float64{0, 1} {
		rng, e := rand.New(rand.NewPCG(1, 0)), series.Episode{State: []float64{0}}
		for row := range 120 {
			e.Input, e.Reward = append(e.Input, 2*rng.Float64()-1), append(e.Reward, 1+noise*rng.NormFloat64())
			e.State = append(e.State, 0.9*e.State[row]+e.Input[row])
		}
		r := rigFor(t, p, nil, 1).using(fit(t, p, e))
		_, u := r.drive(func(x, u []float64) { x[0] = 0.9*x[0] + u[0] }, 40)
		if plan := r.decide(); floats.Norm(u, math.Inf(1)) > 0.5 || plan.Tied != (noise == 0) || plan.J > 8*slices.Max(e.Reward) {
			t.Errorf("with a noise of %g, the actions are %.2f, and the plan %+v", noise, u, plan)
		}
	}
}

func TestPathsCoverWhatFollows(t *testing.T) {
	r := newRig(t, basic).using(learned(t, 0))
	plan, paths := r.decide(), r.Paths()
	rng, inside := rand.New(rand.NewPCG(3, 0)), 0.0
	for range 500 {
		x := 0.0
		for step, u := range plan.Actions {
			if x = 0.8*x + u + 0.01*rng.NormFloat64(); paths.Low[step] <= x && x <= paths.High[step] {
				inside += 1.0 / (500 * 8)
			}
		}
	}
	near(t, "the share inside the 90% band", inside, 0.9, 0.07)
	near(t, "the last mean", paths.Mean[7], 1, 0.01)
}

func TestShiftedKnotsKeepThePlan(t *testing.T) {
	sp := newSpace(complete(t, basic), 96)
	sp.previous = []float64{0}
	k, rng := newKnots(sp, 31, 0), rand.New(rand.NewPCG(1, 0))
	x, u, again := make([]float64, len(k.list)), sp.newSequence(), sp.newSequence()
	for range 300 {
		for i := range x {
			x[i] = 2*rng.Float64() - 1
		}
		k.expand(u, x)
		exact := k.list[len(x)-2].step - 1 // the last ramp stretches
		sp.shift(u)
		k.shift()
		k.fit(x, u)
		k.expand(again, x)
		for step := range exact {
			near(t, fmt.Sprint("step ", step), float64(again[step]), float64(u[step]), 1e-6)
		}
		if steps := k.ramps.steps; steps[1] > 2 || len(slices.Compact(slices.Clone(steps))) != 31 || !slices.IsSorted(steps) {
			t.Fatalf("the knots are at %v", steps)
		}
	}
}

// Each case takes a path through auto that the conformance tests do not.
func TestEveryPartIsFrugalAndRepeatable(t *testing.T) {
	for name, c := range map[string]struct {
		text    string
		set     []string
		members []Equations
	}{
		"regulator": {pole, []string{"terminal=-x^2"}, []Equations{unstable(0.3, 0.5), unstable(0.33, 0.55)}},
		"store":     {store, nil, []Equations{battery, leaky}},
		"mixed":     {twoActions, []string{"action.u.values=[0,0.5,1]", "action.u.min_steps=[2,1,3]", "state.x.limit=[-1,1]"}, []Equations{leaky, moves(0.3)}},
	} {
		var plans []Plan
		for _, workers := range []int{1, 3} {
			r := rigFor(t, complete(t, c.text, c.set...), nil, workers).on(c.members...)
			r.in.Past.State[0] = 0.3
			floats.AddConst(0.4, r.in.Setpoint)
			plans = append(plans, r.settle())
			r.Paths()
			if n := testing.AllocsPerRun(5, func() {
				r.Reset()
				for range 2 {
					if _, err := r.Plan(t.Context(), &r.in); err != nil {
						t.Fatal(err)
					}
				}
				r.Paths()
			}); n != 0 {
				t.Errorf("%s: %g allocations", name, n)
			}
		}
		if !reflect.DeepEqual(plans[0], plans[1]) {
			t.Errorf("%s: one worker gave %v, and three %v", name, plans[0], plans[1])
		}
	}
}
