package report

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/control/source"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// folder makes a run of a built-in task, with the given lines of transitions.csv.
func folder(t testing.TB, task, rows string, episodes []wary.Episode, set ...string) string {
	dir := t.TempDir()
	d := must(rundir.Open(dir, must(must(source.Load(task, set)).Complete()), rundir.Info{}, false))
	for _, e := range episodes {
		must(0, d.AddEpisode(e))
	}
	must(0, d.Close())
	path := filepath.Join(dir, rundir.TransitionsFile)
	must(0, os.WriteFile(path, append(must(os.ReadFile(path)), rows...), 0o644))
	return dir
}

// heaterRows has an episode that a time limit ends, one that terminates, and one just begun.
const heaterRows = `1,0,,,20,1,40,5,1,0,planner,planner,10,0.5,1,1,auto,planner,5
1,1,,,63,1,40,5,2,0,planner,planner,20,1.5,2,1,auto,planner,5
1,2,,,61,1,40,5,4,0,planner,planner,30,0.5,3,1,auto,planner,5
1,3,,,20,1,40,,,,,,,,,,,,
2,0,,,20,1,40,5,8,0,fallback,planner,,,,1,auto,fallback,5
2,1,,,20,1,40,5,16,1,planner,planner,40,0.5,4,1,auto,planner,5
2,2,,,20,1,40,,,,,,,,,,,,
3,0,,,20,1,40,`

func TestRecord(t *testing.T) {
	r := must(readRecord(folder(t, "heater", heaterRows, nil, "planner.horizon=2")))
	if want := []outcome{{0, 10, 1 + 2}, {1, 20, 2 + 4}, {4, 40, 16}}; !reflect.DeepEqual(r.outcomes, want) {
		t.Errorf("outcomes %v, want %v", r.outcomes, want)
	}
	if r.steps != 5 || r.novel != 1 || r.first.episode != 1 || r.latest.episode != 2 || r.decisionTime(0.5) != 2 {
		t.Errorf("%d steps, %d novel, episodes %d and %d, median %v ms", r.steps, r.novel, r.first.episode, r.latest.episode, r.decisionTime(0.5))
	}
	reasons := strings.Join(r.verdict().Reasons, " ")
	for _, want := range []string{"T was past its limit at 2 steps, at worst by 3 degC", "The fallback acted at 1 step,"} {
		if !strings.Contains(reasons, want) {
			t.Errorf("%q lacks %q", reasons, want)
		}
	}
	whole, _, _ := r.timeline()
	var legend []string
	for _, s := range whole.Charts[0].Legend() {
		legend = append(legend, s.Name)
	}
	if want := []string{"target", "limit", "measured", "past its limit"}; !reflect.DeepEqual(legend, want) {
		t.Errorf("T is drawn with %q, want %q", legend, want)
	}
}

func TestVerdict(t *testing.T) {
	for _, c := range []struct {
		baseSteps int
		planner   []float64 // the base policy returns -10
		tone      tone
		reason    string
	}{
		{200, []float64{-50, -1}, good, "last episode returned −1, against −10"},
		{200, []float64{-50, -50, -1, -11}, mixed, "last 2 episodes returned −6 on average (−11 to −1)"},
		{200, []float64{-1, -12}, poor, "returned −12"},
		{20, []float64{-50}, neutral, "no complete episode of a base policy"},
	} {
		episodes := []wary.Episode{{Policy: wary.Base, Steps: c.baseSteps, TotalSteps: c.baseSteps, Return: -10}}
		for i, earned := range c.planner {
			episodes = append(episodes, wary.Episode{Policy: wary.Planner, Steps: 200, TotalSteps: c.baseSteps + 200*(i+1), Return: earned})
		}
		v := must(readRecord(folder(t, "heater", heaterRows, episodes, fmt.Sprint("learn.base_steps=", c.baseSteps)))).compare()
		if v.Tone != c.tone || !strings.Contains(v.Reasons[0], c.reason) {
			t.Errorf("%v: verdict %v, want %s with %q", c.planner, v, c.tone, c.reason)
		}
	}
}

func TestRunCutAnywhere(t *testing.T) {
	for end := 0; end <= len(heaterRows); end += 17 {
		page := must(Run(folder(t, "heater", heaterRows[:end], nil)))
		if bytes.Contains(page, []byte("NaN")) || !bytes.Contains(page, []byte(`class="verdict`)) {
			t.Fatalf("cut at byte %d:\n%s", end, page)
		}
	}
}

// longRun is a swing-up of so many steps, with values as long as real ones.
func longRun(t testing.TB, steps, episodeSteps int) string {
	var rows []byte
	var episodes []wary.Episode
	for i := range steps {
		v, episode, step := math.Sin(float64(i)), 1+i/episodeSteps, i%episodeSteps
		rows = fmt.Appendf(rows, "%d,%d,,,%v,%[3]v,%[3]v,%[3]v,%[3]v,%[3]v,0,planner,planner,%v,%[4]v,%[4]v,1,auto,planner,%[3]v\n", episode, step, v, float32(2+v))
		if step == episodeSteps-1 {
			rows = fmt.Appendf(rows, "%d,%d,,,0,0,0,0,,,,,,,,,,,,\n", episode, step+1)
			episodes = append(episodes, wary.Episode{Policy: wary.Planner, Number: episode, Steps: episodeSteps, TotalSteps: i + 1, Return: v})
		}
	}
	return folder(t, "swingup", string(rows), episodes)
}

func TestPageDoesNotGrowWithTheRun(t *testing.T) {
	short, long := len(must(Run(longRun(t, 5_000, 1e9)))), len(must(Run(longRun(t, 80_000, 1e9))))
	if long > short*11/10 || long > 1<<20 {
		t.Errorf("16 times the steps took the page from %d bytes to %d", short, long)
	}
}

func BenchmarkMillionSteps(b *testing.B) {
	dir := longRun(b, 1_000_000, 200)
	var page []byte
	for b.Loop() {
		page = must(Run(dir))
	}
	if b.ReportMetric(float64(len(page))/1e6, "MB/page"); len(page) > 3e6 {
		b.Error("the page is over 3 MB")
	}
}
