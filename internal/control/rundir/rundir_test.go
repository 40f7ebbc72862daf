package rundir

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/problem"
)

func oven() *problem.Problem {
	return &problem.Problem{
		Step: 2, States: []problem.State{{Name: "T"}}, Actions: []problem.Action{{Name: "Q"}, {Name: "fan"}},
		Disturbances: []problem.Signal{{Name: "outside"}}, Setpoints: []problem.Signal{{Name: "target"}},
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func resume(t *testing.T, dir string) *Dir {
	t.Helper()
	d, err := Open(dir, oven(), Info{}, true)
	must(t, err)
	return d
}

func contents(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return text
}

func measured(episode int, state float64) *Measured {
	return &Measured{Episode: episode, Seq: new(int64(1<<62 + 1)), Time: math.NaN(), State: []float64{state}, Disturbance: []float64{-5}, Setpoint: []float64{45.5}}
}

var acted = &Acted{Action: []float64{12.5, 0}, Reward: -1.25, Terminated: true, Source: "planner", Expected: -30, Novelty: math.NaN(), PlanMS: 0.5,
	Mode: "mixed", Adviser: "planner", Advised: []float64{12.5, 1}}

func states(t *testing.T, dir string) (all []float64) {
	t.Helper()
	for row, err := range Rows(dir, oven()) {
		must(t, err)
		all = append(all, row.State[0])
	}
	return all
}

func TestTheFormat(t *testing.T) {
	dir := t.TempDir()
	d := resume(t, dir)
	must(t, d.Record(nil, measured(1, math.Pi)))
	must(t, d.Record(acted, measured(1, 1e-300)))
	must(t, d.Close())
	const want = `run.episode,run.step,run.seq,run.time,T,outside,target,Q,fan,run.reward,run.terminated,run.source,run.policy,run.expected,run.novelty,run.plan_ms,run.learn,run.mode,run.adviser,Q.advised,fan.advised
1,0,4611686018427387905,,3.141592653589793,-5,45.5,12.5,0,-1.25,1,planner,,-30,,0.5,1,mixed,planner,12.5,1
1,0,4611686018427387905,,1e-300,-5,45.5,,,,,,,,,,,,,,
`
	if got := contents(t, d.Path(TransitionsFile)); string(got) != want {
		t.Errorf("the file is\n%s", got)
	}
	for row, err := range Rows(dir, oven()) {
		if must(t, err); fmt.Sprint(row.Acted) != fmt.Sprint(*acted) || row.State[0] != math.Pi || *row.Seq != 1<<62+1 {
			t.Errorf("the first row reads back as %+v", row)
		}
		break
	}
}

func TestAFileTornAtAnyByteResumes(t *testing.T) {
	dir := t.TempDir()
	d, path := resume(t, dir), filepath.Join(dir, TransitionsFile)
	var ends []int // the file's length as each Record returned
	all := []float64{21.25, 22.75, 1e-7}
	for i, done := range []*Acted{nil, acted, nil} {
		must(t, d.Record(done, measured(1+i/2, all[i])))
		ends = append(ends, len(contents(t, path)))
	}
	must(t, d.Close())
	whole := contents(t, path)

	for cut := range len(whole) + 1 {
		kept, _ := slices.BinarySearch(ends, cut+1)
		torn := slices.Clone(whole[:cut])
		if cut%2 == 0 { // a power cut may leave zeros where the data should be
			torn = append(torn, 0, 0, 0)
		}
		must(t, os.WriteFile(path, torn, 0o644))
		if got := states(t, dir); !slices.Equal(got, all[:kept]) {
			t.Fatalf("cut at %d, a reader sees %v", cut, got)
		}
		d := resume(t, dir)
		must(t, d.Record(nil, measured(9, 99)))
		must(t, d.Close())
		if got := states(t, dir); !slices.Equal(got, append(all[:kept:kept], 99)) {
			t.Fatalf("cut at %d, the resumed run has %v", cut, got)
		}
		if _, err := csv.NewReader(bytes.NewReader(contents(t, path))).ReadAll(); err != nil {
			t.Fatalf("cut at %d: %v", cut, err)
		}
	}
}

func TestATornSummaryIsDropped(t *testing.T) {
	dir := t.TempDir()
	must(t, resume(t, dir).Close())
	const whole = "[1]\n[22]\n"
	for cut := range len(whole) + 1 {
		must(t, os.WriteFile(filepath.Join(dir, EpisodesFile), []byte(whole[:cut]), 0o644))
		d := resume(t, dir)
		must(t, d.AddEpisode([]int{3}))
		must(t, d.Close())
		want := append([][1]int{{1}, {22}}[:strings.Count(whole[:cut], "\n")], [1]int{3})
		if got, err := Episodes[[1]int](dir); err != nil || !slices.Equal(got, want) {
			t.Errorf("cut at %d: %v, %v", cut, got, err)
		}
	}
}

func TestAShorterReplyReplacesALonger(t *testing.T) {
	d := resume(t, t.TempDir())
	defer d.Close()
	must(t, d.SetReply("a long reply"))
	must(t, d.SetReply("short"))
	if got := ""; !d.Reply(&got) || got != "short" {
		t.Errorf("the reply is %q", got)
	}
}

func TestDamageNamesItsLine(t *testing.T) {
	dir := t.TempDir()
	d := resume(t, dir)
	must(t, d.Record(nil, measured(1, 21)))
	must(t, d.Record(acted, measured(1, 22)))
	must(t, d.Close())
	whole := string(contents(t, d.Path(TransitionsFile)))
	for _, c := range [][3]string{{",T,", ",U,", ":1: the header"}, {",21,", ",2l,", `:2: "2l"`}, {",22,", ",NaN,", `:3: "NaN"`}, {",22,", ",2,2,", ":3: the line has 22 cells"}} {
		must(t, os.WriteFile(d.Path(TransitionsFile), []byte(strings.Replace(whole, c[0], c[1], 1)), 0o644))
		var err error
		for _, err = range Rows(dir, oven()) {
		}
		if !bad.IsInput(err) || !strings.Contains(err.Error(), TransitionsFile+c[2]) {
			t.Errorf("with %s: %v", c[1], err)
		}
	}
}

func TestOpenRefuses(t *testing.T) {
	refused := func(dir string, p *problem.Problem, want string) {
		t.Helper()
		if _, err := Open(dir, p, Info{}, true); !bad.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	dir := t.TempDir()
	d := resume(t, dir)
	refused(dir, oven(), "another process")
	must(t, d.Close())

	faster, swapped := oven(), oven()
	faster.Step = 1
	swapped.Disturbances, swapped.Setpoints = append(swapped.Disturbances, swapped.Setpoints...), nil
	refused(dir, faster, "a step of 2 s")
	refused(dir, swapped, "variables")
	for text, want := range map[string]string{`{"format": 3}`: "upgrade wary", `{"for`: "damaged"} {
		must(t, os.WriteFile(d.Path(InfoFile), []byte(text), 0o644))
		refused(dir, oven(), want)
	}

	for _, name := range []string{ProblemFile, TransitionsFile, ModelFile} {
		path := filepath.Join(t.TempDir(), name)
		must(t, os.WriteFile(path, []byte("the user's own"), 0o644))
		if refused(filepath.Dir(path), oven(), "would overwrite"); string(contents(t, path)) != "the user's own" {
			t.Errorf("%s changed", name)
		}
	}
}

func TestResumeRemovesOnlyItsOwnLeftovers(t *testing.T) {
	d := resume(t, t.TempDir())
	must(t, d.Close())
	const ours, theirs = ".model.safetensors.123.tmp", ".notes.tmp"
	must(t, os.WriteFile(d.Path(ours), nil, 0o644))
	must(t, os.WriteFile(d.Path(theirs), nil, 0o644))
	if must(t, resume(t, d.path).Close()); d.Has(ours) || !d.Has(theirs) {
		t.Errorf("still there: ours %t, the user's %t", d.Has(ours), d.Has(theirs))
	}
}
