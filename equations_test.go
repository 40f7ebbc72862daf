package wary_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/wary/wary"
	"github.com/wary/wary/plant"
)

// A sledge's position is known from its speed. Its speed is learned, in full or beside a poor equation.
func TestWhatIsLearnedNearTheOriginHoldsFarAway(t *testing.T) {
	const sledge = `
		step = 0.2
		reward = "-abs(next.x - goal)"
		state = [{name = "x", next = "x + step*v", input = false}, {name = "v"}]
		action = [{name = "u", range = [-1, 1], fallback = 0}]
		setpoint = [{name = "goal"}]
		model = {members = 2, hidden = [8], history = 1}
		planner = {horizon = 12, max_novelty = 3}
		learn = {base = "random", base_steps = 150, retrain_every = 0, background = false}`
	for name, set := range map[string][]string{"learned": nil, "residual": {"state.v.next=v - 0.1*u", "state.v.residual=true"}} {
		s := agentFor(t, parsed(t, sledge, set...), wary.Options{})
		drive := func(x, goal float64, steps int) (miss float64, d wary.Decision) {
			var v float64
			for step := range steps {
				d = s.tell(plant.Observation{State: []float64{x, v}, Setpoint: [][]float64{{goal}}, First: step == 0})
				x, v = x+0.2*v, 0.7*v+0.5*d.Action[0]
			}
			return math.Abs(x - goal), d
		}
		drive(0, 0, 155)
		for _, start := range []float64{0, 100, 9e6} {
			if miss, d := drive(start, start+2.3, 30); miss > 0.03 || d.Source != wary.Planner {
				t.Errorf("%s, from %g: it ends %.3g from the goal, with %+v", name, start, miss, d)
			}
		}
	}
}

func TestEquationsThatLackALagAreCalledWrong(t *testing.T) {
	const cart = `
		step = 0.1
		reward = "-(next.v - goal)^2 - 0.1*(u - prev.u)^2"
		state = [{name = "v", rate = "u - 0.2*v*abs(v)"}]
		action = [{name = "u", range = [-2, 2], fallback = 0}]
		setpoint = [{name = "goal", schedule = [[0, 1], [30, -1], [55, 0.3]], repeat = 80}]
		planner = {horizon = 12}
		learn = {background = false}`
	for _, lag := range []float64{1, 6} {
		s, random := agentFor(t, parsed(t, cart), wary.Options{}), rand.New(rand.NewPCG(1, 2))
		var v, force float64
		for range 450 {
			force += (s.tell(seeing(v + 0.02*random.NormFloat64())).Action[0] - force) / lag
			v += 0.1 * (force - 0.2*v*math.Abs(v))
		}
		if said := strings.Contains(s.log.String(), "contradicts"); said != (lag > 1) {
			t.Errorf("with a lag of %g steps, the log is:\n%s", lag, &s.log)
		}
	}
}
