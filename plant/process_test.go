package plant

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/testenv"
	"github.com/wary/wary/problem"
)

func fakeProblem(t testing.TB, mode string) *problem.Problem {
	return &problem.Problem{
		Step:    0.5,
		Reward:  "-T",
		States:  []problem.State{{Name: "T"}},
		Actions: []problem.Action{{Name: "Q", Range: []float64{0, 100}}},
		Plant:   problem.Plant{Command: []string{must(os.Executable()), "fake", mode}, Dir: t.TempDir()},
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// start opens a plant and resets it.
func start(t testing.TB, p *problem.Problem) (Conn, Observation) {
	t.Helper()
	conn, err := Open(t.Context(), p)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	obs, err := conn.Reset(t.Context(), 7)
	if err != nil || !obs.First {
		t.Fatalf("reset gave %+v, %v", obs, err)
	}
	return conn, obs
}

func step(t testing.TB, p Plant, action ...float64) Observation {
	t.Helper()
	obs, err := p.Step(t.Context(), action)
	if err != nil {
		t.Fatal(err)
	}
	return obs
}

func mentions(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("want an error with %q, got: %v", part, err)
		}
	}
}

func heard(p *problem.Problem) string {
	return string(must(os.ReadFile(filepath.Join(p.Plant.Dir, "heard"))))
}

func eventually(t *testing.T, done func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(20 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatal("it never happened")
		}
	}
}

func shorten(t *testing.T, d *time.Duration, to time.Duration) {
	was := *d
	*d = to
	t.Cleanup(func() { *d = was })
}

func checkEnded(t *testing.T, conn Conn) {
	t.Helper()
	select {
	case <-conn.(*process).child.exited:
	default:
		t.Error("the child is still running")
	}
}

func TestProtocol(t *testing.T) {
	p := fakeProblem(t, "well")
	conn, _ := start(t, p)
	if obs := step(t, conn, 1e-7); obs.State[0] != 1e-7 || *obs.Reward != 2 || obs.First {
		t.Errorf("got %+v", obs)
	}
	for _, action := range [][]float64{{math.NaN()}, {2, 3}} {
		if _, err := conn.Step(t.Context(), action); err == nil {
			t.Errorf("sent %v", action)
		}
	}
	must(conn.Reset(t.Context(), 1<<63|5))
	if err := errors.Join(conn.Close(), conn.Close()); err != nil {
		t.Error(err)
	}
	want := `{"op": "reset", "seed": 7, "step": 0.5}
{"op": "step", "action": {"Q": 0.0000001}}
{"op": "reset", "seed": 2147483653, "step": 0.5}
safe
`
	if got := heard(p); got != want {
		t.Errorf("the plant heard\n%s", got)
	}
	_, err := conn.Reset(t.Context(), 0)
	mentions(t, err, "closed")
}

func TestFaults(t *testing.T) {
	for mode, want := range map[string][]string{
		"hang":                   {"did not answer a step within 0.3 s", "plant.timeout"},
		"die":                    {"exit status 3"},
		"long":                   {"more than 1 MiB", "xxx..."},
		"Connecting to COM3":     {"expected a JSON object", "Connecting to COM3"},
		`{"state": {"temp": 1}}`: {"state.T is missing", `{"state": {"temp": 1}}`},
		`{"state": {"T": NaN}}`:  {"state.T is NaN", `{"state": {"T": NaN}}`},
	} {
		t.Run(mode, func(t *testing.T) {
			p := fakeProblem(t, mode)
			if mode == "hang" {
				p.Plant.Timeout = 0.3
			}
			conn, _ := start(t, p)
			_, err := conn.Step(t.Context(), []float64{1})
			mentions(t, err, append(want, "chatter\n    last  words")...)
			if err == nil || bad.IsInput(err) || len(err.Error()) > 2000 {
				t.Errorf("want a short failure that is not bad input, got %v", err)
			}
			checkEnded(t, conn)
			if _, again := conn.Step(t.Context(), []float64{2}); again != err {
				t.Errorf("the next step gave %v", again)
			}
		})
	}
}

func TestSecondReplyIsNotTakenForTheNext(t *testing.T) {
	conn, _ := start(t, fakeProblem(t, "twice"))
	step(t, conn, 1)
	eventually(t, func() bool { return len(conn.(*process).child.replies) > 0 })
	_, err := conn.Step(t.Context(), []float64{2})
	mentions(t, err, "nothing asked for", `"T": 1`)
}

const fallbackThenSafe = `{"op": "step", "action": {"Q": 0}}` + "\nsafe\n"

type stopper interface{ Stop([]float64) error }

