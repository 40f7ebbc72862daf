package assess

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/input/logs"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

const pole, noise = 0.8, 0.05

var workers = pool.New(2)

// lag simulates x' = pole*x + u + noise, whose errors are known in closed form.
func lag(seed uint64, steps ...int) *series.Data {
	d, random := &series.Data{States: 1, Inputs: 1}, rand.New(rand.NewPCG(seed, 0))
	for _, n := range steps {
		x := 0.0
		d.Begin([]float64{x})
		for range n {
			u := 2*random.Float64() - 1
			x = pole*x + u + noise*random.NormFloat64()
			d.Add([]float64{u}, []float64{x}, 0, false)
		}
	}
	return d
}

func fit(d *series.Data, angle bool, trainer func(context.Context, *problem.Problem, *series.Data, ensemble.Options) (*ensemble.Model, error)) *ensemble.Model {
	p, err := (&problem.Problem{
		Step: 1, States: []problem.State{{Name: "x", Angle: angle}}, Actions: []problem.Action{{Name: "u"}},
		Model: problem.Model{Members: 2, Hidden: []int{8}, History: 2}, Learn: problem.Learn{Updates: 1},
	}).Complete()
	if err != nil {
		panic(err)
	}
	m, err := trainer(context.Background(), p, d, ensemble.Options{Pool: workers})
	if err != nil {
		panic(err)
	}
	return m
}

var fitted = sync.OnceValue(func() *ensemble.Model { return fit(lag(1, 1500), false, ensemble.Fit) })

func within(t *testing.T, what string, got Number, low, high float64) {
	t.Helper()
	if !(float64(got) >= low && float64(got) <= high) {
		t.Errorf("%s is %g, want %g to %g", what, float64(got), low, high)
	}
}

