package effect

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/input/process"
	"github.com/wary/wary/problem"
)

// summary returns for each action Seen if any state answers it, or else its cause.
func summary(s *Study) (findings []Finding) {
	for _, f := range s.Findings {
		if findings = append(findings, f[0]); slices.Contains(f, Seen) {
			findings[len(findings)-1] = Seen
		}
	}
	return findings
}

func TestEveryKindOfLogOfTheSuite(t *testing.T) {
	for _, plant := range process.All {
		for _, kind := range plant.LogKinds() {
			study := Examine(plant.Problem(), plant.Log(kind, 1, plant.Rows), FewestSteps)
			if open := kind == process.OpenLoop || kind == process.Together; open && study.Closed || kind == process.Quiet && !study.Closed {
				t.Errorf("%s, %s: closed is %t", plant.Name, kind, study.Closed)
			}
			findings := summary(study)
			for a, f := range findings {
				right := f == Seen
				switch kind {
				case process.Quiet, process.Noisy:
					right = f == Feedback || f == Faint
				case process.Together:
					right = a < 2 && f == Tied || a >= 2 && f == Seen
				}
				if !right {
					t.Errorf("%s, %s: %v", plant.Name, kind, findings)
				}
			}
		}
	}
}

// A loop is a lag with a dead time, a wandering load and a noisy sensor.
type loop struct {
	rows, delay int
	act         func(t int, y float64, rng *rand.Rand) float64
}

func (l loop) log() *series.Data {
	d, rng := &series.Data{States: 1, Inputs: 1}, rand.New(rand.NewPCG(1, 2))
	var x, load, y float64
	pipe := make([]float64, l.delay)
	d.Begin([]float64{y})
	for t := range l.rows {
		u := l.act(t, y, rng)
		pipe = append(pipe, u)
		load = 0.95*load + 0.03*rng.NormFloat64()
		x += 0.2 * (pipe[t] + load - x)
		y = x + 0.02*rng.NormFloat64()
		d.Add([]float64{u}, []float64{y}, 0, false)
	}
	return d
}

type policy = func(t int, y float64, rng *rand.Rand) float64

// pid returns a controller with a filtered derivative, for a setpoint that depends on the step.
func pid(gain float64, setpoint func(t int) float64) policy {
	var integral, slope, last float64
	return func(t int, y float64, _ *rand.Rand) float64 {
		e := setpoint(t) - y
		integral, slope, last = integral+0.15*e, 0.6*slope+0.4*(y-last), y
		return gain * (e + integral - slope)
	}
}

func zero(int) float64 { return 0 }

func plus(a, b policy) policy {
	return func(t int, y float64, rng *rand.Rand) float64 { return a(t, y, rng) + b(t, y, rng) }
}

func coin(size float64) policy {
	return func(_ int, _ float64, rng *rand.Rand) float64 { return size * float64(2*rng.IntN(2)-1) }
}

func timed(u func(t float64) float64) policy {
	return func(t int, _ float64, _ *rand.Rand) float64 { return u(float64(t)) }
}

func smithPredictor(delay int) policy {
	control, model := pid(1, zero), make([]float64, delay+1)
	return func(t int, y float64, rng *rand.Rand) float64 {
		now := model[len(model)-1]
		u := control(t, y+now-model[t], rng)
		model = append(model, now+0.2*(u-now))
		return u
	}
}

func thermostat() policy {
	u := 1.0
	return func(_ int, y float64, _ *rand.Rand) float64 {
		if y*u > 0.2 {
			u = -u
		}
		return u
	}
}

func saturating(limit float64) policy {
	return func(_ int, y float64, _ *rand.Rand) float64 { return min(max(-4*y, -limit), limit) }
}

