package ensemble

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/input/formula"
)

// remap changes one state in every row.
func remap(d *series.Data, state int, f func(float64) float64) *series.Data {
	for _, e := range d.Episodes {
		for i := state; i < len(e.State); i += d.States {
			e.State[i] = f(e.State[i])
		}
	}
	return d
}

// Omega changes by about 0.13 in a step, of which 0.035 is not linear in theta.
func TestLearns(t *testing.T) {
	for _, setting := range []string{"model.noise=gaussian", "model.noise=none", "model.resample=true", "model.history=3"} {
		m := refit(t, rotor(t, setting), spin(1, 1, 100, 100), nil, Options{})
		near(t, setting+": the error on new rows", oneStepError(m, spin(2, 1, 100), 1), 0, 0.015)
		if w := upTo(spin(2, 1, 9), 5); slices.Equal(next(m, 0, w), next(m, 1, w)) {
			t.Errorf("%s: the members are alike", setting)
		}
	}
}

func TestUnitsDoNotMatter(t *testing.T) {
	for _, c := range []struct{ origin, unit float64 }{{0, 1e-4}, {0, 1e4}, {1e5, 1}, {0, 1e-20}} {
		convert := func(v float64) float64 { return c.origin + c.unit*v }
		m := refit(t, rotor(t), remap(spin(1, 1, 200), 1, convert), nil, Options{})
		fresh, mean, variance := remap(spin(2, 1, 100), 1, convert), make([]float64, 2), make([]float64, 2)
		near(t, fmt.Sprintf("with %+v, the error", c), oneStepError(m, fresh, 1)/c.unit, 0, 0.015)
		m.NewProbe().Next(0, upTo(fresh, 50), mean, variance)
		near(t, fmt.Sprintf("with %+v, the deviation", c), math.Sqrt(variance[1])/c.unit, 0, 0.05)
	}
}

func TestAnglesWrappedOrNot(t *testing.T) {
	log := func(seed uint64, wrap func(float64) float64) *series.Data { return remap(spin(seed, 1, 150), 0, wrap) }
	ways := map[string]func(float64) float64{
		"unwrapped": func(x float64) float64 { return x - 1e4*math.Pi },
		"±π":        func(x float64) float64 { return math.Atan2(math.Sin(x), math.Cos(x)) },
		"0 to 2π":   func(x float64) float64 { return math.Mod(x, 2*math.Pi) },
	}
	for trained, wrap := range ways {
		m := refit(t, rotor(t), log(1, wrap), nil, Options{})
		for asked, wrap := range ways {
			near(t, "the error of "+trained+" on "+asked, oneStepError(m, log(2, wrap), 0), 0, 0.02)
		}
	}
}

func TestNewNormaliserKeepsPredictions(t *testing.T) {
	d := spin(1, 1, 80)
	old := roughen(refit(t, rotor(t, "model.history=3", "learn.updates=1"), d, nil, Options{Reward: true}))
	other := remap(spin(2, 1.5, 80), 1, func(v float64) float64 { return 1.5*v + 1 })
	for i := range other.Episodes[0].Reward {
		other.Episodes[0].Reward[i] *= -3
	}
	m := blank(old.problem, old.memory, old.training)
	m.measure(other)
	m.inherit(old)
	reward := func(m *Model, w Window) float64 {
		r := m.NewRollout(1)
		r.Start([]int{1}, kernel.Lanes, w, nil)
		r.Step([]formula.Vec{{Offset: 0.3}, {Offset: -1}}, nil)
		return first(r.Reward())
	}
	for row := 0; row < 80; row += 7 {
		w := upTo(d, row)
		for s, want := range next(old, 1, w) {
			near(t, "the next state", next(m, 1, w)[s], want, 3e-4)
		}
		near(t, "the reward", reward(m, w), reward(old, w), 3e-4)
	}
}

func first(v formula.Vec) float64 { return v.Offset + v.Scale*float64(v.X[0]) }

