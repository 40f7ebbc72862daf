package wary_test

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wary/wary"
	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

const cartProblem = `
	step = 0.1
	reward = "-(next.x - target)^2 - 0.05*next.v^2 - 0.01*(u - prev.u)^2"
	state = [
		{name = "x", rate = "v", range = [-5, 5]},
		{name = "v", rate = "u + wind", measured = "never", start = 0},
		{name = "wind", rate = "0", measured = "never", start = 0},
	]
	action = [{name = "u", range = [-2, 2], fallback = 0}]
	setpoint = [{name = "target", value = 1}]
	model = {members = 2}
	planner = {horizon = 20}
	learn = {background = false}`

// A cart has no friction, and a sensor of its position alone.
type cart struct {
	x, v, wind, noise float64
	steps             int64
	rng               *rand.Rand
}

// drive returns the last decision, and the mean errors of the position and of the speed's estimate.
func (c *cart) drive(s *subject, steps int) (d wary.Decision, miss, speedMiss float64) {
	s.t.Helper()
	for range steps {
		c.steps++
		if d = s.tell(plant.Observation{Seq: &c.steps, State: []float64{c.x + c.noise*c.rng.NormFloat64(), math.NaN(), math.NaN()}}); d.Source != wary.Planner {
			s.t.Fatalf("at step %d: %s", c.steps, d.Reason)
		}
		miss, speedMiss = miss+math.Abs(c.x-1)/float64(steps), speedMiss+math.Abs(d.Estimate[1]-c.v)/float64(steps)
		push := d.Action[0] + c.wind
		c.x, c.v = c.x+0.1*c.v+0.005*push, c.v+0.1*push
	}
	return d, miss, speedMiss
}

