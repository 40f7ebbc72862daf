package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestAnOutletKeepsTextInOrderForAStalledReader(t *testing.T) {
	t.Parallel()
	r, w := io.Pipe()
	o := newOutlet(w)
	var accepted bytes.Buffer
	for i := 0; ; i++ {
		line := fmt.Appendf(nil, "%1000d\n", i)
		if _, err := o.Write(line); err == errStalled {
			break
		} else if err != nil || accepted.Len() > 2*maxBacklog {
			t.Fatalf("after %d bytes: %v", accepted.Len(), err)
		}
		accepted.Write(line)
	}
	stopping, stop := context.WithCancel(t.Context())
	stop()
	if o.flush(stopping) == nil {
		t.Error("the flush succeeded with no reader")
	}
	go func() { w.CloseWithError(o.flush(t.Context())) }()
	if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, accepted.Bytes()) {
		t.Errorf("read %d bytes of %d: %v", len(got), accepted.Len(), err)
	}
}

func TestAnOutletReportsAClosedReader(t *testing.T) {
	r, w := io.Pipe()
	r.Close()
	o := newOutlet(w)
	fmt.Fprintln(o, "lost")
	if err := o.flush(t.Context()); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("the flush gave %v", err)
	}
	if _, err := fmt.Fprintln(o, "lost too"); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("the next write gave %v", err)
	}
}
