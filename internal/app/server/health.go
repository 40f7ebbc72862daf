package server

import (
	"net/http"
	"slices"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/control/rundir"
)

// health is the agent's state after its last step.
type health struct {
	Status   string `json:"status"` // ok; degraded by a fault, the fallback or the bus; or failing, if that step could not be recorded
	Error    string `json:"error,omitempty"`
	Seq      *int64 `json:"seq"`
	Steps    int    `json:"steps"`
	Model    bool   `json:"model"`
	Fits     int    `json:"fits"`
	Rejected int    `json:"rejected"`

	Mode     string        `json:"mode"`
	Learning wary.Learning `json:"learning"`

	Faults  []wary.Fault `json:"faults,omitempty"`
	Cleared []wary.Fault `json:"cleared,omitempty"` // the last few

	Bus *busHealth `json:"bus,omitempty"`
}

// currentHealth adds the state of the bus, which changes even while there are no steps.
func (s *Server) currentHealth() *health {
	h := *s.health.Load()
	if h.Bus = s.busHealth.Load(); h.Bus != nil && h.Bus.Status != rundir.BusOK && h.Status == "ok" {
		h.Status = "degraded"
	}
	return &h
}

func (s *Server) noteCleared(faults []wary.Fault) {
	const kept = 10
	if len(faults) > 0 {
		s.cleared = slices.Concat(s.cleared, faults)
		s.cleared = s.cleared[max(len(s.cleared)-kept, 0):]
	}
}

// publish shows the agent's state to probes. The caller holds mu.
func (s *Server) publish(failure error) {
	p := s.agent.Progress()
	h := &health{Status: "ok", Steps: p.Steps, Model: s.agent.Model() != nil, Fits: p.Fits, Rejected: p.Rejected, Faults: s.agent.Faults(), Cleared: s.cleared}
	modes := s.modes()
	h.Mode, h.Learning, s.failure = modes.Mode, s.agent.Learning(), failure
	s.metrics.showModes(modes)
	if seq, ok := s.agent.LastSeq(); ok {
		h.Seq = &seq
	}
	if s.fallenBack || slices.ContainsFunc(h.Faults, func(f wary.Fault) bool { return f.Kind != wary.Drift }) {
		h.Status = "degraded"
	}
	if failure != nil {
		h.Status, h.Error = "failing", failure.Error()
	}
	s.metrics.showFaults(h.Faults)
	s.health.Store(h)
}

// serveHealth tells a probe that has no token the status alone.
func (s *Server) serveHealth(w http.ResponseWriter, r *http.Request) {
	h, status := s.currentHealth(), http.StatusOK
	if h.Error != "" {
		status = http.StatusServiceUnavailable
	}
	if s.authorised(r) {
		s.send(w, status, h)
	} else {
		s.send(w, status, map[string]string{"status": h.Status})
	}
}
