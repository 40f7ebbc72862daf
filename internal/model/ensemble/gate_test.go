package ensemble

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/problem"
)

// A vessel is a heater with a hidden element and a noisy sensor.
type vessel struct {
	series.Data
	rng                 *rand.Rand
	element, level      float64
	gain, load, holding float64
}

func newVessel(seed uint64) *vessel {
	v := &vessel{Data: series.Data{States: 1, Inputs: 1}, rng: rand.New(rand.NewPCG(seed, 0)), gain: 1}
	v.Begin([]float64{0})
	return v
}

func (v *vessel) run(steps int, policy func(reading float64) float64) *series.Data {
	for range steps {
		action := min(max(policy(v.State(0, v.Steps(0))[0]), -1), 1)
		v.element += (v.gain*action + v.load - v.element) / 2
		v.level += (v.element - v.level) / 8
		v.Add([]float64{action}, []float64{v.level + 0.002*v.rng.NormFloat64()}, 0, false)
	}
	return v.Snapshot()
}

func (v *vessel) test(float64) float64 {
	if v.rng.IntN(8) == 0 {
		v.holding = 2*v.rng.Float64() - 1
	}
	return v.holding
}

// regulate is a PI controller with a setpoint of 0.3.
func (v *vessel) regulate(reading float64) float64 {
	v.holding = min(max(v.holding+0.2*(0.3-reading), -1), 1)
	return v.holding + 2*(0.3-reading)
}

func vesselProblem(t *testing.T) *problem.Problem {
	p, err := problem.Parse("vessel", []byte(`state = [{name = "T"}]
		action = [{name = "Q", range = [-1, 1]}]
		model = {members = 2, hidden = [8], history = 4}
		learn.updates = 100`))
	if err == nil {
		p, err = p.Complete()
	}
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func gainOf(m *Model) float64 {
	d := m.Sample()
	return m.StepResponses(d, 0, 40)[0].Mean[39]
}

func TestGateRefusesTheOppositeGainAtRest(t *testing.T) {
	p := vesselProblem(t)
	for seed := range uint64(20) {
		v := newVessel(seed)
		current := refit(t, p, v.run(300, v.test), nil, Options{AtStep: 300})
		rest := v.regulate
		if v.load = 0.1 * float64(seed%3); seed%2 == 0 {
			rest = func(float64) float64 { return 0.3 }
		}
		v.run(100, rest)
		d := v.run(100, rest)
		// It agrees with the plant at the action that the plant rests on.
		pivot := float64(current.normalised(1, d.Input(0, 499)[0]))
		planted := current.after(&gainChange{gain: []float64{-1}, shift: []float64{2*pivot + v.load/current.norm.scale[1]}})
		if planted.Admit(pool.New(1), current, d, 100) == nil {
			t.Errorf("seed %d: a gain of %.2f replaced one of %.2f", seed, gainOf(planted), gainOf(current))
		}
		if v.load != 0 {
			continue
		}
		if err := refit(t, p, d, current, Options{AtStep: 500}).Admit(pool.New(1), current, d, 200); err != nil {
			t.Errorf("seed %d: an honest refit was refused: %v", seed, err)
		}
	}
}

func TestAChangeOfGainGetsThrough(t *testing.T) {
	p := vesselProblem(t)
	for _, gain := range []float64{-1, 0.4, 2.5} {
		for _, first := range []func(*series.Data) *Model{
			func(d *series.Data) *Model { return fit(t, p, d) },
			func(d *series.Data) *Model { return refit(t, p, d, nil, Options{}) },
		} {
			v := newVessel(1)
			m := first(v.run(1500, v.test))
			v.run(50, v.regulate)
			v.gain = gain
			for step := 100; step <= 200; step += 50 {
				d := v.run(50, v.test)
				candidate := refit(t, p, d, m, Options{AtStep: step})
				if err := candidate.Admit(pool.New(1), m, d, step-m.training.AtStep); err != nil {
					t.Fatalf("with a gain of %g, at step %d: %v", gain, step, err)
				}
				m = candidate
				near(t, "the gain", gainOf(m), gain, 0.2*max(gain, -gain))
			}
		}
	}
}

func TestALoadIsNoChangeOfGain(t *testing.T) {
	p := vesselProblem(t)
	for seed, load := range slices.All([]float64{-0.6, -0.2, 0.3, 0.9}) {
		v := newVessel(uint64(seed))
		m := refit(t, p, v.run(400, v.test), nil, Options{})
		v.run(60, v.regulate)
		v.load = load
		for range 8 {
			if change := m.findGainChange(v.run(10, v.regulate), 200); change != nil {
				t.Errorf("a load of %g was taken for %+v", load, change)
			}
		}
	}
}
