package wary

import (
	"log/slog"
	"sync"
)

// A backlog does the writes that wait for the disk, in order and behind the
// control loop. It is safe for concurrent use.
type backlog struct {
	log *slog.Logger

	mu      sync.Mutex
	last    chan struct{} // closed when the last write has ended; nil before the first
	failure error         // the first since wait returned
}

func (b *backlog) add(write func() error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	before, done := b.last, make(chan struct{})
	b.last = done
	go func() {
		defer close(done)
		if before != nil {
			<-before
		}
		if err := write(); err != nil {
			b.log.Error("a change is in force but not saved", "error", err)
			b.mu.Lock()
			defer b.mu.Unlock()
			if b.failure == nil {
				b.failure = err
			}
		}
	}()
}

// wait returns when the writes so far have ended.
func (b *backlog) wait() error {
	b.mu.Lock()
	last := b.last
	b.mu.Unlock()
	if last != nil {
		<-last
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	err := b.failure
	b.failure = nil
	return err
}

// Sync returns once the changes of mode, settings and model so far would survive
// a power cut. They are in force before that, so that no Step waits for the disk.
// Unlike the other methods, it may be called from any goroutine.
func (a *Agent) Sync() error {
	if a.journal == nil {
		return nil
	}
	return a.journal.backlog.wait()
}
