package rehearse

import (
	"context"
	"fmt"
	"log/slog"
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
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

// The plant is x' = 0.8x + u + d, and its own reward is -(x' - 1)^2.
const lag = `reward = "-(next.x - target)^2"
state = [{name = "x", start = 0}]
action = [{name = "u", range = [-1, 1]}]
disturbance = [{name = "d", value = 0}]
setpoint = [{name = "target", value = 1}, {name = "price", value = 2}]
model = {members = 3, hidden = [16], history = 2}
planner = {horizon = 5, population = 32}
`

func parse(set ...string) *problem.Problem {
	p, err := problem.Parse("lag", []byte(lag), set...)
	if err == nil {
		p, err = p.Complete()
	}
	if err != nil {
		panic(err)
	}
	return p
}

var fitted = sync.OnceValue(func() *ensemble.Model {
	data, random, x := &series.Data{States: 1, Inputs: 2}, rand.New(rand.NewPCG(1, 0)), 0.0
	data.Begin([]float64{x})
	for range 800 {
		u, d := 2*random.Float64()-1, random.Float64()-0.5
		x = 0.8*x + u + d + 0.02*random.NormFloat64()
		data.Add([]float64{u, d}, []float64{x}, -(x-1)*(x-1), false)
	}
	m, err := ensemble.Fit(context.Background(), parse(), data, ensemble.Options{Pool: pool.New(2), Reward: true})
	if err != nil {
		panic(err)
	}
	return m
})

func rehearse(t *testing.T, o Options, set ...string) *Report {
	t.Helper()
	o.Steps, o.Logger = 30, slog.New(slog.DiscardHandler)
	r, err := Run(t.Context(), parse(set...), fitted(), o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestTracksAndRepeats(t *testing.T) {
	r := rehearse(t, Options{Workers: 1})
	if r.Steps != 30 || len(r.Tracking) != 1 || r.Tracking[0].RMSE > 0.2 {
		t.Fatalf("%+v", r)
	}
	if want := math.Sqrt(-r.Return / 30); math.Abs(r.Tracking[0].RMSE-want) > 1e-6 {
		t.Errorf("RMSE is %g, but the return implies %g", r.Tracking[0].RMSE, want)
	}
	if !reflect.DeepEqual(r, rehearse(t, Options{Workers: 2})) || r.Return == rehearse(t, Options{Seed: 1}).Return {
		t.Error("a rehearsal should depend on its seed, and not on the workers")
	}
}

func TestLogGivesStartActionAndSignals(t *testing.T) {
	text := "x,u,d,target\n"
	for row := range 25 {
		text += fmt.Sprintf("%g,-1,0.4,-1\n", float64(row)/10)
	}
	path := filepath.Join(t.TempDir(), "log.csv")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	r := rehearse(t, Options{Log: path, From: 7}, "setpoint.target.value=default", "action.u.max_change=0.3")
	// Holding x = -1 against d = 0.4 takes u = -0.6.
	if x, u := r.States[0], r.Actions[0]; x.First != 0.7 || u.First > -0.699 || math.Abs(x.Last+1) > 0.25 || math.Abs(u.Last+0.6) > 0.25 {
		t.Errorf("%+v %+v", x, u)
	}
}

func TestReportsViolationsAndNovelty(t *testing.T) {
	r := rehearse(t, Options{}, "state.x.start=12", "state.x.limit=[-5,5]")
	if len(r.Violations) != 1 || r.Violations[0].Worst != 7 || len(r.Novel) == 0 || r.Novel[0].From != 0 || r.NovelSteps > 25 {
		t.Errorf("%+v", r)
	}
}

func TestLearnedReward(t *testing.T) {
	if r := rehearse(t, Options{}, "reward=default", "state.x.start=-1"); math.Abs(r.States[0].Last-1) > 0.7 || r.Return == 0 {
		t.Errorf("%+v", r)
	}
}

func TestPairsFollowTheReward(t *testing.T) {
	for reward, want := range map[string][]string{
		"-abs(target - x) - price*u":             {"target"},
		"exp(-(next.x - next.price)^2) - u^2":    {"price"},
		"price*x - x^2":                          nil,
		"-max(next.x - target, 0)^2 - price*u^2": nil,
	} {
		p := parse("reward=" + reward)
		s, err := newScript(p, &Options{})
		if err != nil {
			t.Fatal(err)
		}
		found, err := pairs(p, fitted(), s)
		var got []string
		for _, pair := range found {
			got = append(got, pair.Setpoint)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v; want %v", reward, got, err, want)
		}
	}
}

func TestSaysWhatIsMissing(t *testing.T) {
	for set, want := range map[string]string{
		"state.x.start=default":         "state.x.start",
		"disturbance.d.value=default":   "disturbance.d.value",
		"setpoint.target.value=default": "setpoint.target.value",
		"action.u.range=default":        "needs a range",
	} {
		if _, err := Run(t.Context(), parse(set), fitted(), Options{}); !bad.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", set, err)
		}
	}
	if _, err := Run(t.Context(), parse(), fitted().Subset(0, 1), Options{}); !bad.IsInput(err) || !strings.Contains(err.Error(), "one member") {
		t.Errorf("one member: %v", err)
	}
}
