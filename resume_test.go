package wary

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/control/source"
	"github.com/wary/wary/plant"
)

// sitting runs a small version of a task until it has so many episodes in all.
func sitting(t *testing.T, task string, episodes int, o Options, set ...string) (*dynamics.Model, error) {
	t.Helper()
	p, err := source.Load(task, append([]string{
		"model.hidden=[16]", "model.members=2", "learn.updates=20", "learn.base_steps=60", "learn.retrain_every=25",
		"planner.population=16", "planner.horizon=6", "plant.episode_steps=40",
	}, set...))
	if err != nil {
		t.Fatal(err)
	}
	conn, err := plant.Open(t.Context(), p)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	o.Logger = slog.New(slog.DiscardHandler)
	a, err := New(conn.Problem(), o)
	if err != nil {
		return nil, err
	}
	for _, err := range a.Run(t.Context(), conn, episodes) {
		if err != nil {
			t.Fatal(err)
		}
	}
	return a.Model(), a.Close()
}

func runFile(t *testing.T, dir, name string) []byte {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestResumingGivesTheSameRun(t *testing.T) {
	start, err := sitting(t, "heater", 1, Options{Seed: 9})
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		task  string
		model *dynamics.Model
		set   []string
	}{
		"pendulum":             {task: "pendulum"},
		"episodes that end":    {task: "cartpole"},
		"a history to choose":  {task: "heater"},
		"rows that are culled": {task: "pendulum", set: []string{"learn.max_rows=70"}},
		"a starting model":     {task: "heater", model: start},
		"and no refit yet":     {task: "heater", model: start, set: []string{"learn.retrain_every=60"}},
	} {
		t.Run(name, func(t *testing.T) {
			whole, broken := t.TempDir(), t.TempDir()
			sit := func(episodes int, o Options, set ...string) {
				if _, err := sitting(t, c.task, episodes, o, append(set, c.set...)...); err != nil {
					t.Fatal(err)
				}
			}
			sit(3, Options{Dir: whole, Seed: 5, Model: c.model})
			sit(1, Options{Dir: broken, Seed: 5, Model: c.model})
			sit(2, Options{Dir: broken, Resume: true}) // the folder has the seed and the model
			sit(3, Options{Dir: broken, Resume: true, Seed: 5, Model: c.model})

			planMS := regexp.MustCompile(`(?m),[^,\n]*((,[^,\n]*){4})$`)
			want := strings.Split(planMS.ReplaceAllString(string(runFile(t, whole, rundir.TransitionsFile)), "$1"), "\n")
			got := strings.Split(planMS.ReplaceAllString(string(runFile(t, broken, rundir.TransitionsFile)), "$1"), "\n")
			for i := range max(len(got), len(want)) {
				if got[i] != want[i] {
					t.Fatalf("line %d is\n%s\nand without a stop\n%s", i+1, got[i], want[i])
				}
			}
			if !bytes.Equal(runFile(t, whole, rundir.ModelFile), runFile(t, broken, rundir.ModelFile)) {
				t.Error("the models differ")
			}
		})
	}
}

func TestARefusedResumeChangesNothing(t *testing.T) {
	plain, started := t.TempDir(), t.TempDir()
	first, err := sitting(t, "pendulum", 1, Options{Dir: plain, Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	second, err := sitting(t, "pendulum", 1, Options{Dir: started, Model: first})
	if err != nil {
		t.Fatal(err)
	}
	for want, o := range map[string]Options{
		"holds a run already": {Dir: plain},
		"has seed 1":          {Dir: plain, Resume: true, Seed: 2},
		"Options.TrueModel":   {Dir: plain, Resume: true, TrueModel: true},
		"a model of its own":  {Dir: plain, Resume: true, Model: first},
		"from another model":  {Dir: started, Resume: true, Model: second},
	} {
		contents := func() (all []byte) {
			for _, name := range []string{rundir.ProblemFile, rundir.TransitionsFile, rundir.ModelFile} {
				all = append(all, runFile(t, o.Dir, name)...)
			}
			return all
		}
		before := contents()
		if _, err := sitting(t, "pendulum", 2, o, "planner.horizon=9"); !bad.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
		if !bytes.Equal(before, contents()) {
			t.Errorf("%s: the folder changed", want)
		}
	}
}
