package wary

import (
	"context"

	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/model/ensemble"
)

// A job fits a model, or saves one, in the background. One runs at a time.
type job struct {
	done   chan outcome // nil when none is running
	cancel context.CancelFunc
}

type outcome struct {
	model   *ensemble.Model
	guide   plan.Guide
	err     error
	refusal error  // why the gate would not admit the model
	finding string // what the model does not know, if that rules out planning on it
	saved   bool   // the job was a save
}

func (j *job) running() bool { return j.done != nil }

func (j *job) start(work func(context.Context) outcome) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan outcome, 1)
	j.done, j.cancel = done, cancel
	go func() {
		defer cancel()
		done <- work(ctx)
	}()
}

// poll returns the outcome of a job that has ended.
func (j *job) poll() (outcome, bool) {
	select {
	case done := <-j.done:
		j.done = nil
		return done, true
	default:
		return outcome{}, false
	}
}

func (j *job) wait(ctx context.Context) (outcome, error) {
	select {
	case done := <-j.done:
		j.done = nil
		return done, nil
	case <-ctx.Done():
		return outcome{}, ctx.Err()
	}
}

// stop abandons a fit, and waits for a save.
func (j *job) stop() error {
	if !j.running() {
		return nil
	}
	j.cancel()
	if done, _ := j.wait(context.Background()); done.saved {
		return done.err
	}
	return nil
}
