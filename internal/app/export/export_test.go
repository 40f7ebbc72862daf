package export

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/base/testenv"
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/internal/input/process"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/internal/model/valuenet"
	"github.com/wary/wary/problem"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A runtime is ONNX Runtime, behind onnx.checker.
type runtime struct {
	in  io.Writer
	out *json.Decoder
}

func newRuntime(t *testing.T) *runtime {
	c := exec.Command(testenv.Python(t, "onnx", "onnxruntime"), "testdata/run.py")
	in, out := must(c.StdinPipe()), must(c.StdoutPipe())
	if c.Stderr = t.Output(); c.Start() != nil {
		t.Fatal("cannot start Python")
	}
	t.Cleanup(func() { in.Close(); c.Wait() })
	return &runtime{in, json.NewDecoder(out)}
}

// run returns each output end to end, with NaN for what is not finite.
func (r *runtime) run(t *testing.T, file []byte, inputs map[string][]float64) map[string][]float64 {
	t.Helper()
	path := filepath.Join(t.TempDir(), "model.onnx")
	must(0, os.WriteFile(path, file, 0o600))
	must(0, json.NewEncoder(r.in).Encode([]any{path, inputs}))
	var reply map[string][]*float64
	if err := r.out.Decode(&reply); err != nil {
		t.Fatal("the file was not run:", err)
	}
	outputs := map[string][]float64{}
	for name, values := range reply {
		for _, v := range values {
			if v == nil {
				v = new(math.NaN())
			}
			outputs[name] = append(outputs[name], *v)
		}
	}
	return outputs
}

func rotor(set ...string) *problem.Problem {
	return must(must(problem.Parse("rotor", []byte(`
		step = 0.5
		state = [{name = "theta", angle = true}, {name = "omega", range = [-2, 1.5]}]
		action = [{name = "u", range = [-1, 1]}]
		disturbance = [{name = "wind"}]
		table = [{name = "c", columns = ["x", "y", "z"], rows = [[-1, 0, 1], [0, 0.5, 3], [0.5, -1, 2]]},
		         {name = "stop", columns = ["x", "y", "z"], rows = [[0, 0, 1], [1, 0, 2], [1, 0, 5], [1, 1, 3]]}]
		model = {members = 3, hidden = [12, 7], history = 1}
		learn = {updates = 40}`), set...)).Complete())
}

// spin simulates a rotor that turns many times. Its angle wraps, and some episodes terminate.
func spin() *series.Data {
	rng, d := rand.New(rand.NewPCG(1, 0)), &series.Data{States: 2, Inputs: 2}
	for e := range 3 {
		theta, omega := 3*rng.Float64(), 0.5
		d.Begin([]float64{theta, omega})
		for t := range 60 {
			u, wind := 2*rng.Float64()-1, rng.NormFloat64()
			theta, omega = ensemble.Wrap(theta+0.5*omega), 0.8*omega+0.1+0.2*u+0.05*wind+0.1*math.Sin(theta)+0.01*rng.NormFloat64()
			d.Add([]float64{u, wind}, []float64{theta, omega}, omega-u*u, t == 59 && e > 0)
		}
	}
	return d
}

func fit(t *testing.T, p *problem.Problem, d *series.Data, heads bool) *ensemble.Model {
	return must(ensemble.Refit(t.Context(), p, d, nil, ensemble.Options{Pool: pool.New(1), Reward: heads, Ending: heads}))
}

// windows returns some stretches of a model's data, in float32. Half are moved far from it.
func windows(m *ensemble.Model) (all [][]dynamics.Row, flat []float64) {
	d, rng, actions := m.Typical(), rand.New(rand.NewPCG(2, 0)), len(m.Problem().Actions)
	for i := range 60 {
		e := rng.IntN(len(d.Episodes))
		end := rng.IntN(d.Steps(e))
		var rows []dynamics.Row
		for t := end - m.History() + 1; t <= end; t++ {
			row := slices.Concat(d.State(e, max(t, 0)), d.Input(e, max(t, 0)))
			for v := range row {
				if low, high := m.Seen(v); i%2 == 1 {
					row[v] += (high - low) * rng.NormFloat64()
				}
				row[v] = float64(float32(row[v]))
			}
			rows = append(rows, dynamics.Row{State: row[:d.States], Action: row[d.States:][:actions], Disturbance: row[d.States+actions:]})
			flat = append(flat, row...)
		}
		all = append(all, rows)
	}
	return all, flat
}

