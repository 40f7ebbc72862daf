package screen

import (
	"math"
	"math/rand/v2"
	"testing"
)

// wave is a noisy temperature that swings slowly about 40.
func wave(rng *rand.Rand, t int) float64 {
	return 40 + 10*math.Sin(float64(t)/20) + 0.05*rng.NormFloat64()
}

// setAside returns the steps whose readings are faulty when they come.
func setAside(v Variable, steps int, reading func(t int) float64, expected func(t int) []Expectation) (faulty []int, last Verdict) {
	s := New([]Variable{v})
	for t := range steps {
		var e []Expectation
		if expected != nil {
			e = expected(t)
		}
		if s.Read([]float64{reading(t)}, 1, e); s.Verdict(0).Kind != "" {
			faulty = append(faulty, t)
		}
	}
	return faulty, s.Verdict(0)
}

func TestFaults(t *testing.T) {
	const steps = 400
	once := func(at int, bad float64) func(int, float64) float64 {
		return func(t int, v float64) float64 {
			if t == at {
				return bad
			}
			return v
		}
	}
	from := func(at int, change func(float64) float64) func(int, float64) float64 {
		return func(t int, v float64) float64 {
			if t >= at {
				return change(v)
			}
			return v
		}
	}
	stuck := func(v float64) func(float64) float64 { return func(float64) float64 { return v } }
	state := Variable{Role: State}
	for name, c := range map[string]struct {
		variable    Variable
		spoil       func(t int, v float64) float64
		first, last int // set aside; -1 for none
		kind        Kind
	}{
		"a marker at the very start":   {state, once(0, -9999), 0, 0, ""},
		"a wild value soon after":      {state, once(4, 3000), 4, 4, ""},
		"a dropout inside the range":   {Variable{Role: State, Range: []float64{0, 150}}, once(5, 0), 5, 5, ""},
		"a spike":                      {state, once(100, 65), 100, 100, ""},
		"a spike in a disturbance":     {Variable{Role: Disturbance}, once(100, 65), 100, 100, ""},
		"a marker in an action":        {Variable{Role: Action}, once(100, -9999), 100, 100, ""},
		"an action anywhere in range":  {Variable{Role: Action, Range: []float64{0, 5000}}, once(100, 5000), -1, -1, ""},
		"out of range for good":        {Variable{Role: State, Range: []float64{0, 60}}, from(100, func(v float64) float64 { return v + 50 }), 100, 399, Impossible},
		"a marker for good":            {state, from(100, stuck(-9999)), 100, 399, Implausible},
		"dead at zero":                 {state, from(100, stuck(0)), 100, 399, Frozen},
		"dead at full scale":           {state, from(100, stuck(850)), 100, 399, Frozen},
		"frozen":                       {state, from(125, stuck(39.5)), 139, 399, Frozen},
		"frozen, as the user defines":  {Variable{Role: State, StuckAfter: new(5)}, from(125, stuck(39.5)), 129, 399, Frozen},
		"allowed to rest":              {Variable{Role: State, StuckAfter: new(0)}, from(125, stuck(39.5)), -1, -1, ""},
		"a real jump":                  {state, from(125, func(v float64) float64 { return v + 30 }), 125, 126, ""},
		"a real step in a disturbance": {Variable{Role: Disturbance}, from(125, func(v float64) float64 { return v + 30 }), 125, 125, ""},
		"a full tank":                  {state, func(_ int, v float64) float64 { return min(v+5, 50) }, -1, -1, ""},
		"a sensor at its range's end":  {Variable{Role: State, Range: []float64{0, 44.4}}, func(_ int, v float64) float64 { return min(v, 44.4) }, -1, -1, ""},
		"an angle that wraps":          {Variable{Role: State, Angle: true}, func(_ int, v float64) float64 { return math.Remainder(v/3, 2*math.Pi) }, -1, -1, ""},
	} {
		rng := rand.New(rand.NewPCG(1, 2))
		faulty, end := setAside(c.variable, steps, func(t int) float64 { return c.spoil(t, wave(rng, t)) }, nil)
		first, last := -1, -1
		if faulty != nil {
			first, last = faulty[0], faulty[len(faulty)-1]
		}
		if first != c.first || last != c.last || faulty != nil && len(faulty) != last-first+1 || end.Kind != c.kind {
			t.Errorf("%s: set aside %d from %d to %d, ending %q; want %d to %d, ending %q", name, len(faulty), first, last, end.Kind, c.first, c.last, c.kind)
		}
	}
}

func TestASpikeThatSlipsThroughDoesNotHideTheNext(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	faulty, _ := setAside(Variable{Role: State}, 200, func(t int) float64 {
		if t == 3 || t == 100 {
			return 90
		}
		return wave(rng, t)
	}, nil)
	if len(faulty) != 1 || faulty[0] != 100 {
		t.Errorf("set aside %v", faulty)
	}
}

