package plan

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"
)

var (
	samplers = []string{"shooting", "cem", "icem", "mppi", "auto"}
	planners = append(slices.Clip(samplers), "ilqr")
)

// each runs a test on some planners, and gives it the setting that names each.
func each(t *testing.T, kinds []string, test func(t *testing.T, kind string)) {
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) { test(t, "planner.kind="+kind) })
	}
}

func TestReachesATarget(t *testing.T) {
	each(t, planners, func(t *testing.T, kind string) {
		for _, c := range []struct{ origin, unit float64 }{{0, 1}, {0, 1e-4}, {0, 1e4}, {1e5, 1}} {
			r := newRig(t, basic, kind, fmt.Sprintf("reward=-(next.x - %f)^2", c.origin+c.unit)).on(moves(0.2 * c.unit))
			r.in.Past.State[0] = c.origin
			x, _ := r.drive(moves(0.2*c.unit), 30)
			near(t, fmt.Sprintf("with %+v, x", c), (stat.Mean(x[20:], nil)-c.origin)/c.unit, 1, 0.1)
		}
	})
}

func TestEveryActionIsInBounds(t *testing.T) {
	each(t, planners, func(t *testing.T, kind string) {
		for _, bounds := range [][2][2]float64{{{20, 80}, {-0.001, 0.001}}, {{0.1, 0.7}, {3, 3}}} {
			u, v := bounds[0], bounds[1]
			r := newRig(t, twoActions, kind, "reward=u - 1e4*v",
				fmt.Sprintf("action.u.range=[%g,%g]", u[0], u[1]), fmt.Sprintf("action.v.range=[%g,%g]", v[0], v[1]))
			check := func(actions []float64, slack float64) {
				for i, a := range actions {
					if b := bounds[i%2]; !(a >= b[0]-slack && a <= b[1]+slack) {
						t.Fatalf("%v is outside %v", a, b)
					}
				}
			}
			m := Exact(1, 2, func(_, input []float64) { check(input, 1e-12) })
			m.NewMarkov = Exact(1, 2, moves(0)).NewMarkov // its differences straddle a bound
			r.using(m)
			var mean [2]float64
			for range 20 {
				plan := r.decide()
				check(plan.Actions, 0)
				mean[0], mean[1] = mean[0]+plan.Actions[0]/20, mean[1]+plan.Actions[1]/20
			}
			if mean[0] < (u[0]+u[1])/2 || mean[1] > (v[0]+v[1])/2+1e-12 {
				t.Errorf("in %v the actions average %v; u should be high and v low", bounds, mean)
			}
		}
	})
}

func TestNoDriftUnderAConstantReward(t *testing.T) {
	each(t, planners, func(t *testing.T, kind string) {
		r := rigFor(t, complete(t, basic, kind, "action.u.range=[20,80]"), func([]float64) float64 { return -3 }, 1)
		if _, u := r.drive(moves(0), 50); slices.Min(u) != 50 || slices.Max(u) != 50 {
			t.Errorf("the action wandered from 50: %v", u)
		}
	})
}

func TestAvoidsAnUndefinedReward(t *testing.T) {
	each(t, planners, func(t *testing.T, kind string) {
		// Every defined reward is negative, so a NaN taken for zero would win.
		r := newRig(t, basic, kind, "reward=-5 - sqrt(0.5 - u)", "planner.horizon=2")
		for range 10 {
			if plan := r.decide(); slices.Max(plan.Actions) > 0.5 || !(plan.J <= -10) {
				t.Fatalf("chose %+v", plan)
			}
		}
	})
}

func TestSaysWhenThereIsNoPlan(t *testing.T) {
	each(t, planners, func(t *testing.T, kind string) {
		r := newRig(t, basic, kind, "reward=sqrt(target) - (next.x - 1)^2")
		r.in.Setpoint[3] = -1
		if _, err := r.Plan(t.Context(), &r.in); !errors.Is(err, ErrNoPlan) {
			t.Errorf("got %v", err)
		}
		x, _ := r.drive(moves(1), 3)
		near(t, "afterwards, x", x[2], 1, 0.7)
	})
}

func TestStaysClearOfAnEnd(t *testing.T) {
	each(t, planners, func(t *testing.T, kind string) {
		r := newRig(t, basic, kind, "reward=1 + next.x", "done=next.x > 1").on(moves(0.2))
		if x, _ := r.drive(moves(0.2), 30); slices.Max(x) > 1+1e-6 || slices.Max(x) < 0.7 {
			t.Errorf("x reached %g, and the episode ends at 1", slices.Max(x))
		}
	})
}

