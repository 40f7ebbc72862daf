package process

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/wary/wary/internal/base/series"
)

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %.5g, want %.5g within %g", what, got, want, tolerance)
	}
}

// column returns one column of a log's first episode: a state, or after those an input.
func column(d *series.Data, c int) (values []float64) {
	for t := range d.Steps(0) {
		values = append(values, slices.Concat(d.State(0, t), d.Input(0, t))[c])
	}
	return values
}

func TestPlantsMatchTheirFiles(t *testing.T) {
	heldOut := 0
	for _, p := range All {
		prob := p.Problem()
		got := []int{len(p.Sensors), len(p.Drives), len(p.disturbances), len(p.Ambient), len(p.setpoints)}
		want := []int{len(prob.States), len(prob.Actions), len(prob.Disturbances), len(prob.Disturbances), len(prob.Setpoints)}
		if !slices.Equal(got, want) || !slices.Equal(p.Drives[0].MinSteps, prob.Actions[0].MinSteps) {
			t.Errorf("%s has %v variables, and its file %v, or their min_steps differ", p.Name, got, want)
		}
		if !slices.Contains(p.LogKinds(), p.Usual) || Find(p.Name) != p {
			t.Errorf("%s cannot be found, or lacks its usual log", p.Name)
		}
		if p.HeldOut {
			heldOut++
		}
	}
	if 2*heldOut != len(All) {
		t.Errorf("%d of %d plants are held out", heldOut, len(All))
	}
}

func TestRestIsAnEquilibrium(t *testing.T) {
	for _, p := range All {
		if p == House { // it has none, being on or off
			continue
		}
		x := slices.Clone(p.Rest)
		for range 500 {
			p.Step(x, p.RestInput(), make([]float64, len(p.Upsets)))
		}
		for i := range x {
			near(t, p.Name+"'s state", x[i], p.Rest[i], 0.02)
		}
	}
}

func TestResponsesAgainstClosedForms(t *testing.T) {
	lagged := func(steps, constant float64) float64 { return 1 - math.Pow(1-1/constant, steps) }
	// A tank settles where its outflow, which goes as the root of its level, equals its inflow.
	level := func(v1 float64) float64 { return math.Pow((0.43*3.14*v1+0.66*3.29*3.15)/0.071, 2) / (2 * 981) }
	// An hour's heat in a settled house all leaves through the walls.
	const heat = 2.5 * (3 + 0.06*3)
	for _, c := range []struct {
		plant                *Plant
		action, state, steps int
		want, tolerance      float64
	}{
		{Quad, 0, 0, 600, level(3.65) - level(3.15), 1e-3},
		{CSTR, 0, 1, 5, 1.48, 0.01}, // these two are from an independent simulation
		{CSTR, 0, 1, 20, 2.70, 0.03},
		{House, 0, 0, 8000, heat / 0.2, 1e-3},
		{Battery, 0, 0, 20, 20 * 0.25 * 0.95 * 0.5, 1e-9},
		{TwoDelays, 0, 0, 5, 0.4 * 3 * lagged(4, 5), 1e-9},
		{TwoDelays, 1, 1, 6, 0, 0},
		{TwoDelays, 1, 1, 20, 0.4 * 3 * lagged(14, 5), 1e-9},
		{TwoDelays, 1, 0, 20, 0, 0},
		{Level, 0, 0, 50, -0.04 * 8 * (50 - 2), 1e-6},
		{Paper, 0, 0, 18, 0, 0},
		{Paper, 0, 0, 30, 1.6 * 3 * lagged(12, 6), 1e-9},
		{Crane, 0, 0, 500, 0.4, 1e-5},
		{Column, 2, 0, 20, 0.1 * 5.88 * lagged(13, 13), 1e-9},
		{Drum, 0, 0, 100, 6 * (0.04*(100-1) - 0.3), 1e-6},
		{Exchanger, 0, 0, 24, 0, 0},
		{Exchanger, 0, 0, 400, 40 * math.Expm1(0.025*6), 1e-6},
		{Blend, 0, 1, 200, (23*77.5+30*15)/53 - 40, 1e-6},
		{Lab, 0, 2, 5, 0, 0},
		{Lab, 0, 2, 600, 2 * math.Expm1(-0.2*0.3*4), 1e-6},
		{Robot, 1, 4, 100, 8 * 0.4 / 3, 1e-9},
	} {
		near(t, c.plant.Name+"'s response", c.plant.Response(c.action, c.steps)[c.steps-1][c.state], c.want, c.tolerance)
	}
}

