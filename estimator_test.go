package wary_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wary/wary"
	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

const kilnProblem = `
	reward = "-(next.air - target)^2 - 0.001*(Q - prev.Q)^2"
	state = [{name = "wall"}, {name = "air", limit = [-inf, 52]}]
	action = [{name = "Q", range = [0, 100], fallback = 0}]
	setpoint = [{name = "target", value = 50}]
	model = {members = 3, hidden = [8], history = 2}
	planner = {kind = "icem", horizon = 15, population = 32}
	learn = {retrain_every = 0}`

// A kiln heats its wall, which heats its air. If it is draughty, its second
// sensor reads a wall that has nothing to do with it.
type kiln struct {
	wall, air, load float64
	draughty        bool
	rng             *rand.Rand
	past            []float64 // the air's readings
}

func newKiln() *kiln { return &kiln{wall: 40, air: 40, rng: rand.New(rand.NewPCG(1, 2))} }

func (o *kiln) step(q float64) {
	source := o.wall
	if o.wall += (20+0.6*q-o.wall)/4 + 0.05*o.rng.NormFloat64(); o.draughty {
		o.wall, source = 40+o.rng.NormFloat64(), 20+0.6*q
	}
	o.air += (source + o.load - o.air) / 10
}

func (o *kiln) read() []float64 {
	o.past = append(o.past, o.air+0.05*o.rng.NormFloat64())
	return []float64{o.wall + 0.05*o.rng.NormFloat64(), o.past[len(o.past)-1]}
}

// model fits a log in which the air is read on every so many rows.
func (o *kiln) model(t *testing.T, every int, set ...string) (*problem.Problem, *dynamics.Model) {
	p := parsed(t, kilnProblem, set...)
	rows, q := make([]dynamics.Row, 800), 50.0
	for i := range rows {
		if o.rng.IntN(15) == 0 {
			q = 100 * o.rng.Float64()
		}
		if rows[i] = (dynamics.Row{State: o.read(), Action: []float64{q}}); i%every != 0 {
			rows[i].State[1] = math.NaN()
		}
		o.step(q)
	}
	m, err := dynamics.Fit(t.Context(), p, [][]dynamics.Row{rows}, dynamics.Options{Workers: 1})
	if err != nil {
		t.Fatal(err)
	}
	o.wall, o.air, o.past = 40, 40, nil
	return p, m
}

// drive controls the kiln for so many steps, and returns how many the planner did not.
func (o *kiln) drive(s *subject, steps int, tamper func(step int, seen *plant.Observation)) (last wary.Decision, fallbacks int, hottest float64) {
	for range steps {
		step := len(o.past)
		seen := plant.Observation{State: o.read(), Seq: new(int64(step))}
		if tamper != nil {
			tamper(step, &seen)
		}
		if last = s.tell(seen); last.Source != wary.Planner {
			fallbacks++
		}
		last.Estimate, last.Deviation = slices.Clone(last.Estimate), slices.Clone(last.Deviation)
		o.step(last.Action[0])
		hottest = max(hottest, o.air)
	}
	return last, fallbacks, hottest
}

func dead(_ int, seen *plant.Observation)   { seen.State[1] = -9999 }
func silent(_ int, seen *plant.Observation) { seen.State[1] = math.NaN() }

func TestControlGoesOnWithARelatedSensor(t *testing.T) {
	o := newKiln()
	p, m := o.model(t, 1)
	options := wary.Options{Model: m, Dir: t.TempDir()}
	s := agentFor(t, p, options)
	o.drive(s, 5, nil)
	early, _, _ := o.drive(s, 3, dead)
	_, before, _ := o.drive(s, 22, dead)
	learned := s.Progress().Steps
	s.Close()
	options.Resume = true
	s = agentFor(t, p, options)
	d, after, hottest := o.drive(s, 25, dead)
	if before+after > 0 || hottest > 52 || math.Abs(o.air-50) > 1 || learned != 4 {
		t.Errorf("%d fallbacks, %d transitions; the air reached %.2f, and ends at %.2f", before+after, learned, hottest, o.air)
	}
	if len(d.Faults) != 1 || !(d.Deviation[1] > early.Deviation[1]) || d.Deviation[0] != 0 {
		t.Errorf("the deviations went from %v to %v, with faults %v", early.Deviation, d.Deviation, d.Faults)
	}
	if d, fallbacks, _ := o.drive(s, 30, nil); fallbacks > 0 || d.Estimate != nil || d.Faults != nil {
		t.Errorf("with the sensor back: %d fallbacks, and %+v", fallbacks, d)
	}

	// With both gone, nothing watches over the estimate.
	if _, fallbacks, _ := o.drive(s, 5, func(_ int, seen *plant.Observation) { seen.State[0], seen.State[1] = -9999, -9999 }); fallbacks != 5 {
		t.Errorf("%d fallbacks in 5 steps with no sensor", fallbacks)
	}
}

