package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"time"

	"github.com/wary/wary/internal/control/rundir"
)

// busHealth is how the last period on a field bus went.
type busHealth struct {
	Status  rundir.BusStatus `json:"status"`
	Message string           `json:"message"`
	Missed  int64            `json:"missed"` // periods with no step, between the first step and the last
}

// Serve controls the plant until ctx ends: over the problem's bus if it has one,
// and else by answering its requests.
func (s *Server) Serve(ctx context.Context, l net.Listener) error {
	if s.bus == nil {
		return s.serveHTTP(ctx, l)
	}
	ctx, stop := context.WithCancel(ctx)
	ended := make(chan error)
	go func() { ended <- s.bus.Run(ctx, &onBus{Server: s}) }()
	err := s.serveHTTP(ctx, l)
	stop() // wary must not drive on where nobody can tell it to stop
	return errors.Join(err, <-ended)
}

// onBus is the server as the bus's loop sees it.
type onBus struct {
	*Server
	noted rundir.BusStatus // the last in the log and the events
	spent time.Time        // how far ahead the allowance of notes is used up
}

func (b *onBus) LastSeq() (int64, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.agent.LastSeq()
}

// ShowBus notes each change of status. After a burst it notes one every few seconds,
// so that a flickering sensor cannot fill the disk.
func (b *onBus) ShowBus(status rundir.BusStatus, message string, missed int64) {
	const burst, interval = 100, 10 * time.Second
	b.busHealth.Store(&busHealth{status, message, missed})
	if status == b.noted || time.Until(b.spent) > burst*interval {
		return
	}
	if now := time.Now(); b.spent.Before(now) {
		b.spent = now
	}
	b.noted, b.spent = status, b.spent.Add(interval)
	level := slog.LevelWarn
	if status == rundir.BusOK {
		level = slog.LevelInfo
	}
	b.log.Log(context.Background(), level, message, "bus", status)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.agent.NoteBus(string(status), message)
}