func TestAStateMayJumpWhenAnActionFirstDoes(t *testing.T) {
	for _, gain := range []float64{0, 1} { // with none, nothing explains the jump
		rng, s := rand.New(rand.NewPCG(1, 2)), New([]Variable{{Role: State}, {Role: Action}})
		for t := range 51 {
			u := float64(t / 50 * 5)
			s.Read([]float64{u + 0.01*rng.NormFloat64(), gain * u}, 1, nil)
		}
		if got := s.Verdict(0).Kind; (got == "") != (gain == 1) {
			t.Errorf("with an action of %g, the verdict is %q", 5*gain, got)
		}
	}
}

// Whatever its noise, a sensor that rounds is not at fault as it wanders and rests.
func TestACoarseSensorAtRestIsNotFrozen(t *testing.T) {
	for _, noise := range []float64{0, 0.05, 0.2, 0.4, 0.6, 1, 2} {
		for seed := range uint64(5) {
			rng, x, target := rand.New(rand.NewPCG(seed, 3)), 43.0, 43.0
			faulty, _ := setAside(Variable{Role: State}, 20_000, func(t int) float64 {
				if t%500 == 0 {
					target = 30 + 30*rng.Float64()
				}
				x += (target - x) / 20
				return math.Round(x + noise*rng.NormFloat64())
			}, func(int) []Expectation { // a model with a steady error
				return []Expectation{{Change: (target-x)/20 + 0.1, Deviation: 0.3 + noise}}
			})
			if faulty != nil {
				t.Errorf("noise %g, seed %d: set aside %d rows from %d", noise, seed, len(faulty), faulty[0])
			}
		}
	}
}

func TestAModelFindsWhatTheReadingsCannot(t *testing.T) {
	moving := func(t int) []Expectation { return []Expectation{{Change: float64(min(t/100, 1)), Deviation: 0.3}} }
	coarse := func(t int) float64 { return 30 + math.Abs(float64(min(t, 80)%34-17)) }
	if faulty, end := setAside(Variable{Role: State}, 200, coarse, moving); len(faulty) < 85 || faulty[0] < 100 || end.Kind != Frozen {
		t.Errorf("a coarse sensor that stays at rest when it is driven: set aside %v", faulty)
	}

	rng := rand.New(rand.NewPCG(1, 2))
	unplugged := func(t int) float64 {
		if t >= 100 {
			return 0.05 * rng.NormFloat64()
		}
		return wave(rng, t)
	}
	if faulty, end := setAside(Variable{Role: State}, 400, unplugged, moving); len(faulty) != 300 || end.Kind != Frozen {
		t.Errorf("a dead sensor with noise: set aside %d rows, ending %q", len(faulty), end.Kind)
	}
}

func TestVerdictsReachBack(t *testing.T) {
	rng, s := rand.New(rand.NewPCG(1, 2)), New([]Variable{{Role: State}})
	var sum Verdict
	for t := range 200 {
		v := wave(rng, t)
		if t >= 60 && t < 90 {
			v = 41
		} else if t >= 125 {
			v += 30
		}
		s.Read([]float64{v}, 1, nil)
		sum.Condemned, sum.Pardoned = sum.Condemned+s.Verdict(0).Condemned, sum.Pardoned+s.Verdict(0).Pardoned
		if t == 70 && s.InDoubt() != 11 {
			sum.Kind = "not in doubt"
		}
	}
	if want := (Verdict{Condemned: 14, Pardoned: 2}); sum != want {
		t.Errorf("got %+v, want %+v", sum, want)
	}
}

func TestPeriods(t *testing.T) {
	for elapsed, want := range map[float64]int{-5: 0, 0.2: 0, 0.4: 1, 1.7: 1, 1.8: 2, 7.2: 7, 1e300: 1 << 30} {
		if got := Periods(elapsed); got != want {
			t.Errorf("%g periods count as %d, want %d", elapsed, got, want)
		}
	}
}

func TestAPositionMayBeginAnywhere(t *testing.T) {
	for _, roams := range []bool{true, false} {
		rng, s := rand.New(rand.NewPCG(1, 2)), New([]Variable{{Role: State, Roams: roams}})
		faulty := func(v float64) bool {
			s.Read([]float64{v}, 1, nil)
			return s.Verdict(0).Kind != ""
		}
		for step := range 100 {
			faulty(wave(rng, step) - 40)
		}
		if s.Restart(); faulty(5e6) == roams {
			t.Fatalf("where Roams is %t, a start far away is %q", roams, s.Verdict(0).Kind)
		}
		for step := 1; roams && step < 100; step++ {
			if faulty(5e6 + wave(rng, step) - 40) {
				t.Fatalf("step %d: %s", step, s.Describe(0))
			}
		}
		if !faulty(6e6) {
			t.Errorf("where Roams is %t, a leap within an episode passes", roams)
		}
	}
}