func TestResetForgets(t *testing.T) {
	each(t, planners, func(t *testing.T, kind string) {
		used, fresh := newRig(t, basic, kind), newRig(t, basic, kind)
		used.in.Past.State[0] = 9
		used.settle()
		used.Reset()
		used.in = fresh.in
		if got, want := used.decide(), fresh.decide(); !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestAnyPopulationWithAnyMembers(t *testing.T) {
	members := []Equations{moves(0.1), moves(0.2), moves(0.3), moves(0.4), moves(0.5)}
	each(t, planners, func(t *testing.T, kind string) {
		for _, population := range []int{1, 2, 37, 49, 101} {
			r := newRig(t, basic, kind, fmt.Sprint("planner.population=", population)).on(members...)
			plan := r.settle()
			var want float64
			for _, member := range members {
				want += r.scorer.objective.Return(member, []float64{0}, make([]float64, r.scorer.objective.Len()), &r.in, plan.Actions) / 5
			}
			near(t, fmt.Sprint("J with a population of ", population), plan.J, want, 1e-4)
			if plan.J < plan.FirstJ {
				t.Errorf("J fell from %g to %g", plan.FirstJ, plan.J)
			}
		}
	})
}

func TestOnlyAllowedValuesAreScored(t *testing.T) {
	each(t, samplers, func(t *testing.T, kind string) {
		for _, hold := range []string{"1", "3"} {
			check := func(_, actions []float64) {
				if i := slices.IndexFunc(actions, func(u float64) bool { return math.Abs(u) != 1 }); i >= 0 {
					t.Fatalf("%g is not -1 or 1", actions[i])
				}
			}
			r := newRig(t, basic, kind, "reward=-u^2", "action.u.values=[-1,1]", "planner.hold="+hold).on(check)
			check(nil, r.settle().Actions)
		}
	})
}

func TestDiscreteBesideContinuous(t *testing.T) {
	each(t, samplers, func(t *testing.T, kind string) {
		plan := newRig(t, twoActions, kind, "reward=-(u + v - 10.4)^2", "action.v.values=[0,3,10,50]", "planner.horizon=1").settle()
		near(t, "u", plan.Actions[0], 0.4, 0.15)
		near(t, "v", plan.Actions[1], 10, 0)
	})
}

func TestMaxChange(t *testing.T) {
	test := func(t *testing.T, set ...string) {
		r := newRig(t, basic, append(set, "reward=u", "action.u.max_change=0.3")...)
		r.in.Previous[0] = -1
		for range 40 {
			plan := r.decide()
			before, sum := r.in.Previous[0], 0.0
			for _, u := range plan.Actions {
				if math.Abs(u-before) > 0.3 {
					t.Fatalf("%v follows %g", plan.Actions, r.in.Previous[0])
				}
				before, sum = u, sum+u
			}
			near(t, "J, which must be of the plan returned,", plan.J, sum, 1e-4)
			r.in.Previous[0] = plan.Actions[0]
		}
		if r.in.Previous[0] < 0.5 {
			t.Errorf("the action only got to %g", r.in.Previous[0])
		}
	}
	each(t, planners, func(t *testing.T, kind string) { test(t, kind) })
	each(t, samplers, func(t *testing.T, kind string) {
		test(t, kind, "action.u.values=[-1,-0.75,-0.5,-0.25,0,0.25,0.5,0.75,1]")
	})
}

func TestHold(t *testing.T) {
	each(t, planners, func(t *testing.T, kind string) {
		r := newRig(t, basic, kind, "planner.hold=3").on(moves(0.2))
		x, _ := r.drive(moves(0.2), 30)
		near(t, "x", x[29], 1, 0.15)
		r.in.Past.State[0] = 0
		u := r.decide().Actions
		if want := []float64{u[0], u[0], u[0], u[3], u[3], u[3], u[6], u[6]}; !slices.Equal(u, want) || u[0] == u[3] {
			t.Errorf("the plan is %v", u)
		}
	})
}

func TestPreviousAction(t *testing.T) {
	each(t, planners, func(t *testing.T, kind string) {
		r := newRig(t, basic, kind, "reward=-(u - prev.u - 0.25)^2", "planner.horizon=2", "planner.population=256")
		r.in.Previous[0] = -0.75
		u := r.settle().Actions
		near(t, "the first action", u[0], -0.5, 0.1)
		near(t, "the second", u[1], -0.25, 0.1)
	})
}

func TestPreview(t *testing.T) {
	each(t, planners, func(t *testing.T, kind string) {
		r := newRig(t, basic, kind, "reward=-(next.x - next.target)^2", "setpoint.target.schedule=[[0,0],[10,1]]").on(moves(0.1))
		x, _ := r.drive(moves(0.1), 30)
		near(t, "x before the step is in sight", x[1], 0, 0.01)
		near(t, "x at t = 9", x[8], 0.4, 0.25)
		near(t, "x at the end", x[29], 1, 0.1)

		// A blow of -1 comes at the second step, and only the first action can meet it.
		r = newRig(t, basic+"\n[[disturbance]]\nname = 'd'", kind, "reward=-next.x^2*target", "planner.horizon=2")
		r.on(func(x, input []float64) { x[0] += 0.5*input[0] + input[1] })
		r.in.Disturbance[1], r.in.Setpoint[1] = -1, 1
		near(t, "the action before a disturbance", r.settle().Actions[0], 1, 0.3)
	})
}

func TestLimitHoldsForEveryMember(t *testing.T) {
	each(t, planners, func(t *testing.T, kind string) {
		for _, unit := range []string{"1e-4", "1e4"} {
			r := newRig(t, basic, kind, "reward=next.x*"+unit, "state.x.limit=[-inf,1]", "planner.horizon=1")
			near(t, "the boldest member's x", 4*r.on(moves(1), moves(1), moves(4)).settle().Actions[0], 0.9, 0.101)
		}
	})
}

func TestSteersBackInsideALimit(t *testing.T) {
	each(t, planners, func(t *testing.T, kind string) {
		r := newRig(t, basic, kind, "reward=-next.x", "state.x.limit=[2,inf]").on(moves(0.25))
		x, _ := r.drive(moves(0.25), 40)
		near(t, "the lowest x, once there was time,", slices.Min(x[20:]), 2.1, 0.101)
	})
}

func TestLimitFollowsASetpoint(t *testing.T) {
	each(t, planners, func(t *testing.T, kind string) {
		r := newRig(t, basic, kind, "reward=next.x", "state.x.limit=[-inf,target]", "setpoint.target.schedule=[[0,1],[20,0.5]]").on(moves(0.25))
		x, _ := r.drive(moves(0.25), 30)
		near(t, "the highest x before step 20", slices.Max(x[:19]), 0.9, 0.101)
		near(t, "the highest x from step 20", slices.Max(x[19:]), 0.4, 0.101)
	})
}

// J is u - u², and the members' returns deviate from it by u/2.
func TestCautionSteers(t *testing.T) {
	each(t, planners, func(t *testing.T, kind string) {
		for _, unit := range []string{"1e-4", "1e4"} {
			for caution, want := range map[string]float64{"0": 0.5, "1": 0.25, "-1": 0.75} {
				r := newRig(t, basic, kind, "reward=(next.x - u^2)*"+unit, "action.u.range=[0,1]", "planner.horizon=1", "planner.caution="+caution)
				near(t, "the action with a caution of "+caution, r.on(moves(0.5), moves(1.5)).settle().Actions[0], want, 0.05)
			}
		}
	})
}

func TestDeadlineAndCancellation(t *testing.T) {
	each(t, planners, func(t *testing.T, kind string) {
		calls := 0
		r := newRig(t, basic, kind, "planner.population=2000", "planner.iterations=100").on(func(x, u []float64) {
			calls++
			x[0] += u[0]
		})
		r.in.Deadline = time.Now().Add(-time.Second)
		if plan := r.decide(); !(plan.J >= -8) || calls > 100*8 {
			t.Errorf("past the deadline it took %d steps of the model, for a J of %g; doing nothing gives -8", calls, plan.J)
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := r.Plan(ctx, &r.in); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

// busy turns on all that a decision can involve.
var busy = []string{
	"done=next.x > 3", "state.x.limit=[-2,2]", "action.u.max_change=0.5", "planner.hold=2",
	"planner.caution=0.5", "planner.population=101", "model.members=3", "planner.particles=6",
}

func TestDecisionAllocatesNothing(t *testing.T) {
	m := learned(t, 1)
	each(t, planners, func(t *testing.T, kind string) {
		for _, precision := range []string{"float32", "fastest"} {
			r := rigFor(t, complete(t, basic, append(busy, kind, "planner.precision="+precision)...), nil, 2).using(m)
			if n := testing.AllocsPerRun(10, func() {
				if _, err := r.Plan(t.Context(), &r.in); err != nil {
					t.Fatal(err)
				}
			}); n != 0 {
				t.Errorf("%s: %g allocations", precision, n)
			}
		}
	})
}

func TestWorkersDoNotMatter(t *testing.T) {
	m := learned(t, 1)
	each(t, planners, func(t *testing.T, kind string) {
		p := complete(t, basic, append(busy, kind)...)
		want := rigFor(t, p, nil, 1).using(m).settle()
		for _, workers := range []int{2, 3, 16} {
			if got := rigFor(t, p, nil, workers).using(m).settle(); !reflect.DeepEqual(got, want) {
				t.Errorf("%d workers gave %v, and one gave %v", workers, got, want)
			}
		}
	})
}

func TestMinSteps(t *testing.T) {
	each(t, samplers, func(t *testing.T, kind string) {
		for _, hold := range []string{"1", "2"} {
			// Switching at every step would track best.
			r := newRig(t, basic, kind, "reward=-next.x^2", "action.u.values=[-1,1]", "action.u.min_steps=[2,4]", "planner.hold="+hold)
			r.in.Previous[0], r.in.Held[0] = 1, 1
			_, u := r.drive(moves(1), 40)
			runs, steps := 0, 1
			for i, before := range append([]float64{1}, u[:len(u)-1]...) {
				if steps++; u[i] != before {
					if want := map[float64]int{-1: 2, 1: 4}[before]; steps-1 < want {
						t.Fatalf("step %d ends a run of %d: %v", i, steps-1, u)
					}
					runs, steps = runs+1, 1
				}
			}
			if runs < 6 {
				t.Errorf("it switched %d times: %v", runs, u)
			}
		}
	})
}

func TestRangeFollowsASetpoint(t *testing.T) {
	each(t, planners, func(t *testing.T, kind string) {
		r := newRig(t, basic, kind, "reward=u", "action.u.range=[-1,target]", "setpoint.target.schedule=[[0,1],[10,-0.5],[20,30],[30,-5]]")
		_, u := r.drive(moves(0), 35)
		for step, got := range u {
			if most := []float64{1, -0.5, 30, -1}[step/10]; got > most || got < -1 || step%10 > 4 && got < (most-1)/2 {
				t.Errorf("at step %d the action is %g, and its range ends at %g", step, got, most)
			}
		}
	})
}

func TestTerminal(t *testing.T) {
	each(t, planners, func(t *testing.T, kind string) {
		// The best is to go half way, in equal steps.
		r := newRig(t, basic, kind, "reward=-2*u^2", "terminal=-(x - target)^2", "planner.horizon=2", "planner.population=256")
		r.in.Setpoint[2] = 2
		plan := r.settle()
		near(t, "the distance", plan.Actions[0]+plan.Actions[1], 1, 0.2)
		near(t, "J", plan.J, r.objective.Return(moves(1), []float64{0}, make([]float64, r.objective.Len()), &r.in, plan.Actions), 1e-5)
		near(t, "the best J", plan.J, -2, 0.05)
	})
}

func TestConstraint(t *testing.T) {
	each(t, planners, func(t *testing.T, kind string) {
		for _, unit := range []string{"1e-6", "1e6"} {
			text := twoActions + fmt.Sprintf("\n[[constraint]]\nformula = '%s*(next.x + v) <= %[1]s and v >= 0.25'", unit)
			r := newRig(t, text, kind, "reward=2*next.x + v", "planner.horizon=1", "planner.population=256")
			u := r.settle().Actions
			if u[0]+u[1] > 1 || u[1] < 0.25 || u[0] < 0.65 {
				t.Errorf("the plan is %v, and the best is 0.75 and 0.25", u)
			}
		}
	})
}

func TestSaysWhenEveryPlanTies(t *testing.T) {
	each(t, planners, func(t *testing.T, kind string) {
		for reward, want := range map[string]bool{"-max(next.x - 100, 0)": true, "-next.x^2": false} {
			r := newRig(t, basic, kind, "reward="+reward)
			for range 20 {
				if got := r.decide().Tied; got != want {
					t.Fatalf("%s: tied is %t", reward, got)
				}
			}
		}
	})
}
