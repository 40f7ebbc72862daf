package server

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/control/rundir"
)

// An operation is a request of the plant's operator. It takes the agent's lock
// only to look or to make its change, so that no step waits for a file or a client.
type operation func(r *http.Request, body []byte) (reply any, err error)

func (s *Server) operate(limit int64, op operation) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, ok := s.readBody(w, r, limit)
		if !ok {
			return
		}
		if reply, err := op(r, body); err != nil {
			s.refuse(w, r, statusOf(err), err.Error())
		} else {
			s.send(w, http.StatusOK, reply)
		}
	}
}

// change has work change the agent between two steps, and returns once that is on disk.
func (s *Server) change(work func() error) error {
	s.mu.Lock()
	err := work()
	s.publish(s.failure)
	s.mu.Unlock()
	if err != nil {
		return err
	}
	if err := s.agent.Sync(); err != nil {
		return fmt.Errorf("the change is in force, but may not survive a restart: %v", err)
	}
	return nil
}

// decode reads a body that is one JSON object, in the form of an example.
func decode(body []byte, into any, example string) error {
	in := json.NewDecoder(bytes.NewReader(body))
	in.DisallowUnknownFields()
	in.UseNumber()
	err := in.Decode(into)
	if _, more := in.Token(); err == nil && more == io.EOF && bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		return nil
	}
	if err != nil && strings.Contains(err.Error(), "unknown field") {
		return bad.Input("%.100s; send an object such as %s", strings.TrimPrefix(err.Error(), "json: "), example)
	}
	return bad.Input("the body must be one JSON object, such as %s", example)
}

// Modes is the reply of /v1/mode.
type Modes struct {
	Mode    string               `json:"mode"` // of all the actions, or mixed
	Actions map[string]wary.Mode `json:"actions"`

	Withheld bool `json:"withheld,omitempty"` // the plant's permission, at the last step
}

// modes needs mu.
func (s *Server) modes() Modes {
	each := s.agent.Modes()
	m := Modes{Mode: string(each[0]), Actions: map[string]wary.Mode{}, Withheld: s.withheld}
	if slices.Contains(each, wary.Auto) && slices.Contains(each, wary.Advise) {
		m.Mode = rundir.Mixed
	}
	for i, mode := range each {
		m.Actions[s.problem.Actions[i].Name] = mode
	}
	return m
}

func (s *Server) getMode(*http.Request, []byte) (any, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.modes(), nil
}

func (s *Server) putMode(r *http.Request, body []byte) (any, error) {
	var asked struct {
		Mode    wary.Mode `json:"mode"`
		Actions []string  `json:"actions"`
	}
	if err := decode(body, &asked, `{"mode": "auto", "actions": ["Q"]}`); err != nil {
		return nil, err
	}
	if asked.Actions != nil && len(asked.Actions) == 0 {
		return nil, bad.Input("actions is empty; name some, or leave it out to mean them all")
	}
	if err := s.change(func() error { return s.agent.SetMode(asked.Mode, asked.Actions...) }); err != nil {
		return nil, err
	}
	return s.getMode(r, nil)
}
