package main

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/wary/wary/internal/control/rundir"
)

// A transcript is a log handler that remembers the first warnings that pass through
// it, so that a report is never greener than the terminal.
type transcript struct {
	slog.Handler
	mu       sync.Mutex
	warnings []string
}

func (t *transcript) Handle(ctx context.Context, r slog.Record) error {
	const most = 100
	ofSource := false // which the rows tell of
	for a := range r.Attrs {
		ofSource = ofSource || a.Key == "source"
	}
	if r.Level >= slog.LevelWarn && !ofSource {
		text := strings.Join(strings.Fields(r.Message), " ")
		t.mu.Lock()
		if len(t.warnings) < most && !slices.Contains(t.warnings, text) {
			t.warnings = append(t.warnings, text)
		}
		t.mu.Unlock()
	}
	return t.Handler.Handle(ctx, r)
}

// keep adds to a run's folder the warnings that it lacks, and the error that ends the command, if any.
func (t *transcript) keep(dir string, failure error) (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	kept := rundir.Warnings(dir)
	for _, text := range t.warnings {
		if !slices.ContainsFunc(kept, func(line string) bool { return strings.HasPrefix(line, text) }) {
			err = errors.Join(err, rundir.Warn(dir, text))
		}
	}
	if failure != nil {
		err = errors.Join(err, rundir.Warn(dir, failure.Error()))
	}
	return err
}