func TestConstantColumnThatStartsToMove(t *testing.T) {
	for _, calm := range []float64{0, 1e-9} {
		p, d, windy := rotor(t), spin(1, calm, 150), spin(2, 1, 150)
		m := refit(t, p, d, nil, Options{})
		if miss := oneStepError(m, windy, 1); !(miss < 3) {
			t.Errorf("after a wind of %g, a real one puts the error at %g", calm, miss)
		}
		d.Episodes = append(d.Episodes, windy.Episodes...)
		m = refit(t, rotor(t, "learn.updates=500"), d, m, Options{})
		near(t, "the error after a refit", oneStepError(m, spin(3, 1, 100), 1), 0, 0.05) // 0.1 if it ignores the wind
	}
}

func TestADivergingMemberIsFencedIn(t *testing.T) {
	d := spin(1, 1, 80)
	for limit, set := range map[float64]string{2: "state.omega.range=[-2,2]", 20: "state.omega.range=default"} {
		m := refit(t, rotor(t, set, "learn.updates=1"), d, nil, Options{})
		m.members[0].Last().Row(0)[1] = 1e6
		r := m.NewRollout(1)
		r.Start([]int{0}, kernel.Lanes, upTo(d, 0), nil)
		for range 50 {
			r.Step(make([]formula.Vec, 2), nil)
		}
		near(t, set+": omega", first(r.State(1)), 0, limit+1e-5)
	}
}

func TestOffsetFindsAConstantErrorButNotScatter(t *testing.T) {
	m := refit(t, rotor(t), spin(1, 1, 200), nil, Options{})
	offset := make([]float64, 2)
	for _, bias := range []float64{0, 0.2} { // the wind is 2 more than is measured
		d := spin(2, 1, 30)
		for row := range 30 {
			d.Input(0, row)[1] -= 10 * bias
		}
		m.NewProbe().Offset(upTo(d, 29), 29, offset)
		near(t, "the offset", offset[1], bias, 0.005+bias/10)
		m.NewProbe().Offset(upTo(d, 29), 1, offset)
		near(t, "the offset after one transition", offset[1], 0, 0)
	}
}

func TestWorkersDoNotMatter(t *testing.T) {
	fit := func(seed uint64, workers int) []byte {
		p := rotor(t, "model.members=5", "model.history=2", "learn.updates=12")
		return encode(t, refit(t, p, spin(1, 1, 120), nil, Options{Seed: seed, Pool: pool.New(workers)}))
	}
	if want := fit(1, 1); !bytes.Equal(fit(1, 3), want) || bytes.Equal(fit(2, 1), want) {
		t.Error("a model must depend on the seed, and not on the workers")
	}
}

func TestRefitLeavesThePreviousModelAlone(t *testing.T) {
	p := rotor(t, "learn.updates=5")
	m := refit(t, p, spin(1, 1, 1), nil, Options{}) // one transition is enough
	before := encode(t, m)
	if refit(t, p, spin(1, 1, 50), m, Options{}); !bytes.Equal(encode(t, m), before) {
		t.Error("it changed")
	}
}

func TestRefitRefuses(t *testing.T) {
	o := Options{Pool: pool.New(1)}
	if _, err := Refit(t.Context(), rotor(t), spin(1, 1, 0), nil, o); !bad.IsInput(err) {
		t.Errorf("with no transitions: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Refit(ctx, rotor(t, "learn.updates=100000"), spin(1, 1, 50), nil, o); !errors.Is(err, context.Canceled) {
		t.Errorf("when cancelled: %v", err)
	}
}

func TestFits(t *testing.T) {
	m := refit(t, rotor(t, "step=1", "learn.updates=1"), spin(1, 1, 20), nil, Options{})
	if err := m.Fits(rotor(t, "step=1.001", "action.u.range=[0,5]")); err != nil {
		t.Error(err)
	}
	for set, want := range map[string]string{"step=2": "set step = 1", "state.theta.angle=false": "angle = true", "action.u.name=v": "[u]"} {
		if err := m.Fits(rotor(t, set)); !bad.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", set, err, want)
		}
	}
}
