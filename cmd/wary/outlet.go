package main

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"
)

// stdout and stderr are for commands that control a plant, which must not wait
// for whoever reads them.
var stdout, stderr = newOutlet(os.Stdout), newOutlet(os.Stderr)

const (
	writeTime  = 20 * time.Millisecond // for which a Write waits for its reader
	maxBacklog = 4 << 20               // bytes
)

var errStalled = errors.New("the output is not being read, and 4 MiB of it are waiting")

// An outlet is a writer that a stalled reader cannot hold up. While the reader
// keeps up, each Write finishes before it returns. Otherwise the text waits in a
// backlog, in order, and what does not fit there is refused.
type outlet struct {
	to io.Writer

	mu      sync.Mutex
	backlog []byte
	drained chan struct{} // closed when the backlog has been written; nil if it has
	err     error         // of the last write to the reader
}

func newOutlet(to io.Writer) *outlet { return &outlet{to: to} }

func (o *outlet) Write(text []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.backlog) >= maxBacklog {
		return 0, errStalled
	}
	o.backlog = append(o.backlog, text...)
	if o.drained == nil {
		drained := make(chan struct{})
		o.drained = drained
		go o.drain()
		o.mu.Unlock()
		select {
		case <-drained:
		case <-time.After(writeTime):
		}
		o.mu.Lock()
	}
	if o.err != nil {
		return 0, o.err
	}
	return len(text), nil
}

func (o *outlet) drain() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.backlog) > 0 {
		text := o.backlog
		o.backlog = nil
		o.mu.Unlock()
		_, err := o.to.Write(text)
		o.mu.Lock()
		o.err = err
	}
	close(o.drained)
	o.drained = nil
}

// flush waits until the backlog has been written, but once ctx is done, for no
// more than a second.
func (o *outlet) flush(ctx context.Context) error {
	o.mu.Lock()
	drained := o.drained
	o.mu.Unlock()
	if drained != nil {
		select {
		case <-drained:
		case <-ctx.Done():
		}
		select {
		case <-drained:
		case <-time.After(time.Second):
			return errors.New("the output is not being read, and its end was dropped")
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.err
}
