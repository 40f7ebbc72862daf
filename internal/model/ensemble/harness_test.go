package ensemble

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/problem"
)

// rotor describes the plant that spin simulates, with a small model.
func rotor(t testing.TB, set ...string) *problem.Problem {
	t.Helper()
	p, err := problem.Parse("rotor", []byte(`
		state = [{name = "theta", angle = true}, {name = "omega"}]
		action = [{name = "u", range = [-1, 1]}]
		disturbance = [{name = "wind"}]
		model = {members = 2, hidden = [12, 12], history = 1}
		learn = {updates = 100}`), set...)
	if err == nil {
		p, err = p.Complete()
	}
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// spin simulates a rotor that turns many times, with its angle unwrapped.
func spin(seed uint64, wind float64, lengths ...int) *series.Data {
	rng, d := rand.New(rand.NewPCG(seed, 0)), &series.Data{States: 2, Inputs: 2}
	for _, n := range lengths {
		theta, omega := 6*rng.Float64(), 0.5
		d.Begin([]float64{theta, omega})
		for range n {
			u, w := 2*rng.Float64()-1, wind*rng.NormFloat64()
			theta, omega = theta+0.5*omega, 0.8*omega+0.1+0.2*u+0.1*w+0.05*math.Sin(theta)
			d.Add([]float64{u, w}, []float64{theta, omega}, omega-u*u, false)
		}
	}
	return d
}

func refit(t testing.TB, p *problem.Problem, d *series.Data, previous *Model, o Options) *Model {
	t.Helper()
	if o.Pool == nil {
		o.Pool = pool.New(1)
	}
	m, err := Refit(t.Context(), p, d, previous, o)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// roughen gives the hidden layers as much say as the linear path, so that a
// fault in either shows.
func roughen(m *Model) *Model {
	for i, net := range m.members {
		net.Randomize(rand.New(rand.NewPCG(uint64(i), 0)), 1)
	}
	return m
}

var memories = []Memory{
	{Window: 1},
	{Window: 3},
	{Window: 1, Filters: []float64{3}, Delays: []int{0, 1}},
	{Window: 3, Filters: []float64{2, 8}, Delays: []int{7, 2}},
}

// transitions lists settings of the rotor, with every way in which a state can move.
var transitions = [][]string{
	nil,
	{
		"step=0.5", `parameter=[{name = "drag", value = 0.4, range = [0, 1]}]`, `input=[{formula = "u*wind + drag*cos(theta)"}]`,
		"state.theta.rate=omega + 0.1*sin(theta)", "state.theta.input=false", "disturbance.wind.input=false",
		"state.omega.rate=0.2 - drag*omega*abs(omega) + 0.4*u*wind", "state.omega.residual=true",
	},
	{"state.omega.next=omega + 0.2*(u - omega) + 0.05*sin(theta)", "state.omega.input=false", "state.omega.range=[-9, 9]"},
	{"state.omega.input=false", "action.u.input=false"},
}

// eachKind calls test with an untrained model of each memory and transition.
func eachKind(t *testing.T, d *series.Data, test func(t *testing.T, m *Model, memory Memory)) {
	for i, set := range transitions {
		t.Run(fmt.Sprint("transition ", i), func(t *testing.T) {
			for _, memory := range memories {
				test(t, untrained(t, d, memory, set...), memory)
			}
		})
	}
}

// untrained returns a model of the rotor with random weights throughout.
func untrained(t testing.TB, d *series.Data, memory Memory, set ...string) *Model {
	m := blank(rotor(t, set...), memory, Training{Rollout: 1})
	m.measure(d)
	m.randomize(1, 1)
	m.posterior = m.prior()
	rng := rand.New(rand.NewPCG(1, 1))
	for _, net := range m.members {
		for r := range 1 + m.width() {
			for s := range m.states {
				net.Last().Row(r)[s] = float32(0.1 * rng.NormFloat64())
			}
		}
	}
	m.data = d
	m.survey(pool.New(1), d, allStarts(d, 0))
	return m
}

// upTo returns the rows of the first episode up to and including one.
func upTo(d *series.Data, row int) Window {
	e := d.Slice(0, 0, row+1)
	return Window{e.State[:(row+1)*d.States], e.Input}
}

func next(m *Model, member int, w Window) []float64 {
	mean := make([]float64, m.states)
	m.NewProbe().Next(member, w, mean, nil)
	return mean
}

// oneStepError is the first member's RMS error in a state, over the first episode.
func oneStepError(m *Model, d *series.Data, state int) float64 {
	var sum float64
	for row := range d.Steps(0) {
		sum += math.Pow(m.Difference(state, next(m, 0, upTo(d, row))[state], d.State(0, row+1)[state]), 2)
	}
	return math.Sqrt(sum / float64(d.Steps(0)))
}

func near(t testing.TB, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %g, want %g ± %g", what, got, want, tolerance)
	}
}
