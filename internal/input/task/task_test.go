package task

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/wary/wary/internal/base/bad"
)

// The pendulum and the cart are checked against Gymnasium in package plant.

func TestFindSuggests(t *testing.T) {
	if _, err := Find("pendulem"); !bad.IsInput(err) || !strings.Contains(err.Error(), `did you mean "pendulum"`) {
		t.Errorf("got %v", err)
	}
}

// chance returns all that an episode leaves to chance.
func chance(s *Sim, seed uint64, action float64) []float64 {
	s.Reset(seed)
	draws := slices.Clone(s.Full())
	for range 100 {
		s.Step([]float64{action})
		draws = append(draws, s.Disturbance()...)
		draws = append(draws, math.Round(1e6*(s.Measured()[0]-s.Full()[0])))
	}
	return draws
}

func TestEpisodeDependsOnSeedAlone(t *testing.T) {
	for _, task := range tasks {
		used := task.NewSim()
		other := chance(used, 1, 1)
		want := chance(task.NewSim(), 2, 0)
		if !slices.Equal(chance(used, 2, 1), want) {
			t.Errorf("%s: an earlier episode or the actions changed the draws", task.Name)
		}
		if slices.Equal(other, want) {
			t.Errorf("%s: two seeds gave one episode", task.Name)
		}
	}
}

func TestStepAllocatesNothing(t *testing.T) {
	for _, task := range tasks {
		s, action := task.NewSim(), []float64{1}
		if n := testing.AllocsPerRun(100, func() { s.Step(action) }); n != 0 {
			t.Errorf("%s: %v allocations", task.Name, n)
		}
	}
}

func TestStartsFillTheirBox(t *testing.T) {
	for task, box := range map[*Task][][2]float64{
		&pendulum: {{-math.Pi, math.Pi}, {-1, 1}},
		&cartpole: {{-0.05, 0.05}, {-0.05, 0.05}, {-0.05, 0.05}, {-0.05, 0.05}},
		&swingup:  {{-0.1, 0.1}, {-0.1, 0.1}, {math.Pi - 0.1, math.Pi + 0.1}, {-0.1, 0.1}},
		&heater:   {{20, 30}, {20, 30}, {0, 0}, {0, 0}, {0, 0}},
	} {
		s := task.NewSim()
		for i, ends := range box {
			lo, hi := math.Inf(1), math.Inf(-1)
			for seed := range uint64(500) {
				s.Reset(seed)
				lo, hi = min(lo, s.Full()[i]), max(hi, s.Full()[i])
			}
			if lo < ends[0] || hi > ends[1] || hi-lo < 0.95*(ends[1]-ends[0]) {
				t.Errorf("%s: x[%d] starts in %g..%g, want %v", task.Name, i, lo, hi, ends)
			}
		}
	}
}

func TestHeaterDeadTime(t *testing.T) {
	x := []float64{15, 15, 0, 0, 0}
	heater.Step(x, []float64{100, 1})
	for step, want := range [][2]float64{{15, 15}, {15, 15}, {15, 37.5}, {15.45, 31.875}} {
		heater.Step(x, []float64{0, 1})
		if math.Abs(x[0]-want[0]) > 1e-12 || math.Abs(x[1]-want[1]) > 1e-12 {
			t.Errorf("step %d after a pulse: T, E = %v, want %v", step+1, x[:2], want)
		}
	}
}

func TestHeaterSteadyState(t *testing.T) {
	x := []float64{20, 20, 0, 0, 0}
	for range 2000 {
		heater.Step(x, []float64{50, 1.2})
	}
	if want := 15 + 0.02*0.9*50/(0.03*1.2); math.Abs(x[0]-want) > 1e-9 {
		t.Errorf("T settles at %g, want %g", x[0], want)
	}
}

func TestHeaterNoiseAndFlow(t *testing.T) {
	const steps = 4000
	s, squares := heater.NewSim(), 0.0
	for step := 1; step <= steps; step++ {
		before := s.Disturbance()[0]
		s.Step([]float64{50})
		if flow := s.Disturbance()[0]; (flow != before) != (step%40 == 0) || flow < 0.7 || flow > 1.3 {
			t.Fatalf("step %d: flow went from %g to %g", step, before, flow)
		}
		squares += math.Pow(s.Measured()[0]-s.Full()[0], 2)
	}
	if sd := math.Sqrt(squares / steps); math.Abs(sd-0.05) > 0.002 {
		t.Errorf("noise has a standard deviation of %g, want 0.05", sd)
	}
}

func TestSwingupSwingsAtItsNaturalFrequency(t *testing.T) {
	// Hanging, the pole swings at ω² = g / (l (4/3 - m/M)).
	x, omega := []float64{0, 0, math.Pi + 1e-3, 0}, math.Sqrt(9.8/(0.5*(4.0/3-0.1/1.1)))
	for range 8 {
		swingup.Step(x, []float64{0})
	}
	if want := -1e-3 * omega * math.Sin(omega*8*swingup.Period); math.Abs(x[3]/want-1) > 0.05 {
		t.Errorf("ω = %g after a quarter swing, want %g", x[3], want)
	}
}
