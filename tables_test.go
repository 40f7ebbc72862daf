package wary_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// The toy is to stand on a path that crosses its line at x = 2.
const pathProblem = `
	reward = "-next.off^2"
	state = [{name = "x"}]
	action = [{name = "u", range = [-1, 1], fallback = "aim"}]
	define = {off = "distance(x, 0, path.x, path.y)", aim = "gain*along(0, path.x, path.y, path.x)"}
	parameter = [{name = "gain", value = 0.1}]
	table = [{name = "path", columns = ["x", "y"], rows = [[2, -1], [2, 1]]}]
	plant = {episode_steps = 60}
	model = {members = 2, hidden = [8], history = 1}
	planner = {horizon = 8, population = 32}
	learn = {base = "random", base_steps = 60, retrain_every = 0, updates = 50}`

func pathAgent(t *testing.T, o wary.Options, set ...string) *subject {
	t.Helper()
	p, err := problem.Parse("path", []byte(pathProblem), set...)
	if err != nil {
		t.Fatal(err)
	}
	return agentFor(t, p, o)
}

func pathAt(x float64) [][][]float64 { return [][][]float64{{{x, -1}, {x, 1}}} }

func TestThePlannerFollowsAPathThatThePlantReplaces(t *testing.T) {
	for _, kind := range []string{"icem", "ilqr"} {
		rig, a := new(toy), pathAgent(t, wary.Options{}, "planner.kind="+kind)
		rig.report = func(o *plant.Observation) {
			if a.Model() != nil && len(rig.actions) == 30 {
				o.Table = pathAt(-3)
			}
		}
		for _, err := range a.Run(t.Context(), rig, 1) {
			if err != nil {
				t.Fatal(err)
			}
		}
		if before, after := a.states[30], a.states[60]; math.Abs(before-2) > 0.3 || math.Abs(after+3) > 0.3 {
			t.Errorf("with %s, x reached %v and then %v, want 2 and -3", kind, before, after)
		}
	}
}

func TestSentRowsStandAcrossRefusalsAndRestarts(t *testing.T) {
	dir := t.TempDir()
	var a *subject
	restart := func(set ...string) {
		if a != nil {
			a.Close()
		}
		a = pathAgent(t, wary.Options{Dir: dir, Resume: true}, append(set, "planner.kind=base", "learn.base.u=aim")...)
	}
	check := func(rows [][][]float64, want float64) {
		t.Helper()
		d, err := a.Step(t.Context(), plant.Observation{State: []float64{0}, Table: rows})
		if err != nil || math.Abs(d.Action[0]-want) > 1e-12 {
			t.Fatalf("the action is %v, want %v; %v", d.Action, want, err)
		}
	}
	restart()
	check(nil, 0.2)
	rows := pathAt(5)
	check(rows, 0.5)
	rows[0][0][0] = 6 // A plant may reuse its slices.
	check(nil, 0.5)
	check(rows, 0.6)
	for _, rows := range [][][][]float64{{{}}, {{{1}}}, pathAt(math.NaN()), {nil, nil}, {make([][]float64, problem.MaxTableNumbers)}} {
		if _, err := a.Step(t.Context(), plant.Observation{State: []float64{0}, Table: rows}); !bad.IsInput(err) {
			t.Errorf("bad rows gave %v", err)
		}
	}
	if _, err := a.Step(t.Context(), plant.Observation{Table: pathAt(9)}); err == nil {
		t.Error("an observation with no state was accepted")
	}
	check(nil, 0.6)
	text, _ := os.ReadFile(filepath.Join(dir, "transitions.csv"))
	if lines := strings.Split(string(text), "\n"); !strings.Contains(lines[1], ",-4,") || !strings.Contains(lines[2], ",-25,") {
		t.Errorf("each step should be scored on the path that it was chosen for:\n%s", text)
	}

	restart()
	check(nil, 0.6)
	restart("table.path.rows=[[7, 0]]")
	check(nil, 0.6)
	if !strings.Contains(a.log.String(), "the rows that the plant sent still stand") {
		t.Errorf("the log is %s", &a.log)
	}
	restart(`table.path.columns=["y", "x"]`)
	check(nil, -0.1)
}

func TestAConstraintKeepsClearOfAnObstacleThatComesLater(t *testing.T) {
	for _, kind := range []string{"auto", "icem", "ilqr"} {
		rig, a := new(toy), pathAgent(t, wary.Options{}, "planner.kind="+kind, "terminal=-off^2", "learn.updates=600",
			`table=[{name = "path", columns = ["x", "y"], rows = [[2, -1], [2, 1]]}, {name = "rocks", columns = ["x", "y", "r"]}]`,
			`constraint=[{formula = "clearance(next.x, 0, rocks.x, rocks.y, rocks.r) >= 0.5"}]`)
		rig.report = func(o *plant.Observation) {
			if a.Model() != nil && len(rig.actions) == 30 {
				o.Table = [][][]float64{nil, {{3.5, 0, 2}}}
			}
		}
		for _, err := range a.Run(t.Context(), rig, 1) {
			if err != nil {
				t.Fatal(err)
			}
		}
		if before, after := a.states[30], slices.Max(a.states[35:]); math.Abs(before-2) > 0.1 || math.Abs(after-1) > 0.1 {
			t.Errorf("with %s, x reached %v and then at most %v, want 2 and 1", kind, before, after)
		}
	}
}
