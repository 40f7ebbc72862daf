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

	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/kernel"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/base/testenv"
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/internal/input/process"
	"github.com/wary/wary/internal/model/ensemble"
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
	r := newRuntime(t)
	const drag = `parameter=[{name = "drag", range = [0, 2]}]`
	learned := func(set ...string) *ensemble.Model { return fit(t, rotor(set...), spin(), false) }
	models := map[string]*ensemble.Model{
		"one row":          learned(),
		"a window":         learned("model.history=4"),
		"no noise head":    learned("model.noise=none", "model.members=1", "model.hidden=[5]"),
		"version 1":        must(ensemble.Load("../../../testdata/v1/model.safetensors")),
		"latent state":     withLatentState(t),
		"reward, ending":   fit(t, rotor(), spin(), true),
		"one equation":     learned("state.theta.next=theta + step*omega", "state.theta.input=false", "model.history=2"),
		"a residual":       learned(drag, "state.omega.rate=0.4*u - drag*omega", "state.omega.residual=true"),
		"derived inputs":   learned(`input=[{formula = "u*omega"}, {formula = "sqrt(wind)"}]`, "disturbance.wind.input=false"),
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
}

func compare(t *testing.T, r *runtime, m *ensemble.Model) {
	all, flat := windows(m)
	got := r.run(t, must(Model(m)), map[string][]float64{"rows": flat})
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
	return reward, ending
}

func TestWhatCannotBeExportedIsNamed(t *testing.T) {
	for _, function := range []string{"distance", "clearance", "cross_track", "progress", "direction"} {
		p := rotor("state.theta.rate=omega", fmt.Sprintf("state.omega.next=%s(u, wind, c.x, c.y)", function))
		if _, err := Model(must(ensemble.FromEquations(p))); !bad.IsInput(err) || !strings.Contains(err.Error(), "function "+function) {
			t.Errorf("%s: %v", function, err)
		}
	}
	if err := Check(rotor("state.omega.measured=sometimes")); !bad.IsInput(err) || !strings.Contains(err.Error(), "state omega") {
		t.Error(err)
	}
}