func withLatentState(t *testing.T) *ensemble.Model {
	plant := process.TwoDelays
	m := fit(t, plant.Problem("model.hidden=[4]", "model.members=2", "learn.updates=20"), plant.Log(process.OpenLoop, 1, plant.Rows), false)
	if memory := m.Memory(); memory.Filters == nil || memory.Delays == nil {
		t.Fatalf("the memory is %+v", memory)
	}
	return m
}

func TestONNXRuntimePredictsWhatWaryDoes(t *testing.T) {
	r, latent := newRuntime(t), withLatentState(t)
	const drag = `parameter=[{name = "drag", range = [0, 2]}]`
	learned := func(set ...string) *ensemble.Model { return fit(t, rotor(set...), spin(), false) }
	models := map[string]*ensemble.Model{
		"one row":          learned(),
		"a window":         learned("model.history=4"),
		"no noise head":    learned("model.noise=none", "model.members=1", "model.hidden=[5]"),
		"version 1":        must(ensemble.Load("../../../testdata/v1/model.safetensors")),
		"latent state":     latent,
		"reward, ending":   fit(t, rotor(), spin(), true),
		"one equation":     learned("state.theta.next=theta + step*omega", "state.theta.input=false", "model.history=2"),
		"a residual":       learned(drag, "state.omega.rate=0.4*u - drag*omega", "state.omega.residual=true"),
		"derived inputs":   learned(`input=[{formula = "u*omega"}, {formula = "sqrt(wind + 4)"}]`, "disturbance.wind.input=false"),
		"fitted equations": learned(drag, "state.theta.rate=omega", "state.omega.rate=0.2 + 0.4*u - drag*omega"),
	}
	for _, next := range []string{
		"abs(u) + exp(u) + log(2 + abs(wind)) + cos(theta) - tanh(wind) + tan(u/9) - 4",
		"(atan2(wind, u) + asin(sin(theta)) + wrap(9*u) + hypot(u, wind)^1.5)/9",
		"(floor(u) + sign(wind) + round(3*u) + mod(wind, 0.7) + min(u, wind, 0) + max(u, 0))/9",
		"u > 0 and wind <= 0.5 ? 1 : (floor(wind) == 0) - (floor(u) != -1)",
		"(interp(u, c.x, c.y) + along(wind, stop.x, stop.y, stop.z) + length(c.x, c.z))/9",
		"sqrt(wind + 1) > 1 ? log(u + 1) : 0.5", // which is often no number
	} {
		models[next] = must(ensemble.FromEquations(rotor("state.theta.rate=omega", "state.omega.next="+next, "disturbance.wind.range=[-1, 2]")))
	}
	for name, m := range models {
		t.Run(name, func(t *testing.T) { compare(t, r, m) })
	}
	for _, name := range []string{"one row", "version 1", "latent state"} {
		t.Run("a policy on "+name, func(t *testing.T) { comparePolicy(t, r, models[name], name != "one row") })
	}
}

func compare(t *testing.T, r *runtime, m *ensemble.Model) {
	all, flat := windows(m)
	got := r.run(t, must(step(m)), map[string][]float64{"rows": flat})
	states, worst := len(m.Problem().States), 0.0
	for i, rows := range all {
		want, err := (*dynamics.Model)(m).Predict(rows...)
		if err != nil {
			if !slices.ContainsFunc(got["mean"][i*states:][:states], math.IsNaN) {
				t.Errorf("window %d has a mean, but %v", i, err)
			}
			continue
		}
		for s := range states {
			check := func(output string, at int, want float64) {
				value := got[output][at*states+s]
				if !strings.HasSuffix(output, "mean") && output != "change" {
					value, want = math.Sqrt(value), math.Sqrt(want)
				}
				miss := math.Abs(value-want) / m.Scale(s)
				if worst = max(worst, miss); !(miss < 1e-4) {
					t.Fatalf("%s of state %d in window %d is %g, want %g", output, s, i, value, want)
				}
			}
			check("mean", i, want.Mean[s])
			check("change", i, want.Mean[s]-rows[len(rows)-1].State[s])
			check("aleatoric", i, want.Aleatoric[s])
			check("epistemic", i, want.Epistemic[s])
			check("variance", i, want.Aleatoric[s]+want.Epistemic[s])
			for k, member := range want.Members {
				check("member_mean", i*m.Members()+k, member.Mean[s])
				check("member_variance", i*m.Members()+k, member.Variance[s])
			}
		}
		if m.Training().Reward {
			if reward, ending := heads(m, rows[0]); math.Abs(got["reward"][i]-reward)+math.Abs(got["ending"][i]-ending) > 1e-4 {
				t.Fatalf("the reward and ending are %g and %g, want %g and %g", got["reward"][i], got["ending"][i], reward, ending)
			}
		}
	}
	t.Logf("the worst difference is %.1e of a state's spread", worst)
}

