package plant

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/testenv"
	"github.com/wary/wary/problem"
)

var hasGymnasium atomic.Bool // spares each test an import

func gymProblem(t testing.TB, id string) *problem.Problem {
	if !hasGymnasium.Load() {
		testenv.Python(t, "gymnasium")
		hasGymnasium.Store(true)
	}
	return &problem.Problem{Plant: problem.Plant{Gym: id, Dir: "testdata"}}
}

func echo(t *testing.T, kwargs map[string]any) *problem.Problem {
	p := gymProblem(t, "custom:Echo-v0")
	p.Plant.Kwargs = kwargs
	return p
}

// bounds prints a problem's variables.
func bounds(p *problem.Problem) (s string) {
	for _, v := range p.States {
		s += fmt.Sprint(v.Name, v.Range, " ")
	}
	for _, v := range p.Actions {
		s += fmt.Sprint(v.Name, v.Range, v.Values, " ")
	}
	return s
}

func TestOwnEnvironment(t *testing.T) {
	t.Parallel()
	given := echo(t, map[string]any{"gain": 3.0, "healthy": []any{int64(0), math.Inf(1)}})
	conn, _ := start(t, given)
	p := conn.Problem()
	if got := bounds(p); got != "s0[0 +Inf] s1[0 1] s2[0 1] s3[] a0[-0.7 0.7] [] a1[-0.7 0.7] [] " {
		t.Errorf("variables: %s", got)
	}
	if p.Step != 0.25 || p.Plant.EpisodeSteps != 2 || given.States != nil {
		t.Errorf("%+v gave %+v", given, p)
	}
	obs := step(t, conn, 0.7, 0.5)
	near(t, "state", obs.State, []float64{1, 0, 1, 1.2}, 1e-6)
	if *obs.Reward != 3 || obs.Terminated || obs.Truncated {
		t.Errorf("got %+v", obs)
	}
	if obs = step(t, conn, 0, 0); obs.Terminated || !obs.Truncated {
		t.Errorf("at the time limit: %+v", obs)
	}
	must(conn.Reset(t.Context(), math.MaxUint64-1))
	if obs = step(t, conn, -0.7, 0); !obs.Terminated || obs.Truncated {
		t.Errorf("at a failure: %+v", obs)
	}
}

func TestFileOverridesEnvironment(t *testing.T) {
	t.Parallel()
	p := must(problem.Parse("named.toml", []byte(`
		reward = "next.sum"
		state = [{name = "age", range = [0, 9]}, {name = "off"}, {name = "on"}, {name = "sum"}]
		action = [{name = "left", range = [0, 0.7]}, {name = "right"}]
		plant = {gym = "custom:Echo-v0", episode_steps = 3}`)))
	p.Plant.Dir = echo(t, nil).Plant.Dir
	conn, _ := start(t, p)
	if got := bounds(conn.Problem()); got != "age[0 9] off[0 1] on[0 1] sum[] left[0 0.7] [] right[-0.7 0.7] [] " {
		t.Errorf("variables: %s", got)
	}
	for i := 1; i <= 3; i++ {
		if obs := step(t, conn, 0, 0); obs.Truncated != (i == 3) {
			t.Errorf("step %d: %+v", i, obs)
		}
	}
}

func TestWrappersSetThePeriodAndTheLimit(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		skip         string
		given, steps int
		period       float64
	}{
		{"", 230, 230, 0.05},
		{"stock", 0, 50, 0.2},
		{"own", 80, 80, 0.15},
	} {
		p := gymProblem(t, "wrapped:Wrapped-v0")
		p.Plant.Kwargs, p.Plant.EpisodeSteps = map[string]any{"skip": c.skip}, c.given
		conn, _ := start(t, p)
		steps := 1
		for !step(t, conn, 0).Truncated && steps < 1000 {
			steps++
		}
		if p = conn.Problem(); p.Step != c.period || p.Plant.EpisodeSteps != c.steps || steps != c.steps {
			t.Errorf("%+v: step is %v and episode_steps %d, and the episode took %d", c, p.Step, p.Plant.EpisodeSteps, steps)
		}
	}
}

