package wary_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

const ovenProblem = `
	step = 1
	reward = "-(next.T - next.target)^2 - 0.001*(Q - prev.Q)^2"
	state = [{name = "T"}]
	action = [{name = "Q", range = [0, 100], fallback = "T < 30 ? 100 : 0", safe = 10}]
	disturbance = [{name = "air"}]
	setpoint = [{name = "target", value = 45}]
	model = {members = 2, hidden = [8], history = 1}
	planner = {horizon = 8, population = 32}
	learn = {base = "random", base_steps = 100, retrain_every = 25, updates = 100}`

// An oven is a live plant with a noisy sensor, and the agent that it calls.
type oven struct {
	*subject
	dir       string
	set       []string
	rng       *rand.Rand
	seq       int64
	x, q, air float64
	heat      func(q float64) float64
}

func newOven(t *testing.T, set ...string) *oven {
	v := &oven{subject: &subject{t: t}, dir: t.TempDir(), rng: rand.New(rand.NewPCG(1, 2)), x: 25, air: 20, heat: func(q float64) float64 { return q }}
	v.restart(set...)
	return v
}

func (v *oven) restart(set ...string) {
	v.t.Helper()
	v.Close()
	v.set = append(v.set, set...)
	p, err := problem.Parse("oven", []byte(ovenProblem), v.set...)
	if err != nil {
		v.t.Fatal(err)
	}
	v.subject = agentFor(v.t, p, wary.Options{Dir: v.dir, Resume: true})
}

// run takes so many steps, with each observation spoiled unless spoil is nil.
func (v *oven) run(steps int, spoil func(*plant.Observation)) (all []wary.Decision) {
	v.t.Helper()
	for range steps {
		v.air += 0.1*v.rng.NormFloat64() - (v.air-20)/50
		o := plant.Observation{State: []float64{v.x + 0.05*v.rng.NormFloat64()}, Disturbance: [][]float64{{v.air}}, Seq: new(v.seq)}
		if spoil != nil {
			spoil(&o)
		}
		all = append(all, v.tell(o))
		v.seq, v.q = v.seq+1, all[len(all)-1].Action[0]
		v.x += (v.air + 0.6*v.heat(v.q) - v.x) / 15
	}
	return all
}

func (v *oven) tracks() {
	v.t.Helper()
	if d := v.run(1, nil)[0]; math.Abs(v.x-45) > 0.7 || d.Source != wary.Planner {
		v.t.Errorf("T is %.3g under %+v\n%s", v.x, d, &v.log)
	}
}

// learned counts the training rows that hold a value.
func (v *oven) learned(value float64) (rows int) {
	for _, e := range (*ensemble.Model)(v.Model()).Sample().Episodes {
		for _, x := range slices.Concat(e.State, e.Input) {
			if x == value {
				rows++
			}
		}
	}
	return rows
}

func reads(value float64) func(*plant.Observation) {
	return func(o *plant.Observation) { o.State[0] = value }
}

func firstFallback(all []wary.Decision) int {
	return slices.IndexFunc(all, func(d wary.Decision) bool { return d.Source == wary.Fallback })
}

func TestOneWildReadingIsNeitherActedOnNorLearned(t *testing.T) {
	for variable, spoil := range map[string]func(*plant.Observation){
		"T":   reads(-850),
		"air": func(o *plant.Observation) { o.Disturbance[0][0] = -850 },
		"Q":   func(o *plant.Observation) { o.Applied = []float64{-850} },
	} {
		v := newOven(t)
		for _, wait := range []int{30, 100} { // before the first fit, and after
			v.run(wait, nil)
			step := int(v.seq)
			d, next := v.run(1, spoil)[0], v.run(1, nil)[0]
			if len(d.Faults) != 1 || d.Faults[0].Variable != variable || d.Faults[0].Step != step || (d.Source == wary.Fallback) != (variable == "T") {
				t.Errorf("%s at step %d: %+v", variable, step, d)
			}
			if variable == "T" && d.Action[0] != 10 {
				t.Errorf("the fallback reads T, yet gave %v", d.Action)
			}
			if len(next.Faults) != 0 || len(next.Cleared) != 1 || *next.Cleared[0].Cleared != step+1 {
				t.Errorf("%s, a step later: %+v", variable, next)
			}
		}
		v.restart()
		v.run(30, nil)
		if v.tracks(); v.learned(-850) > 0 {
			t.Errorf("the wild %s was learned", variable)
		}
	}
}