func parsed(t *testing.T, text string, set ...string) *problem.Problem {
	t.Helper()
	p, err := problem.Parse(t.Name(), []byte(text), set...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestStatesThatAreNeverMeasured(t *testing.T) {
	for _, c := range []struct {
		name  string
		noise float64
		named bool
		set   []string
	}{
		{"a named load", 0.02, true, nil},
		{"with no fit", 0.02, true, []string{"learn.retrain_every=0"}},
		{"a load that no equation has", 0.02, false, []string{`state.v.rate="u"`}},
		{"the same on an exact sensor", 0, false, []string{`state.v.rate="u"`}},
	} {
		t.Run(c.name, func(t *testing.T) {
			p, options := parsed(t, cartProblem, c.set...), wary.Options{Dir: t.TempDir()}
			s, cart := agentFor(t, p, options), &cart{v: 0.5, noise: c.noise, rng: rand.New(rand.NewPCG(1, 2))}
			cart.drive(s, 40)
			// Differences of the readings would be off by 0.23.
			if _, miss, speedMiss := cart.drive(s, 30); miss > 0.03 || speedMiss > 0.04 {
				t.Errorf("the position is off by %.3f, and the speed's estimate by %.3f", miss, speedMiss)
			}
			cart.wind = 0.6
			cart.drive(s, 70)
			s.Close()
			options.Resume = true
			s = agentFor(t, p, options)
			d, miss, speedMiss := cart.drive(s, 20)
			if miss > 0.03 || speedMiss > 0.1 || c.named && math.Abs(d.Estimate[2]-cart.wind) > 0.15 {
				t.Errorf("under the load and resumed, the position is off by %.3f and the speed by %.3f, with estimates of %.3f", miss, speedMiss, d.Estimate)
			}
		})
	}
}

// The log has no load, and the results are few and late.
func TestALoadThatTheLogNeverShowed(t *testing.T) {
	const file = `
		reward = "-(next.x - 2)^2 - 0.1*(u - prev.u)^2"
		parameter = [{name = "leak", range = [0, 1]}, {name = "gain", range = [0, 3]}]
		state = [
			{name = "x", next = "x + gain*u - leak*x + load", measured = "sometimes"},
			{name = "load", next = "load", measured = "never", start = 0},
		]
		action = [{name = "u", range = [-1, 1], fallback = 0}]
		planner = {horizon = 10}
		learn = {retrain_every = 0}`
	const every, age = 5, 3
	for _, named := range []bool{true, false} {
		p := parsed(t, file)
		if !named {
			p.States[0].Next = "x + gain*u - leak*x"
		}
		rng, rows, x, u := rand.New(rand.NewPCG(1, 2)), make([]dynamics.Row, 400), 0.0, 0.0
		for i := range rows {
			if i%9 == 0 {
				u = 2*rng.Float64() - 1
			}
			if rows[i] = (dynamics.Row{State: []float64{math.NaN(), math.NaN()}, Action: []float64{u}}); i%every == 0 {
				rows[i].State[0] = x + 0.02*rng.NormFloat64()
			}
			x = 0.9*x + 0.5*u
		}
		m, err := dynamics.Fit(t.Context(), p, [][]dynamics.Row{rows}, dynamics.Options{Workers: 1})
		if err != nil {
			t.Fatal(err)
		}
		dir := t.TempDir()
		s, past := agentFor(t, p, wary.Options{Model: m, Dir: dir}), []float64{0}
		var d wary.Decision
		for step := range 150 {
			seen, load := plant.Observation{State: []float64{math.NaN(), math.NaN()}, Age: []int{age, 0}}, 0.0
			if step%every == age {
				seen.State[0] = past[step-age] + 0.02*rng.NormFloat64()
			}
			if d = s.tell(seen); step >= 50 {
				load = -0.1
			}
			past = append(past, 0.9*past[step]+0.5*d.Action[0]+load)
		}
		if x = past[150]; math.Abs(x-2) > 0.05 || named && math.Abs(d.Estimate[1]+0.1) > 0.02 || strings.Contains(s.log.String(), "reward") {
			t.Errorf("named %t: it ends at %.3f, with estimates of %.3f\n%s", named, x, d.Estimate, &s.log)
		}
		s.Close()
		text, _ := os.ReadFile(filepath.Join(dir, "transitions.csv"))
		lines := strings.Split(strings.TrimSpace(string(text)), "\n")
		cell := strings.Split(lines[len(lines)-1], ",")[slices.Index(strings.Split(lines[0], ","), "x.estimate")]
		if recorded, _ := strconv.ParseFloat(cell, 64); math.Abs(recorded-x) > 0.05 {
			t.Errorf("named %t: the last row has an estimate of %s for %.3f", named, cell, x)
		}
	}
}

// No reading says anything of a charge that is only counted.
func TestACountSurvivesAResume(t *testing.T) {
	p := parsed(t, `
		reward = "-(next.x - 1)^2"
		state = [{name = "x", next = "0.5*x + u"}, {name = "charge", next = "charge + u", measured = "never", start = 100}]
		action = [{name = "u", range = [-1, 1]}]
		planner = {kind = "icem", horizon = 2, population = 16, iterations = 1}
		model = {members = 2}
		learn = {background = false}`)
	options, x, charge := wary.Options{Dir: t.TempDir(), Resume: true}, 0.0, 100.0
	s := agentFor(t, p, options)
	for step := range int64(560) { // more rows than the estimator keeps
		if step == 550 {
			s.Close()
			s = agentFor(t, p, options)
		}
		d := s.tell(plant.Observation{Seq: &step, State: []float64{x, math.NaN()}})
		if math.Abs(d.Estimate[1]-charge) > 0.01 {
			t.Fatalf("at step %d the estimate is %g for %g", step, d.Estimate[1], charge)
		}
		x, charge = 0.5*x+d.Action[0], charge+d.Action[0]
	}
}

func TestTheSensorOfAKnownStateIsFiltered(t *testing.T) {
	const noise = 0.1
	s := agentFor(t, parsed(t, `
		reward = "-(next.x - 2)^2"
		state = [{name = "x", next = "0.9*x + u"}]
		action = [{name = "u", range = [-1, 1]}]
		planner = {horizon = 8}
		learn = {background = false}`), wary.Options{})
	rng, x, load := rand.New(rand.NewPCG(1, 2)), 0.0, 0.0
	drive := func(steps int) (d wary.Decision, mean, rms float64) {
		for range steps {
			d = s.tell(plant.Observation{State: []float64{x + noise*rng.NormFloat64()}})
			x = 0.9*x + d.Action[0] + load
			mean, rms = mean+(x-2)/float64(steps), rms+(x-2)*(x-2)/float64(steps)
		}
		return d, mean, math.Sqrt(rms)
	}
	drive(10)
	_, _, raw := drive(40) // until the first fit has measured the noise
	drive(60)
	if _, _, filtered := drive(40); filtered > raw/2 {
		t.Errorf("the plant strays by %.3f, and by %.3f with no filter", filtered, raw)
	}
	load = -0.2
	drive(60)
	if _, mean, _ := drive(100); math.Abs(mean) > 0.04 {
		t.Errorf("a load leaves an offset of %.3f", mean)
	}
	x += 15 * noise
	knocked := x
	if d, _, _ := drive(1); d.Estimate == nil || math.Abs(d.Estimate[0]-knocked) > 7*noise {
		t.Errorf("knocked to %.2f, the estimate is %.2f", knocked, d.Estimate)
	}
}