func TestEachPlantHasItsDifficulty(t *testing.T) {
	gains := func(p *Plant) *mat.Dense {
		g := mat.NewDense(len(p.Sensors), len(p.Drives), nil)
		for a := range p.Drives {
			g.SetCol(a, p.Response(a, 600)[599])
		}
		return g
	}
	near(t, "the column's condition number", mat.Cond(gains(Column), 2), 24, 1)
	if det := mat.Det(gains(Quad)); det >= 0 {
		t.Errorf("the tanks' gains have a determinant of %g, so they are minimum phase", det)
	}
	if first := Drum.Response(0, 3)[2][0]; first >= 0 {
		t.Errorf("the drum's level starts the right way, at %g", first)
	}
	swing := Crane.Response(0, 40)
	if swing[9][0] < 0.6 || swing[17][0] > 0.25 || swing[25][0] < 0.5 {
		t.Errorf("the crane's load does not swing about 0.4 every 16 steps: %.2f", swing)
	}
	if s := CSTR.Test(0, func(Reading) []float64 { return []float64{310} }); s.Excess < 50 {
		t.Errorf("the reactor does not run away with too little cooling: %+v", s)
	}
}

// The wanted figures are from independent simulations, with other noise.
func TestScoresUnderSimpleControllers(t *testing.T) {
	reactor := CSTR.Test(0, CSTR.Regulate(CSTR.Loops))
	near(t, "the reactor's error", reactor.Error, 0.1, 0.015)
	near(t, "the reactor's travel", reactor.Travel, 212, 20)

	tanks := Quad.Test(0, Quad.Regulate([]Loop{{Action: 1, Kp: 0.4, Ki: 0.01}, {State: 1, Kp: 0.4, Ki: 0.01}}))
	near(t, "the tanks' error", tanks.Error, 0.173, 0.02)
	near(t, "the tanks' travel", tanks.Travel, 43, 3)

	thermostat := House.Regulate(House.Loops)
	house := House.Test(0, func(r Reading) []float64 {
		r.Setpoint = [][]float64{{20.5}}
		return thermostat(r)
	})
	near(t, "the house's cost", house.Cost, 19.09, 1.5)
	if house.Runs == 0 || house.ShortRuns > 0 {
		t.Errorf("%d of the thermostat's %d runs are too short", house.ShortRuns, house.Runs)
	}
}

func TestScoreCountsShortRunsAndExcess(t *testing.T) {
	step := -1
	s := House.Test(0, func(Reading) []float64 { step++; return []float64{min(float64(step%4), 1)} })
	if s.Runs != 191 || s.ShortRuns != 190 { // three on and one off, after a long rest
		t.Errorf("%d of %d runs are short, want 190 of 191", s.ShortRuns, s.Runs)
	}
	s = Battery.Test(0, func(Reading) []float64 { return []float64{-5} })
	near(t, "the profit of emptying the battery", -s.Cost, 5*0.95*0.10, 1e-9)
	near(t, "its excess", s.Excess, 1, 1e-9)
}

func TestEveryControllerMeetsTheSameUpsets(t *testing.T) {
	a, b := Lab.Start(3), Lab.Start(3)
	for range 500 {
		a.Step([]float64{45})
		b.Step([]float64{55})
	}
	if !slices.Equal(a.upset, b.upset) || a.upset[0] == 0 {
		t.Errorf("the upsets are %v and %v", a.upset, b.upset)
	}
}

func TestLogsAreSeededAndInRange(t *testing.T) {
	for _, p := range All {
		prob := p.Problem()
		for _, kind := range p.LogKinds() {
			log := p.Log(kind, 1, 400)
			first := log.Episodes[0]
			if again := p.Log(kind, 1, 400).Episodes[0]; log.Len() != 400 || !reflect.DeepEqual(first.State, again.State) {
				t.Errorf("%s, %s: one seed gives two logs, or %d rows", p.Name, kind, log.Len())
			}
			if slices.Equal(first.State, p.Log(kind, 2, 400).Episodes[0].State) {
				t.Errorf("%s, %s: two seeds give one log", p.Name, kind)
			}
			for s, v := range prob.States {
				if x := column(log, s); v.Range != nil && !(slices.Min(x) >= v.Range[0] && slices.Max(x) <= v.Range[1]) {
					t.Errorf("%s, %s: %s leaves its range", p.Name, kind, v.Name)
				}
			}
		}
	}
}

// In a quiet log the action is the PI law's answer to the readings, and nothing else.
func TestWhatMovesTheLoggedAction(t *testing.T) {
	loop := CSTR.Loops[0]
	for kind, want := range map[LogKind]float64{Quiet: 0, Noisy: 0.1, Dither: 1} {
		log := CSTR.Log(kind, 0, 2000)
		rest, integral := column(log, 2), 0.0
		for i, reading := range column(log, 1) {
			integral += loop.Ki * (320 - reading)
			rest[i] -= loop.Kp*(320-reading) + integral
		}
		near(t, "the unexplained movement in the "+string(kind)+" log", stat.StdDev(rest, nil), want, 0.01)
	}
	log := Quad.Log(Together, 0, 500)
	near(t, "the correlation of the pumps", stat.Correlation(column(log, 2), column(log, 3), nil), 1, 1e-9)
}
