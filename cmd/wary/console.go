package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

// console is standard error: notes, warnings and, on a terminal, one line of
// progress that they replace.
var console = &terminal{live: term.IsTerminal(int(os.Stderr.Fd()))}

type terminal struct {
	sync.Mutex
	live  bool
	shown int // length of the progress line
	drawn time.Time
}

// progress redraws the line, a few times a second at most.
func (t *terminal) progress(format string, args ...any) {
	t.Lock()
	defer t.Unlock()
	if t.live && time.Since(t.drawn) > 80*time.Millisecond {
		line := fmt.Sprintf(format, args...)
		fmt.Fprintf(stderr, "\r%-*s", t.shown, line)
		t.shown, t.drawn = len(line), time.Now()
	}
}

// clear removes the progress line, before a result is printed.
func (t *terminal) clear() {
	t.Lock()
	defer t.Unlock()
	if t.shown > 0 {
		fmt.Fprintf(stderr, "\r%*s\r", t.shown, "")
		t.shown = 0
	}
}

func (t *terminal) note(format string, args ...any) {
	t.clear()
	fmt.Fprintf(stderr, format+"\n", args...)
}

func (t *terminal) warn(text string) { t.note("warning: %s", text) }

// logger prints the library's warnings and notes as the command's own.
func (t *terminal) logger() *slog.Logger { return slog.New(warnings{}) }

type warnings struct{}

func (warnings) Enabled(_ context.Context, l slog.Level) bool { return l >= slog.LevelInfo }
func (w warnings) WithAttrs([]slog.Attr) slog.Handler         { return w }
func (w warnings) WithGroup(string) slog.Handler              { return w }

func (warnings) Handle(_ context.Context, r slog.Record) error {
	var details []string
	r.Attrs(func(a slog.Attr) bool {
		if a.Value.Kind() == slog.KindFloat64 {
			a.Value = slog.StringValue(fmt.Sprintf("%.4g", a.Value.Float64()))
		}
		details = append(details, a.String())
		return true
	})
	if len(details) > 0 {
		r.Message += " (" + strings.Join(details, ", ") + ")"
	}
	if r.Level >= slog.LevelWarn {
		console.warn(r.Message)
	} else {
		console.note("%s", r.Message)
	}
	return nil
}

// printJSON writes a result as one line.
func printJSON(result any) error {
	console.clear()
	return json.NewEncoder(stdout).Encode(result)
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