func TestDiscreteActions(t *testing.T) {
	t.Parallel()
	for kind, values := range map[string][][]float64{
		"discrete": {{-1, 0, 1}},
		"multi":    {{0, 1}, {-1, 0, 1}},
		"binary":   {{0, 1}, {0, 1}},
	} {
		conn, _ := start(t, echo(t, map[string]any{"actions": kind}))
		for i, a := range conn.Problem().Actions {
			near(t, kind, a.Values, values[i], 0)
		}
		if obs := step(t, conn, slices.Repeat([]float64{1}, len(values))...); obs.State[3] != float64(len(values)) {
			t.Errorf("%s: got %v", kind, obs.State)
		}
	}
}

func TestGymRefusals(t *testing.T) {
	t.Parallel()
	for want, p := range map[string]*problem.Problem{
		"Did you mean: `Pendulum`": gymProblem(t, "Pendulem-v1"),
		"no module absent":         gymProblem(t, "absent:Echo-v0"),
		"check plant.kwargs":       echo(t, map[string]any{"gian": 1.0}),
		"image of shape (8, 8, 3)": echo(t, map[string]any{"observations": "image"}),
		"100000 numbers":           echo(t, map[string]any{"observations": "wide"}),
		"actions are a Text":       echo(t, map[string]any{"actions": "text"}),
		"a0 is unbounded":          echo(t, map[string]any{"actions": "unbounded"}),
	} {
		_, err := Open(t.Context(), p)
		if mentions(t, err, want, p.Plant.Gym); !bad.IsInput(err) {
			t.Errorf("not bad input: %v", err)
		}
	}
}

func TestGymFaults(t *testing.T) {
	t.Parallel()
	for fault, want := range map[string]string{"raise": "RuntimeError: the simulation broke", "nan": "state.s3 is NaN"} {
		conn, _ := start(t, echo(t, map[string]any{"fault": fault}))
		_, err := conn.Step(t.Context(), []float64{0, 0})
		mentions(t, err, want)
		checkEnded(t, conn)
	}
}

func TestSaysWhatToInstall(t *testing.T) {
	p := gymProblem(t, "Reacher-v5")
	for module, want := range map[string]string{"gymnasium": `pip install "gymnasium"`, "mujoco": `pip install "gymnasium[mujoco]"`} {
		p.Plant.Dir = t.TempDir()
		absent := fmt.Appendf(nil, "raise ModuleNotFoundError(name=%q)", module)
		if err := os.WriteFile(filepath.Join(p.Plant.Dir, module+".py"), absent, 0o666); err != nil {
			t.Fatal(err)
		}
		_, err := Open(t.Context(), p)
		mentions(t, err, module+" is not installed", want)
	}
}

func TestSaysWherePythonShouldBe(t *testing.T) {
	p := &problem.Problem{Plant: problem.Plant{Gym: "Pendulum-v1"}}
	t.Setenv("PATH", t.TempDir())
	for python, want := range map[string]string{"": "install Python", "absent": "WARY_PYTHON must name"} {
		t.Setenv("WARY_PYTHON", python)
		_, err := Open(t.Context(), p)
		mentions(t, err, want)
	}
}

func TestReacher(t *testing.T) {
	t.Parallel()
	testenv.Python(t, "mujoco", "imageio")
	conn, first := start(t, gymProblem(t, "Reacher-v5"))
	if p := conn.Problem(); len(p.States) != 10 || len(p.Actions) != 2 || p.Step != 0.02 || p.Plant.EpisodeSteps != 50 {
		t.Errorf("got %+v", p)
	}
	obs := step(t, conn, 0.5, -0.25)
	// The last two states lead from the target to the fingertip.
	want := -math.Hypot(obs.State[8], obs.State[9]) - 0.5*0.5 - 0.25*0.25
	near(t, "reward", []float64{*obs.Reward}, []float64{want}, 1e-6)
	near(t, "start", must(conn.Reset(t.Context(), 7)).State, first.State, 0)
}

func BenchmarkGymStep(b *testing.B) {
	testenv.Python(b, "mujoco", "imageio")
	conn, _ := start(b, gymProblem(b, "Reacher-v5"))
	for b.Loop() {
		step(b, conn, 0.1, -0.1)
	}
}

func TestNamesMayNotSwapADictsKeys(t *testing.T) {
	t.Parallel()
	p := echo(t, nil)
	p.States = []problem.State{{Name: "sum"}, {Name: "off"}, {Name: "on"}, {Name: "age"}}
	if _, err := Open(t.Context(), p); !bad.IsInput(err) || !strings.Contains(err.Error(), "sum is state 1 in the problem and 4 in the environment") {
		t.Errorf("got %v", err)
	}
}
