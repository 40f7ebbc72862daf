// Package watch lets a live page follow an agent. The agent finds a Board behind
// its logger, and posts what it saw and did.
package watch

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/problem"
)

// A Post has one of its fields set. It owns its slices.
type Post struct {
	Step    *Step
	Event   *rundir.Event
	Warning string
}

// A Step is one observation and its answer.
type Step struct {
	Number int // of its row, from 1
	At     time.Time
	rundir.Row

	// Applied and Earned complete the row before. Applied is nil if it is not known.
	Applied []float64
	Earned  float64

	Problem  *problem.Problem // in force
	Reason   string           // why the fallback acts, or nothing does
	Advisory []string         // the actions that another controller moves, if wary moves the rest
	Faults   []string         // the messages of those in force
	SetAside []string         // the variables whose readings are faulty
	Breach   []float64        // [constraint]: its excess over the step that led here

	// Only a few steps a second have these.
	Outlook   *Outlook
	Forecasts []rundir.Score
}

// An Outlook is a plan, with what the model expects of it.
type Outlook struct {
	Actions, Setpoints, Disturbances []float64 // [step][variable], from this step on
	Mean, Low, High                  []float64 // [step][state], from the next step on, with the 90% band
	Members                          []float64 // [step][state][member]
}

// A Board holds the posts that a page has yet to take. Its lock is only ever
// held to move a pointer, so the agent never waits on a page.
type Board struct {
	mu      sync.Mutex
	posts   []Post
	outlook time.Time // when one was last due
}

const (
	mostWaiting  = 1 << 16 // posts; any more are dropped
	outlookEvery = 400 * time.Millisecond
)

// OutlookDue reports whether the step that is being posted should have an Outlook.
// Only the agent calls it.
func (b *Board) OutlookDue(now time.Time) bool {
	if now.Sub(b.outlook) < outlookEvery {
		return false
	}
	b.outlook = now
	return true
}

// Post adds a post, unless too many are waiting.
func (b *Board) Post(p Post) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.posts) < mostWaiting {
		b.posts = append(b.posts, p)
	}
}

// Tell posts an event. It does nothing on a nil Board.
func (b *Board) Tell(e rundir.Event) {
	if b != nil {
		b.Post(Post{Event: new(e)})
	}
}

// Take returns the posts since the last call.
func (b *Board) Take() (posts []Post) {
	b.mu.Lock()
	defer b.mu.Unlock()
	posts, b.posts = b.posts, nil
	return posts
}

// Tap returns a logger that also posts its warnings and errors, and leads an agent to the board.
func (b *Board) Tap(log *slog.Logger) *slog.Logger { return slog.New(tap{log.Handler(), b}) }

// Behind returns the board that taps a logger, or nil.
func Behind(log *slog.Logger) *Board {
	t, _ := log.Handler().(tap)
	return t.board
}

type tap struct {
	slog.Handler
	board *Board
}

func (t tap) WithAttrs(attrs []slog.Attr) slog.Handler {
	return tap{t.Handler.WithAttrs(attrs), t.board}
}
func (t tap) WithGroup(name string) slog.Handler { return tap{t.Handler.WithGroup(name), t.board} }

func (t tap) Handle(ctx context.Context, r slog.Record) error {
	if r.Level >= slog.LevelWarn {
		text := r.Message
		for a := range r.Attrs {
			switch a.Key {
			case "error", "reason":
				text += ": " + a.Value.String()
			case "source": // the steps say what acts
				return t.Handler.Handle(ctx, r)
			}
		}
		t.board.Post(Post{Warning: text})
	}
	return t.Handler.Handle(ctx, r)
}