// coarser keeps every so many rows, with the actions sampled or averaged.
func coarser(d *series.Data, every int, average bool) *series.Data {
	coarse := &series.Data{States: 1, Inputs: 1}
	coarse.Begin(d.State(0, 0))
	for t := 0; t+every <= d.Steps(0); t += every {
		u := d.Input(0, t)[0]
		for i := 1; average && i < every; i++ {
			u += (d.Input(0, t+i)[0] - u) / float64(i+1)
		}
		coarse.Add([]float64{u}, d.State(0, t+every), 0, false)
	}
	return coarse
}

func change(values []float64, to func(float64) float64) {
	for i, v := range values {
		values[i] = to(v)
	}
}

func variables(states, actions int) *problem.Problem {
	p := &problem.Problem{States: make([]problem.State, states), Actions: make([]problem.Action, actions)}
	for i := range p.States {
		p.States[i].Name = string(rune('x' + i))
	}
	for i := range p.Actions {
		p.Actions[i] = problem.Action{Name: string(rune('a' + i)), Range: []float64{-2, 2}}
	}
	return p
}

func TestControllersAndLoggers(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	quiet := func() *series.Data { return loop{4000, 1, pid(1, zero)}.log() }
	noisy, rounded, gappy, glitchy := quiet(), quiet(), quiet(), quiet()
	glitchy.State(0, 900)[0], glitchy.State(0, 2700)[0] = 3, -1
	change(noisy.Episodes[0].Input, func(u float64) float64 { return u + 0.1*rng.NormFloat64() })
	change(rounded.Episodes[0].State, func(y float64) float64 { return math.Round(20*y) / 20 })
	var pieces []series.Episode
	for from := 0; from < 3900; from += 100 {
		pieces = append(pieces, gappy.Slice(0, from, from+80))
	}
	gappy.Episodes = pieces
	// A sluggish controller follows a large load over much of the range, under much noise.
	control, load, x := pid(0.2, zero), 0.0, 0.0
	swinging := simulate(1, 1, 4000, func(y, u []float64, rng *rand.Rand) {
		action := control(0, y[0], rng)
		load = 0.999*load + 0.03*rng.NormFloat64()
		x += 0.2 * (action + load - x)
		y[0], u[0] = x+0.01*rng.NormFloat64(), action+0.15*rng.NormFloat64()
	})
	once := func(t int) float64 { return float64(t / 120_000) }

	for name, c := range map[string]struct {
		log  *series.Data
		want bool
	}{
		"PID":                    {quiet(), false},
		"noise on the action":    {noisy, false},
		"rounded states":         {rounded, false},
		"wild readings":          {glitchy, false},
		"a large load":           {swinging, false},
		"gaps":                   {gappy, false},
		"every third row":        {coarser(quiet(), 3, false), false},
		"averaged actions":       {coarser(quiet(), 4, true), false},
		"a Smith predictor":      {loop{4000, 12, smithPredictor(12)}.log(), false},
		"no movement":            {loop{500, 0, timed(func(float64) float64 { return 1 })}.log(), false},
		"dither":                 {loop{1000, 1, plus(pid(1, zero), coin(0.1))}.log(), true},
		"a dead time of 60":      {loop{3000, 60, plus(pid(0.05, zero), coin(0.3))}.log(), true},
		"one step in a long log": {loop{150_000, 1, pid(1, once)}.log(), true},
		"a thermostat":           {loop{1000, 1, thermostat()}.log(), true},
		"saturation":             {loop{4000, 0, saturating(0.1)}.log(), true},
		"a square wave":          {loop{1000, 3, timed(func(t float64) float64 { return math.Copysign(0.3, math.Sin(t/3.2)) })}.log(), true},
		"three slow sines":       {loop{1000, 3, timed(func(t float64) float64 { return 0.2 * (math.Sin(t/7) + math.Sin(t/19) + math.Sin(t/45)) })}.log(), true},
		"one bump":               {loop{200, 3, timed(func(t float64) float64 { return 0.5 * math.Floor(t/110) })}.log(), true},
	} {
		if f := Examine(variables(1, 1), c.log, FewestSteps).Findings[0][0]; c.want && f != Seen || !c.want && !f.Unidentified() {
			t.Errorf("%s: %s", name, f)
		}
	}
}