func TestAFrozenSensorGetsTheFallbackAndTeachesNothing(t *testing.T) {
	v := newOven(t, "learn.retrain_every=5", "learn.updates=20")
	v.run(130, nil)
	var during []wary.Decision
	for range 30 {
		if during = append(during, v.run(1, reads(44))...); v.learned(44) > 1 { // the first is not yet a repeat
			t.Fatalf("%d steps in, a refit has learned the frozen rows", len(during))
		}
	}
	if at := firstFallback(during); at < 0 || at > 20 || during[29].Faults[0].Kind != wary.Frozen || v.q != 10 {
		t.Fatalf("the fallback came at step %d: %+v", at, during[29])
	}
	v.restart()
	if faults := v.Faults(); len(faults) == 0 || firstFallback(v.run(1, reads(44))) != 0 {
		t.Errorf("a restart forgot the fault: %+v", faults)
	}
	v.run(40, nil)
	if v.tracks(); v.learned(44) > 0 {
		t.Errorf("%d frozen rows came back with the restart", v.learned(44))
	}
}

func TestEachSensorThatFailsIsNamed(t *testing.T) {
	v := newOven(t, "action.Q.safe=default")
	v.run(20, nil)
	d, err := v.Step(t.Context(), plant.Observation{State: []float64{-9999}, Disturbance: [][]float64{{-9999}}})
	if !errors.Is(err, wary.ErrNoAction) || d.Action != nil || len(d.Faults) != 2 {
		t.Errorf("with no safe value: %+v, %v", d, err)
	}
	v.said("step 20: state T is -9999")
	v.said("step 20: disturbance air is -9999")
}

func TestADeadDisturbanceGetsTheFallbackInTheEnd(t *testing.T) {
	v := newOven(t)
	v.run(120, nil)
	if at := firstFallback(v.run(20, func(o *plant.Observation) { o.Disturbance[0] = []float64{-9999, -9999} })); at < 5 || math.Abs(v.x-45) > 20 {
		t.Errorf("the fallback came at step %d", at)
	}
	v.run(30, nil)
	v.run(10, func(o *plant.Observation) { o.Disturbance[0] = append(o.Disturbance[0], 20, -9999) })
	v.tracks()
	v.said("the forecast of disturbance air")
}

func TestARealJumpIsNotShutOut(t *testing.T) {
	for _, set := range [][]string{nil, {"action.Q.fallback=default", "action.Q.safe=default"}} {
		v := newOven(t, set...)
		v.run(120, nil)
		v.x += 40
		if all := v.run(6, nil); len(all[0].Faults) != 1 || len(all[5].Faults) != 0 || (firstFallback(all) == 0) != (set == nil) {
			t.Errorf("%v: %+v", set, all)
		}
		v.run(30, nil)
		v.tracks()
	}
}

func TestAChangeOfGain(t *testing.T) {
	v := newOven(t)
	v.run(150, nil)
	v.heat = func(q float64) float64 { return 1.4 * q }
	if at := firstFallback(v.run(100, nil)); at >= 0 {
		t.Errorf("a modest change brought the fallback at step %d", at)
	}
	v.said("predicting state T poorly")
	v.tracks()

	v = newOven(t)
	v.run(150, nil)
	v.heat = func(q float64) float64 { return 100 - q }
	if all := v.run(15, nil); firstFallback(all) < 0 || all[14].Faults[0].Kind != wary.Mismatch {
		t.Errorf("after the gain flipped: %+v", all[14])
	}
	v.run(300, nil)
	v.tracks()
	v.restart()
	v.run(60, nil)
	v.tracks()
}

func TestResumingScreensTheOldRows(t *testing.T) {
	v := newOven(t, "planner.kind=base")
	v.run(110, nil)
	v.Close()
	path := filepath.Join(v.dir, rundir.TransitionsFile)
	text, _ := os.ReadFile(path)
	lines := strings.Split(string(text), "\n")
	cells := strings.Split(lines[50], ",")
	cells[4] = "-9999" // as version 1 would have kept it
	lines[50] = strings.Join(cells, ",")
	if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o644); err != nil {
		t.Fatal(err)
	}
	v.restart("planner.kind=default")
	v.run(50, nil)
	if v.tracks(); v.learned(-9999) > 0 {
		t.Error("the row came back")
	}
}

