package browser

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"testing"
	"time"
)

// A served is wary serving the heater with a live page, and a simulated heater that calls it.
type served struct {
	*exec.Cmd
	control, page string // addresses

	seq      int
	T, power float64
	noise    *rand.Rand
}

func newServed() *served { return &served{T: 25, noise: rand.New(rand.NewPCG(1, 1))} }

// start runs wary, or runs it again, with its page at an address.
func (s *served) start(t testing.TB, dir, address string, args ...string) {
	t.Helper()
	args = append([]string{"serve", "heater", "--listen", "127.0.0.1:0", "--dashboard", address, "--out", "run", "--resume",
		"--set", `learn.base={Q="40 + 5*(target - T)"}`, "--set", "learn.dither={Q=20}"}, args...)
	c := exec.CommandContext(t.Context(), os.Getenv("WARY_BINARY"), args...)
	s.Cmd, c.Dir = c, dir
	stderr, err := c.StderrPipe()
	if err == nil {
		err = c.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Wait() })
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		var line struct{ Msg, URL, Page string }
		if err := json.Unmarshal(lines.Bytes(), &line); err != nil {
			t.Fatal(lines.Text())
		}
		if line.Page != "" {
			s.page = line.Page
		}
		if s.control = line.URL; line.Msg == "listening" {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return
		}
	}
	t.Fatal("wary did not listen")
}

// send posts a reading, and returns what chose the action.
func (s *served) send(t testing.TB, reading float64) (source string) {
	t.Helper()
	body, _ := json.Marshal(map[string]any{"seq": s.seq, "state": map[string]float64{"T": reading}})
	r, err := http.Post(s.control+"/v1/step", "application/json", bytes.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer r.Body.Close()
	var reply struct {
		Action        struct{ Q float64 }
		Source, Error string
	}
	if err := json.NewDecoder(r.Body).Decode(&reply); err != nil || reply.Error != "" {
		t.Fatal(err, reply.Error)
	}
	s.seq, s.power = s.seq+1, reply.Action.Q
	s.T += 0.1 * (20 + 0.5*s.power - s.T)
	return reply.Source
}

func (s *served) step(t testing.TB) string { return s.send(t, s.T+0.05*s.noise.NormFloat64()) }

// learn steps until the planner acts.
func (s *served) learn(t testing.TB) {
	for s.step(t) != "planner" {
		if time.Sleep(5 * time.Millisecond); s.seq > 10_000 {
			t.Fatal("the planner never acted")
		}
	}
}
