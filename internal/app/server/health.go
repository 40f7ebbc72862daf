package server

import "net/http"

// health is the agent's state after its last step.
type health struct {
	Status   string `json:"status"` // ok, or failing if that step could not be recorded
	Error    string `json:"error,omitempty"`
	Seq      *int64 `json:"seq"`
	Steps    int    `json:"steps"`
	Model    bool   `json:"model"`
	Fits     int    `json:"fits"`
	Rejected int    `json:"rejected"`
}

// takeStock publishes the agent's state. The caller holds mu.
func (s *Server) takeStock(fault error) {
	p := s.agent.Progress()
	h := &health{Status: "ok", Steps: p.Steps, Model: s.agent.Model() != nil, Fits: p.Fits, Rejected: p.Rejected}
	if seq, ok := s.agent.LastSeq(); ok {
		h.Seq = &seq
	}
	if fault != nil {
		h.Status, h.Error = "failing", fault.Error()
	}
	s.health.Store(h)
}

// serveHealth tells a probe that has no token the status alone.
func (s *Server) serveHealth(w http.ResponseWriter, r *http.Request) {
	h, status := s.health.Load(), http.StatusOK
	if h.Error != "" {
		status = http.StatusServiceUnavailable
	}
	if s.authorised(r) {
		s.send(w, status, h)
	} else {
		s.send(w, status, map[string]string{"status": h.Status})
	}
}