// heads returns what a planner's rollout gives as the reward and the chance of ending.
func heads(m *ensemble.Model, row dynamics.Row) (reward, ending float64) {
	r, n := m.NewRollout(1), float64(m.Members())
	for member := range m.Members() {
		r.Start([]int{member}, kernel.Lanes, ensemble.Window{State: row.State}, nil)
		r.Step([]formula.Vec{{Offset: row.Action[0]}, {Offset: row.Disturbance[0]}}, nil)
		v := r.Reward()
		reward, ending = reward+(v.Offset+v.Scale*float64(v.X[0]))/n, ending+float64(r.Ending()[0])/n
	}
	return reward + ending*m.Training().EndReward, ending
}

// comparePolicy tries a random policy, which may read the last actions and a setpoint.
func comparePolicy(t *testing.T, r *runtime, m *ensemble.Model, extras bool) {
	p, markov := m.Problem(), m.NewMarkov()
	own, shared := markov.Size()
	var inputs []valuenet.Input
	add := func(name string, angle bool) {
		inputs = append(inputs, valuenet.Input{Name: name, Center: 0.1 * float64(len(inputs)%3), Scale: 2, Angle: angle})
	}
	for _, s := range p.States {
		add(s.Name, s.Angle)
	}
	for i := range own + shared - len(p.States) {
		add(fmt.Sprint("memory.", i), false)
	}
	var actions []valuenet.Action
	for i, a := range p.Actions {
		if actions = append(actions, valuenet.Action{Name: a.Name, Low: -3, High: 5}); i == 1 {
			actions[i].Values = []float64{-3, 0, 1, 5}
		}
		if extras {
			add("prev."+a.Name, false)
		}
	}
	for _, name := range p.DisturbanceNames() {
		add(name, false)
	}
	if extras {
		add("target", false)
	}
	rng := rand.New(rand.NewPCG(3, 0))
	f := valuenet.New(inputs, actions, []int{8, 8}, 0, 1, rng)
	f.Policy.Randomize(rng, 1.5)

	d, feed := m.Typical(), map[string][]float64{}
	var want []float64
	for end := range min(d.Steps(0), 40) {
		var w ensemble.Window
		for t := end - m.History() + 1; t <= end; t++ {
			w.State, w.Input = append(w.State, d.State(0, max(t, 0))...), append(w.Input, d.Input(0, max(t, 0))...)
			feed["rows"] = slices.Concat(feed["rows"], d.State(0, max(t, 0)), d.Input(0, max(t, 0)))
		}
		x, previous, target := make([]float64, own+shared), d.Input(0, end/2)[:len(actions)], []float64{rng.NormFloat64()}
		if markov.Load(x, w); !extras {
			previous, target = nil, nil
		}
		feed["previous"], feed["setpoints"] = append(feed["previous"], previous...), append(feed["setpoints"], target...)
		want = append(want, f.Act(slices.Concat(x, previous, d.Input(0, end)[len(actions):], target))...)
	}
	got := r.run(t, must(policy(m, f)), feed)["action"]
	if !floats.EqualApprox(got, want, 1e-4) || len(slices.Compact(slices.Sorted(slices.Values(want)))) < 5 {
		t.Errorf("the actions are\n%.4f, want\n%.4f", got, want)
	}
	f.Inputs = slices.Insert(f.Inputs, own+shared, valuenet.Input{Name: "memory.999"})
	if _, err := policy(m, f); err == nil {
		t.Error("a policy for another memory was exported")
	}
}

func TestWhatCannotBeExportedIsNamed(t *testing.T) {
	for _, function := range []string{"distance", "clearance", "cross_track", "progress", "direction"} {
		p := rotor("state.theta.rate=omega", fmt.Sprintf("state.omega.next=%s(u, wind, c.x, c.y)", function))
		if _, err := step(must(ensemble.FromEquations(p))); !bad.IsInput(err) || !strings.Contains(err.Error(), "function "+function) {
			t.Errorf("%s: %v", function, err)
		}
	}
	if err := checkMeasured(rotor("state.omega.measured=sometimes")); !bad.IsInput(err) || !strings.Contains(err.Error(), "state omega") {
		t.Error(err)
	}
}
