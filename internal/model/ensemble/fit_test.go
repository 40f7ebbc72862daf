package ensemble

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/input/process"
	"github.com/wary/wary/problem"
)

// tiny keeps a fit quick. These plants are nearly linear, so it loses nothing.
var tiny = []string{"model.hidden=[8]", "model.members=3"}

func fit(t testing.TB, p *problem.Problem, d *series.Data) *Model {
	t.Helper()
	m, err := Fit(t.Context(), p, d, Options{Pool: pool.New(1)})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// responses returns each member's response to the plant's own step test, so many steps on.
func responses(m *Model, plant *process.Plant, action, state, steps int) []float64 {
	rest := plant.Rest[:m.states]
	run := func(bump float64) Forecast {
		d, input := &series.Data{States: m.states, Inputs: m.inputs}, plant.RestInput()
		d.Begin(rest)
		d.Add(input, rest, 0, false)
		input[action] += bump
		for range steps {
			d.Add(input, rest, 0, false)
		}
		return m.Forecast(pool.New(1), d, []Row{{T: 1}}, steps)[0]
	}
	still, moved, changes := run(0), run(plant.Bump(action)), make([]float64, m.Members())
	for i := range changes {
		changes[i] = moved.Members[i][(steps-1)*m.states+state] - still.Members[i][(steps-1)*m.states+state]
	}
	return changes
}

func spread(values []float64) (m moments) {
	for _, v := range values {
		m.add(v)
	}
	return m
}

// Trained on rollouts, the model finds a quarter of the reactor's response.
func TestFeedbackDoesNotBiasTheResponse(t *testing.T) {
	const temperature = 1
	plant := process.CSTR
	p, d := plant.Problem(tiny...), plant.Log(process.Both, 1, 3000)
	fitted := fit(t, p, d.Last(2500))
	for name, m := range map[string]*Model{"a fit": fitted, "its refit": refit(t, p, d, fitted, Options{AtStep: 500}), "a first refit": refit(t, p, d, nil, Options{})} {
		for _, steps := range []int{5, 20} {
			truth := plant.Response(0, steps)[steps-1][temperature]
			near(t, fmt.Sprintf("after %s, the response at %d steps", name, steps), spread(responses(m, plant, 0, temperature, steps)).mean, truth, 0.25*truth)
		}
	}
}

// Dither says little about slow changes, which the controller cancels. Without the
// drift's root, some members' levels run off, or settle.
func TestEveryMemberKeepsTheSlopeOfAnIntegrator(t *testing.T) {
	plant := *process.Level
	plant.Drives = []process.Drive{{Rest: 50, Dither: 0.2}} // a step that stays inside the fence
	const steps = 80
	truth := plant.Response(0, steps)[steps-1][0]
	var squares moments
	for seed := range uint64(3) {
		for _, got := range responses(fit(t, plant.Problem(tiny...), process.Level.Log(process.Dither, seed, 2000)), &plant, 0, 0, steps) {
			squares.add(math.Pow(got/truth-1, 2))
		}
	}
	near(t, "the members' RMS error, as a share of the response", math.Sqrt(squares.mean), 0, 0.2)
}

func TestRolloutsStopWhereAControllerTakesOver(t *testing.T) {
	plant := process.CSTR
	open, closed := plant.Log(process.OpenLoop, 1, 2000), plant.Log(process.Dither, 1, 400)
	both := &series.Data{States: 2, Inputs: 1, Episodes: slices.Concat(open.Episodes, closed.Episodes)}
	for d, want := range map[*series.Data][2]int{open: {2000, 2000}, closed: {0, 0}, both: {1200, 2050}} {
		m := blank(plant.Problem(), Memory{Window: 4}, Training{})
		m.measure(d)
		starts := allStarts(d, 0)
		safe := m.regress(m.system(d, starts)).openLoop(pool.New(1), d, starts)
		if safe < want[0] || safe > want[1] {
			t.Errorf("%d of %d starts are called open loop, want %v", safe, len(starts), want)
		}
		withoutRollouts(starts, safe)
		for i, at := range starts {
			if at.end > at.t+1 && i+int(at.end-at.t) > safe {
				t.Fatalf("start %d rolls out past %d", i, safe)
			}
		}
	}
}

func TestDeadTimes(t *testing.T) {
	for _, c := range []struct {
		plant *process.Plant
		kind  process.LogKind
		want  []int
	}{
		{process.TwoDelays, process.OpenLoop, []int{1, 6}},
		{process.Paper, process.Dither, []int{18}},
		{process.CSTR, process.Both, []int{0}},
		{process.CSTR, process.Quiet, []int{0}},
	} {
		d, m := c.plant.Log(c.kind, 1, c.plant.Rows), blank(c.plant.Problem(), Memory{Window: 1}, Training{})
		m.measure(d)
		found := Memory{Delays: m.deadTimes(d)}
		for i, want := range c.want {
			if got := found.delay(i); got > want || got < want-2 { // the window makes up for a little too few
				t.Errorf("%s, %s: input %d has a dead time of %d, want %d", c.plant.Name, c.kind, i, got, want)
			}
		}
	}
}

func TestALinearPlantIsLearnedAsWellAsByLeastSquares(t *testing.T) {
	plant := process.TwoDelays
	m, test := fit(t, plant.Problem(tiny...), plant.Log(process.OpenLoop, 1, plant.Rows)), plant.Log(process.OpenLoop, 2, 300)
	var own, linear float64
	for row := 30; row < 280; row++ {
		a, b := m.Forecast(pool.New(1), test, []Row{{T: row}}, 20)[0].Mean, m.Baseline().Forecast(test, 0, row, 20)
		for s, truth := range test.State(0, row+20) {
			own, linear = own+math.Pow(a[38+s]-truth, 2), linear+math.Pow(b[38+s]-truth, 2)
		}
	}
	if ratio := math.Sqrt(own / linear); !(ratio < 1.5) {
		t.Errorf("its error is %.2f times the linear model's", ratio)
	}
}

// Two actions that always moved together show the sum of their effects, and no more.
func TestMembersDisagreeWhereTheDataIsSilent(t *testing.T) {
	plant, doubts := process.TwoDelays, map[process.LogKind]float64{}
	for _, kind := range []process.LogKind{process.OpenLoop, process.Together} {
		m := fit(t, plant.Problem(append(tiny, "model.history=8")...), plant.Log(kind, 1, 400))
		members := spread(responses(m, plant, 0, 0, 20))
		doubts[kind] = math.Sqrt(members.variance()) / plant.Response(0, 20)[19][0]
	}
	if doubts[process.OpenLoop] > 0.03 || doubts[process.Together] < 0.15 {
		t.Errorf("as a share of the response, the members' spread is %v", doubts)
	}
}

func TestStatedSignsAreKept(t *testing.T) {
	plant := process.CSTR
	for _, kind := range []process.LogKind{process.Noisy, process.Both} { // the first is silent, and the second says it raises
		for key, direction := range map[string]float64{"raises": 1, "lowers": -1} {
			p, d := plant.Problem(append(tiny, "action.Tc."+key+"=['T']")...), plant.Log(kind, 1, 600)
			m := fit(t, p, d)
			for _, m := range []*Model{m, refit(t, p, d, m, Options{Seed: 1})} {
				if got := responses(m, plant, 0, 1, 75); slices.ContainsFunc(got, func(r float64) bool { return direction*r < -0.01 }) {
					t.Errorf("%s, where the action %s T: the members' responses are %.3g", kind, key, got)
				}
			}
		}
	}
}

func TestSpikesAreLeftOut(t *testing.T) {
	p, test := rotor(t), spin(2, 1, 100)
	for name, spoil := range map[string]func(*series.Data){
		"a state":       func(d *series.Data) { d.State(0, 30)[1] = -9999 },
		"two in a row":  func(d *series.Data) { d.State(0, 30)[1], d.State(0, 31)[1] = 50, 60 },
		"both ends":     func(d *series.Data) { d.State(0, 0)[1], d.State(1, 100)[1] = 1e6, -40 },
		"a disturbance": func(d *series.Data) { d.Input(1, 7)[1] = -9999 },
		"an action":     func(d *series.Data) { d.Input(1, 50)[0] = 65535 },
	} {
		d := spin(1, 1, 100, 100)
		spoil(d)
		near(t, "with a spike in "+name+", the error", oneStepError(refit(t, p, d, nil, Options{}), test, 1), 0, 0.015)
	}
	jumped := spin(1, 1, 200)
	for row := 90; row <= 200; row++ {
		jumped.State(0, row)[1] += 50
	}
	if tame := withoutWildRows(p, jumped); tame.Len() != 200 {
		t.Errorf("a lasting jump left %d transitions of 200", tame.Len())
	}
}

func TestTraceEqualsFiltering(t *testing.T) {
	d := spin(1, 1, 90, 5)
	for _, memory := range memories {
		m := untrained(t, d, memory)
		b := batch{Model: m, rows: kernel.Lanes, x: kernel.Make(m.width() * kernel.Lanes), z: kernel.Make(m.states * kernel.Lanes)}
		m.trace(d)
		for _, at := range allStarts(d, 0) {
			b.loadStart(0, d, at)
			b.load(1, at.window(d), int(at.t))
			for line := range slices.Chunk(b.x, b.rows) {
				near(t, fmt.Sprintf("with %v, a feature at %v", memory, at), float64(line[0]), float64(line[1]), 1e-5)
			}
		}
	}
}
