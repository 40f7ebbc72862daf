package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/app/server/drill"
	"github.com/wary/wary/problem"
)

// A fixture is a server on loopback. Every reply that passes through it is
// checked against the OpenAPI description.
type fixture struct {
	t        *testing.T
	file     string // default drill.Tank
	set      []string
	dir      string
	token    string
	patience time.Duration

	server *Server
	url    string
	stop   func()
}

var noBase = strings.Replace(drill.Tank, "base = {", "# base = {", 1)

// start serves, or resumes, the fixture's folder.
func (f *fixture) start(t *testing.T) *fixture {
	t.Helper()
	if f.t = t; f.file == "" {
		f.file = drill.Tank
	}
	if f.dir == "" {
		f.dir = t.TempDir()
	}
	p, err := problem.Parse("tank.toml", []byte(f.file), f.set...)
	must(t, err)
	p, err = Prepare(t.Context(), p)
	must(t, err)
	s, err := New(p, wary.Options{Dir: f.dir, Resume: true, Logger: slog.New(slog.DiscardHandler)}, f.token)
	must(t, err)
	if f.patience > 0 {
		s.patience = f.patience
	}
	l, err := Listen("127.0.0.1:0", f.token)
	must(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- s.Serve(ctx, l) }()
	f.server, f.url = s, "http://"+l.Addr().String()
	f.stop = sync.OnceFunc(func() {
		http.DefaultClient.CloseIdleConnections()
		cancel()
		must(t, errors.Join(<-done, s.Close()))
	})
	t.Cleanup(f.stop)
	return f
}

func (f *fixture) restart() {
	f.stop()
	f.start(f.t)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// call makes a request, with headers as pairs, and expects a status.
func (f *fixture) call(status int, method, path, body string, headers ...string) string {
	t := f.t
	t.Helper()
	request, err := http.NewRequest(method, f.url+path, strings.NewReader(body))
	must(t, err)
	for ; len(headers) > 0; headers = headers[2:] {
		request.Header.Set(headers[0], headers[1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	if response.StatusCode != status {
		t.Fatalf("%s %s %.100s: status %d, want %d: %s", method, path, body, response.StatusCode, status, text)
	}
	conforms(t, exchange{method, path, body, status, response.Header, string(text)})
	return string(text)
}

// post sends the fields of a step.
func (f *fixture) post(status int, format string, args ...any) string {
	f.t.Helper()
	return f.call(status, "POST", "/v1/step", "{"+fmt.Sprintf(format, args...)+"}")
}

func (f *fixture) step(format string, args ...any) (a answer) {
	f.t.Helper()
	must(f.t, json.Unmarshal([]byte(f.post(200, format, args...)), &a))
	return a
}

func (f *fixture) health() (h health) {
	f.t.Helper()
	must(f.t, json.Unmarshal([]byte(f.call(200, "GET", "/healthz", "")), &h))
	return h
}

// drive controls the tank until an answer satisfies done.
func (f *fixture) drive(done func(answer) bool) (level float64) {
	f.t.Helper()
	for range 5000 {
		a := f.step(`"state": {"level": %v}`, level)
		if level = drill.Fill(level, a.Action["pump"]); done(a) {
			return level
		}
		time.Sleep(time.Millisecond) // the period, in which refits go on
	}
	f.t.Fatal("the awaited answer never came")
	return 0
}

// holds stops the server, and compares the transitions in its folder.
func (f *fixture) holds(want ...drill.Transition) {
	f.t.Helper()
	f.stop()
	kept, err := drill.Transitions(f.dir)
	if must(f.t, err); fmt.Sprint(kept) != fmt.Sprint(want) {
		f.t.Errorf("the folder holds %v, want %v", kept, want)
	}
}

func moved(level, pump, next float64) drill.Transition {
	return drill.Transition{Level: level, Pump: pump, Next: next}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in %s", part, text)
		}
	}
}