func TestAnUnrelatedSensorIsNoStandIn(t *testing.T) {
	o := newKiln()
	o.draughty = true
	p, m := o.model(t, 1)
	s := agentFor(t, p, wary.Options{Model: m})
	if _, fallbacks, _ := o.drive(s, 30, nil); fallbacks > 0 {
		t.Fatalf("%d fallbacks with no fault", fallbacks)
	}
	if _, fallbacks, _ := o.drive(s, 5, dead); fallbacks != 5 {
		t.Errorf("%d fallbacks in 5 steps", fallbacks)
	}
}

func TestAnAnalyser(t *testing.T) {
	const every, age = 10, 4
	o := newKiln()
	p, m := o.model(t, every, `state.air.measured="sometimes"`, "state.air.limit=[-inf, inf]")
	analyse := func(step int, seen *plant.Observation) {
		if seen.State[1] = math.NaN(); step%every == age {
			seen.State[1], seen.Age = o.past[step-age], []int{0, age}
		}
	}
	options := wary.Options{Model: m, Dir: t.TempDir()}
	s := agentFor(t, p, options)

	// The air is rising fast, so a result that was taken for the present would mislead.
	o.drive(s, 14, analyse)
	truth := o.air
	if d, _, _ := o.drive(s, 1, analyse); math.Abs(d.Estimate[1]-truth) > 0.3 || truth-o.past[10] < 0.6 {
		t.Errorf("the estimate is %.2f for %.2f, after a result of %.2f", d.Estimate[1], truth, o.past[10])
	}

	o.drive(s, 45, analyse)
	o.load = -3 // which shows in no other sensor
	if _, fallbacks, _ := o.drive(s, 218, analyse); fallbacks > 0 || math.Abs(o.air-50) > 0.2 {
		t.Errorf("%d fallbacks, and the air ends at %.2f", fallbacks, o.air)
	}

	s.Close()
	options.Resume = true
	s, truth = agentFor(t, p, options), o.air
	resumed, _, _ := o.drive(s, 1, analyse)
	if math.Abs(resumed.Estimate[1]-truth) > 0.2 {
		t.Errorf("after a resume the estimate is %.2f for %.2f", resumed.Estimate[1], truth)
	}
	if d, _, _ := o.drive(s, 25, silent); !(d.Deviation[1] > resumed.Deviation[1]) {
		t.Errorf("in silence the deviation went from %g to %g", resumed.Deviation[1], d.Deviation[1])
	}
}

func TestALongSilenceIsAFault(t *testing.T) {
	o := newKiln()
	o.draughty = true
	p, m := o.model(t, 5, `state.air.measured="sometimes"`)
	s := agentFor(t, p, wary.Options{Model: m})
	o.drive(s, 1, nil)
	seen := plant.Observation{State: []float64{40, math.NaN()}}
	if n := testing.AllocsPerRun(60, func() { seen.State[0] = o.read()[0]; _, _ = s.Step(t.Context(), seen) }); n > 1 { // the kiln's own
		t.Errorf("a step allocates %g times", n-1)
	}
	if d, _, _ := o.drive(s, 60, silent); d.Source != wary.Fallback || len(d.Faults) != 1 || d.Faults[0].Kind != wary.Silent {
		t.Errorf("got %+v", d)
	}
	if d, _, _ := o.drive(s, 1, nil); d.Source != wary.Planner || len(d.Cleared) != 1 {
		t.Errorf("after a reading, got %+v", d)
	}
}