// writeLog saves an episode as CSV, after edit has changed its lines of data.
func writeLog(t *testing.T, d *series.Data, edit func(rows []string)) string {
	var rows []string
	for i := range d.Steps(0) {
		rows = append(rows, fmt.Sprintf("%d,%v,%v", i, d.State(0, i)[0], d.Input(0, i)[0]))
	}
	if edit != nil {
		edit(rows)
	}
	path := filepath.Join(t.TempDir(), "log.csv")
	if err := os.WriteFile(path, []byte("time,x,u\n"+strings.Join(rows, "\n")+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestScoresMatchTheory(t *testing.T) {
	r := Evaluate(fitted(), lag(2, 24_000), workers)
	if r.Starts != maxStarts || r.FreeSteps != maxFreeRun || r.Transitions != 24_000-8 {
		t.Errorf("%d starts, free runs of %d, %d transitions", r.Starts, r.FreeSteps, r.Transitions)
	}
	s, variance := r.States[0], (1.0/3+noise*noise)/(1-pole*pole)
	for _, k := range []int{1, 3, Horizon} {
		decay := math.Pow(pole, float64(k))
		best, hold := noise*math.Sqrt((1-decay*decay)/(1-pole*pole)), math.Sqrt(2*variance*(1-decay))
		within(t, fmt.Sprint("linear at ", k), s.Linear.Ahead[k-1], 0.95*best, 1.1*best)
		within(t, fmt.Sprint("model at ", k), s.RMSE.Ahead[k-1], 0.95*best, 1.5*best)
		within(t, fmt.Sprint("hold at ", k), s.Hold.Ahead[k-1], 0.95*hold, 1.05*hold)
		within(t, fmt.Sprint("coverage at ", k), s.Coverage.Ahead[k-1], 0.75, 0.995)
	}
	within(t, "linear in free run", s.Linear.Free, 0.95*noise/0.6, 1.1*noise/0.6)
	within(t, "overlap", r.Overlap, 0, 0)
	within(t, "novel", r.Novel, 0, 0.2)
	if r.Trusted != Horizon || !strings.Contains(r.Verdict, "and in free runs") {
		t.Errorf("trusted for %d steps: %s", r.Trusted, r.Verdict)
	}
}

func TestAnotherPlantIsNotTrusted(t *testing.T) {
	d := lag(2, 300)
	for i := range d.Episodes[0].State {
		d.Episodes[0].State[i] = 20 - d.Episodes[0].State[i]
	}
	r := Evaluate(fitted(), d, workers)
	within(t, "novel", r.Novel, 1, 1)
	if r.Trusted != 0 || !strings.HasPrefix(r.Verdict, "Do not trust") {
		t.Errorf("trusted for %d steps: %s", r.Trusted, r.Verdict)
	}
}

func TestShortEpisodesAreScoredWholeAndLeaveNulls(t *testing.T) {
	r := Evaluate(fitted(), lag(3, 5, 9, 1), workers)
	text, err := json.Marshal(r)
	if err != nil || r.Transitions != 15 || r.Trusted != 9 || strings.Count(string(text), `"20":null`) != 4 {
		t.Errorf("%s, %v", text, err)
	}
}

func TestAnglesGoTheShortWayOnlyInWrappedLogs(t *testing.T) {
	spin := func(wrap func(float64) float64) *series.Data {
		d := &series.Data{States: 1, Inputs: 1}
		d.Begin([]float64{0})
		for i := range 100 {
			d.Add([]float64{0}, []float64{wrap(0.3 * float64(i+1))}, 0, false)
		}
		return d
	}
	unwrapped := spin(func(x float64) float64 { return x })
	m := fit(unwrapped, true, func(ctx context.Context, p *problem.Problem, d *series.Data, o ensemble.Options) (*ensemble.Model, error) {
		return ensemble.Refit(ctx, p, d, nil, o)
	})
	for want, d := range map[float64]*series.Data{6: unwrapped, 2*math.Pi - 6: spin(ensemble.Wrap)} {
		within(t, "hold at 20", Evaluate(m, d, workers).States[0].Hold.Ahead[Horizon-1], want-1e-9, want+1e-9)
	}
}

func TestEarlierRowsAreHistoryAndNeverScored(t *testing.T) {
	m, d := fitted(), lag(4, 100)
	score := func(edit func([]string)) *Report {
		r, _, err := Logs(t.Context(), m, m.Problem(), []string{writeLog(t, d, edit)}, logs.Options{From: 50}, workers)
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
	r, squares := score(nil), 0.0
	for row := 51; row < 100; row++ {
		squares += math.Pow(d.State(0, row)[0]-d.State(0, 50)[0], 2)
	}
	want := math.Sqrt(squares / 49)
	within(t, "hold from row 50", r.States[0].Hold.Free, want-1e-9, want+1e-9)
	if other := score(func(rows []string) { rows[49] = "49,3,1" }); other.States[0].RMSE.Ahead[0] == r.States[0].RMSE.Ahead[0] || !reflect.DeepEqual(other.States[0].Hold, r.States[0].Hold) {
		t.Error("row 49 should change the model's forecasts, and not the rows scored")
	}
	if broken := score(func(rows []string) { rows[10] = "10,oops,1" }); broken.Transitions != 49-8 {
		t.Errorf("with no readable history, %d transitions were scored", broken.Transitions)
	}
}

func TestPredictReadsNoLaterState(t *testing.T) {
	m, d := fitted(), lag(5, 60)
	predict := func(from int, edit func([]string)) ([][]Number, error) {
		p, err := Predict(m, m.Problem(), []string{writeLog(t, d, edit)}, nil, from, 5, workers)
		if err != nil {
			return nil, err
		}
		var lines [][]Number
		for k, row := range p.Rows {
			lines = append(lines, []Number{Number(row), Number(p.Forecast.Mean[k]), Number(p.Forecast.Band[k])})
		}
		return lines, nil
	}
	whole, err := predict(40, nil)
	if err != nil || len(whole) != 5 {
		t.Fatal(whole, err)
	}
	x := d.State(0, 39)[0]
	for k, line := range whole {
		x = pole*x + d.Input(0, 39+k)[0]
		within(t, "row", line[0], float64(40+k), float64(40+k))
		within(t, "mean", line[1], x-0.1, x+0.1)
	}
	blank, err := predict(40, func(rows []string) {
		for i := 40; i < len(rows); i++ {
			rows[i] = fmt.Sprintf("%d,,%v", i, d.Input(0, i)[0])
		}
	})
	if err != nil || !slices.EqualFunc(whole, blank, slices.Equal) {
		t.Errorf("with later states blank: %v, %v; want %v", blank, err, whole)
	}
	if next, err := predict(60, nil); err != nil || len(next) != 1 || next[0][0] != 60 {
		t.Errorf("the row after the last: %v, %v", next, err)
	}
	for _, from := range []int{0, 30, 31, 61} {
		if _, err := predict(from, func(rows []string) { rows[29] = "29,,0"; rows[30] = "30,0," }); !bad.IsInput(err) {
			t.Errorf("from %d: %v", from, err)
		}
	}
}

func TestWildTrainingRowsEarnNoTrust(t *testing.T) {
	d := lag(1, 1000)
	for row := 300; row < 310; row++ { // too long for a spike, which the fit would leave out
		d.State(0, row)[0] = -9999
	}
	if r := Evaluate(fit(d, false, ensemble.Fit), lag(2, 300), workers); r.Trusted != 0 {
		t.Errorf("with an error of %v: %s", r.States[0].RMSE.Ahead[0], r.Verdict)
	}
}

func TestHorizons(t *testing.T) {
	m, path := fitted(), writeLog(t, lag(6, 400), nil)
	p := *m.Problem()
	p.Planner.Horizon = 96
	for want, asked := range map[string][]int{"[1 20 96]": nil, "[3 50]": {50, 3, 3}, "[2]": {2}} {
		r, _, err := Logs(t.Context(), m, &p, []string{path}, logs.Options{}, workers, asked...)
		if err != nil {
			t.Fatal(err)
		}
		text, _ := json.Marshal(r)
		if fmt.Sprint(r.Horizons) != want || r.Trusted != r.Furthest() || strings.Count(string(text), fmt.Sprintf(`"%d":0.`, r.Furthest())) < 2 {
			t.Errorf("asked for %v: %s", asked, text)
		}
	}
}

func TestNovelRowsEarnNoTrust(t *testing.T) {
	// The plant is linear, so the model does well far from its data, but cannot know that it will.
	d, random := &series.Data{States: 1, Inputs: 1}, rand.New(rand.NewPCG(7, 0))
	x := 2 / (1 - pole)
	d.Begin([]float64{x})
	for range 200 {
		u := 1.5 + random.Float64()
		x = pole*x + u + noise*random.NormFloat64()
		d.Add([]float64{u}, []float64{x}, 0, false)
	}
	r := Evaluate(fitted(), d, workers)
	if within(t, "novel", r.Novel, 1, 1); r.Trusted != 0 || strings.Contains(r.Verdict, "Trust") || !strings.Contains(r.Verdict, "outside its training data") {
		t.Errorf("trusted for %d steps: %s", r.Trusted, r.Verdict)
	}
}

func TestEffectsTable(t *testing.T) {
	rows := EffectsTable(fitted().Effects(), 10)
	var change, low, high float64
	if _, err := fmt.Sscanf(rows[1][3], "%g (%g to %g)", &change, &low, &high); err != nil || rows[0][3] != "20 steps" || rows[1][len(rows[1])-1] != "yes" {
		t.Fatal(rows, err)
	}
	if truth := (1 - math.Pow(pole, 20)) / (1 - pole); low > truth || high < truth || high-low > 0.2*truth {
		t.Errorf("the response is %s, and the truth %.3f", rows[1][3], truth)
	}
	if got := label("T", "\x1b[2J°C\t"); strings.ContainsAny(got, "\x1b\t") || !strings.Contains(got, "°C") {
		t.Errorf("the label is %q", got)
	}
}