func TestThePartingActionReadsNoFaultyValue(t *testing.T) {
	for _, c := range []struct {
		last    float64
		safe    string
		stopped []float64
	}{{3, "0", []float64{1}}, {-9999, "0", []float64{0}}, {math.NaN(), "0", []float64{0}}, {-9999, "default", nil}} {
		p := new(toy)
		p.report = func(o *plant.Observation) {
			if len(p.actions) == 5 {
				o.State[0] = c.last
			}
		}
		a := toyAgent(t, wary.Options{}, pushing("plant.episode_steps=5", "action.u.fallback=x < 50", "action.u.safe="+c.safe)...)
		if err := a.failure(t.Context(), p); !slices.Equal(p.stopped, c.stopped) || c.stopped == nil && err == nil {
			t.Errorf("%+v: the plant was left at %v; %v", c, p.stopped, err)
		}
	}
}

func TestARigIsSafeDuringTheFirstFitAndAfterAFailedOne(t *testing.T) {
	for _, background := range []string{"true", "false"} {
		p := new(toy)
		var parked []float64
		p.report = func(*plant.Observation) {
			if p.actions == nil {
				parked = p.stopped
			}
		}
		rig := []string{"plant.command=['rig']", "learn.background=" + background, "action.u.fallback=x < 50", "action.u.safe=-0.5"}
		if toyAgent(t, wary.Options{}, rig...).play(p, 1); !slices.Equal(parked, []float64{-0.5}) {
			t.Errorf("background %s: the planner's episode found the rig at %v", background, parked)
		}

		dir := t.TempDir()
		p = &toy{report: func(*plant.Observation) { os.Mkdir(filepath.Join(dir, rundir.ModelFile), 0o755) }} // so that no model can be saved
		a := toyAgent(t, wary.Options{Dir: dir}, "learn.background=false", "action.u.fallback=-0.5")
		if err := a.failure(t.Context(), p); err == nil || !slices.Equal(p.stopped, []float64{-0.5}) {
			t.Errorf("the run ended with %v, and the plant at %v", err, p.stopped)
		}
	}
}

func TestRunReportsFaultsAndHighNovelty(t *testing.T) {
	a, p := toyAgent(t, wary.Options{}, "action.u.fallback=0", "learn.retrain_every=0"), new(toy)
	if e := a.play(p, 1)[1]; e.Novelty == nil || e.NovelSteps != 0 || e.Faults != nil {
		t.Errorf("at home: %+v", e)
	}
	p.report = func(o *plant.Observation) {
		if p.actions == nil {
			p.x, o.State[0] = 40, 40
		} else if len(p.actions) == 30 {
			o.State[0] = -9999
		}
	}
	e := a.play(p, 2)[0]
	if *e.Novelty < 5 || e.NovelSteps < 5 || len(e.Faults) != 1 || e.Faults[0].Step != 30 || *e.Faults[0].Cleared != 31 {
		t.Errorf("far away: %+v", e)
	}
}

func TestADamagedModelNamesTheRemedy(t *testing.T) {
	v := newOven(t)
	v.run(110, nil)
	v.Close()
	path := filepath.Join(v.dir, rundir.ModelFile)
	if err := os.Truncate(path, 500); err != nil {
		t.Fatal(err)
	}
	p, _ := problem.Parse("oven", []byte(ovenProblem))
	_, err := wary.New(p, wary.Options{Dir: v.dir, Resume: true})
	wantError(t, err, "delete it and resume")
	os.Remove(path)
	v.restart()
	v.run(30, nil)
	v.tracks()
}

func TestOneWrongTimeDoesNotMoveTheSchedule(t *testing.T) {
	for name, c := range map[string]struct {
		numbered    bool
		times, want []float64
	}{
		"ahead":           {true, []float64{0, 1, 3602, 3, 4}, []float64{1, 1, 2, 2, 3}},
		"behind":          {true, []float64{0, 1, -3602, 3, 4}, []float64{1, 1, 2, 2, 3}},
		"with no seq":     {false, []float64{0, 1, 3602, 3, 4}, []float64{1, 1, 9, 2, 3}},
		"a missed period": {true, []float64{0, 1, 4, 5}, []float64{1, 1, 3, 3}},
		"a long pause":    {true, []float64{0, 1, 3602, 3603}, []float64{1, 1, 2, 9}},
	} {
		a := toyAgent(t, wary.Options{}, append(echoing, "step=1", "setpoint.target.schedule=[[0,1],[2,2],[4,3],[100,9]]")...)
		var got []float64
		for seq, time := range c.times {
			o := plant.Observation{State: []float64{0}, Time: &time}
			if c.numbered {
				o.Seq = new(int64(seq))
			}
			got = append(got, a.tell(o).Action[0])
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: the setpoints are %v, want %v", name, got, c.want)
		}
	}
}
