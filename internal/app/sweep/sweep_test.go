package sweep

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/control/source"
	"github.com/wary/wary/plant"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if !bad.IsInput(err) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want bad input with %q", err, want)
	}
}

func tiny() Spec {
	return Spec{Problem: "pendulum", To: 2, Episodes: 2, Set: strings.Fields(`model.hidden=[8] model.members=2 learn.updates=10
		learn.base_steps=20 learn.retrain_every=20 planner.population=16 planner.horizon=5 plant.episode_steps=20`)}
}

func create(t *testing.T, s Spec) *manifest {
	t.Helper()
	dir := t.TempDir()
	must(t, Create(t.Context(), dir, s))
	m, err := open(dir)
	must(t, err)
	return m
}

func gather(t *testing.T, dir string) *Results {
	t.Helper()
	r, err := Gather(dir)
	must(t, err)
	return r
}

func TestExpand(t *testing.T) {
	_, grid, err := expand([]string{`a=[64,64], [200]`, ` b = min(x, y),"p,\"]",{q='1,2'}`})
	must(t, err)
	if len(grid) != 6 || !slices.Equal(grid[1], []string{"[64,64]", `"p,\"]"`}) || !slices.Equal(grid[3], []string{"[200]", "min(x, y)"}) {
		t.Errorf("got %q", grid)
	}
	const six = "=1,2,3,4,5,6 "
	for vary, want := range map[string]string{
		"a": "KEY=V1,V2", "a=1,": "empty", "a=[1,2": "no partner", "a=1,1": "1 twice", "a=1 a=2": "given twice",
		"a" + six + "b" + six + "c" + six + "d" + six: "limit of 1000",
	} {
		_, _, err := expand(strings.Fields(vary))
		refused(t, err, want)
	}
}

// A run that a live agent holds is left alone. Once that stops in mid-episode,
// the run starts afresh.
func TestHeldRun(t *testing.T) {
	reference, m := create(t, tiny()), create(t, tiny())
	must(t, Continue(t.Context(), reference.dir, Options{}))

	j := m.job(0, 0)
	conn, err := plant.Open(t.Context(), j.setting.problem)
	must(t, err)
	defer conn.Close()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	steps := 0
	agent, err := wary.New(conn.Problem(), wary.Options{Dir: j.dir(), OnStep: func(plant.Observation, wary.Decision) {
		if steps++; steps == 30 {
			stop()
		}
	}})
	must(t, err)
	for _, err = range agent.Run(ctx, conn, 2) {
	}
	if !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}

	waited := false
	must(t, Continue(t.Context(), m.dir, Options{Note: func(string) {
		if episodes, _, _ := j.episodes(); len(episodes) != 1 || !m.job(0, 1).finished() {
			t.Errorf("want the held run untouched and the other finished; the first has %d episodes", len(episodes))
		}
		waited = agent.Close() == nil
	}}))
	if got, want := gather(t, m.dir).Cells[0].Mean, gather(t, reference.dir).Cells[0].Mean; !waited || got != want || got.N != 2 {
		t.Errorf("waited: %t; got %+v, want %+v", waited, got, want)
	}
}

func TestCommandPlant(t *testing.T) {
	s := tiny()
	s.To, s.Set = 1, append(s.Set, `plant.command=["./no such rig"]`, "learn.base=random")
	m := create(t, s)
	if *m.Settings[0].problem.Learn.Background {
		t.Error("refits are in the background")
	}
	for range 2 {
		must(t, Continue(t.Context(), m.dir, Options{Progress: func(Progress) {
			refused(t, Continue(t.Context(), m.dir, Options{}), "another process")
		}}))
	}
	if f := gather(t, m.dir).Cells[0].Failures; len(f) != 1 || !strings.Contains(f[0].Cause, "no such rig") {
		t.Errorf("failures: %+v", f)
	}
	if !exists(filepath.Join(m.path(unfinishedDir), "setting-0", "seed-0.1", failureFile)) {
		t.Error("the first attempt was not kept")
	}
}

func TestFolderOutlivesItsInputs(t *testing.T) {
	donor := create(t, tiny())
	must(t, Continue(t.Context(), donor.dir, Options{}))
	s := tiny()
	s.Problem, s.Model = donor.path("task.toml"), filepath.Join(donor.job(0, 0).dir(), rundir.ModelFile)
	text, _ := source.Text("pendulum")
	must(t, os.WriteFile(s.Problem, text, 0o644))
	m := create(t, s)

	s.Model = filepath.Join(donor.job(0, 1).dir(), rundir.ModelFile)
	refused(t, Create(t.Context(), m.dir, s), "the model")
	must(t, os.RemoveAll(donor.dir))
	must(t, Continue(t.Context(), m.dir, Options{}))
	if c := gather(t, m.dir).Cells[0]; len(c.Runs) != 2 || c.Runs[0].Episodes[0].Policy != wary.Planner {
		t.Errorf("want two runs with no base episode, got %+v", c)
	}
}

func TestPending(t *testing.T) {
	m := create(t, Spec{Problem: "pendulum", To: 5, Episodes: 1})
	for _, seed := range []int{0, 1, 4} {
		invent(t, m.job(0, seed), 10, 0)
	}
	if indexes, count, err := Pending(m.dir, 3); err != nil || count != 3 || !slices.Equal(indexes, []int{0, 2}) {
		t.Errorf("got %v of %d, %v", indexes, count, err)
	}
}

func TestForeignFolders(t *testing.T) {
	for _, c := range [][3]string{
		{summaryFile, "mine", "in the way"},
		{manifestFile, `{"format": 2}`, "upgrade"},
		{manifestFile, `{"format": 1}`, "damaged"},
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, c[0]), []byte(c[1]), 0o644))
		refused(t, Create(t.Context(), dir, tiny()), c[2])
	}
}
