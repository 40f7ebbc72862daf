package sweep

import (
	"encoding/csv"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/control/rundir"
)

// invent gives a run a base episode that returns -100, and then one of the
// planner for each of returns, all of the same length.
func invent(t *testing.T, j job, steps int, returns ...float64) {
	text, _ := json.Marshal(wary.Episode{Policy: wary.Base, Number: 1, Steps: steps, TotalSteps: steps, Return: -100})
	for i, r := range returns {
		line, _ := json.Marshal(wary.Episode{Policy: wary.Planner, Number: i + 1, Steps: steps, TotalSteps: (i + 2) * steps, Return: r})
		text = append(append(text, '\n'), line...)
	}
	must(t, os.MkdirAll(j.dir(), 0o755))
	must(t, os.WriteFile(filepath.Join(j.dir(), rundir.EpisodesFile), append(text, '\n'), 0o644))
}

func TestGatherByHand(t *testing.T) {
	m := create(t, Spec{Problem: "pendulum", Vary: []string{"reward=-1,-2*2"}, To: 3, Episodes: 2})
	invent(t, m.job(0, 0), 10, 4, 2)
	invent(t, m.job(0, 1), 15, 10, 20)
	invent(t, m.job(0, 2), 10, 1000)
	invent(t, m.job(1, 0), 10, 1000)
	must(t, os.WriteFile(filepath.Join(m.job(1, 0).dir(), failureFile), []byte("=1+1, said \"the rig\"\n"), 0o644))
	invent(t, m.job(1, 1), 10, 11, 23)
	invent(t, m.job(1, 2), 10, 0, 2)

	r := gather(t, m.dir)
	first, second := r.Cells[0], r.Cells[1]
	if first.Mean != (Estimate{9, 3, 15, 2}) || second.Paired != (Estimate{2, 2, 2, 1}) || !slices.Equal(first.Missing, []int{2}) {
		t.Errorf("mean %+v, paired %+v, missing %v", first.Mean, second.Paired, first.Missing)
	}
	var curve [][2]float64
	for _, p := range first.Curve {
		curve = append(curve, [2]float64{float64(p.Steps), p.Return.Value})
	}
	if want := [][2]float64{{15, -100}, {20, -48}, {30, 6}, {45, 11}}; !slices.Equal(curve, want) {
		t.Errorf("the curve is %v, want %v", curve, want)
	}

	must(t, r.WriteCSV(m.dir))
	text, err := os.ReadFile(m.path(runsFile))
	must(t, err)
	rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	must(t, err)
	if want := [][]string{
		{"setting", "reward", "seed", "status", "score", "total_steps", "cause"},
		{"0", "-1", "0", "finished", "3", "30", ""},
		{"0", "-1", "1", "finished", "15", "45", ""},
		{"0", "-1", "2", "missing", "", "", ""},
		{"1", "'-2*2", "1", "finished", "17", "30", ""},
		{"1", "'-2*2", "2", "finished", "1", "30", ""},
		{"1", "'-2*2", "0", "failed", "", "", `'=1+1, said "the rig"`},
	}; !slices.EqualFunc(rows, want, slices.Equal) {
		t.Errorf("runs.csv is\n%s", text)
	}

	must(t, ScoreLast(m.dir, 1))
	if r := gather(t, m.dir); r.Cells[0].Mean.Value != 11 || r.Cells[1].Paired.Value != 3 {
		t.Errorf("by the last episode: mean %+v, paired %+v", r.Cells[0].Mean, r.Cells[1].Paired)
	}
}

func TestOtherStartsAreNotPaired(t *testing.T) {
	m := create(t, Spec{Problem: "pendulum", Vary: []string{"learn.steps=30,40"}, To: 1})
	invent(t, m.job(0, 0), 10, 1, 2)
	invent(t, m.job(1, 0), 10, 1, 2, 3)
	if c := gather(t, m.dir).Cells[1]; c.Mean.N != 1 || c.Paired.N != 0 {
		t.Errorf("mean %+v, paired %+v", c.Mean, c.Paired)
	}
}

func TestEpisodeCutShortIsNotScored(t *testing.T) {
	dir, s := t.TempDir(), tiny()
	s.To, s.Episodes, s.Set = 1, 0, append(s.Set, "learn.base_steps=25", "learn.steps=48")
	must(t, Run(t.Context(), dir, s, Options{}))
	c := gather(t, dir).Cells[0]
	if e := c.Runs[0].Episodes; len(e) != 4 || c.Mean.Value != e[2].Return || len(c.Curve) != 2 || c.Curve[1].Steps != 45 {
		t.Errorf("episodes %+v give the mean %v and the curve %v", e, c.Mean, c.Curve)
	}
}
