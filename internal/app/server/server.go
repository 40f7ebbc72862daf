// Package server puts an agent behind HTTP, to control a live plant.
// docs/serve.md describes the protocol, and openapi.json specifies it.
package server

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/app/bus"
	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/input/wire"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

//go:embed openapi.json
var openAPI []byte

const (
	maxBody     = 1 << 20
	maxHeader   = 16 << 10
	patience    = 10 * time.Second // to send a request, to take a reply, and to finish at a stop
	idleTimeout = 5 * time.Minute
)

// A Server answers one plant's observations, one at a time.
type Server struct {
	dir      string // of the run, if it is kept
	token    string
	log      *slog.Logger
	decoder  atomic.Pointer[wire.Decoder]
	metrics  *metrics
	patience time.Duration

	health    atomic.Pointer[health] // so that a probe never waits for a plan
	complaint atomic.Int64           // the second in which a refusal was last logged

	bus       *bus.Bus // nil if the plant posts its observations
	busHealth atomic.Pointer[busHealth]

	mu      sync.Mutex
	agent   *wary.Agent
	problem *problem.Problem // in force
	failure error            // of the last step

	withheld   bool         // the plant's permission, at the last step
	fallenBack bool         // the fallback moved an action then
	source     wary.Source  // of the last answer
	cleared    []wary.Fault // the last few
}

// New returns a server for a problem from [Prepare]. With a token, requests must
// carry it. Close the server after use.
func New(p *problem.Problem, o wary.Options, token string) (*Server, error) {
	o.ActAtEnd = true
	if o.Logger == nil {
		o.Logger = slog.Default()
	}
	o.Mode = cmp.Or(o.Mode, defaultMode(p, o))
	s := &Server{dir: o.Dir, token: token, log: o.Logger, patience: patience}
	var err error
	if p.Bus.URL != "" { // first, so that a mistaken tag leaves no folder
		if s.bus, err = bus.New(p); err != nil {
			return nil, err
		}
		s.busHealth.Store(&busHealth{Status: rundir.BusDisconnected, Message: "wary has not read the bus yet"})
	}
	if s.agent, err = wary.New(p, o); err != nil {
		return nil, err
	}
	s.problem = s.agent.Problem() // which a resumed run may have tuned
	s.decoder.Store(wire.NewDecoder(s.problem))
	if m := s.agent.Model(); m != nil { // so that the first step is as quick as any
		plan.Ready((*ensemble.Model)(m))
	}
	s.metrics = newMetrics(s.problem, s.currentHealth)
	s.publish(nil)
	s.advise(o)
	return s, nil
}

// serveHTTP answers requests until ctx ends, and then finishes those in hand.
func (s *Server) serveHTTP(ctx context.Context, l net.Listener) error {
	// A step outlives its client, which may retry, but not a stop that drags on.
	steps, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	web := &http.Server{
		Handler: s.handler(steps), ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
		MaxHeaderBytes: maxHeader, ReadTimeout: s.patience, WriteTimeout: s.patience, IdleTimeout: idleTimeout,
	}
	h := s.health.Load()
	s.log.Info("listening", "address", l.Addr().String(), "url", "http://"+l.Addr().String(), "steps", h.Steps, "model", h.Model, "mode", h.Mode)
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(l) }()
	select {
	case err := <-failed:
		return errors.Join(err, web.Close())
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(steps, s.patience)
	defer cancel()
	if web.Shutdown(grace) != nil {
		s.log.Warn("stopping with a request unanswered")
		return web.Close()
	}
	return nil
}

// Close stops learning, and closes the run's folder.
func (s *Server) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.agent.Close()
	s.log.Info("stopped", "steps", s.agent.Progress().Steps)
	return err
}

// methods are the handlers of one path.
type methods map[string]http.HandlerFunc

func (s *Server) handler(steps context.Context) http.Handler {
	small := func(op operation) http.HandlerFunc { return s.operate(maxBody, op) }
	routes := map[string]methods{
		"/v1/step":                {"POST": func(w http.ResponseWriter, r *http.Request) { s.serveStep(steps, w, r) }},
		"/v1/mode":                {"GET": small(s.getMode), "PUT": small(s.putMode)},
		"/v1/settings":            {"GET": small(s.getSettings), "PATCH": small(s.patchSettings)},
		"/v1/models":              {"GET": small(s.getModels), "POST": s.operate(maxModel, s.postModel)},
		"/v1/models/{number}/use": {"POST": small(s.useModel)},
		"/v1/learning":            {"PUT": small(s.putLearning)},
		"/v1/exclusions":          {"POST": small(s.postExclusion)},
		"/healthz":                {"GET": s.serveHealth},
		"/metrics":                {"GET": s.metrics.handler().ServeHTTP},
		"/openapi.json": {"GET": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(openAPI)
		}},
	}
	return s.metrics.count(s.guard(func(w http.ResponseWriter, r *http.Request) {
		path := r.URL.Path
		if m := usePath.FindStringSubmatch(path); m != nil {
			r.SetPathValue("number", m[1])
			path = "/v1/models/{number}/use"
		}
		switch route := routes[path]; {
		case route == nil:
			s.refuse(w, r, http.StatusNotFound, "no such path; try POST /v1/step, or GET /healthz, /metrics or /openapi.json")
		case route[r.Method] != nil:
			route[r.Method](w, r)
		case r.Method == http.MethodHead && route["GET"] != nil:
			route["GET"](w, r)
		default:
			allowed := slices.Sorted(maps.Keys(route))
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			s.refuse(w, r, http.StatusMethodNotAllowed, fmt.Sprintf("%s takes %s", path, strings.Join(allowed, " or ")))
		}
	}))
}

var usePath = regexp.MustCompile(`^/v1/models/([^/]+)/use$`)

// readBody returns a request's body, or refuses the request.
func (s *Server) readBody(w http.ResponseWriter, r *http.Request, limit int64) (body []byte, ok bool) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		why := fmt.Sprintf("the body is over %d bytes", limit)
		if r.URL.Path == "/v1/step" {
			why += "; a list need not run past the horizon"
		}
		s.refuse(w, r, http.StatusRequestEntityTooLarge, why)
	case errors.Is(err, os.ErrDeadlineExceeded):
		s.refuse(w, r, http.StatusRequestTimeout, fmt.Sprintf("the body did not arrive within %v; check Content-Length", s.patience))
	case err != nil:
		s.refuse(w, r, http.StatusBadRequest, "cannot read the body: "+err.Error())
	}
	return body, err == nil
}

// A failure is the body of every reply but a 200.
type failure struct {
	Error string `json:"error"`
}

// refuse answers with an error. It logs one a second at most, so that a client
// in a loop cannot fill the disk.
func (s *Server) refuse(w http.ResponseWriter, r *http.Request, status int, why string) {
	if now := time.Now().Unix(); s.complaint.Swap(now) != now {
		level := slog.LevelWarn
		if status == http.StatusInternalServerError {
			level = slog.LevelError
		}
		s.log.Log(r.Context(), level, "refused a request", "status", status, "error", why, "client", r.RemoteAddr)
	}
	s.send(w, status, failure{why})
}

func (s *Server) send(w http.ResponseWriter, status int, body any) {
	text, err := json.Marshal(body)
	if err != nil {
		s.send(w, http.StatusInternalServerError, failure{err.Error()})
		return
	}
	// The time spent on the answer does not count against the client.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(s.patience))
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(text)+1))
	w.WriteHeader(status)
	_, _ = w.Write(append(text, '\n')) // a client that has gone will retry
}
