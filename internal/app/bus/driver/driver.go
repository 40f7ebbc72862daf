// Package driver is what the bus loop needs of a field bus. The packages modbus,
// mqtt and opcua implement it.
package driver

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/wary/wary/internal/base/bad"
)

// A Tag is one place on a bus. A driver knows a tag by its index in the list
// that it was made with.
type Tag struct {
	Key     string // in the problem file, such as "state.T.tag"
	Address string
	Use     Use
	Written bool
}

// Invalid returns the error for an address that cannot be used.
func (t Tag) Invalid(format string, args ...any) error {
	return bad.Input("%s: %.80q: %s", t.Key, t.Address, fmt.Sprintf(format, args...))
}

// Needed reports whether there can be no step without the tag's reading.
func (t Tag) Needed() bool { return t.Use == Sampled || t.Use == Standing }

// A Use says how a tag is read.
type Use int

// The uses of a tag.
const (
	Sampled  Use = iota // a fresh value is needed in every period
	Optional            // a fresh value is welcome
	Sparse              // a value comes now and then, and counts once
	Standing            // a value holds until the next, however old it is
	Unread
)

// A Reading is a tag's raw number, or the reason why it has none.
type Reading struct {
	Value float64
	Err   error
}

// A Value is a raw number for a tag, which the tag's Type can hold.
type Value struct {
	Tag int
	Raw float64
}

// ErrNoValue marks a reading of a tag that is right, but has no good value just now.
var ErrNoValue = errors.New("no value")

// A Sample says when some readings were taken.
type Sample struct {
	At    time.Time
	Paced bool // the plant sends them once a period, so its clock should lead
}

// A Driver reaches some tags on one server.
type Driver struct {
	// Dial opens a new connection, which knows nothing of earlier ones.
	Dial  func(ctx context.Context) (Conn, error)
	Types []Type // [tag]; zero where only a connection can tell
}

// A Conn is one connection, for one goroutine. Any error from it but
// [ErrRefused] means that it is lost.
type Conn interface {
	// Read fills in a reading for each tag. Where it asks for them, it asks for the
	// first tag first. Where they arrive unasked, it waits until by for those that are Needed.
	Read(ctx context.Context, by time.Time, into []Reading) (Sample, error)
	Write(ctx context.Context, values []Value) error
	// Flush returns once the server has all that was written. Until then, Close may lose it.
	Flush(ctx context.Context) error
	// Types returns what each tag can hold, or the zero Type for one that holds no number.
	Types() []Type
	// Ping keeps an idle connection open.
	Ping(ctx context.Context) error
	Close()
}

// ErrRefused marks a write that the server answered, and did not carry out.
var ErrRefused = errors.New("the write was refused")

// Refused returns an [ErrRefused] that names the tag.
func (t Tag) Refused(why any) error {
	return fmt.Errorf("%s (%s): %w: %v", t.Key, t.Address, ErrRefused, why)
}
