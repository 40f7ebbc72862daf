package wary

import (
	"context"

	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/model/ensemble"
)

// A job fits a model or a guide in the background. One runs at a time.
type job struct {
	done      chan outcome // nil when none is running
	cancel    context.CancelFunc
	abandoned bool
}

type outcome struct {
	model     *ensemble.Model
	guide     plan.Guide
	err       error
	refusal   error  // why the gate would not admit the model
	finding   string // what the model does not know, if that rules out planning on it
	abandoned bool   // it is no longer wanted
	premature bool   // it had too few rows to overturn a finding

	contradiction string // of the equations, by the data
}

func (j *job) running() bool { return j.done != nil }

func (j *job) start(work func(context.Context) outcome) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan outcome, 1)
	j.done, j.cancel, j.abandoned = done, cancel, false
	go func() {
		defer cancel()
		done <- work(ctx)
	}()
}

// poll returns the outcome of a job that has ended.
func (j *job) poll() (outcome, bool) {
	select {
	case done := <-j.done:
		j.done, done.abandoned = nil, j.abandoned
		return done, true
	default:
		return outcome{}, false
	}
}

func (j *job) wait(ctx context.Context) (outcome, error) {
	select {
	case done := <-j.done:
		j.done, done.abandoned = nil, j.abandoned
		return done, nil
	case <-ctx.Done():
		return outcome{}, ctx.Err()
	}
}

// abandon cancels the work, and does not wait for it.
func (j *job) abandon() {
	if j.running() {
		j.abandoned = true
		j.cancel()
	}
}

// stop abandons the work, and waits for it to end.
func (j *job) stop() {
	if j.abandon(); j.running() {
		_, _ = j.wait(context.Background())
	}
}
