package wary

import (
	"log/slog"
	"sync/atomic"
)

// A backlog does the writes that wait for the disk, in order and behind the
// control loop. Any goroutine may wait for it.
type backlog struct {
	log  *slog.Logger
	last atomic.Pointer[write]
}

type write struct {
	done chan struct{}
	err  error
}

func (b *backlog) add(work func() error) {
	w := &write{done: make(chan struct{})}
	before := b.last.Swap(w)
	go func() {
		defer close(w.done)
		if before != nil {
			<-before.done
		}
		if w.err = work(); w.err != nil {
			b.log.Error("a model or a change is in use but not saved", "error", w.err)
		}
	}()
}

func (b *backlog) busy() bool {
	if w := b.last.Load(); w != nil {
		select {
		case <-w.done:
		default:
			return true
		}
	}
	return false
}

// wait returns when the writes so far have ended, with the error of the last.
func (b *backlog) wait() error {
	w := b.last.Load()
	if w == nil {
		return nil
	}
	<-w.done
	return w.err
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
