// Package pipe is the private process behind the Python package's Agent and Model.
// The two are released together, so the protocol is not an interface for others.
//
// Each message is a line: a request's number, a word, and a JSON value.
//
//	from Python   N OPERATION   N answer   N cancel   N close
//	from wary     N result      N error    N ask      0 log
//
// While a request runs, wary may ask Python to reset or step an environment.
package pipe

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/gym"
)

const maxLine = 256 << 20

type message struct {
	id, word string
	body     []byte
	ctx      context.Context // of a request: it ends at the next message that is no answer
}

// A link is the two directions of the pipe.
type link struct {
	out               io.Writer // takes whole lines from any goroutine
	requests, answers chan message
	err               error // why the input ended; set before requests is closed
}

// Serve answers requests until the input or ctx ends, and then closes what they opened.
// Each Write to out is a whole line, and may come from any goroutine.
func Serve(ctx context.Context, in io.Reader, out io.Writer) (err error) {
	l := &link{out: out, requests: make(chan message, 16), answers: make(chan message, 16)}
	go l.read(ctx, in)
	s := &session{link: l, log: slog.New(slog.NewJSONHandler(logLines{out}, nil))}
	defer func() { err = errors.Join(err, s.close()) }()
	for {
		select {
		case <-ctx.Done():
			return nil
		case r, open := <-l.requests:
			if !open {
				return l.err
			}
			result, err := s.perform(r)
			if err == nil {
				err = l.send(r.id, "result", result)
			}
			if err != nil && l.send(r.id, "error", failureOf(err)) != nil {
				return nil // Python has gone
			}
		}
	}
}

func (l *link) read(ctx context.Context, in io.Reader) {
	defer close(l.requests)
	cancel := func() {}
	defer func() { cancel() }()
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxLine)
	for lines.Scan() {
		id, rest, _ := bytes.Cut(lines.Bytes(), []byte(" "))
		word, body, _ := bytes.Cut(rest, []byte(" "))
		switch m := (message{id: string(id), word: string(word), body: bytes.Clone(body)}); m.word {
		case "close":
			return
		case "cancel", "":
			cancel()
		case "answer":
			l.answers <- m
		default:
			cancel()
			request, stop := context.WithCancel(ctx)
			m.ctx, cancel = request, stop
			l.requests <- m
		}
	}
	if l.err = lines.Err(); errors.Is(l.err, bufio.ErrTooLong) {
		l.err = bad.Input("a request is over %d MiB, the limit", maxLine>>20)
	}
}

func (l *link) send(id, word string, value any) error {
	body, err := json.Marshal(value)
	if err == nil {
		_, err = fmt.Fprintf(l.out, "%s %s %s\n", id, word, body)
	}
	return err
}

// ask puts a question to Python in the course of a request.
func (l *link) ask(ctx context.Context, id string, question any) ([]byte, error) {
	if err := l.send(id, "ask", question); err != nil {
		return nil, err
	}
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case m := <-l.answers:
			if m.id == id { // and not of a request that was cancelled
				return m.body, nil
			}
		}
	}
}

// logLines makes a message of each record of a JSON log.
type logLines struct{ out io.Writer }

func (l logLines) Write(record []byte) (int, error) {
	_, err := fmt.Fprintf(l.out, "0 log %s", record)
	return len(record), err
}

type failure struct {
	Message  string `json:"message"`
	Input    bool   `json:"input"`
	NoAction bool   `json:"no_action"`
}

func failureOf(err error) failure {
	return failure{err.Error(), bad.IsInput(err), errors.Is(err, wary.ErrNoAction)}
}

func (s *session) perform(r message) (any, error) {
	switch r.word {
	case "bridge":
		return gym.Bridge, nil
	case "step":
		return s.step(r)
	}
	operation, ok := map[string]func(*request) (any, error){
		"open": s.open, "run": s.run, "progress": s.progress, "set_model": s.setModel,
		"prepare": s.prepare, "fit": s.fit, "load": s.load, "save": s.save, "export": s.export,
		"evaluate": s.evaluate, "predict": s.predict, "forecast": s.forecast,
	}[r.word]
	if !ok {
		return nil, fmt.Errorf("this wary has no operation %.20q; install the binary and the Python package of one release", r.word)
	}
	q := &request{message: r}
	if err := json.Unmarshal(r.body, q); err != nil {
		if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return nil, bad.Input("%s cannot be the %s", e.Field, e.Value)
		}
		return nil, bad.Input("the arguments are not finite numbers and text: %w", err)
	}
	return operation(q)
}
