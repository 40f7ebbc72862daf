package plant

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/wary/wary/internal/input/wire"
)

const maxLine = 1 << 20

// How long a child has for each stage of its end. Tests shorten them.
var (
	confirmTime = time.Second     // to answer a last request
	safeTime    = 5 * time.Second // to exit once its input has closed
	signalTime  = 2 * time.Second // to exit after a signal
)

// settleTime lets news arrive that travels by another way: an exit status, a
// last line, or standard error.
const settleTime = 100 * time.Millisecond

// The errors of a child complete a sentence that starts with its name.
var (
	errSilent  = errors.New("did not answer in time")
	errUnasked = errors.New("wrote a line that nothing asked for; it must write one line for each request, and anything else to standard error")
	errTooLong = fmt.Errorf("wrote a line of more than %d MiB", maxLine>>20)
)

// A child is a program that answers lines with lines. It runs in a process
// group of its own, so that Ctrl-C does not reach it before the fallback does.
// A goroutine serves each of its pipes, so that nothing it does blocks its owner.
type child struct {
	cmd   *exec.Cmd
	group group
	pipes []*os.File // our ends

	requests chan []byte // closing it closes the child's input
	replies  chan reply  // closed at the end of the child's output
	closing  chan struct{}
	exited   chan struct{}
	hushed   chan struct{} // closed when no process holds standard error any more
	stderr   tail
	close    func() error

	period time.Duration // for which a request may rightly keep the child busy
	busy   time.Time     // when those in flight should be over
	owed   int           // replies outstanding

	unconfirmed bool // tell returned before the child had answered
}

type reply struct {
	line []byte
	err  error
}

func startChild(argv []string, dir string) (*child, error) {
	// With the pipes of package exec, Wait would wait for any grandchild that
	// holds one, or else close them before they were read.
	inR, inW, err1 := os.Pipe()
	outR, outW, err2 := os.Pipe()
	errR, errW, err3 := os.Pipe()
	defer closeAll(inR, outW, errW)
	c := &child{
		cmd:      exec.Command(argv[0], argv[1:]...),
		pipes:    []*os.File{inW, outR, errR},
		requests: make(chan []byte, 4),
		replies:  make(chan reply, 1),
		closing:  make(chan struct{}),
		exited:   make(chan struct{}),
		hushed:   make(chan struct{}),
	}
	c.close = sync.OnceValue(c.end)
	c.cmd.Dir = dir
	c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr = inR, outW, errW
	c.cmd.Env = append(c.cmd.Environ(), "PYTHONUNBUFFERED=1") // a forgotten flush would look like a hang
	err := errors.Join(err1, err2, err3)
	if err == nil {
		c.group, err = startGroup(c.cmd)
	}
	if err != nil {
		closeAll(c.pipes...)
		return nil, err
	}
	go c.write(inW)
	go c.read(outR)
	go func() {
		io.Copy(&c.stderr, errR)
		close(c.hushed)
	}()
	go func() {
		c.cmd.Wait()
		close(c.exited)
	}()
	return c, nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		f.Close()
	}
}

// write ignores errors, because a child that cannot be written to goes on to
// exit or to stay silent, and either says more than a broken pipe does.
func (c *child) write(stdin *os.File) {
	for request := range c.requests {
		stdin.Write(append(request, '\n'))
	}
	stdin.Close()
}

func (c *child) read(stdout io.Reader) {
	deliver := func(line []byte, err error) {
		select {
		case c.replies <- reply{bytes.Clone(line), err}:
		case <-c.closing:
		}
	}
	r := bufio.NewReaderSize(stdout, maxLine)
	for {
		line, err := r.ReadSlice('\n')
		if line = bytes.TrimSpace(line); err == bufio.ErrBufferFull {
			deliver(line, errTooLong)
			continue
		}
		if len(line) > 0 {
			deliver(line, nil)
		}
		if err != nil {
			close(c.replies)
			return
		}
	}
}

// ask sends a request and returns its reply or, with an error, the line at
// fault if there is one. Replies to requests that were cancelled are dropped.
func (c *child) ask(ctx context.Context, request []byte, timeout time.Duration) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// Taken as a reply, an extra line would pair every later action with the
	// state from the step before.
	if c.owed == 0 && len(c.replies) > 0 {
		return (<-c.replies).line, errUnasked
	}
	if err := c.send(request); err != nil {
		return nil, err
	}
	return c.await(ctx, timeout)
}

// tell sends a request whose reply does not matter. Silence is no error while
// the child may still be inside a period, since close waits for that.
func (c *child) tell(request []byte) error {
	if err := c.send(request); err != nil {
		return err
	}
	_, err := c.await(context.Background(), confirmTime)
	if err == errSilent && time.Now().Before(c.busy) {
		c.unconfirmed = true
		return nil
	}
	return err
}

func (c *child) send(request []byte) error {
	select {
	case <-c.closing:
		return errors.New("has been closed")
	case <-c.exited:
		return c.gone()
	default:
	}
	select {
	case c.requests <- request:
	default:
		return errors.New("does not read its input")
	}
	if now := time.Now(); c.owed == 0 || c.busy.Before(now) {
		c.busy = now
	}
	c.busy = c.busy.Add(c.period)
	c.owed++
	return nil
}

// await returns the last of the replies that are owed.
func (c *child) await(ctx context.Context, timeout time.Duration) ([]byte, error) {
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	for exited := c.exited; ; {
		select {
		case r, open := <-c.replies:
			if !open {
				return nil, c.gone()
			}
			if c.owed--; c.owed == 0 || r.err != nil {
				return r.line, r.err
			}
		case <-exited: // a grandchild may keep the output open
			exited = nil
			timer.Reset(settleTime)
		case <-timer.C:
			if exited == nil {
				return nil, c.gone()
			}
			return nil, errSilent
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// gone says why no more replies will come.
func (c *child) gone() error {
	if within(signalTime, c.exited) {
		return fmt.Errorf("ended without answering (%v)", c.cmd.ProcessState)
	}
	return errors.New("closed its standard output")
}

// fault returns an error that quotes a line, if there is one, and the end of
// the child's standard error.
func (c *child) fault(what string, line []byte) error {
	if len(line) > 0 {
		what += "\nthe line was:\n    " + wire.Excerpt(string(line), 500)
	}
	within(settleTime, c.hushed)
	if lines := c.stderr.lines(); len(lines) > 0 {
		what += "\nits standard error ends:\n    " + strings.Join(lines, "\n    ")
	}
	return errors.New(what)
}

// end closes the child's input, gives it time to make itself safe, and then
// ends whatever is left of its group.
func (c *child) end() error {
	close(c.closing)
	close(c.requests)
	grace := safeTime
	if c.owed > 0 {
		grace += max(0, time.Until(c.busy))
	}
	within(grace, c.exited)
	c.group.terminate()
	within(signalTime, c.exited, c.hushed)
	c.group.kill()
	within(signalTime, c.exited, c.hushed)
	closeAll(c.pipes...)
	if !within(settleTime, c.exited) {
		return fmt.Errorf("the plant's process %d could not be ended", c.cmd.Process.Pid)
	}
	if c.unconfirmed && !c.cmd.ProcessState.Success() {
		return fmt.Errorf("the fallback may not have reached the plant, which ended with %v", c.cmd.ProcessState)
	}
	return nil
}

// within reports whether all the events happen before d has passed.
func within(d time.Duration, events ...chan struct{}) bool {
	timeout := time.After(d)
	for _, event := range events {
		select {
		case <-event:
		case <-timeout:
			return false
		}
	}
	return true
}