// simulate records a plant from rest, which gives its inputs and moves its states.
func simulate(states, inputs, rows int, step func(x, u []float64, rng *rand.Rand)) *series.Data {
	d, rng := &series.Data{States: states, Inputs: inputs}, rand.New(rand.NewPCG(5, 6))
	x, u := make([]float64, states), make([]float64, inputs)
	d.Begin(x)
	for range rows {
		step(x, u, rng)
		d.Add(u, x, 0, false)
	}
	return d
}

func TestEffectsByState(t *testing.T) {
	// a pushes x along a heading y that turns by itself. b drives z. c does nothing.
	p := variables(3, 3)
	p.States[1].Angle = true
	d := simulate(3, 3, 1500, func(x, u []float64, rng *rand.Rand) {
		for i := range u {
			u[i] = 2*rng.Float64() - 1
		}
		x[0] += u[0]*math.Cos(x[1]) - 0.1*x[0] + 0.1*rng.NormFloat64()
		x[1] = math.Remainder(x[1]+0.3+0.1*rng.NormFloat64(), 2*math.Pi)
		x[2] += u[1] - 0.1*x[2] + 0.1*rng.NormFloat64()
	})
	got := Examine(p, d, FewestSteps).Findings
	want := [][]Finding{{Seen, NoneSeen, NoneSeen}, {NoneSeen, NoneSeen, Seen}, {NoneSeen, NoneSeen, NoneSeen}}
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestNoiseDoesNotUntieTwoActions(t *testing.T) {
	level := 0.0
	d := simulate(1, 3, 3000, func(x, u []float64, rng *rand.Rand) {
		if rng.IntN(10) == 0 {
			level = 2*rng.Float64() - 1
		}
		u[0], u[1], u[2] = level+0.05*rng.NormFloat64(), rng.Float64(), -level+0.05*rng.NormFloat64()
		x[0] += level + u[1] - 0.2*x[0] + 0.02*rng.NormFloat64()
	})
	if s := Examine(variables(1, 3), d, FewestSteps); !slices.Equal(summary(s), []Finding{Tied, Seen, Tied}) || s.Partner[0] != 2 {
		t.Errorf("%v, with partners %v", s.Findings, s.Partner)
	}
}

func TestTinyAndWildLogs(t *testing.T) {
	for rows := 1; rows < 40; rows++ {
		for _, size := range []float64{0, 1e-300, 1, 1e30} {
			d := simulate(2, 2, rows, func(x, u []float64, rng *rand.Rand) {
				u[0], u[1], x[0] = size*rng.Float64(), float64(rng.IntN(2)), size*rng.Float64()
			})
			if f := Examine(variables(2, 2), d, FewestSteps).Findings; rows < 10 && f[1][0] != Untested {
				t.Errorf("%d rows of size %g: %v", rows, size, f)
			}
		}
	}
}

// The standard errors are checked against the scatter of the estimates about the truth.
func TestLinearResponsesUnderFeedback(t *testing.T) {
	plant, inside, all := process.Level, 0, 0
	truth := plant.Response(0, FewestSteps)
	for seed := range uint64(20) {
		response, deviation := Examine(plant.Problem(), plant.Log(process.Dither, seed, 1000), FewestSteps).Linear.Curve(0, 0)
		for _, k := range []int{4, 19} {
			want := truth[k][0] / plant.Bump(0)
			if all++; math.Abs(response[k]-want) < 1.645*deviation[k] {
				inside++
			}
			if deviation[k] > 0.1*math.Abs(want) {
				t.Errorf("seed %d, step %d: %.3f ± %.3f, where the truth is %.3f", seed, k+1, response[k], deviation[k], want)
			}
		}
	}
	if inside < all*3/4 || inside == all {
		t.Errorf("the 90%% interval held the truth %d times in %d", inside, all)
	}
}