func TestFallbackAfterFault(t *testing.T) {
	p := fakeProblem(t, "garbage")
	p.Actions[0].Fallback = "0"
	conn, _ := start(t, p)
	_, err := conn.Step(t.Context(), []float64{1})
	mentions(t, err, "garbage")
	if err := errors.Join(conn.(stopper).Stop([]float64{0}), conn.Close()); err != nil {
		t.Error(err)
	}
	if got := heard(p); !strings.HasSuffix(got, fallbackThenSafe) {
		t.Errorf("the plant heard\n%s", got)
	}
}

func TestFallbackToDeadPlant(t *testing.T) {
	p := fakeProblem(t, "die")
	p.Actions[0].Fallback = "0"
	conn, _ := start(t, p)
	conn.Step(t.Context(), []float64{1})
	mentions(t, conn.(stopper).Stop([]float64{0}), "exit status 3")
}

// interrupt cancels a step in the middle of its period, and returns a function
// that ends the period.
func interrupt(t *testing.T, conn Conn) func() {
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() {
		_, err := conn.Step(ctx, []float64{1})
		result <- err
	}()
	eventually(t, func() bool { return strings.Contains(heard(conn.Problem()), `"Q": 1`) })
	cancel()
	if err := <-result; err != context.Canceled {
		t.Fatalf("got %v", err)
	}
	return func() { os.WriteFile(filepath.Join(conn.Problem().Plant.Dir, "go"), nil, 0o666) }
}

func TestFallbackOutlastsThePeriod(t *testing.T) {
	shorten(t, &confirmTime, time.Millisecond)
	shorten(t, &safeTime, time.Millisecond)
	p := fakeProblem(t, "slow")
	p.Step = 60
	conn, _ := start(t, p)
	release := interrupt(t, conn)
	if err := conn.(stopper).Stop([]float64{0}); err != nil {
		t.Error(err)
	}
	time.AfterFunc(100*time.Millisecond, release)
	conn.Close()
	if got := heard(p); !strings.HasSuffix(got, fallbackThenSafe) {
		t.Errorf("the plant heard\n%s", got)
	}
}

func TestReplyToCancelledStepIsDropped(t *testing.T) {
	conn, _ := start(t, fakeProblem(t, "slow"))
	interrupt(t, conn)()
	if obs := step(t, conn, 2); obs.State[0] != 2 {
		t.Errorf("got the state %v of the cancelled step", obs.State)
	}
}

func TestNoDescendantIsLeft(t *testing.T) {
	shorten(t, &safeTime, 50*time.Millisecond)
	shorten(t, &signalTime, 300*time.Millisecond)
	for _, mode := range []string{"stubborn", "orphan"} {
		p := fakeProblem(t, mode)
		conn, _ := start(t, p)
		// The grandchild holds a lock for as long as it lives.
		lock := flock.New(filepath.Join(p.Plant.Dir, "lock"))
		if must(lock.TryLock()) {
			t.Fatalf("%s: there is no grandchild", mode)
		}
		if mode == "orphan" {
			_, err := conn.Step(t.Context(), []float64{1})
			mentions(t, err, "exit status 3")
		} else if err := conn.Close(); err != nil {
			t.Error(err)
		}
		checkEnded(t, conn)
		eventually(t, func() bool { return must(lock.TryLock()) })
		lock.Close()
	}
}

func TestOpenRefusals(t *testing.T) {
	for want, change := range map[string]func(*problem.Plant){
		"has no plant":   func(p *problem.Plant) { p.Command = nil },
		"cannot start":   func(p *problem.Plant) { p.Command = []string{"./no such program"} },
		"plant's folder": func(p *problem.Plant) { p.Dir = filepath.Join(p.Dir, "gone") },
	} {
		p := fakeProblem(t, "well")
		change(&p.Plant)
		_, err := Open(t.Context(), p)
		if mentions(t, err, want); !bad.IsInput(err) {
			t.Errorf("not bad input: %v", err)
		}
	}
}

func TestExampleRig(t *testing.T) {
	p := must(problem.Load("../examples/rig/problem.toml"))
	p.Plant.Command[0] = testenv.Python(t)
	conn, first := start(t, p)
	var obs Observation
	for range 300 {
		obs = step(t, conn, 50)
	}
	if math.Abs(obs.State[0]-25) > 0.3 { // where 0.02·50 = 0.2·√level
		t.Errorf("the level settles at %v, want 25", obs.State)
	}
	if again := must(conn.Reset(t.Context(), 7)); !slices.Equal(again.State, first.State) {
		t.Errorf("one seed started at %v and at %v", first.State, again.State)
	}
}

func BenchmarkProcessStep(b *testing.B) {
	conn, _ := start(b, fakeProblem(b, "well"))
	for b.Loop() {
		step(b, conn, 2)
	}
}
